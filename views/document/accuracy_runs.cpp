#include "views/document/accuracy_runs.h"

#include "views/document/document.h"

namespace dg {

AccuracyRuns::AccuracyRuns(Document& document)
    : m_document(document), m_accuracy([this] { emit accuracyChanged(); },
                                       [this](const Error& error) {
                                           m_samples.reset();
                                           m_document.announce(error);
                                       }),
      m_sensitivity(
          [this] {
              emit sensitivityChanged();
              if (sensitivity()) emit accuracyWanted();
          },
          [this](const Error& error) { m_document.announce(error); }),
      m_bisection(
          [this] {
              emit bisectionChanged();
              if (bisection()) emit accuracyWanted();
          },
          [this](const Error& error) { m_document.announce(error); }) {}

void AccuracyRuns::evaluateQuietly() {
    m_samples = Path();
    evaluateAgain();
}

void AccuracyRuns::simulate(const Path& input) {
    m_samples = input;
    emit accuracyWanted();
    evaluateAgain();
}

void AccuracyRuns::evaluateAgain() {
    if (!m_document.shownSession() || !m_samples) return m_accuracy.clear();
    m_accuracy.compute(tr("Evaluating"), [session = m_document.shownSession(), samples = *m_samples](const Job& job) {
        return session->evaluate(samples, {}, job);
    });
}

const LayerAccuracy* AccuracyRuns::selectedLayer() const {
    const StepBrowser& browser = m_document.browser();
    if (!accuracy() || !browser.selectedNode()) return nullptr;
    return layerOf(*accuracy(), *browser.diagram()->graph, *browser.selectedNode());
}

void AccuracyRuns::findSensitiveLayers() {
    if (!m_document.shownSession()) return;
    if (!m_samples) simulate({});
    m_ranked = m_document.shownSession();
    m_sensitivity.compute(tr("Finding sensitive layers"), [session = m_ranked, samples = *m_samples](const Job& job) {
        return session->findSensitiveLayers(samples, kSensitivitySamples, job);
    });
}

void AccuracyRuns::bisect() {
    if (!m_document.shownSession()) return;
    m_bisection.compute(tr("Running each step"),
                        [session = m_document.shownSession(), samples = m_samples.value_or(Path())](const Job& job) {
                            return session->bisect(samples, {}, job);
                        });
}

void AccuracyRuns::forgetSamples() {
    m_samples.reset();
    m_evaluationPath.clear();
}

void AccuracyRuns::pause() {
    m_accuracy.cancel();
    m_sensitivity.cancel();
}

void AccuracyRuns::dropResults() {
    m_accuracy.clear();
    m_bisection.clear();
    const SessionPtr& shown = m_document.shownSession();
    if (sensitivity() && shown && m_ranked->differsOnlyInCures(*shown)) return;
    m_sensitivity.clear();
    m_ranked = nullptr;
}

void AccuracyRuns::followCompilation() {
    if (!sensitivity()) emit sensitivityChanged();
    emit bisectionChanged();
    if (!m_document.shownSession()) return evaluateAgain();

    const Path& evaluation = m_document.shownSession()->recipe().evaluation;
    const bool hasNewSamples = !evaluation.empty() && evaluation != m_evaluationPath;
    m_evaluationPath = evaluation;
    if (hasNewSamples) evaluateQuietly();
    else evaluateAgain();
}

void AccuracyRuns::stopFollowingIfUnfinished() {
    if (accuracy()) return;
    m_samples.reset();
    emit accuracyChanged();
}

} // namespace dg
