#pragma once

#include "engine/diagram/diagram.h"

// A diagram's boxes as a tree of partitions, modules and runs, each of which can be drawn as one box.
namespace dg {

/// Its boxes follow each other in running order, so no path can leave it and come back.
struct Section {
    enum class Kind {
        Box,
        OpenCluster,
        /// The inputs or the outputs, with their Q or DQ.
        Ends,
        Partition,
        /// What runs between partitions.
        Cpu,
        Module,
        /// Neighbours that are together only to take less room.
        Run
    };

    bool canFold() const { return kind != Kind::Box && kind != Kind::OpenCluster; }

    Kind kind = Kind::Box;
    std::vector<Section> parts;
    /// Its first box that computes, or else its first.
    int box = 0;
    /// A module's path.
    std::string name;
    int ops = 0, cpuOps = 0;
    /// Equal for sections with the same ops in the same order.
    size_t pattern = 0;
    bool hasTrouble = false;
    /// Whether it is open until the user says otherwise.
    bool startsOpen = false;
};

/// The root is a run. As much of it starts open as fits the folding's rows.
Section outlineOf(const Diagram& whole, const Folding& folding);
/// Whether there are several, and all are modules with the same ops.
bool areAlike(std::span<const Section> sections);

} // namespace dg
