#include "views/canvas/canvas.h"

#include <QPainter>
#include <QResizeEvent>
#include <QScrollBar>
#include <cmath>

namespace dg {
namespace {

constexpr double kBorder = 12, kSlack = 80, kLargestZoom = 4;

int boxFor(const Diagram& diagram, const NodeKey& key) {
    const Node* node = key.in(*diagram.graph);
    return node ? diagram.boxOf[node->id] : -1;
}

/// The top middle of the box or the frame with this key.
std::optional<QPointF> topOfFold(const Scene& scene, const std::string& key) {
    const Diagram& diagram = scene.diagram();
    if (const auto box = std::ranges::find(diagram.boxes, key, &Diagram::Box::fold); box != diagram.boxes.end())
        return QPointF(0, scene.boxRect(static_cast<int>(box - diagram.boxes.begin())).top());
    const auto frame = std::ranges::find(diagram.frames, key, &Diagram::Frame::fold);
    if (frame == diagram.frames.end()) return std::nullopt;
    return QPointF(0, scene.frameRect(static_cast<int>(frame - diagram.frames.begin())).top());
}

} // namespace

Canvas::Canvas(Document& document, Role role) : m_document(document), m_role(role), m_style(font()) {
    m_style.isCompact = role != Role::Main;
    layOut();
    setFrameShape(QFrame::NoFrame);
    setAccessibleName(role == Role::StepBefore ? tr("Graph before the step") : tr("Graph"));
    viewport()->setMouseTracking(true);
    m_gliding.setDuration(260);
    m_gliding.setStartValue(0.0);
    m_gliding.setEndValue(1.0);
    m_gliding.setEasingCurve(QEasingCurve::OutCubic);
    connect(&m_gliding, &QVariantAnimation::valueChanged, this, [this](const QVariant& progress) {
        m_highlights.glide.progress = progress.toDouble();
        viewport()->update();
    });
    for (const auto gone : {&Document::modelChanged, &Document::closed})
        connect(&document, gone, this, [this] {
            m_layoutJob.cancel();
            m_scene = nullptr;
            m_zoom = 1;
            m_atStart = true;
            viewport()->update();
        });
    connect(&document.browser(), &StepBrowser::diagramChanged, this, &Canvas::layOut);
    connect(&document.runs(), &AccuracyRuns::accuracyChanged, this, &Canvas::refreshFigures);
    connect(&document, &Document::costsChanged, this, &Canvas::refreshFigures);
    connect(&document.browser(), &StepBrowser::selectionChanged, this, [this] {
        m_tracing.reset();
        refreshHighlights();
        revealSelection();
        const Node* node = m_document.browser().selectedNode();
        m_revealsWhenDrawn = isLayingOut() || (node && m_document.browser().diagram()->hides(*node));
    });
}

// The scene

void Canvas::layOut() {
    const DiagramPtr& diagram =
        m_role == Role::StepBefore ? m_document.browser().diagramBefore() : m_document.browser().diagram();
    if (!diagram) return;
    m_layoutJob.restart(
        tr("Drawing"),
        [diagram, style = m_style, session = m_document.session()](const Job& job) {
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
    const ScenePtr before = m_scene;
    const auto shift = before && !m_atStart ? shiftToKeepPlace(*scene) : std::nullopt;
    const QPointF centre = m_centre;
    m_scene = std::move(scene);
    m_toggled.clear();
    m_beforeLook.reset();
    m_highlights.hoveredBox = -1;
    refreshFigures();
    refreshHighlights();
    setCentre(m_atStart ? QPointF() : m_centre + shift.value_or(QPointF()));
    if (std::exchange(m_revealsWhenDrawn, false)) revealSelection();
    const bool isAnotherStep = !before || before->diagram().step->name != m_scene->diagram().step->name;
    if (const auto& change = m_document.browser().firstChange();
        change && isAnotherStep && (m_highlights.selectedBox < 0 || m_role != Role::Main)) {
        lookAt(*change);
        endLook(/*goesBack=*/false);
    }
    m_gliding.stop();
    m_highlights.glide = {};
    if (before && m_glides && isVisible()) glideFrom(*before, m_centre - centre);
    const std::string& caveat = m_scene->placement().caveat;
    if (!caveat.empty() && m_role == Role::Main && (!before || before->placement().caveat.empty()))
        m_document.announce(Message::Kind::Warning, qt(caveat));
}

void Canvas::glideFrom(const Scene& before, QPointF shift) {
    const NodeFinder find(*before.diagram().graph);
    const Diagram& diagram = m_scene->diagram();
    const std::vector<int> boxes = boxesInView();
    bool moves = false;
    for (const int box : boxes) {
        const Node* twin = find(NodeKey::of(diagram.graph->node(diagram.boxes[box].node)));
        moves |= !twin || diagram.boxes[box].change == Change::Kind::Added;
        if (!twin || diagram.boxes[box].change == Change::Kind::Added ||
            diagram.boxes[box].kind == Diagram::Kind::Output)
            continue;
        const QPointF offset =
            before.boxRect(before.diagram().boxOf[twin->id]).center() + shift - m_scene->boxRect(box).center();
        m_highlights.glide.offsets[box] = offset;
        moves |= offset.manhattanLength() > 1;
    }
    if (moves) m_gliding.start();
}

std::vector<int> Canvas::boxesInView() const {
    std::vector<int> boxes = m_scene ? m_scene->within(visibleArea()).boxes : std::vector<int>();
    std::erase_if(boxes, [&](int box) { return !m_scene->boxRect(box).intersects(visibleArea()); });
    return boxes;
}

/// Follows what was just folded; or the selection if it is in view; or the box nearest the middle that both have.
std::optional<QPointF> Canvas::shiftToKeepPlace(const Scene& next) const {
    if (!m_toggled.empty())
        if (const auto from = topOfFold(*m_scene, m_toggled), to = topOfFold(next, m_toggled); from && to)
            return *to - *from;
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

void Canvas::refreshFigures() {
    if (!m_scene) return;
    const Result<Profile>& profile = m_document.costs().profile();
    const auto& accuracy = m_document.runs().accuracy();
    m_highlights.figures =
        figuresOf(m_scene->diagram(), profile ? &*profile : nullptr, accuracy ? &*accuracy : nullptr);
    m_highlights.slowestMs = 0;
    for (const BoxFigures& figures : m_highlights.figures)
        m_highlights.slowestMs = std::max(m_highlights.slowestMs, figures.ms.value_or(0));
    viewport()->update();
}

void Canvas::refreshHighlights() {
    if (!m_scene) return;
    const Diagram &diagram = m_scene->diagram(), &whole = diagram.whole();
    const Node* selected = m_document.browser().selectedNode();
    const int selectedInWhole = selected ? boxFor(whole, NodeKey::of(*selected)) : -1;
    m_highlights.selectedBox = selectedInWhole < 0 ? -1 : diagram.shown(selectedInWhole);
    if (!m_marked.empty()) m_matches = whole.boxesFrom(m_marked);
    else m_matches = m_search.isEmpty() ? std::vector<int>() : whole.search(m_search.trimmed().toStdString());
    m_highlights.matches = diagram.shown(m_matches);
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
    m_highlights.traced = m_tracing && selectedInWhole >= 0 ? diagram.shown(whole.trace(selectedInWhole, *m_tracing))
                                                            : std::vector<int>();
    emit matchesChanged(static_cast<int>(m_matches.size()));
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
        // Once the user has moved, a short graph may sit anywhere in view, and a long one has room at its ends, so that
        // a box can hold still.
        const double slack = m_atStart ? 0 : kSlack / m_zoom;
        const double first = fits ? high - reach : low + reach - slack,
                     last = fits ? low + reach : high - reach + slack;
        const double value =
            std::clamp(fits && (m_atStart || m_zoom < kSummaryZoom) ? whenAllFits : wanted, first, last);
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
    emit moved();
}

void Canvas::scrollContentsBy(int, int) {
    if (m_settingScrollBars) return;
    m_atStart = false;
    m_centre = QPointF(horizontalScrollBar()->value(), verticalScrollBar()->value()) / m_zoom;
    viewport()->update();
    emit moved();
}

void Canvas::resizeEvent(QResizeEvent* event) {
    if (m_role == Role::Main && m_atStart) {
        const double rows = (height() - 2 * kBorder + layout::kRowGap) / SceneStyle::kRowHeight;
        m_document.browser().setRows(std::max(std::floor(rows * 10) / 10, 3.0));
    }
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
    if (const QRectF rect = m_scene->boxRect(m_highlights.selectedBox);
        !visibleArea().contains(rect.adjusted(0, -layout::kRowGap, 0, layout::kRowGap)))
        setCentre(rect.center());
}

void Canvas::lookAt(const NodeKey& key) {
    const int box = m_scene ? boxFor(m_scene->diagram(), key) : -1;
    if (box < 0) return;
    m_beforeLook = m_beforeLook.value_or(m_centre);
    m_highlights.hoveredBox = box;
    viewport()->update();
    if (visibleArea().contains(m_scene->boxRect(box))) return;
    m_atStart = false;
    setCentre(m_scene->boxRect(box).center());
}

void Canvas::endLook(bool goesBack) {
    m_highlights.hoveredBox = -1;
    const QPointF start = std::exchange(m_beforeLook, std::nullopt).value_or(m_centre);
    setCentre(goesBack ? start : m_centre);
}

void Canvas::alignWith(const Canvas& other) {
    const auto shift = m_scene && other.m_scene ? other.shiftToKeepPlace(*m_scene) : std::nullopt;
    if (!shift) return;
    const QSignalBlocker quiet(this);
    m_atStart = false;
    m_zoom = other.m_zoom;
    setCentre(other.m_centre + *shift);
}

} // namespace dg
