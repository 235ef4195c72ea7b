// Routes the wires that lead back up the page, in lanes beside all that they pass.
#include "engine/diagram/layout/layout.h"

#include <algorithm>

namespace dg::layout {
namespace {

constexpr double kClearance = 18, kLoopGap = 7;
/// Further loops share these, as a transformer's many caches do.
constexpr int kLanesOnASide = 6;

double middleOf(const Rect& box) { return box.y + box.height / 2; }

} // namespace

void routeLoops(const Problem& problem, Placement& placement) {
    int lanesTaken[2] = {};
    for (const Problem::Arrow& loop : problem.loops) {
        const Rect &from = placement.boxes[loop.from], &to = placement.boxes[loop.to];
        const double top = std::min(from.y, to.y), bottom = std::max(from.bottom(), to.bottom());
        double left = from.x, right = from.x;
        for (const auto* rects : {&placement.boxes, &placement.frames})
            for (const Rect& rect : *rects) {
                if (rect.bottom() < top || rect.y > bottom) continue;
                left = std::min(left, rect.x);
                right = std::max(right, rect.x + rect.width);
            }
        const bool isRight = from.x + from.width / 2 + to.x + to.width / 2 >= left + right;
        const double offset = kClearance + kLoopGap * (lanesTaken[isRight]++ % kLanesOnASide);
        const double lane = isRight ? right + offset : left - offset;
        const auto sideOf = [&](const Rect& box) { return isRight ? box.x + box.width : box.x; };
        // A fold may hold both ends.
        const double apart = loop.from == loop.to ? from.height / 4 : 0;
        const double start = middleOf(from) + apart, end = middleOf(to) - apart;
        placement.loops.push_back({{sideOf(from), start}, {lane, start}, {lane, end}, {sideOf(to), end}});

        Rect& bounds = placement.bounds;
        const double last = std::max(bounds.x + bounds.width, lane);
        bounds.x = std::min(bounds.x, lane);
        bounds.width = last - bounds.x;
    }
}

} // namespace dg::layout
