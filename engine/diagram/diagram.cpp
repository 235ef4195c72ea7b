#include "engine/diagram/diagram.h"

#include "engine/ir/op.h"
#include "engine/ops/edge/edge.h"
#include "engine/partition/delegates.h"
#include "engine/support/flat_tables.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {
namespace {

using Kind = Diagram::Kind;

/// By name, because that holds across op sets.
Kind kindOf(const Node& node) {
    if (node.is(kInput)) return Kind::Input;
    if (isQdq(node)) return Kind::Conversion;
    const std::string name = lowercase(node.shortOpName());
    const auto mentions = [&](std::initializer_list<const char*> words) {
        return std::ranges::any_of(words, [&](const char* word) { return name.find(word) != std::string::npos; });
    };
    if (mentions({"conv", "linear", "mm", "matmul", "fully", "gru", "lstm", "attention"})) return Kind::Weighted;
    if (mentions({"pool", "mean", "sum", "reduce", "amax"})) return Kind::Pooling;
    if (node.op->has(MovesData) || node.op->has(MayShareMemory) || mentions({"pad"})) return Kind::Movement;
    if (mentions({"softmax", "relu6"}) || (node.op->has(Elementwise) && node.inputs.size() == 1))
        return Kind::Activation;
    return node.op->has(Elementwise) || mentions({"norm", "rescale"}) ? Kind::Arithmetic : Kind::Other;
}

std::string titleOf(const Graph& graph, const Node& node) {
    if (node.op->has(Quantizes)) return "Q";
    if (node.op->has(Dequantizes)) return "DQ";
    if (edge::storesState(graph, node)) return "store state";
    std::string title(node.shortOpName());
    const auto pair = [&](const char* name) {
        const auto* values = std::get_if<Ints>(node.attrs.find(name));
        return values && !values->empty() ? Ints{values->front(), values->back()} : Ints{};
    };
    if (title == "_native_batch_norm_legit_no_training") return "batch_norm";
    if (title == "max_pool2d_with_indices") title = "max_pool2d";
    if (node.attrs.has("min_val") && node.op->has(Clamps))
        title += fmt::format(" {:.3g}…{:.3g}", node.attrs.number("min_val"), node.attrs.number("max_val"));
    if (node.attrs.has("groups") && graph.type(node.input(1)).rank() == 4) {
        const Shape& weight = graph.type(node.input(1)).shape;
        title += " " + shapeLabel({weight[2], weight[3]});
    } else if (!pair("kernel_size").empty()) {
        title += " " + shapeLabel(pair("kernel_size"));
    }
    if (const Ints stride = pair("stride"); !stride.empty() && stride != Ints{1, 1})
        title += stride[0] == stride[1] ? fmt::format(" /{}", stride[0]) : " /" + shapeLabel(stride);
    return title;
}

class DiagramBuilder {
public:
    DiagramBuilder(const StepPtr& step, const Folding& folding) : m_state(step->state), m_folding(folding) {
        m_diagram.step = step;
        m_diagram.graph = m_state.graph;
        m_partitionOf.assign(m_state.graph->nodes.size(), Partitioning::kCpu);
        const auto isDelegate = [](const Node& node) { return node.is(kDelegate); };
        if (step->phase >= Phase::Lower || std::ranges::any_of(m_state.graph->nodes, isDelegate)) {
            InlinedProgram program = inlineDelegates(*m_state.graph);
            m_diagram.graph = share(std::move(program.graph));
            m_partitionOf = std::move(program.partitionOf);
        } else if (m_state.partitioning && !m_state.partitioning->partitionOf.empty()) {
            m_partitionOf = m_state.partitioning->partitionOf;
        }
        if (m_state.partitioning)
            for (const Node& node : m_state.partitioning->graph().nodes)
                if (isCompute(node)) m_refusals[node.name] = &m_state.partitioning->refusals[node.id];
    }

    Diagram build() {
        const Uses uses(graph());
        Clusters clusters(graph(), uses);
        for (const Cluster& cluster : clusters.all())
            if (std::ranges::any_of(cluster.members,
                                    [&](NodeId id) { return m_partitionOf[id] != m_partitionOf[cluster.op]; }))
                clusters.dissolve(cluster);
        m_diagram.boxOf.assign(graph().nodes.size(), -1);
        m_diagram.clusterOpOf.assign(graph().nodes.size(), -1);
        addPartitionFrames();
        for (const Node& node : graph().nodes) {
            const Cluster* cluster = clusters.of(node.id);
            if (cluster && cluster->op == node.id) addCluster(*cluster);
            else if (!cluster && (!isWeight(node) || std::ranges::count(uses.of(node.output()), Uses::kReturned) > 0))
                addBox(node, m_partitionOf[node.id]);
        }
        addArrows();
        for (auto node = graph().nodes.rbegin(); node != graph().nodes.rend(); ++node)
            if (m_diagram.boxOf[node->id] < 0)
                m_diagram.boxOf[node->id] = m_diagram.boxOf[uses.of(node->output()).front()];
        return std::move(m_diagram);
    }

private:
    const Graph& graph() const { return *m_diagram.graph; }

    const Node* weightBehind(const Node& node) const {
        const Node& source = node.op->has(Dequantizes) ? graph().producer(node.input(0)) : node;
        return source.is(kConstant) ? &source : nullptr;
    }
    bool isOpaqueDelegate(const Node& node) const {
        return !node.origins.empty() &&
               std::ranges::count(m_state.model->delegates, graph().origin(node.origins.front()).op,
                                  &DelegateFacts::backend) > 0;
    }
    bool isWeight(const Node& node) const { return weightBehind(node) != nullptr; }

    /// Frame N is partition N.
    void addPartitionFrames() {
        std::vector<size_t> opCounts;
        for (const Node& node : graph().nodes) {
            if (m_partitionOf[node.id] < 0) continue;
            opCounts.resize(std::max<size_t>(opCounts.size(), m_partitionOf[node.id] + 1));
            if (isCompute(node)) ++opCounts[m_partitionOf[node.id]];
        }
        for (int id = 0; id < std::ssize(opCounts); ++id)
            m_diagram.frames.push_back(
                {fmt::format("Partition {} · NPU · {}", id, counted(opCounts[id], "op")), -1, id});
    }

    void addCluster(const Cluster& cluster) {
        const Node& op = graph().node(cluster.op);
        const int partition = m_partitionOf[op.id];
        for (const NodeId member : cluster.members) m_diagram.clusterOpOf[member] = op.id;
        if (m_folding.expands(op)) {
            m_diagram.frames.push_back({"QDQ cluster", partition, partition, op.id});
            for (const NodeId member : cluster.members)
                addBox(graph().node(member), static_cast<int>(m_diagram.frames.size() - 1));
            return;
        }
        Diagram::Box& box =
            addBox(op, partition, cluster.quantize >= 0 ? graph().node(cluster.quantize).attrs.quant() : nullptr);
        box.foldedCluster = true;
        if (isQdq(op)) box.title = "DQ → Q";
        if (cluster.activation >= 0) box.title += fmt::format(" + {}", graph().node(cluster.activation).shortOpName());
        for (const NodeId member : cluster.members) m_diagram.boxOf[member] = m_diagram.boxOf[op.id];
    }

    QuantPtr quantOf(const Node& node) const {
        if (isQdq(node)) return node.attrs.quant();
        if (m_state.annotations) return m_state.annotations->resultQuant(node.output());
        return node.type().quant ? node.type().quant : node.sourceTensor.quant;
    }

    std::string detailOf(const Node& node, QuantPtr quant) const {
        std::vector<std::string> parts;
        if (!quant) quant = quantOf(node);
        Shape largest;
        for (const Value input : node.inputs) {
            const Node* weight = input ? weightBehind(graph().producer(input)) : nullptr;
            if (weight && weight->type().count() > elementCount(largest)) largest = weight->type().shape;
        }
        if (!largest.empty()) parts.push_back("w " + shapeLabel(largest));
        if (quant) parts.push_back(quantLabel(*quant));
        const bool analyzedGraph = m_state.analyzed && !m_state.partitioning;
        if (analyzedGraph && isCompute(node) && m_state.analyzed->layouts.channelsLast(node.id))
            parts.emplace_back("NHWC");
        return printable(join(parts, " · "));
    }

    Diagram::Box& addBox(const Node& node, int frame, const QuantPtr& quant = nullptr) {
        m_diagram.boxOf[node.id] = static_cast<int>(m_diagram.boxes.size());
        Diagram::Box& box = m_diagram.boxes.emplace_back();
        box = {node.id, kindOf(node), printable(titleOf(graph(), node)), printable(node.name), detailOf(node, quant)};
        box.frame = frame;
        if (!node.origins.empty() && !node.is(kInput))
            box.module = printable(graph().origin(node.origins.front()).module);
        box.partition = m_partitionOf[node.id];
        box.accepted = box.partition >= 0;
        if (box.accepted || !isCompute(node)) return box;
        if (m_state.model->memory) {
            // In a finished program, a delegate that cannot be opened is a single node.
            box.accepted = isOpaqueDelegate(node);
            if (!box.accepted) box.reason = "it is a kernel of the runtime";
        }
        if (const auto found = m_refusals.find(node.name); found != m_refusals.end()) {
            box.accepted = found->second->empty();
            if (!box.accepted) box.reason = printable(found->second->front().finding.message);
        }
        return box;
    }

    void addArrow(Value value, int to) {
        const int from = m_diagram.boxOf[value.node];

        if (from >= 0 && from != to) m_diagram.arrows.push_back({from, to, value, typeLabel(graph().type(value))});
    }

    void addArrows() {
        for (const Node& node : graph().nodes) {
            const int box = m_diagram.boxOf[node.id];
            const bool loops = edge::storesState(graph(), node);
            if (loops)
                m_diagram.loops.push_back({box, m_diagram.boxOf[node.input(0).node], node.input(0), "next call"});
            for (const Value input : std::span(node.inputs).subspan(loops ? 1 : 0))
                if (input && box >= 0) addArrow(input, box);
        }
        for (size_t i = 0; i < graph().outputs.size(); ++i) {
            m_diagram.boxes.push_back({graph().outputs[i].node, Kind::Output, "output", fmt::format("output_{}", i)});
            addArrow(graph().outputs[i], static_cast<int>(m_diagram.boxes.size() - 1));
        }
    }

    const State& m_state;
    const Folding& m_folding;
    Diagram m_diagram;
    std::vector<int> m_partitionOf;
    FlatMap<std::string_view, const Refusals*> m_refusals;
};

void markChanges(Diagram& diagram, const Step& before) {
    const Graph& earlier = *before.state.graph;
    diagram.changes = before.phase >= Phase::Lower ? changesBetween(inlineDelegates(earlier).graph, *diagram.graph)
                                                   : changesBetween(earlier, *diagram.graph);
    for (const Change& change : diagram.changes) {
        Diagram::Box& box = diagram.boxes[diagram.boxOf[change.place]];
        if (change.kind == Change::Kind::Removed) box.removed.push_back(printable(change.name));
        else if (box.node == change.place) box.change = change.kind;
        else if (box.change == Change::Kind::None) box.change = Change::Kind::Changed;
    }
}

/// Among the nodes that came from one op, the main one has the highest.
int standingOf(const Node& node) {
    return 1 + (node.is(kConstant) ? 0 : 1) + (isCompute(node) ? 2 : 0) + (kindOf(node) == Kind::Weighted ? 4 : 0) +
           (node.sourceTensor ? 1 : 0);
}

} // namespace

Diagram diagramOf(const StepPtr& step, const Folding& folding, const StepPtr& before) {
    Diagram diagram = DiagramBuilder(step, folding).build();
    if (before && before->state.graph != step->state.graph) markChanges(diagram, *before);
    if (folding.rows > 0) return folded(std::move(diagram), folding);
    if (folding.byModule) frameByModule(diagram);
    return diagram;
}

std::vector<int> Diagram::shown(const std::vector<int>& wholeBoxes) const {
    std::set<int> found;
    for (const int box : wholeBoxes) found.insert(shown(box));
    return {found.begin(), found.end()};
}

Diagram diagramAt(const Compilation& compilation, std::string_view name, const Folding& folding) {
    const auto& steps = compilation.steps;
    const auto step = std::ranges::find_if(steps, [&](const StepPtr& each) { return each->name == name; });
    if (step == steps.end()) rejectUsage("there is no step '{}'; --steps lists them", name);
    return diagramOf(*step, folding, step == steps.begin() ? nullptr : step[-1]);
}

NodeKey NodeKey::named(const std::string& name, const Graph& graph) {
    if (const Node* node = graph.find(name)) return of(*node);
    const Origins& origins = *graph.origins;
    return {name, static_cast<OriginId>(std::ranges::find(origins, name, &Origin::name) - origins.begin())};
}

const Node* NodeKey::in(const Graph& graph) const {
    const Node* best = nullptr;
    for (const Node& node : graph.nodes) {
        if (node.name == name) return &node;
        if (std::ranges::count(node.origins, origin) > 0 && (!best || standingOf(node) > standingOf(*best)))
            best = &node;
    }
    return best;
}

NodeFinder::NodeFinder(const Graph& graph) {
    for (const Node& node : graph.nodes) {
        m_byName.emplace(node.name, &node);
        for (const OriginId origin : node.origins)
            if (const Node*& best = m_byOrigin[origin]; !best || standingOf(node) > standingOf(*best)) best = &node;
    }
}

const Node* NodeFinder::operator()(const NodeKey& key) const {
    if (const auto named = m_byName.find(key.name); named != m_byName.end()) return named->second;
    const auto found = m_byOrigin.find(key.origin);
    return found == m_byOrigin.end() ? nullptr : found->second;
}

} // namespace dg
