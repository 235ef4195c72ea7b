#include "views/panels/memory_panel.h"
#include "engine/report/memory_tables.h"
#include "engine/report/time_tables.h"
#include "engine/support/text.h"
#include "views/look/theme.h"
#include "views/panels/arena_view.h"
#include "views/panels/budget_boxes.h"
#include "views/panels/labels.h"
#include "views/panels/result_table.h"

#include <QBoxLayout>
#include <QFontDatabase>
#include <QPlainTextEdit>
#include <QTabWidget>

namespace dg {

MemoryPanel::MemoryPanel(Document& document)
    : m_document(document), m_headline(titleLabel({})), m_warning(wrappingLabel({})),
      m_peaks(new ResultTable(document, "peaks", tr("Peaks"))),
      m_boundary(new ResultTable(document, "boundary", tr("Inputs and outputs"))), m_kernels(new QPlainTextEdit) {
    m_headline->setObjectName("memoryHeadline");
    m_warning->setObjectName("memoryWarning");
    m_warning->setContentsMargins(8, 0, 8, 4);
    m_kernels->setObjectName("kernels");
    m_kernels->setReadOnly(true);
    m_kernels->setFrameShape(QFrame::NoFrame);
    m_kernels->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    auto* pages = new QTabWidget;
    pages->setDocumentMode(true);
    pages->setTabPosition(QTabWidget::South);
    pages->addTab(new ArenaView(document), tr("Arena"));
    pages->addTab(m_peaks, tr("Peaks"));
    pages->addTab(m_boundary, tr("Inputs and outputs"));
    pages->addTab(m_kernels, tr("Kernels to link"));

    auto* head = new QHBoxLayout;
    head->setContentsMargins(8, 2, 4, 2);
    head->addWidget(m_headline, 1);
    head->addWidget(makeMemoryBudget(document, "budget", &Recipe::memoryBudget));
    head->addWidget(makeMemoryBudget(document, "flashBudget", &Recipe::flashBudget));
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addLayout(head);
    layout->addWidget(m_warning);
    layout->addWidget(pages, 1);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);

    for (const auto changed : {&Document::costsChanged, &Document::recipeChanged})
        connect(&document, changed, this, &MemoryPanel::refresh);
}

void MemoryPanel::listPeaks() {
    const Result<Profile>& profile = m_document.costs().profile();
    std::vector<NodeKeys> keys;
    if (profile)
        for (const SramPeak& peak : profile->peaks) keys.push_back({{peak.layer, peak.origin}});
    m_peaks->present(profile ? peakTable(*profile) : Table(), {}, keys);
}

void MemoryPanel::refresh() {
    const auto& memory = m_document.memory();
    const int64_t budget = m_document.recipe().memoryBudget;
    listPeaks();

    const Findings* findings = m_document.findings();
    std::vector<std::string> warnings;
    if (findings)
        warnings = findings->deployment ? findings->deployment->obstacles
                                        : std::vector<std::string>{findings->deployment.error().what()};
    if (warnings.size() > 2) warnings = {warnings.front(), fmt::format("and {} more", warnings.size() - 1)};
    if (!warnings.empty()) warnings.front().insert(0, "No .pte can be written: ");
    if (const auto over = memory ? overBudget(*memory, budget) : std::nullopt)
        warnings.push_back("Too large: " + *over);
    if (const auto offer = m_document.costs().fitOffer()) warnings.push_back(offer->sentence());
    m_warning->setText(qt(printable(join(warnings, "; "))));
    m_warning->setStyleSheet("color: " + Theme(palette()).danger.name());
    m_warning->setHidden(warnings.empty());

    const bool awaitsScratch = memory && !memory->npu && findings && findings->compilation->flow.vendorTool &&
                               findings->compilation->flow.vendorTool->report &&
                               !findings->compilation->partitioning().partitions.empty();
    m_headline->setText(
        memory ? qt(headlineOf(*memory)) + (findings ? " · " + qt(flashText(*m_document.costs().profile())) : "") +
                     (awaitsScratch
                          ? tr(" · run %1 for its scratch").arg(qt(findings->compilation->flow.vendorTool->program))
                          : "")
               : tr("No memory plan"));
    m_boundary->present(m_document.browser().steps().empty() ? Table()
                                                             : boundaryTable(m_document.browser().steps().back()->state,
                                                                             memory ? memory->dimOrders : DimOrders()),
                        {});
    m_kernels->setPlainText(
        memory && !memory->kernels.empty()
            ? qt(printable(fmt::format("-DEXECUTORCH_SELECT_OPS_LIST=\"{}\"", kernelListOf(*memory))))
            : QString());
    m_kernels->setPlaceholderText(memory ? tr("The program calls no CPU kernel.") : QString());
}

} // namespace dg
