// What the mouse and the keyboard do on the canvas.
#include "engine/support/text.h"
#include "views/canvas/canvas.h"

#include <QApplication>
#include <QScrollBar>
#include <QTextDocument>
#include <QToolTip>
#include <QWheelEvent>
#include <cmath>

namespace dg {

void Canvas::selectBox(int box) {
    const Diagram& diagram = m_scene->diagram();
    if (box < 0 || diagram.boxes[box].fold.empty() || !diagram.boxes[box].reason.empty())
        return m_document.browser().select(box < 0 ? NodeKey()
                                                   : NodeKey::of(diagram.graph->node(diagram.boxes[box].node)));
    m_atStart = false;
    m_toggled = diagram.boxes[box].fold;
    m_document.browser().unfold(diagram, box);
}

void Canvas::showMatch(int direction) { selectNextOf(m_matches, direction); }

void Canvas::showChange(int direction) {
    std::vector<int> changed;
    for (int i = 0; m_scene && i < std::ssize(m_scene->diagram().whole().boxes); ++i)
        if (const Diagram::Box& box = m_scene->diagram().whole().boxes[i];
            box.change != Change::Kind::None || !box.removed.empty())
            changed.push_back(i);
    selectNextOf(changed, direction);
}

void Canvas::selectNextOf(const std::vector<int>& boxes, int direction) {
    if (!m_scene || boxes.empty()) return;
    const Diagram& whole = m_scene->diagram().whole();
    const Node* selected = m_document.browser().selectedNode();
    const Node* here = selected ? NodeKey::of(*selected).in(*whole.graph) : nullptr;
    const int from = here ? whole.boxOf[here->id] : -1;
    const auto next = direction > 0 ? std::ranges::upper_bound(boxes, from) - boxes.begin()
                                    : std::ranges::lower_bound(boxes, from) - boxes.begin() - 1;
    const int box = boxes[(next + std::ssize(boxes)) % std::ssize(boxes)];
    m_document.browser().select(NodeKey::of(whole.graph->node(whole.boxes[box].node)));
}

int Canvas::foldableAt(QPointF point) const {
    const int frame = m_scene->boxAt(point) < 0 ? m_scene->frameAt(point) : -1;
    const bool isOnTitle = frame >= 0 && point.y() < m_scene->frameRect(frame).top() + layout::kRowGap;
    return isOnTitle && !m_scene->diagram().frames[frame].fold.empty() ? frame : -1;
}

/// Up and down follow arrows; left and right go to the nearest box on that side.
void Canvas::moveSelection(int key) {
    const int from = m_highlights.selectedBox;
    std::vector<int> candidates;
    if (from < 0) candidates = m_scene->within(visibleArea()).boxes;
    const QPointF here = from < 0 ? m_centre : m_scene->boxRect(from).center();
    for (const Diagram::Arrow& arrow : m_scene->diagram().arrows) {
        if (key == Qt::Key_Down && arrow.from == from) candidates.push_back(arrow.to);
        if (key == Qt::Key_Up && arrow.to == from) candidates.push_back(arrow.from);
    }
    if (key == Qt::Key_Left || key == Qt::Key_Right)
        for (const int box : m_scene->within({here - QPointF(0, 100), QSizeF(1, 200)}).boxes)
            if ((m_scene->boxRect(box).center().x() - here.x()) * (key == Qt::Key_Left ? -1 : 1) > 1)
                candidates.push_back(box);
    if (candidates.empty()) return;
    const int box = std::ranges::min(
        candidates, {}, [&](int each) { return (m_scene->boxRect(each).center() - here).manhattanLength(); });
    m_document.browser().select(NodeKey::of(m_scene->diagram().graph->node(m_scene->diagram().boxes[box].node)));
}

void Canvas::toggleClusterAt(int box, int frame) {
    const Diagram& diagram = m_scene->diagram();
    NodeId op = frame >= 0 ? diagram.frames[frame].op : -1;
    if (box >= 0) op = diagram.clusterOpOf[diagram.boxes[box].node];
    if (op >= 0) m_document.browser().toggleCluster(diagram.graph->node(op));
}

void Canvas::wheelEvent(QWheelEvent* event) {
    if (event->modifiers() & Qt::ControlModifier)
        zoomAround(event->position(), std::pow(1.0015, event->angleDelta().y()));
    else QAbstractScrollArea::wheelEvent(event);
}

void Canvas::mousePressEvent(QMouseEvent* event) {
    m_lastMouse = event->position();
    m_dragging = false;
    if (!m_scene || event->button() != Qt::RightButton) return;
    const int box = m_scene->boxAt(toScene(event->position()));
    if (std::ranges::count(m_highlights.selected, box) == 0)
        selectBox(box >= 0 && !m_scene->diagram().boxes[box].fold.empty() ? -1 : box);
}

void Canvas::mouseMoveEvent(QMouseEvent* event) {
    if (!m_scene) return;
    if (event->buttons() == Qt::NoButton) {
        const QPointF point = toScene(event->position());
        return viewport()->setCursor(m_scene->boxAt(point) >= 0 || foldableAt(point) >= 0 ? Qt::PointingHandCursor
                                                                                          : Qt::ArrowCursor);
    }
    const QPointF way = event->position() - m_lastMouse;
    m_dragging |= way.manhattanLength() >= QApplication::startDragDistance();
    if (!m_dragging) return;
    viewport()->setCursor(Qt::ClosedHandCursor);
    m_lastMouse = event->position();
    m_atStart = false;
    setCentre(m_centre - way / m_zoom);
}

void Canvas::mouseReleaseEvent(QMouseEvent* event) {
    viewport()->unsetCursor();
    if (!m_scene || m_dragging || event->button() != Qt::LeftButton) return;
    const int box = m_scene->boxAt(toScene(event->position())), frame = foldableAt(toScene(event->position()));
    m_clickedFold = frame >= 0 || (box >= 0 && !m_scene->diagram().boxes[box].fold.empty());
    if (frame >= 0) {
        m_atStart = false;
        m_toggled = m_scene->diagram().frames[frame].fold;
        return m_document.browser().fold(m_scene->diagram(), frame);
    }
    if (m_clickedFold || !(event->modifiers() & (Qt::ControlModifier | Qt::ShiftModifier))) return selectBox(box);
    if (const Diagram& diagram = m_scene->diagram(); box >= 0 && &diagram == m_document.browser().diagram().get())
        m_document.browser().toggleSelected(diagram.graph->node(diagram.boxes[box].node));
}

void Canvas::mouseDoubleClickEvent(QMouseEvent* event) {
    if (!m_scene) return;
    // The release that follows must not select whatever has moved under the pointer.
    m_dragging = true;
    m_lastMouse = event->position();
    const QPointF point = toScene(event->position());
    if (m_zoom < kSummaryZoom) zoomAround(event->position(), 1 / m_zoom);
    else if (!m_clickedFold) toggleClusterAt(m_scene->boxAt(point), m_scene->frameAt(point));
}

void Canvas::keyPressEvent(QKeyEvent* event) {
    if (!m_scene) return;
    switch (event->key()) {
    case Qt::Key_Up:
    case Qt::Key_Down:
    case Qt::Key_Left:
    case Qt::Key_Right: return moveSelection(event->key());
    case Qt::Key_Return:
    case Qt::Key_Space: return toggleClusterAt(m_highlights.selectedBox, -1);
    case Qt::Key_Escape: return selectBox(-1);
    case Qt::Key_Home: return verticalScrollBar()->triggerAction(QScrollBar::SliderToMinimum);
    case Qt::Key_End: return verticalScrollBar()->triggerAction(QScrollBar::SliderToMaximum);
    default: QAbstractScrollArea::keyPressEvent(event);
    }
}

QString Canvas::toolTipAt(QPointF point) const {
    const int index = m_scene->boxAt(point);
    if (index < 0) return foldableAt(point) >= 0 ? tr("Click to fold it.") : "";
    const Diagram::Box& box = m_scene->diagram().boxes[index];
    const BoxFigures& figures = m_highlights.figures[index];
    std::vector<std::string> lines{box.title + " " + box.name, box.module, box.isPill() ? "" : box.detail,
                                   figures.timeText()};
    const Node& node = m_scene->diagram().graph->node(box.node);
    if (box.fold.empty() && !node.outputs.empty()) lines.push_back(typeLabel(node.type()));
    if (figures.sqnrDb) lines.push_back(decibels(*figures.sqnrDb) + " against the float model");
    if (!box.reason.empty()) lines.push_back("On the CPU: " + box.reason);
    if (std::ranges::binary_search(m_highlights.sharing, index))
        lines.emplace_back("The dashed ring says that it shares the selected layer's scale.");
    if (!box.fold.empty()) lines.emplace_back("Click to unfold it.");
    if (box.foldedCluster) lines.emplace_back("Double-click to see its Q and DQ.");
    std::erase(lines, "");
    return Qt::convertFromPlainText(qt(join(lines, "\n")), Qt::WhiteSpaceNormal);
}

bool Canvas::viewportEvent(QEvent* event) {
    if (event->type() != QEvent::ToolTip || !m_scene) return QAbstractScrollArea::viewportEvent(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    QToolTip::showText(help->globalPos(), toolTipAt(toScene(help->pos())), this);
    return true;
}

} // namespace dg
