#pragma once

#include "engine/accuracy/accuracy.h"
#include "engine/accuracy/bisection.h"
#include "engine/cost/deployment.h"
#include "engine/cost/vendor.h"
#include "engine/diagram/arithmetic.h"
#include "engine/diagram/tensor_values.h"
#include "engine/export/artifacts.h"
#include "engine/tune/assessment.h"
#include "engine/tune/remedy_offers.h"
#include "engine/tune/sensitivity.h"
#include "views/document/latest_job.h"

#include <QUndoStack>

namespace dg {

inline QString qt(std::string_view text) { return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size())); }

struct Message {
    enum class Kind { Note, Warning, Error };
    Kind kind = Kind::Note;
    QString text;
};

using NodeKeys = std::vector<NodeKey>;

/// A compilation, and why it came out as it did.
struct Findings {
    explicit Findings(CompilationPtr compiled)
        : compilation(std::move(compiled)), causes(*compilation), blockers(blockersOf(*compilation, causes)),
          deployment(attempt([&] { return deploymentOf(*compilation); })) {}

    CompilationPtr compilation;
    Causes causes;
    std::vector<Blocker> blockers;
    Result<pte::Plan> deployment;
};

/// The open model, its recipe, and all that follows from them. Views observe this, and never each other.
class Document : public QObject {
    Q_OBJECT
public:
    Document();

    /// On failure the open model stays.
    void open(const Path& path, const Recipe& recipe);
    void adopt(ModelPtr model, const Recipe& recipe);
    /// Reads the file again, and keeps the recipe, its history and the view.
    void reload();
    const ModelPtr& model() const { return m_model; }

    const Recipe& recipe() const { return m_recipe; }
    /// One undoable edit, which recompiles.
    void setRecipe(const Recipe& recipe, const QString& description);
    void setRemedy(const std::string& name, bool chosen);
    void setSkipped(const std::string& pass, bool skipped);
    void setCures(const std::vector<std::string>& entries, bool chosen);
    bool hasCures(const std::vector<std::string>& entries) const;
    void setPath(Path Recipe::* which, const Path& path);
    void calibrateOnExample();
    QUndoStack& undoStack() { return m_undoStack; }

    /// Null until the first compilation is done, and after one that failed.
    const CompilationPtr& compilation() const { return m_compilation; }
    const Findings* findings() const { return m_findings.get(); }
    /// What the last edit did to the partitions, such as "3 partitions, was 1".
    const std::string& lastChange() const { return m_lastChange; }
    /// Whether the compilation before had the same model and target.
    bool keepsTarget() const { return m_keepsTarget; }
    /// They follow each compilation, unless `advises` is off.
    const std::vector<RemedyOffer>& offers() const { return m_offers; }
    bool isAdvising() const { return m_advising.isRunning(); }
    bool advises = true;
    /// Just the import, while there is no compilation.
    const std::vector<StepPtr>& steps() const { return m_steps; }
    int stepIndex() const { return m_stepIndex; }
    void showStep(int index);
    void showStep(const std::string& name);
    /// To the next step that is shown, or the one before.
    void moveStep(int direction);
    bool isShown(int step) const;
    void setIdleStepsHidden(bool hidden);

    const DiagramPtr& diagram() const { return m_diagram; }
    const Folding& folding() const { return m_folding; }
    void setFolding(Folding folding);
    void toggleCluster(const Node& op);

    /// The selection as nodes of the current diagram. The first is the one that is inspected.
    const std::vector<const Node*>& selectedNodes() const { return m_selectedNodes; }
    const Node* selectedNode() const { return m_selectedNodes.empty() ? nullptr : m_selectedNodes.front(); }
    void select(const NodeKey& key) { selectAll({key}); }
    void selectAll(const NodeKeys& keys);
    void toggleSelected(const Node& node);
    std::optional<ScaleProvenance> selectedScale() const;
    /// The selected node's result on the example input, once that is computed.
    const std::optional<TensorValues>& selectedValues() const { return m_values; }
    /// Likewise one of its elements, if it is a quantized convolution or add.
    const std::optional<WorkedElement>& workedElement() const { return m_worked; }
    void workElement(std::optional<int64_t> element);

    /// Null until it is asked for, or the recipe has evaluation samples. From then on it follows each compilation.
    const std::shared_ptr<const Accuracy>& accuracy() const { return m_accuracy; }
    bool isEvaluating() const { return m_simulating.isRunning(); }
    /// On the recipe's samples if the path is empty.
    void simulate(const Path& input);
    const LayerAccuracy* selectedLayer() const;
    const std::optional<Sensitivity>& sensitivity() const { return m_sensitivity; }
    void findSensitiveLayers();
    const std::optional<Bisection>& bisection() const { return m_bisection; }
    void bisect();

    /// Absent without a compilation. Whether it is right is checked behind each one, unless `advises` is off.
    const std::optional<Assessment>& assessment() const { return m_assessment; }
    bool isChecking() const { return m_checking.isRunning(); }

    /// The tools are always `toolSettings`. It waits for the exports before it.
    void exportTo(const Path& folder, ExportSettings settings = {});
    /// Whether an export or another file is still being made.
    bool isWriting() const { return m_writing.isRunning(); }
    /// Runs the file as it is stored.
    void runAndSave(const Path& input, const Path& output);
    /// Of the compilation, or of an opened .pte. May be absent.
    const std::optional<MemoryUse>& memory() const { return m_memory; }
    /// Announces the outcome.
    bool save(const Path& path, ByteView bytes);
    /// `make` runs off the UI thread, after the exports before it.
    void saveWhenMade(const Path& path, const std::function<std::string(const Job&)>& make);

    /// Empty until the vendor's tool has run on this compilation, on request or for an export.
    const VendorRun& vendorRun() const { return m_vendorRun; }
    void runVendorTool();
    ToolSettings toolSettings;

    std::vector<Message> messages() const;
    void announce(Message::Kind kind, const QString& text);
    /// The job to show progress for, or null when all is done.
    const LatestJob* runningJob() const;
    void cancel();

signals:
    void modelChanged();
    void recipeChanged();
    void compilationChanged();
    void offersChanged();
    void valuesChanged();
    void shownStepsChanged();
    void stepChanged();
    void diagramChanged();
    void selectionChanged();
    void accuracyChanged();
    void sensitivityChanged();
    void bisectionChanged();
    /// The user has asked for one of those three.
    void accuracyWanted();
    void assessmentChanged();
    /// Nothing was written, for the reason in `right`.
    void exportRefused(const dg::Path& folder, const dg::ExportSettings& settings, const dg::Answer& right);
    void vendorRunChanged();
    void memoryChanged();
    void announced(const dg::Message& message);
    void progressed();

private:
    class RecipeEdit;

    /// Progress is shown for the first that runs.
    static auto jobsOf(auto& self) {
        return std::array{&self.m_opening,   &self.m_compiling, &self.m_writing,    &self.m_estimating,
                          &self.m_searching, &self.m_bisecting, &self.m_simulating, &self.m_checking,
                          &self.m_drawing,   &self.m_advising,  &self.m_measuring,  &self.m_working};
    }

    void applyRecipe(const Recipe& recipe);
    void setFindings(std::shared_ptr<const Findings> findings);
    void advise();
    void checkInBackground();
    void setRightness(Answer right);
    void refreshMemory();
    void findSelection();
    void redraw();
    DataSet simulatedSet() const;
    void evaluateAgain();
    void followCompilationWithAccuracy();
    bool failed(const auto& result) {
        if (!result) announce(Message::Kind::Error, qt(result.error().what()));
        return !result;
    }

    ModelPtr m_model;
    /// What the recipe said when the model was read.
    std::string m_openedMethod;
    Recipe m_recipe;
    QUndoStack m_undoStack;
    CompilationPtr m_compilation, m_lastGood;
    std::shared_ptr<const Findings> m_findings;
    std::string m_lastChange;
    bool m_keepsTarget = false, m_hidesIdleSteps = false;
    std::vector<RemedyOffer> m_offers;
    std::vector<StepPtr> m_steps;
    int m_stepIndex = 0;
    /// The step to show whenever a compilation has it.
    std::string m_wantedStep;
    DiagramPtr m_diagram;
    Folding m_folding;
    NodeKeys m_selection;
    std::vector<const Node*> m_selectedNodes;
    std::optional<TensorValues> m_values;
    std::optional<WorkedElement> m_worked;
    /// As given to `simulate`.
    std::optional<Path> m_simulatedOn;
    Path m_evaluationPath;
    std::shared_ptr<const Accuracy> m_accuracy;
    std::optional<Sensitivity> m_sensitivity;
    CompilationPtr m_ranked;
    std::optional<Bisection> m_bisection;
    VendorRun m_vendorRun;
    std::optional<Assessment> m_assessment;
    std::optional<MemoryUse> m_memory;
    std::vector<Message> m_announcements;
    LatestJob m_opening, m_compiling, m_drawing, m_simulating, m_estimating, m_writing, m_checking, m_advising,
        m_measuring, m_working, m_searching, m_bisecting;
};

} // namespace dg
