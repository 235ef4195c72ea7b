#include "views/panels/range_picture.h"

#include "views/look/style.h"
#include "views/look/theme.h"

#include <QKeyEvent>
#include <QPainter>

#include <cmath>

namespace dg {
namespace {

constexpr double kRulerHeight = 8;

} // namespace

RangePicture::RangePicture() {
    setObjectName("rangePicture");
    setAccessibleName(tr("The tensor's values, and its range"));
    setToolTip(tr("The values are counted on a log scale. Drag an end of the range. Left and Right move it too, and "
                  "Space takes the other end."));
    setFocusPolicy(Qt::StrongFocus);
    setCursor(Qt::SizeHorCursor);
    setMinimumHeight(7 * fontMetrics().height());
}

void RangePicture::setValues(std::shared_ptr<const LayerValues> values) {
    m_values = std::move(values);
    setRange(m_values ? m_values->chosen : Range());
}

void RangePicture::setBits(std::optional<int> bits) {
    m_bits = bits;
    setRange(m_range);
}

void RangePicture::setRange(Range range) {
    m_range = range;
    m_trial = m_values ? std::optional(tryRange(*m_values, range, m_bits)) : std::nullopt;
    update();
    emit tried();
}

QRectF RangePicture::plotRect() const { return QRectF(rect()).adjusted(4, fontMetrics().height() + 6, -4, -2); }
double RangePicture::axisY() const { return plotRect().top() + 0.62 * plotRect().height(); }

double RangePicture::xOf(double value) const {
    const Range shown = m_values->shown;
    return plotRect().left() + plotRect().width() * (value - shown.min) / (shown.max - shown.min);
}

/// A range holds zero, and at least one of the bars.
void RangePicture::moveEnd(double value) {
    const Range shown = m_values->shown;
    const bool isTop = m_movingEnd == &Range::max;
    Range range = m_range;
    range.*m_movingEnd = std::clamp(static_cast<float>(value), isTop ? 0 : shown.min, isTop ? shown.max : 0);
    if (m_values->encoding.symmetric) range = {-std::abs(range.*m_movingEnd), std::abs(range.*m_movingEnd)};
    if (range.max - range.min >= (shown.max - shown.min) / LayerValues::kBins) setRange(range);
}

void RangePicture::mousePressEvent(QMouseEvent* event) {
    if (!m_values) return;
    m_movingEnd = event->position().x() < xOf((m_range.min + m_range.max) / 2) ? &Range::min : &Range::max;
    mouseMoveEvent(event);
}

void RangePicture::mouseMoveEvent(QMouseEvent* event) {
    if (!m_values) return;
    const double share = (event->position().x() - plotRect().left()) / plotRect().width();
    moveEnd(std::lerp(double{m_values->shown.min}, double{m_values->shown.max}, share));
}

void RangePicture::keyPressEvent(QKeyEvent* event) {
    if (!m_values) return QWidget::keyPressEvent(event);
    const double step = (m_values->shown.max - m_values->shown.min) / LayerValues::kBins;
    if (event->key() == Qt::Key_Left) moveEnd(m_range.*m_movingEnd - step);
    else if (event->key() == Qt::Key_Right) moveEnd(m_range.*m_movingEnd + step);
    else if (event->key() == Qt::Key_Space) m_movingEnd = m_movingEnd == &Range::max ? &Range::min : &Range::max;
    else QWidget::keyPressEvent(event);
    update();
}

void RangePicture::paintBars(QPainter& painter) const {
    const Theme theme(palette());
    const QRectF plot = plotRect();
    const double width = plot.width() / LayerValues::kBins, below = axisY() + kRulerHeight;
    // On a log scale, because the rare values are the ones that set a range.
    const double most = std::log1p(static_cast<double>(std::ranges::max(m_values->counts)));
    const double worst = std::max(std::ranges::max(m_trial->errors), 1e-300);
    for (int bin = 0; bin < LayerValues::kBins; ++bin) {
        const double left = plot.left() + bin * width;
        const bool isClipped = left + width < xOf(m_trial->covered.min) || left > xOf(m_trial->covered.max);
        const double height = (axisY() - plot.top()) * std::log1p(static_cast<double>(m_values->counts[bin])) / most;
        const double depth = (plot.bottom() - below) * m_trial->errors[bin] / worst;
        painter.fillRect(QRectF(left, axisY() - height, width - 1, height), isClipped ? theme.danger : theme.npu);
        painter.fillRect(QRectF(left, below, width - 1, depth), isClipped ? theme.danger : theme.cpu);
    }
    painter.setPen(theme.faintText);
    painter.drawText(plot, Qt::AlignRight | Qt::AlignTop, tr("values"));
    painter.drawText(plot, Qt::AlignRight | Qt::AlignBottom, tr("error"));
}

/// A tick for each code, or a band once they are too close to be told apart.
void RangePicture::paintCodes(QPainter& painter) const {
    const Theme theme(palette());
    const double left = xOf(m_trial->covered.min), right = xOf(m_trial->covered.max);
    const int64_t steps = m_trial->quant.max - m_trial->quant.min;
    const double spacing = (right - left) / static_cast<double>(steps);
    if (spacing < 1.5)
        return painter.fillRect(QRectF(left, axisY() + 1, right - left, kRulerHeight - 2), theme.selection);
    painter.setPen(QPen(theme.selection, std::min(spacing / 2, 2.0), Qt::SolidLine, Qt::FlatCap));
    for (int64_t step = 0; step <= steps; ++step) {
        const double x = left + spacing * static_cast<double>(step);
        painter.drawLine(QLineF(x, axisY() + 1, x, axisY() + kRulerHeight - 1));
    }
}

void RangePicture::paintHandle(QPainter& painter, float Range::* end) const {
    const Theme theme(palette());
    const double x = xOf(m_trial->covered.*end);
    painter.setPen(QPen(theme.selection, hasFocus() && end == m_movingEnd ? 2.5 : 1.5));
    painter.drawLine(QLineF(x, plotRect().top() - 4, x, plotRect().bottom()));
    const QString text = QString::number(m_trial->covered.*end, 'g', 3);
    QRectF grip(0, 1, fontMetrics().horizontalAdvance(text) + 14, fontMetrics().height() + 2);
    const double left = end == &Range::max ? x - 6 : x + 6 - grip.width();
    grip.moveLeft(std::clamp(left, 0.0, std::max(width() - grip.width(), 0.0)));
    paintRounded(painter, grip, theme.selection, Qt::transparent);
    painter.setPen(theme.card);
    painter.drawText(grip, Qt::AlignCenter, text);
}

void RangePicture::paintEvent(QPaintEvent*) {
    if (!m_trial) return;
    const Theme theme(palette());
    QPainter painter(this);
    const QRectF plot = plotRect();
    painter.fillRect(
        QRectF(QPointF(xOf(m_trial->covered.min), plot.top()), QPointF(xOf(m_trial->covered.max), plot.bottom())),
        Theme::mix(theme.card, theme.selection, 0.08));
    paintBars(painter);
    painter.setRenderHint(QPainter::Antialiasing);
    paintCodes(painter);
    paintHandle(painter, &Range::min);
    paintHandle(painter, &Range::max);
}

} // namespace dg
