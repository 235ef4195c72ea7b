#include "views/panels/accuracy_charts.h"
#include "engine/report/accuracy_tables.h"

#include <QCoreApplication>
#include <QPainter>

#include <cmath>

namespace dg {
namespace {

constexpr double kWidth = 272, kHeight = 64, kCaptionHeight = 16;

/// A plot with a line of text under it.
class Chart {
public:
    Chart(double pixelRatio, const Theme& theme, QFont font)
        : m_image((QSizeF(kWidth, kHeight + kCaptionHeight) * pixelRatio).toSize(),
                  QImage::Format_ARGB32_Premultiplied) {
        m_image.setDevicePixelRatio(pixelRatio);
        m_image.fill(Qt::transparent);
        painter.begin(&m_image);
        font.setPointSizeF(font.pointSizeF() * 0.93);
        painter.setFont(font);
        painter.fillRect(QRectF(0, 0, kWidth, kHeight), theme.wash(theme.text, 0.04));
    }

    void caption(const std::vector<std::pair<QString, QColor>>& parts) {
        for (double left = 0; const auto& [text, colour] : parts) {
            painter.setPen(colour);
            painter.drawText(QRectF(left, kHeight, kWidth, kCaptionHeight), Qt::AlignVCenter, text);
            left += painter.fontMetrics().horizontalAdvance(text) + 10;
        }
    }

    QImage finish() {
        painter.end();
        return m_image;
    }

private:
    QImage m_image;

public:
    QPainter painter;
};

QString tr(const char* text) { return QCoreApplication::translate("Inspector", text); }

} // namespace

QImage overlayImage(const LayerAccuracy& layer, double pixelRatio, const Theme& theme, const QFont& font) {
    const HistogramOverlay overlay(layer);
    Chart chart(pixelRatio, theme, font);
    // On a log scale, because the rare values are the ones that set a range.
    const double most =
        std::log1p(std::max({std::ranges::max(overlay.inFloat), std::ranges::max(overlay.inProgram), 1.0F}));
    const auto top = [&](float count) { return kHeight - (kHeight - 3) * std::log1p(count) / most; };
    const double width = kWidth / static_cast<double>(overlay.inFloat.size());
    QPolygonF outline;
    for (size_t bin = 0; bin < overlay.inFloat.size(); ++bin) {
        const double left = static_cast<double>(bin) * width;
        chart.painter.fillRect(QRectF(QPointF(left, top(overlay.inFloat[bin])), QPointF(left + width, kHeight)),
                               theme.wash(theme.text, 0.25));
        outline << QPointF(left, top(overlay.inProgram[bin])) << QPointF(left + width, top(overlay.inProgram[bin]));
    }
    chart.painter.setRenderHint(QPainter::Antialiasing);
    chart.painter.setPen(QPen(theme.selection, 1.3));
    chart.painter.drawPolyline(outline);
    chart.painter.setPen(QPen(theme.cpu, 1.5, Qt::DashLine));
    if (overlay.codes) {
        for (const float end : {overlay.codes->min, overlay.codes->max}) {
            const double x = 1 + (kWidth - 2) * (end - overlay.range.min) / (overlay.range.max - overlay.range.min);
            chart.painter.drawLine(QLineF(x, 0, x, kHeight));
        }
    }
    chart.caption({{tr("▮ float"), theme.faintText},
                   {tr("— compiled"), theme.selection},
                   {overlay.codes ? tr("┆ codes") : QString(), theme.cpu},
                   {tr("log counts"), theme.faintText}});
    return chart.finish();
}

QImage weightsImage(const LayerAccuracy& layer, double pixelRatio, const Theme& theme, const QFont& font) {
    Chart chart(pixelRatio, theme, font);
    float reach = 1e-30F;
    for (const Range& channel : layer.weights) reach = std::max({reach, -channel.min, channel.max});
    const auto y = [&](float weight) { return kHeight / 2 - (kHeight / 2 - 3) * weight / reach; };
    const double width = kWidth / static_cast<double>(layer.weights.size());
    chart.painter.fillRect(QRectF(0, y(0), kWidth, 1), theme.outline);
    double left = 0;
    for (const Range& channel : layer.weights) {
        chart.painter.fillRect(
            QRectF(left, y(channel.max), std::max(width - 1, 1.0), std::max(y(channel.min) - y(channel.max), 1.0)),
            theme.kind(Diagram::Kind::Weighted));
        left += width;
    }
    chart.caption(
        {{tr("weights of %1 channels, within ±%2").arg(layer.weights.size()).arg(reach, 0, 'g', 3), theme.faintText}});
    return chart.finish();
}

} // namespace dg
