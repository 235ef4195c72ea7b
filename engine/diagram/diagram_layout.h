#pragma once

#include "engine/diagram/diagram.h"
#include "engine/diagram/layout/layout.h"

// States a diagram as a layout problem.
namespace dg::layout {

/// The caller measures, since only it knows its fonts.
inline Problem problemOf(const Diagram& diagram, const auto& sizeOfBox, const auto& widthOfTitle) {
    Problem problem;
    for (const Diagram::Box& box : diagram.boxes) problem.boxes.push_back({sizeOfBox(box), box.frame});
    for (const Diagram::Frame& frame : diagram.frames)
        problem.frames.push_back({frame.parent, widthOfTitle(frame.title), kRowGap});
    std::map<Value, int> ports;
    for (const Diagram::Arrow& arrow : diagram.arrows)
        problem.arrows.push_back({arrow.from, arrow.to, ports.emplace(arrow.value, ports.size()).first->second});
    for (const Diagram::Arrow& loop : diagram.loops) problem.loops.push_back({loop.from, loop.to});
    return problem;
}

} // namespace dg::layout
