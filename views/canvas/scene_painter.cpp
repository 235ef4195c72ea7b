#include "views/canvas/scene_painter.h"

#include "engine/accuracy/error_sums.h"
#include "engine/cost/figures.h"

#include <QPainter>
#include <QPainterPath>

namespace dg {
namespace {

/// Below this zoom, text could not be read, and plain shapes are much faster.
constexpr double kOverviewZoom = 0.35;
constexpr double kRadius = 6, kHeadLength = 6;

struct ScenePainter {
    QPainter& painter;
    const Scene& scene;
    const QRectF& area;
    const Theme& theme;
    const SceneStyle& style;
    const Highlights& highlights;
    double zoom = painter.transform().m11();
    bool overview = zoom < kOverviewZoom;

    void paint() const {
        painter.setRenderHint(QPainter::Antialiasing, !overview);
        const Scene::Visible visible = scene.within(area);
        for (const int frame : visible.frames) paintFrame(frame);
        for (const bool selected : {false, true})
            for (const int arrow : visible.arrows)
                if (touchesSelection(arrow) == selected) paintArrow(arrow, selected);
        for (const int box : visible.boxes) {
            fadeUnless(isTraced(box));
            overview ? paintBlock(box) : paintBox(box);
        }
        fadeUnless(/*shown=*/true);
        for (const int frame : visible.frames) paintFrameTitle(frame);
        if (!overview)
            for (const int label : visible.labels) paintLabel(scene.labels()[label]);
    }

    static bool among(const std::vector<int>& boxes, int box) { return std::ranges::binary_search(boxes, box); }
    bool isTraced(int box) const { return highlights.traced.empty() || among(highlights.traced, box); }
    void fadeUnless(bool shown) const { painter.setOpacity(shown ? 1 : 0.22); }

    /// Returns the width that it took.
    double write(const QRectF& rect, const QString& text, const QFont& font, const QColor& colour,
                 Qt::Alignment alignment = Qt::AlignLeft) const {
        const QFontMetricsF metrics(font);
        const QString shown = metrics.elidedText(text, Qt::ElideRight, rect.width());
        painter.setFont(font);
        painter.setPen(colour);
        painter.drawText(rect, static_cast<int>(alignment | Qt::AlignVCenter) | Qt::TextSingleLine, shown);
        return metrics.horizontalAdvance(shown);
    }

    QColor frameColour(const Diagram::Frame& frame) const {
        return frame.op >= 0 || frame.partition < 0 ? theme.faintText : theme.partition(frame.partition);
    }

    void paintFrame(int index) const {
        const Diagram::Frame& frame = scene.diagram().frames[index];
        const QColor colour = frameColour(frame);
        const QRectF rect = toQt(scene.placement().frames[index]) & area.adjusted(-64, -64, 64, 64);
        painter.setPen(
            QPen(theme.wash(colour, 0.55), overview ? 0 : 1.2, frame.op >= 0 ? Qt::DashLine : Qt::SolidLine));
        painter.setBrush(theme.wash(colour, frame.op >= 0 || frame.partition < 0 ? 0.04 : 0.09));
        painter.drawRoundedRect(rect, 2 * kRadius, 2 * kRadius);
    }

    /// A partition's title stays in view while its frame does, and stays readable in the overview.
    void paintFrameTitle(int index) const {
        const Diagram::Frame& frame = scene.diagram().frames[index];
        const QRectF rect = toQt(scene.placement().frames[index]);
        const QString title = QString::fromStdString(frame.title);
        if (!overview && (frame.op >= 0 || frame.partition < 0 || rect.top() >= area.top() - 8)) {
            write({rect.left() + 12, rect.top() + 4, rect.width() - 24, 18}, title, style.smallBold,
                  frameColour(frame));
        } else if (frame.op < 0 && frame.partition >= 0 && rect.height() * zoom > 16 &&
                   rect.bottom() > area.top() + 24 / zoom) {
            painter.save();
            const QPointF corner = painter.transform().map(QPointF(rect.left(), std::max(rect.top(), area.top())));
            painter.resetTransform();
            const bool fitsBeside = corner.x() > QFontMetricsF(style.smallBold).horizontalAdvance(title) + 12;
            write({0, corner.y() + 4, corner.x() - 8, 16}, fitsBeside ? title : QString("P%1").arg(frame.partition),
                  style.smallBold, frameColour(frame), Qt::AlignRight);
            painter.restore();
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

    void paintLabel(const Scene::Label& label) const {
        constexpr double kWidth = 170;
        const QRectF rect(label.anchor.x() + (label.onLeft ? -kWidth - 9 : 9), label.anchor.y() + 4, kWidth, 14);
        write(rect, QString::fromStdString(scene.diagram().arrows[label.arrow].label), style.small, theme.faintText,
              label.onLeft ? Qt::AlignRight : Qt::AlignLeft);
    }

    QColor accentOf(int index) const {
        const Diagram::Box& box = scene.diagram().boxes[index];
        if (showsError(highlights.colouring))
            return highlights.sqnrDb.contains(index) ? theme.error(highlights.sqnrDb.at(index)) : theme.outline;
        if (highlights.colouring == Colouring::Time)
            return highlights.times.contains(index) ? theme.heat(highlights.times.at(index).share) : theme.outline;
        if (highlights.colouring == Colouring::Placement && !box.reason.empty()) return theme.cpu;
        if (highlights.colouring == Colouring::Placement && box.accepted) return theme.partition(box.partition);
        return theme.kind(box.kind);
    }

    QString timeLabel(int index) const {
        const BoxTime& time = highlights.times.at(index);
        return QString::fromStdString((time.isMeasured ? "" : "≈ ") + milliseconds(time.ms));
    }

    bool isMatch(int index) const { return among(highlights.matches, index); }

    /// A sign at the box's left edge, and a tag for each side of the step's changes.
    void paintChange(const Diagram::Box& box, const QRectF& rect) const {
        const auto tag = [&](const QRectF& where, const QString& text, const QColor& colour) {
            painter.setPen(Qt::NoPen);
            painter.setBrush(colour);
            painter.drawRoundedRect(where, 7, 7);
            write(where, text, style.smallBold, theme.background, Qt::AlignHCenter);
        };
        if (box.change != Change::Kind::None)
            tag({rect.left() - 8, rect.top() - 6, 15, 15}, box.change == Change::Kind::Added ? "+" : "~",
                theme.change(box.change));
        if (box.removed.empty()) return;
        QString text = "− " + QString::fromStdString(box.removed.front());
        if (box.removed.size() > 1) text += QString(" and %1 more").arg(box.removed.size() - 1);
        const double width = std::min(QFontMetricsF(style.smallBold).horizontalAdvance(text) + 14, 220.0);
        tag({rect.right() - width + 6, rect.top() - 9, width, 15}, text, theme.danger);
    }

    void paintBlock(int index) const {
        const bool marked = among(highlights.selected, index) || isMatch(index),
                   onCpu = !scene.diagram().boxes[index].reason.empty();
        QColor colour = onCpu ? accentOf(index) : theme.wash(accentOf(index), 0.55);
        if (marked) colour = among(highlights.selected, index) ? theme.selection : theme.match;
        const double grow = marked || onCpu ? 1.5 / zoom : 0;
        painter.fillRect(scene.boxRect(index).adjusted(-2 * grow, -grow, 2 * grow, grow), colour);
    }

    /// CPU ops have cut corners, so that they stand out without colour.
    static QPainterPath outlineOf(const Diagram::Box& box, const QRectF& rect, double grow) {
        const QRectF r = rect.adjusted(-grow, -grow, grow, grow);
        QPainterPath path;
        if (box.reason.empty()) {
            const double radius = box.isPill() ? r.height() / 2 : kRadius + grow;
            path.addRoundedRect(r, radius, radius);
            return path;
        }
        const double cut = 8 + grow / 2;
        path.addPolygon(QPolygonF({{r.left() + cut, r.top()},
                                   {r.right() - cut, r.top()},
                                   {r.right(), r.top() + cut},
                                   {r.right(), r.bottom() - cut},
                                   {r.right() - cut, r.bottom()},
                                   {r.left() + cut, r.bottom()},
                                   {r.left(), r.bottom() - cut},
                                   {r.left(), r.top() + cut}}));
        path.closeSubpath();
        return path;
    }

    void paintBox(int index) const {
        const Diagram::Box& box = scene.diagram().boxes[index];
        const QRectF rect = scene.boxRect(index);
        if (!rect.intersects(area)) return;
        const QColor accent = accentOf(index);
        const bool onCpu = !box.reason.empty(), isEnd = box.isPill() && box.kind != Diagram::Kind::Conversion;
        const QPainterPath outline = outlineOf(box, rect, 0);
        if (isMatch(index)) painter.fillPath(outlineOf(box, rect, 5), theme.match);
        if (among(highlights.sharing, index))
            painter.strokePath(outlineOf(box, rect, 6), QPen(theme.shared, 3, Qt::DashLine));
        if (among(highlights.selected, index))
            painter.strokePath(outlineOf(box, rect, 2.5), QPen(theme.selection, 2.2));
        else if (among(highlights.related, index))
            painter.strokePath(outlineOf(box, rect, 2.5), QPen(theme.selection, 1));

        if (box.isPill()) {
            painter.fillPath(outline, isEnd ? theme.wash(theme.text, 0.78) : theme.wash(theme.text, 0.07));
            if (!isEnd) painter.strokePath(outline, QPen(theme.outline, 1));
            if (highlights.times.contains(index)) paintPillTime(index, outline, rect);
            paintPillText(box, rect, isEnd ? theme.background : theme.text);
            return paintChange(box, rect);
        }
        const bool tinted = onCpu || highlights.colouring != Colouring::Placement || !box.accepted;
        painter.fillPath(outline, Theme::mix(theme.card, accent, tinted ? 0.1 : 0));
        painter.strokePath(outline, QPen(onCpu ? accent : Theme::mix(theme.card, accent, 0.6), onCpu ? 1.8 : 1));
        paintBoxText(index,
                     rect.adjusted(SceneStyle::kInset, SceneStyle::kMargin, -SceneStyle::kInset, -SceneStyle::kMargin));
        paintChange(box, rect);
    }

    /// A pill has no room for it inside.
    void paintPillTime(int index, const QPainterPath& outline, const QRectF& rect) const {
        painter.strokePath(outline, QPen(accentOf(index), 1.8));
        write({rect.right() + 6, rect.top(), 90, rect.height()}, timeLabel(index), style.smallBold, accentOf(index));
    }

    void paintPillText(const Diagram::Box& box, const QRectF& rect, const QColor& colour) const {
        const QString title = QString::fromStdString(box.title), text = QString::fromStdString(box.pillText());
        const double width = QFontMetricsF(style.smallBold).horizontalAdvance(title) + 8 +
                             QFontMetricsF(style.small).horizontalAdvance(text);
        QRectF line = rect.adjusted(std::max((rect.width() - width) / 2, 10.0), 0, -8, 0);
        line.setLeft(line.left() + 8 + write(line, title, style.smallBold, colour));
        write(line, text, style.small, colour);
    }

    void paintBoxText(int index, const QRectF& inside) const {
        const Diagram::Box& box = scene.diagram().boxes[index];
        QRectF head(inside.topLeft(), QSizeF(inside.width(), SceneStyle::kTitleHeight));
        if (box.foldedCluster) {
            painter.setPen(Qt::NoPen);
            painter.setBrush(theme.wire);
            const QPointF middle(head.right() - 3, head.center().y());
            painter.drawPolygon(QPolygonF({middle + QPointF(-2, -4), middle + QPointF(3, 0), middle + QPointF(-2, 4)}));
            head.setRight(head.right() - SceneStyle::kMarkWidth);
        }
        if (!box.reason.empty()) {
            const QRectF badge(head.right() - SceneStyle::kBadgeWidth, head.top() + 2, SceneStyle::kBadgeWidth,
                               head.height() - 4);
            painter.setPen(Qt::NoPen);
            painter.setBrush(theme.cpu);
            painter.drawRoundedRect(badge, 3, 3);
            write(badge, "CPU", style.smallBold, theme.background, Qt::AlignHCenter);
            head.setRight(badge.left() - 6);
        }
        head.setLeft(head.left() + 8 + write(head, QString::fromStdString(box.title), style.title, theme.text));
        if (showsError(highlights.colouring) && highlights.sqnrDb.contains(index))
            write(head, QString::fromStdString(decibels(highlights.sqnrDb.at(index))), style.smallBold, accentOf(index),
                  Qt::AlignRight);
        else if (highlights.times.contains(index))
            write(head, timeLabel(index), style.smallBold, accentOf(index), Qt::AlignRight);
        else if (box.name != box.title)
            write(head, QString::fromStdString(box.name), style.small, theme.faintText, Qt::AlignRight);

        QRectF line(inside.left(), head.bottom(), inside.width(), SceneStyle::kLineHeight);
        for (const auto& [text, colour] : {std::pair(&box.detail, theme.faintText), {&box.reason, theme.cpu}}) {
            if (text->empty()) continue;
            write(line, QString::fromStdString(*text), style.small, colour);
            line.translate(0, SceneStyle::kLineHeight);
        }
    }
};

} // namespace

void paintScene(QPainter& painter, const Scene& scene, const QRectF& area, const Theme& theme, const SceneStyle& style,
                const Highlights& highlights) {
    ScenePainter{painter, scene, area, theme, style, highlights}.paint();
}

} // namespace dg
