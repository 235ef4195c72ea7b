#pragma once

#include "engine/diagram/range_trial.h"

#include <QWidget>

// A tensor's histogram with a range to drag: the codes, the clipped values and the error, all at once.
namespace dg {

class RangePicture : public QWidget {
    Q_OBJECT
public:
    RangePicture();

    /// Null for none. The range goes back to the layer's own.
    void setValues(std::shared_ptr<const LayerValues> values);
    void setBits(std::optional<int> bits);
    void setRange(Range range);
    Range range() const { return m_range; }
    /// Absent without values.
    const std::optional<RangeTrial>& trial() const { return m_trial; }
    double xOf(double value) const;

signals:
    void tried();

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QRectF plotRect() const;
    /// Where the values' bars stand, and the errors' hang.
    double axisY() const;
    void moveEnd(double value);
    void paintBars(QPainter& painter) const;
    void paintCodes(QPainter& painter) const;
    void paintHandle(QPainter& painter, float Range::* end) const;

    std::shared_ptr<const LayerValues> m_values;
    std::optional<int> m_bits;
    Range m_range;
    float Range::* m_movingEnd = &Range::max;
    std::optional<RangeTrial> m_trial;
};

} // namespace dg
