#include "engine/pipeline/step.h"

#include <algorithm>
#include <chrono>
#include <set>

namespace dg {
namespace {

void verifyChange(const Graph& graph, const Graph& before) {
    verify(graph);
    std::set<GraphPtr> verified;
    for (const Node& node : before.nodes)
        if (node.is(kDelegate)) verified.insert(node.attrs.graph("body"));
    for (const Node& node : graph.nodes)
        if (node.is(kDelegate) && !verified.contains(node.attrs.graph("body"))) verify(*node.attrs.graph("body"));
}

} // namespace

std::string phaseTitle(Phase phase) {
    constexpr const char* kTitles[] = {"Import", "Prepare",   "Quantize", "Quantize", "Quantize",
                                       "Edge",   "Partition", "Lower",    "Program"};
    return kTitles[static_cast<size_t>(phase)];
}

void Step::warn(const Warnings& warnings) {
    for (const Warning& warning : warnings)
        if (std::ranges::count(state.warnings, warning) == 0) state.warnings.push_back(warning);
}

StepPtr runStage(const Stage& stage, const Step* before, const Job& job) {
    const auto start = std::chrono::steady_clock::now();
    Step step{stage.info};
    if (before) step.state = before->state;
    within(step.name, [&] {
        if (!step.skipped) stage.run(step, job);
        if (before && step.state.graph != before->state.graph)
            checkOwnWork([&] { verifyChange(*step.state.graph, *before->state.graph); });
    });
    step.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return std::make_shared<const Step>(std::move(step));
}

} // namespace dg
