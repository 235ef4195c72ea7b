#pragma once

#include "engine/diagram/arithmetic.h"

#include <QWidget>

// One element of a convolution: its window on the input, the products, and its place in the result.
namespace dg {

class WindowPicture : public QWidget {
    Q_OBJECT
public:
    WindowPicture();

    /// `window` may be null. `channel` is one of the input's that it reads.
    void setWindow(std::shared_ptr<const WorkedWindow> window, int64_t channel);
    QRectF resultRect() const { return planeRect(m_window->result, kColumns - 1); }

signals:
    void positionChosen(const dg::Ints& position);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    /// The input, its window, the weights, their products, and the result.
    static constexpr int kColumns = 5;

    QRectF columnRect(int column) const;
    /// As large as fits the column, with square cells.
    QRectF gridRect(int64_t rows, int64_t columns, int column) const;
    QRectF planeRect(const Tensor& image, int column) const;
    void choose(int64_t y, int64_t x);
    void paintCaption(QPainter& painter, int column, const QString& text) const;
    /// `marked` is in pixels of the plane.
    void paintPlane(QPainter& painter, const Tensor& image, int64_t channel, int column, const QRectF& marked) const;
    void paintNumbers(QPainter& painter, const std::vector<std::optional<int64_t>>& numbers, int column) const;

    std::shared_ptr<const WorkedWindow> m_window;
    int64_t m_channel = 0;
};

} // namespace dg
