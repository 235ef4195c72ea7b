#pragma once

#include "views/canvas/scene_painter.h"

#include <QPixmap>
#include <QWidget>

// The overview beside the canvas.
namespace dg {

/// The whole graph as a strip, with the part in view. Models are far taller than wide, so the axes scale apart.
class Minimap : public QWidget {
    Q_OBJECT

public:
    static constexpr int kWidth = 56;

    explicit Minimap(QWidget* parent);
    void present(ScenePtr scene, const Highlights& highlights);
    void setVisibleArea(const QRectF& area);

signals:
    /// In scene units.
    void centreChosen(QPointF centre);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    QTransform transform() const;
    void drawPicture(const Theme& theme);

    ScenePtr m_scene;
    Highlights m_highlights;
    QRectF m_area;
    QPixmap m_picture;
    QColor m_pictureBackground;
};

} // namespace dg
