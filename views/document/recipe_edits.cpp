// The document's edits to its recipe. Each is one step of undo.
#include "views/document/document.h"

#include "engine/pipeline/cures.h"

namespace dg {

void Document::setRemedy(const std::string& name, bool chosen) {
    if (!m_compilation) return;
    Recipe recipe = m_recipe;
    // The compilation on show may lag behind the recipe, so it only spells out `all`.
    if (std::ranges::count(recipe.remedies, "all") > 0)
        recipe.remedies = withRemedy(*m_compilation, name, chosen).remedies;
    std::erase(recipe.remedies, name);
    if (chosen) recipe.remedies.push_back(name);
    setRecipe(recipe, (chosen ? tr("Apply %1") : tr("Withdraw %1")).arg(qt(name)));
}

void Document::setSkipped(const std::string& pass, bool skipped) {
    Recipe recipe = m_recipe;
    std::erase(recipe.skippedPasses, pass);
    if (skipped) recipe.skippedPasses.push_back(pass);
    setRecipe(recipe, (skipped ? tr("Skip %1") : tr("Run %1")).arg(qt(pass)));
}

bool Document::hasCures(const std::vector<std::string>& entries) const {
    return std::ranges::all_of(entries,
                               [&](const std::string& entry) { return std::ranges::count(m_recipe.cures, entry) > 0; });
}

void Document::setCures(const std::vector<std::string>& entries, bool chosen) {
    Recipe recipe = m_recipe;
    for (const std::string& entry : entries) std::erase(recipe.cures, entry);
    setRecipe(chosen ? withCures(recipe, entries) : recipe, chosen ? tr("Cure") : tr("Withdraw a Cure"));
}

void Document::setObserver(const std::vector<std::string>& pins, const std::string& name) {
    Recipe recipe = m_recipe;
    std::erase_if(recipe.cures, [&](const std::string& text) {
        const auto entry = attempt([&] { return CureEntry(text); });
        return entry && entry->cure.observer && std::ranges::count(pins, entry->pin) > 0;
    });
    for (const std::string& pin : pins) recipe = withCures(recipe, {fmt::format("{}={}", pin, name)});
    setRecipe(recipe, tr("Cure"));
}

void Document::cureModel() { setRecipe(withModelCure(m_recipe, kAutoCure), tr("Cure the Model")); }

void Document::calibrateOnExample() {
    Recipe recipe = m_recipe;
    recipe.calibration.clear();
    recipe.calibratesOnExample = true;
    setRecipe(recipe, tr("Change the Data"));
}

void Document::setPath(Path Recipe::* which, const Path& path) {
    Recipe recipe = m_recipe;
    recipe.*which = path;
    if (which == &Recipe::calibration) recipe.calibratesOnExample = false;
    setRecipe(recipe, tr("Change the Data"));
}

} // namespace dg
