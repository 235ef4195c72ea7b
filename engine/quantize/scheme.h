#pragma once

#include "engine/ir/graph.h"
#include "engine/quantize/histogram.h"
#include "engine/support/bound_function.h"

#include <optional>

// How a target states its way to quantize.
namespace dg {

/// The codes that a kind of tensor is given.
struct Encoding {
    DType dtype = DType::I8;
    int64_t min = -128, max = 127;
    bool symmetric = false;
    /// For a tensor that was only ever zero. ExecuTorch takes no scale below it.
    float fallbackScale = 0x1p-12F;

    /// Parameters that cover `range` and zero.
    Quant fit(Range range) const;

    bool operator==(const Encoding&) const = default;
};

/// How an op's tensors get their scales.
enum class Role {
    /// No pattern covers it, so it stays in float.
    Float,
    /// Operands and result each have their own.
    Observed,
    /// As Observed, but the constant weight and bias follow the scheme's rules, and an activation may be fused in.
    Weighted,
    /// The result shares the scale of the operands. If they are all in float, so is this op.
    FollowsInput,
    /// Operands and results all share one.
    SharesAll,
    /// As SharesAll, but a connected group of these stays in float unless it touches a quantized op or an input.
    JoinsNeighbours,
};

inline bool sharesScales(Role role) {
    return role == Role::FollowsInput || role == Role::SharesAll || role == Role::JoinsNeighbours;
}

struct QuantPattern {
    Role role = Role::Float;
    /// Replaces the result's observed range.
    QuantPtr fixedResult = nullptr;
    /// For Weighted: one weight scale for each output channel.
    bool perChannel = false;
    /// For a role that shares a scale: the result may lie outside its operand's range, so a fixed scale would clip it.
    bool leavesRange = false;
    /// For Observed: from this position on, each operand is encoded as a weight is, over its whole range.
    size_t firstSymmetric = SIZE_MAX;
    /// Its operands and its result are all 16-bit if one of them is.
    bool keepsWidth = false;
    /// For a role that shares a scale: a result that is far narrower than the operand gets its own.
    bool rescalesIfNarrow = false;
    /// Its operands get a zero point of 0 where they are made, and so need no requantizing.
    bool centresOperands = false;
    /// Its operands after the first are constants, such as a norm's gains, which it takes in 32 bits.
    bool takesExactConstants = false;
    /// For Observed: an activation may be fused in, as it may for Weighted.
    bool takesActivation = false;
    /// If not empty, only its result is observed.
    std::string_view whyOperandsAreMissed = {};
};

/// A target's way to quantize.
struct QuantScheme {
    Encoding activations, weights;
    /// One for each node.
    BoundFunction<std::vector<QuantPattern>(const Graph&)> patternsOf;
    /// Whether nothing is observed between a weighted op and this, its only user.
    BoundFunction<bool(const Node& weighted, const Node& activation)> fuses;
    /// For the layers that a cure widens; absent if the target has no 16-bit codes.
    std::optional<Encoding> wideActivations = std::nullopt;
    /// For the layers whose weights a cure narrows; absent if the target has no 4-bit codes.
    std::optional<Encoding> narrowWeights = std::nullopt;

    bool operator==(const QuantScheme&) const = default;
};

} // namespace dg
