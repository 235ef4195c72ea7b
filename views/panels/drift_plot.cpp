#include "views/panels/drift_plot.h"
#include "views/look/theme.h"

#include <QPainter>

#include <cmath>

namespace dg {

DriftPlot::DriftPlot(Document& document) : m_document(document) {
    setObjectName("driftPlot");
    setAccessibleName(tr("Signal-to-noise ratio over time"));
    connect(&document.runs(), &AccuracyRuns::accuracyChanged, this, qOverload<>(&QWidget::update));
}

void DriftPlot::paintEvent(QPaintEvent*) {
    constexpr double kStepDb = 10, kMostDb = 100;
    const Theme theme(palette());
    QPainter painter(this);
    painter.fillRect(rect(), theme.background);
    const auto& accuracy = m_document.runs().accuracy();
    if (!accuracy || accuracy->drift.calls() < 2) return;
    Floats decibels = accuracy->drift.decibels();
    for (double& db : decibels) db = std::isnan(db) ? 0 : std::clamp(db, 0.0, kMostDb);

    const int line = fontMetrics().height();
    const QRectF plot = QRectF(rect()).adjusted(fontMetrics().horizontalAdvance("100 dB") + 14, line, -16, -line - 8);
    const double gridDb = kStepDb * std::max(std::ceil(std::ranges::max(decibels) / kStepDb / 4), 1.0);
    const double highest = gridDb * std::max(std::ceil(std::ranges::max(decibels) / gridDb), 1.0);
    const auto yOf = [&](double db) { return plot.bottom() - plot.height() * db / highest; };
    painter.setPen(theme.faintText);
    for (double db = 0; db <= highest; db += gridDb) {
        painter.fillRect(QRectF(plot.left(), yOf(db), plot.width(), 1), theme.wash(theme.text, 0.1));
        painter.drawText(QRectF(0, yOf(db) - line / 2.0, plot.left() - 6, line), Qt::AlignRight | Qt::AlignVCenter,
                         tr("%1 dB").arg(db));
    }
    const QRectF axis(plot.left(), plot.bottom() + 4, plot.width(), line);
    painter.drawText(axis, Qt::AlignLeft, tr("Call 1"));
    painter.drawText(axis, Qt::AlignRight, tr("Call %1").arg(accuracy->drift.calls()));

    painter.setRenderHint(QPainter::Antialiasing);
    const double step = plot.width() / static_cast<double>(decibels.size() - 1);
    const auto pointOf = [&](size_t i) {
        return QPointF(plot.left() + step * static_cast<double>(i), yOf(decibels[i]));
    };
    for (size_t i = 1; i < decibels.size(); ++i) {
        painter.setPen(QPen(theme.error(std::min(decibels[i - 1], decibels[i])), 1.8, Qt::SolidLine, Qt::RoundCap));
        painter.drawLine(pointOf(i - 1), pointOf(i));
    }
}

} // namespace dg
