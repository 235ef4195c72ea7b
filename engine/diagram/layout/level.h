#pragma once

#include "engine/diagram/layout/geometry.h"
#include "engine/diagram/layout/row_solver.h"

// Lays out the contents of one frame in rows.
namespace dg::layout {

/// The contents of one frame, in which a nested frame is just a large item. Its main column is at x = 0.
class Level {
public:
    struct Item {
        /// Entries and exits are where wires cross the frame's top and bottom.
        enum class Kind { Box, Frame, Entry, Exit };
        Kind kind = Kind::Box;
        /// How far it reaches on each side of its own column.
        double left = 0, right = 0, height = 0;
        /// Set by `place`: the top of that column.
        Point position = {};
        int row = 0;
    };
    struct Terminal {
        int item = 0;
        double offset = 0;
    };
    /// One tensor.
    struct Wire {
        Terminal source;
        std::vector<Terminal> targets = {};
        /// Set by `place`: one for each target.
        std::vector<Route> routes = {};
    };

    std::vector<Item> items;
    std::vector<Wire> wires;
    /// Set by `place`.
    double left = 0, right = 0, height = 0;

    /// Assigns rows, and cuts the level wherever a row holds a single item. Repeated blocks then give equal pieces.
    std::vector<Piece> cut();
    /// `centres` answers the pieces.
    void place(std::span<const std::vector<double>> centres, double rowGap);

private:
    /// An item, or a wire passing through a row.
    struct Cell {
        double width = 0, x = 0;
        int item = -1;
        std::vector<int> below = {};
    };
    struct Row {
        std::vector<Cell> cells;
        double top = 0, bottom = 0;
    };
    /// How a wire gets past the rows under its source: through a cell in each, or down a lane at the side.
    struct Passage {
        std::vector<int> cells;
        int lane = -1;
    };

    void assignRows();
    void threadWires();
    int lastRowOf(const Wire& wire) const;
    Piece pieceOf(int firstRow, int lastRow) const;
    void placeCells(std::span<const std::vector<double>> centres);
    void routeWires();
    void spreadArrivals();

    std::vector<Row> m_rows;
    std::vector<Passage> m_passages;
    std::vector<std::pair<int, int>> m_cuts;
    int m_laneCount = 0;
};

} // namespace dg::layout
