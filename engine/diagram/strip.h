#pragma once

#include "engine/diagram/box_figures.h"

// The whole model on one line.
namespace dg {

enum class Measure { Time, Error, Memory, Macs };

struct Strip {
    /// A layer, or a Q or DQ that runs on its own.
    struct Bar {
        NodeKey key;
        /// "convolution 3×3 · blocks.1.conv_dw"; its measure, such as "≈ 1.3 ms"; and why it is on the CPU.
        std::string label, figure, reason;
        /// From 0 to 1.
        double height = 0;
        bool isOnNpu = false, isOnCpu = false;
    };
    struct Partition {
        size_t first = 0, end = 0;
        int id = 0;
        /// Empty if unknown.
        std::string time;
    };

    /// In running order.
    std::vector<Bar> bars;
    std::vector<Partition> partitions;
    /// Whether any bar has the measure.
    bool isKnown = false;
};

/// `figures` are those of the diagram, which has no folds.
Strip stripOf(const Diagram& whole, const std::vector<BoxFigures>& figures, Measure measure);

} // namespace dg
