#include "views/canvas/scene_painter.h"

#include "views/canvas/box_painter.h"
#include "views/look/symbols.h"

#include <QPainter>
#include <QPainterPath>

namespace dg {
namespace {

constexpr double kHeadLength = 6, kLabelHeight = 18;

struct ScenePainter : Easel {
    const QRectF& area;
    bool overview = zoom < kSummaryZoom;
    const Glide& glide = highlights.glide;

    void paint() const {
        painter.setRenderHint(QPainter::Antialiasing, !overview);
        const Scene::Visible visible = scene.within(area);
        fadeUnless(/*shown=*/true);
        for (const int frame : visible.frames) paintFrame(frame);
        for (const bool selected : {false, true})
            for (const int arrow : visible.arrows)
                if (touchesSelection(arrow) == selected) paintArrow(arrow, selected);
        for (size_t loop = 0; loop < scene.placement().loops.size(); ++loop) paintLoop(loop);
        for (const int box : visible.boxes) paintGliding(box);
        fadeUnless(/*shown=*/true);
        if (zoom < kDetailZoom) return paintSummaries(visible.frames);
        for (const int label : visible.labels) paintLabel(scene.labels()[label]);
        paintFrameTitles(visible.frames);
    }

    bool isTraced(int box) const {
        return highlights.traced.empty() || std::ranges::binary_search(highlights.traced, box);
    }
    void fadeUnless(bool shown) const { painter.setOpacity((shown ? 1 : 0.22) * glide.progress); }

    void paintGliding(int box) const {
        const auto start = glide.offsets.find(box);
        const QPointF offset = start == glide.offsets.end() ? QPointF() : start->second * (1 - glide.progress);
        if (!scene.boxRect(box).translated(offset).adjusted(-16, -16, 100, 16).intersects(area)) return;
        fadeUnless(isTraced(box));
        if (start != glide.offsets.end() && isTraced(box)) painter.setOpacity(1);
        painter.translate(offset);
        paintBox(*this, box);
        painter.translate(-offset);
    }

    static bool isPartition(const Diagram::Frame& frame) { return frame.op < 0 && frame.partition >= 0; }
    QColor frameColour(const Diagram::Frame& frame) const {
        if (frame.op >= 0) return theme.shared;
        return isPartition(frame) ? theme.npu : theme.faintText;
    }

    void paintFrame(int index) const {
        const Diagram::Frame& frame = scene.diagram().frames[index];
        if (scene.frameRect(index).height() * zoom < 4) return;
        const QColor colour = frameColour(frame);
        painter.setPen(QPen(theme.wash(colour, isPartition(frame) ? 0.8 : 0.4), overview ? 0 : 1,
                            frame.op >= 0 ? Qt::DashLine : Qt::SolidLine));
        painter.setBrush(isPartition(frame) ? QBrush(theme.wash(colour, 0.1)) : QBrush(Qt::NoBrush));
        painter.drawRoundedRect(scene.frameRect(index) & area.adjusted(-64, -64, 64, 64), 10, 10);
    }

    /// The frames whose tops have scrolled away are named on one line at the top of the view.
    void paintFrameTitles(const std::vector<int>& frames) const {
        QStringList above;
        for (const int index : frames) {
            const Diagram::Frame& frame = scene.diagram().frames[index];
            const QRectF rect = scene.frameRect(index);
            if (!rect.intersects(area)) continue;
            if (rect.top() + 4 < area.top()) {
                above << QString::fromStdString(frame.title);
                continue;
            }
            QRectF line(std::max(rect.left(), area.left()) + 10, rect.top() + 5, rect.width(), kLabelHeight);
            if (!frame.fold.empty()) {
                paintSymbol(painter, "down", {line.left() - 2, line.top() + 1, 16, 16}, frameColour(frame));
                line.setLeft(line.left() + 17);
            }
            write(line, QString::fromStdString(frame.title), style.smallBold, frameColour(frame));
        }
        if (above.empty()) return;
        const QRectF line(area.left(), area.top() - 1, area.width(), 25 / zoom);
        const QString path =
            QFontMetricsF(style.smallBold).elidedText(above.join("  ›  "), Qt::ElideMiddle, line.width() * zoom - 28);
        painter.fillRect(line, theme.gutter);
        writeUnscaled(line.adjusted(12 / zoom, 0, 0, 0), path, style.smallBold, theme.faintText);
    }

    /// Beside the graph: partitions on the left, and on the right the innermost modules that have room for a label.
    void paintSummaries(const std::vector<int>& frames) const {
        const auto& all = scene.diagram().frames;
        const double least = kLabelHeight / zoom, gap = 10 / zoom;
        std::set<int> haveLabelledParts;
        double floors[2] = {INFINITY, INFINITY};
        for (auto index = frames.rbegin(); index != frames.rend(); ++index) {
            const Diagram::Frame& frame = all[*index];
            const QRectF rect = scene.frameRect(*index) & area;
            if (rect.height() < least || frame.op >= 0) continue;
            haveLabelledParts.insert(frame.parent);
            const bool isLeft = isPartition(frame);
            const double top = rect.center().y() - least / 2;
            if ((!isLeft && haveLabelledParts.contains(*index)) || top + least > floors[isLeft ? 0 : 1] + 1) continue;
            floors[isLeft ? 0 : 1] = top;
            const double edge =
                isLeft ? rect.left() - gap : std::min(scene.bounds().right(), area.right() - 20 * gap) + gap;
            painter.setPen(QPen(theme.wash(frameColour(frame), 0.6), 0));
            painter.drawLine(QLineF(edge, rect.top(), edge, rect.bottom()));
            const QRectF line = isLeft ? QRectF(area.left(), top, edge - gap - area.left(), least)
                                       : QRectF(edge + gap, top, area.right() - edge - gap, least);
            writeUnscaled(line, QString::fromStdString(frame.title), style.smallBold, frameColour(frame),
                          isLeft ? Qt::AlignRight : Qt::AlignLeft);
        }
    }

    bool touchesSelection(int index) const {
        const Diagram::Arrow& arrow = scene.diagram().arrows[index];
        return arrow.from == highlights.selectedBox || arrow.to == highlights.selectedBox;
    }

    void paintArrow(int index, bool selected) const {
        const layout::Route& route = scene.placement().arrows[index];
        if ((route.back().y - route.front().y) * zoom < 2) return;
        const QColor colour = selected ? theme.selection : theme.wire;
        fadeUnless(isTraced(scene.diagram().arrows[index].from) && isTraced(scene.diagram().arrows[index].to));
        QPainterPath path;
        for (size_t i = 1; i < route.size(); ++i) {
            const QPointF from(route[i - 1].x, route[i - 1].y),
                to(route[i].x, route[i].y - (i + 1 == route.size() ? kHeadLength : 0));
            if (to.y() < area.top() || from.y() > area.bottom() || from == to) continue;
            if (path.isEmpty() || path.currentPosition() != from) path.moveTo(from);
            const double middle = (from.y() + to.y()) / 2;
            if (from.x() == to.x() || overview) path.lineTo(to);
            else path.cubicTo({from.x(), middle}, {to.x(), middle}, to);
        }
        painter.strokePath(path, QPen(colour, overview ? 0 : (selected ? 1.8 : 1.2)));
        if (overview) return;
        const QPointF tip(route.back().x, route.back().y);
        painter.setPen(Qt::NoPen);
        painter.setBrush(colour);
        painter.drawPolygon(QPolygonF({tip, tip + QPointF(-3.5, -kHeadLength), tip + QPointF(3.5, -kHeadLength)}));
    }

    void paintLoop(size_t index) const {
        const layout::Route& route = scene.placement().loops[index];
        const Diagram::Arrow& loop = scene.diagram().loops[index];
        const auto [top, bottom] = std::minmax(route[1].y, route[2].y);
        if (bottom < area.top() || top > area.bottom()) return;
        const bool selected = loop.from == highlights.selectedBox || loop.to == highlights.selectedBox;
        const QColor colour = selected ? theme.selection : theme.shared;
        const double lane = route[1].x, outwards = lane > route[0].x ? 1 : -1, bend = std::min(8.0, (bottom - top) / 2);
        const double onwards = route[2].y < route[1].y ? -bend : bend;
        const QPointF tip(route[3].x, route[3].y), back(outwards * kHeadLength, 0);
        QPainterPath path({route[0].x, route[0].y});
        path.lineTo(lane - outwards * bend, route[1].y);
        path.quadTo({lane, route[1].y}, {lane, route[1].y + onwards});
        path.lineTo(lane, route[2].y - onwards);
        path.quadTo({lane, route[2].y}, {lane - outwards * bend, route[2].y});
        path.lineTo(tip + back);
        fadeUnless(isTraced(loop.from) && isTraced(loop.to));
        painter.strokePath(path, QPen(colour, overview ? 0 : (selected ? 1.8 : 1.2)));
        if (overview) return;
        painter.setPen(Qt::NoPen);
        painter.setBrush(colour);
        painter.drawPolygon(QPolygonF({tip, tip + back + QPointF(0, -3.5), tip + back + QPointF(0, 3.5)}));
        if (zoom >= kDetailZoom && loop.from != loop.to)
            write(QRectF(tip.x() + (outwards > 0 ? 10 : -110), tip.y() - 17, 100, 14),
                  QString::fromStdString(loop.label), style.small, colour,
                  outwards > 0 ? Qt::AlignLeft : Qt::AlignRight);
    }

    void paintLabel(const Scene::Label& label) const {
        constexpr double kWidth = 200;
        const QRectF rect(label.anchor.x() + (label.onLeft ? -kWidth - 9 : 9), label.anchor.y() + 6, kWidth, 14);
        write(rect, QString::fromStdString(scene.diagram().arrows[label.arrow].label), style.small, theme.faintText,
              label.onLeft ? Qt::AlignRight : Qt::AlignLeft);
    }
};

} // namespace

void paintScene(QPainter& painter, const Scene& scene, const QRectF& area, const Theme& theme, const SceneStyle& style,
                const Highlights& highlights) {
    ScenePainter{{painter, scene, theme, style, highlights, painter.transform().m11()}, area}.paint();
}

} // namespace dg
