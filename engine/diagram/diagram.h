#pragma once

#include "engine/ir/diff.h"
#include "engine/partition/clusters.h"
#include "engine/pipeline/compilation.h"

#include <set>
#include <unordered_map>

// A step's graph as boxes, frames and arrows, before any geometry.
namespace dg {

/// Names a node in a way that can be followed from step to step.
struct NodeKey {
    std::string name;
    OriginId origin = -1;

    static NodeKey of(const Node& node) { return {node.name, node.origins.empty() ? -1 : node.origins.front()}; }
    /// By a node's own name, or by that of an imported op that it came from.
    static NodeKey named(const std::string& name, const Graph& graph);
    /// The node of that name; or else the main one that came from the same origin; or null.
    const Node* in(const Graph& graph) const;

    bool operator==(const NodeKey&) const = default;
};

/// `NodeKey::in`, for many keys.
class NodeFinder {
public:
    explicit NodeFinder(const Graph& graph);
    const Node* operator()(const NodeKey& key) const;

private:
    std::unordered_map<std::string_view, const Node*> m_byName;
    std::unordered_map<OriginId, const Node*> m_byOrigin;
};

/// Which QDQ clusters and folds are drawn open, and what frames stand for.
struct Folding {
    bool expandAll = false;
    /// The ops whose clusters do the opposite.
    std::set<std::string> toggled;
    /// Frames are modules, instead of partitions and clusters.
    bool byModule = false;

    /// Modules and partitions are folded until the whole is about as tall as this many boxes. 0 folds nothing.
    double rows = 0;
    bool unfoldsAll = false;
    /// The user's choices, by the folds' keys.
    std::map<std::string, bool> opened = {};
    /// Every fold around these is open.
    std::vector<NodeKey> revealed = {};
    /// An op on the CPU, which gets a row of its own. By default it is the first.
    NodeKey trouble = {};
    /// By node: what a fold on the CPU says in place of the first rule that was broken.
    std::map<std::string, std::string> causes = {};

    bool expands(const Node& op) const { return expandAll != toggled.contains(op.name); }
};

/// What is drawn for a step: weights are folded into their op, and a closed cluster is one box.
struct Diagram {
    enum class Kind { Input, Output, Conversion, Weighted, Activation, Arithmetic, Pooling, Movement, Other, Fold };

    struct Box {
        NodeId node = -1;
        Kind kind = Kind::Other;
        /// "convolution 3×3", "conv2d_1", "32×3×3×3 · i8 s=0.02 z=-128"
        std::string title, name, detail;
        /// Why it is on the CPU. Empty before the verdicts, and for Q and DQ.
        std::string reason;
        int partition = Partitioning::kCpu;
        bool accepted = false, foldedCluster = false;
        int frame = -1;
        /// What the step did to it, and the nodes that it removed here.
        Change::Kind change = Change::Kind::None;
        std::vector<std::string> removed = {};
        std::string module = {};
        /// Its key, if it stands for several boxes. Then `node` is that of the first.
        std::string fold = {};
        int ops = 0, cpuOps = 0;

        /// Inputs, outputs, Q and DQ are drawn small, on one line.
        bool isPill() const { return kind == Kind::Input || kind == Kind::Output || kind == Kind::Conversion; }
        const std::string& pillText() const { return kind == Kind::Conversion ? detail : name; }
    };
    struct Frame {
        std::string title;
        int parent = -1, partition = Partitioning::kCpu;
        /// For an open cluster; -1 for a partition or a module.
        NodeId op = -1;
        /// Its key, if it can be folded.
        std::string fold = {};
    };
    struct Arrow {
        int from = 0, to = 0;
        Value value;
        std::string label;
    };

    StepPtr step;
    /// The step's graph, with its delegates opened up.
    GraphPtr graph;
    std::vector<Box> boxes;
    std::vector<Frame> frames;
    std::vector<Arrow> arrows;
    /// From where state is stored, back to where the next call reads it.
    std::vector<Arrow> loops;
    /// For each node. A weight goes with its first user.
    std::vector<int> boxOf;
    /// For each node, the op of its cluster, or -1.
    std::vector<NodeId> clusterOpOf;

    /// Against the step before.
    std::vector<Change> changes;

    /// The diagram with no folds, which is the one to search and trace; and the box here that shows each of its boxes.
    const Diagram& whole() const { return unfolded ? *unfolded : *this; }
    int shown(int wholeBox) const { return unfolded ? shownAs[wholeBox] : wholeBox; }
    std::vector<int> shown(const std::vector<int>& wholeBoxes) const;
    bool hides(const Node& node) const { return !boxes[boxOf[node.id]].fold.empty(); }
    std::shared_ptr<const Diagram> unfolded;
    std::vector<int> shownAs;

    /// The boxes whose name, op, module, shape or reason contains `text`, in any letter case. "cpu" and "npu" go by
    /// the verdict, and "permute > view" finds chains. This and the next two give sorted boxes.
    std::vector<int> search(std::string_view text) const;
    enum class Direction { Inputs, Outputs };
    /// The box, and all that feeds it or that it feeds.
    std::vector<int> trace(int box, Direction direction) const;
    std::vector<int> boxesFrom(const std::set<OriginId>& origins) const;
};
using DiagramPtr = std::shared_ptr<const Diagram>;

Diagram diagramOf(const StepPtr& step, const Folding& folding = {}, const StepPtr& before = nullptr);
/// Rejects a name that no step has.
Diagram diagramAt(const Compilation& compilation, std::string_view step, const Folding& folding = {});
void frameByModule(Diagram& diagram);
Diagram folded(Diagram whole, const Folding& folding);
/// The boxes of a diagram with no folds, with those of each partition together.
std::vector<int> runningOrder(const Diagram& whole);

} // namespace dg
