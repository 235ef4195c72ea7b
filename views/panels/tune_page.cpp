#include "views/panels/tune_page.h"

#include "engine/report/tuning_reports.h"
#include "engine/support/text.h"
#include "views/look/style.h"
#include "views/look/theme.h"
#include "views/panels/budget_boxes.h"
#include "views/panels/labels.h"
#include "views/panels/result_table.h"
#include "views/panels/trade_off_plot.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QPushButton>
#include <QSpinBox>

namespace dg {
namespace {

/// In the order of the list.
enum class GoalKind { AsNow, TopOne, Sqnr };

QHBoxLayout* paddedRow() {
    auto* row = new QHBoxLayout;
    row->setContentsMargins(6, 3, 6, 3);
    row->setSpacing(6);
    return row;
}

/// It is cut off where there is no room, and keeps its height.
QLabel* oneLine(QLabel* label, const char* name) {
    label->setObjectName(name);
    label->setWordWrap(false);
    label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    return label;
}

} // namespace

TunePage::TunePage(Document& document)
    : m_document(document), m_goalKind(new QComboBox), m_chips(new QComboBox), m_goal(new QDoubleSpinBox),
      m_seconds(new QSpinBox), m_keepsEdges(new QCheckBox(tr("Keep inputs and outputs"))), m_start(new QPushButton),
      m_apply(new QPushButton(tr("Apply"))), m_headline(oneLine(helpLabel({}), "tuneHeadline")),
      m_point(oneLine(titleLabel({}), "tunePoint")), m_unmet(wrappingLabel({})), m_plot(new TradeOffPlot(document)),
      m_edits(new ResultTable(document, "tunedEdits", tr("Edits"))) {
    m_unmet->setObjectName("tuneUnmet");
    m_unmet->setContentsMargins(6, 0, 6, 2);
    m_headline->setContentsMargins(8, 0, 6, 3);
    // The plot must not move under the mouse as it passes from point to point.
    auto* details = new QWidget;
    details->setFixedHeight(8 * fontMetrics().height() + 8);
    auto* lower = new QVBoxLayout(details);
    lower->addLayout(makePointHead());
    lower->addWidget(m_unmet);
    lower->addWidget(m_edits, 1);
    m_edits->setMinimumHeight(1);

    auto* layout = new QVBoxLayout(this);
    layout->addLayout(makeGoals());
    layout->addLayout(makeControls());
    layout->addWidget(m_headline);
    layout->addWidget(m_plot, 1);
    layout->addWidget(details);
    for (QVBoxLayout* column : {layout, lower}) {
        column->setContentsMargins({});
        column->setSpacing(0);
    }
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);

    connect(m_plot, &TradeOffPlot::currentChanged, this, &TunePage::describePoint);
    connect(&document.tuner().job(), &LatestJob::progressed, this, &TunePage::followSearch);
    connect(&document.tuner(), &TuningRun::changed, this, &TunePage::followSearch);
    connect(&document, &Document::modelChanged, this, &TunePage::followSearch);
    followGoalKind();
    followSearch();
    describePoint();
}

QLayout* TunePage::makeGoals() {
    m_goalKind->setObjectName("tuneGoalKind");
    m_goalKind->setAccessibleName(tr("Accuracy goal"));
    m_goalKind->addItems({tr("As accurate as now"), tr("Top-1 falls at most"), tr("SQNR is at least")});
    m_goalKind->setToolTip(
        tr("With a time budget and no accuracy goal, it finds the most accurate recipe within the budget"));
    connect(m_goalKind, &QComboBox::currentIndexChanged, this, &TunePage::followGoalKind);
    m_goal->setObjectName("tuneGoal");
    m_goal->setAccessibleName(tr("The goal's figure"));
    m_goal->setDecimals(1);
    m_goal->setRange(0, 100);

    QHBoxLayout* row = paddedRow();
    row->addWidget(m_goalKind);
    row->addWidget(m_goal);
    for (QWidget* budget :
         {makeTimeBudget(m_document, "tuneTime"), makeMemoryBudget(m_document, "tuneSram", &Recipe::memoryBudget),
          makeMemoryBudget(m_document, "tuneFlash", &Recipe::flashBudget)}) {
        budget->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        row->addWidget(budget, 1);
    }
    return row;
}

void TunePage::setGoal(const AccuracyGoal& goal) {
    if (!goal.isSet()) return;
    m_goalKind->setCurrentIndex(goal.maxTop1Drop ? 1 : 2);
    m_goal->setValue(goal.maxTop1Drop.value_or(goal.minSqnrDb.value_or(0)));
}

QLayout* TunePage::makeControls() {
    m_chips->setObjectName("tuneChips");
    m_chips->setAccessibleName(tr("Chips"));
    m_chips->addItem(tr("On this target"));
    m_chips->addItem(tr("On the smallest chip"), "all");
    for (const char* family : {"ethos", "ethos-u55", "ethos-u65", "ethos-u85"})
        m_chips->addItem(tr("On the smallest %1").arg(family), family);
    m_seconds->setObjectName("tuneSeconds");
    m_seconds->setAccessibleName(tr("Time to search"));
    m_seconds->setRange(1, 9999);
    m_seconds->setPrefix(tr("for up to "));
    m_seconds->setSuffix(tr(" s"));
    m_seconds->setValue(qRound(TuningSettings::kUsualSeconds));
    m_keepsEdges->setToolTip(tr("Leave their layout and their type as the firmware has them now"));
    m_start->setObjectName("startTuning");
    connect(m_start, &QPushButton::clicked, this, &TunePage::startOrStop);

    QHBoxLayout* row = paddedRow();
    row->addWidget(m_chips);
    row->addWidget(m_seconds);
    row->addWidget(m_keepsEdges, 1);
    row->addWidget(m_start);
    return row;
}

QLayout* TunePage::makePointHead() {
    m_apply->setObjectName("applyTuned");
    connect(m_apply, &QPushButton::clicked, this,
            [this] { m_document.tuner().apply(m_document.tuner().tuning()->points[m_plot->currentIndex()]); });
    QHBoxLayout* row = paddedRow();
    row->addWidget(m_point, 1);
    row->addWidget(m_apply);
    return row;
}

void TunePage::followGoalKind() {
    const auto kind = static_cast<GoalKind>(m_goalKind->currentIndex());
    m_goal->setHidden(kind == GoalKind::AsNow);
    m_goal->setSuffix(kind == GoalKind::TopOne ? tr(" points") : tr(" dB"));
    m_goal->setValue(kind == GoalKind::TopOne ? 2 : 20);
}

void TunePage::startOrStop() {
    if (m_document.tuner().job().isRunning()) return m_document.tuner().job().cancel();
    TuningSettings settings{.seconds = static_cast<double>(m_seconds->value()),
                            .keepsEdges = m_keepsEdges->isChecked()};
    const auto kind = static_cast<GoalKind>(m_goalKind->currentIndex());
    if (kind == GoalKind::TopOne) settings.goal.maxTop1Drop = m_goal->value();
    if (kind == GoalKind::Sqnr) settings.goal.minSqnrDb = m_goal->value();
    if (m_chips->currentData().isValid()) settings.targets = {m_chips->currentData().toString().toStdString()};
    m_document.tuner().start(settings);
}

void TunePage::followSearch() {
    const bool isRunning = m_document.tuner().job().isRunning();
    m_start->setText(isRunning ? tr("Stop") : tr("Tune"));
    m_start->setEnabled(m_document.model() && !m_document.model()->isArtifact);
    setPrimary(*m_start, !isRunning);
    const auto& tuning = m_document.tuner().tuning();
    if (!tuning) return m_headline->setText(isRunning ? tr("Compiling your recipe…") : QString());
    m_headline->setText(qt(printable(tuningHeadline(*tuning) + " " + join(tuning->notes, " "))));
    m_headline->setToolTip(tuning->notes.empty() ? QString() : Qt::convertFromPlainText(qt(join(tuning->notes, "\n"))));
}

void TunePage::describePoint() {
    const auto& tuning = m_document.tuner().tuning();
    m_apply->setVisible(tuning != nullptr);
    if (!tuning) {
        m_point->clear();
        m_unmet->hide();
        return m_edits->present({}, {});
    }
    const TuningPoint& point = tuning->points[m_plot->currentIndex()];
    m_point->setText(qt(pointText(point)));
    const bool isApplied = m_document.tuner().isApplied(point);
    m_apply->setText(isApplied ? tr("Applied") : tr("Apply"));
    m_apply->setEnabled(!isApplied);
    m_unmet->setText(qt(printable(join(point.unmet, " "))));
    m_unmet->setVisible(point.isConfirmed() && !point.unmet.empty());
    m_unmet->setStyleSheet("color: " + Theme(palette()).danger.name());

    std::vector<NodeKeys> keys;
    for (const TunedEdit& edit : point.edits)
        keys.push_back(edit.origin < 0 ? NodeKeys() : NodeKeys{{{}, edit.origin}});
    m_edits->present(editTable(point), tr("This is your recipe, as it was."), keys);
}

} // namespace dg
