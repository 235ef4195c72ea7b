#pragma once

#include "engine/ir/graph.h"
#include "engine/support/job.h"

// Lets a changed program start from the first layers in which it differs from an earlier one.
namespace dg {

class EarlierRun {
public:
    /// Runs the program on each sample. It keeps up to `bytes` of the results, those of the last layers first.
    EarlierRun(const Graph& program, std::vector<Tensors> samples, int64_t bytes, const Job& job);

    struct Rerun {
        /// For each sample, what `run` would give.
        std::vector<Tensors> outputs;
        /// How many of the program's ops had to run.
        int64_t ops = 0;
    };
    Rerun rerun(const Graph& program, const std::vector<Tensors>& samples, const Job& job) const;

private:
    std::vector<NodeId> twinsOf(const Graph& flat, const std::vector<Tensors>& samples) const;

    /// With its delegates inlined.
    Graph m_flat;
    std::vector<Tensors> m_samples;
    /// For each node, its result on each sample; or none.
    std::vector<Tensors> m_kept;
};

} // namespace dg
