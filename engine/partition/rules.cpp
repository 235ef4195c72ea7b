#include "engine/partition/rules.h"

#include "engine/ops/edge/edge.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace dg {

std::string toString(Level level) {
    constexpr const char* kNames[] = {"override", "ir", "hardware", "partition"};
    return kNames[static_cast<size_t>(level)];
}

bool canBeForced(const Refusals& refusals) {
    return !refusals.empty() && std::ranges::all_of(refusals, [](const Refusal& refusal) {
        return refusal.level == Level::Hardware && !refusal.isFinal;
    });
}

Finding mismatch(std::string_view what, std::string found, std::string allowed, std::string hint) {
    std::string message = fmt::format("{} is {}, allowed {}", what, found, allowed);
    return {std::move(message), std::move(hint), std::move(found), std::move(allowed)};
}

Check atMost(std::string_view what, int64_t found, int64_t limit, std::string hint) {
    if (found <= limit) return {};
    return mismatch(what, std::to_string(found), fmt::format("at most {}", limit), std::move(hint));
}

Check firstOf(std::initializer_list<Check> checks) {
    for (const Check& check : checks)
        if (check) return check;
    return {};
}

Check insideCluster(const OpView& op) {
    if (op.cluster()) return {};
    const char* hint = "The NPU runs only ops that sit directly between DQ and Q nodes.";
    for (const Value input : op.node.inputs) {
        if (!input || !isFloat(op.graph().type(input).dtype)) continue;
        if (const Node& producer = op.graph().producer(input); !producer.op->has(Dequantizes))
            return Finding{fmt::format("it is not quantized: its operand {} is in float", producer.name), hint};
    }
    if (!isFloat(op.node.type().dtype))
        return Finding{fmt::format("it works on {} tensors, which are not quantized", toString(op.node.type().dtype)),
                       hint};
    return Finding{"it is not quantized: its result is used in float", hint};
}

Check sameParameters(const OpView& op) {
    const QuantPtr result = op.resultQuant();
    const auto exactly = [](const Quant& q) {
        return fmt::format("{} s={} z={}", toString(q.dtype), q.scale(), q.zeroPoint());
    };
    for (size_t i = 0; result && i < op.node.inputs.size(); ++i)
        if (const QuantPtr operand = op.quant(i); operand && !operand->sameEncoding(*result))
            return Finding{fmt::format("its operand is {} but its result is {}", exactly(*operand), exactly(*result)),
                           "This op cannot rescale: both sides must share one type, scale and zero point.",
                           exactly(*operand), exactly(*result)};
    return {};
}

Check constantOperand(const OpView& op, size_t operand, std::string_view what) {
    if (!op.has(operand)) return {};
    const Node* producer = &op.graph().producer(op.node.input(operand));
    if (producer->op->has(Dequantizes)) producer = &op.graph().producer(producer->input(0));
    if (producer->is(kConstant)) return {};
    return Finding{fmt::format("its {} is computed while the model runs", what), "It must be a parameter or a buffer."};
}

Check notEmpty(const OpView& op) {
    const auto empty = [&](Value value) { return value && op.graph().type(value).count() == 0; };
    if (!empty(op.node.output()) && std::ranges::none_of(op.node.inputs, empty)) return {};
    return Finding{"one of its tensors has no elements"};
}

Check constantWeights(const OpView& op) {
    const auto at = edge::weightedOperands(op.node);
    return firstOf({constantOperand(op, at.weight, "weight"), constantOperand(op, at.bias, "bias")});
}

Check unitScaling(const OpView& op) {
    for (const char* factor : {"alpha", "beta"})
        if (op.attrs().has(factor) && op.attrs().number(factor) != 1)
            return mismatch(factor, fmt::format("{}", op.attrs().number(factor)), "1",
                            "Fold the factor into an operand.");
    return {};
}

Check evenAdaptivePool(const OpView& op) {
    for (const int64_t axis : {-2, -1})
        if (const int64_t from = op.type(0).size(axis), to = op.node.type().size(axis); from % to != 0)
            return mismatch("the output size", std::to_string(to), fmt::format("a divisor of the input's {}", from));
    return {};
}

Check wholeResize(const OpView& op) {
    for (int64_t axis = 2; axis < 4 && !op.attrs().has("output_size"); ++axis)
        if (const int64_t from = op.type(0).size(axis);
            op.attrs().floats("scale_factors")[axis - 2] * static_cast<double>(from) !=
            static_cast<double>(op.node.type().size(axis)))
            return Finding{fmt::format("its factor does not take {} to a whole number", from),
                           "Give the output size instead."};
    return {};
}

Check biasMatchesWeights(const OpView& op) {
    const auto at = edge::weightedOperands(op.node);
    if (!op.constant(at.bias)) return {};
    if (!op.quant(at.bias)) return Finding{"its bias is not quantized"};
    const Quant &bias = *op.quant(at.bias), &weight = *op.quant(at.weight);
    const int64_t channels = at.channels;
    const Shape& shape = op.shape(at.bias);
    if (shape != Shape{channels} && shape != Shape{1, channels})
        return mismatch("the bias's shape", toString(shape), toString(Shape{channels}));
    if (bias.dtype != DType::I32 || (bias.perChannel() && std::ssize(bias.scales) != channels) ||
        std::ranges::count(bias.zeroPoints, 0) != std::ssize(bias.zeroPoints))
        return mismatch("the bias", quantLabel(bias), "i32 with zero point 0");
    for (int64_t channel = 0; channel < channels; ++channel) {
        const float expected = op.quant(at.input)->scale() * weight.scale(channel);
        if (std::fabs(bias.scale(channel) - expected) > 1e-5F * expected)
            return mismatch("the bias's scale", fmt::format("{}", bias.scale(channel)),
                            fmt::format("{}, the input's times the weight's", expected));
    }
    return {};
}

Check onlyFirstResultUsed(const OpView& op) {
    if (op.analyzed.uses.of(op.node.output(1)).empty()) return {};
    return Finding{"its indices are used, and the NPU gives only the values"};
}

Refusal boundaryRefusal(const OpView& op) {
    if (op.cluster())
        return {"requantize",
                Level::Expressible,
                {"it only changes a scale, which this target does on the CPU"},
                Topic::Scales};
    return {"boundary",
            Level::Expressible,
            {"the NPU takes and returns integers, so converting to or from float is the CPU's job"}};
}

Rule noOpPartition(std::function<bool(const OpView&)> isNoOp) {
    return {"no-op-partition", Level::Partition, [isNoOp = std::move(isNoOp)](const OpView& op) -> Check {
                if (!std::ranges::all_of(op.partition,
                                         [&](NodeId id) { return isNoOp({op.analyzed, op.graph().node(id)}); }))
                    return {};
                return Finding{"its partition would compute nothing: every op in it leaves the data as it is",
                               "It joins the NPU as soon as a neighbour that computes does."};
            }};
}

} // namespace dg
