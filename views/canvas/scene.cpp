#include "views/canvas/scene.h"

#include "engine/diagram/diagram_layout.h"
#include "engine/session/session.h"

#include <QFontMetricsF>
#include <cmath>

namespace dg {
namespace {

constexpr double kBandHeight = 512;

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
        return std::clamp(std::ceil(width / 32) * 32, least, 384.0);
    };

    const auto sizeOf = [&](const Diagram::Box& box) {
        layout::Size size{rounded(widthOf(smallBold, box.title) + widthOf(small, box.pillText()) + 40, 96), 24};
        if (!box.isPill()) {
            const double marks = SceneStyle::kMarkWidth + (box.reason.empty() ? 0 : SceneStyle::kBadgeWidth);
            const double head = widthOf(title, box.title) + std::min(widthOf(small, box.name), 64.0) + marks + 8;
            const double widest =
                std::max({head, widthOf(small, box.detail), std::min(widthOf(small, box.reason), 320.0)});
            const int lines = (box.detail.empty() ? 0 : 1) + (box.reason.empty() ? 0 : 1);
            size = {rounded(widest + 2 * SceneStyle::kInset, 288),
                    SceneStyle::kTitleHeight + lines * SceneStyle::kLineHeight + 2 * SceneStyle::kMargin};
        }
        return size;
    };
    return layout::problemOf(diagram, sizeOf, [&](const std::string& text) { return widthOf(smallBold, text) + 12; });
}

} // namespace

SceneStyle::SceneStyle(const QFont& base)
    : title(sized(base, 13, QFont::DemiBold)), small(sized(base, 11, QFont::Normal)),
      smallBold(sized(base, 11, QFont::DemiBold)) {}

Scene::Scene(DiagramPtr diagram, const SceneStyle& style, const Session& session, const Job& job)
    : m_diagram(std::move(diagram)), m_placement(session.layOut(problemOf(*m_diagram, style), job)),
      m_bands(static_cast<size_t>(m_placement.bounds.height / kBandHeight) + 2) {
    placeLabels();
    for (int i = 0; i < std::ssize(m_placement.boxes); ++i)
        index(&Visible::boxes, i, m_placement.boxes[i].y, m_placement.boxes[i].bottom());
    for (int i = 0; i < std::ssize(m_placement.frames); ++i)
        index(&Visible::frames, i, m_placement.frames[i].y, m_placement.frames[i].bottom());
    for (int i = 0; i < std::ssize(m_placement.arrows); ++i)
        index(&Visible::arrows, i, m_placement.arrows[i].front().y, m_placement.arrows[i].back().y);
    for (int i = 0; i < std::ssize(m_labels); ++i)
        index(&Visible::labels, i, m_labels[i].anchor.y(), m_labels[i].anchor.y() + 32);
}

/// One label under each box, on the side that none of its wires bends towards.
void Scene::placeLabels() {
    std::map<int, size_t> labelOf;
    for (int i = 0; i < std::ssize(m_diagram->arrows); ++i) {
        const layout::Route& route = m_placement.arrows[i];
        const layout::Point start = route.front();
        const auto [entry, isNew] = labelOf.emplace(m_diagram->arrows[i].from, m_labels.size());
        if (isNew) m_labels.push_back({i, {start.x, start.y}, false});
        const auto bend = std::ranges::find_if(route, [&](layout::Point point) { return point.x != start.x; });
        if (bend != route.end() && bend->x > start.x && bend[-1].y < start.y + 20)
            m_labels[entry->second].onLeft = true;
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
