#include "views/panels/compare_page.h"

#include "engine/support/text.h"
#include "views/canvas/canvas.h"
#include "views/panels/result_table.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QSplitter>
#include <QStackedWidget>

namespace dg {

ComparePage::ComparePage(Document& document)
    : m_document(document), m_other(document.layoutWorker()), m_pages(new QStackedWidget),
      m_targets(new ResultTable(document, "targets", tr("All targets"))), m_caption(new QLabel) {
    m_other.worksAhead = false;
    auto* buttons = new QHBoxLayout;
    buttons->setContentsMargins(6, 4, 6, 4);
    buttons->setSpacing(8);
    const auto addButton = [&](const char* name, const QString& text, const QString& tip,
                               const std::function<void()>& run) {
        auto* button = new QPushButton(text);
        button->setObjectName(name);
        button->setToolTip(tip);
        connect(button, &QPushButton::clicked, this, run);
        buttons->addWidget(button);
    };
    addButton("allTargets", tr("All targets"), tr("This model and recipe on each family of target"), [this] {
        m_pages->setCurrentIndex(0);
        refresh();
    });
    addButton("pinRecipe", tr("Pin this recipe"), tr("Keep the present result on the left, and go on tuning"),
              [this] { pinRecipe(); });
    addButton("otherModel", tr("Another model…"), tr("A .pt2 or a .tflite, under the present recipe"),
              [this] { emit otherModelWanted(); });
    m_caption->setTextFormat(Qt::PlainText);
    m_caption->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    buttons->addWidget(m_caption, 1);
    m_pages->addWidget(m_targets);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addLayout(buttons);
    layout->addWidget(m_pages, 1);

    for (Document* side : {&m_document, &m_other})
        connect(side, &Document::compilationChanged, this, &ComparePage::refresh);
    connect(&m_other, &Document::modelChanged, this, [this] { m_otherSide = m_nextOtherSide; });
    connect(&m_other, &Document::announced, this,
            [this](const Message& message) { m_document.announce(message.kind, message.text); });
    connect(m_targets, &QTreeView::activated, this, [this](const QModelIndex& index) {
        const QString target = index.siblingAtColumn(0).data().toString();
        m_document.setRecipe(retargeted(m_document.recipe(), target.toStdString()), tr("Choose %1").arg(target));
    });
}

// The left canvas refers to the other document, so it must go first.
ComparePage::~ComparePage() { delete m_pages; }

bool ComparePage::isSettled() const {
    return !m_targetsJob.isRunning() && !m_compareJob.isRunning() && !m_other.runningJob() &&
           (!m_left || (!m_left->isLayingOut() && !m_right->isLayingOut()));
}

void ComparePage::pinRecipe() {
    m_nextOtherSide = {.title = tr("Pinned")};
    m_other.adopt(m_document.session());
    showSideBySide();
}

void ComparePage::compareWith(const Path& model) {
    m_nextOtherSide = {.title = qt(model.filename().string()), .followsRecipe = true};
    m_other.open(model, m_document.recipe());
    showSideBySide();
}

void ComparePage::showSideBySide() {
    if (!m_left) {
        auto *graphs = new QSplitter, *tables = new QSplitter, *page = new QSplitter(Qt::Vertical);
        graphs->addWidget(m_left = new Canvas(m_other));
        graphs->addWidget(m_right = new Canvas(m_document));
        tables->addWidget(m_figures = new ResultTable(m_document, "figures", tr("Figures")));
        tables->addWidget(m_differences = new ResultTable(m_document, "differences", tr("Differences")));
        page->addWidget(graphs);
        page->addWidget(tables);
        page->setSizes({280, 160});
        tables->setSizes({320, 420});
        m_pages->addWidget(page);
        connect(m_differences, &ResultTable::rowPicked, this, [this](int row) {
            // Beside a TFLite file, a row is a kind of work.
            if (row >= std::ssize(m_origins)) return;
            m_other.browser().select({{}, m_origins[row].first});
            m_document.browser().select({{}, m_origins[row].second});
        });
    }
    m_pages->setCurrentIndex(1);
    refresh();
}

void ComparePage::showEvent(QShowEvent*) { refresh(); }

void ComparePage::refresh() {
    if (!isVisible() || !m_document.session()) return;
    if (m_pages->currentIndex() == 0) listTargets();
    else compareSides();
}

void ComparePage::listTargets() {
    m_caption->setText(tr("Double-click a row to choose that target."));
    if (m_tabulated.lock() == m_document.session()) return;
    m_tabulated = m_document.session();
    m_targets->present({}, tr("Compiling for each target…"));
    m_targetsJob.restart(
        tr("Comparing"), [session = m_document.session()](const Job& job) { return session->compareTargets(job); },
        [this](const Result<std::vector<TargetTrial>>& trials) {
            if (trials) m_targets->present(targetTable(*trials), {});
            else m_targets->present({}, qt(trials.error().what()));
        });
}

void ComparePage::compareSides() {
    m_caption->setText(tr("Left: %1. Right: the present one.").arg(m_otherSide.title));
    if (m_otherSide.followsRecipe && m_other.session()) m_other.setRecipe(m_document.recipe(), {});
    m_compareJob.cancel();
    const auto isReady = [](const Document& side) {
        return side.isUpToDate() || (side.model() && side.model()->isArtifact);
    };
    if (!isReady(m_other) || !isReady(m_document)) return present(std::nullopt);
    m_compareJob.restart(
        tr("Comparing"),
        [left = m_other.session(), right = m_document.session(), tools = m_document.toolSettings](const Job& job) {
            return left->compareWith(*right, tools, job);
        },
        [this](const Result<Comparison>& comparison) {
            if (!comparison) m_document.announce(comparison.error());
            present(comparison ? std::optional(*comparison) : std::nullopt);
        });
}

void ComparePage::present(const std::optional<Comparison>& comparison) {
    const std::string leftTitle = m_otherSide.title.toStdString(), rightTitle = "Present";
    m_figures->present(comparison ? figureTable(*comparison, leftTitle, rightTitle) : Table(), tr("Not compiled."));
    m_differences->present(comparison ? differenceTable(*comparison, leftTitle, rightTitle) : Table(),
                           comparison ? tr("No op differs.") : QString());

    m_origins.clear();
    std::set<OriginId> left, right;
    for (const OpDifference& difference : comparison ? comparison->differences : std::vector<OpDifference>()) {
        m_origins.emplace_back(difference.left ? difference.left->origin : -1,
                               difference.right ? difference.right->origin : -1);
        left.insert(m_origins.back().first);
        right.insert(m_origins.back().second);
    }
    m_left->setMarked(left);
    m_right->setMarked(right);
}

} // namespace dg
