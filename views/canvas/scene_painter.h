#pragma once

#include "engine/diagram/box_figures.h"
#include "views/canvas/scene.h"
#include "views/look/theme.h"

class QPainter;

// Paints a scene, for the canvas and for exported pictures.
namespace dg {

enum class Colouring { Placement, OpKind, Error, OwnError, Time };
inline bool showsError(Colouring colouring) {
    return colouring == Colouring::Error || colouring == Colouring::OwnError;
}

/// On the way from one scene to the next.
struct Glide {
    /// From 0 to 1.
    double progress = 1;
    /// Where each box starts, against where it ends. The others fade in.
    std::map<int, QPointF> offsets;
};

/// What is drawn besides the scene itself.
struct Highlights {
    Colouring colouring = Colouring::Placement;
    int selectedBox = -1, hoveredBox = -1;
    /// These are sorted. `related` came from the same op as the selection, and `sharing` have its scale. Unless
    /// `traced` is empty, all else is faded.
    std::vector<int> selected, matches, related, sharing, traced;
    /// For each box.
    std::vector<BoxFigures> figures;
    /// The largest time of any box.
    double slowestMs = 0;
    Glide glide;
};

/// Below this zoom a box has no room for its title, and frames are labelled in their place.
constexpr double kSummaryZoom = 0.32;

/// Paints the part of the scene in `area`. The painter is already in scene units.
void paintScene(QPainter& painter, const Scene& scene, const QRectF& area, const Theme& theme, const SceneStyle& style,
                const Highlights& highlights);

} // namespace dg
