#pragma once

#include "engine/containers/zip.h"
#include "engine/frontends/model.h"

// Reads the archives that `torch.export.save` writes.
namespace dg {

/// Empty unless the archive is a .pt2.
std::vector<std::string> programNames(const ZipReader& archive);

/// Reads what `torch.export.save` writes. Weights are read on first use.
/// `method` names one of the archive's programs.
Model readPt2(const ZipPtr& archive, const std::string& method = {}, const InputShapes& shapes = {});

/// How PyTorch calls a program: the nesting of its inputs and outputs, as text, and its saved example input.
struct CallingConvention {
    std::string inputTree, outputTree;
    Bytes example;
};
CallingConvention callingConventionOf(const ZipReader& archive, const std::string& method);

} // namespace dg
