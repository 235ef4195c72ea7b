#include "views/panels/result_tabs.h"

#include "engine/analysis/summary.h"
#include "engine/support/text.h"
#include "views/canvas/theme.h"

#include <QHeaderView>
#include <QPainter>
#include <QTextDocument>
#include <QTreeWidget>

namespace dg {

constexpr int kTensorsColumn = 4, kVendorColumn = 5;

class ResultTable : public QTreeWidget {
public:
    QString title, whenEmpty;
    std::vector<NodeKey> keys;

    void restart(const QString& emptyText) {
        const QSignalBlocker quiet(this);
        clear();
        keys.clear();
        whenEmpty = emptyText;
    }

    QTreeWidgetItem* addRow(const std::vector<std::string>& cells, NodeKey key = {}) {
        auto* item = new QTreeWidgetItem(this);
        for (int column = 0; column < std::ssize(cells); ++column) item->setText(column, qt(printable(cells[column])));
        item->setToolTip(columnCount() - 1, Qt::convertFromPlainText(qt(cells.back()), Qt::WhiteSpaceNormal));
        keys.push_back(std::move(key));
        return item;
    }

    void fitColumns() {
        for (int column = 0; column + 1 < columnCount(); ++column) {
            resizeColumnToContents(column);
            setColumnWidth(column, std::min(columnWidth(column) + 16, 240));
        }
    }

protected:
    void paintEvent(QPaintEvent* event) override {
        QTreeWidget::paintEvent(event);
        if (topLevelItemCount() > 0) return;
        QPainter painter(viewport());
        painter.setPen(Theme(palette()).faintText);
        painter.drawText(viewport()->rect(), Qt::AlignCenter, whenEmpty);
    }
};

ResultTabs::ResultTabs(Document& document)
    : m_document(document), m_cpuOps(addTable("cpuOps", tr("CPU ops"), {tr("Node"), tr("Op"), tr("Why")})),
      m_partitions(addTable("partitions", tr("Partitions"),
                            {tr("File"), tr("Size"), tr("Ops"), tr("MACs"), tr("Tensors"), tr("Vendor's figures")})),
      m_accuracy(addTable("accuracy", tr("Accuracy"), {tr("Tensor"), tr("Signal to noise"), tr("Module")})),
      m_messages(addTable("messages", tr("Messages"), {tr("Kind"), tr("Message")})) {
    setDocumentMode(true);
    connect(&document, &Document::compilationChanged, this, &ResultTabs::listPlacement);
    connect(&document, &Document::compilationChanged, this, &ResultTabs::listMessages);
    connect(&document, &Document::vendorRunChanged, this, [this] {
        listPlacement();
        if (!m_document.vendorRun().partitions.empty()) setCurrentWidget(m_partitions);
    });
    connect(&document, &Document::announced, this, &ResultTabs::listMessages);
    connect(&document, &Document::simulationChanged, this, &ResultTabs::listAccuracy);
}

ResultTable* ResultTabs::addTable(const char* name, const QString& title, const QStringList& columns) {
    auto* table = new ResultTable;
    table->title = title;
    table->setObjectName(name);
    table->setAccessibleName(title);
    table->setHeaderLabels(columns);
    table->setRootIsDecorated(false);
    table->setUniformRowHeights(true);
    table->setFrameShape(QFrame::NoFrame);
    const auto select = [this, table](QTreeWidgetItem* item) {
        if (item && table->keys[table->indexOfTopLevelItem(item)] != NodeKey())
            m_document.select(table->keys[table->indexOfTopLevelItem(item)]);
    };
    connect(table, &QTreeWidget::itemClicked, this, select);
    connect(table, &QTreeWidget::itemSelectionChanged, this, [=] { select(table->selectedItems().value(0)); });
    addTab(table, title);
    return table;
}

void ResultTabs::listPlacement() {
    const CompilationPtr& compilation = m_document.compilation();
    m_cpuOps->restart(compilation ? tr("Every op is on the NPU.") : tr("Not compiled."));
    m_partitions->restart(compilation ? tr("Nothing was delegated.") : tr("Not compiled."));
    const Summary summary = compilation ? summarize(*compilation) : Summary();
    for (const Node* node : summary.cpuOps) {
        const std::string why = join(compilation->partitioning().refusals[node->id], "; ",
                                     [](const Refusal& refusal) { return refusal.finding.message; });
        m_cpuOps->addRow({node->name, std::string(node->opName()), why}, NodeKey::of(*node));
    }
    const VendorRun& vendor = m_document.vendorRun();
    for (size_t id = 0; id < summary.partitions.size(); ++id) {
        const PartitionSummary& partition = summary.partitions[id];
        const std::string tensors =
            join(partition.inputs, ", ", typeLabel) + " → " + join(partition.outputs, ", ", typeLabel);
        m_partitions->addRow({partition.artifact->fileName, byteSize(std::ssize(partition.artifact->bytes)),
                              std::to_string(partition.ops.size()), roughCount(partition.macs), tensors,
                              id < vendor.partitions.size() ? vendor.partitions[id].figuresText() : ""},
                             partition.ops.empty() ? NodeKey() : NodeKey::of(*partition.ops.front()));
    }
    // The figures take the place of the tensors, which the graph shows too.
    m_partitions->setColumnHidden(kTensorsColumn, !vendor.partitions.empty());
    m_partitions->setColumnHidden(kVendorColumn, vendor.partitions.empty());
    m_partitions->headerItem()->setText(kVendorColumn, tr("From %1 %2").arg(qt(vendor.program), qt(vendor.version)));
    finish(m_cpuOps, m_cpuOps->topLevelItemCount());
    finish(m_partitions, m_partitions->topLevelItemCount());
}

void ResultTabs::listAccuracy() {
    m_accuracy->restart(tr("Simulate to compare the exported program with the float model, layer by layer."));
    const auto& simulation = m_document.simulation();
    if (!simulation) return;
    const Theme theme(palette());
    const auto addRow = [&](const std::string& name, double sqnrDb, const std::string& module, NodeKey key) {
        m_accuracy->addRow({name, decibels(sqnrDb), module}, std::move(key))->setForeground(1, theme.error(sqnrDb));
    };
    const Graph& graph = *m_document.model()->graph;
    for (size_t i = 0; i < simulation->outputs.size(); ++i)
        addRow(fmt::format("output_{}", i), simulation->outputSqnrDb[i], "",
               NodeKey::of(graph.producer(graph.outputs[i])));
    for (const LayerError& layer : simulation->layers)
        addRow(layer.node, layer.sqnrDb, graph.origin(layer.origin).module, {layer.node, layer.origin});
    finish(m_accuracy, 0);
    setCurrentWidget(m_accuracy);
}

void ResultTabs::listMessages() {
    m_messages->restart(tr("No messages."));
    const Theme theme(palette());
    const std::pair<const char*, QColor> kinds[] = {
        {"Note", theme.faintText}, {"Warning", theme.cpu}, {"Error", theme.danger}};
    for (const Message& message : m_document.messages()) {
        const auto& [word, colour] = kinds[static_cast<size_t>(message.kind)];
        m_messages->addRow({word, message.text.toStdString()})->setForeground(0, colour);
    }
    finish(m_messages, m_messages->topLevelItemCount());
}

void ResultTabs::finish(ResultTable* table, int countInTitle) {
    table->fitColumns();
    setTabText(indexOf(table),
               countInTitle == 0 ? table->title : QString("%1 (%2)").arg(table->title).arg(countInTitle));
}

} // namespace dg
