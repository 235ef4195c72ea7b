// Frames for the model's modules.

#include "engine/diagram/diagram.h"
#include "engine/support/text.h"

namespace dg {
namespace {

/// Deeper frames cost more room than they explain.
constexpr size_t kDeepestModule = 3;

/// "features", "features.3", "features.3.conv"
std::vector<std::string> modulesAround(const Diagram& diagram, const Diagram::Box& box) {
    const Node& node = diagram.graph->node(box.node);
    std::vector<std::string> paths;
    if (box.kind == Diagram::Kind::Input || box.kind == Diagram::Kind::Output || node.origins.empty()) return paths;
    for (const std::string& part : split(diagram.graph->origin(node.origins.front()).module, '.'))
        if (paths.size() < kDeepestModule) paths.push_back(paths.empty() ? part : paths.back() + "." + part);
    return paths;
}

} // namespace

/// A frame holds a run of boxes in execution order, so no path can leave it and come back.
void frameByModule(Diagram& diagram) {
    std::vector<std::vector<std::string>> paths;
    for (const Diagram::Box& box : diagram.boxes) paths.push_back(modulesAround(diagram, box));
    const auto within = [&](size_t box, size_t depth, const std::string& path) {
        return box < paths.size() && depth < paths[box].size() && paths[box][depth] == path;
    };
    diagram.frames.clear();
    for (Diagram::Box& box : diagram.boxes) box.frame = -1;
    for (size_t depth = 0; depth < kDeepestModule; ++depth) {
        for (size_t first = 0, end = 1; first < paths.size(); first = end++) {
            if (depth >= paths[first].size()) continue;
            const std::string& path = paths[first][depth];
            while (within(end, depth, path)) ++end;
            // One that holds a single box, or just one deeper frame, says nothing.
            const bool onlyWraps =
                depth + 1 < paths[first].size() && within(end - 1, depth + 1, paths[first][depth + 1]);
            if (end - first < 2 || onlyWraps) continue;
            diagram.frames.push_back({.title = printable(path), .parent = diagram.boxes[first].frame});
            for (size_t box = first; box < end; ++box)
                diagram.boxes[box].frame = static_cast<int>(diagram.frames.size() - 1);
        }
    }
}

} // namespace dg
