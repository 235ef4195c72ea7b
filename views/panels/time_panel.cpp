#include "views/panels/time_panel.h"

#include "engine/report/time_tables.h"
#include "engine/support/text.h"
#include "views/panels/budget_boxes.h"
#include "views/panels/labels.h"
#include "views/panels/result_table.h"
#include "views/panels/timeline_view.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QTabWidget>
#include <QToolButton>

namespace dg {
namespace {

std::vector<NodeKeys> keysOf(const std::vector<LayerCost>& layers) {
    std::vector<NodeKeys> keys;
    for (const LayerCost& layer : layers) keys.push_back({{layer.node, layer.origin}});
    return keys;
}

} // namespace

TimePanel::TimePanel(Document& document)
    : m_document(document), m_headline(titleLabel({})), m_tickUnit(new QComboBox),
      m_layers(new ResultTable(document, "layerTimes", tr("Layers"))),
      m_modules(new ResultTable(document, "moduleTimes", tr("Modules"))),
      m_activities(new ResultTable(document, "activities", tr("Kinds of work"))),
      m_calls(new ResultTable(document, "calls", tr("Calls"))) {
    auto* pages = new QTabWidget;
    pages->setDocumentMode(true);
    pages->setTabPosition(QTabWidget::South);
    for (ResultTable* table : {m_layers, m_modules, m_activities, m_calls})
        pages->addTab(table, table->accessibleName());
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addLayout(makeHead());
    layout->addWidget(new TimelineView(document));
    layout->addWidget(pages, 1);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    for (const auto changed : {&Document::costsChanged, &Document::recipeChanged})
        connect(&document, changed, this, &TimePanel::refresh);
}

QLayout* TimePanel::makeHead() {
    m_headline->setObjectName("timeHeadline");
    m_tickUnit->setObjectName("tickUnit");
    m_tickUnit->setToolTip(tr("What the board's clock counts"));
    for (const auto& unit : kTickUnits) m_tickUnit->addItem(qt(unit.first));
    connect(m_tickUnit, &QComboBox::textActivated, this, [this](const QString& unit) {
        m_document.costs().openEtdump({m_document.costs().etdump()->path, kTickUnits.at(unit.toStdString())});
    });
    auto* open = new QToolButton;
    open->setText(tr("ETDump…"));
    open->setToolTip(tr("Put the times that ExecuTorch recorded on your board beside the estimates"));
    connect(open, &QToolButton::clicked, this, &TimePanel::etdumpWanted);
    connect(&m_document, &Document::compilationChanged, open, [=, this] { open->setEnabled(m_document.findings()); });

    auto* head = new QHBoxLayout;
    head->setContentsMargins(8, 2, 4, 2);
    head->setSpacing(4);
    head->addWidget(m_headline, 1);
    head->addWidget(m_tickUnit);
    head->addWidget(open);
    head->addWidget(makeTimeBudget(m_document, "timeBudget"));
    return head;
}

void TimePanel::showEvent(QShowEvent*) { refresh(); }

void TimePanel::refresh() {
    if (!isVisible()) return;
    const CostRuns& costs = m_document.costs();
    const Result<Profile>& profile = costs.profile();
    m_tickUnit->setVisible(profile && profile->measured);
    if (profile) return listProfile(*profile);
    m_headline->setText(costs.awaitsVendor() ? tr("Profiling…") : qt(printable(capitalized(profile.error().what()))));
    for (ResultTable* table : {m_layers, m_modules, m_activities, m_calls}) table->present({}, {});
}

void TimePanel::listProfile(const Profile& profile) {
    constexpr size_t kModuleDepth = 2;
    const CostRuns& costs = m_document.costs();
    const QString missing =
        costs.vendorRun().missing.empty() ? "" : tr(" · %1 is not installed").arg(qt(costs.vendorRun().program));
    m_headline->setText(qt(headlineOf(profile)) +
                        (costs.awaitsVendor() ? tr(" · asking the vendor's tool…") : missing));
    m_headline->setToolTip(qt(asMarkup(timeSentence(profile))));
    if (profile.measured) m_tickUnit->setCurrentText(qt(profile.measured->unitName()));

    const std::vector<LayerCost> layers = slowestLayers(profile), modules = modulesOf(profile, kModuleDepth);
    m_layers->present(layerTimeTable(profile, layers), tr("The program has no steps."), keysOf(layers));
    m_modules->present(moduleTimeTable(profile, modules), {}, keysOf(modules));
    m_activities->present(activityTable(profile), tr("No time is known."));
    m_calls->present(callTable(profile), {});
}

} // namespace dg
