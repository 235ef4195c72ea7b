#include "views/canvas/box_painter.h"

#include "views/look/symbols.h"

#include <QPainter>

namespace dg {
namespace {

const char* symbolOf(Diagram::Kind kind) {
    using enum Diagram::Kind;
    switch (kind) {
    case Weighted: return "weighted";
    case Activation: return "activation";
    case Arithmetic: return "arithmetic";
    case Pooling: return "pooling";
    case Movement: return "movement";
    default: return "other";
    }
}

struct BoxPainter : Easel {
    int index;
    const Diagram::Box& box = scene.diagram().boxes[index];
    const BoxFigures& figures = highlights.figures[index];
    QRectF rect = scene.boxRect(index);
    bool isOnCpu = !box.reason.empty(), isFold = box.kind == Diagram::Kind::Fold;

    bool isAmong(const std::vector<int>& boxes) const { return std::ranges::binary_search(boxes, index); }
    std::optional<double> sqnrDb() const {
        return highlights.colouring == Colouring::OwnError ? figures.ownSqnrDb : figures.sqnrDb;
    }
    double timeShare() const { return highlights.slowestMs > 0 ? figures.ms.value_or(0) / highlights.slowestMs : 0; }

    QColor accent() const {
        if (showsError(highlights.colouring)) return sqnrDb() ? theme.error(*sqnrDb()) : theme.wire;
        if (highlights.colouring == Colouring::Time) return figures.ms ? theme.heat(timeShare()) : theme.wire;
        if (highlights.colouring == Colouring::OpKind) return theme.kind(box.kind);
        if (isOnCpu) return theme.cpu;
        return box.accepted ? theme.npu : theme.wire;
    }

    QString figure() const {
        if (style.isCompact) return {};
        if (showsError(highlights.colouring)) return sqnrDb() ? QString::fromStdString(decibels(*sqnrDb())) : "";
        return QString::fromStdString(figures.timeText());
    }

    void shape(const QRectF& where, double radius, const QBrush& fill, const QPen& edge = Qt::NoPen) const {
        painter.setPen(edge);
        painter.setBrush(fill);
        painter.drawRoundedRect(where, radius, radius);
    }

    void outline(double grow, const QBrush& fill, const QPen& edge) const {
        shape(rect.adjusted(-grow, -grow, grow, grow), (box.isPill() ? rect.height() / 2 : 7) + grow, fill, edge);
    }

    void paint() const {
        if (zoom < kSummaryZoom) return paintTick();
        if (isAmong(highlights.matches)) outline(5, theme.match, Qt::NoPen);
        if (isAmong(highlights.sharing)) outline(6, Qt::NoBrush, QPen(theme.shared, 3, Qt::DashLine));
        if (isAmong(highlights.selected)) outline(3, Qt::NoBrush, QPen(theme.selection, 2));
        else if (isAmong(highlights.related) || index == highlights.hoveredBox)
            outline(3, Qt::NoBrush, QPen(theme.selection, 1));
        box.isPill() ? paintPill() : paintCard();
        if (zoom >= kDetailZoom) paintChange();
    }

    void paintTick() const {
        QColor colour = isOnCpu ? accent() : theme.wash(accent(), 0.5);
        if (isAmong(highlights.matches)) colour = theme.match;
        if (isAmong(highlights.selected)) colour = theme.selection;
        const double grow = isOnCpu || isAmong(highlights.matches) || isAmong(highlights.selected) ? 1.5 / zoom : 0;
        painter.fillRect(rect.adjusted(-2 * grow, -grow, 2 * grow, grow), colour);
    }

    void paintPill() const {
        const bool isEnd = box.kind != Diagram::Kind::Conversion;
        const QColor colour = isEnd ? theme.background : theme.text;
        outline(0, isEnd ? theme.wash(theme.text, 0.78) : Theme::mix(theme.card, theme.shared, 0.1),
                isEnd ? QPen(Qt::NoPen) : QPen(theme.wash(theme.shared, 0.5)));
        const QString title = QString::fromStdString(box.title), text = QString::fromStdString(box.pillText());
        if (zoom < kDetailZoom) return writeUnscaled(rect, title, style.small, colour, Qt::AlignHCenter);
        const double width = QFontMetricsF(style.smallBold).horizontalAdvance(title) + 8 +
                             QFontMetricsF(style.small).horizontalAdvance(text);
        QRectF line = rect.adjusted(std::max((rect.width() - width) / 2, 10.0), 0, -8, 0);
        line.setLeft(line.left() + 8 + write(line, title, style.smallBold, colour));
        write(line, text, style.small, colour);
        const bool isTimed = highlights.colouring == Colouring::Time;
        if (isTimed || (timeShare() > 0.2 && !showsError(highlights.colouring)))
            write({rect.right() + 8, rect.top(), SceneStyle::kFigureWidth, rect.height()}, figure(), style.smallBold,
                  isTimed ? accent() : theme.text);
    }

    void paintCard() const {
        const bool isTinted = isOnCpu || highlights.colouring != Colouring::Placement;
        const QPen edge(isOnCpu ? accent() : Theme::mix(theme.outline, accent(), 0.45));
        if (isFold) shape(rect.translated(4, 4), 7, theme.card, QPen(theme.outline));
        outline(0, Theme::mix(theme.card, accent(), isTinted ? 0.11 : 0), edge);
        if (zoom < kDetailZoom)
            return writeUnscaled(rect.adjusted(8, 0, -8, 0), QString::fromStdString(box.title), style.smallBold,
                                 isOnCpu ? theme.cpu : theme.text, Qt::AlignHCenter);
        paintTile();

        QRectF head(rect.left() + SceneStyle::kTextLeft, rect.top() + SceneStyle::kMargin,
                    rect.width() - SceneStyle::kTextLeft - SceneStyle::kInset, SceneStyle::kTitleHeight);
        QRectF below(head.bottomLeft(), QPointF(head.right(), rect.bottom() - SceneStyle::kMargin));
        const double figureWidth =
            write(head, figure(), style.small, isTinted ? accent() : theme.faintText, Qt::AlignRight);
        head.setRight(head.right() - figureWidth - 6);
        head.setLeft(head.left() + 8 + write(head, QString::fromStdString(box.title), style.title, theme.text));
        if (box.name != box.title) write(head, QString::fromStdString(box.name), style.small, theme.faintText);
        if (isOnCpu) {
            painter.setFont(style.small);
            painter.setPen(theme.cpu);
            return painter.drawText(below, Qt::AlignVCenter | Qt::TextWordWrap | Qt::TextDontClip, secondLineOf(box));
        }
        write(below, secondLineOf(box), style.small, theme.faintText);
        if (isFold && box.accepted && !style.isCompact)
            paintPlacement({below.right() - 56, below.center().y() - 2.5, 56, 5});
    }

    /// The share of its ops on each side.
    void paintPlacement(const QRectF& bar) const {
        shape(bar, 2.5, theme.npu);
        if (box.cpuOps > 0)
            shape(bar.adjusted(std::min(bar.width() * (box.ops - box.cpuOps) / box.ops, bar.width() - 6), 0, 0, 0), 2.5,
                  theme.cpu);
    }

    /// A CPU op says so in letters, so that it stands out without colour.
    void paintTile() const {
        const QRectF tile(rect.left() + SceneStyle::kInset, rect.center().y() - SceneStyle::kTile / 2,
                          SceneStyle::kTile, SceneStyle::kTile);
        if (isOnCpu) {
            shape(tile.adjusted(-2, 0, 4, 0), 6, theme.cpu);
            write(tile.adjusted(-2, 0, 4, 0), "CPU", style.smallBold, theme.card, Qt::AlignHCenter);
        } else if (isFold) {
            paintSymbol(painter, "right", tile.adjusted(4, 4, -4, -4), theme.text);
        } else {
            shape(tile, 6, theme.kind(box.kind));
            paintSymbol(painter, symbolOf(box.kind), tile.adjusted(3, 3, -3, -3), theme.card);
        }
    }

    /// A sign at the box's left edge, and a tag for what the step has removed.
    void paintChange() const {
        const auto tag = [&](const QRectF& where, const QString& text, const QColor& colour) {
            shape(where, 8, colour);
            write(where, text, style.smallBold, theme.card, Qt::AlignHCenter);
        };
        if (box.change != Change::Kind::None)
            tag({rect.left() - 8, rect.top() - 7, 16, 16}, box.change == Change::Kind::Added ? "+" : "~",
                theme.change(box.change));
        if (box.removed.empty()) return;
        QString text = "− " + QString::fromStdString(box.removed.front());
        if (box.removed.size() > 1)
            text = isFold ? QString("%1 removed").arg(box.removed.size())
                          : text + QString(" and %1 more").arg(box.removed.size() - 1);
        const double width = std::min(QFontMetricsF(style.smallBold).horizontalAdvance(text) + 14,
                                      std::max(rect.width() / 2 - 10, 160.0));
        tag({rect.right() - width + 8, rect.top() - 10, width, 16}, text, theme.danger);
    }
};

} // namespace

double Easel::write(const QRectF& rect, const QString& text, const QFont& font, const QColor& colour,
                    Qt::Alignment alignment) const {
    if (text.isEmpty()) return 0;
    const QFontMetricsF metrics(font);
    const QString shown = metrics.elidedText(text, Qt::ElideRight, rect.width());
    painter.setFont(font);
    painter.setPen(colour);
    painter.drawText(rect, static_cast<int>(alignment | Qt::AlignVCenter) | Qt::TextSingleLine | Qt::TextDontClip,
                     shown);
    return metrics.horizontalAdvance(shown);
}

void Easel::writeUnscaled(const QRectF& rect, const QString& text, const QFont& font, const QColor& colour,
                          Qt::Alignment alignment) const {
    const QTransform scaled = painter.transform();
    painter.scale(1 / zoom, 1 / zoom);
    write({rect.topLeft() * zoom, rect.size() * zoom}, text, font, colour, alignment);
    painter.setTransform(scaled);
}

void paintBox(const Easel& easel, int box) { BoxPainter{easel, box}.paint(); }

} // namespace dg
