#pragma once

#include "views/canvas/scene_painter.h"

// Paints one box of a scene, with as much text as the zoom leaves room for.
namespace dg {

/// All that painting needs. The painter is in scene units.
struct Easel {
    /// Below this zoom, boxes keep only their titles, which stay as large as they were.
    static constexpr double kDetailZoom = 0.75;

    /// Returns the width that it took.
    double write(const QRectF& rect, const QString& text, const QFont& font, const QColor& colour,
                 Qt::Alignment alignment = Qt::AlignLeft) const;
    /// The same at the font's own size, whatever the zoom. `rect` is still in scene units.
    void writeUnscaled(const QRectF& rect, const QString& text, const QFont& font, const QColor& colour,
                       Qt::Alignment alignment = Qt::AlignLeft) const;

    QPainter& painter;
    const Scene& scene;
    const Theme& theme;
    const SceneStyle& style;
    const Highlights& highlights;
    double zoom;
};

void paintBox(const Easel& easel, int box);

} // namespace dg
