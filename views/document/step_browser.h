#pragma once

#include "engine/session/session.h"
#include "views/document/background_result.h"

// The part of a document that says what the user is looking at: the step, its diagram, and the selected nodes.
namespace dg {

class Document;
using NodeKeys = std::vector<NodeKey>;

class StepBrowser : public QObject {
    Q_OBJECT
public:
    explicit StepBrowser(Document& document);

    /// Just the import, while there is no compilation.
    const std::vector<StepPtr>& steps() const { return m_steps; }
    int stepIndex() const { return m_stepIndex; }
    void showStep(int index);
    void showStep(const std::string& name);
    /// To the next step that is shown, or the one before.
    void moveStep(int direction);
    bool isShown(int step) const;
    bool hidesIdleSteps() const { return m_hidesIdleSteps; }
    void setIdleStepsHidden(bool hidden);

    /// It stays until the next one is ready, so that the canvas does not flicker.
    const DiagramPtr& diagram() const { return m_diagram; }
    const Folding& folding() const { return m_folding; }
    void setFolding(Folding folding);
    void toggleCluster(const Node& op);
    /// These two take an index into a diagram that is on show.
    void unfold(const Diagram& diagram, int box);
    void fold(const Diagram& diagram, int frame);
    /// Back to the folds that a model opens with.
    void foldAll();
    bool foldsModules() const { return m_foldsModules; }
    void setFoldsModules(bool folds);
    /// How many boxes the canvas has room for.
    void setRows(double rows);
    /// That of the step before; null unless it is wanted.
    const DiagramPtr& diagramBefore() const { return m_diagramBefore; }
    void setBeforeWanted(bool wanted);
    /// The partitioned model with no folds, whichever step is on show.
    const DiagramPtr& overview() const { return m_overview; }
    /// What a step's diagram was unfolded to show.
    const std::optional<NodeKey>& firstChange() const { return m_firstChange; }

    /// The selection as nodes of the current diagram. The first is the one that is inspected.
    const std::vector<const Node*>& selectedNodes() const { return m_selectedNodes; }
    const Node* selectedNode() const { return m_selectedNodes.empty() ? nullptr : m_selectedNodes.front(); }
    void select(const NodeKey& key) { selectAll({key}); }
    void selectAll(const NodeKeys& keys);
    void toggleSelected(const Node& node);
    std::optional<ScaleProvenance> selectedScale() const;
    /// The selected node's result on the example input, once that is computed.
    const std::optional<TensorValues>& selectedValues() const { return m_values.value(); }
    /// Likewise one of its elements, if it is a quantized convolution or add.
    const std::optional<WorkedElement>& workedElement() const { return m_workedElement; }
    void workElement(std::optional<int64_t> element);

signals:
    void shownStepsChanged();
    void stepChanged();
    void diagramChanged();
    void selectionChanged();
    void valuesChanged();

private:
    friend class Document;

    void forgetView();
    void followCompilation();
    std::vector<LatestJob*> jobs() { return {&m_diagramJob, &m_values, &m_workedElementJob}; }
    LatestJob& diagramJob() { return m_diagramJob; }

    /// -1 if there is no such step.
    int indexOf(std::string_view step) const;
    void redraw();
    void findSelection();
    Folding foldingToDraw() const;

    Document& m_document;
    std::vector<StepPtr> m_steps;
    int m_stepIndex = 0;
    /// The step to show whenever a compilation has it.
    std::string m_wantedStep;
    /// The step where the user last folded something. Any other is unfolded at its first change.
    std::string m_foldedAt;
    bool m_hidesIdleSteps = true, m_foldsModules = true, m_wantsBefore = false;
    double m_rows = 6.5;
    DiagramPtr m_diagram, m_diagramBefore, m_overview;
    std::optional<NodeKey> m_firstChange;
    Folding m_folding;
    NodeKeys m_selection;
    std::vector<const Node*> m_selectedNodes;
    std::optional<WorkedElement> m_workedElement;
    BackgroundResult<TensorValues> m_values;
    LatestJob m_diagramJob, m_workedElementJob;
};

} // namespace dg
