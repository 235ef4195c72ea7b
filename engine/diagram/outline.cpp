#include "engine/diagram/outline.h"

#include <numeric>
#include <queue>

namespace dg {
namespace {

using Sections = std::vector<Section>;
using SectionKind = Section::Kind;

/// More parts than this are gathered in runs.
constexpr size_t kMostParts = 12, kLongestRun = 8, kDeepestSection = 16;
/// Heights with the gap below, against that of a box.
constexpr double kPillRows = 0.72, kFrameRows = 0.78, kReasonRows = 1.25;

Section sectionOf(SectionKind kind, Sections parts, std::string name = {}) {
    Section section{.kind = kind, .box = parts.front().box, .name = std::move(name)};
    for (const Section& part : parts) {
        if (section.ops == 0 && part.ops > 0) section.box = part.box;
        section.ops += part.ops;
        section.cpuOps += part.cpuOps;
        section.pattern = section.pattern * 1'000'003 + part.pattern;
        section.hasTrouble |= part.hasTrouble;
    }
    section.parts = std::move(parts);
    return section;
}

Sections taken(Sections& all, size_t first, size_t end) {
    const auto begin = std::make_move_iterator(all.begin());
    return {begin + static_cast<ptrdiff_t>(first), begin + static_cast<ptrdiff_t>(end)};
}

Section runOf(Sections parts) {
    return parts.size() == 1 ? std::move(parts.front()) : sectionOf(SectionKind::Run, std::move(parts));
}

/// Calls `use` with each stretch of neighbours that belong with its first.
void forEachStretch(Sections all, const auto& belongs, const auto& use) {
    for (size_t first = 0, end = 1; first < all.size(); first = end++) {
        while (end < all.size() && belongs(all[first], all[end])) ++end;
        use(taken(all, first, end));
    }
}

bool isLike(const Section& a, const Section& b) {
    return a.kind == SectionKind::Module && b.kind == SectionKind::Module && a.pattern == b.pattern;
}

Sections gathered(Sections parts) {
    if (parts.size() > 2 && !areAlike(parts))
        forEachStretch(std::exchange(parts, {}), isLike,
                       [&](Sections like) { parts.push_back(runOf(std::move(like))); });
    while (parts.size() > kMostParts) {
        const size_t length = std::min(kLongestRun, (parts.size() + 3) / 4);
        const auto belongs = [&](const Section& first, const Section& next) {
            return static_cast<size_t>(&next - &first) < length && !first.hasTrouble && !next.hasTrouble;
        };
        forEachStretch(std::exchange(parts, {}), belongs,
                       [&](Sections run) { parts.push_back(runOf(std::move(run))); });
    }
    return parts;
}

class Outliner {
public:
    Outliner(const Diagram& whole, const Folding& folding)
        : m_whole(whole), m_folding(folding), m_counts(whole.boxes.size()) {
        for (const Node& node : whole.graph->nodes) m_counts[whole.boxOf[node.id]] += isCompute(node) ? 1 : 0;
        const Node* trouble = folding.trouble.in(*whole.graph);
        m_trouble = trouble ? whole.boxOf[trouble->id] : -1;
        if (m_trouble >= 0 && boxAt(m_trouble).reason.empty()) m_trouble = -1;
    }

    Section outline() const {
        Sections all = leaves(), parts;
        const auto isMiddle = [&](const Section& leaf) { return leaf.ops > 0 || boxAt(leaf.box).partition >= 0; };
        const size_t first = std::ranges::find_if(all, isMiddle) - all.begin();
        const size_t end = std::max<size_t>(first, all.rend() - std::find_if(all.rbegin(), all.rend(), isMiddle));
        addEnds(parts, taken(all, 0, first));
        for (Section& part : gathered(byPlacement(taken(all, first, end)))) parts.push_back(std::move(part));
        addEnds(parts, taken(all, end, all.size()));
        if (parts.empty()) return {.kind = SectionKind::Run};
        Section root = sectionOf(SectionKind::Run, std::move(parts));
        openWhatFits(root);
        return root;
    }

private:
    const Diagram::Box& boxAt(int index) const { return m_whole.boxes[index]; }

    Sections leaves() const {
        Sections boxes, all;
        for (const int box : runningOrder(m_whole))
            boxes.push_back(
                {.box = box,
                 .ops = m_counts[box],
                 .cpuOps = boxAt(box).reason.empty() ? 0 : m_counts[box],
                 .pattern = std::hash<std::string>()(boxAt(box).title.substr(0, boxAt(box).title.find(' '))),
                 .hasTrouble = box == m_trouble});
        const auto isInCluster = [&](const Section& leaf) {
            return boxAt(leaf.box).frame >= 0 && m_whole.frames[boxAt(leaf.box).frame].op >= 0;
        };
        const auto belongs = [&](const Section& first, const Section& next) {
            return isInCluster(first) && boxAt(first.box).frame == boxAt(next.box).frame;
        };
        forEachStretch(std::move(boxes), belongs, [&](Sections members) {
            if (!isInCluster(members.front())) return all.push_back(std::move(members.front()));
            // Opening a cluster must not change the sections around it.
            const size_t pattern = std::ranges::max(members, {}, &Section::ops).pattern;
            all.emplace_back(sectionOf(SectionKind::OpenCluster, std::move(members))).pattern = pattern;
        });
        return all;
    }

    static void addEnds(Sections& parts, Sections ends) {
        if (ends.size() > 1) parts.push_back(sectionOf(SectionKind::Ends, std::move(ends)));
        else if (!ends.empty()) parts.push_back(std::move(ends.front()));
    }

    Sections byPlacement(Sections leaves) const {
        const auto partitionOf = [&](const Section& leaf) { return boxAt(leaf.box).partition; };
        if (m_folding.byModule ||
            std::ranges::all_of(leaves, [&](const Section& leaf) { return partitionOf(leaf) < 0; }))
            return byModule(std::move(leaves), 0, 0);
        Sections parts;
        const auto belongs = [&](const Section& a, const Section& b) { return partitionOf(a) == partitionOf(b); };
        forEachStretch(std::move(leaves), belongs, [&](Sections stretch) {
            const SectionKind kind = partitionOf(stretch.front()) >= 0 ? SectionKind::Partition : SectionKind::Cpu;
            if (kind == SectionKind::Cpu && stretch.size() == 1) parts.push_back(std::move(stretch.front()));
            else parts.push_back(sectionOf(kind, gathered(byModule(std::move(stretch), 0, 0))));
        });
        return parts;
    }

    /// By the next part of each module's path after its first `known` characters.
    Sections byModule(Sections leaves, size_t known, size_t depth) const {
        const auto pathOf = [&](const Section& leaf) {
            const std::string_view module = boxAt(leaf.box).module;
            return module.size() > known && depth < kDeepestSection ? module.substr(0, module.find('.', known + 1))
                                                                    : "";
        };
        const auto belongs = [&](const Section& a, const Section& b) {
            return !pathOf(a).empty() && pathOf(a) == pathOf(b);
        };
        const int ops = std::accumulate(leaves.begin(), leaves.end(), 0,
                                        [](int sum, const Section& leaf) { return sum + leaf.ops; });
        Sections parts;
        forEachStretch(std::move(leaves), belongs, [&](Sections stretch) {
            if (stretch.size() == 1) return parts.push_back(std::move(stretch.front()));
            const std::string path(pathOf(stretch.front()));
            Section module = sectionOf(SectionKind::Module, byModule(std::move(stretch), path.size(), depth + 1), path);
            // One that is nearly the whole model, such as "features", would only hide the others.
            const bool isMostOfAll = depth == 0 && 3 * module.ops > 2 * ops && !areAlike(module.parts);
            if (module.parts.size() == 1 || isMostOfAll)
                return void(std::ranges::move(module.parts, std::back_inserter(parts)));
            module.parts = gathered(std::move(module.parts));
            parts.push_back(std::move(module));
        });
        return parts;
    }

    double rowsOf(const Section& closed) const {
        if (closed.ops > 0 && closed.cpuOps == closed.ops) return kReasonRows;
        return closed.kind == SectionKind::Ends || (!closed.canFold() && closed.ops == 0) ? kPillRows : 1;
    }

    /// Where the parts must be cut into runs to fit, and the rows that they then take. The smallest neighbours join
    /// first.
    std::pair<std::vector<size_t>, double> cutsToFit(const Sections& parts, double room) const {
        std::vector<size_t> cuts(parts.size() + 1);
        std::iota(cuts.begin(), cuts.end(), 0);
        while (true) {
            double rows = 0;
            for (size_t run = 0; run + 1 < cuts.size(); ++run)
                rows += cuts[run + 1] - cuts[run] == 1 ? rowsOf(parts[cuts[run]]) : 1;
            size_t best = 0;
            int fewestOps = INT_MAX;
            for (size_t cut = 1; cut + 1 < cuts.size(); ++cut) {
                const auto joined = std::span(parts).subspan(cuts[cut - 1], cuts[cut + 1] - cuts[cut - 1]);
                int ops = 0;
                for (const Section& part : joined) ops += part.ops;
                if (ops < fewestOps &&
                    std::ranges::none_of(joined, [&](const Section& part) { return staysAlone(part); }))
                    std::tie(best, fewestOps) = std::pair(cut, ops);
            }
            if (rows <= room || best == 0 || cuts.size() <= 3) return {cuts, rows};
            cuts.erase(cuts.begin() + static_cast<ptrdiff_t>(best));
        }
    }

    bool staysAlone(const Section& part) const {
        const Diagram::Kind kind = boxAt(part.box).kind;
        return part.hasTrouble || part.kind == SectionKind::Ends ||
               (part.ops == 0 && (kind == Diagram::Kind::Input || kind == Diagram::Kind::Output));
    }

    void openWhatFits(Section& root) const {
        std::vector<Section*> closed;
        const auto open = [&](Section& section, const std::vector<size_t>& cuts) {
            Sections parts = std::exchange(section.parts, {});
            for (size_t run = 0; run + 1 < cuts.size(); ++run)
                section.parts.push_back(runOf(taken(parts, cuts[run], cuts[run + 1])));
            section.startsOpen = true;
            for (Section& part : section.parts)
                // A CPU section's box has its reason, and like blocks say the most as one.
                if (part.canFold() && part.kind != SectionKind::Ends && part.kind != SectionKind::Cpu &&
                    !areAlike(part.parts))
                    closed.push_back(&part);
        };
        const auto [rootCuts, rootRows] = cutsToFit(root.parts, m_folding.rows);
        open(root, rootCuts);
        for (double spare = m_folding.rows - rootRows; !closed.empty();) {
            const auto next = std::ranges::max_element(
                closed, {}, [](const Section* each) { return std::pair(each->hasTrouble, each->ops); });
            Section& section = **next;
            closed.erase(next);
            const double room = spare + rowsOf(section) - kFrameRows;
            const auto [cuts, rows] = cutsToFit(section.parts, room);
            if (rows > room) continue;
            open(section, cuts);
            spare = room - rows;
        }
    }

    const Diagram& m_whole;
    const Folding& m_folding;
    /// Of the ops in each box.
    std::vector<int> m_counts;
    int m_trouble;
};

} // namespace

bool areAlike(std::span<const Section> sections) {
    return sections.size() > 1 &&
           std::ranges::all_of(sections, [&](const Section& each) { return isLike(sections.front(), each); });
}

Section outlineOf(const Diagram& whole, const Folding& folding) { return Outliner(whole, folding).outline(); }

std::vector<int> runningOrder(const Diagram& whole) {
    // A frame is one unit, which goes by its first box. Partitions wait for whatever the CPU can do.
    const int count = static_cast<int>(whole.boxes.size());
    std::vector<int> unitOf(count), waits(count), order;
    std::vector<std::vector<int>> members(count), next(count);
    std::map<int, int> firstOfFrame;
    for (int box = 0; box < count; ++box) {
        const int frame = whole.boxes[box].partition >= 0 ? whole.boxes[box].partition : whole.boxes[box].frame;
        members[unitOf[box] = frame < 0 ? box : firstOfFrame.emplace(frame, box).first->second].push_back(box);
    }
    for (const Diagram::Arrow& arrow : whole.arrows) {
        if (unitOf[arrow.from] == unitOf[arrow.to]) continue;
        next[unitOf[arrow.from]].push_back(unitOf[arrow.to]);
        ++waits[unitOf[arrow.to]];
    }
    std::priority_queue<std::pair<int, int>> ready;
    const auto add = [&](int unit) {
        const Diagram::Box& box = whole.boxes[unit];
        ready.emplace(box.kind == Diagram::Kind::Output ? 0 : (box.partition >= 0 ? 1 : 2), -unit);
    };
    for (int unit = 0; unit < count; ++unit)
        if (waits[unit] == 0 && !members[unit].empty()) add(unit);
    while (!ready.empty()) {
        const int unit = -ready.top().second;
        ready.pop();
        order.insert(order.end(), members[unit].begin(), members[unit].end());
        for (const int user : next[unit])
            if (--waits[user] == 0) add(user);
    }
    return order;
}

} // namespace dg
