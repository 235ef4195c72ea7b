#include "engine/export/rewrite.h"

#include "engine/accuracy/rightness.h"
#include "engine/diagram/diagram.h"

namespace dg {
namespace {

/// Its names are for the nodes of the partitioned graph.
pt2::WrittenProgram writtenForExecuTorch(const Compilation& compilation) {
    const Partitioning& partitioning = compilation.partitioning();
    const auto restate = compilation.flow.script.restate;
    PassLog log;
    const GraphPtr graph = Rewriter::apply(share(partitioning.graph()), log, [&](Rewriter& rw, const Node& node) {
        if (restate && partitioning.partitionOf[node.id] != Partitioning::kCpu) restate(rw, node);
    });
    const NodeFinder findBefore(partitioning.graph()), findAfter(*graph);
    std::vector<bool> isQuantized;
    for (const Node& node : graph->nodes) {
        const Node* before = findBefore(NodeKey::of(node));
        isQuantized.push_back(isCompute(node) && before && partitioning.analyzed->clusters.of(before->id));
    }
    pt2::WrittenProgram written = pt2::writeProgram(*graph, *compilation.model, isQuantized);
    const std::vector<std::string> names = std::exchange(written.names, {});
    for (const Node& node : partitioning.graph().nodes) {
        const Node* after = findAfter(NodeKey::of(node));
        written.names.push_back(after ? names[after->id] : "");
    }
    return written;
}

} // namespace

pt2::WrittenProgram rewrittenProgram(const Compilation& compilation) {
    pt2::WrittenProgram written = writtenForExecuTorch(compilation);
    const Recipe& recipe = compilation.recipe;
    for (const std::string& name : recipe.remedies)
        if (isEdgeRemedy(name)) written.losses.push_back(fmt::format("The remedy {}", name));
    if (compilation.cures.contains(ModelCure::IntegerNorms))
        written.losses.emplace_back(
            "The cure integer-norms: PyTorch runs those ops, but ExecuTorch has no integer form "
            "for them. Skip that step to lower the model there");
    if (compilation.flow.quantizationSettings.integerIo) written.losses.emplace_back("The option integer_io");
    for (const std::string& pin : recipe.forced)
        written.losses.push_back(fmt::format("Forcing {} past a hardware limit", pin));
    for (const std::string& name : recipe.skippedPasses)
        if (const Step* step = compilation.step(name); !step || step->phase > Phase::Edge)
            written.losses.push_back(fmt::format("Skipping the pass {}", name));
    return written;
}

Export exportRewritten(const Findings& findings, const Path& file, const ExportSettings& settings, const Job& job) {
    const Compilation& compilation = *findings.compilation;
    if (std::error_code absent; std::filesystem::equivalent(file, compilation.model->path, absent))
        rejectUsage("{} is the model itself. Give the rewritten one another name", file.string());
    requireUsableScales(compilation);
    const Answer right = settings.right ? *settings.right : checkRightness(compilation, settings.goal, job);
    Export made{assess(findings, right)};
    if (!mayExport(compilation, right, settings)) return made;

    const pt2::WrittenProgram written = rewrittenProgram(compilation);
    writeFile(file, written.archive);
    made.files = {file};
    made.notes = written.losses;
    if (!compilation.recipe.cpu.empty() || !compilation.recipe.dropped.empty())
        made.notes.emplace_back("The pins that keep ops on the CPU: the exported script has them");
    return made;
}

} // namespace dg
