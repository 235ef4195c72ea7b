#include "views/document/step_browser.h"

#include "views/document/document.h"

namespace dg {

StepBrowser::StepBrowser(Document& document)
    : m_document(document),
      m_values([this] { emit valuesChanged(); }, [&document](const Error& error) { document.announce(error); }) {}

void StepBrowser::forgetView() {
    m_wantedStep = kPartitionStep;
    m_foldedAt.clear();
    m_steps.clear();
    m_diagram = m_diagramBefore = m_overview = nullptr;
    m_folding = {};
    m_selection.clear();
    m_selectedNodes.clear();
}

void StepBrowser::followCompilation() {
    const CompilationPtr& compilation = m_document.compilation();
    m_steps = compilation ? compilation->steps : std::vector{importStep(m_document.model())};
    m_stepIndex = indexOf(m_wantedStep);
    if (m_stepIndex < 0) m_stepIndex = std::max(indexOf(kPartitionStep), 0);
    redraw();
}

// Steps

int StepBrowser::indexOf(std::string_view step) const {
    const auto found = std::ranges::find(m_steps, step, &Step::name);
    return found == m_steps.end() ? -1 : static_cast<int>(found - m_steps.begin());
}

void StepBrowser::showStep(int index) {
    if (index == m_stepIndex || index < 0 || index >= std::ssize(m_steps)) return;
    m_stepIndex = index;
    m_wantedStep = m_steps[index]->name;
    redraw();
    emit stepChanged();
}

void StepBrowser::showStep(const std::string& name) { showStep(indexOf(name)); }

bool StepBrowser::isShown(int step) const {
    return !m_hidesIdleSteps || step == m_stepIndex || m_steps[step]->skipped || step == 0 ||
           !m_steps[step]->outcome.empty();
}

void StepBrowser::moveStep(int direction) {
    int index = m_stepIndex + direction;
    while (index >= 0 && index < std::ssize(m_steps) && !isShown(index)) index += direction;
    showStep(index);
}

void StepBrowser::setIdleStepsHidden(bool hidden) {
    m_hidesIdleSteps = hidden;
    emit shownStepsChanged();
}

// The diagram

void StepBrowser::setFolding(Folding folding) {
    m_folding = std::move(folding);
    if (m_document.model()) redraw();
}

void StepBrowser::toggleCluster(const Node& op) {
    Folding folding = m_folding;
    if (folding.toggled.erase(op.name) == 0) folding.toggled.insert(op.name);
    setFolding(std::move(folding));
}

void StepBrowser::unfold(const Diagram& diagram, int box) {
    m_folding.opened[diagram.boxes[box].fold] = true;
    redraw();
}

void StepBrowser::fold(const Diagram& diagram, int frame) {
    const NodeFinder find(*diagram.graph);
    const auto isInside = [&](const NodeKey& key) {
        const Node* node = find(key);
        int around = node ? diagram.boxes[diagram.boxOf[node->id]].frame : -1;
        while (around > frame) around = diagram.frames[around].parent;
        return around == frame;
    };
    m_folding.opened[diagram.frames[frame].fold] = false;
    m_foldedAt = diagram.step->name;
    std::erase_if(m_folding.revealed, isInside);
    if (std::ranges::any_of(m_selection, isInside)) selectAll({});
    redraw();
}

void StepBrowser::foldAll() {
    m_foldedAt = m_steps[m_stepIndex]->name;
    selectAll({});
    setFolding({.byModule = m_folding.byModule});
}

void StepBrowser::setFoldsModules(bool folds) {
    m_foldsModules = folds;
    setFolding(m_folding);
}

void StepBrowser::setRows(double rows) {
    if (std::exchange(m_rows, rows) != rows && m_foldsModules && !m_steps.empty()) redraw();
}

void StepBrowser::setBeforeWanted(bool wanted) {
    m_wantsBefore = wanted;
    if (wanted && !m_steps.empty()) redraw();
}

Folding StepBrowser::foldingToDraw() const {
    Folding folding = m_folding;
    folding.rows = m_foldsModules ? m_rows : 0;
    const Findings* findings = m_document.findings();
    if (!findings || findings->blockers.empty()) return folding;
    folding.trouble = NodeKey::of(*findings->blockers.front().nodes.front());
    for (const Blocker& blocker : findings->blockers)
        for (const Node* node : blocker.nodes) folding.causes[node->name] = blocker.message;
    return folding;
}

void StepBrowser::redraw() {
    struct Drawn {
        DiagramPtr diagram, before, overview;
        std::optional<NodeKey> firstChange;
    };
    if (!m_selection.empty() && std::ranges::count(m_folding.revealed, m_selection.front()) == 0)
        m_folding.revealed.push_back(m_selection.front());
    const StepPtr step = m_steps[m_stepIndex], before = m_stepIndex > 0 ? m_steps[m_stepIndex - 1] : nullptr;
    const StepPtr partitioned = m_steps[std::max(indexOf(kPartitionStep), 0)];
    const bool showsChange = m_foldedAt != step->name;
    m_diagramJob.restart(
        tr("Drawing"),
        [=, session = m_document.session(), folding = foldingToDraw(), overview = m_overview,
         wantsBefore = m_wantsBefore](const Job&) {
            Folding shown = folding;
            Drawn drawn{shared(session->diagramOf(step, shown, before)), nullptr, overview};
            if (showsChange && !drawn.diagram->changes.empty()) {
                drawn.firstChange = NodeKey::of(drawn.diagram->graph->node(drawn.diagram->changes.front().place));
                shown.revealed.push_back(*drawn.firstChange);
                if (drawn.diagram->unfolded) drawn.diagram = shared(folded(drawn.diagram->whole(), shown));
            }
            if (wantsBefore) drawn.before = shared(session->diagramOf(before ? before : step, shown));
            if (overview && overview->step == partitioned) return drawn;
            const bool isPlain =
                step == partitioned && drawn.diagram->unfolded && !shown.expandAll && shown.toggled.empty();
            drawn.overview = isPlain ? drawn.diagram->unfolded : shared(session->diagramOf(partitioned));
            return drawn;
        },
        [this](const Result<Drawn>& drawn) {
            if (!drawn) return m_document.announce(drawn.error());
            std::tie(m_diagram, m_diagramBefore, m_overview, m_firstChange) =
                std::tie(drawn->diagram, drawn->before, drawn->overview, drawn->firstChange);
            findSelection();
            emit diagramChanged();
        });
}

// The selection

void StepBrowser::selectAll(const NodeKeys& keys) {
    if (keys == m_selection || !m_diagram) return;
    m_selection = keys;
    findSelection();
    if (selectedNode() && m_diagram->hides(*selectedNode())) redraw();
    emit selectionChanged();
}

void StepBrowser::toggleSelected(const Node& node) {
    NodeKeys keys;
    if (std::ranges::count(m_selectedNodes, &node) == 0) keys.push_back(NodeKey::of(node));
    for (const Node* other : m_selectedNodes)
        if (other != &node) keys.push_back(NodeKey::of(*other));
    selectAll(keys);
}

void StepBrowser::findSelection() {
    m_selectedNodes.clear();
    for (const NodeKey& key : m_selection)
        if (const Node* node = key.in(*m_diagram->graph)) m_selectedNodes.push_back(node);
    // The caller signals.
    const QSignalBlocker quiet(this);
    m_values.clear();
    m_workedElement.reset();
    m_workedElementJob.cancel();
    if (!selectedNode() || !m_document.worksAhead) return;
    workElement(std::nullopt);
    m_values.compute(tr("Computing values"),
                     [session = m_document.session(), diagram = m_diagram, node = selectedNode()](const Job& job) {
                         const auto values = catchRejection([&] { return session->valuesOf(*diagram, *node, job); });
                         return values ? *values : TensorValues{{"Values", {{"none", values.error().what()}}}};
                     });
}

void StepBrowser::workElement(std::optional<int64_t> element) {
    if (!m_document.shownSession() || !selectedNode()) return;
    m_workedElementJob.restart(
        tr("Computing values"),
        [session = m_document.shownSession(), origin = NodeKey::of(*selectedNode()).origin, element](const Job& job) {
            return session->workElement(origin, element, job);
        },
        [this](const Result<std::optional<WorkedElement>>& worked) {
            // The node's values already say why the model cannot be run.
            if (!worked && !worked.error().isRejection()) m_document.announce(worked.error());
            m_workedElement = worked.value_or(std::nullopt);
            emit valuesChanged();
        });
}

std::optional<ScaleProvenance> StepBrowser::selectedScale() const {
    const Findings* findings = m_document.findings();
    return findings && selectedNode() ? findings->causes.scaleOf(*m_diagram->graph, *selectedNode()) : std::nullopt;
}

} // namespace dg
