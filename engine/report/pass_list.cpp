#include "engine/pipeline/stages.h"
#include "engine/report/reference.h"
#include "engine/report/target_families.h"

namespace dg {
namespace {

struct ListedStep {
    StepInfo info;
    std::set<size_t> families;
};

/// Keeps each family's order, by putting a step that is new after the last one that was met.
void mergeSteps(std::vector<ListedStep>& listed, const std::vector<StepInfo>& steps, size_t family) {
    auto place = listed.begin();
    for (const StepInfo& step : steps) {
        const auto known = std::ranges::find(listed, step, &ListedStep::info);
        place = known != listed.end() ? known : listed.insert(place, {step, {}});
        (place++)->families.insert(family);
    }
}

std::string stepRow(const ListedStep& step) {
    return fmt::format("| `{}`{} | {} | {} |\n", step.info.name, step.info.optional ? " *" : "",
                       familyNames(step.families), step.info.summary);
}

} // namespace

std::string passList() {
    std::vector<ListedStep> steps, remedies;
    for (size_t index = 0; const TargetFamily& family : targetFamilies()) {
        std::vector<StepInfo> own, offered;
        for (const Stage& stage : stagesOf({.target = family.target, .flow = family.flow})) own.push_back(stage.info);
        for (const Remedy& remedy : family.flow.remedies)
            offered.push_back({.name = remedy.pass.name, .summary = remedy.pass.summary});
        mergeSteps(steps, own, index);
        mergeSteps(remedies, offered, index++);
    }
    std::ranges::stable_sort(steps, {}, [](const ListedStep& step) { return step.info.phase; });

    constexpr const char* kHead = "| Name | Targets | What it does |\n|---|---|---|\n";
    std::string text = R"(# Passes

`delegraph-cli reference passes` prints this page from the targets' flows, under their default options. `explain --steps` lists
the steps of your own recipe, in their order, with what each did. One with a * can be left out, with `--skip-pass NAME`.
[Cures](cures.md#the-steps) add steps of their own.
)";
    for (std::optional<Phase> phase; const ListedStep& step : steps) {
        if (std::exchange(phase, step.info.phase) != step.info.phase)
            text += fmt::format("\n## {}\n\n{}", phaseTitle(step.info.phase), kHead);
        text += stepRow(step);
    }
    text += fmt::format("\n## Remedies\n\nThese run only if you [choose them](tuning.md#remedies).\n\n{}", kHead);
    for (const ListedStep& remedy : remedies) text += stepRow(remedy);
    return text;
}

} // namespace dg
