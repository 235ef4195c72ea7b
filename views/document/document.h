#pragma once

#include "engine/analysis/diagram.h"
#include "engine/analysis/simulation.h"
#include "engine/export/vendor.h"
#include "views/document/latest_job.h"

#include <QUndoStack>

namespace dg {

inline QString qt(std::string_view text) { return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size())); }

struct Message {
    enum class Kind { Note, Warning, Error };
    Kind kind = Kind::Note;
    QString text;
};

/// The open model, its recipe, and all that follows from them. Views observe this, and never each other.
class Document : public QObject {
    Q_OBJECT
public:
    Document();

    /// On failure the open model stays.
    void open(const Path& path, const Recipe& recipe);
    const ModelPtr& model() const { return m_model; }

    const Recipe& recipe() const { return m_recipe; }
    /// One undoable edit, which recompiles.
    void setRecipe(const Recipe& recipe, const QString& description);
    void setPinned(const std::string& pin, bool pinned);
    void setSkipped(const std::string& pass, bool skipped);
    QUndoStack& undoStack() { return m_undoStack; }

    /// Null until the first compilation is done, and after one that failed.
    const CompilationPtr& compilation() const { return m_compilation; }
    /// Just the import, while there is no compilation.
    const std::vector<StepPtr>& steps() const { return m_steps; }
    int stepIndex() const { return m_stepIndex; }
    void showStep(int index);

    const DiagramPtr& diagram() const { return m_diagram; }
    const Folding& folding() const { return m_folding; }
    void setFolding(Folding folding);
    void toggleCluster(const Node& op);

    /// The selection as a node of the current diagram, or null.
    const Node* selectedNode() const { return m_selectedNode; }
    void select(const NodeKey& key);

    const std::optional<Simulation>& simulation() const { return m_simulation; }
    /// On the model's example input if the path is empty.
    void simulate(const Path& input);
    void exportTo(const Path& folder);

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
    void stepChanged();
    void diagramChanged();
    void selectionChanged();
    void simulationChanged();
    void vendorRunChanged();
    void announced(const dg::Message& message);
    void progressed();

private:
    class RecipeEdit;

    void applyRecipe(const Recipe& recipe);
    void setCompilation(CompilationPtr compilation);
    void redraw();
    bool failed(const auto& result);

    ModelPtr m_model;
    Recipe m_recipe;
    QUndoStack m_undoStack;
    CompilationPtr m_compilation, m_lastGood;
    std::vector<StepPtr> m_steps;
    int m_stepIndex = 0;
    /// The step to show whenever a compilation has it.
    std::string m_wantedStep;
    DiagramPtr m_diagram;
    Folding m_folding;
    NodeKey m_selection;
    const Node* m_selectedNode = nullptr;
    std::optional<Simulation> m_simulation;
    VendorRun m_vendorRun;
    std::vector<Message> m_announcements;
    LatestJob m_opening, m_compiling, m_drawing, m_simulating, m_estimating, m_exporting;
};

} // namespace dg
