#include "engine/teach/page_settings.h"

#include "engine/pipeline/recipe_json.h"

#include <nlohmann/json.hpp>

namespace dg {
namespace {

using Settings = nlohmann::ordered_json;

constexpr const char* kSceneKeys = "step, select, show, open_clusters, simulate, recipe";

void forEachEntry(const Settings& object, const char* what,
                  const std::function<void(const std::string&, const Settings&)>& read) {
    if (!object.is_object()) reject("{} must hold an object", what);
    for (const auto& entry : object.items()) {
        try {
            read(entry.key(), entry.value());
        } catch (const nlohmann::json::type_error&) {
            reject("'{}' cannot be {}", entry.key(), entry.value().dump());
        }
    }
}

/// Whether the key is one of a scene's.
bool readSceneEntry(const std::string& key, const Settings& value, const Path& folder, LessonScene& scene) {
    if (key == "step") value.get_to(scene.step);
    else if (key == "select") value.get_to(scene.selection);
    else if (key == "show") value.get_to(scene.tabs);
    else if (key == "open_clusters") value.get_to(scene.opensClusters);
    else if (key == "simulate") value.get_to(scene.simulates);
    else if (key == "recipe") scene.project = withEntries(scene.project, value, folder);
    else return false;
    return true;
}

int64_t countIn(const std::string& key, const Settings& value) {
    if (!value.is_number_unsigned() || value > INT32_MAX) reject("'{}' must be a whole number", key);
    return value;
}

/// Its budgets go into the page's recipe, so that the cards show them.
Task readTask(const Settings& settings, Project& project) {
    Task task;
    forEachEntry(settings, "'task'", [&](const std::string& key, const Settings& value) {
        if (key == "max_partitions") task.maxPartitions = countIn(key, value);
        else if (key == "min_partitions") task.minPartitions = countIn(key, value);
        else if (key == "max_cpu_ops") task.maxCpuOps = countIn(key, value);
        else if (key == "min_sqnr") task.accuracy.minSqnrDb = value.get<double>();
        else if (key == "max_top1_drop") task.accuracy.maxTop1Drop = value.get<double>();
        else if (key == "may_change") value.get_to(task.mayChange);
        else if (isBudgetKey(key)) project = withEntries(project, {{key, value}}, {});
        else
            reject("'{}' is not a key of a task; those are max_partitions, min_partitions, max_cpu_ops, min_sqnr, "
                   "max_top1_drop, max_ms, memory_budget, flash_budget, may_change",
                   key);
    });
    const bool placesOps = task.maxPartitions || task.minPartitions || task.maxCpuOps;
    if (!placesOps && !task.accuracy.isSet() && !project.recipe.hasBudget()) reject("the task has no goal");
    return task;
}

void readExercise(const Settings& settings, Lesson::Page& page) {
    forEachEntry(settings, "the lesson block", [&](const std::string& key, const Settings& value) {
        const bool predicts = key == "predict" && value.get<bool>();
        if (!predicts && key != "find" && key != "task") return;
        if (page.exercise) reject("a page may have only one of predict, find and task");
        if (predicts) page.exercise = {Prediction()};
        else if (key == "find") page.exercise = {Hunt{value.get<std::string>()}};
        else page.exercise = {readTask(value, page.scene.project)};
    });
}

LessonScene answerSceneOf(const Lesson::Page& page, const Settings& settings, const Path& folder) {
    LessonScene scene = page.scene;
    if (const auto* hunt = std::get_if<Hunt>(&page.exercise->kind)) scene.selection = {hunt->node};
    if (page.task() && !settings.contains("recipe")) reject("a task needs its solution, as the recipe of 'answer'");
    forEachEntry(settings, "'answer'", [&](const std::string& key, const Settings& value) {
        if (!readSceneEntry(key, value, folder, scene))
            reject("'{}' is not a key of an answer; those are {}", key, kSceneKeys);
    });
    if (scene.project.model != page.scene.project.model) reject("an answer must keep the page's model");
    return scene;
}

} // namespace

void readPageSettings(std::string_view text, const Path& folder, Lesson::Page& page) {
    if (page.exercise) reject("a page with an exercise may have only one lesson block");
    const Settings settings = parseSettings(text);
    forEachEntry(settings, "the lesson block", [&](const std::string& key, const Settings& value) {
        const bool isOfExercise = key == "predict" || key == "find" || key == "task" || key == "answer";
        if (!isOfExercise && !readSceneEntry(key, value, folder, page.scene))
            reject("'{}' is not a key of a page; those are {}, predict, find, task, answer", key, kSceneKeys);
    });
    readExercise(settings, page);
    if (page.exercise)
        page.exercise->answerScene = answerSceneOf(page, settings.value("answer", Settings::object()), folder);
    else if (settings.contains("answer")) reject("'answer' needs one of predict, find and task");
}

} // namespace dg
