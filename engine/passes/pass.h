#pragma once

#include "engine/ir/rewriter.h"
#include "engine/ir/warning.h"
#include "engine/support/bound_function.h"
#include "engine/support/job.h"

// What a pass is, and what it may see. It is a plain function of a graph, its typed parameters and its context. All
// three are in its step's key, so a cached step is never stale.
namespace dg {

class SampleStream;
struct SampleSource;
struct Statistics;

class PassContext {
public:
    PassContext() = default;
    /// `samples` is null for a pass that has not asked for them. It must outlive the context.
    PassContext(Job job, const SampleSource* samples) : job(std::move(job)), m_samples(samples) {}

    /// The calibration samples, from the first. This and the next are for a pass made by `readingSamples`.
    SampleStream samples() const;
    /// Runs the graph on those samples, and gives a histogram of each float result.
    Statistics statisticsOf(const Graph& graph);

    Job job;
    PassLog log;
    Warnings warnings;

private:
    const SampleSource* m_samples = nullptr;
};

struct Pass {
    std::string name;
    /// What it does and why, for the user.
    std::string summary;
    /// Returns its argument when there is nothing to change. Write `{function, parameters}` to give it some.
    BoundFunction<GraphPtr(const GraphPtr&, PassContext&)> run;
    /// The ops that it can replace with others.
    std::vector<const OpDef*> restates = {};
    /// Whether a recipe may skip it.
    bool optional = true;
    bool readsSamples = false;

    bool operator==(const Pass&) const = default;
};
using Passes = std::vector<Pass>;

/// Looks at one node, and may replace it. Write `{function, parameters}` to give it some.
using Pattern = BoundFunction<void(Rewriter&, const Node&)>;

/// A pass that applies one pattern to each node.
Pass patternPass(std::string name, std::string summary, Pattern pattern, std::vector<const OpDef*> restates = {});
/// The same, until nothing changes: for a pattern that may match its own results.
Pass repeatedPatternPass(std::string name, std::string summary, Pattern pattern,
                         std::vector<const OpDef*> restates = {});

Pass required(Pass pass);
Pass readingSamples(Pass pass);

} // namespace dg
