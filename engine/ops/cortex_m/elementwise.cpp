#include "engine/kernels/elementwise.h"
#include "engine/kernels/code_tables.h"
#include "engine/kernels/fixed_softmax.h"
#include "engine/kernels/movement.h"
#include "engine/ops/cortex_m/cortex_m.h"
#include "engine/ops/families.h"

#include <cmath>

namespace dg::cortex_m {
namespace {

using namespace kernels;

Types inferBinary(const Operands& in) {
    const Type &a = codesOperand(in, 0), &b = codesOperand(in, 1);
    if (a.shape != b.shape && !isChannelBroadcast(a.shape, b.shape))
        reject("{} and {} differ, other than by a value for each channel", toString(a), toString(b));
    return {a.count() > b.count() ? a : b};
}

Multiplier multiplierNamed(const Attrs& attrs, std::string_view of) {
    return multiplierOf(attrs.integer(fmt::format("{}_multiplier", of)), attrs.integer(fmt::format("{}_shift", of)));
}

/// `combine` takes the two operands less their zero points, and gives the result less its own.
template <class Combine> Tensor combined(const Call& call, Combine combine) {
    const int64_t first = offsetOf(call.attrs, "self_zero_point"), second = offsetOf(call.attrs, "other_zero_point");
    const int64_t result = offsetOf(call.attrs, "output_zero_point");
    return zip<int32_t>(call[0], call[1], call.type(), [&](int32_t a, int32_t b) {
        return static_cast<int32_t>(std::clamp<int64_t>(combine(a - first, b - second) + result, INT8_MIN, INT8_MAX));
    });
}

Tensors evalAdd(const Call& call) {
    const Multiplier first = multiplierNamed(call.attrs, "self"), second = multiplierNamed(call.attrs, "other"),
                     result = multiplierNamed(call.attrs, "output");
    const auto add = [&](int64_t a, int64_t b) {
        const int64_t sum =
            rescale<Rounding::Double>(a << kAddHeadroom, first) + rescale<Rounding::Double>(b << kAddHeadroom, second);
        return rescale<Rounding::Double>(sum, result);
    };
    return {activated(combined(call, add), call.attrs)};
}

Tensors evalMul(const Call& call) {
    const Multiplier result = multiplierNamed(call.attrs, "output");
    return {combined(call, [&](int64_t a, int64_t b) { return rescale<Rounding::Double>(a * b, result); })};
}

Tensors evalDiv(const Call& call) {
    const auto scale = static_cast<float>(call.attrs.number("output_scale"));
    return {combined(call, [&](int64_t a, int64_t b) {
        const float quotient = b == 0 ? 0 : static_cast<float>(a) / static_cast<float>(b);
        return saturatedTo<int16_t>(std::round(quotient * scale));
    })};
}

Types inferActivation(const Operands& in) {
    if (codesOperand(in, 1).count() != 256) reject("its table must have 256 entries");
    return {codesOperand(in, 0)};
}

Tensors evalActivation(const Call& call) {
    CodeTable<int8_t> table;
    std::ranges::copy(call[1].values<int8_t>(), table.begin());
    return {lookUp(call[0], table, call.type())};
}

double softmaxStep(const Attrs& attrs) {
    const Multiplier by = multiplierNamed(attrs, "input");
    if (by.mantissa <= 0) reject("its multiplier must be positive");
    return std::ldexp(by.mantissa, -by.shift - (31 - kSoftmaxIntegerBits));
}

Types inferSoftmax(const Operands& in) {
    softmaxStep(in.attrs);
    if (normalAxis(in.attrs.integer("dim"), in[0].rank()) != in[0].rank() - 1 || in[0].count() == 0)
        reject("it works only along a last axis that has values");
    return {codesOperand(in, 0)};
}

/// Its amounts are in the order that the axes have in memory.
Ints padAmounts(const Attrs& attrs, const char* name) {
    const Ints amounts = attrs.ints(name);
    if (amounts.size() != 4 || std::ranges::min(amounts) < 0 || std::ranges::max(amounts) > kMaxElements)
        reject("'{}' must hold 4 amounts", name);
    return reordered(amounts, kToChannelsFirst);
}

Types inferPad(const Operands& in) {
    Shape shape = in.ranked(0, 4).shape;
    for (const char* side : {"pre_pad", "post_pad"})
        std::ranges::transform(shape, padAmounts(in.attrs, side), shape.begin(), std::plus());
    return {codesOperand(in, 0).withShape(shape)};
}

Tensors evalPad(const Call& call) {
    const Tensor fill = Tensor::ofInts(DType::I8, {call.attrs.integer("pad_value")});
    return {pad(call[0], padAmounts(call.attrs, "pre_pad"), call.type().shape, fill)};
}

} // namespace

bool isChannelBroadcast(const Shape& a, const Shape& b) {
    return a.size() == 4 && b.size() == 4 && a != b && a[1] == b[1] &&
           (elementCount(a) == a[1] || elementCount(b) == b[1]);
}

const Type& codesOperand(const Operands& in, size_t index) {
    if (in[index].dtype != DType::I8) reject("operand {} must be i8, found {}", index, toString(in[index]));
    return in[index];
}

Multiplier multiplierOf(int64_t mantissa, int64_t leftShift) {
    if (mantissa < INT32_MIN || mantissa > INT32_MAX || leftShift < -31 || leftShift > 30)
        reject("multiplier {} with shift {} is out of range", mantissa, leftShift);
    return {static_cast<int32_t>(mantissa), static_cast<int32_t>(31 - leftShift)};
}

int64_t offsetOf(const Attrs& attrs, const char* name) {
    const int64_t offset = attrs.integer(name);
    if (offset < -128 || offset > 128) reject("{} is {}, which no code has", name, offset);
    return offset;
}

Tensor activated(const Tensor& codes, const Attrs& attrs) {
    const auto low = saturatedTo<int8_t>(attrs.number("activation_min")),
               high = saturatedTo<int8_t>(attrs.number("activation_max"));
    return low == INT8_MIN && high == INT8_MAX ? codes : clampCodes(codes, low, high, codes.type());
}

const OpDef kAdd{
    "cortex_m.quantized_add.default",
    "self other | self_zero_point self_multiplier self_shift other_zero_point other_multiplier other_shift "
    "output_zero_point output_multiplier output_shift activation_min activation_max",
    0, inferBinary, evalAdd};
const OpDef kMul{"cortex_m.quantized_mul.default",
                 "self other | self_zero_point other_zero_point output_zero_point output_multiplier output_shift", 0,
                 inferBinary, evalMul};
const OpDef kDiv{"cortex_m.quantized_div.default",
                 "self other | self_zero_point other_zero_point output_zero_point output_scale", 0, inferBinary,
                 evalDiv};
const OpDef kActivation{"cortex_m.quantized_activation.default", "input lut", 0, inferActivation, evalActivation};
const OpDef kSoftmax{
    "cortex_m.softmax.default", "input | dim input_zero_point output_zero_point input_multiplier input_shift diff_min",
    0, inferSoftmax,
    [](const Call& call) { return Tensors{fixedPointSoftmax(call[0], softmaxStep(call.attrs), call.type())}; }};
const OpDef kPad{"cortex_m.pad.default", "input | pre_pad post_pad pad_value", 0, inferPad, evalPad};

} // namespace dg::cortex_m

dg::ops::OpList dg::ops::cortexMElementwiseOps() {
    using namespace cortex_m;
    return {&kAdd, &kMul, &kDiv, &kActivation, &kSoftmax, &kPad};
}
