#include "engine/export/rewrite.h"

#include "engine/accuracy/rightness.h"

namespace dg {

pt2::WrittenProgram rewrittenProgram(const Compilation& compilation) {
    const Partitioning& partitioning = compilation.partitioning();
    std::vector<bool> isQuantized;
    for (const Node& node : partitioning.graph().nodes)
        isQuantized.push_back(isCompute(node) && partitioning.analyzed->clusters.of(node.id));
    pt2::WrittenProgram written = pt2::writeProgram(partitioning.graph(), *compilation.model, isQuantized);
    const Recipe& recipe = compilation.recipe;
    for (const std::string& name : recipe.remedies)
        if (isEdgeRemedy(name)) written.losses.push_back(fmt::format("The remedy {}", name));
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
