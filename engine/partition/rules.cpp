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
    return !refusals.empty() && std::ranges::count(refusals, Level::Hardware, &Refusal::level) == std::ssize(refusals);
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

Check insideCluster(const Site& site) {
    if (site.cluster()) return {};
    const char* hint = "The NPU runs only ops that sit directly between DQ and Q nodes.";
    for (const Value input : site.node.inputs) {
        if (!input || !isFloat(site.graph().type(input).dtype)) continue;
        if (const Node& producer = site.graph().producer(input); !producer.op->has(Dequantizes))
            return Finding{fmt::format("it is not quantized: its operand {} is in float", producer.name), hint};
    }
    if (!isFloat(site.node.type().dtype))
        return Finding{fmt::format("it works on {} tensors, which are not quantized", toString(site.node.type().dtype)),
                       hint};
    return Finding{"it is not quantized: its result is used in float", hint};
}

Check sameParameters(const Site& site) {
    const QuantPtr result = site.resultQuant();
    const auto exactly = [](const Quant& q) {
        return fmt::format("{} s={} z={}", toString(q.dtype), q.scale(), q.zeroPoint());
    };
    for (size_t i = 0; result && i < site.node.inputs.size(); ++i)
        if (const QuantPtr operand = site.quant(i); operand && !operand->sameEncoding(*result))
            return Finding{fmt::format("its operand is {} but its result is {}", exactly(*operand), exactly(*result)),
                           "This op cannot rescale: both sides must share one type, scale and zero point.",
                           exactly(*operand), exactly(*result)};
    return {};
}

Check constantOperand(const Site& site, size_t operand, std::string_view what) {
    if (!site.has(operand)) return {};
    const Node* producer = &site.graph().producer(site.node.input(operand));
    if (producer->op->has(Dequantizes)) producer = &site.graph().producer(producer->input(0));
    if (producer->is(kConstant)) return {};
    return Finding{fmt::format("its {} is computed while the model runs", what), "It must be a parameter or a buffer."};
}

Check notEmpty(const Site& site) {
    const auto empty = [&](Value value) { return value && site.graph().type(value).count() == 0; };
    if (!empty(site.node.output()) && std::ranges::none_of(site.node.inputs, empty)) return {};
    return Finding{"one of its tensors has no elements"};
}

Check constantWeights(const Site& site) {
    const auto at = edge::weightedOperands(site.node);
    return firstOf({constantOperand(site, at.weight, "weight"), constantOperand(site, at.bias, "bias")});
}

Check unitScaling(const Site& site) {
    for (const char* factor : {"alpha", "beta"})
        if (site.attrs().has(factor) && site.attrs().number(factor) != 1)
            return mismatch(factor, fmt::format("{}", site.attrs().number(factor)), "1",
                            "Fold the factor into an operand.");
    return {};
}

Check evenAdaptivePool(const Site& site) {
    for (const int64_t axis : {-2, -1})
        if (const int64_t from = site.type(0).size(axis), to = site.node.type().size(axis); from % to != 0)
            return mismatch("the output size", std::to_string(to), fmt::format("a divisor of the input's {}", from));
    return {};
}

Check wholeResize(const Site& site) {
    for (int64_t axis = 2; axis < 4 && !site.attrs().has("output_size"); ++axis)
        if (const int64_t from = site.type(0).size(axis);
            site.attrs().floats("scale_factors")[axis - 2] * static_cast<double>(from) !=
            static_cast<double>(site.node.type().size(axis)))
            return Finding{fmt::format("its factor does not take {} to a whole number", from),
                           "Give the output size instead."};
    return {};
}

Check biasMatchesWeights(const Site& site) {
    const auto at = edge::weightedOperands(site.node);
    if (!site.constant(at.bias)) return {};
    if (!site.quant(at.bias)) return Finding{"its bias is not quantized"};
    const Quant &bias = *site.quant(at.bias), &weight = *site.quant(at.weight);
    const int64_t channels = at.channels;
    const Shape& shape = site.shape(at.bias);
    if (shape != Shape{channels} && shape != Shape{1, channels})
        return mismatch("the bias's shape", toString(shape), toString(Shape{channels}));
    if (bias.dtype != DType::I32 || (bias.perChannel() && std::ssize(bias.scales) != channels) ||
        std::ranges::count(bias.zeroPoints, 0) != std::ssize(bias.zeroPoints))
        return mismatch("the bias", quantLabel(bias), "i32 with zero point 0");
    for (int64_t channel = 0; channel < channels; ++channel) {
        const float expected = site.quant(at.input)->scale() * weight.scale(channel);
        if (std::fabs(bias.scale(channel) - expected) > 1e-5F * expected)
            return mismatch("the bias's scale", fmt::format("{}", bias.scale(channel)),
                            fmt::format("{}, the input's times the weight's", expected));
    }
    return {};
}

Check onlyFirstResultUsed(const Site& site) {
    if (site.survey.uses.of(site.node.output(1)).empty()) return {};
    return Finding{"its indices are used, and the NPU gives only the values"};
}

Refusal notImplemented(const Site& site) {
    return {"not-implemented",
            Level::Expressible,
            {fmt::format("ExecuTorch can delegate {} to this target, but Delegraph cannot lower it",
                         site.node.shortOpName())}};
}

Refusal boundaryRefusal(const Site& site) {
    if (site.cluster())
        return {"requantize", Level::Expressible, {"it only changes a scale, which this target does on the CPU"}};
    return {"boundary",
            Level::Expressible,
            {"the NPU takes and returns integers, so converting to or from float is the CPU's job"}};
}

Rule noOpPartition(std::function<bool(const Site&)> isNoOp) {
    return {"no-op-partition", Level::Partition, [isNoOp = std::move(isNoOp)](const Site& site) -> Check {
                if (!std::ranges::all_of(site.partition,
                                         [&](NodeId op) { return isNoOp({site.survey, site.graph().node(op)}); }))
                    return {};
                return Finding{"its partition would compute nothing: every op in it leaves the data as it is",
                               "It joins the NPU as soon as a neighbour that computes does."};
            }};
}

} // namespace dg
