#include "views/panels/step_list.h"

#include "engine/support/text.h"
#include "views/look/glossary.h"
#include "views/look/symbols.h"
#include "views/look/theme.h"

#include <QCheckBox>
#include <QPainter>
#include <QSlider>
#include <QStyledItemDelegate>
#include <QTextBrowser>
#include <QToolButton>
#include <QTreeWidget>
#include <QVBoxLayout>

namespace dg {
namespace {

constexpr int kIndexRole = Qt::UserRole, kOutcomeRole = kIndexRole + 1;
constexpr size_t kNearMissesShown = 20;

/// Puts what a step did after its name, as far as there is room.
class OutcomeDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        QStyledItemDelegate::paint(painter, option, index);
        const QString outcome = index.data(kOutcomeRole).toString();
        const QRect room =
            option.rect.adjusted(option.fontMetrics.horizontalAdvance(index.data().toString()) + 12, 0, -4, 0);
        painter->setFont(option.font);
        painter->setPen(Theme(option.palette).faintText);
        for (const QString& text : {outcome, outcome.section(' ', 0, 0)})
            if (option.fontMetrics.horizontalAdvance(text) <= room.width())
                return painter->drawText(room, Qt::AlignRight | Qt::AlignVCenter, text);
    }
};

/// "Insert QDQ", for insert-qdq.
QString stepTitle(const std::string& name) {
    QStringList words = qt(capitalized(name)).split('-');
    for (QString& word : words)
        if (QStringList{"qdq", "tosa", "gru", "vgf", "io", "m"}.contains(word)) word = word.toUpper();
    return words.join(' ').replace("tflite", "TFLite");
}

} // namespace

StepList::StepList(Document& document)
    : m_document(document), m_tree(new QTreeWidget), m_summary(new QTextBrowser),
      m_skip(new QCheckBox(tr("Skip this pass"))), m_idle(new QToolButton), m_play(new QToolButton),
      m_slider(new QSlider(Qt::Horizontal)) {
    m_tree->setObjectName("steps");
    m_tree->setAccessibleName(tr("Steps"));
    m_tree->setItemDelegate(new OutcomeDelegate(m_tree));
    m_tree->setHeaderHidden(true);
    m_tree->setRootIsDecorated(false);
    m_tree->setIndentation(10);
    m_tree->setFrameShape(QFrame::NoFrame);
    m_summary->setObjectName("stepSummary");
    m_summary->setFrameShape(QFrame::NoFrame);
    m_summary->setMaximumHeight(5 * fontMetrics().lineSpacing() + 10);
    m_summary->setMinimumHeight(2 * fontMetrics().lineSpacing());
    m_tree->setMinimumHeight(3 * fontMetrics().lineSpacing());
    m_summary->setAccessibleName(tr("What the step does"));
    m_summary->viewport()->setAutoFillBackground(false);
    m_summary->document()->setDocumentMargin(4);
    m_skip->setObjectName("skipPass");

    m_idle->setObjectName("showIdleSteps");
    m_idle->setAutoRaise(true);
    m_idle->setIcon(symbolIcon("down"));
    m_idle->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    connect(m_idle, &QToolButton::clicked, this,
            [this] { m_document.browser().setIdleStepsHidden(!m_document.browser().hidesIdleSteps()); });
    auto* rule = new QFrame;
    rule->setFixedHeight(1);
    rule->setBackgroundRole(QPalette::AlternateBase);
    rule->setAutoFillBackground(true);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(4, 0, 4, 0);
    layout->setSpacing(2);
    for (QWidget* part : std::initializer_list<QWidget*>{m_tree, m_idle, rule, m_summary, m_skip})
        layout->addWidget(part);
    layout->addLayout(makePlayer());

    connect(&document, &Document::compilationChanged, this, &StepList::listSteps);
    connect(&document.browser(), &StepBrowser::stepChanged, this, &StepList::showCurrent);
    connect(&document.browser(), &StepBrowser::shownStepsChanged, this, [this] {
        listSteps();
        showCurrent();
    });
    connect(&document.browser(), &StepBrowser::diagramChanged, this, &StepList::describeCurrent);
    for (const auto gone : {&Document::modelChanged, &Document::closed})
        connect(&document, gone, this, [this] { setPlaying(false); });
    connect(m_tree, &QTreeWidget::currentItemChanged, this, [this](QTreeWidgetItem* item) {
        if (item && item->parent()) m_document.browser().showStep(item->data(0, kIndexRole).toInt());
    });
    connect(m_skip, &QCheckBox::clicked, this, [this](bool skip) {
        m_document.setSkipped(m_document.browser().steps()[m_document.browser().stepIndex()]->name, skip);
    });
}

QLayout* StepList::makePlayer() {
    m_play->setObjectName("playSteps");
    m_play->setAutoRaise(true);
    m_play->setAccessibleName(tr("Play the steps"));
    m_play->setToolTip(m_play->accessibleName());
    m_slider->setObjectName("stepSlider");
    m_slider->setAccessibleName(tr("Step"));
    m_slider->setPageStep(1);
    m_playing.setInterval(1400);
    setPlaying(false);
    connect(m_slider, &QSlider::valueChanged, this, [this](int stop) { m_document.browser().showStep(m_shown[stop]); });
    connect(m_play, &QToolButton::clicked, this, [this] {
        if (!m_playing.isActive() && m_slider->value() == m_slider->maximum()) m_slider->setValue(0);
        setPlaying(!m_playing.isActive());
    });
    connect(&m_playing, &QTimer::timeout, this, [this] {
        m_document.browser().moveStep(1);
        if (m_slider->value() == m_slider->maximum()) setPlaying(false);
    });
    auto* row = new QHBoxLayout;
    row->addWidget(m_play);
    row->addWidget(m_slider);
    return row;
}

void StepList::setPlaying(bool playing) {
    playing ? m_playing.start() : m_playing.stop();
    m_play->setIcon(symbolIcon(playing ? "pause" : "play"));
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
            heading->setToolTip(0, meaningOf(title));
            heading->setExpanded(true);
        }
        auto* item = new QTreeWidgetItem(heading, {stepTitle(step->name)});
        item->setData(0, kOutcomeRole, step->skipped ? tr("skipped") : qt(step->outcome));
        item->setData(0, kIndexRole, index++);
        item->setData(0, Qt::AccessibleDescriptionRole, qt(step->name));
        item->setToolTip(0, Qt::convertFromPlainText(qt(step->name + "\n" + step->summary), Qt::WhiteSpaceNormal));
        item->setSizeHint(0, {0, fontMetrics().height() + 5});
        if (step->outcome.empty()) item->setForeground(0, theme.faintText);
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

    const StepBrowser& browser = m_document.browser();
    m_shown.clear();
    for (int step = 0; step < std::ssize(browser.steps()); ++step)
        if (browser.isShown(step)) m_shown.push_back(step);
    const QSignalBlocker quietSlider(m_slider);
    m_slider->setRange(0, static_cast<int>(m_shown.size()) - 1);
    m_slider->setValue(static_cast<int>(std::ranges::find(m_shown, browser.stepIndex()) - m_shown.begin()));
    const size_t hidden = browser.steps().size() - m_shown.size();
    m_idle->setVisible(hidden > 0 || !browser.hidesIdleSteps());
    m_idle->setText(hidden > 0 ? tr("Show %1 that changed nothing").arg(hidden)
                               : tr("Hide those that changed nothing"));
    describeCurrent();
}

void StepList::describeCurrent() {
    // Once the panel has its size.
    QTimer::singleShot(0, m_tree, [this] { m_tree->scrollTo(m_tree->currentIndex()); });
    const Step& step = *m_document.browser().steps()[m_document.browser().stepIndex()];
    QString text = qt(step.summary);
    if (const DiagramPtr& diagram = m_document.browser().diagram();
        diagram && diagram->step.get() == &step && !diagram->changes.empty())
        text.prepend(tr("%1 (F8 for the next).\n").arg(qt(changeCounts(diagram->changes))));
    for (const NearMiss& miss :
         std::span(step.log.nearMisses).first(std::min(step.log.nearMisses.size(), kNearMissesShown)))
        text += tr("\n\nDeclined at %1: %2.").arg(qt(miss.node), qt(miss.reason));
    m_summary->setPlainText(text);
    m_skip->setVisible(step.optional);
    m_skip->setChecked(step.skipped);
}

} // namespace dg
