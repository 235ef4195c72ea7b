#pragma once

#include <vector>

// Points, rectangles and routes, with no Qt.
namespace dg::layout {

struct Point {
    double x = 0, y = 0;
};

struct Size {
    double width = 0, height = 0;
};

struct Rect {
    double x = 0, y = 0, width = 0, height = 0;

    double right() const { return x + width; }
    double bottom() const { return y + height; }
};

/// Runs downwards. Between two points it is an S-curve that leaves and arrives vertically.
using Route = std::vector<Point>;

} // namespace dg::layout
