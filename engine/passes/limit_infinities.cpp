#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"
#include "engine/quantize/masks.h"

#include <algorithm>
#include <cmath>

namespace dg::passes {
namespace {

/// Deep enough for any scores, and small enough for a rescaling factor.
constexpr double kLargestMask = 1e4;
/// Below this, adding a mask leaves nothing of a score in f32.
constexpr double kAbsorbingMask = -1e7;

/// For `(1 - keep) * -1e9`, and for a mask that is subtracted.
bool limitMagnitudes(Floats& values) {
    if (std::ranges::none_of(values, [](double value) { return std::fabs(value) > kLargestMask; })) return false;
    for (double& value : values) value = std::clamp(value, -kLargestMask, kLargestMask);
    return true;
}

/// A softmax sees no shift of a whole row, so a row that is wholly masked by -1e4 is not masked at all.
bool liftWhollyMaskedRows(Floats& values, int64_t length) {
    bool lifted = false;
    for (auto row = values.begin(); row != values.end(); row += length) {
        const double top = *std::max_element(row, row + length);
        if (top > -100 || top < kAbsorbingMask) continue;
        std::for_each(row, row + length, [&](double& value) { value -= top; });
        lifted = true;
    }
    return lifted;
}

/// Whether a softmax along the last axis, whole or split, is all that reads the node.
bool feedsRowSoftmax(const Rewriter& rw, const Node& node) {
    const auto reducesRows = [&](NodeId id) {
        const Node& user = rw.source().node(id);
        const bool reduces = user.is(edge::kSoftmax) || user.is(edge::kAmax);
        return reduces && edge::reducedAxes(user.attrs, node.type().rank()) == Ints{node.type().rank() - 1};
    };
    const auto users = rw.sourceUses().of(node.output());
    return users.size() <= 2 && reducesRows(users.front());
}

void limit(Rewriter& rw, const Node& node) {
    Values inputs = node.inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
        const Tensor* constant = rw.constantOf(inputs[i]);
        if (!constant || !isFloat(constant->dtype()) || constant->count() == 0) continue;
        Floats values = constant->doubles();
        bool changed = false;
        if (node.is(edge::kMul) || (node.is(edge::kSub) && i == 1)) changed = limitMagnitudes(values);
        if (node.is(edge::kAdd) && feedsRowSoftmax(rw, node))
            changed = liftWhollyMaskedRows(values, constant->shape().empty() ? 1 : constant->shape().back());
        if (changed) inputs[i] = rw.constant(Tensor::of(constant->type(), values));
    }
    if (inputs != node.inputs) rw.replace(rw.repeat(node, inputs));
}

/// A large factor makes a mask only if what it scales is a flag: a bool, an input, or arithmetic on those.
bool isFlag(const Graph& graph, Value value, int depth = 0) {
    constexpr int kDeepest = 12;
    const Node& node = graph.producer(value);
    if (node.is(kInput) || node.is(kConstant) || !isFloat(graph.type(value).dtype)) return true;
    const bool isSimple = node.op->has(MovesData) || node.is(edge::kCast) || node.is(edge::kSub) ||
                          node.is(edge::kAdd) || node.is(edge::kNeg) || node.is(edge::kMul);
    return isSimple && depth < kDeepest &&
           std::ranges::all_of(node.inputs, [&](Value operand) { return isFlag(graph, operand, depth + 1); });
}

GraphPtr limitMasks(const GraphPtr& graph, PassContext& context) {
    const std::set<Value> maskable = maskableValues(*graph);
    const Uses uses(*graph);
    const auto isSubtracted = [&](Value value) {
        const Node* user = uses.onlyUser(value);
        return user && user->is(edge::kSub) && maskable.contains(user->output());
    };
    const auto isAdded = [&](Value value) {
        return maskable.contains(value) && std::ranges::none_of(uses.of(value), [&](NodeId id) {
                   const Node& user = graph->node(id);
                   return !user.is(edge::kAdd) && !user.op->has(MovesData) && !user.is(edge::kCast);
               });
    };
    return Rewriter::apply(graph, context.log, [&](Rewriter& rw, const Node& node) {
        const Value result = node.output();
        const bool scalesFlag =
            node.is(edge::kMul) && (isAdded(result) || isSubtracted(result)) && isFlag(*graph, result);
        if (scalesFlag || ((node.is(edge::kAdd) || node.is(edge::kSub)) && maskable.contains(result))) limit(rw, node);
    });
}

} // namespace

Pass limitInfinities() {
    return {"limit-infinities",
            "Lowers the factor that makes a mask, as in (1 - keep) * -1e9, to 10,000. That masks as well, and integers "
            "can rescale by it.",
            limitMasks};
}

} // namespace dg::passes
