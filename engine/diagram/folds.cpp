// Draws each closed section of the outline as one box, and each open one as a frame.

#include "engine/diagram/outline.h"
#include "engine/support/text.h"

namespace dg {
namespace {

class Folder {
public:
    Folder(const Diagram& whole, const Folding& folding) : m_whole(whole), m_folding(folding) {
        const NodeFinder find(*whole.graph);
        for (const NodeKey& key : folding.revealed)
            if (const Node* node = find(key)) m_revealed.insert(whole.boxOf[node->id]);
    }

    Diagram fold() {
        m_diagram = {.step = m_whole.step,
                     .graph = m_whole.graph,
                     .clusterOpOf = m_whole.clusterOpOf,
                     .changes = m_whole.changes};
        m_diagram.shownAs.resize(m_whole.boxes.size());
        for (const Section& part : outlineOf(m_whole, m_folding).parts) add(part, -1);
        for (const int box : m_whole.boxOf) m_diagram.boxOf.push_back(m_diagram.shownAs[box]);
        addArrows();
        addLoops();
        return std::move(m_diagram);
    }

private:
    using Kind = Section::Kind;

    static void collectBoxes(const Section& section, std::vector<int>& boxes) {
        if (section.kind == Kind::Box) boxes.push_back(section.box);
        for (const Section& part : section.parts) collectBoxes(part, boxes);
    }

    void add(const Section& section, int frame) {
        if (section.kind == Kind::Box) return addBox(m_whole.boxes[section.box], {section.box}, frame);
        std::vector<int> boxes;
        collectBoxes(section, boxes);
        const Diagram::Box& first = m_whole.boxes[section.box];
        const std::string key = fmt::format("{} {} {}", static_cast<int>(section.kind), first.name, section.ops);
        const auto chosen = m_folding.opened.find(key);
        const bool isOpen =
            !section.canFold() || std::ranges::any_of(boxes, [&](int box) { return m_revealed.contains(box); }) ||
            (chosen == m_folding.opened.end() ? section.startsOpen || m_folding.unfoldsAll : chosen->second);
        if (!isOpen) return addBox(boxFor(section, boxes, key), boxes, frame);

        const bool isOnlyForRoom = section.kind == Kind::Run || section.kind == Kind::Ends;
        if (!m_folding.unfoldsAll || !isOnlyForRoom) {
            Diagram::Frame own{titleOf(section, boxes), -1,
                               section.kind == Kind::Partition ? first.partition : Partitioning::kCpu, -1, key};
            if (section.kind == Kind::Partition) own.title = m_whole.frames[first.partition].title;
            if (section.kind == Kind::OpenCluster) own = m_whole.frames[first.frame];
            own.parent = std::exchange(frame, static_cast<int>(m_diagram.frames.size()));
            m_diagram.frames.push_back(std::move(own));
        }
        for (const Section& part : section.parts) add(part, frame);
    }

    void addBox(const Diagram::Box& box, const std::vector<int>& standsFor, int frame) {
        for (const int each : standsFor) m_diagram.shownAs[each] = static_cast<int>(m_diagram.boxes.size());
        m_diagram.boxes.emplace_back(box).frame = frame;
    }

    /// The user's name for where a section starts or ends.
    std::string endOf(const Section& section, bool isStart) const {
        if (section.kind == Kind::Module) return section.name;
        if (!section.canFold()) {
            const Diagram::Box& box = m_whole.boxes[section.box];
            return box.module.empty() ? box.name : box.module;
        }
        const auto computes = [](const Section& part) { return part.ops > 0; };
        if (section.ops == 0) return endOf(section.parts.front(), isStart);
        return endOf(isStart ? *std::ranges::find_if(section.parts, computes)
                             : *std::find_if(section.parts.rbegin(), section.parts.rend(), computes),
                     isStart);
    }

    std::string spanOf(const Section& section) const {
        const std::string start = endOf(section, /*isStart=*/true), end = endOf(section, /*isStart=*/false);
        return start == end ? start : start + " to " + end;
    }

    /// The first few that differ: "layer_norm, gelu and more".
    std::string listed(const std::vector<int>& boxes, const auto& wordFor) const {
        constexpr size_t kMostWords = 3;
        std::vector<std::string> words;
        for (const int box : boxes) {
            std::string word = wordFor(m_whole.boxes[box]);
            if (word.empty() || std::ranges::count(words, word) > 0) continue;
            if (words.size() == kMostWords) return join(words, ", ") + " and more";
            words.push_back(std::move(word));
        }
        return join(words, ", ");
    }

    std::set<int> partitionsOf(const std::vector<int>& boxes) const {
        std::set<int> partitions;
        for (const int box : boxes)
            if (m_whole.boxes[box].partition >= 0) partitions.insert(m_whole.boxes[box].partition);
        return partitions;
    }

    std::string titleOf(const Section& section, const std::vector<int>& boxes) const {
        const auto importedOp = [&](const Diagram::Box& box) {
            const Node& node = m_whole.graph->node(box.node);
            if (box.isPill()) return std::string();
            return node.origins.empty() ? box.title
                                        : printable(shortName(m_whole.graph->origin(node.origins.front()).op));
        };
        const std::set<int> partitions = partitionsOf(boxes);
        switch (section.kind) {
        case Kind::Ends: return m_whole.boxes[boxes.back()].kind == Diagram::Kind::Output ? "output" : "input";
        case Kind::Partition: return fmt::format("Partition {}", *partitions.begin());
        case Kind::Cpu: return section.ops == 0 ? "Q and DQ" : listed(boxes, importedOp);
        default:
            if (partitions.size() < 2 || m_folding.byModule) return spanOf(section);
            return fmt::format("{} partitions", partitions.size());
        }
    }

    std::string detailOf(const Section& section, const std::vector<int>& boxes) const {
        std::vector<std::string> parts;
        if (section.kind == Kind::Partition || (partitionsOf(boxes).size() > 1 && !m_folding.byModule))
            parts.push_back(spanOf(section));
        if (areAlike(section.parts)) parts.push_back(fmt::format("{} like blocks", section.parts.size()));
        parts.push_back(counted(section.ops, "op"));
        if (section.cpuOps > 0 && section.cpuOps < section.ops)
            parts.back() += fmt::format(", {} on the CPU", section.cpuOps);
        return join(parts, " · ");
    }

    Diagram::Box boxFor(const Section& section, const std::vector<int>& boxes, const std::string& key) const {
        const Diagram::Box& first = m_whole.boxes[section.box];
        Diagram::Box box{.node = first.node,
                         .kind = Diagram::Kind::Fold,
                         .title = titleOf(section, boxes),
                         .fold = key,
                         .ops = section.ops,
                         .cpuOps = section.cpuOps};
        if (section.kind == Kind::Ends) {
            box.kind = box.title == "input" ? Diagram::Kind::Input : Diagram::Kind::Output;
            box.name = listed(
                boxes, [](const Diagram::Box& end) { return end.kind == Diagram::Kind::Conversion ? "" : end.name; });
            const std::string steps = listed(
                boxes, [](const Diagram::Box& end) { return end.kind == Diagram::Kind::Conversion ? end.title : ""; });
            if (!steps.empty()) box.name += (box.kind == Diagram::Kind::Input ? ", then " : ", after ") + steps;
        } else if (section.ops > 0 && section.cpuOps == section.ops) {
            const int blamed =
                section.hasTrouble ? m_whole.boxOf[m_folding.trouble.in(*m_whole.graph)->id] : section.box;
            box.node = m_whole.boxes[blamed].node;
            const auto cause = m_folding.causes.find(m_whole.graph->node(box.node).name);
            box.reason = cause == m_folding.causes.end() ? m_whole.boxes[blamed].reason : printable(cause->second);
            box.name = counted(section.ops, "op");
        } else {
            box.detail = detailOf(section, boxes);
        }
        const std::set<int> partitions = partitionsOf(boxes);
        box.partition = partitions.empty() ? Partitioning::kCpu : *partitions.begin();
        for (const int index : boxes) {
            const Diagram::Box& member = m_whole.boxes[index];
            box.accepted |= member.accepted;
            if (member.change != Change::Kind::None) box.change = Change::Kind::Changed;
            box.removed.insert(box.removed.end(), member.removed.begin(), member.removed.end());
        }
        return box;
    }

    /// All that passes between a fold and another box is one arrow.
    void addArrows() {
        std::map<std::pair<int, int>, std::pair<size_t, std::set<Value>>> bundles;
        for (Diagram::Arrow arrow : m_whole.arrows) {
            arrow.from = m_diagram.shownAs[arrow.from];
            arrow.to = m_diagram.shownAs[arrow.to];
            if (arrow.from == arrow.to) continue;
            if (!m_diagram.boxes[arrow.from].fold.empty() || !m_diagram.boxes[arrow.to].fold.empty()) {
                const auto [bundle, isNew] =
                    bundles.try_emplace({arrow.from, arrow.to}, m_diagram.arrows.size(), std::set<Value>());
                bundle->second.second.insert(arrow.value);
                if (!isNew) continue;
            }
            m_diagram.arrows.push_back(std::move(arrow));
        }
        for (const auto& [ends, bundle] : bundles)
            if (bundle.second.size() > 1)
                m_diagram.arrows[bundle.first].label = counted(bundle.second.size(), "tensor");
    }

    void addLoops() {
        std::set<std::pair<int, int>> drawn;
        for (Diagram::Arrow loop : m_whole.loops) {
            loop.from = m_diagram.shownAs[loop.from];
            loop.to = m_diagram.shownAs[loop.to];
            if (drawn.emplace(loop.from, loop.to).second) m_diagram.loops.push_back(std::move(loop));
        }
    }

    const Diagram& m_whole;
    const Folding& m_folding;
    std::set<int> m_revealed;
    Diagram m_diagram;
};

} // namespace

Diagram folded(Diagram whole, const Folding& folding) {
    const auto kept = std::make_shared<const Diagram>(std::move(whole));
    Folding troubled = folding;
    const auto onCpu = std::ranges::find_if(kept->boxes, [](const Diagram::Box& box) { return !box.reason.empty(); });
    const bool isSplit = std::ranges::any_of(kept->boxes, &Diagram::Box::accepted);
    if (!isSplit) troubled.trouble = {};
    else if (folding.trouble.name.empty() && onCpu != kept->boxes.end())
        troubled.trouble = NodeKey::of(kept->graph->node(onCpu->node));
    Diagram diagram = Folder(*kept, troubled).fold();
    diagram.unfolded = kept;
    return diagram;
}

} // namespace dg
