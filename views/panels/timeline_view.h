#pragma once

#include "views/document/document.h"

#include <QWidget>

// One inference from left to right, with a lane for each engine and one for a board's times. A click selects a layer.
namespace dg {

class TimelineView : public QWidget {
    Q_OBJECT
public:
    explicit TimelineView(Document& document);

    /// Empty if the layer has no bar.
    QRectF rectOf(const std::string& layer) const;

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    struct Bar {
        NodeKey key;
        int lane = 0;
        Engine engine = Engine::Cpu;
        double startMs = 0, ms = 0;
    };

    void refresh();
    QRectF area() const;
    int laneHeight() const { return fontMetrics().height() + 6; }
    QRectF rectOf(const Bar& bar) const;
    const Bar* barAt(QPointF point) const;
    void paintAxis(QPainter& painter) const;

    Document& m_document;
    QStringList m_lanes;
    std::vector<Bar> m_bars;
    double m_lengthMs = 0;
};

} // namespace dg
