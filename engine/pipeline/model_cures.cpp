#include "engine/pipeline/model_cures.h"

#include "engine/support/text.h"

namespace dg {

std::string nameOf(ModelCure cure) {
    constexpr const char* kNames[] = {"integer-norms", "rotate-streams", "equalize-channels",
                                      "trim-ranges",   "round-weights",  "correct-biases"};
    return kNames[static_cast<size_t>(cure)];
}

std::optional<ModelCure> modelCureNamed(std::string_view name) {
    for (const ModelCure cure : kModelCures)
        if (nameOf(cure) == name) return cure;
    return std::nullopt;
}

bool curesWholeModel(const std::string& entry) {
    const std::string word = lowercase(entry);
    return word == kAutoCure || word == kNoCure || modelCureNamed(word);
}

RecipeCures::RecipeCures(const std::vector<std::string>& entries) {
    for (const std::string& entry : entries) {
        if (!curesWholeModel(entry)) {
            ofLayers.emplace_back(entry);
            continue;
        }
        const std::string word = lowercase(entry);
        isAuto = word == kAutoCure;
        if (const auto cure = modelCureNamed(word)) ofModel.insert(*cure);
        else ofModel.clear();
    }
}

bool RecipeCures::narrowsWeights() const {
    return std::ranges::any_of(ofLayers, [](const CureEntry& entry) { return entry.cure.narrow; });
}

Recipe withModelCure(Recipe recipe, const std::string& entry) {
    std::erase_if(recipe.cures, curesWholeModel);
    recipe.cures.push_back(entry);
    return recipe;
}

} // namespace dg
