#include "engine/diagram/layout/level.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dg::layout {
namespace {

using enum Level::Item::Kind;

/// Longer wires are what makes Graphviz slow, so they take a lane.
constexpr int kLongestThreaded = 24;
constexpr double kWireWidth = 2, kLaneGap = 10, kArrivalGap = 28;

} // namespace

void Level::assignRows() {
    std::vector<std::vector<int>> next(items.size());
    std::vector<int> waiting(items.size()), order;
    for (const Wire& wire : wires) {
        for (const Terminal& target : wire.targets) {
            next[wire.source.item].push_back(target.item);
            ++waiting[target.item];
        }
    }
    const bool hasEntry = std::ranges::count(items, Entry, &Item::kind) > 0;
    for (int i = 0; i < std::ssize(items); ++i) {
        items[i].row = hasEntry && items[i].kind != Entry ? 1 : 0;
        if (waiting[i] == 0) order.push_back(i);
    }
    const size_t sources = order.size();
    int lastRow = 0;
    for (size_t i = 0; i < order.size(); ++i) {
        const Item& item = items[order[i]];
        if (item.kind != Exit) lastRow = std::max(lastRow, item.row);
        for (const int target : next[order[i]]) {
            items[target].row = std::max(items[target].row, item.row + 1);
            if (--waiting[target] == 0) order.push_back(target);
        }
    }
    ensure(order.size() == items.size(), "a level has no cycle");
    for (Item& item : items)
        if (item.kind == Exit) item.row = lastRow + 1;

    // What has no input sinks to just above its first user.
    for (const int source : std::span(order).first(sources))
        if (items[source].kind != Entry && !next[source].empty())
            items[source].row =
                items[std::ranges::min(next[source], {}, [&](int target) { return items[target].row; })].row - 1;
    m_rows.assign(std::ranges::max(items, {}, &Item::row).row + 1, {});
}

int Level::lastRowOf(const Wire& wire) const {
    int last = 0;
    for (const Terminal& target : wire.targets) last = std::max(last, items[target.item].row);
    return last;
}

void Level::threadWires() {
    const auto addCell = [&](int row, Cell cell) {
        m_rows[row].cells.push_back(std::move(cell));
        return static_cast<int>(m_rows[row].cells.size() - 1);
    };
    std::vector<int> cellOf(items.size());
    for (int i = 0; i < std::ssize(items); ++i)
        cellOf[i] = addCell(items[i].row, {std::max(2 * std::max(items[i].left, items[i].right), kWireWidth), 0, i});

    std::vector<int> byRow(wires.size()), laneFreeFrom;
    std::iota(byRow.begin(), byRow.end(), 0);
    std::ranges::stable_sort(byRow, {}, [&](int wire) { return items[wires[wire].source.item].row; });
    m_passages.assign(wires.size(), {});
    for (const int index : byRow) {
        const Wire& wire = wires[index];
        Passage& passage = m_passages[index];
        const int first = items[wire.source.item].row, last = lastRowOf(wire);
        passage.cells = {cellOf[wire.source.item]};
        if (last - first > kLongestThreaded) {
            passage.lane = static_cast<int>(std::ranges::find_if(laneFreeFrom, [&](int row) { return row <= first; }) -
                                            laneFreeFrom.begin());
            laneFreeFrom.resize(std::max<size_t>(laneFreeFrom.size(), passage.lane + 1));
            laneFreeFrom[passage.lane] = last;
        }
        for (int row = first + 1; row < last && passage.lane < 0; ++row) {
            const int cell = addCell(row, {kWireWidth});
            m_rows[row - 1].cells[passage.cells.back()].below.push_back(cell);
            passage.cells.push_back(cell);
        }
        for (const Terminal& target : wire.targets) {
            const int above = items[target.item].row - 1;
            if (above - first < std::ssize(passage.cells))
                m_rows[above].cells[passage.cells[above - first]].below.push_back(cellOf[target.item]);
        }
    }
    m_laneCount = static_cast<int>(laneFreeFrom.size());
}

Piece Level::pieceOf(int firstRow, int lastRow) const {
    Piece piece;
    for (int row = firstRow; row <= lastRow; ++row) {
        const auto firstBelow = static_cast<int>(piece.cells.size() + m_rows[row].cells.size());
        for (const Cell& cell : m_rows[row].cells) {
            for (size_t i = 0; row < lastRow && i < cell.below.size(); ++i) {
                // Chains of items, and wires in passing, stay straight; a wire bends where it leaves or joins a chain.
                const bool alike = (cell.item < 0) == (m_rows[row + 1].cells[cell.below[i]].item < 0);
                piece.links.push_back(
                    {static_cast<int>(piece.cells.size()), firstBelow + cell.below[i], alike ? 8 : 1});
            }
            piece.cells.push_back({row - firstRow, cell.width});
        }
    }
    return piece;
}

std::vector<Piece> Level::cut() {
    std::vector<Piece> pieces;
    if (items.empty()) return pieces;
    assignRows();
    threadWires();
    const int lastRow = static_cast<int>(m_rows.size()) - 1;
    for (int first = 0, last = 0; first < lastRow || pieces.empty(); first = last) {
        last = std::min(first + 1, lastRow);
        while (last < lastRow && m_rows[last].cells.size() != 1) ++last;
        m_cuts.emplace_back(first, last);
        pieces.push_back(pieceOf(first, last));
    }
    return pieces;
}

void Level::placeCells(std::span<const std::vector<double>> centres) {
    for (size_t i = 0; i < m_cuts.size(); ++i) {
        const auto [first, last] = m_cuts[i];
        const bool fromWaist = m_rows[first].cells.size() == 1, toWaist = m_rows[last].cells.size() == 1;
        const auto [lowest, highest] = std::ranges::minmax(centres[i]);
        double column = (lowest + highest) / 2;
        if (fromWaist || toWaist) column = fromWaist ? centres[i].front() : centres[i].back();
        auto centre = centres[i].begin();
        for (int row = first; row <= last; ++row)
            for (Cell& cell : m_rows[row].cells) cell.x = std::round(*centre++ - column);
        // Every waist goes on the main column, or a long chain would drift sideways.
        if (toWaist) m_rows[last].cells.front().x = 0;
    }
}

void Level::place(std::span<const std::vector<double>> centres, double rowGap) {
    placeCells(centres);
    double top = 0;
    for (Row& row : m_rows) {
        row.top = row.bottom = top;
        for (const Cell& cell : row.cells) {
            const Item passing{};
            const Item& item = cell.item < 0 ? passing : items[cell.item];
            if (cell.item >= 0) items[cell.item].position = {cell.x, top};
            row.bottom = std::max(row.bottom, top + item.height);
            left = std::max(left, item.left - cell.x);
            right = std::max(right, item.right + cell.x);
        }
        height = row.bottom;
        top = row.bottom + rowGap;
    }
    routeWires();
    spreadArrivals();
    if (m_laneCount > 0) right += (m_laneCount + 1) * kLaneGap;
}

void Level::routeWires() {
    for (size_t i = 0; i < wires.size(); ++i) {
        Wire& wire = wires[i];
        const Passage& passage = m_passages[i];
        const Item& source = items[wire.source.item];
        for (const Terminal& terminal : wire.targets) {
            const Item& target = items[terminal.item];
            Route& route = wire.routes.emplace_back();
            const auto descend = [&](double x, double from, double to) {
                if (route.size() > 1 && route.back().x == x && route.end()[-2].x == x) route.pop_back();
                else route.push_back({x, from});
                route.push_back({x, to});
            };
            descend(source.position.x + wire.source.offset, source.position.y + source.height,
                    m_rows[source.row].bottom);
            if (passage.lane >= 0 && target.row > source.row + 1)
                descend(right + (passage.lane + 2) * kLaneGap, m_rows[source.row + 1].top,
                        m_rows[target.row - 1].bottom);
            for (int row = source.row + 1; row < target.row && passage.lane < 0; ++row)
                descend(m_rows[row].cells[passage.cells[row - source.row]].x, m_rows[row].top, m_rows[row].bottom);
            route.push_back({target.position.x + terminal.offset, target.position.y});
        }
    }
}

/// Wires that enter one box do so side by side, in the order that they come from. The straightest stays in the middle.
void Level::spreadArrivals() {
    std::vector<std::vector<Route*>> arrivals(items.size());
    for (Wire& wire : wires)
        for (size_t i = 0; i < wire.targets.size(); ++i) arrivals[wire.targets[i].item].push_back(&wire.routes[i]);
    for (size_t i = 0; i < items.size(); ++i) {
        auto& routes = arrivals[i];
        if (items[i].kind != Box || routes.size() < 2) continue;
        const auto approach = [&](const Route* route) { return route->end()[-2].x - items[i].position.x; };
        std::ranges::stable_sort(routes, {}, approach);
        const auto middle =
            std::ranges::min_element(routes, {}, [&](const Route* route) { return std::fabs(approach(route)); }) -
            routes.begin();
        const double gap = std::min(
            kArrivalGap, 0.8 * items[i].left / static_cast<double>(std::max(middle, std::ssize(routes) - 1 - middle)));
        for (int k = 0; k < std::ssize(routes); ++k) routes[k]->back().x += gap * static_cast<double>(k - middle);
    }
}

} // namespace dg::layout
