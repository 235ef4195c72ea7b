#pragma once

#include "views/document/accuracy_runs.h"
#include "views/document/cost_runs.h"
#include "views/document/file_writer.h"
#include "views/document/message.h"
#include "views/document/step_browser.h"
#include "views/document/tuning_run.h"

#include <QUndoStack>

// The engine's session, adapted to Qt: undo, background jobs and signals. Views observe this, and never each other.
namespace dg {

class Document : public QObject {
    Q_OBJECT
public:
    /// `layoutWorker` is the delegraph-layout program.
    explicit Document(Path layoutWorker);

    /// On failure the open model stays.
    void open(const Path& path, const Recipe& recipe);
    void adopt(const SessionPtr& session);
    /// Reads the file again, and keeps the recipe, its history and the view.
    void reload();
    void close();
    /// Has every view take its colours anew.
    void refreshViews();
    const Path& layoutWorker() const { return m_layoutWorker; }

    /// That of the latest recipe. This and the next are null until a file is open.
    const SessionPtr& session() const { return m_session; }
    /// As it is stored.
    const ModelPtr& model() const { return m_model; }

    const Recipe& recipe() const { return m_recipe; }
    /// One undoable edit, which recompiles.
    void setRecipe(const Recipe& recipe, const QString& description);
    void setRemedy(const std::string& name, bool chosen);
    void setSkipped(const std::string& pass, bool skipped);
    void setCures(const std::vector<std::string>& entries, bool chosen);
    /// In place of the one that those layers have.
    void setObserver(const std::vector<std::string>& pins, const std::string& name);
    /// Puts the cure `auto` into the recipe.
    void cureModel();
    bool hasCures(const std::vector<std::string>& entries) const;
    void setPath(Path Recipe::* which, const Path& path);
    void calibrateOnExample();
    QUndoStack& undoStack() { return m_undoStack; }

    /// The session on show, which lags behind while an edit is compiled. These three are null until the first
    /// compilation is done, and after one that failed.
    const SessionPtr& shownSession() const { return m_shown; }
    const Findings* findings() const { return m_findings.get(); }
    const CompilationPtr& compilation() const { return m_compilation; }
    bool isUpToDate() const { return m_shown && m_shown == m_session; }
    /// What the last edit did to the partitions, such as "3 partitions, was 1".
    const std::string& lastChange() const { return m_lastChange; }
    /// Whether the compilation before had the same model and target.
    bool keepsTarget() const { return m_keepsTarget; }

    /// Whether offers, the check of the result, the vendor's figures and a selected node's values are worked out
    /// unasked.
    bool worksAhead = true;
    const std::vector<RemedyOffer>& offers() const;
    bool isTryingRemedies() const { return m_offers.isRunning(); }
    bool hasTriedRemedies() const {
        return m_offers.value() || (m_compilation && m_compilation->flow.remedies.empty());
    }
    /// Absent without a compilation.
    std::optional<Assessment> assessment() const;
    bool isChecking() const { return m_rightness.isRunning(); }
    /// Of the compilation, or of an opened .pte. May be absent.
    const std::optional<MemoryUse>& memory() const { return m_memory; }

    ToolSettings toolSettings;

    StepBrowser& browser() { return m_browser; }
    const StepBrowser& browser() const { return m_browser; }
    AccuracyRuns& runs() { return m_runs; }
    const AccuracyRuns& runs() const { return m_runs; }
    CostRuns& costs() { return m_costs; }
    const CostRuns& costs() const { return m_costs; }
    TuningRun& tuner() { return m_tuner; }
    FileWriter& writer() { return m_writer; }

    std::vector<Message> messages() const;
    void announce(Message::Kind kind, const QString& text);
    void announce(const Error& error);
    /// The job to show progress for, or null when all is done.
    const LatestJob* runningJob() const;
    void cancel();

signals:
    void modelChanged();
    /// There is now no model, and no other signal follows until one is open.
    void closed();
    void recipeChanged();
    void compilationChanged();
    void offersChanged();
    void assessmentChanged();
    void costsChanged();
    void announced(const dg::Message& message);
    void progressed();

private:
    class RecipeEdit;

    /// What the last compilation that succeeded came to.
    struct Baseline {
        ModelPtr model;
        std::string target;
        PlacementFigures placement;
    };

    void applyRecipe(const Recipe& recipe);
    void compile();
    void followMethod();
    /// The one place where a compilation comes on show, and where all that followed from the one before is dropped.
    void show(const SessionPtr& session, FindingsPtr findings);
    void compareWithBaseline();
    void workAhead();
    void followCosts();

    Path m_layoutWorker;
    Recipe m_recipe;
    QUndoStack m_undoStack;
    SessionPtr m_session, m_shown;
    ModelPtr m_model;
    FindingsPtr m_findings;
    CompilationPtr m_compilation;
    std::optional<Baseline> m_baseline;
    std::string m_lastChange;
    bool m_keepsTarget = false;
    std::optional<MemoryUse> m_memory;
    std::vector<Message> m_announcements;

    LatestJob m_openJob, m_compileJob;
    BackgroundResult<std::vector<RemedyOffer>> m_offers;
    BackgroundResult<Answer> m_rightness;
    StepBrowser m_browser;
    AccuracyRuns m_runs;
    CostRuns m_costs;
    TuningRun m_tuner;
    FileWriter m_writer;
    /// Progress is shown for the first that runs.
    std::vector<LatestJob*> m_jobs;
};

} // namespace dg
