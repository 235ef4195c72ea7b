#include "views/panels/error_plot.h"
#include "engine/support/text.h"
#include "views/look/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>

namespace dg {
namespace {

constexpr double kGridDb = 20, kLegendWidth = 64;

/// From zero to the grid line above most layers. The few that are nearly exact would flatten the rest.
std::pair<double, double> axisFor(const Accuracy& accuracy) {
    Floats figures;
    for (const LayerAccuracy& layer : accuracy.layers)
        figures.insert(figures.end(), {layer.total.sqnrDb(), layer.own.sqnrDb()});
    std::ranges::sort(figures);
    return {figures.front() < 0 ? -kGridDb : 0,
            kGridDb * std::max(std::ceil(figures[figures.size() * 9 / 10] / kGridDb), 2.0)};
}

} // namespace

ErrorPlot::ErrorPlot(Document& document) : m_document(document) {
    setObjectName("errorPlot");
    setAccessibleName(tr("Signal-to-noise ratio along the model"));
    setFixedHeight(5 * fontMetrics().height() + 8);
    setMouseTracking(true);
    connect(&document.runs(), &AccuracyRuns::accuracyChanged, this, qOverload<>(&QWidget::update));
    connect(&document.browser(), &StepBrowser::selectionChanged, this, qOverload<>(&QWidget::update));
    connect(&document.browser(), &StepBrowser::diagramChanged, this, qOverload<>(&QWidget::update));
}

QRectF ErrorPlot::area() const {
    return QRectF(rect()).adjusted(fontMetrics().horizontalAdvance("200 dB") + 8, 9, -kLegendWidth, -9);
}

double ErrorPlot::xOf(size_t layer) const {
    return area().left() + area().width() * (static_cast<double>(layer) + 0.5) /
                               static_cast<double>(m_document.runs().accuracy()->layers.size());
}

const LayerAccuracy* ErrorPlot::layerAt(double x) const {
    const auto& accuracy = m_document.runs().accuracy();
    if (!accuracy || x < area().left() || x >= area().right() || accuracy->layers.empty()) return nullptr;
    return &accuracy->layers[static_cast<size_t>((x - area().left()) / area().width() *
                                                 static_cast<double>(accuracy->layers.size()))];
}

void ErrorPlot::mousePressEvent(QMouseEvent* event) {
    if (const LayerAccuracy* layer = layerAt(event->position().x()))
        m_document.browser().select({layer->node, layer->origin});
}

void ErrorPlot::mouseMoveEvent(QMouseEvent* event) {
    if (event->buttons().testFlag(Qt::LeftButton)) return mousePressEvent(event);
    const LayerAccuracy* layer = layerAt(event->position().x());
    QToolTip::showText(event->globalPosition().toPoint(),
                       layer ? tr("<nobr><b>%1</b> %2; %3 alone</nobr>")
                                   .arg(qt(asMarkup(layer->node)), qt(decibels(layer->total.sqnrDb())),
                                        qt(decibels(layer->own.sqnrDb())))
                             : QString(),
                       this);
}

void ErrorPlot::paintEvent(QPaintEvent*) {
    const Theme theme(palette());
    QPainter painter(this);
    painter.fillRect(rect(), theme.background);
    const auto& accuracy = m_document.runs().accuracy();
    if (!accuracy || accuracy->layers.empty()) return;
    QFont small = font();
    small.setPointSizeF(small.pointSizeF() * 0.93);
    painter.setFont(small);

    const QRectF plot = area();
    const auto [lowest, highest] = axisFor(*accuracy);
    const auto yOf = [&, lowest = lowest, highest = highest](double db) {
        return plot.bottom() - plot.height() * (std::clamp(db, lowest, highest) - lowest) / (highest - lowest);
    };
    for (double db = lowest; db <= highest; db += kGridDb * std::ceil((highest - lowest) / kGridDb / 4)) {
        painter.fillRect(QRectF(plot.left(), yOf(db), plot.width(), 1), theme.wash(theme.text, 0.1));
        painter.setPen(theme.faintText);
        painter.drawText(QRectF(0, yOf(db) - 8, plot.left() - 6, 16), Qt::AlignRight | Qt::AlignVCenter,
                         tr("%1 dB").arg(db));
    }
    const double slot = plot.width() / static_cast<double>(accuracy->layers.size());
    if (const LayerAccuracy* selected = m_document.runs().selectedLayer()) {
        const double width = std::clamp(slot, 3.0, 16.0);
        painter.fillRect(QRectF(xOf(selected - accuracy->layers.data()) - width / 2, 2, width, height() - 4),
                         theme.wash(theme.selection, 0.3));
    }

    painter.setRenderHint(QPainter::Antialiasing);
    const double radius = std::clamp(slot / 3, 1.0, 3.0);
    QPolygonF line;
    for (const LayerAccuracy& layer : accuracy->layers) line << QPointF(xOf(line.size()), yOf(layer.total.sqnrDb()));
    painter.setPen(QPen(theme.wire, 1.2));
    painter.drawPolyline(line);
    for (qsizetype i = 0; i < line.size(); ++i) {
        const LayerAccuracy& layer = accuracy->layers[i];
        painter.setPen(QPen(theme.error(layer.own.sqnrDb()), 1));
        painter.setBrush(Qt::NoBrush);
        painter.drawEllipse(QPointF(line[i].x(), yOf(layer.own.sqnrDb())), radius, radius);
        painter.setPen(Qt::NoPen);
        painter.setBrush(theme.error(layer.total.sqnrDb()));
        painter.drawEllipse(line[i], radius, radius);
    }
    painter.setPen(theme.faintText);
    painter.drawText(QRectF(plot.right() + 10, 0, kLegendWidth, height()), Qt::AlignVCenter, tr("○ own\n● total"));
}

} // namespace dg
