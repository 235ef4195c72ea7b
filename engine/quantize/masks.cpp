#include "engine/quantize/masks.h"

#include "engine/ops/edge/edge.h"
#include "engine/quantize/calibrate.h"

#include <algorithm>
#include <cmath>

namespace dg {
namespace {

using namespace edge;

constexpr float kHighestMasked = -250, kLowestUnmasked = -100, kSurelyMasked = -9000;
/// exp(-12) is less than half a step of 16-bit codes.
constexpr float kMaskDepth = 12;

std::optional<double> numberAt(const Graph& graph, Value value) {
    const Node& node = graph.producer(value);
    if (!node.is(kConstant) || node.type().count() != 1) return std::nullopt;
    return node.attrs.tensor("value").doubles().front();
}

bool testsForMask(const Graph& graph, const Node& node) {
    return node.op->has(Compares) && numberAt(graph, node.input(1)).value_or(0) <= kSurelyMasked;
}

bool endsMask(const Graph& graph, const Node& node) {
    return node.is(kSoftmax) || node.is(kExp) || node.is(kSigmoid) || testsForMask(graph, node);
}

/// The positive number by which the node scales `operand` on its way to the result. Nothing if the node does not hand
/// low values on.
std::optional<double> gainOf(const Graph& graph, const Node& node, Value operand) {
    if (node.is(kMul) || node.is(kDiv)) {
        const Value other = node.input(node.is(kMul) && operand == node.input(1) ? 0 : 1);
        const double factor = other == operand ? 0 : numberAt(graph, other).value_or(0);
        return factor > 0 ? std::optional(node.is(kMul) ? factor : 1 / factor) : std::nullopt;
    }
    // The largest of a row is subtracted from it before exp.
    const bool isShift = node.is(kSub) && graph.producer(operand).is(kAmax);
    const bool isTerm =
        (node.is(kAdd) || (node.is(kSub) && operand == node.input(0))) && node.attrs.number("alpha") == 1;
    const bool selects =
        node.is(kWhere) || node.is(kAmax) || node.is(kMaximum) || node.is(kMinimum) || node.op->has(Clamps);
    const bool copies = node.op->has(MovesData) || node.is(kPad) || (node.is(kCast) && isFloat(node.type().dtype));
    return isShift || isTerm || selects || copies ? std::optional(1.0) : std::nullopt;
}

class Floors {
public:
    Floors(const Graph& graph, const Statistics& statistics)
        : m_graph(graph), m_statistics(statistics), m_uses(graph) {}

    std::map<Value, float> find() {
        const std::set<Value> maskable = maskableValues(m_graph);
        std::map<Value, float> needed;
        for (auto value = maskable.rbegin(); value != maskable.rend(); ++value) {
            float floor = 0;
            bool isNeeded = m_statistics.masked.contains(*value) || holdsMask(*value);
            for (const NodeId user : m_uses.of(*value)) {
                floor = std::min(floor, floorFor(m_graph.node(user), *value));
                isNeeded |= testsForMask(m_graph, m_graph.node(user));
            }
            m_floors[*value] = floor;
            if (isNeeded) needed[*value] = floor;
        }
        return needed;
    }

private:
    Tensor constantAt(Value value) const { return m_graph.producer(value).attrs.tensor("value").to(DType::F32); }

    bool holdsMask(Value value) const {
        return m_graph.producer(value).is(kConstant) && unmaskedEntries(constantAt(value).values<float>());
    }

    /// Without masked entries, and widened to hold zero.
    Range rangeOf(Value value) const {
        Range range;
        if (m_graph.producer(value).is(kConstant)) range = Histogram(constantAt(value).values<float>()).range();
        if (holdsMask(value)) range = Histogram(*unmaskedEntries(constantAt(value).values<float>())).range();
        if (m_statistics.histograms.contains(value)) range = m_statistics.histograms.at(value).range();
        return {std::min(range.min, 0.0F), std::max(range.max, 0.0F)};
    }

    float floorFor(const Node& user, Value operand) const {
        if (user.is(kExp) || user.is(kSigmoid)) return -kMaskDepth;
        if (endsMask(m_graph, user)) return rangeOf(operand).min - kMaskDepth;
        float floor = 0;
        for (const Value result : user.results())
            if (m_floors.contains(result)) floor = std::min(floor, m_floors.at(result));
        if (user.is(kAdd)) return floor - rangeOf(user.input(operand == user.input(0) ? 1 : 0)).max;
        if (user.is(kSub)) return floor + rangeOf(user.input(1)).min;
        return static_cast<float>(floor / gainOf(m_graph, user, operand).value());
    }

    const Graph& m_graph;
    const Statistics& m_statistics;
    Uses m_uses;
    std::map<Value, float> m_floors;
};

} // namespace

std::set<Value> maskableValues(const Graph& graph) {
    const Uses uses(graph);
    std::set<Value> maskable;
    const auto absorbs = [&](NodeId id, Value operand) {
        if (id == Uses::kReturned) return false;
        const Node& user = graph.node(id);
        if (endsMask(graph, user)) return true;
        const auto isAbsorbed = [&](Value result) { return maskable.contains(result) || uses.of(result).empty(); };
        return std::ranges::all_of(user.results(), isAbsorbed) && gainOf(graph, user, operand).has_value();
    };
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node)
        for (const Value value : node->results())
            if (isFloat(graph.type(value).dtype) && !uses.of(value).empty() &&
                std::ranges::all_of(uses.of(value), [&](NodeId user) { return absorbs(user, value); }))
                maskable.insert(value);
    return maskable;
}

std::optional<std::vector<float>> unmaskedEntries(std::span<const float> values) {
    const auto isMasked = [](float value) { return value <= kHighestMasked; };
    const auto isInGap = [](float value) { return value > kHighestMasked && value < kLowestUnmasked; };
    if (std::ranges::none_of(values, isMasked) || std::ranges::any_of(values, isInGap)) return std::nullopt;
    std::vector<float> others;
    std::ranges::remove_copy_if(values, std::back_inserter(others), isMasked);
    if (others.empty() && std::ranges::max(values) > kSurelyMasked) return std::nullopt;
    return others;
}

std::map<Value, float> maskFloors(const Graph& graph, const Statistics& statistics) {
    return Floors(graph, statistics).find();
}

} // namespace dg
