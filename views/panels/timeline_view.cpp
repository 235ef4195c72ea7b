#include "views/panels/timeline_view.h"

#include "engine/support/text.h"
#include "views/look/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>

namespace dg {

TimelineView::TimelineView(Document& document) : m_document(document) {
    setObjectName("timeline");
    setAccessibleName(tr("The layers of one inference over time"));
    setMouseTracking(true);
    connect(&document, &Document::costsChanged, this, &TimelineView::refresh);
    connect(&document.browser(), &StepBrowser::selectionChanged, this, qOverload<>(&QWidget::update));
}

void TimelineView::refresh() {
    m_lanes.clear();
    m_bars.clear();
    m_lengthMs = 0;
    const auto add = [&](const QString& lane, Bar bar) {
        if (!m_lanes.contains(lane)) m_lanes << lane;
        bar.lane = static_cast<int>(m_lanes.indexOf(lane));
        m_lengthMs = std::max(m_lengthMs, bar.startMs + bar.ms);
        m_bars.push_back(bar);
        return bar.startMs + bar.ms;
    };
    if (const Result<Profile>& profile = m_document.costs().profile()) {
        if (profile->npuCycles > 0) m_lanes << tr("NPU");
        double estimated = 0, measured = 0;
        for (const LayerCost& layer : profile->layers)
            if (layer.ms > 0)
                estimated = add(layer.engine == Engine::Npu ? tr("NPU") : tr("CPU"),
                                {{layer.node, layer.origin}, 0, layer.engine, estimated, layer.ms});
        for (const LayerCost& layer : profile->layers)
            if (layer.measuredMs)
                measured = add(
                    tr("Measured"),
                    {{layer.node, layer.origin}, 0, profile->calls[layer.call].engine, measured, *layer.measuredMs});
    }
    // A budget that is far off would squeeze the bars.
    if (const double budget = m_document.recipe().maxMs; budget < 2 * m_lengthMs)
        m_lengthMs = std::max(m_lengthMs, budget);
    setFixedHeight(static_cast<int>(m_lanes.size() + 1) * laneHeight());
    setHidden(m_lengthMs == 0);
    update();
}

QRectF TimelineView::area() const {
    return QRectF(rect()).adjusted(fontMetrics().horizontalAdvance(tr("Measured")) + 12, 2, -12, 2 - laneHeight());
}

QRectF TimelineView::rectOf(const Bar& bar) const {
    const double scale = area().width() / m_lengthMs;
    return {area().left() + bar.startMs * scale, area().top() + bar.lane * laneHeight(), bar.ms * scale,
            laneHeight() - 3.0};
}

QRectF TimelineView::rectOf(const std::string& layer) const {
    const auto bar = std::ranges::find(m_bars, layer, [](const Bar& each) { return each.key.name; });
    return bar == m_bars.end() ? QRectF() : rectOf(*bar);
}

const TimelineView::Bar* TimelineView::barAt(QPointF point) const {
    const auto found = std::ranges::find_if(m_bars, [&](const Bar& bar) { return rectOf(bar).contains(point); });
    return found == m_bars.end() ? nullptr : &*found;
}

void TimelineView::mousePressEvent(QMouseEvent* event) {
    if (const Bar* bar = barAt(event->position())) m_document.browser().select(bar->key);
}

void TimelineView::mouseMoveEvent(QMouseEvent* event) {
    const Bar* bar = barAt(event->position());
    QToolTip::showText(event->globalPosition().toPoint(),
                       bar ? tr("<nobr><b>%1</b> %2</nobr>").arg(qt(asMarkup(bar->key.name)), qt(milliseconds(bar->ms)))
                           : QString(),
                       this);
}

void TimelineView::paintAxis(QPainter& painter) const {
    const Theme theme(palette());
    const QRectF plot = area();
    const auto mark = [&](double ms, const QString& text) {
        const double x = plot.left() + plot.width() * ms / m_lengthMs;
        painter.drawLine(QLineF(x, plot.top(), x, plot.bottom() + 2));
        if (x + 40 < width())
            painter.drawText(QRectF(x + 3, plot.bottom() - 2, 90, laneHeight()), Qt::AlignVCenter, text);
    };
    const double decade = std::pow(10, std::floor(std::log10(m_lengthMs / 2)));
    const double step = decade * (m_lengthMs / decade > 14 ? 5 : (m_lengthMs / decade > 6 ? 2 : 1));
    painter.setPen(QPen(theme.faintText, 1, Qt::DotLine));
    for (int tick = 0; tick * step <= m_lengthMs; ++tick) mark(tick * step, tr("%1 ms").arg(tick * step));
    for (int lane = 0; lane < m_lanes.size(); ++lane)
        painter.drawText(QRectF(0, plot.top() + lane * laneHeight(), plot.left() - 6, laneHeight() - 3),
                         Qt::AlignRight | Qt::AlignVCenter, m_lanes[lane]);
    if (const double budget = m_document.recipe().maxMs; budget > 0 && budget <= m_lengthMs) {
        painter.setPen(QPen(budget < m_lengthMs ? theme.danger : theme.added, 2, Qt::DashLine));
        mark(budget, {});
    }
}

void TimelineView::paintEvent(QPaintEvent*) {
    const Theme theme(palette());
    QPainter painter(this);
    painter.fillRect(rect(), theme.background);
    if (m_lengthMs == 0) return;
    QFont small = font();
    small.setPointSizeF(small.pointSizeF() * 0.93);
    painter.setFont(small);
    const Node* selected = m_document.browser().selectedNode();
    for (bool isOdd = false; const Bar& bar : m_bars) {
        const bool isMarked = selected && (selected->name == bar.key.name ||
                                           (bar.key.origin >= 0 && NodeKey::of(*selected).origin == bar.key.origin));
        const QColor engine = bar.engine == Engine::Npu ? theme.npu : theme.cpu;
        QRectF box = rectOf(bar);
        box.setWidth(std::max(box.width(), 1.0));
        isOdd = !isOdd;
        painter.fillRect(box, theme.wash(isMarked ? theme.selection : engine, isOdd || isMarked ? 0.55 : 0.35));
        painter.setPen(theme.text);
        if (box.width() > 50)
            painter.drawText(
                box, Qt::AlignCenter,
                painter.fontMetrics().elidedText(qt(printable(bar.key.name)), Qt::ElideRight, qRound(box.width()) - 6));
    }
    paintAxis(painter);
}

} // namespace dg
