#include "engine/teach/task.h"

#include "engine/pipeline/recipe_json.h"
#include "engine/support/text.h"

#include <nlohmann/json.hpp>

namespace dg {
namespace {

using Entries = nlohmann::ordered_json;

Entries entriesOf(const Recipe& recipe) { return parseSettings(recipeText(recipe, "/")); }

/// A learner's copy of the samples lies in another folder, and no budget of theirs counts.
bool countsAsSame(const std::string& key, const Entries& one, const Entries& other) {
    if (one == other || isBudgetKey(key) || key == "accept_loss") return true;
    const bool isPath = key == "calibration" || key == "evaluation" || key == "labels" || namesFile(key);
    return isPath && one.is_string() && other.is_string() &&
           Path(one.get<std::string>()).filename() == Path(other.get<std::string>()).filename();
}

/// Takes the changes that are allowed into `own`, and names the others.
void takeChanges(const Task& task, Entries& own, const Entries& learners, std::vector<std::string>& forbidden) {
    Entries either = own;
    either.update(learners);
    for (const auto& entry : either.items()) {
        const std::string& key = entry.key();
        const bool isAllowed = std::ranges::count(task.mayChange, key) > 0 && !isBudgetKey(key);
        if (isAllowed && learners.contains(key)) own[key] = learners[key];
        else if (isAllowed) own.erase(key);
        else if (key == "options") takeChanges(task, own[key], learners[key], forbidden);
        else if (!countsAsSame(key, own.value(key, Entries()), learners.value(key, Entries())))
            forbidden.push_back(key);
    }
}

/// An option that is set to its default is no change.
Recipe withoutDefaults(Recipe recipe) {
    const Target target = findTarget(recipe.target);
    recipe.target = target.name;
    for (const OptionDef& option : target.options)
        if (recipe.options.contains(option.key) && recipe.options[option.key] == option.fallback())
            recipe.options.erase(option.key);
    return recipe;
}

Answer yesIf(bool holds, std::string message) {
    return {holds ? Answer::Status::Yes : Answer::Status::No, std::move(message)};
}

std::string wantedAccuracy(const AccuracyGoal& goal) {
    std::vector<std::string> parts;
    if (goal.maxTop1Drop) parts.push_back(fmt::format("top-1 down by at most {:g} points", *goal.maxTop1Drop));
    if (goal.minSqnrDb) parts.push_back(fmt::format("at least {:g} dB at the output", *goal.minSqnrDb));
    return capitalized(join(parts, ", and "));
}

/// A gate's answer ends with its flag, which the learner has not given.
Answer withoutFlag(Answer right) {
    if (const size_t flag = right.message.find(", and --"); flag != std::string::npos)
        right.message.replace(flag, std::string::npos, ".");
    return right;
}

std::string wantedMemory(const Recipe& recipe) {
    std::vector<std::string> parts;
    if (recipe.memoryBudget > 0) parts.push_back(byteSize(recipe.memoryBudget) + " of SRAM");
    if (recipe.flashBudget > 0) parts.push_back(byteSize(recipe.flashBudget) + " of flash");
    return "At most " + join(parts, " and ");
}

} // namespace

bool isBudgetKey(std::string_view key) { return key == "max_ms" || key == "memory_budget" || key == "flash_budget"; }

Submission::Submission(const Task& task, const Recipe& start, const Recipe& learners) {
    const bool mayRetarget = std::ranges::count(task.mayChange, "target") > 0;
    Entries own = entriesOf(withoutDefaults(mayRetarget ? retargeted(start, learners.target) : start));
    takeChanges(task, own, entriesOf(withoutDefaults(learners)), forbidden);
    recipe = withEntries({}, own, "/").recipe;
    // What was chosen for another target may mean nothing here.
    if (recipe.target != findTarget(learners.target).name) recipe = retargeted(recipe, recipe.target);
}

bool TaskCheck::isMet() const {
    return std::ranges::all_of(goals, [](const Goal& goal) { return goal.found.isYes(); });
}

std::string TaskCheck::text() const {
    return join(goals, "", [](const Goal& goal) {
        return printable(fmt::format("{}: {}. {}", goal.wanted, goal.found.word(), goal.found.message)) + "\n";
    });
}

TaskCheck judge(const Task& task, const Submission& submission, const PlacementFigures& placement,
                const Assessment& assessment) {
    if (!submission.forbidden.empty())
        return {{{"Keep " + join(submission.forbidden, ", "), yesIf(false, "This task does not allow that change.")}}};
    TaskCheck check;
    const auto addCount = [&](const char* bound, int64_t limit, int64_t count, const char* noun, bool holds) {
        check.goals.push_back({fmt::format("{} {}", bound, counted(limit, noun)),
                               yesIf(holds, fmt::format("It has {}.", counted(count, noun)))});
    };
    if (const auto most = task.maxPartitions) {
        // Leaving everything on the CPU is no way to have few partitions.
        const bool holds = placement.partitions <= *most && (placement.partitions > 0 || *most == 0);
        addCount("At most", *most, placement.partitions, "partition", holds);
        if (*most == 0) check.goals.back().wanted = "Nothing on an NPU";
        if (placement.partitions == 0 && !holds) check.goals.back().found.message = "Nothing is on the NPU.";
    }
    if (const auto least = task.minPartitions)
        addCount("At least", *least, placement.partitions, "partition", placement.partitions >= *least);
    if (const auto most = task.maxCpuOps)
        addCount("At most", *most, placement.cpuOps, "CPU op", placement.cpuOps <= *most);

    const Recipe& recipe = submission.recipe;
    if (task.accuracy.isSet()) check.goals.push_back({wantedAccuracy(task.accuracy), withoutFlag(assessment.right)});
    if (recipe.maxMs > 0) check.goals.push_back({"At most " + milliseconds(recipe.maxMs), assessment.fast});
    if (recipe.memoryBudget > 0 || recipe.flashBudget > 0)
        check.goals.push_back({wantedMemory(recipe), assessment.fits});
    return check;
}

} // namespace dg
