#include "views/panels/result_tabs.h"

#include "views/canvas/theme.h"
#include "views/panels/accuracy_panel.h"
#include "views/panels/memory_panel.h"
#include "views/panels/result_table.h"
#include "views/panels/time_panel.h"

namespace dg {

ResultTabs::ResultTabs(Document& document)
    : m_document(document), m_blockers(addTable("blockers", tr("Blockers"))),
      m_remedies(addTable("remedies", tr("Remedies"))), m_cpuOps(addTable("cpuOps", tr("CPU ops"))),
      m_partitions(addTable("partitions", tr("Partitions"))), m_messages(addTable("messages", tr("Messages"))),
      m_accuracy(new AccuracyPanel(document)), m_time(new TimePanel(document)), m_memory(new MemoryPanel(document)) {
    insertTab(indexOf(m_messages), m_accuracy, tr("Accuracy"));
    insertTab(indexOf(m_messages), m_time, tr("Time"));
    insertTab(indexOf(m_messages), m_memory, tr("Memory"));
    connect(&document, &Document::modelChanged, this, [this] {
        // A finished file has no compilation to report on.
        const Model& model = *m_document.model();
        for (int tab = 0; tab <= indexOf(m_accuracy); ++tab) setTabVisible(tab, !model.isArtifact);
        setTabVisible(indexOf(m_time), !model.isArtifact || model.format == "TFLite");
        if (model.isArtifact) setCurrentWidget(m_memory);
        else if (currentWidget() == m_memory) setCurrentIndex(0);
    });
    setDocumentMode(true);
    connect(&document, &Document::offersChanged, this, &ResultTabs::listBlockersAndRemedies);
    connect(&document, &Document::compilationChanged, this, &ResultTabs::listMessages);
    connect(&document, &Document::costsChanged, this, &ResultTabs::listPlacement);
    connect(&document.costs(), &CostRuns::vendorRunWanted, this, [this] { setCurrentWidget(m_partitions); });
    connect(m_time, &TimePanel::etdumpWanted, this, &ResultTabs::etdumpWanted);
    connect(&document, &Document::assessmentChanged, this, &ResultTabs::listMessages);
    connect(&document, &Document::announced, this, &ResultTabs::listMessages);
    connect(&document.runs(), &AccuracyRuns::accuracyWanted, this, [this] { setCurrentWidget(m_accuracy); });
    connect(this, &QTabWidget::currentChanged, this, [this] {
        if (currentWidget() == m_accuracy || currentWidget() == m_time) emit roomWanted(21 * fontMetrics().height());
        if (currentWidget() == m_memory) emit roomWanted(15 * fontMetrics().height());
    });
    connect(&m_remedies->rows(), &TableModel::ticked, this,
            [this](int row, bool on) { m_document.setRemedy(m_remedies->text(row, 0).toStdString(), on); });
}

void ResultTabs::showTime() { setCurrentWidget(m_time); }

ResultTable* ResultTabs::addTable(const char* name, const QString& title) {
    auto* table = new ResultTable(m_document, name, title);
    addTab(table, title);
    return table;
}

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
    countInTitle(m_blockers);
    // The old rows stay while the next are tried, so that several can be ticked in a row.
    if (findings && m_document.isTryingRemedies() && m_remedies->rowCount() > 0 && m_document.keepsTarget()) return;
    // A tick says that a remedy is on, so its name need not.
    Table remedies = remedyTable(offers);
    for (size_t row = 0; row < offers.size(); ++row) remedies.rows[row][0] = offers[row].name;
    const QString whenIdle = m_document.hasTriedRemedies() ? tr("No remedy applies.") : tr("Not tried.");
    m_remedies->present(remedies, m_document.isTryingRemedies() ? tr("Trying each remedy…") : whenIdle);
    for (int row = 0; row < std::ssize(offers); ++row) m_remedies->rows().setTicked(row, offers[row].chosen);
    countInTitle(m_remedies);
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
    countInTitle(m_cpuOps);
    countInTitle(m_partitions);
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
    countInTitle(m_messages);
}

void ResultTabs::countInTitle(ResultTable* table) {
    const int count = table->rowCount();
    setTabText(indexOf(table),
               count == 0 ? table->accessibleName() : QString("%1 (%2)").arg(table->accessibleName()).arg(count));
}

} // namespace dg
