#include "views/document/document.h"

#include "engine/containers/npy.h"
#include "engine/export/artifacts.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/text.h"

namespace dg {

class Document::RecipeEdit : public QUndoCommand {
public:
    RecipeEdit(Document& document, Recipe other, const QString& text)
        : QUndoCommand(text), m_document(document), m_other(std::move(other)) {}

    void redo() override { m_document.applyRecipe(std::exchange(m_other, m_document.recipe())); }
    void undo() override { redo(); }

private:
    Document& m_document;
    Recipe m_other;
};

Document::Document() {
    for (LatestJob* job : jobsOf(*this)) connect(job, &LatestJob::progressed, this, &Document::progressed);
    for (const auto changed : {&Document::compilationChanged, &Document::vendorRunChanged})
        connect(this, changed, this, &Document::refreshMemory);
}

void Document::refreshMemory() {
    m_memory.reset();
    if (m_model->memory) m_memory = *m_model->memory;
    if (m_findings && m_findings->deployment)
        m_memory.emplace(m_findings->deployment->memory).scratchBytes = m_vendorRun.scratchBytes();
    emit memoryChanged();
    setRightness(m_assessment ? m_assessment->right : Answer());
}

void Document::open(const Path& path, const Recipe& recipe) {
    m_opening.restart(
        tr("Opening"), [path, method = recipe.method](const Job&) { return openModel(path, method); },
        [this, recipe](const Result<ModelPtr>& opened) {
            if (!failed(opened)) adopt(*opened, recipe);
        });
}

void Document::adopt(ModelPtr model, const Recipe& recipe) {
    m_undoStack.clear();
    m_model = std::move(model);
    m_openedMethod = recipe.method;
    m_lastGood = nullptr;
    m_wantedStep = kPartitionStep;
    m_diagram = nullptr;
    m_folding = {};
    m_selection.clear();
    m_selectedNodes.clear();
    m_announcements.clear();
    m_simulatedOn.reset();
    m_evaluationPath.clear();
    emit modelChanged();
    setFindings(nullptr);
    applyRecipe(recipe);
}

void Document::reload() {
    m_opening.restart(
        tr("Opening"), [path = m_model->path, method = m_recipe.method](const Job&) { return openModel(path, method); },
        [this, method = m_recipe.method](const Result<ModelPtr>& opened) {
            if (failed(opened)) return;
            m_model = *opened;
            m_openedMethod = method;
            if (m_model->isArtifact) setFindings(nullptr);
            applyRecipe(m_recipe);
            announce(Message::Kind::Note,
                     tr("Read %1 again, with the same recipe.").arg(qt(m_model->path.filename().string())));
        });
}

void Document::setRecipe(const Recipe& recipe, const QString& description) {
    if (recipe != m_recipe) m_undoStack.push(new RecipeEdit(*this, recipe, description));
}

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

void Document::applyRecipe(const Recipe& recipe) {
    m_recipe = recipe;
    if (m_model && recipe.method != m_openedMethod) return reload();
    for (LatestJob* job : {&m_advising, &m_checking, &m_simulating, &m_searching}) job->cancel();
    if (m_model && m_model->isArtifact) m_compiling.cancel();
    else if (m_model)
        m_compiling.restart(
            tr("Compiling"),
            [model = m_model, recipe, previous = m_lastGood](const Job& job) {
                return attempt([&] {
                    return std::make_shared<const Findings>(valueOrThrow(compile(model, recipe, previous, job)));
                });
            },
            [this](const Result<std::shared_ptr<const Findings>>& compiled) {
                setFindings(compiled.value_or(nullptr));
                failed(compiled);
            });
    emit recipeChanged();
}

void Document::advise() {
    m_offers.clear();
    m_advising.cancel();
    if (m_compilation && advises && !m_compilation->flow.remedies.empty())
        m_advising.restart(
            tr("Trying remedies"),
            [compilation = m_compilation](const Job& job) {
                return attempt([&] { return remedyOffers(compilation, job); });
            },
            [this](const Result<std::vector<RemedyOffer>>& offers) {
                if (!failed(offers)) m_offers = *offers;
                emit offersChanged();
            });
    emit offersChanged();
}

void Document::setFindings(std::shared_ptr<const Findings> findings) {
    m_findings = std::move(findings);
    m_compilation = m_findings ? m_findings->compilation : nullptr;
    const bool followsOne = m_compilation && m_lastGood;
    m_lastChange =
        followsOne ? changeText(figuresOf(m_lastGood->partitioning()), figuresOf(m_compilation->partitioning())) : "";
    m_keepsTarget =
        followsOne && m_lastGood->opened == m_model && m_lastGood->target.name == m_compilation->target.name;
    if (m_compilation) m_lastGood = m_compilation;
    m_steps = m_compilation ? m_compilation->steps : std::vector{importStep(*m_model)};
    const auto indexOf = [&](std::string_view name) {
        return std::ranges::find_if(m_steps, [&](const StepPtr& step) { return step->name == name; }) - m_steps.begin();
    };
    const auto wanted = indexOf(m_wantedStep) < std::ssize(m_steps) ? indexOf(m_wantedStep) : indexOf(kPartitionStep);
    m_stepIndex = wanted < std::ssize(m_steps) ? static_cast<int>(wanted) : 0;
    m_accuracy.reset();
    m_estimating.cancel();
    m_vendorRun = {};
    redraw();
    checkInBackground();
    advise();
    followCompilationWithAccuracy();
    emit compilationChanged();
    emit stepChanged();
}

void Document::showStep(int index) {
    if (index == m_stepIndex || index < 0 || index >= std::ssize(m_steps)) return;
    m_stepIndex = index;
    m_wantedStep = m_steps[index]->name;
    redraw();
    emit stepChanged();
}

void Document::showStep(const std::string& name) {
    showStep(static_cast<int>(std::ranges::find(m_steps, name, &Step::name) - m_steps.begin()));
}

bool Document::isShown(int step) const {
    return !m_hidesIdleSteps || step == m_stepIndex || m_steps[step]->skipped || !m_steps[step]->outcome.empty();
}

void Document::moveStep(int direction) {
    int index = m_stepIndex + direction;
    while (index >= 0 && index < std::ssize(m_steps) && !isShown(index)) index += direction;
    showStep(index);
}

void Document::setIdleStepsHidden(bool hidden) {
    m_hidesIdleSteps = hidden;
    emit shownStepsChanged();
}

void Document::setFolding(Folding folding) {
    m_folding = std::move(folding);
    if (m_model) redraw();
}

void Document::toggleCluster(const Node& op) {
    Folding folding = m_folding;
    if (folding.toggled.erase(op.name) == 0) folding.toggled.insert(op.name);
    setFolding(std::move(folding));
}

void Document::redraw() {
    m_drawing.restart(
        tr("Drawing"),
        [step = m_steps[m_stepIndex], before = m_stepIndex > 0 ? m_steps[m_stepIndex - 1] : nullptr,
         folding = m_folding](const Job&) {
            return attempt([&] { return std::make_shared<const Diagram>(diagramOf(step, folding, before)); });
        },
        [this](const Result<DiagramPtr>& diagram) {
            if (failed(diagram)) return;
            m_diagram = *diagram;
            findSelection();
            emit diagramChanged();
        });
}

void Document::selectAll(const NodeKeys& keys) {
    if (keys == m_selection || !m_diagram) return;
    m_selection = keys;
    findSelection();
    emit selectionChanged();
}

void Document::toggleSelected(const Node& node) {
    NodeKeys keys;
    if (std::ranges::count(m_selectedNodes, &node) == 0) keys.push_back(NodeKey::of(node));
    for (const Node* other : m_selectedNodes)
        if (other != &node) keys.push_back(NodeKey::of(*other));
    selectAll(keys);
}

void Document::findSelection() {
    m_selectedNodes.clear();
    for (const NodeKey& key : m_selection)
        if (const Node* node = key.in(*m_diagram->graph)) m_selectedNodes.push_back(node);
    m_values.reset();
    m_worked.reset();
    m_measuring.cancel();
    m_working.cancel();
    if (!selectedNode() || !advises) return;
    workElement(std::nullopt);
    m_measuring.restart(
        tr("Computing values"),
        [diagram = m_diagram, node = selectedNode(), model = m_compilation ? m_compilation->model : m_model](
            const Job& job) { return attempt([&] { return valuesOf(*diagram, *node, defaultInputs(*model), job); }); },
        [this](const Result<TensorValues>& values) {
            m_values = values.value_or(TensorValues{{"Values", {{"none", values ? "" : values.error().what()}}}});
            emit valuesChanged();
        });
}

void Document::workElement(std::optional<int64_t> element) {
    if (!m_compilation || !selectedNode()) return;
    m_working.restart(
        tr("Computing values"),
        [compilation = m_compilation, origin = NodeKey::of(*selectedNode()).origin, element](const Job& job) {
            return attempt([&] {
                return dg::workElement(*compilation, origin, defaultInputs(*compilation->model), element, job);
            });
        },
        [this](const Result<std::optional<WorkedElement>>& worked) {
            // The node's values already say why the model cannot be run.
            m_worked = worked.value_or(std::nullopt);
            emit valuesChanged();
        });
}

std::optional<ScaleProvenance> Document::selectedScale() const {
    return m_findings && selectedNode() ? m_findings->causes.scaleOf(*m_diagram->graph, *selectedNode()) : std::nullopt;
}

std::vector<Message> Document::messages() const {
    std::vector<Message> all;
    if (m_model)
        for (const Warning& warning : m_compilation ? m_compilation->warnings() : m_model->warnings)
            all.push_back({Message::Kind::Warning, qt(warning.message)});
    if (m_assessment && m_assessment->right.isNo())
        all.push_back({Message::Kind::Error, tr("The program is not right. %1").arg(qt(m_assessment->right.message))});
    all.insert(all.end(), m_announcements.begin(), m_announcements.end());
    return all;
}

void Document::announce(Message::Kind kind, const QString& text) {
    emit announced(m_announcements.emplace_back(Message{kind, text}));
}

const LatestJob* Document::runningJob() const {
    for (const LatestJob* job : jobsOf(*this))
        if (job->isRunning()) return job;
    return nullptr;
}

void Document::cancel() {
    // The compilation on show belongs to an earlier recipe, so it must not be exported as this one's.
    const bool wasCompiling = m_compiling.isRunning(), wasChecking = isChecking();
    for (LatestJob* job : jobsOf(*this))
        if (job != &m_drawing) job->cancel();
    if (!m_accuracy) {
        m_simulatedOn.reset();
        emit accuracyChanged();
    }
    if (wasChecking) setRightness({.message = "The check was cancelled."});
    if (wasCompiling) setFindings(nullptr);
    announce(Message::Kind::Note,
             wasCompiling ? tr("Cancelled. Undo or change the recipe to compile again.") : tr("Cancelled."));
}

} // namespace dg
