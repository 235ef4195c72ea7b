#include "views/panels/arena_view.h"
#include "engine/support/text.h"
#include "views/look/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

namespace dg {
namespace {

/// What the budget leaves for the arena; negative if there is none, or if it is too far off to draw.
int64_t budgetLine(const Document& document) {
    const MemoryUse& memory = *document.memory();
    const int64_t left = document.recipe().memoryBudget - (memory.neededBytes() - memory.arenaBytes);
    return document.recipe().memoryBudget > 0 && left <= 2 * memory.arenaBytes ? left : -1;
}

} // namespace

ArenaView::ArenaView(Document& document) : m_document(document) {
    setObjectName("arena");
    setAccessibleName(tr("The tensors of the arena over time"));
    setMouseTracking(true);
    connect(&document, &Document::costsChanged, this, qOverload<>(&QWidget::update));
    connect(&document.browser(), &StepBrowser::selectionChanged, this, qOverload<>(&QWidget::update));
    connect(&document, &Document::recipeChanged, this, qOverload<>(&QWidget::update));
}

QRectF ArenaView::area() const {
    return QRectF(rect()).adjusted(fontMetrics().horizontalAdvance("99.9 MB") + 14, 12, -12,
                                   -fontMetrics().height() - 6);
}

double ArenaView::yOf(int64_t bytes) const {
    const int64_t top = std::max({m_document.memory()->arenaBytes, budgetLine(m_document), int64_t{1}});
    return area().bottom() - area().height() * static_cast<double>(bytes) / static_cast<double>(top);
}

QRectF ArenaView::rectOf(const MemoryBlock& block) const {
    const double step = area().width() / m_document.memory()->steps, bottom = yOf(block.offset);
    return {QPointF(area().left() + block.first * step, std::min(yOf(block.offset + block.size), bottom - 2)),
            QPointF(area().left() + (block.last + 1) * step, bottom)};
}

const MemoryBlock* ArenaView::blockAt(QPointF point) const {
    if (!m_document.memory()) return nullptr;
    const auto& blocks = m_document.memory()->blocks;
    const auto found = std::find_if(blocks.rbegin(), blocks.rend(),
                                    [&](const MemoryBlock& block) { return rectOf(block).contains(point); });
    return found == blocks.rend() ? nullptr : &*found;
}

void ArenaView::mousePressEvent(QMouseEvent* event) {
    if (const MemoryBlock* block = blockAt(event->position()))
        m_document.browser().select({block->name, block->origin});
}

void ArenaView::mouseMoveEvent(QMouseEvent* event) {
    const MemoryBlock* block = blockAt(event->position());
    QToolTip::showText(
        event->globalPosition().toPoint(),
        block ? tr("<nobr><b>%1</b> %2 at %3</nobr>")
                    .arg(qt(asMarkup(block->name)), qt(byteSize(block->size)), QString::number(block->offset))
              : QString(),
        this);
}

void ArenaView::paintEvent(QPaintEvent*) {
    const Theme theme(palette());
    QPainter painter(this);
    painter.fillRect(rect(), theme.background);
    const auto& memory = m_document.memory();
    if (!memory) return;
    QFont small = font();
    small.setPointSizeF(small.pointSizeF() * 0.93);
    painter.setFont(small);
    const QRectF plot = area();
    const auto level = [&](int64_t bytes, const QColor& colour, Qt::PenStyle style) {
        painter.setPen(QPen(colour, 1, style));
        painter.drawLine(QLineF(plot.left(), yOf(bytes), plot.right(), yOf(bytes)));
        painter.drawText(QRectF(0, yOf(bytes) - 8, plot.left() - 6, 16), Qt::AlignRight | Qt::AlignVCenter,
                         qt(byteSize(bytes)));
    };
    for (const int64_t bytes : {int64_t{0}, memory->arenaBytes}) level(bytes, theme.faintText, Qt::DotLine);
    painter.drawText(QRectF(plot.left(), plot.bottom() + 2, plot.width(), height() - plot.bottom()), Qt::AlignHCenter,
                     tr("%1, in running order").arg(qt(counted(memory->steps, "call"))));

    const Node* selected = m_document.browser().selectedNode();
    for (const MemoryBlock& block : memory->blocks) {
        const bool marked = selected && (selected->name == block.name ||
                                         (block.origin >= 0 && NodeKey::of(*selected).origin == block.origin));
        const QColor colour = marked ? theme.selection : theme.npu;
        const QRectF box = rectOf(block);
        painter.setPen(box.width() > 5 ? QPen(colour) : QPen(Qt::NoPen));
        painter.setBrush(theme.wash(colour, box.width() > 5 ? 0.25 : 0.7));
        painter.drawRect(box.adjusted(0, 0, box.width() > 5 ? -1 : 0, -1));
        painter.setPen(theme.text);
        if (box.width() > 50 && box.height() > 16)
            painter.drawText(
                box, Qt::AlignCenter,
                painter.fontMetrics().elidedText(qt(printable(block.name)), Qt::ElideRight, qRound(box.width()) - 8));
    }
    if (const int64_t budget = budgetLine(m_document); budget >= 0)
        level(budget, budget < memory->arenaBytes ? theme.danger : theme.added, Qt::DashLine);
}

} // namespace dg
