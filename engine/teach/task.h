#pragma once

#include "engine/accuracy/goal.h"
#include "engine/tune/assessment.h"

// A goal that a learner must reach by changing a recipe, and how far a recipe has come.
namespace dg {

/// The budgets of the recipe that it starts from are goals too.
struct Task {
    std::optional<int64_t> maxPartitions, minPartitions, maxCpuOps;
    AccuracyGoal accuracy;
    /// Keys of a recipe, and names of options.
    std::vector<std::string> mayChange{"cpu", "remedies", "cures", "skip_passes", "drop_partitions"};
};

bool isBudgetKey(std::string_view key);

/// What a learner's recipe comes to under a task's rules.
struct Submission {
    Submission(const Task& task, const Recipe& start, const Recipe& learners);

    /// The start, with only the changes that are allowed. So it has the lesson's own samples and budgets.
    Recipe recipe;
    /// The other keys and options that were changed.
    std::vector<std::string> forbidden;
};

struct TaskCheck {
    struct Goal {
        /// "At most 1 partition"
        std::string wanted;
        Answer found;
    };

    bool isMet() const;
    /// A line for each goal.
    std::string text() const;

    std::vector<Goal> goals;
};

/// The placement and the assessment are those of the submission's recipe.
TaskCheck judge(const Task& task, const Submission& submission, const PlacementFigures& placement,
                const Assessment& assessment);

} // namespace dg
