#include "views/panels/accuracy_panel.h"
#include "engine/report/accuracy_tables.h"
#include "engine/support/text.h"
#include "views/look/theme.h"
#include "views/panels/drift_plot.h"
#include "views/panels/error_plot.h"
#include "views/panels/result_table.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QTabBar>
#include <QTabWidget>

namespace dg {
namespace {

/// It is cut off, rather than widening the window.
QLabel* plainLabel() {
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    label->setContentsMargins(8, 4, 8, 4);
    return label;
}

QWidget* stacked(QBoxLayout::Direction direction, QWidget* first, QWidget* second, int stretching) {
    auto* widget = new QWidget;
    auto* layout = new QBoxLayout(direction, widget);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(first, stretching == 0 ? 1 : 0);
    layout->addWidget(second, stretching == 1 ? 1 : 0);
    return widget;
}

} // namespace

AccuracyPanel::AccuracyPanel(Document& document)
    : m_document(document), m_headline(plainLabel()), m_pages(new QTabWidget),
      m_layers(new ResultTable(document, "accuracy", tr("Layers"))), m_driftCaption(plainLabel()),
      m_drift(stacked(QBoxLayout::TopToBottom, m_driftCaption, new DriftPlot(document), 1)) {
    m_headline->setObjectName("accuracyHeadline");
    QFont bold = font();
    bold.setWeight(QFont::DemiBold);
    m_headline->setFont(bold);
    m_pages->setObjectName("accuracyPages");
    m_pages->setDocumentMode(true);
    m_pages->setTabPosition(QTabWidget::South);
    m_pages->addTab(stacked(QBoxLayout::TopToBottom, new ErrorPlot(document), m_layers, 1), tr("Layers"));
    m_outputs = addPage("outputs", tr("Outputs"), {});
    m_driftCaption->setObjectName("driftCaption");
    m_pages->setTabVisible(m_pages->addTab(m_drift, tr("Over time")), false);
    m_warnings = addPage("warnings", tr("Warnings"), {});
    m_sensitive = addPage("sensitive", tr("Sensitive layers"), tr("Find Sensitive Layers"));
    m_steps = addPage("bisection", tr("Bisection"), tr("Run Each Step"));
    m_warnings.caption->hide();
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    auto* simulate = new QPushButton(tr("Simulate"));
    simulate->setObjectName("simulateButton");
    connect(simulate, &QPushButton::clicked, this, [this] { m_document.runs().simulate({}); });
    connect(&document.runs(), &AccuracyRuns::accuracyChanged, simulate,
            [=, this] { simulate->setVisible(!m_document.runs().accuracy() && m_document.compilation()); });
    layout->addWidget(
        stacked(QBoxLayout::TopToBottom, stacked(QBoxLayout::LeftToRight, m_headline, simulate, 0), m_pages, 1));
    // It must not hold the other tabs open.
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);

    connect(&document.runs(), &AccuracyRuns::accuracyChanged, this, &AccuracyPanel::listAccuracy);
    connect(&document.runs(), &AccuracyRuns::sensitivityChanged, this, &AccuracyPanel::listSensitivity);
    connect(&document.runs(), &AccuracyRuns::bisectionChanged, this, &AccuracyPanel::listBisection);
    connect(&document.browser(), &StepBrowser::selectionChanged, this, &AccuracyPanel::followSelection);
    connect(m_sensitive.button, &QPushButton::clicked, &document.runs(), &AccuracyRuns::findSensitiveLayers);
    connect(m_steps.button, &QPushButton::clicked, &document.runs(), &AccuracyRuns::bisect);
    connect(m_steps.table, &ResultTable::rowPicked, this,
            [this](int row) { m_document.browser().showStep(m_document.runs().bisection()->steps[row].step); });
    connect(&m_sensitive.table->rows(), &TableModel::ticked, this, [this](int row, bool on) {
        const SensitiveLayer& layer = m_document.runs().sensitivity()->layers[row];
        m_document.setCures(layer.offered().entries, on);
    });
    connect(&document, &Document::modelChanged, this,
            [this] { m_pages->setTabVisible(m_pages->indexOf(m_drift), false); });
    connect(&document, &Document::recipeChanged, this, &AccuracyPanel::tickAppliedCures);
    connect(&document, &Document::compilationChanged, this, [this] {
        for (QPushButton* button : {m_sensitive.button, m_steps.button})
            button->setEnabled(m_document.compilation() != nullptr);
    });
}

AccuracyPanel::Page AccuracyPanel::addPage(const char* name, const QString& title, const QString& button) {
    Page page{nullptr, plainLabel(), new QPushButton(button), new ResultTable(m_document, name, title)};
    page.caption->setObjectName(QString(name) + "Caption");
    page.caption->setForegroundRole(QPalette::PlaceholderText);
    page.button->setObjectName(QString(name) + "Button");
    page.widget =
        stacked(QBoxLayout::TopToBottom, stacked(QBoxLayout::LeftToRight, page.caption, page.button, 0), page.table, 1);
    page.button->setHidden(button.isEmpty());
    m_pages->addTab(page.widget, title);
    return page;
}

void AccuracyPanel::listAccuracy() {
    const auto& accuracy = m_document.runs().accuracy();
    const size_t warnings = accuracy ? accuracy->warnings.size() : 0;
    m_pages->setTabText(m_pages->indexOf(m_warnings.widget),
                        warnings == 0 ? tr("Warnings") : tr("Warnings (%1)").arg(warnings));
    m_driftCaption->setText(accuracy ? qt(driftText(accuracy->drift)) : QString());
    // It stays in front while an edit is being evaluated.
    if (accuracy) m_pages->setTabVisible(m_pages->indexOf(m_drift), !m_driftCaption->text().isEmpty());
    if (!accuracy) {
        const QString invitation =
            m_document.runs().isEvaluating()
                ? tr("Evaluating…")
                : tr("Simulate to compare the exported program with the float model, layer by layer.");
        for (ResultTable* table : {m_layers, m_outputs.table, m_warnings.table}) table->present({}, invitation);
        m_headline->setText(m_document.runs().isEvaluating() ? invitation : tr("Not simulated"));
        return m_outputs.caption->clear();
    }
    m_headline->setText(qt(printable(headlineOf(*accuracy))));

    const Graph& model = *m_document.compilation()->model->graph;
    std::vector<NodeKeys> keys;
    for (const Value output : model.outputs) keys.push_back({NodeKey::of(model.producer(output))});
    for (const LayerAccuracy& layer : accuracy->layers) keys.push_back({NodeKey{layer.node, layer.origin}});
    m_layers->present(layerTable(*accuracy, model), {}, keys);
    const Theme theme(palette());
    int row = 0;
    for (const ThreeWayError& output : accuracy->outputs)
        m_layers->rows().setColour(row++, 1, theme.error(output.total.sqnrDb()));
    for (const LayerAccuracy& layer : accuracy->layers) {
        m_layers->rows().setColour(row, 1, theme.error(layer.total.sqnrDb()));
        m_layers->rows().setColour(row++, 2, theme.error(layer.own.sqnrDb()));
    }
    const char* help[] = {QT_TR_NOOP("The exported program against the float model: all the error up to here"),
                          QT_TR_NOOP("This layer alone, when it is given the float model's values"),
                          QT_TR_NOOP("The Q/DQ graph against the float model: the error of quantization"),
                          QT_TR_NOOP("The exported program against the Q/DQ graph: the error of integer arithmetic")};
    for (int column = 1; const char* text : help) m_layers->rows().setColumnHelp(column++, tr(text));
    followSelection();

    m_outputs.caption->setText(
        tr("The worst sample is %1").arg(qt(printable(Path(accuracy->worst.name).filename().string()))));
    m_outputs.caption->setToolTip(Qt::convertFromPlainText(qt(accuracy->worst.name)));
    m_outputs.table->present(outputTable(*accuracy), {});
    keys.clear();
    for (const Warning& warning : accuracy->warnings)
        keys.push_back(warning.node.empty() ? NodeKeys() : NodeKeys{{warning.node, warning.origin}});
    m_warnings.table->present(warningTable(accuracy->warnings), tr("No warnings."), keys);
}

void AccuracyPanel::followSelection() {
    const LayerAccuracy* layer = m_document.runs().selectedLayer();
    if (!layer) return;
    const Accuracy& accuracy = *m_document.runs().accuracy();
    const Graph& model = *m_document.compilation()->model->graph;
    // An output's row selects the layer that gives it, and should stay the current one.
    const int row = m_layers->currentIndex().row();
    if (row >= 0 && row < std::ssize(model.outputs) &&
        layerOf(accuracy, model, model.producer(model.outputs[row])) == layer)
        return;
    m_layers->setCurrentRow(static_cast<int>(std::ssize(accuracy.outputs) + (layer - accuracy.layers.data())));
}

void AccuracyPanel::listSensitivity() {
    const auto& sensitivity = m_document.runs().sensitivity();
    m_sensitive.caption->setText(sensitivity ? tr("%1. Tick a row to apply its cure.").arg(qt(headlineOf(*sensitivity)))
                                             : QString());
    if (!sensitivity)
        return m_sensitive.table->present(
            {}, tr("Tries a cure on each layer in turn, and ranks the layers by what it gains."));
    std::vector<NodeKeys> keys;
    for (const SensitiveLayer& layer : sensitivity->layers) keys.push_back({NodeKey{layer.node, layer.origin}});
    m_sensitive.table->present(sensitivityTable(*sensitivity), tr("No layer is quantized."), keys);
    tickAppliedCures();
    m_pages->setCurrentWidget(m_sensitive.widget);
}

void AccuracyPanel::tickAppliedCures() {
    const auto& sensitivity = m_document.runs().sensitivity();
    for (int row = 0; sensitivity && row < std::ssize(sensitivity->layers); ++row)
        m_sensitive.table->rows().setTicked(row, m_document.hasCures(sensitivity->layers[row].offered().entries));
}

void AccuracyPanel::listBisection() {
    const auto& bisection = m_document.runs().bisection();
    m_steps.caption->setText(bisection ? qt(printable(headlineOf(*bisection))) : QString());
    if (!bisection)
        return m_steps.table->present({},
                                      tr("Runs the graph after each step, to find the first that changes the result."));
    m_steps.table->present(bisectionTable(*bisection), tr("No step changes the graph."));
    for (int row = 0; row < std::ssize(bisection->steps); ++row)
        if (bisection->steps[row].isBeyondTolerance()) m_steps.table->rows().setColour(row, 1, Theme(palette()).danger);
    m_pages->setCurrentWidget(m_steps.widget);
}

} // namespace dg
