#pragma once

#include "engine/frontends/model.h"
#include "engine/targets/options.h"

// Recipes and projects, and their files.
namespace dg {

/// Everything that a user chooses. With the model, it decides the whole compilation.
struct Recipe {
    std::string target = "imxrt700";
    /// A file or folder of samples; see `calibrationOf`.
    Path calibration;
    OptionValues options;
    /// Pins that keep ops on the CPU; see `pinMatches`.
    std::vector<std::string> cpu;
    std::vector<std::string> skippedPasses;
    std::vector<std::string> remedies;
    /// For a model with dynamic shapes.
    InputShapes shapes;
    /// More pins; see `Pins`.
    std::vector<std::string> forced, dropped;
    /// See `CureEntry`.
    std::vector<std::string> cures;
    /// Samples to measure the accuracy on, and an array of their classes. Either may be empty.
    Path evaluation, labels;
    /// For the images of both sets.
    std::map<std::string, std::string> images;
    /// In bytes, for the arena and all that delegates need beside it; 0 for none.
    int64_t memoryBudget = 0;
    /// In bytes, for the .pte; 0 for none.
    int64_t flashBudget = 0;
    /// For one inference; 0 for no budget.
    double maxMs = 0;
    /// The user has said that the model's example input will do for the scales.
    bool calibratesOnExample = false;
    /// Every third calibration sample is kept from the scales and the cures, to check the program on.
    bool holdsOut = false;
    /// Exports a program even if it is not right.
    bool acceptsLoss = false;
    /// For a file with several programs.
    std::string method;
    /// Pins for the first and the last ops to compile; see `cutOut`.
    std::vector<std::string> startAt, stopAt;
    /// The samples are consecutive calls, also those that are run or simulated. An input that the model writes to is
    /// then state.
    bool isSequence = false;
    /// "output_1=h": the input becomes state, which each call stores that output in.
    std::vector<std::string> feedback;
    /// See `AudioSettings`.
    std::map<std::string, std::string> audio;

    bool chooses(const std::string& remedy) const;
    bool hasUnseenSamples() const { return holdsOut || !evaluation.empty(); }
    bool hasBudget() const { return memoryBudget > 0 || flashBudget > 0 || maxMs > 0; }

    bool operator==(const Recipe&) const = default;
};

/// `word` is a path from `folder`, or "example" for the model's example input if there is no file of that name.
void setCalibration(Recipe& recipe, const std::string& word, const Path& folder = {});
/// The recipe's samples, or else those that the model brings, in NAME_calibration.npz beside it. Empty for the model's
/// example input.
Path calibrationOf(const Recipe& recipe, const Path& model);

/// A recipe file. One that also names its model is a project.
struct Project {
    Path model;
    Recipe recipe;
};

/// Relative paths in the file are taken from the file's folder.
Result<Project> readProject(const Path& path);
Result<Recipe> readRecipe(const Path& path);
std::string recipeText(const Recipe& recipe, const Path& folder, const Path& model = {});
/// Keeps the comments of the file that it replaces, or else those of `source`.
void saveProject(const Path& path, const Project& project, const Path& source = {});
/// By its extension.
bool isProjectFile(const Path& path);
/// With forward slashes.
std::string relativeTo(const Path& folder, const Path& path);

/// One entry of a recipe's lists.
struct Override {
    /// "Keep conv2d on CPU"
    std::string text;
    std::vector<std::string> Recipe::* list;
    std::string item;
};
std::vector<Override> overridesOf(const Recipe& recipe);
Recipe withoutOverrides(Recipe recipe);

/// The recipe for another target, without the options, skipped passes and remedies that it lacks.
Recipe retargeted(Recipe recipe, const std::string& target);

} // namespace dg
