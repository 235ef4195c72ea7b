// The part of the document that runs the program on samples.

#include "engine/accuracy/rightness.h"
#include "views/document/document.h"

namespace dg {

void Document::checkInBackground() {
    m_checking.cancel();
    if (m_compilation && advises)
        m_checking.restart(
            tr("Checking the result"),
            [compilation = m_compilation](const Job& job) {
                return attempt([&] { return checkRightness(*compilation, std::nullopt, job); });
            },
            [this](const Result<Answer>& right) {
                if (!failed(right)) setRightness(*right);
            });
    setRightness({.message = "It is being checked."});
}

void Document::setRightness(Answer right) {
    m_assessment.reset();
    if (m_findings)
        m_assessment = assess(*m_compilation, m_findings->deployment, std::move(right), m_vendorRun.scratchBytes());
    emit assessmentChanged();
}

void Document::simulate(const Path& input) {
    m_simulatedOn = input;
    emit accuracyWanted();
    evaluateAgain();
}

DataSet Document::simulatedSet() const {
    const Recipe& recipe = m_compilation->recipe;
    return m_simulatedOn && !m_simulatedOn->empty() ? DataSet{*m_simulatedOn, Path(), recipe.images}
                                                    : evaluationSetOf(*m_compilation);
}

void Document::evaluateAgain() {
    m_simulating.cancel();
    m_accuracy.reset();
    if (m_compilation && m_simulatedOn)
        m_simulating.restart(
            tr("Evaluating"),
            [compilation = m_compilation, data = simulatedSet()](const Job& job) {
                return attempt([&] { return std::make_shared<const Accuracy>(evaluate(*compilation, data, job)); });
            },
            [this](const Result<std::shared_ptr<const Accuracy>>& accuracy) {
                if (failed(accuracy)) m_simulatedOn.reset();
                else m_accuracy = *accuracy;
                emit accuracyChanged();
            });
    emit accuracyChanged();
}

void Document::followCompilationWithAccuracy() {
    const Recipe none;
    const Recipe& recipe = m_compilation ? m_compilation->recipe : none;
    if (m_compilation && recipe.evaluation != std::exchange(m_evaluationPath, recipe.evaluation) &&
        !recipe.evaluation.empty())
        simulate({});
    else evaluateAgain();

    m_searching.cancel();
    m_bisecting.cancel();
    m_bisection.reset();
    // The ranking stays while its cures are ticked and unticked.
    Recipe uncured = recipe;
    uncured.cures = m_ranked ? m_ranked->recipe.cures : none.cures;
    if (!m_ranked || m_ranked->opened != m_model || m_ranked->recipe != uncured) {
        m_sensitivity.reset();
        m_ranked.reset();
        emit sensitivityChanged();
    }
    emit bisectionChanged();
}

const LayerAccuracy* Document::selectedLayer() const {
    return m_accuracy && selectedNode() ? layerOf(*m_accuracy, *m_diagram->graph, *selectedNode()) : nullptr;
}

void Document::findSensitiveLayers() {
    if (!m_simulatedOn) simulate({});
    m_searching.restart(
        tr("Finding sensitive layers"),
        [compilation = m_compilation, data = simulatedSet()](const Job& job) {
            return attempt([&] { return dg::findSensitiveLayers(compilation, data, kSensitivitySamples, job); });
        },
        [this](const Result<Sensitivity>& sensitivity) {
            if (failed(sensitivity)) return;
            m_sensitivity = *sensitivity;
            m_ranked = m_compilation;
            emit sensitivityChanged();
            emit accuracyWanted();
        });
}

void Document::bisect() {
    m_bisecting.restart(
        tr("Running each step"),
        [compilation = m_compilation, data = simulatedSet()](const Job& job) {
            return attempt([&] { return dg::bisect(*compilation, data, std::nullopt, job); });
        },
        [this](const Result<Bisection>& bisection) {
            if (failed(bisection)) return;
            m_bisection = *bisection;
            emit bisectionChanged();
            emit accuracyWanted();
        });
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
