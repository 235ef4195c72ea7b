#pragma once

#include "engine/search/tuning.h"

#include <optional>

// Each command prints its result, returns the exit status, and throws `Error` on failure.
namespace dg::cli {

struct Request {
    std::string file, input, output, tensors, folder, step, saveRecipe;
    /// For explain and draw: a node to describe, a search, and a node whose inputs or outputs to list.
    std::string node, find, inputsOf, outputsOf;
    /// The element of that node's result to work through.
    std::optional<int64_t> element;
    /// A range to try on that node's result, as MIN:MAX, and in how many bits.
    std::string range;
    std::optional<int> bits;
    /// For compare: another model, or a recipe. For check: the student's project.
    std::string other;
    /// For check. The page is also the one that reference prints.
    std::string lesson, page;
    /// The project or recipe file that was read, if any.
    std::string recipeFile;
    /// For compile: the folder of converted files, and whether a .pte must be made.
    std::string converted;
    bool needsProgram = false, allMethods = false;
    Path layoutWorker;
    Recipe recipe;
    /// "auto", "require" or "skip".
    std::string vendor;
    /// Each is PROGRAM=PATH.
    std::vector<std::string> toolPaths;
    std::vector<std::string> toolFlags;
    double toolSeconds = 600;
    int foldedRows = 0;
    bool json = false, graph = false, steps = false, diff = false, remedies = false, byModule = false, memory = false;
    std::optional<size_t> maxPartitions, maxCpuOps;
    AccuracyGoal goal;
    std::optional<double> tolerance;
    /// For evaluate: whether to rank the layers, and on how many samples.
    bool sensitive = false;
    size_t sensitiveSamples = 0;
    /// For profile.
    std::string etdump, etdumpUnit;
    bool listsAll = false;
    size_t moduleDepth = 2;
    /// Its goal and its tools are not set.
    TuningSettings tuning;
};

int inspect(const Request& request);
int run(const Request& request);
int explain(const Request& request);
int compile(const Request& request);
int simulate(const Request& request);
int evaluate(const Request& request);
int profile(const Request& request);
int tune(const Request& request);
int bisect(const Request& request);
int compare(const Request& request);
int draw(const Request& request);
int report(const Request& request);
int script(const Request& request);
int rewrite(const Request& request);
int targets(const Request& request);
int operators(const Request& request);
int reference(const Request& request);
int check(const Request& request);

} // namespace dg::cli
