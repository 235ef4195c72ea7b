#pragma once

#include "engine/session/session.h"
#include "views/document/background_result.h"

// The part of a document that runs the program on samples: its accuracy, its sensitive layers, and bisection.
namespace dg {

class Document;

class AccuracyRuns : public QObject {
    Q_OBJECT
public:
    explicit AccuracyRuns(Document& document);

    /// Absent until it is asked for, or the recipe has evaluation samples. From then on it follows each compilation.
    const std::optional<Accuracy>& accuracy() const { return m_accuracy.value(); }
    bool isEvaluating() const { return m_accuracy.isRunning(); }
    /// On the recipe's samples if the path is empty.
    void simulate(const Path& input);
    /// The same on the recipe's samples, but without opening the tables.
    void evaluateQuietly();
    const LayerAccuracy* selectedLayer() const;

    const std::optional<Sensitivity>& sensitivity() const { return m_sensitivity.value(); }
    void findSensitiveLayers();
    const std::optional<Bisection>& bisection() const { return m_bisection.value(); }
    void bisect();

signals:
    void accuracyChanged();
    void sensitivityChanged();
    void bisectionChanged();
    /// The user has asked for something that the Accuracy tab shows.
    void accuracyWanted();

private:
    friend class Document;

    void forgetSamples();
    /// While an edit is being compiled.
    void pause();
    void dropResults();
    void followCompilation();
    /// After the user has cancelled an evaluation, the next compilation must not start it again.
    void stopFollowingIfUnfinished();
    std::vector<LatestJob*> jobs() { return {&m_sensitivity, &m_bisection, &m_accuracy}; }

    void evaluateAgain();

    Document& m_document;
    /// As given to `simulate`; absent while accuracy is not wanted.
    std::optional<Path> m_samples;
    /// The recipe's, as of the last compilation.
    Path m_evaluationPath;
    /// The session whose layers were ranked.
    SessionPtr m_ranked;
    BackgroundResult<Accuracy> m_accuracy;
    BackgroundResult<Sensitivity> m_sensitivity;
    BackgroundResult<Bisection> m_bisection;
};

} // namespace dg
