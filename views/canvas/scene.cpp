#include "views/canvas/scene.h"

#include "engine/diagram/diagram_layout.h"
#include "engine/session/session.h"

#include <QFontMetricsF>
#include <cmath>

namespace dg {
namespace {

constexpr double kBandHeight = 512, kCompactBox = 224, kWidestBox = 704, kWidestReason = 420;

QFont sized(QFont font, int pixels, QFont::Weight weight) {
    font.setPixelSize(pixels);
    font.setWeight(weight);
    // Unhinted text keeps its width at every zoom.
    font.setHintingPreference(QFont::PreferVerticalHinting);
    return font;
}

layout::Problem problemOf(const Diagram& diagram, const SceneStyle& style) {
    const QFontMetricsF title(style.title), small(style.small), smallBold(style.smallBold);
    const auto widthOf = [](const QFontMetricsF& metrics, const std::string& text) {
        return metrics.horizontalAdvance(QString::fromStdString(text));
    };
    // Few distinct widths make a tidy column, and let repeated blocks share one Graphviz run.
    const auto rounded = [](double width, double least) {
        return std::clamp(std::ceil(width / 32) * 32, least, kWidestBox);
    };

    const auto sizeOf = [&](const Diagram::Box& box) -> layout::Size {
        if (box.isPill())
            return {rounded(widthOf(smallBold, box.title) + widthOf(small, box.pillText()) + 40, 96),
                    SceneStyle::kPillHeight};
        const QString second = secondLineOf(box);
        const double around = SceneStyle::kTextLeft + SceneStyle::kInset;
        const double head = widthOf(title, box.title) + widthOf(small, box.name) + 8 + SceneStyle::kFigureWidth;
        const double below = box.reason.empty()
                                 ? small.horizontalAdvance(second) + (box.ops > 0 ? SceneStyle::kFigureWidth : 0)
                                 : std::min(small.horizontalAdvance(second), kWidestReason);
        const double width =
            style.isCompact ? kCompactBox : rounded(std::max(head, below) + around + 2, box.fold.empty() ? 384 : 448);
        const double lines =
            box.reason.empty()
                ? 1
                : std::round(small.boundingRect(QRectF(0, 0, width - around, 0), Qt::TextWordWrap, second).height() /
                             small.lineSpacing());
        return {width, SceneStyle::kTitleHeight + lines * SceneStyle::kLineHeight + 2 * SceneStyle::kMargin};
    };
    return layout::problemOf(diagram, sizeOf, [&](const std::string& text) { return widthOf(smallBold, text) + 28; });
}

bool crosses(const layout::Route& route, const QRectF& rect) {
    constexpr int kPieces = 16;
    const auto below = std::ranges::upper_bound(route, rect.top(), {}, &layout::Point::y);
    for (auto to = std::max(below, route.begin() + 1); to < route.end() && to[-1].y < rect.bottom(); ++to) {
        const layout::Point from = to[-1];
        const auto at = [&](int piece) {
            const double t = static_cast<double>(piece) / kPieces;
            return QPointF(std::lerp(from.x, to->x, t * t * (3 - 2 * t)),
                           std::lerp(from.y, to->y, t * (1.5 - 1.5 * t + t * t)));
        };
        for (int piece = 0; piece < kPieces; ++piece)
            if (QRectF(at(piece), at(piece + 1)).normalized().adjusted(-1, -1, 1, 1).intersects(rect)) return true;
    }
    return false;
}

} // namespace

SceneStyle::SceneStyle(const QFont& base)
    : title(sized(base, 13, QFont::DemiBold)), small(sized(base, 12, QFont::Normal)),
      smallBold(sized(base, 12, QFont::DemiBold)) {}

QString secondLineOf(const Diagram::Box& box) {
    if (!box.reason.empty()) return QString::fromStdString(box.reason);
    const char* separator = box.module.empty() || box.detail.empty() ? "" : " · ";
    return QString::fromStdString(box.module + separator + box.detail);
}

Scene::Scene(DiagramPtr diagram, const SceneStyle& style, const Session& session, const Job& job)
    : m_diagram(std::move(diagram)), m_placement(session.layOut(problemOf(*m_diagram, style), job)),
      m_bands(static_cast<size_t>(m_placement.bounds.height / kBandHeight) + 2) {
    for (int i = 0; i < std::ssize(m_placement.boxes); ++i)
        index(&Visible::boxes, i, m_placement.boxes[i].y, m_placement.boxes[i].bottom());
    for (int i = 0; i < std::ssize(m_placement.frames); ++i)
        index(&Visible::frames, i, m_placement.frames[i].y, m_placement.frames[i].bottom());
    for (int i = 0; i < std::ssize(m_placement.arrows); ++i)
        index(&Visible::arrows, i, m_placement.arrows[i].front().y, m_placement.arrows[i].back().y);
    placeLabels();
    for (int i = 0; i < std::ssize(m_labels); ++i)
        index(&Visible::labels, i, m_labels[i].anchor.y(), m_labels[i].anchor.y() + 32);
}

/// One label under each box, on a side that no wire crosses. If both are crossed, the tooltip has to do.
void Scene::placeLabels() {
    constexpr size_t kMostWiresToDodge = 200;
    std::set<int> labelled;
    for (int i = 0; i < std::ssize(m_diagram->arrows); ++i) {
        if (!labelled.insert(m_diagram->arrows[i].from).second) continue;
        const QPointF start(m_placement.arrows[i].front().x, m_placement.arrows[i].front().y);
        const std::vector<int>& near = m_bands[static_cast<size_t>(start.y() / kBandHeight)].arrows;
        const double width = 7.0 * static_cast<double>(QString::fromStdString(m_diagram->arrows[i].label).size());
        for (const bool onLeft : {false, true}) {
            const QRectF label(start.x() + (onLeft ? -width - 6 : 6), start.y() + 8, width, 15);
            if (near.size() < kMostWiresToDodge &&
                std::ranges::any_of(near, [&](int arrow) { return crosses(m_placement.arrows[arrow], label); }))
                continue;
            m_labels.push_back({i, start, onLeft});
            break;
        }
    }
}

void Scene::index(std::vector<int> Visible::* list, int item, double top, double bottom) {
    for (auto band = static_cast<size_t>(top / kBandHeight); band <= static_cast<size_t>(bottom / kBandHeight); ++band)
        (m_bands[band].*list).push_back(item);
}

Scene::Visible Scene::within(const QRectF& area) const {
    const auto bandAt = [&](double y) {
        return static_cast<size_t>(std::clamp(y / kBandHeight, 0.0, static_cast<double>(m_bands.size() - 1)));
    };
    Visible visible;
    for (const auto list : {&Visible::boxes, &Visible::frames, &Visible::arrows, &Visible::labels}) {
        std::vector<int>& items = visible.*list;
        for (size_t band = bandAt(area.top()); band <= bandAt(area.bottom()); ++band)
            items.insert(items.end(), (m_bands[band].*list).begin(), (m_bands[band].*list).end());
        std::ranges::sort(items);
        items.erase(std::unique(items.begin(), items.end()), items.end());
    }
    return visible;
}

int Scene::boxAt(QPointF point) const {
    for (const int box : within({point, point}).boxes)
        if (boxRect(box).contains(point)) return box;
    return -1;
}

int Scene::frameAt(QPointF point) const {
    int innermost = -1;
    for (const int frame : within({point, point}).frames)
        if (toQt(m_placement.frames[frame]).contains(point)) innermost = frame;
    return innermost;
}

} // namespace dg
