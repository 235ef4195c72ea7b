#include "views/panels/trade_off_plot.h"

#include "engine/report/tuning_reports.h"
#include "engine/support/text.h"
#include "views/look/style.h"
#include "views/look/theme.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>

namespace dg {
namespace {

/// An exact program would flatten all the others.
constexpr double kHighestPlottedDb = 90;

bool standsOut(const TuningPoint& point) {
    return point.isTradeOff || point.isUsers || point.isBestForTarget || point.isConfirmed();
}

Range paddedRange(const Floats& values, double leastWidth) {
    const auto [lowest, highest] = std::ranges::minmax(values);
    const double margin = std::max(0.1 * (highest - lowest), (leastWidth - (highest - lowest)) / 2);
    return {static_cast<float>(lowest - margin), static_cast<float>(highest + margin)};
}

/// 1, 2 or 5 times a power of ten.
double roundStep(double least) {
    const double power = std::pow(10, std::floor(std::log10(least)));
    for (const double factor : {1, 2, 5})
        if (factor * power >= least) return factor * power;
    return 10 * power;
}

Floats timeTicks(double lowest, double highest) {
    const bool isNarrow = highest < 8 * lowest;
    const double step = roundStep((highest - lowest) / 7);
    Floats ticks;
    for (double tick = isNarrow ? step * std::ceil(lowest / step) : roundStep(lowest); tick <= highest;
         tick = isNarrow ? tick + step : roundStep(tick * (highest > 1000 * lowest ? 9 : 1.5)))
        ticks.push_back(tick);
    return ticks;
}

/// Filled once it is confirmed.
void paintDot(QPainter& painter, const QPointF& centre, double radius, const QColor& colour, bool isFilled,
              const Theme& theme) {
    painter.setPen(QPen(colour, 1.4));
    painter.setBrush(isFilled ? colour : theme.background);
    painter.drawEllipse(centre, radius, radius);
}

QColor colourOf(const TuningPoint& point, const Theme& theme) {
    if (!point.fits) return theme.cpu;
    return point.unmet.empty() ? theme.added : theme.selection;
}

} // namespace

TradeOffPlot::TradeOffPlot(Document& document) : m_document(document) {
    setObjectName("tradeOffs");
    setAccessibleName(tr("Accuracy against time, for each recipe"));
    setAccessibleDescription(tr("Left and Right go through the best trade-offs, and Enter applies one."));
    setMinimumHeight(8 * fontMetrics().height());
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    connect(&document.tuner(), &TuningRun::changed, this, &TradeOffPlot::followTuning);
    connect(&document, &Document::recipeChanged, this, [this] { point(m_pointed); });
}

void TradeOffPlot::followTuning() {
    const auto before = std::exchange(m_tuning, m_document.tuner().tuning());
    if (!m_tuning) return point(std::nullopt);

    Floats times, decibels;
    for (const TuningPoint& each : m_tuning->points) {
        if (!standsOut(each)) continue;
        times.push_back(std::log(each.time));
        decibels.push_back(std::min(each.sqnrDb, kHighestPlottedDb));
    }
    if (const TuningPoint& best = m_tuning->best(); best.recipe.maxMs > 0 && best.cost.ms)
        times.push_back(std::log(best.recipe.maxMs));
    if (m_tuning->neededDb) decibels.push_back(std::min(*m_tuning->neededDb, kHighestPlottedDb));
    m_times = paddedRange(times, 0.2);
    m_decibels = paddedRange(decibels, 6);

    const auto isPointed = [&](const TuningPoint& each) {
        return m_pointed && each.recipe == before->points[*m_pointed].recipe;
    };
    const auto same = std::ranges::find_if(m_tuning->points, isPointed);
    point(same == m_tuning->points.end() ? std::nullopt : std::optional<size_t>(same - m_tuning->points.begin()));
}

void TradeOffPlot::point(std::optional<size_t> index) {
    m_pointed = index;
    update();
    emit currentChanged();
}

size_t TradeOffPlot::currentIndex() const {
    if (m_pointed) return *m_pointed;
    for (size_t i = 0; i < m_tuning->points.size(); ++i)
        if (!m_tuning->points[i].edits.empty() && m_document.tuner().isApplied(m_tuning->points[i])) return i;
    return m_tuning->bestIndex;
}

QRectF TradeOffPlot::area() const {
    const int line = fontMetrics().height();
    return QRectF(rect()).adjusted(fontMetrics().horizontalAdvance("−20 dB") + 12, line + 6, -12, -line - 6);
}

double TradeOffPlot::xOf(double time) const {
    return area().left() + area().width() * (std::log(time) - m_times.min) / (m_times.max - m_times.min);
}

double TradeOffPlot::yOf(double sqnrDb) const {
    return area().bottom() -
           area().height() * (std::min(sqnrDb, kHighestPlottedDb) - m_decibels.min) / (m_decibels.max - m_decibels.min);
}

QPointF TradeOffPlot::positionOf(const TuningPoint& point) const { return {xOf(point.time), yOf(point.sqnrDb)}; }

std::optional<size_t> TradeOffPlot::indexAt(const QPointF& position) const {
    constexpr double kReach = 10, kHeadStart = 3;
    std::optional<size_t> nearest;
    double least = kReach;
    for (size_t i = 0; m_tuning && i < m_tuning->points.size(); ++i) {
        const TuningPoint& each = m_tuning->points[i];
        // Of a cluster, the one that is drawn on top.
        const int weight = (standsOut(each) ? 1 : 0) + (each.isConfirmed() ? 1 : 0) + (each.isBestForTarget ? 1 : 0);
        const double distance = QLineF(position, positionOf(each)).length() - kHeadStart * weight;
        if (distance < least && area().contains(positionOf(each))) std::tie(nearest, least) = std::pair(i, distance);
    }
    return nearest;
}

void TradeOffPlot::mouseMoveEvent(QMouseEvent* event) {
    const std::optional<size_t> index = indexAt(event->position());
    setCursor(index ? Qt::PointingHandCursor : Qt::ArrowCursor);
    if (index != m_pointed) point(index);
}

void TradeOffPlot::mousePressEvent(QMouseEvent* event) {
    const std::optional<size_t> index = indexAt(event->position());
    if (index && event->button() == Qt::LeftButton) m_document.tuner().apply(m_tuning->points[*index]);
}

void TradeOffPlot::leaveEvent(QEvent*) { point(std::nullopt); }

void TradeOffPlot::keyPressEvent(QKeyEvent* event) {
    const int key = event->key();
    if (m_tuning && (key == Qt::Key_Return || key == Qt::Key_Enter))
        return m_document.tuner().apply(m_tuning->points[currentIndex()]);
    if (!m_tuning || (key != Qt::Key_Left && key != Qt::Key_Right)) return QWidget::keyPressEvent(event);

    const double direction = key == Qt::Key_Right ? 1 : -1;
    const auto placeOf = [&](size_t i) {
        return std::pair(direction * m_tuning->points[i].time, direction * static_cast<double>(i));
    };
    std::optional<size_t> next;
    const size_t current = currentIndex();
    for (size_t i = 0; i < m_tuning->points.size(); ++i)
        if (standsOut(m_tuning->points[i]) && placeOf(i) > placeOf(current) && (!next || placeOf(i) < placeOf(*next)))
            next = i;
    if (next) point(next);
}

void TradeOffPlot::paintEvent(QPaintEvent*) {
    const Theme theme(palette());
    QPainter painter(this);
    painter.fillRect(rect(), theme.background);
    if (!m_tuning) {
        painter.setPen(theme.faintText);
        painter.drawText(rect().adjusted(40, 0, -40, 0), Qt::AlignCenter | Qt::TextWordWrap,
                         tr("Say what you need above, and press Tune. Each recipe that is tried becomes a point here, "
                            "and a click applies it. Your own pins and cures are kept."));
        return;
    }
    painter.setFont(weighted(font(), QFont::Normal, 0.9));
    paintGoals(painter, theme);
    paintAxes(painter, theme);
    painter.setRenderHint(QPainter::Antialiasing);
    paintPoints(painter, theme);
    paintLabels(painter, theme);
    paintLegend(painter, theme);
}

void TradeOffPlot::paintAxes(QPainter& painter, const Theme& theme) const {
    const QRectF plot = area();
    QColor grid = theme.text;
    grid.setAlphaF(0.08F);
    painter.setPen(theme.faintText);
    const double step = roundStep((m_decibels.max - m_decibels.min) / (plot.height() / 32));
    for (double db = step * std::ceil(m_decibels.min / step); db <= std::min<double>(m_decibels.max, kHighestPlottedDb);
         db += step) {
        painter.fillRect(QRectF(plot.left(), yOf(db), plot.width(), 1), grid);
        painter.drawText(QRectF(0, yOf(db) - 8, plot.left() - 6, 16), Qt::AlignRight | Qt::AlignVCenter,
                         tr("%1 dB").arg(db + 0.0));
    }
    const QRectF below(plot.left(), plot.bottom(), plot.width(), height() - plot.bottom());
    if (!m_tuning->best().cost.ms)
        return painter.drawText(below, Qt::AlignCenter,
                                tr("more work →   (this target is no particular chip, so its time is unknown)"));
    for (const double ms : timeTicks(std::exp(m_times.min), std::exp(m_times.max))) {
        painter.fillRect(QRectF(xOf(ms), plot.top(), 1, plot.height()), grid);
        painter.drawText(QRectF(xOf(ms) - 40, below.top(), 80, below.height()), Qt::AlignCenter, tr("%1 ms").arg(ms));
    }
}

void TradeOffPlot::paintGoals(QPainter& painter, const Theme& theme) const {
    const TuningPoint& best = m_tuning->best();
    const bool hasTimeBudget = best.recipe.maxMs > 0 && best.cost.ms;
    if (!hasTimeBudget && !m_tuning->neededDb) return;
    QRectF wanted = area();
    if (hasTimeBudget) wanted.setRight(xOf(best.recipe.maxMs));
    if (m_tuning->neededDb) wanted.setBottom(yOf(*m_tuning->neededDb));
    painter.fillRect(wanted, theme.wash(theme.added, 0.09));

    painter.setPen(QPen(theme.added, 1, Qt::DashLine));
    const QRectF inside = wanted.adjusted(5, 2, -5, -2);
    if (hasTimeBudget) {
        painter.drawLine(QLineF(wanted.right(), area().top(), wanted.right(), area().bottom()));
        painter.drawText(inside, Qt::AlignTop | Qt::AlignRight | Qt::TextDontClip, tr("time budget"));
    }
    if (m_tuning->neededDb) {
        painter.drawLine(QLineF(area().left(), wanted.bottom(), area().right(), wanted.bottom()));
        painter.drawText(inside, Qt::AlignBottom | Qt::AlignLeft | Qt::TextDontClip, tr("≈ accuracy goal"));
    }
}

void TradeOffPlot::paintPoints(QPainter& painter, const Theme& theme) const {
    const std::vector<TuningPoint>& points = m_tuning->points;
    QPolygonF front;
    painter.setPen(Qt::NoPen);
    for (const TuningPoint& each : points) {
        if (each.isTradeOff && each.recipe.target == m_tuning->best().recipe.target) front << positionOf(each);
        painter.setBrush(theme.wash(each.fits ? theme.text : theme.cpu, each.fits ? 0.22 : 0.4));
        if (area().contains(positionOf(each))) painter.drawEllipse(positionOf(each), 2, 2);
    }
    std::ranges::sort(front, {}, [](const QPointF& position) { return position.x(); });
    painter.setPen(QPen(theme.wash(theme.selection, 0.55), 1.4));
    painter.drawPolyline(front);

    for (const bool isConfirmed : {false, true})
        for (const TuningPoint& each : points)
            if (standsOut(each) && each.isConfirmed() == isConfirmed)
                paintDot(painter, positionOf(each), each.isBestForTarget ? 5.5 : (isConfirmed ? 4 : 2.6),
                         colourOf(each, theme), isConfirmed, theme);
    painter.setBrush(Qt::NoBrush);
    painter.setPen(QPen(theme.text, 1.2));
    painter.drawEllipse(positionOf(points[currentIndex()]), 9, 9);
}

/// Each goes where it covers no other, or is left out.
void TradeOffPlot::paintLabels(QPainter& painter, const Theme& theme) const {
    std::vector<size_t> choices = choicesIn(*m_tuning);
    std::ranges::stable_partition(
        choices, [&](size_t i) { return m_tuning->points[i].isBestForTarget || m_tuning->points[i].isUsers; });
    std::vector<QRectF> taken;
    for (const size_t i : choices) taken.emplace_back(positionOf(m_tuning->points[i]) - QPointF(5, 5), QSizeF(10, 10));
    for (const size_t i : choices) {
        const TuningPoint& each = m_tuning->points[i];
        QStringList words;
        if (i == m_tuning->bestIndex) words << (each.unmet.empty() ? tr("best") : tr("nearest"));
        if (each.isUsers) words << tr("yours");
        if (m_tuning->hasSeveralTargets && each.isBestForTarget) words << qt(each.recipe.target);
        words << qt(byteSize(each.cost.sramBytes));
        const QString text = words.join(" · ");
        const QSizeF size = painter.fontMetrics().size(0, text);
        for (const QPointF& offset : {QPointF(10, 2), QPointF(-10 - size.width(), -size.height() - 2),
                                      QPointF(10, -size.height() - 2), QPointF(-10 - size.width(), 2)}) {
            const QRectF box(positionOf(each) + offset, size);
            if (!area().adjusted(0, -4, 10, 4).contains(box) ||
                std::ranges::any_of(taken, [&](const QRectF& other) { return other.intersects(box); }))
                continue;
            painter.setPen(i == m_tuning->bestIndex ? theme.text : theme.faintText);
            painter.drawText(box, Qt::AlignCenter, text);
            taken.push_back(box);
            break;
        }
    }
}

void TradeOffPlot::paintLegend(QPainter& painter, const Theme& theme) const {
    std::vector<std::tuple<QString, QColor, bool>> entries{{tr("estimated"), theme.selection, false},
                                                           {tr("confirmed"), theme.selection, true},
                                                           {tr("meets the goals"), theme.added, true}};
    if (!std::ranges::all_of(m_tuning->points, &TuningPoint::fits))
        entries.emplace_back(tr("too large"), theme.cpu, true);
    const double middle = area().top() / 2;
    double right = area().right();
    for (const auto& [text, colour, isFilled] : entries) {
        const double left = right - painter.fontMetrics().horizontalAdvance(text);
        paintDot(painter, {left - 8, middle}, 3.2, colour, isFilled, theme);
        painter.setPen(theme.faintText);
        painter.drawText(QRectF(left, 0, right - left + 2, area().top()), Qt::AlignVCenter, text);
        right = left - 24;
    }
    painter.drawText(QRectF(8, 0, std::max(right - 8, 0.0), area().top()), Qt::AlignVCenter,
                     tr("SQNR on %1; sizes are SRAM").arg(qt(counted(m_tuning->searchSamples, "sample"))));
}

} // namespace dg
