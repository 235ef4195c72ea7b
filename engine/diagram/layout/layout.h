#pragma once

#include "engine/diagram/layout/geometry.h"
#include "engine/diagram/layout/row_solver.h"

// From boxes and arrows to positions. It knows no op.
namespace dg::layout {

constexpr int kNoFrame = -1;
constexpr double kRowGap = 28;

/// Boxes in nested frames, and arrows between boxes. No path of arrows may leave a frame and come back.
struct Problem {
    struct Box {
        Size size;
        int frame = kNoFrame;
    };
    struct Frame {
        /// Comes earlier in the list.
        int parent = kNoFrame;
        /// Room to keep clear at the top left.
        double titleWidth = 0;
        double rowGap = 36;
    };
    struct Arrow {
        int from = 0, to = 0;
        /// Arrows with the same source and port carry one tensor, and share a trunk.
        int port = 0;
    };
    std::vector<Box> boxes;
    std::vector<Frame> frames;
    std::vector<Arrow> arrows;
    /// These may lead anywhere, and move no box.
    std::vector<Arrow> loops = {};
};

struct Placement {
    std::vector<Rect> boxes, frames;
    std::vector<Route> arrows;
    /// The main column is at x = 0.
    Rect bounds;
    /// Says so if Graphviz did not order some rows, whose wires may then cross.
    std::string caveat = {};
    /// Each has four corners: out of a side, along a lane, and into a side.
    std::vector<Route> loops = {};
};

/// Lays each frame out alone, innermost first, and treats it as one box in its parent.
Placement place(const Problem& problem, RowSolver& solver, const Job& job = {});
void routeLoops(const Problem& problem, Placement& placement);

} // namespace dg::layout
