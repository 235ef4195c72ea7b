#pragma once

#include "engine/frontends/model.h"

// Writes a graph of edge ops as an archive that `torch.export.load` reads.
namespace dg::pt2 {

struct WrittenProgram {
    Bytes archive;
    /// For each node of the graph. PyTorch turns names into code, so these are plain identifiers.
    std::vector<std::string> names;
    /// What the model's own file has, and this one lacks.
    std::vector<std::string> losses;
};

/// `graph` is a step of `model`. If it takes and gives as many tensors as the model's file, it is called as that is.
/// `isQuantized` says for each node whether it stands for an integer op.
WrittenProgram writeProgram(const Graph& graph, const Model& model, const std::vector<bool>& isQuantized);

} // namespace dg::pt2
