#include "engine/quantize/kept_ranges.h"

#include "engine/kernels/elementwise.h"
#include "engine/ops/edge/edge.h"
#include "engine/quantize/equalized.h"

#include <cmath>

namespace dg {
namespace {

using namespace edge;

constexpr KeptRange kEverything{{-INFINITY, INFINITY}};

/// Beyond an approximate bound, the function is within about 1/3000 of its limit.
std::optional<KeptRange> keptByFunction(std::string_view name) {
    static const std::map<std::string_view, Range> exact{{"hardsigmoid", {-3, 3}}, {"hardswish", {-3, INFINITY}}};
    static const std::map<std::string_view, Range> approximate{
        {"sigmoid", {-8, 8}},      {"silu", {-10, INFINITY}}, {"tanh", {-4.5F, 4.5F}}, {"gelu", {-4, INFINITY}},
        {"mish", {-10, INFINITY}}, {"erf", {-2.6F, 2.6F}},    {"erfc", {-2.6F, 2.6F}}};
    if (name.ends_with('_')) name.remove_suffix(1);
    if (approximate.contains(name)) return KeptRange{approximate.at(name), /*isApproximate=*/true};
    return exact.contains(name) ? std::optional(KeptRange{exact.at(name)}) : std::nullopt;
}

class KeptRangeFinder {
public:
    explicit KeptRangeFinder(const Graph& graph) : m_graph(graph), m_uses(graph) {}

    KeptRanges find() {
        for (auto node = m_graph.nodes.rbegin(); node != m_graph.nodes.rend(); ++node) {
            const Value value = node->output();
            if (node->is(kConstant) || node->outputs.size() != 1 || node->type().dtype != DType::F32) continue;
            KeptRange range{{INFINITY, -INFINITY}};
            for (const NodeId user : m_uses.of(value)) {
                const KeptRange kept = user == Uses::kReturned ? kEverything : keptBy(m_graph.node(user), value);
                range = {{std::min(range.min, kept.min), std::max(range.max, kept.max)},
                         range.isApproximate || kept.isApproximate};
            }
            if (range != kEverything && range.min < range.max) m_kept[value] = range;
        }
        return m_kept;
    }

private:
    KeptRange keptOf(Value value) const { return m_kept.contains(value) ? m_kept.at(value) : kEverything; }

    /// Of the imported function that `part` was split from, if `operand` is that function's.
    std::optional<KeptRange> keptByWholeOf(const Node& part, Value operand) const {
        if (part.origins.size() != 1 || m_graph.producer(operand).origins == part.origins) return std::nullopt;
        return keptByFunction(shortName(m_graph.origin(part.origins.front()).op));
    }

    /// For `x * sigmoid(x)` as the model spells it out: the gate that shuts for low values of `operand`.
    const Node* gateOf(const Node& product, Value operand) const {
        const Node& gate = m_graph.producer(product.input(product.input(0) == operand ? 1 : 0));
        if (!gate.is(kSigmoid) && !gate.is(kHardsigmoid)) return nullptr;
        Value source = gate.input(0);
        // Equalization restores the true values for a gate, in nodes that come from it.
        const bool isScaled = m_graph.producer(operand).sourceTensor.channelFactors && keptByWholeOf(gate, operand);
        while (isScaled && source != operand && m_graph.producer(source).origins == gate.origins &&
               m_graph.producer(source).input(0))
            source = m_graph.producer(source).input(0);
        return source == operand ? &gate : nullptr;
    }

    KeptRange keptBy(const Node& user, Value operand) const {
        if (user.op->has(Clamps)) {
            const Bounds bounds = clampBounds(user);
            return {{static_cast<float>(bounds.min), static_cast<float>(bounds.max)}};
        }
        if (const auto kept = user.is(kOpaque) ? std::nullopt : keptByFunction(user.shortOpName())) return *kept;
        if (boundsChannels(m_graph, user)) {
            const double scaled = m_graph.producer(user.input(1)).attrs.tensor("value").doubles().front();
            return {{-INFINITY, static_cast<float>(scaled * user.sourceTensor.channelFactors->doubles().front())}};
        }
        if (const auto kept = keptByWholeOf(user, operand)) return *kept;
        if (const Node* gate = user.is(kMul) ? gateOf(user, operand) : nullptr)
            return *keptByFunction(gate->is(kSigmoid) ? "silu" : "hardswish");
        const bool handsOn = user.op->has(MovesData) && user.outputs.size() == 1;
        return handsOn ? keptOf(user.output()) : kEverything;
    }

    const Graph& m_graph;
    Uses m_uses;
    KeptRanges m_kept;
};

} // namespace

KeptRanges keptRangesOf(const Graph& graph) { return KeptRangeFinder(graph).find(); }

Tensor withinKeptRange(const Tensor& tensor, KeptRange kept, const SourceTensor& source) {
    if (kept.isApproximate) {
        const Range seen = finiteRangeOf(tensor.values<float>()).value_or(Range());
        if (seen.max < 1 || seen.min > 1) return tensor;
    }
    const auto within = [kept](float value, float perFactor) {
        return std::min(std::max(value, kept.min * perFactor), kept.max * perFactor);
    };
    if (!source.channelFactors)
        return kernels::map<float>(tensor, tensor.type(), [within](float value) { return within(value, 1); });
    const Tensor& factors = *source.channelFactors;
    const Tensor inverse = kernels::map<float>(factors, factors.type(), [](float factor) { return 1 / factor; });
    return kernels::zip<float>(tensor, inverse, tensor.type(), within);
}

} // namespace dg
