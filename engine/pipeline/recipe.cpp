#include "engine/pipeline/recipe.h"

#include "engine/pipeline/json_comments.h"
#include "engine/pipeline/recipe_json.h"
#include "engine/support/limits.h"
#include "engine/support/text.h"
#include "engine/targets/target.h"

#include <nlohmann/json.hpp>

#include <set>

namespace dg {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kFormat = 1;

struct List {
    const char* key;
    std::vector<std::string> Recipe::* items;
    const char* phrase;
    /// Others are left out of a file while they are empty.
    bool alwaysWritten;
};
constexpr List kLists[] = {{"cpu", &Recipe::cpu, "Keep {} on CPU", true},
                           {"skip_passes", &Recipe::skippedPasses, "Skip {}", true},
                           {"remedies", &Recipe::remedies, "Apply the remedy {}", true},
                           {"force", &Recipe::forced, "Force {} past its limits", false},
                           {"drop_partitions", &Recipe::dropped, "Drop the partition of {}", false},
                           {"cures", &Recipe::cures, "Cure {}", false},
                           {"start_at", &Recipe::startAt, "Start at {}", false},
                           {"stop_at", &Recipe::stopAt, "Stop at {}", false},
                           {"feed_back", &Recipe::feedback, "Feed back {}", false}};

constexpr std::pair<const char*, Path Recipe::*> kPaths[] = {
    {"calibration", &Recipe::calibration}, {"evaluation", &Recipe::evaluation}, {"labels", &Recipe::labels}};

constexpr std::pair<const char*, bool Recipe::*> kFlags[] = {{"calibrate_on_example", &Recipe::calibratesOnExample},
                                                             {"hold_out", &Recipe::holdsOut},
                                                             {"sequence", &Recipe::isSequence},
                                                             {"accept_loss", &Recipe::acceptsLoss}};

constexpr std::pair<const char*, int64_t Recipe::*> kBudgets[] = {{"memory_budget", &Recipe::memoryBudget},
                                                                  {"flash_budget", &Recipe::flashBudget}};

std::string textOf(const Json& value, const std::string& key) {
    if (!value.is_string()) reject("'{}' must hold text, found {}", key, value.type_name());
    return value.get<std::string>();
}

/// Numbers and flags may be written bare, and several numbers as a list.
OptionValues settingsIn(const Json& object, const std::string& key) {
    if (!object.is_object()) reject("'{}' must be an object, found {}", key, object.type_name());
    OptionValues values;
    for (const auto& entry : object.items()) {
        const auto asText = [&](const Json& value) {
            return value.is_boolean() || value.is_number() ? value.dump() : textOf(value, entry.key());
        };
        values[entry.key()] = entry.value().is_array() ? join(entry.value(), ", ", asText) : asText(entry.value());
    }
    return values;
}

void readEntry(const std::string& key, const Json& value, const Path& folder, Project& project) {
    Recipe& recipe = project.recipe;
    const auto* path = std::ranges::find_if(kPaths, [&](const auto& entry) { return entry.first == key; });
    const auto* list = std::ranges::find_if(kLists, [&](const auto& entry) { return entry.key == key; });
    const auto* flag = std::ranges::find_if(kFlags, [&](const auto& entry) { return entry.first == key; });
    const auto* budget = std::ranges::find_if(kBudgets, [&](const auto& entry) { return entry.first == key; });
    const auto pathOrEmpty = [&] {
        const bool isEmpty = value.is_null() || textOf(value, key).empty();
        return isEmpty ? Path() : (folder / textOf(value, key)).lexically_normal();
    };
    if (key == "model") {
        project.model = pathOrEmpty();
    } else if (key == "target") {
        recipe.target = textOf(value, key);
    } else if (key == "method") {
        recipe.method = textOf(value, key);
    } else if (key == "calibration") {
        setCalibration(recipe, value.is_null() ? "" : textOf(value, key), folder);
    } else if (flag != std::end(kFlags)) {
        if (!value.is_boolean()) reject("'{}' must be true or false, found {}", key, value.type_name());
        recipe.*flag->second = value.get<bool>();
    } else if (path != std::end(kPaths)) {
        recipe.*path->second = pathOrEmpty();
    } else if (key == "options") {
        recipe.options = settingsIn(value, key);
        for (auto& [option, text] : recipe.options)
            if (namesFile(option) && !text.empty()) text = (folder / text).lexically_normal().string();
    } else if (key == "images") {
        recipe.images = settingsIn(value, key);
    } else if (key == "audio") {
        recipe.audio = settingsIn(value, key);
    } else if (budget != std::end(kBudgets)) {
        if (!value.is_number_unsigned() || value > INT64_MAX) reject("'{}' must be a whole number of bytes", key);
        recipe.*budget->second = value;
    } else if (key == "max_ms") {
        if (!value.is_number() || value < 0) reject("'max_ms' must be a number of milliseconds");
        recipe.maxMs = value;
    } else if (key == "shapes") {
        recipe.shapes.clear();
        for (const auto& [input, shape] : settingsIn(value, key)) recipe.shapes[input] = parseShape(shape);
    } else if (list != std::end(kLists)) {
        if (!value.is_array()) reject("'{}' must be a list, found {}", key, value.type_name());
        (recipe.*list->items).clear();
        for (const Json& item : value) (recipe.*list->items).push_back(textOf(item, key));
    } else if (key != "format") {
        reject("'{}' is not a key of a recipe; those are format, model, method, target, calibration, "
               "calibrate_on_example, hold_out, evaluation, labels, images, audio, sequence, shapes, options, "
               "memory_budget, flash_budget, "
               "max_ms, accept_loss, {}",
               key, join(kLists, ", ", [](const List& each) { return each.key; }));
    }
}

} // namespace

Json parseSettings(std::string_view text) {
    using namespace limits;
    if (std::ssize(text) > kSettingsBytes) reject("a recipe may be at most {} bytes", kSettingsBytes);
    int64_t count = 0;
    // JSON allows a key twice, but one of its values would be lost.
    std::vector<std::set<std::string>> keys;
    const auto check = [&](int depth, Json::parse_event_t event, Json& parsed) {
        if (depth > kSettingsDepth) reject("the JSON nests too deeply to be a recipe: more than {}", kSettingsDepth);
        if (event != Json::parse_event_t::value && ++count > kSettingsKeys)
            reject("the JSON has too many keys and brackets to be a recipe: more than {}", kSettingsKeys);
        if (event == Json::parse_event_t::object_start) keys.emplace_back();
        if (event == Json::parse_event_t::object_end) keys.pop_back();
        if (event == Json::parse_event_t::key && !keys.back().insert(parsed).second)
            reject("the recipe gives '{}' twice", parsed.get<std::string>());
        return true;
    };
    try {
        return Json::parse(text, check, /*allow_exceptions=*/true, /*ignore_comments=*/true);
    } catch (const Json::exception& error) {
        const std::string_view message = error.what();
        reject("this is not JSON in UTF-8: {}", message.substr(message.find(' ') + 1));
    }
}

Project withEntries(Project project, const Json& entries, const Path& folder) {
    if (!entries.is_object()) reject("a recipe must be an object, found {}", entries.type_name());
    for (const auto& entry : entries.items()) readEntry(entry.key(), entry.value(), folder, project);
    return project;
}

bool Recipe::chooses(const std::string& remedy) const {
    return std::ranges::count(remedies, remedy) > 0 ||
           (std::ranges::count(remedies, "all") > 0 && !isEdgeRemedy(remedy));
}

void setCalibration(Recipe& recipe, const std::string& word, const Path& folder) {
    std::error_code ignored;
    recipe.calibratesOnExample = word == "example" && !std::filesystem::exists(folder / word, ignored);
    recipe.calibration = word.empty() || recipe.calibratesOnExample ? Path() : (folder / word).lexically_normal();
}

Path calibrationOf(const Recipe& recipe, const Path& model) {
    if (!recipe.calibration.empty() || recipe.calibratesOnExample || model.empty()) return recipe.calibration;
    const Path beside = Path(model).replace_filename(model.stem().string() + "_calibration.npz");
    std::error_code ignored;
    return std::filesystem::exists(beside, ignored) ? beside : Path();
}

std::vector<Override> overridesOf(const Recipe& recipe) {
    std::vector<Override> overrides;
    for (const List& list : kLists)
        for (const std::string& item : recipe.*list.items)
            overrides.push_back({fmt::format(fmt::runtime(list.phrase), item), list.items, item});
    return overrides;
}

Recipe withoutOverrides(Recipe recipe) {
    for (const List& list : kLists) (recipe.*list.items).clear();
    return recipe;
}

bool isProjectFile(const Path& path) { return lowercase(path.extension().string()) == ".json"; }

std::string relativeTo(const Path& folder, const Path& path) {
    using std::filesystem::absolute;
    return absolute(path)
        .lexically_normal()
        .lexically_proximate(absolute(folder / ".").lexically_normal())
        .generic_string();
}

Result<Recipe> readRecipe(const Path& path) {
    return readProject(path).map([](const Project& project) { return project.recipe; });
}

Result<Project> readProject(const Path& path) {
    return attempt([&] {
        return within(path.string(), [&] {
            const Json json = parseSettings(asText(readFile(path, limits::kSettingsBytes + 1)));
            if (!json.contains("format") || !json["format"].is_number())
                reject("this is not a recipe: it has no \"format\": {}", kFormat);
            if (json["format"] != kFormat)
                reject("the recipe has format {}, and this version reads {}. Update Delegraph", json["format"].dump(),
                       kFormat);
            return withEntries({}, json, path.parent_path());
        });
    });
}

std::string recipeText(const Recipe& recipe, const Path& folder, const Path& model) {
    Json json{{"format", kFormat}};
    if (!model.empty()) json["model"] = relativeTo(folder, model);
    if (!recipe.method.empty()) json["method"] = recipe.method;
    json["target"] = recipe.target;
    for (const auto& [key, path] : kPaths)
        if (!(recipe.*path).empty()) json[key] = relativeTo(folder, recipe.*path);
    for (const auto& [key, flag] : kFlags)
        if (recipe.*flag) json[key] = true;
    if (!recipe.images.empty()) json["images"] = recipe.images;
    if (!recipe.audio.empty()) json["audio"] = recipe.audio;
    for (const auto& [input, shape] : recipe.shapes) json["shapes"][input] = shapeLabel(shape);
    json["options"] = recipe.options;
    for (const auto& [option, text] : recipe.options)
        if (namesFile(option) && !text.empty()) json["options"][option] = relativeTo(folder, text);
    for (const auto& [key, budget] : kBudgets)
        if (recipe.*budget > 0) json[key] = recipe.*budget;
    if (recipe.maxMs > 0) json["max_ms"] = recipe.maxMs;
    for (const List& list : kLists)
        if (list.alwaysWritten || !(recipe.*list.items).empty()) json[list.key] = recipe.*list.items;
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

void saveProject(const Path& path, const Project& project, const Path& source) {
    std::string text = recipeText(project.recipe, path.parent_path(), project.model);
    for (const Path& earlier : {path, source}) {
        const auto bytes = catchRejection([&] { return readFile(earlier, limits::kSettingsBytes); });
        if (!bytes || !catchRejection([&] { return parseSettings(asText(*bytes)); })) continue;
        const std::string commented = withCommentsOf(asText(*bytes), text);
        if (commented == text) continue;
        text = commented;
        break;
    }
    writeFile(path, asBytes(text));
}

} // namespace dg
