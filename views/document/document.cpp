#include "views/document/document.h"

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

Document::Document(Path layoutWorker)
    : m_layoutWorker(std::move(layoutWorker)),
      m_offers([this] { emit offersChanged(); }, [this](const Error& error) { announce(error); }),
      m_rightness([this] { emit assessmentChanged(); }, [this](const Error& error) { announce(error); }),
      m_browser(*this), m_runs(*this), m_costs(*this), m_tuner(*this), m_writer(*this) {
    connect(&m_costs, &CostRuns::changed, this, &Document::followCosts);
    connect(&m_costs, &CostRuns::offersChanged, this, &Document::offersChanged);
    m_jobs = {&m_openJob, &m_compileJob, &m_writer.job(), &m_tuner.job()};
    std::ranges::copy(m_runs.jobs(), std::back_inserter(m_jobs));
    m_jobs.insert(m_jobs.end(), {&m_rightness, &m_offers});
    std::ranges::copy(m_costs.jobs(), std::back_inserter(m_jobs));
    std::ranges::copy(m_browser.jobs(), std::back_inserter(m_jobs));
    for (LatestJob* job : m_jobs) connect(job, &LatestJob::progressed, this, &Document::progressed);
}

// The file

void Document::open(const Path& path, const Recipe& recipe) {
    m_openJob.restart(
        tr("Opening"),
        [path, recipe, worker = m_layoutWorker](const Job&) { return Session::open(path, recipe, {worker}); },
        [this](const Result<SessionPtr>& opened) {
            if (opened) adopt(*opened);
            else announce(opened.error());
        });
}

void Document::adopt(const SessionPtr& session) {
    const Result<ModelPtr> model = attempt([&] { return session->storedModel(); });
    if (!model) return announce(model.error());
    m_openJob.cancel();
    m_undoStack.clear();
    m_session = session;
    m_recipe = session->recipe();
    m_model = *model;
    m_baseline.reset();
    m_announcements.clear();
    m_browser.forgetView();
    m_runs.forgetSamples();
    m_tuner.forget();
    emit modelChanged();
    show(nullptr, nullptr);
    compile();
}

void Document::reload() {
    m_openJob.restart(
        tr("Opening"),
        [path = m_model->path, recipe = m_recipe, worker = m_layoutWorker](const Job&) {
            return Session::open(path, recipe, {worker});
        },
        [this](const Result<SessionPtr>& opened) {
            if (!opened) return announce(opened.error());
            // The recipe may have been edited meanwhile.
            m_session = (*opened)->withRecipe(m_recipe);
            m_model = (*opened)->storedModel();
            m_tuner.forget();
            if (m_model->isArtifact) show(nullptr, nullptr);
            compile();
            announce(Message::Kind::Note,
                     tr("Read %1 again, with the same recipe.").arg(qt(m_model->path.filename().string())));
        });
}

void Document::close() {
    m_browser.selectAll({});
    m_tuner.forget();
    for (LatestJob* job : m_jobs) job->cancel();
    m_undoStack.clear();
    {
        const QSignalBlocker quietDocument(this), quietRuns(m_runs), quietCosts(m_costs);
        m_session = m_shown = nullptr;
        m_model = nullptr;
        m_findings = nullptr;
        m_compilation = nullptr;
        m_baseline.reset();
        m_browser.forgetView();
        m_runs.dropResults();
        workAhead();
    }
    emit closed();
    emit progressed();
}

void Document::refreshViews() {
    if (!m_model) return;
    for (const auto changed : {&Document::offersChanged, &Document::costsChanged, &Document::assessmentChanged})
        emit(this->*changed)();
    emit m_browser.shownStepsChanged();
    emit m_runs.accuracyChanged();
}

// The recipe

void Document::setRecipe(const Recipe& recipe, const QString& description) {
    if (recipe != m_recipe) m_undoStack.push(new RecipeEdit(*this, recipe, description));
}

void Document::applyRecipe(const Recipe& recipe) {
    const bool changesMethod = recipe.method != m_recipe.method;
    m_recipe = recipe;
    if (m_session) m_session = m_session->withRecipe(recipe);
    if (m_model && m_model->isArtifact && changesMethod) reload();
    else compile();
}

// The compilation

void Document::compile() {
    // What is still being worked out is about the recipe before.
    m_offers.cancel();
    m_rightness.cancel();
    m_runs.pause();
    m_costs.pause();
    m_compileJob.cancel();
    if (m_model && m_model->isArtifact) m_costs.restart();
    else if (m_model)
        m_compileJob.restart(
            tr("Compiling"), [session = m_session](const Job& job) { return session->findings(job); },
            [this](const Result<FindingsPtr>& findings) {
                followMethod();
                show(findings ? m_session : nullptr, findings.value_or(nullptr));
                if (!findings) announce(findings.error());
            });
    emit recipeChanged();
}

/// Compiling has read the recipe's method, unless there is none of that name.
void Document::followMethod() {
    const ModelPtr model = attempt([&] { return m_session->storedModel(); }).value_or(m_model);
    if (model == m_model) return;
    m_model = model;
    emit recipeChanged();
}

void Document::show(const SessionPtr& session, FindingsPtr findings) {
    m_shown = session;
    m_findings = std::move(findings);
    m_compilation = m_findings ? m_findings->compilation : nullptr;
    compareWithBaseline();
    // Each of these signals at once, so none may be left with a value about the compilation before.
    {
        const QSignalBlocker quietDocument(this), quietBrowser(m_browser), quietRuns(m_runs);
        m_browser.followCompilation();
        m_runs.dropResults();
        m_costs.restart();
        workAhead();
    }
    m_runs.followCompilation();
    for (const auto changed : {&Document::offersChanged, &Document::compilationChanged, &Document::costsChanged,
                               &Document::assessmentChanged, &Document::progressed})
        emit(this->*changed)();
    emit m_browser.stepChanged();
}

void Document::compareWithBaseline() {
    const bool hasBoth = m_findings && m_baseline;
    m_lastChange = hasBoth ? changeText(m_baseline->placement, m_findings->placement) : "";
    m_keepsTarget = hasBoth && m_baseline->model == m_model && m_baseline->target == m_compilation->target.name;
    if (m_findings) m_baseline = {m_model, m_compilation->target.name, m_findings->placement};
}

void Document::workAhead() {
    m_offers.clear();
    m_rightness.clear();
    if (!m_shown || !worksAhead) return;
    m_rightness.compute(tr("Checking the result"), [session = m_shown](const Job& job) {
        waitForDrawing(job);
        return session->rightness({}, job);
    });
    if (!m_compilation->flow.remedies.empty())
        m_offers.compute(tr("Trying remedies"), [session = m_shown](const Job& job) {
            waitForDrawing(job);
            return session->remedyOffers(job);
        });
}

const std::vector<RemedyOffer>& Document::offers() const {
    static const std::vector<RemedyOffer> none;
    if (m_costs.pricedOffers()) return *m_costs.pricedOffers();
    return m_offers.value() ? *m_offers.value() : none;
}

std::optional<Assessment> Document::assessment() const {
    if (!m_findings) return std::nullopt;
    const Answer unchecked{.message = isChecking() ? "It is being checked." : "It has not been checked."};
    Assessment assessment = assess(*m_findings, m_rightness.value().value_or(unchecked), m_costs.profile());
    if (const auto offer = m_costs.fitOffer()) assessment.fits.message += " " + offer->sentence();
    return assessment;
}

void Document::followCosts() {
    m_memory = m_findings && m_costs.profile() ? std::optional(m_costs.profile()->memory) : std::nullopt;
    if (m_model && m_model->memory) m_memory = *m_model->memory;
    emit costsChanged();
    emit assessmentChanged();
}

// Messages and progress

std::vector<Message> Document::messages() const {
    std::vector<Message> all;
    if (m_model)
        for (const Warning& warning : m_shown ? m_shown->warnings() : m_model->warnings)
            all.push_back({Message::Kind::Warning, qt(warning.message)});
    if (const auto& right = m_rightness.value(); right && right->isNo())
        all.push_back({Message::Kind::Error, tr("The program is not right. %1").arg(qt(right->message))});
    for (const VendorRun::Partition& partition : m_costs.vendorRun().partitions)
        if (!partition.report.caveat.empty()) all.push_back({Message::Kind::Warning, qt(partition.report.caveat)});
    all.insert(all.end(), m_announcements.begin(), m_announcements.end());
    return all;
}

void Document::announce(Message::Kind kind, const QString& text) {
    m_announcements.push_back({kind, text});
    emit announced({kind, text});
}

void Document::announce(const Error& error) {
    switch (error.kind()) {
    case Error::Kind::Cancelled: return announce(Message::Kind::Note, tr("Cancelled."));
    case Error::Kind::Usage: return announce(Message::Kind::Error, tr("Change the recipe: %1").arg(qt(error.what())));
    default:
        emit announced(m_announcements.emplace_back(Message{Message::Kind::Error, qt(error.what()), error.node()}));
    }
}

const LatestJob* Document::runningJob() const {
    const auto running = std::ranges::find_if(m_jobs, &LatestJob::isRunning);
    return running == m_jobs.end() ? nullptr : *running;
}

void Document::cancel() {
    const bool wasCompiling = m_compileJob.isRunning();
    for (LatestJob* job : m_jobs)
        if (job != &m_browser.diagramJob()) job->cancel();
    m_runs.stopFollowingIfUnfinished();
    emit offersChanged();
    followCosts();
    // The compilation on show belongs to an earlier recipe, so it must not pass for this one's.
    if (wasCompiling) show(nullptr, nullptr);
    announce(Message::Kind::Note,
             wasCompiling ? tr("Cancelled. Undo or change the recipe to compile again.") : tr("Cancelled."));
}

} // namespace dg
