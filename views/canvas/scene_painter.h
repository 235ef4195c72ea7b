#pragma once

#include "views/canvas/scene.h"
#include "views/canvas/theme.h"

class QPainter;

// Paints a scene, for the canvas and for exported pictures.
namespace dg {

enum class Colouring { Placement, OpKind, Error, OwnError, Time };
inline bool showsError(Colouring colouring) {
    return colouring == Colouring::Error || colouring == Colouring::OwnError;
}

struct BoxTime {
    double ms = 0;
    /// Against the slowest box.
    double share = 0;
    bool isMeasured = false;
};

/// What is drawn besides the scene itself.
struct Highlights {
    Colouring colouring = Colouring::Placement;
    int selectedBox = -1;
    /// These are sorted. `related` came from the same op as the selection, and `sharing` have its scale. Unless
    /// `traced` is empty, all else is faded.
    std::vector<int> selected, matches, related, sharing, traced;
    /// By box, after a simulation.
    std::map<int, double> sqnrDb;
    std::map<int, BoxTime> times;
};

/// Paints the part of the scene in `area`. The painter is already in scene units.
void paintScene(QPainter& painter, const Scene& scene, const QRectF& area, const Theme& theme, const SceneStyle& style,
                const Highlights& highlights);

} // namespace dg
