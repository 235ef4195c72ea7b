#include "views/panels/result_tabs.h"

#include "views/look/theme.h"
#include "views/panels/accuracy_panel.h"
#include "views/panels/memory_panel.h"
#include "views/panels/result_table.h"
#include "views/panels/time_panel.h"

#include <QLineEdit>

namespace dg {

ResultTabs::ResultTabs(Document& document)
    : PanelDock("details", tr("Details"), {40, 17}), m_document(document),
      m_blockers(new ResultTable(document, "blockers", tr("Blockers"))),
      m_remedies(new ResultTable(document, "remedies", tr("Remedies"))),
      m_cpuOps(new ResultTable(document, "cpuOps", tr("CPU ops"))),
      m_partitions(new ResultTable(document, "partitions", tr("Partitions"))),
      m_messages(new ResultTable(document, "messages", tr("Messages"))), m_accuracy(new AccuracyPanel(document)),
      m_time(new TimePanel(document)), m_memory(new MemoryPanel(document)) {
    addPage(m_accuracy, tr("Accuracy"));
    addPage(m_time, tr("Time"));
    addPage(m_memory, tr("Memory"));
    for (ResultTable* table : {m_blockers, m_remedies, m_cpuOps, m_partitions, m_messages})
        addPage(table, table->accessibleName());
    auto* filter = new QLineEdit;
    filter->setObjectName("tableFilter");
    filter->setAccessibleName(tr("Filter the rows"));
    filter->setPlaceholderText(tr("Filter"));
    filter->setClearButtonEnabled(true);
    filter->setFixedWidth(5 * fontMetrics().height());
    addToTitle(filter);
    connect(filter, &QLineEdit::textChanged, this, [this](const QString& text) {
        for (ResultTable* table : findChildren<ResultTable*>()) table->setFilter(text);
    });
    connect(&document, &Document::modelChanged, this, [this] {
        // A finished file has no compilation to report on.
        const Model& model = *m_document.model();
        for (QWidget* page :
             std::initializer_list<QWidget*>{m_accuracy, m_blockers, m_remedies, m_cpuOps, m_partitions})
            setPageVisible(page, !model.isArtifact);
        setPageVisible(m_time, !model.isArtifact || model.format == "TFLite");
        if (model.isArtifact) choosePage(m_memory);
    });
    connect(&document, &Document::offersChanged, this, &ResultTabs::listBlockersAndRemedies);
    connect(&document, &Document::compilationChanged, this, &ResultTabs::listMessages);
    connect(&document, &Document::costsChanged, this, &ResultTabs::listPlacement);
    connect(&document.costs(), &CostRuns::vendorRunWanted, this, [this] { showPage(m_partitions); });
    connect(m_time, &TimePanel::etdumpWanted, this, &ResultTabs::etdumpWanted);
    connect(&document, &Document::assessmentChanged, this, &ResultTabs::listMessages);
    connect(&document, &Document::announced, this, &ResultTabs::listMessages);
    connect(&document.runs(), &AccuracyRuns::accuracyWanted, this, [this] { showPage(m_accuracy); });
    connect(&m_remedies->rows(), &TableModel::ticked, this,
            [this](int row, bool on) { m_document.setRemedy(m_remedies->text(row, 0).toStdString(), on); });
}

void ResultTabs::showTime() { showPage(m_time); }
void ResultTabs::showMemory() { showPage(m_memory); }

void ResultTabs::listBlockersAndRemedies() {
    const Findings* findings = m_document.findings();
    const auto& offers = m_document.offers();
    std::vector<NodeKeys> keys;
    for (size_t i = 0; findings && i < findings->blockers.size(); ++i) {
        keys.emplace_back();
        for (const Node* node : findings->blockers[i].nodes) keys.back().push_back(NodeKey::of(*node));
    }
    m_blockers->present(findings ? blockerTable(*findings, offers) : Table(),
                        findings ? tr("Nothing keeps an op off the NPU.") : tr("Not compiled."), keys);
    setCount(m_blockers, m_blockers->rowCount());
    // The old rows stay while the next are tried, so that several can be ticked in a row.
    if (findings && m_document.isTryingRemedies() && m_remedies->rowCount() > 0 && m_document.keepsTarget()) return;
    // A tick says that a remedy is on, so its name need not.
    Table remedies = remedyTable(offers);
    for (size_t row = 0; row < offers.size(); ++row) remedies.rows[row][0] = offers[row].name;
    const QString whenIdle = m_document.hasTriedRemedies() ? tr("No remedy applies.") : tr("Not tried.");
    m_remedies->present(remedies, m_document.isTryingRemedies() ? tr("Trying each remedy…") : whenIdle);
    for (int row = 0; row < std::ssize(offers); ++row) m_remedies->rows().setTicked(row, offers[row].chosen);
    setCount(m_remedies, m_remedies->rowCount());
}

void ResultTabs::listPlacement() {
    const Findings* findings = m_document.findings();
    Table cpuOps, partitions;
    std::vector<NodeKeys> cpuKeys, partitionKeys;
    if (findings) {
        const Summary& summary = findings->summary;
        cpuOps = cpuOpTable(*findings);
        partitions = partitionTable(*findings);
        for (const Node* node : summary.cpuOps) cpuKeys.push_back({NodeKey::of(*node)});
        for (const PartitionSummary& partition : summary.partitions)
            partitionKeys.push_back(partition.ops.empty() ? NodeKeys() : NodeKeys{NodeKey::of(*partition.ops.front())});
    }
    // The vendor's figures take the place of the tensors, which the graph shows too.
    const VendorRun& vendor = m_document.costs().vendorRun();
    for (size_t id = 0; id < vendor.partitions.size(); ++id) {
        partitions.columns.back() = fmt::format("From {} {}{}", vendor.program, vendor.version,
                                                vendor.versionWarning.empty() ? "" : ", an untested version");
        partitions.rows[id].back() = vendor.partitions[id].figuresText();
    }
    m_cpuOps->present(cpuOps, findings ? tr("Every op is on the NPU.") : tr("Not compiled."), cpuKeys);
    m_partitions->present(partitions, findings ? tr("Nothing was delegated.") : tr("Not compiled."), partitionKeys);
    setCount(m_cpuOps, m_cpuOps->rowCount());
    setCount(m_partitions, m_partitions->rowCount());
}

void ResultTabs::listMessages() {
    const Theme theme(palette());
    const std::pair<const char*, QColor> kinds[] = {
        {"Note", theme.faintText}, {"Warning", theme.cpu}, {"Error", theme.danger}};
    const auto messages = m_document.messages();
    Table table{{"Kind", "Message"}};
    for (const Message& message : messages)
        table.rows.push_back({kinds[static_cast<size_t>(message.kind)].first, message.text.toStdString()});
    m_messages->present(table, tr("No messages."));
    for (int row = 0; row < std::ssize(messages); ++row)
        m_messages->rows().setColour(row, 0, kinds[static_cast<size_t>(messages[row].kind)].second);
    setCount(m_messages, m_messages->rowCount());
}

} // namespace dg
