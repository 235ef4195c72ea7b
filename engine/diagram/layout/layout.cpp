#include "engine/diagram/layout/layout.h"

#include "engine/diagram/layout/level.h"

#include <algorithm>
#include <map>

namespace dg::layout {
namespace {

using enum Level::Item::Kind;

constexpr double kPadding = 16;

/// Level 0 is the root, and level f + 1 the inside of frame f.
class Nesting {
public:
    explicit Nesting(const Problem& problem)
        : m_problem(problem), m_levels(problem.frames.size() + 1), m_depths(m_levels.size()),
          m_frameItems(m_levels.size()) {
        for (int level = 1; level < std::ssize(m_levels); ++level) {
            m_depths[level] = m_depths[parentOf(level)] + 1;
            m_frameItems[level] = addItem(parentOf(level), {Frame});
        }
        for (const Problem::Box& box : problem.boxes)
            m_boxItems.push_back(
                addItem(box.frame + 1, {Box, box.size.width / 2, box.size.width / 2, box.size.height}));
        for (const Problem::Arrow& arrow : problem.arrows) m_legs.push_back(connect(arrow));
    }

    Placement place(RowSolver& solver, const Job& job) {
        for (int depth = std::ranges::max(m_depths); depth >= 0; --depth) placeLevelsAt(depth, solver, job);

        std::vector<Point> origins(m_levels.size());
        const auto rectOf = [&](int level, int index) {
            const Level::Item& item = m_levels[level].items[index];
            return Rect{origins[level].x + item.position.x - item.left, origins[level].y + item.position.y,
                        item.left + item.right, item.height};
        };
        Placement placement{.bounds = {-m_levels[0].left, 0, m_levels[0].left + m_levels[0].right, m_levels[0].height}};
        for (int level = 1; level < std::ssize(m_levels); ++level) {
            const Rect& frame = placement.frames.emplace_back(rectOf(parentOf(level), m_frameItems[level]));
            origins[level] = {frame.x + frameItem(level).left, frame.y + marginFor(level, Entry)};
        }
        for (size_t i = 0; i < m_problem.boxes.size(); ++i)
            placement.boxes.push_back(rectOf(m_problem.boxes[i].frame + 1, m_boxItems[i]));
        for (const std::vector<Leg>& legs : m_legs) {
            Route& route = placement.arrows.emplace_back();
            for (const Leg& leg : legs)
                for (const Point& point : m_levels[leg.level].wires[leg.wire].routes[leg.target])
                    route.push_back({origins[leg.level].x + point.x, origins[leg.level].y + point.y});
        }
        if (m_isCentred) placement.caveat = "Wires may cross: delegraph-layout is missing, or gave up.";
        return placement;
    }

private:
    /// The part of an arrow that lies in one level.
    struct Leg {
        int level, wire, target;
    };
    /// Where a tensor crosses a frame's border: an item inside, and an end of a wire outside.
    struct Port {
        int item;
        Leg outside;
    };
    /// A level, and a tensor as its box and port.
    using Key = std::tuple<int, int, int>;

    int parentOf(int level) const { return m_problem.frames[level - 1].parent + 1; }
    Level::Item& frameItem(int level) { return m_levels[parentOf(level)].items[m_frameItems[level]]; }

    int addItem(int level, Level::Item item) {
        m_levels[level].items.push_back(item);
        return static_cast<int>(m_levels[level].items.size() - 1);
    }

    Leg addTarget(const Key& key, int source, int target) {
        const int level = std::get<0>(key);
        auto& wires = m_levels[level].wires;
        const auto [entry, isNew] = m_wires.emplace(key, wires.size());
        if (isNew) wires.push_back({{source}});
        wires[entry->second].targets.push_back({target});
        return {level, entry->second, static_cast<int>(wires[entry->second].targets.size() - 1)};
    }

    /// Up from the source to the level that holds both ends, then down to the target.
    std::vector<Leg> connect(const Problem::Arrow& arrow) {
        const auto keyAt = [&](int level) { return Key{level, arrow.from, arrow.port}; };
        int level = m_problem.boxes[arrow.from].frame + 1, source = m_boxItems[arrow.from];
        std::vector<int> descent;
        std::vector<Leg> legs;
        for (int inner = m_problem.boxes[arrow.to].frame + 1; inner != level;) {
            if (m_depths[inner] > m_depths[level]) {
                descent.push_back(inner);
                inner = parentOf(inner);
                continue;
            }
            if (!m_exits.contains(keyAt(level)))
                m_exits[keyAt(level)] = addTarget(keyAt(level), source, addItem(level, {Exit}));
            legs.push_back(m_exits[keyAt(level)]);
            source = m_frameItems[level];
            level = parentOf(level);
        }
        for (; !descent.empty(); descent.pop_back()) {
            const int inner = descent.back();
            if (!m_entries.contains(keyAt(inner)))
                m_entries[keyAt(inner)] = {addItem(inner, {Entry}),
                                           addTarget(keyAt(level), source, m_frameItems[inner])};
            legs.push_back(m_entries[keyAt(inner)].outside);
            source = m_entries[keyAt(inner)].item;
            level = inner;
        }
        legs.push_back(addTarget(keyAt(level), source, m_boxItems[arrow.to]));
        return legs;
    }

    double rowGapOf(int level) const { return level == 0 ? kRowGap : m_problem.frames[level - 1].rowGap; }

    /// A row of ports brings its own gap.
    double marginFor(int level, Level::Item::Kind port) const {
        return std::ranges::count(m_levels[level].items, port, &Level::Item::kind) > 0 ? 0 : rowGapOf(level);
    }

    void placeLevelsAt(int depth, RowSolver& solver, const Job& job) {
        std::vector<Piece> pieces;
        std::vector<size_t> firstPiece(m_levels.size() + 1);
        for (size_t level = 0; level < m_levels.size(); ++level) {
            job.checkCancelled();
            if (m_depths[level] == depth) std::ranges::move(m_levels[level].cut(), std::back_inserter(pieces));
            firstPiece[level + 1] = pieces.size();
        }
        const auto centres = solver.solve(pieces, job, m_isCentred);
        for (int level = 0; level < std::ssize(m_levels); ++level) {
            if (m_depths[level] != depth) continue;
            m_levels[level].place(std::span(centres).subspan(firstPiece[level]), rowGapOf(level));
            if (level > 0) sizeFrame(level);
        }
        joinPorts(depth);
    }

    void sizeFrame(int level) {
        const Level& inside = m_levels[level];
        double titleEnd = 0;
        for (const Level::Item& item : inside.items)
            if (item.kind == Entry) titleEnd = std::min(titleEnd, item.position.x);
        Level::Item& frame = frameItem(level);
        frame.left = std::max(inside.left, m_problem.frames[level - 1].titleWidth - titleEnd) + kPadding;
        frame.right = std::max(inside.right + kPadding, std::min(frame.left, inside.right + frame.left - inside.left));
        frame.height = marginFor(level, Entry) + inside.height + marginFor(level, Exit);
    }

    /// Makes the wires outside each frame meet the ports inside it.
    void joinPorts(int depth) {
        for (const auto& [key, port] : m_entries)
            if (const int level = std::get<0>(key); m_depths[level] == depth)
                m_levels[port.outside.level].wires[port.outside.wire].targets[port.outside.target].offset =
                    m_levels[level].items[port.item].position.x;
        for (const auto& [key, leg] : m_exits) {
            if (m_depths[leg.level] != depth) continue;
            const int outside = m_wires.at({parentOf(leg.level), std::get<1>(key), std::get<2>(key)});
            m_levels[parentOf(leg.level)].wires[outside].source.offset =
                m_levels[leg.level].wires[leg.wire].routes[leg.target].back().x;
        }
    }

    const Problem& m_problem;
    std::vector<Level> m_levels;
    std::vector<int> m_depths, m_frameItems, m_boxItems;
    std::map<Key, int> m_wires;
    std::map<Key, Port> m_entries;
    std::map<Key, Leg> m_exits;
    std::vector<std::vector<Leg>> m_legs;
    bool m_isCentred = false;
};

} // namespace

Placement place(const Problem& problem, RowSolver& solver, const Job& job) {
    Placement placement = Nesting(problem).place(solver, job);
    routeLoops(problem, placement);
    return placement;
}

} // namespace dg::layout
