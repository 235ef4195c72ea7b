#include "engine/export/methods.h"

#include "engine/cost/assembly.h"
#include "engine/formats/pte/pte.h"

namespace dg {
namespace {

Path samplesOf(const Path& samples, const std::string& method) {
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(samples, error))
        if (entry.path().filename() == method || entry.path().stem() == method) return entry.path();
    return samples;
}

} // namespace

Recipe recipeForMethod(Recipe recipe, const std::string& method) {
    recipe.method = method;
    for (Path* samples : {&recipe.calibration, &recipe.evaluation, &recipe.labels})
        *samples = samplesOf(*samples, method);
    return recipe;
}

Path folderOfMethod(const Path& folder, size_t index) { return folder / fmt::format("method_{}", index); }

Path joinMethods(const Path& folder, const std::vector<std::string>& methods) {
    std::vector<pte::Method> all;
    for (const std::string& name : methods) {
        all.push_back(pte::readMethod(readFile(folderOfMethod(folder, all.size()) / kProgramFile), {}).first);
        all.back().name = name;
    }
    writeFile(folder / kProgramFile, pte::write(all));
    return folder / kProgramFile;
}

} // namespace dg
