#include "views/document/document.h"

#include "engine/export/artifacts.h"
#include "engine/support/text.h"

namespace dg {
namespace {

void setMember(std::vector<std::string>& list, const std::string& item, bool member) {
    std::erase(list, item);
    if (member) list.push_back(item);
}

} // namespace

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
    for (LatestJob* job : {&m_opening, &m_compiling, &m_drawing, &m_simulating, &m_estimating, &m_exporting})
        connect(job, &LatestJob::progressed, this, &Document::progressed);
}

bool Document::failed(const auto& result) {
    if (!result) announce(Message::Kind::Error, qt(result.error().what()));
    return !result;
}

void Document::open(const Path& path, const Recipe& recipe) {
    m_opening.restart(
        tr("Opening"), [path](const Job&) { return openModel(path); },
        [this, recipe](const Result<ModelPtr>& opened) {
            if (failed(opened)) return;
            m_model = *opened;
            m_lastGood = nullptr;
            m_wantedStep = kPartitionStep;
            m_diagram = nullptr;
            m_folding = {};
            m_selection = {};
            m_selectedNode = nullptr;
            m_undoStack.clear();
            m_announcements.clear();
            emit modelChanged();
            setCompilation(nullptr);
            applyRecipe(recipe);
        });
}

void Document::setRecipe(const Recipe& recipe, const QString& description) {
    if (recipe != m_recipe) m_undoStack.push(new RecipeEdit(*this, recipe, description));
}

void Document::setPinned(const std::string& pin, bool pinned) {
    Recipe recipe = m_recipe;
    setMember(recipe.cpu, pin, pinned);
    setRecipe(recipe, (pinned ? tr("Keep %1 on CPU") : tr("Release %1")).arg(qt(printable(pin))));
}

void Document::setSkipped(const std::string& pass, bool skipped) {
    Recipe recipe = m_recipe;
    setMember(recipe.skippedPasses, pass, skipped);
    setRecipe(recipe, (skipped ? tr("Skip %1") : tr("Run %1")).arg(qt(pass)));
}

void Document::applyRecipe(const Recipe& recipe) {
    m_recipe = recipe;
    if (m_model)
        m_compiling.restart(
            tr("Compiling"),
            [model = m_model, recipe, previous = m_lastGood](const Job& job) {
                return compile(model, recipe, previous, job);
            },
            [this](const Result<CompilationPtr>& compiled) {
                setCompilation(compiled.value_or(nullptr));
                failed(compiled);
            });
    emit recipeChanged();
}

void Document::setCompilation(CompilationPtr compilation) {
    m_compilation = std::move(compilation);
    if (m_compilation) m_lastGood = m_compilation;
    m_steps = m_compilation ? m_compilation->steps : std::vector{importStep(*m_model)};
    const auto indexOf = [&](std::string_view name) {
        return std::ranges::find_if(m_steps, [&](const StepPtr& step) { return step->name == name; }) - m_steps.begin();
    };
    const auto wanted = indexOf(m_wantedStep) < std::ssize(m_steps) ? indexOf(m_wantedStep) : indexOf(kPartitionStep);
    m_stepIndex = wanted < std::ssize(m_steps) ? static_cast<int>(wanted) : 0;
    m_simulating.cancel();
    m_simulation.reset();
    m_estimating.cancel();
    m_vendorRun = {};
    redraw();
    emit compilationChanged();
    emit simulationChanged();
    emit stepChanged();
}

void Document::showStep(int index) {
    if (index == m_stepIndex || index < 0 || index >= std::ssize(m_steps)) return;
    m_stepIndex = index;
    m_wantedStep = m_steps[index]->name;
    redraw();
    emit stepChanged();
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
        [step = m_steps[m_stepIndex], folding = m_folding](const Job&) {
            return attempt([&] { return std::make_shared<const Diagram>(diagramOf(step, folding)); });
        },
        [this](const Result<DiagramPtr>& diagram) {
            if (failed(diagram)) return;
            m_diagram = *diagram;
            m_selectedNode = m_selection.in(*m_diagram->graph);
            emit diagramChanged();
        });
}

void Document::select(const NodeKey& key) {
    if (key == m_selection || !m_diagram) return;
    m_selection = key;
    m_selectedNode = key.in(*m_diagram->graph);
    emit selectionChanged();
}

void Document::simulate(const Path& input) {
    const auto work = [compilation = m_compilation, input](const Job& job) {
        return attempt([&] {
            const Model& model = *compilation->model;
            const Tensors inputs = input.empty() ? standInInputs(model) : valueOrThrow(readInputs(model.graph, input));
            return valueOrThrow(dg::simulate(*compilation, inputs, false, job));
        });
    };
    m_simulating.restart(tr("Simulating"), work, [this](const Result<Simulation>& simulation) {
        if (failed(simulation)) return;
        m_simulation = *simulation;
        emit simulationChanged();
    });
}

void Document::runVendorTool() {
    m_estimating.restart(
        tr("Starting the vendor's tool"),
        [compilation = m_compilation, settings = toolSettings](const Job& job) {
            return dg::runVendorTool(*compilation, settings, job);
        },
        [this](const Result<VendorRun>& run) {
            if (failed(run)) return;
            if (!run->missing.empty()) announce(Message::Kind::Warning, qt(run->missing));
            m_vendorRun = *run;
            emit vendorRunChanged();
        });
}

void Document::exportTo(const Path& folder) {
    const auto work = [compilation = m_compilation, folder, settings = toolSettings](const Job& job) {
        return attempt([&] {
            compilation->requireRealRanges();
            const VendorRun vendor = valueOrThrow(dg::runVendorTool(*compilation, settings, job));
            return std::pair(valueOrThrow(exportArtifacts(*compilation, folder, vendor, job)), vendor);
        });
    };
    m_exporting.restart(tr("Exporting"), work, [this, folder, exported = m_compilation](const auto& result) {
        if (failed(result)) return;
        const auto& [written, vendor] = *result;
        const std::string names = join(written.files, ", ", [](const Path& file) { return file.filename().string(); });
        announce(vendor.missing.empty() ? Message::Kind::Note : Message::Kind::Warning,
                 tr("Wrote %1 to %2. %3").arg(qt(names), qt(folder.string()), qt(join(written.notes, " "))).trimmed());
        if (exported != m_compilation) return;
        m_vendorRun = vendor;
        emit vendorRunChanged();
    });
}

std::vector<Message> Document::messages() const {
    std::vector<Message> all;
    if (m_model)
        for (const std::string& warning : m_steps.back()->state.warnings)
            all.push_back({Message::Kind::Warning, qt(warning)});
    all.insert(all.end(), m_announcements.begin(), m_announcements.end());
    return all;
}

void Document::announce(Message::Kind kind, const QString& text) {
    emit announced(m_announcements.emplace_back(Message{kind, text}));
}

const LatestJob* Document::runningJob() const {
    for (const LatestJob* job : {&m_opening, &m_compiling, &m_exporting, &m_estimating, &m_simulating, &m_drawing})
        if (job->isRunning()) return job;
    return nullptr;
}

void Document::cancel() {
    // The compilation on show belongs to an earlier recipe, so it must not be exported as this one's.
    const bool wasCompiling = m_compiling.isRunning();
    for (LatestJob* job : {&m_opening, &m_compiling, &m_simulating, &m_estimating, &m_exporting}) job->cancel();
    if (wasCompiling) setCompilation(nullptr);
    announce(Message::Kind::Note,
             wasCompiling ? tr("Cancelled. Undo or change the recipe to compile again.") : tr("Cancelled."));
}

} // namespace dg
