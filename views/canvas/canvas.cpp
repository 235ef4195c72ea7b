#include "views/canvas/canvas.h"

#include "engine/support/text.h"

#include <QApplication>
#include <QPainter>
#include <QScrollBar>
#include <QTextDocument>
#include <QToolTip>
#include <QWheelEvent>
#include <cmath>

namespace dg {
namespace {

constexpr double kBorder = 28, kLargestZoom = 4;

int boxFor(const Diagram& diagram, const NodeKey& key) {
    const Node* node = key.in(*diagram.graph);
    return node ? diagram.boxOf[node->id] : -1;
}

std::map<int, BoxTime> timesOfBoxes(const Diagram& diagram, const Profile& profile) {
    std::map<int, BoxTime> times;
    double slowest = 0;
    for (const LayerCost& layer : profile.layers) {
        const int box = layer.node.empty() ? -1 : boxFor(diagram, {layer.node, layer.origin});
        if (box < 0 || (layer.basis == Basis::Unknown && !layer.measuredMs)) continue;
        BoxTime& time = times.try_emplace(box, BoxTime{.isMeasured = true}).first->second;
        time.ms += layer.measuredMs.value_or(layer.ms);
        time.isMeasured &= layer.measuredMs.has_value();
        slowest = std::max(slowest, time.ms);
    }
    for (auto& [box, time] : times) time.share = slowest > 0 ? time.ms / slowest : 0;
    return times;
}

} // namespace

Canvas::Canvas(Document& document) : m_document(document), m_style(font()), m_minimap(new Minimap(this)) {
    setMinimapShown(true);
    connect(m_minimap, &Minimap::centreChosen, this, [this](QPointF centre) {
        m_atStart = false;
        setCentre(centre);
    });
    if (document.browser().diagram()) layOut();
    setFrameShape(QFrame::NoFrame);
    setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOn);
    setAccessibleName(tr("Graph"));
    connect(&document, &Document::modelChanged, this, [this] {
        m_layoutJob.cancel();
        m_scene = nullptr;
        m_minimap->present(nullptr, {});
        m_zoom = 1;
        m_atStart = true;
        viewport()->update();
    });
    connect(&document.browser(), &StepBrowser::diagramChanged, this, &Canvas::layOut);
    connect(&document.runs(), &AccuracyRuns::accuracyChanged, this, &Canvas::refreshHighlights);
    connect(&document, &Document::costsChanged, this, [this] {
        if (m_highlights.colouring == Colouring::Time) refreshHighlights();
    });
    connect(&document.browser(), &StepBrowser::selectionChanged, this, [this] {
        m_tracing.reset();
        refreshHighlights();
        revealSelection();
        m_revealsWhenDrawn = isLayingOut();
    });
}

// The scene

void Canvas::layOut() {
    m_layoutJob.restart(
        tr("Drawing"),
        [diagram = m_document.browser().diagram(), style = m_style, session = m_document.session()](const Job& job) {
            return std::make_shared<const Scene>(diagram, style, *session, job);
        },
        [this](const Result<ScenePtr>& scene) {
            if (scene) setScene(*scene);
            else
                m_document.announce(Message::Kind::Error,
                                    tr("The graph cannot be drawn: %1").arg(qt(scene.error().what())));
            emit drawn();
        });
}

void Canvas::setScene(ScenePtr scene) {
    const auto shift = m_scene && !m_atStart ? shiftToKeepPlace(*scene) : std::nullopt;
    m_scene = std::move(scene);
    setCentre(m_atStart ? QPointF() : m_centre + shift.value_or(QPointF()));
    refreshHighlights();
    if (std::exchange(m_revealsWhenDrawn, false)) revealSelection();
}

/// Follows the selection if it is in view, or else the box nearest the middle that the next scene has too.
std::optional<QPointF> Canvas::shiftToKeepPlace(const Scene& next) const {
    std::vector<int> candidates = m_scene->within(visibleArea()).boxes;
    std::ranges::sort(candidates, {}, [&](int box) {
        const QRectF rect = m_scene->boxRect(box);
        if (box == m_highlights.selectedBox && rect.intersects(visibleArea())) return -1.0;
        return (rect.center() - m_centre).manhattanLength() + (m_scene->diagram().boxes[box].isPill() ? 1000 : 0);
    });
    const Diagram& diagram = m_scene->diagram();
    for (const int box : candidates)
        if (const int twin = boxFor(next.diagram(), NodeKey::of(diagram.graph->node(diagram.boxes[box].node)));
            twin >= 0)
            return next.boxRect(twin).center() - m_scene->boxRect(box).center();
    return std::nullopt;
}

void Canvas::refreshHighlights() {
    if (!m_scene) return;
    const Diagram& diagram = m_scene->diagram();
    const Node* selected = m_document.browser().selectedNode();
    m_highlights.selectedBox = selected ? boxFor(diagram, NodeKey::of(*selected)) : -1;
    m_highlights.matches =
        m_marked.empty() ? diagram.search(m_search.trimmed().toStdString()) : diagram.boxesFrom(m_marked);
    m_highlights.selected.clear();
    for (const Node* node : m_document.browser().selectedNodes())
        m_highlights.selected.push_back(boxFor(diagram, NodeKey::of(*node)));
    std::erase(m_highlights.selected, -1);
    std::ranges::sort(m_highlights.selected);
    std::set<OriginId> sharing;
    const ScaleProvenance scale = m_document.browser().selectedScale().value_or(ScaleProvenance());
    for (const Node* member : scale.members) sharing.insert(NodeKey::of(*member).origin);
    m_highlights.sharing = sharing.size() > 1 ? diagram.boxesFrom(sharing) : std::vector<int>();
    m_highlights.related = selected ? diagram.boxesFrom({NodeKey::of(*selected).origin}) : std::vector<int>();
    m_highlights.traced = m_tracing && m_highlights.selectedBox >= 0
                              ? diagram.trace(m_highlights.selectedBox, *m_tracing)
                              : std::vector<int>();
    m_minimap->present(m_scene, m_highlights);
    m_highlights.sqnrDb.clear();
    if (const auto& accuracy = m_document.runs().accuracy())
        for (const Node& node : diagram.graph->nodes)
            if (const LayerAccuracy* layer = accuracy->layer(node.sourceTensor.origin))
                m_highlights.sqnrDb[diagram.boxOf[node.id]] =
                    (m_highlights.colouring == Colouring::OwnError ? layer->own : layer->total).sqnrDb();
    const Result<Profile>& profile = m_document.costs().profile();
    m_highlights.times.clear();
    if (m_highlights.colouring == Colouring::Time && profile) m_highlights.times = timesOfBoxes(diagram, *profile);
    emit matchesChanged(static_cast<int>(m_highlights.matches.size()));
    viewport()->update();
}

void Canvas::setColouring(Colouring colouring) {
    m_highlights.colouring = colouring;
    refreshHighlights();
}

void Canvas::setSearch(const QString& text) {
    m_search = text;
    refreshHighlights();
}

void Canvas::setMarked(std::set<OriginId> origins) {
    const bool changed = m_marked != origins;
    m_marked = std::move(origins);
    refreshHighlights();
    if (!changed || !m_scene || m_highlights.matches.empty()) return;
    m_atStart = false;
    setCentre(m_scene->boxRect(m_highlights.matches.front()).center());
}

void Canvas::trace(Diagram::Direction direction) {
    m_tracing = m_tracing == direction ? std::nullopt : std::optional(direction);
    refreshHighlights();
}

void Canvas::setMinimapShown(bool shown) {
    m_minimap->setVisible(shown);
    setViewportMargins(0, 0, shown ? Minimap::kWidth : 0, 0);
}

QImage Canvas::picture() const {
    constexpr double kLongestSide = 32000, kMostPixels = 64e6;
    if (!m_scene) return {};
    const QRectF area = m_scene->bounds().adjusted(-kBorder, -kBorder, kBorder, kBorder);
    const double scale = std::min({2.0, kLongestSide / std::max(area.width(), area.height()),
                                   std::sqrt(kMostPixels / (area.width() * area.height()))});
    const Theme theme(palette());
    QImage image((area.size() * scale).toSize().expandedTo({1, 1}), QImage::Format_RGB32);
    image.fill(theme.background);
    QPainter painter(&image);
    painter.setTransform(QTransform::fromScale(scale, scale).translate(-area.left(), -area.top()));
    paintScene(painter, *m_scene, area, theme, m_style, m_highlights);
    return image;
}

void Canvas::paintEvent(QPaintEvent*) {
    m_minimap->setVisibleArea(visibleArea());
    const Theme theme(palette());
    QPainter painter(viewport());
    painter.fillRect(viewport()->rect(), theme.background);
    if (!m_scene) return;
    painter.setTransform(transform());
    paintScene(painter, *m_scene, visibleArea(), theme, m_style, m_highlights);
}

// The viewport

QTransform Canvas::transform() const {
    const QPointF offset = QRectF(viewport()->rect()).center() - m_centre * m_zoom;
    // Half a pixel off, so that one-pixel lines are sharp at 100%.
    return {m_zoom, 0, 0, m_zoom, std::round(offset.x()) + 0.5, std::round(offset.y()) + 0.5};
}

void Canvas::setCentre(QPointF centre) {
    if (!m_scene) return;
    const QRectF bounds = m_scene->bounds();
    const auto limited = [&](QScrollBar* bar, double wanted, double low, double high, int pixels, double whenAllFits) {
        const double reach = (pixels / 2.0 - kBorder) / m_zoom;
        const bool fits = high - low <= 2 * reach;
        // Once the user has moved, a short graph may sit anywhere in view, so that a box can hold still.
        const double first = fits ? high - reach : low + reach, last = fits ? low + reach : high - reach;
        const double value = std::clamp(fits && (m_atStart || m_zoom < 0.35) ? whenAllFits : wanted, first, last);
        bar->setRange(qRound((fits ? value : first) * m_zoom), qRound((fits ? value : last) * m_zoom));
        bar->setPageStep(pixels);
        bar->setSingleStep(40);
        bar->setValue(qRound(value * m_zoom));
        return value;
    };
    m_settingScrollBars = true;
    m_centre = {limited(horizontalScrollBar(), centre.x(), bounds.left(), bounds.right(), viewport()->width(), 0),
                limited(verticalScrollBar(), centre.y(), bounds.top(), bounds.bottom(), viewport()->height(),
                        bounds.center().y())};
    m_settingScrollBars = false;
    viewport()->update();
}

void Canvas::scrollContentsBy(int, int) {
    if (m_settingScrollBars) return;
    m_atStart = false;
    m_centre = QPointF(horizontalScrollBar()->value(), verticalScrollBar()->value()) / m_zoom;
    viewport()->update();
}

void Canvas::resizeEvent(QResizeEvent* event) {
    m_minimap->setGeometry(viewport()->geometry().right() + 1, viewport()->y(), Minimap::kWidth, viewport()->height());
    // The top edge holds still, also when a scroll bar comes or goes.
    const double grown = event->size().height() - event->oldSize().height();
    setCentre(m_atStart ? QPointF() : m_centre + QPointF(0, grown / 2 / m_zoom));
}

void Canvas::zoomAround(QPointF point, double factor) {
    if (!m_scene) return;
    const QPointF fixed = toScene(point);
    const QSizeF room = QSizeF(viewport()->size()) - QSizeF(2 * kBorder + 1, 2 * kBorder + 1),
                 all = m_scene->bounds().size();
    const double smallest = std::clamp(std::min(room.width() / all.width(), room.height() / all.height()), 1e-6, 1.0);
    const double before = std::exchange(m_zoom, std::clamp(m_zoom * factor, smallest, kLargestZoom));
    if (qFuzzyCompare(m_zoom, 1)) m_zoom = 1;
    m_atStart = false;
    setCentre(fixed + (m_centre - fixed) * before / m_zoom);
}

void Canvas::zoomBy(double factor) {
    const int box = m_scene ? m_highlights.selectedBox : -1;
    const QRectF view = viewport()->rect();
    zoomAround(box >= 0 && view.intersects(boxOnScreen(box)) ? boxOnScreen(box).center() : view.center(), factor);
}

void Canvas::fitAll() {
    zoomBy(0);
    if (m_scene) setCentre(m_scene->bounds().center());
}

// The selection

void Canvas::revealSelection() {
    if (!m_scene || m_highlights.selectedBox < 0) return;
    m_atStart = false;
    if (const QRectF rect = m_scene->boxRect(m_highlights.selectedBox); !visibleArea().contains(rect))
        setCentre(rect.center());
}

void Canvas::selectBox(int box) {
    const Diagram& diagram = m_scene->diagram();
    m_document.browser().select(box < 0 ? NodeKey() : NodeKey::of(diagram.graph->node(diagram.boxes[box].node)));
}

void Canvas::showMatch(int direction) { selectNextOf(m_highlights.matches, direction); }

void Canvas::showChange(int direction) {
    std::vector<int> changed;
    for (int i = 0; m_scene && i < std::ssize(m_scene->diagram().boxes); ++i)
        if (const Diagram::Box& box = m_scene->diagram().boxes[i];
            box.change != Change::Kind::None || !box.removed.empty())
            changed.push_back(i);
    selectNextOf(changed, direction);
}

void Canvas::selectNextOf(const std::vector<int>& matches, int direction) {
    if (!m_scene || matches.empty()) return;
    const auto next = direction > 0 ? std::ranges::upper_bound(matches, m_highlights.selectedBox) - matches.begin()
                                    : std::ranges::lower_bound(matches, m_highlights.selectedBox) - matches.begin() - 1;
    selectBox(matches[(next + std::ssize(matches)) % std::ssize(matches)]);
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
    if (!candidates.empty())
        selectBox(std::ranges::min(candidates, {},
                                   [&](int box) { return (m_scene->boxRect(box).center() - here).manhattanLength(); }));
}

void Canvas::toggleClusterAt(int box, int frame) {
    const Diagram& diagram = m_scene->diagram();
    NodeId op = frame >= 0 ? diagram.frames[frame].op : -1;
    if (box >= 0) op = diagram.clusterOpOf[diagram.boxes[box].node];
    if (op >= 0) m_document.browser().toggleCluster(diagram.graph->node(op));
}

// Input

void Canvas::wheelEvent(QWheelEvent* event) {
    if (event->modifiers() & Qt::ControlModifier)
        zoomAround(event->position(), std::pow(1.0015, event->angleDelta().y()));
    else QAbstractScrollArea::wheelEvent(event);
}

void Canvas::mousePressEvent(QMouseEvent* event) {
    m_lastMouse = event->position();
    m_dragging = false;
    if (!m_scene || event->button() != Qt::RightButton) return;
    if (const int box = m_scene->boxAt(toScene(event->position())); std::ranges::count(m_highlights.selected, box) == 0)
        selectBox(box);
}

void Canvas::mouseMoveEvent(QMouseEvent* event) {
    const QPointF moved = event->position() - m_lastMouse;
    m_dragging |= moved.manhattanLength() >= QApplication::startDragDistance();
    if (!m_dragging) return;
    viewport()->setCursor(Qt::ClosedHandCursor);
    m_lastMouse = event->position();
    m_atStart = false;
    setCentre(m_centre - moved / m_zoom);
}

void Canvas::mouseReleaseEvent(QMouseEvent* event) {
    viewport()->unsetCursor();
    if (!m_scene || m_dragging || event->button() != Qt::LeftButton) return;
    const int box = m_scene->boxAt(toScene(event->position()));
    if (!(event->modifiers() & (Qt::ControlModifier | Qt::ShiftModifier))) return selectBox(box);
    if (const Diagram& diagram = m_scene->diagram(); box >= 0 && &diagram == m_document.browser().diagram().get())
        m_document.browser().toggleSelected(diagram.graph->node(diagram.boxes[box].node));
}

void Canvas::mouseDoubleClickEvent(QMouseEvent* event) {
    if (!m_scene) return;
    // The release that follows must not select whatever has moved under the pointer.
    m_dragging = true;
    m_lastMouse = event->position();
    const QPointF point = toScene(event->position());
    if (m_zoom < 0.35) zoomAround(event->position(), 1 / m_zoom);
    else toggleClusterAt(m_scene->boxAt(point), m_scene->frameAt(point));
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

bool Canvas::viewportEvent(QEvent* event) {
    if (event->type() != QEvent::ToolTip || !m_scene) return QAbstractScrollArea::viewportEvent(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    QString tip;
    if (const int index = m_scene->boxAt(toScene(help->pos())); index >= 0) {
        const Diagram::Box& box = m_scene->diagram().boxes[index];
        const std::string hint = box.foldedCluster ? "Double-click to open its QDQ cluster." : "";
        tip = Qt::convertFromPlainText(
            qt(join(split(fmt::format("{}\n{}\n{}", box.name, box.reason, hint), '\n'), "\n")), Qt::WhiteSpaceNormal);
    }
    QToolTip::showText(help->globalPos(), tip, this);
    return true;
}

} // namespace dg
