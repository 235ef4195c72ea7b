#pragma once

#include "engine/accuracy/accuracy.h"
#include "views/look/theme.h"

#include <QImage>

// Small pictures of one layer, for the inspector.

namespace dg {

/// The float model's values as bars and the program's as a line, with the range of the codes marked.
QImage overlayImage(const LayerAccuracy& layer, double pixelRatio, const Theme& theme, const QFont& font);
/// A bar for each output channel, from its lowest weight to its highest.
QImage weightsImage(const LayerAccuracy& layer, double pixelRatio, const Theme& theme, const QFont& font);

} // namespace dg
