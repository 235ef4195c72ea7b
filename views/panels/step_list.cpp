#include "views/panels/step_list.h"

#include "views/canvas/theme.h"

#include <QCheckBox>
#include <QHeaderView>
#include <QTextBrowser>
#include <QTreeWidget>
#include <QVBoxLayout>

namespace dg {
namespace {

constexpr int kIndexRole = Qt::UserRole;
constexpr size_t kNearMissesShown = 20;

} // namespace

StepList::StepList(Document& document)
    : m_document(document), m_tree(new QTreeWidget), m_summary(new QTextBrowser),
      m_skip(new QCheckBox(tr("Skip this pass"))) {
    m_tree->setObjectName("steps");
    m_tree->setAccessibleName(tr("Steps"));
    m_tree->setColumnCount(2);
    m_tree->setHeaderHidden(true);
    m_tree->setRootIsDecorated(false);
    m_tree->setIndentation(10);
    m_tree->setFrameShape(QFrame::NoFrame);
    m_tree->header()->setStretchLastSection(false);
    m_tree->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    m_tree->header()->setSectionResizeMode(1, QHeaderView::ResizeToContents);
    m_summary->setObjectName("stepSummary");
    m_summary->setFrameShape(QFrame::NoFrame);
    m_summary->setFixedHeight(9 * fontMetrics().lineSpacing());
    m_summary->viewport()->setAutoFillBackground(false);
    m_summary->document()->setDocumentMargin(8);
    m_skip->setObjectName("skipPass");

    auto* skipRow = new QHBoxLayout;
    skipRow->setContentsMargins(8, 0, 8, 6);
    auto* hide = new QCheckBox(tr("Hide idle"));
    hide->setObjectName("hideIdleSteps");
    hide->setToolTip(tr("Hide the steps that change nothing"));
    connect(hide, &QCheckBox::toggled, &document.browser(), &StepBrowser::setIdleStepsHidden);
    skipRow->addWidget(m_skip);
    skipRow->addWidget(hide, 0, Qt::AlignRight);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addWidget(m_tree);
    layout->addWidget(m_summary);
    layout->addLayout(skipRow);

    connect(&document, &Document::compilationChanged, this, &StepList::listSteps);
    connect(&document.browser(), &StepBrowser::stepChanged, this, &StepList::showCurrent);
    connect(&document.browser(), &StepBrowser::shownStepsChanged, this, &StepList::showCurrent);
    connect(&document.browser(), &StepBrowser::diagramChanged, this, &StepList::showCurrent);
    connect(m_tree, &QTreeWidget::currentItemChanged, this, [this](QTreeWidgetItem* item) {
        if (item && item->parent()) m_document.browser().showStep(item->data(0, kIndexRole).toInt());
    });
    connect(m_skip, &QCheckBox::clicked, this, [this](bool skip) {
        m_document.setSkipped(m_document.browser().steps()[m_document.browser().stepIndex()]->name, skip);
    });
}

void StepList::listSteps() {
    const QSignalBlocker quiet(m_tree);
    const Theme theme(palette());
    m_tree->clear();
    QTreeWidgetItem* heading = nullptr;
    for (int index = 0; const StepPtr& step : m_document.browser().steps()) {
        if (const QString title = qt(phaseTitle(step->phase)); !heading || heading->text(0) != title) {
            heading = new QTreeWidgetItem(m_tree, {title});
            QFont bold = font();
            bold.setWeight(QFont::DemiBold);
            heading->setFont(0, bold);
            heading->setSizeHint(0, {0, fontMetrics().height() + 8});
            heading->setTextAlignment(0, Qt::AlignLeft | Qt::AlignBottom);
            heading->setFlags(Qt::ItemIsEnabled);
            heading->setExpanded(true);
        }
        auto* item = new QTreeWidgetItem(heading, {qt(step->name), step->skipped ? tr("skipped") : qt(step->outcome)});
        item->setData(0, kIndexRole, index++);
        item->setToolTip(0, qt(step->name));
        item->setSizeHint(0, {0, fontMetrics().height() + 4});
        item->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
        item->setForeground(1, step->skipped ? theme.cpu : theme.faintText);
        if (step->outcome.empty()) item->setForeground(0, theme.wire);
    }
}

void StepList::showCurrent() {
    const QSignalBlocker quiet(m_tree);
    for (QTreeWidgetItemIterator item(m_tree); *item; ++item) {
        // A heading comes before its steps, and is shown with any of them.
        const bool shown = (*item)->parent() && m_document.browser().isShown((*item)->data(0, kIndexRole).toInt());
        (*item)->setHidden(!shown);
        if (shown) (*item)->parent()->setHidden(false);
    }
    for (QTreeWidgetItemIterator item(m_tree); *item; ++item)
        if ((*item)->data(0, kIndexRole) == m_document.browser().stepIndex()) m_tree->setCurrentItem(*item);

    const Step& step = *m_document.browser().steps()[m_document.browser().stepIndex()];
    QString text = qt(step.summary);
    if (const DiagramPtr& diagram = m_document.browser().diagram();
        diagram && diagram->step.get() == &step && !diagram->changes.empty())
        text.prepend(tr("%1 (F8 for the next).\n").arg(qt(changeCounts(diagram->changes))));
    for (const NearMiss& miss :
         std::span(step.log.nearMisses).first(std::min(step.log.nearMisses.size(), kNearMissesShown)))
        text += tr("\n\nDeclined at %1: %2.").arg(qt(miss.node), qt(miss.reason));
    m_summary->setPlainText(text);
    m_skip->setEnabled(step.optional);
    m_skip->setChecked(step.skipped);
}

} // namespace dg
