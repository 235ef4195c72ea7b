#include "engine/quantize/unbounded.h"

#include "engine/ops/edge/edge.h"
#include "engine/quantize/masks.h"

#include <algorithm>
#include <cmath>

namespace dg {
namespace {

using namespace edge;

/// A filler is a constant that is at least this large, and this many times the values that it is mixed with.
constexpr float kSmallestFiller = 9000, kFillerRatio = 100;

float magnitudeOf(const Histogram& histogram) {
    return histogram.leftOutAny() ? INFINITY : std::max(-histogram.range().min, histogram.range().max);
}

float magnitudeOf(Value value, const Graph& graph, const Statistics& statistics) {
    const Node& node = graph.producer(value);
    if (node.is(kConstant)) return magnitudeOf(Histogram(node.attrs.tensor("value").to(DType::F32).values<float>()));
    return statistics.histograms.contains(value) ? magnitudeOf(statistics.histograms.at(value)) : 0;
}

bool mixesInFiller(const Node& node, const Graph& graph, const Statistics& statistics) {
    const bool mixes = node.is(kWhere) || node.is(kAdd) || node.is(kSub) || node.is(kCat) || node.is(kPad) ||
                       node.is(kMaximum) || node.is(kMinimum) || node.op->has(Compares);
    if (!mixes) return false;
    float filler = node.is(kPad) ? std::fabs(static_cast<float>(node.attrs.number("value"))) : 0, others = INFINITY;
    for (const Value operand : node.inputs) {
        if (!isFloat(graph.type(operand).dtype)) continue;
        const float magnitude = magnitudeOf(operand, graph, statistics);
        if (graph.producer(operand).is(kConstant)) filler = std::max(filler, magnitude);
        others = std::min(others, magnitude);
    }
    return std::isinf(filler) || (filler >= kSmallestFiller && filler > kFillerRatio * others);
}

} // namespace

std::set<NodeId> opsOnUnboundedValues(const Graph& graph, const Statistics& statistics) {
    const std::set<Value> maskable = maskableValues(graph);
    std::set<Value> unbounded;
    std::set<NodeId> ops;
    for (const Node& node : graph.nodes) {
        if (node.is(kConstant) || node.outputs.empty()) continue;
        const bool isMasking = maskable.contains(node.op->has(Compares) ? node.input(0) : node.output());
        const bool meetsOne =
            std::ranges::any_of(node.inputs, [&](Value operand) { return unbounded.contains(operand); }) ||
            (!isMasking && mixesInFiller(node, graph, statistics));
        if (meetsOne) ops.insert(node.id);
        for (const Value result : node.results()) {
            const float magnitude = magnitudeOf(result, graph, statistics);
            if (!std::isinf(magnitude) && !(meetsOne && magnitude >= kSmallestFiller / 2)) continue;
            unbounded.insert(result);
            if (isCompute(node)) ops.insert(node.id);
        }
    }
    return ops;
}

} // namespace dg
