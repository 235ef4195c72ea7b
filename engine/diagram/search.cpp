// Finding boxes in a diagram.

#include "engine/diagram/diagram.h"
#include "engine/ir/op.h"
#include "engine/support/text.h"

#include <algorithm>
#include <cstring>

namespace dg {
namespace {

/// With x for ×, which few keyboards have.
std::string searchable(std::string_view text) {
    std::string plain = lowercase(text);
    for (size_t at = plain.find("×"); at != std::string::npos; at = plain.find("×", at))
        plain.erase(at, std::strlen("×") - 1)[at] = 'x';
    return plain;
}

bool matches(const Diagram& diagram, const Diagram::Box& box, const std::string& wanted) {
    if (wanted == "cpu") return !box.reason.empty();
    if (wanted == "npu") return box.accepted && !box.isPill();
    const Node& node = diagram.graph->node(box.node);
    std::string words = fmt::format("{}\n{}\n{}\n{}", box.name, box.title, box.reason, shapeLabel(node.type().shape));
    if (box.kind != Diagram::Kind::Output && box.kind != Diagram::Kind::Conversion)
        for (const OriginId id : node.origins) {
            const Origin& origin = diagram.graph->origin(id);
            words += fmt::format("\n{}\n{}\n{}", origin.name, origin.op, origin.module);
        }
    return searchable(words).find(wanted) != std::string::npos;
}

std::vector<int> marked(const std::vector<bool>& marks) {
    std::vector<int> boxes;
    for (int i = 0; i < std::ssize(marks); ++i)
        if (marks[i]) boxes.push_back(i);
    return boxes;
}

/// Arrows are listed in the order of the nodes that they lead to, so one sweep follows every path.
void sweep(const Diagram& diagram, bool downwards, const auto& visit) {
    if (downwards)
        for (const Diagram::Arrow& arrow : diagram.arrows) visit(arrow.from, arrow.to);
    else
        for (auto arrow = diagram.arrows.rbegin(); arrow != diagram.arrows.rend(); ++arrow)
            visit(arrow->to, arrow->from);
}

/// Keeps the marked boxes that directly follow (or precede) one of `others`. Q and DQ do not count as between.
void keepNextTo(const Diagram& diagram, std::vector<bool>& marks, std::vector<bool> others, bool downwards) {
    std::vector<bool> next(marks.size());
    sweep(diagram, downwards, [&](int from, int to) {
        if (!others[from]) return;
        next[to] = marks[to];
        if (diagram.boxes[to].kind == Diagram::Kind::Conversion) others[to] = true;
    });
    marks = next;
}

} // namespace

std::vector<int> Diagram::search(std::string_view text) const {
    const std::string query = searchable(text);
    const auto boxesFor = [&](const std::string& term) {
        std::vector<bool> marks;
        for (const Box& box : boxes) marks.push_back(!term.empty() && matches(*this, box, term));
        return marks;
    };
    // A name may hold a ">" of its own.
    if (const auto whole = marked(boxesFor(query)); !whole.empty() || query.find('>') == std::string::npos)
        return whole;
    std::vector<std::vector<bool>> links;
    for (const std::string& term : split(query, '>')) links.push_back(boxesFor(join(split(term, ' '), " ")));
    for (size_t i = 1; i < links.size(); ++i) keepNextTo(*this, links[i], links[i - 1], /*downwards=*/true);
    for (auto i = std::ssize(links) - 2; i >= 0; --i) keepNextTo(*this, links[i], links[i + 1], /*downwards=*/false);
    std::vector<bool> found(boxes.size());
    for (const auto& link : links)
        for (const int box : marked(link)) found[box] = true;
    return marked(found);
}

std::vector<int> Diagram::trace(int box, Direction direction) const {
    std::vector<bool> reached(boxes.size());
    reached[box] = true;
    sweep(*this, direction == Direction::Outputs,
          [&](int from, int to) { reached[to] = reached[to] || reached[from]; });
    return marked(reached);
}

std::vector<int> Diagram::boxesFrom(const std::set<OriginId>& origins) const {
    std::vector<bool> marks(boxes.size());
    for (const Node& node : graph->nodes)
        if ((isCompute(node) || node.is(kInput)) &&
            std::ranges::any_of(node.origins, [&](OriginId id) { return origins.contains(id); }))
            marks[boxOf[node.id]] = true;
    return marked(marks);
}

} // namespace dg
