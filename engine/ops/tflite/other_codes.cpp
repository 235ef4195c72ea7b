// TFLite's operators on 16-bit and on unsigned codes, which only other converters write.
#include "engine/kernels/elementwise.h"
#include "engine/kernels/fixed_softmax.h"
#include "engine/kernels/rows.h"
#include "engine/kernels/wide_functions.h"
#include "engine/ops/tflite/codes.h"
#include "engine/ops/tflite/tflite.h"

#include <cmath>
#include <map>
#include <numeric>

namespace dg::tfl {
namespace {

using namespace kernels;

int64_t fitted(int64_t steps, const Type& type) {
    return std::clamp(steps + type.quant->zeroPoint(), lowestOf(type.dtype), highestOf(type.dtype));
}

/// The same scales for i8. Unsigned codes are signed ones, plus 128.
QuantPtr signedQuant(const Quant& quant) {
    Quant narrow = quant;
    for (int64_t& zeroPoint : narrow.zeroPoints) zeroPoint = quant.dtype == DType::U8 ? zeroPoint - 128 : 0;
    std::tie(narrow.dtype, narrow.min, narrow.max) = std::tuple(DType::I8, INT8_MIN, INT8_MAX);
    return share(std::move(narrow));
}

Type signedType(const Type& type) {
    if (type.dtype == DType::I64) return {DType::I32, type.shape};
    return hasOtherCodes(type) ? Type{DType::I8, type.shape, signedQuant(*type.quant)} : type;
}

Tensor shiftedTo(const Tensor& codes, const Type& type) {
    const int32_t by = type.dtype == DType::U8 ? 128 : -128;
    return map<int32_t>(codes, type, [by](int32_t code) { return code + by; });
}

Tensor asSigned(const Tensor& codes) {
    return codes && codes.dtype() == DType::U8 ? shiftedTo(codes, signedType(codes.type())) : codes;
}

bool hasWeights(const OpDef& op) { return op.schema.operandName(2) == "bias"; }

/// The shape is that of the same operator on i8.
Types inferLike(const OpDef& op, const Operands& in) {
    const size_t data = &op == &kTransposeConv ? 1 : 0;
    const QuantPtr result = in.attrs.has("quant") ? in.attrs.quant() : in[data].quant;
    if (!hasOtherCodes(in[data]) || result->dtype != in[data].dtype) reject("it mixes codes of different types");
    Types narrow(in.size());
    std::vector<const Type*> types(in.size());
    for (size_t i = 0; i < in.size(); ++i) {
        if (!in.has(i)) continue;
        types[i] = &(narrow[i] = signedType(in[i]));
        if (hasWeights(op) && i == 1 - data && in[i].dtype == DType::U8 && in[i].quant && !in[i].quant->perChannel())
            narrow[i].quant = share(Quant::perTensor(in[i].quant->scale(), 0));
        else if (!hasWeights(op) && (in[i].dtype != in[0].dtype ||
                                     (&op == &kConcatenation && in[i].quant && !in[i].quant->sameEncoding(*result))))
            reject("it mixes codes of different types or scales");
    }
    const bool isWideSoftmax = &op == &kSoftmax && result->dtype == DType::I16;
    const QuantPtr stated = isWideSoftmax ? share(Quant::perTensor(1.0F / 256, -128)) : signedQuant(*result);
    return {{result->dtype,
             op.infer({in.attrs.has("quant") ? in.attrs.with("quant", stated) : in.attrs, types})[0].shape, result}};
}

Tensors evalAsSigned(const OpDef& op, const Call& call) {
    Tensors operands;
    for (const Tensor& operand : call.inputs) operands.push_back(asSigned(operand));
    return {shiftedTo(op.eval({call.attrs, operands, {signedType(call.type())}})[0], call.type())};
}

/// A sum of more than 32 bits is multiplied by only the top 16 of the multiplier.
int64_t scaledLong(int64_t sum, Multiplier by) {
    const int64_t top = std::min<int64_t>((int64_t{by.mantissa} + 0x8000) >> 16, INT16_MAX);
    const int shift = std::clamp(by.shift - 16, 1, 62);
    return (sum * top + (int64_t{1} << (shift - 1))) >> shift;
}

/// `sumsOf(input, weight, bias, accumulator)` gives the exact sums.
Tensors weighted(const Call& call, size_t data, bool roundsInFloat, const auto& sumsOf) {
    const Tensor input = asSigned(call[data]), weight = asSigned(call[1 - data]);
    const bool isWide = input.dtype() == DType::I16, isLong = isWide && !(call.has(2) && call[2].dtype() == DType::I32);
    const DType accumulator = isWide ? DType::I48 : DType::I32;
    const Tensor sums =
        sumsOf(codesOf(input), codesOf(weight), call.has(2) ? call[2].to(accumulator) : Tensor(), accumulator);
    const int64_t channels = call.type().size(-1);
    const float step = quantOf(input).scale();
    Floats factors;
    for (int64_t c = 0; c < channels; ++c) {
        const float other = quantOf(weight).scale(c);
        factors.push_back((isWide ? double{step} * other : double{step * other}) / call.type().quant->scale());
    }
    std::vector<Multiplier> multipliers;
    for (const double factor : factors) multipliers.push_back(Multiplier::forTflite(factor));
    const Ints all = sums.ints();
    return {generate<int64_t>(call.type(), [&](int64_t i) {
        if (roundsInFloat)
            return fitted(std::llround(static_cast<double>(all[i]) * factors[i % channels]), call.type());
        return fitted((isLong ? scaledLong : scaled)(all[i], multipliers[i % channels]), call.type());
    })};
}

template <auto accumulate> Tensors convolvedCodes(const Call& call) {
    return weighted(call, 0, false, [&](const Codes& x, const Codes& w, const Tensor& bias, DType sums) {
        return accumulate(x, w, bias, convolutionWindow(call.attrs, w.tensor.shape()), Type{sums, call.type().shape});
    });
}

Tensors transposedCodes(const Call& call) {
    return weighted(call, 1, false, [&](const Codes& x, const Codes& w, const Tensor& bias, DType sums) {
        const Ints stride{call.attrs.integer("stride_h"), call.attrs.integer("stride_w")};
        const Tensor image = spread(x.tensor, 1, stride, Tensor::ofInts(x.tensor.dtype(), {x.zeroPoint}));
        return convolveCodes({image, x.zeroPoint}, {flip(w.tensor, {1, 2}), w.zeroPoint}, bias,
                             spreadWindow(call.attrs, x.tensor.shape(), w.tensor.shape()),
                             Type{sums, call.type().shape});
    });
}

Tensors connectedCodes(const Call& call) {
    return weighted(call, 0, true, [&](const Codes& x, const Codes& w, const Tensor& bias, DType sums) {
        return multiplyCodes({x.tensor.reshaped({call.type().size(0), w.tensor.shape()[1]}), x.zeroPoint}, w, bias,
                             sums);
    });
}

/// `finish(codes)` gives the result for the codes of one window.
OpDef::Eval pooling(int64_t (*finish)(const Ints&)) {
    return [=](const Call& call) {
        const Shape &from = call[0].shape(), &to = call.type().shape;
        const Window window = poolWindow(call.attrs);
        const Spans rows = windowSpans(window, 0, from[1]), columns = windowSpans(window, 1, from[2]);
        const Ints image = call[0].ints();
        return Tensors{generate<int64_t>(call.type(), [&](int64_t i) {
            const int64_t pixel = i / to[3], batch = pixel / to[2] / to[1];
            const Span &row = rows[pixel / to[2] % to[1]], &column = columns[pixel % to[2]];
            Ints codes;
            for (int64_t y = row.begin; y < row.end; ++y)
                for (int64_t x = column.begin; x < column.end; ++x)
                    codes.push_back(image[((batch * from[1] + y) * from[2] + x) * from[3] + i % to[3]]);
            return finish(codes);
        })};
    };
}

int64_t roundedMean(const Ints& codes) {
    const int64_t sum = std::reduce(codes.begin(), codes.end()), count = std::ssize(codes);
    return (sum > 0 ? sum + count / 2 : sum - count / 2) / count;
}

/// `function(a, b)` takes and gives steps from the zero point.
Tensors pairwise(const Call& call, const auto& function) {
    const int64_t zeroA = quantOf(call[0]).zeroPoint(), zeroB = quantOf(call[1]).zeroPoint();
    return {zip<int64_t>(call[0], call[1], call.type(),
                         [&](int64_t a, int64_t b) { return fitted(function(a - zeroA, b - zeroB), call.type()); })};
}

Tensors stepwise(const Call& call, const auto& function) {
    const int64_t zero = quantOf(call[0]).zeroPoint();
    return {
        map<int64_t>(call[0], call.type(), [&](int64_t code) { return fitted(function(code - zero), call.type()); })};
}

template <int sign> Tensors wideSum(const Call& call) {
    constexpr int64_t kHeadroom = 1 << 15;
    const float a = quantOf(call[0]).scale(), b = quantOf(call[1]).scale(), result = call.type().quant->scale();
    const auto isPowerOfTwo = [](float scale) {
        return std::fabs(std::log2(scale) - std::round(std::log2(scale))) < 1e-3F;
    };
    if (isPowerOfTwo(a) && isPowerOfTwo(b) && isPowerOfTwo(result) && (a != result || b != result))
        reject("its scales are different powers of two, for which LiteRT has a kernel of its own");
    const double common = 2 * std::max(a, b);
    const auto byA = Multiplier::forTflite(a / common), byB = Multiplier::forTflite(b / common),
               byResult = Multiplier::forTflite(common / (kHeadroom * double{result}));
    return pairwise(call, [&](int64_t x, int64_t y) {
        return scaled(scaled(x * kHeadroom, byA) + sign * scaled(y * kHeadroom, byB), byResult);
    });
}

Tensors wideProduct(const Call& call) {
    const auto by =
        Multiplier::forTflite(quantOf(call[0]).scale() * quantOf(call[1]).scale() / call.type().quant->scale());
    return pairwise(call, [&](int64_t a, int64_t b) { return scaled(a * b, by); });
}

Tensors wideLeakyRelu(const Call& call) {
    const double slope = call.attrs.number("alpha"), from = quantOf(call[0]).scale(), to = call.type().quant->scale();
    const auto above = Multiplier::forTflite(from / to), below = Multiplier::forTflite(from * std::fabs(slope) / to);
    return stepwise(call, [&](int64_t x) { return x >= 0 ? scaled(x, above) : scaled(slope < 0 ? -x : x, below); });
}

OpDef::Eval wideRelu(float highest) {
    return [=](const Call& call) {
        const float to = call.type().quant->scale();
        const auto by = Multiplier::forTflite(quantOf(call[0]).scale() / to);
        const int64_t top = std::llround(std::min(highest / to, 0x1p17F));
        return stepwise(call, [&](int64_t x) { return std::clamp<int64_t>(scaled(x, by), 0, top); });
    };
}

template <bool averages> Tensors wideReduction(const Call& call) {
    const int64_t count = call[0].count() / call.type().count(), zero = quantOf(call[0]).zeroPoint();
    const Multiplier by = summingMultiplier(quantOf(call[0]), *call.type().quant, averages ? count : 1);
    return {reduce<int64_t>(call[0], axesOf(call.attrs, call[0].type()), call.type(), [&](auto row) {
        return fitted(scaled(std::reduce(row.begin(), row.end()) - count * zero, by), call.type());
    })};
}

OpDef::Eval toFractions(Tensor (*function)(const Tensor&, double, const Type&)) {
    return [=](const Call& call) {
        if (quantOf(call[0]).zeroPoint() != 0 || call.type().quant->zeroPoint() != 0 ||
            std::fabs(call.type().quant->scale() * 0x1p15F - 1) > 1e-3F)
            reject("it needs zero points of 0, and a result with scale 1/32768");
        const double beta = call.attrs.has("beta") ? call.attrs.number("beta") : 1;
        return Tensors{function(call[0], beta * quantOf(call[0]).scale(), call.type())};
    };
}

using Kernels = std::map<const OpDef*, OpDef::Eval>;

/// For both kinds of codes. Those of the rest that only move or pick codes take any kind already.
Kernels sharedKernels() {
    Kernels all = {{&kConv, convolvedCodes<convolveCodes>},
                   {&kDepthwiseConv, convolvedCodes<convolveCodesDepthwise>},
                   {&kTransposeConv, transposedCodes},
                   {&kFullyConnected, connectedCodes},
                   {&kAveragePool, pooling(roundedMean)},
                   {&kMaxPool, pooling([](const Ints& codes) { return std::ranges::max(codes); })}};
    for (const OpDef* op : {&kReshape, &kTranspose, &kConcatenation, &kSlice, &kPad, &kPadV2, &kMirrorPad,
                            &kResizeNearest, &kMinimum, &kMaximum, &kReduceMax, &kReduceMin})
        all[op] = op->eval;
    return all;
}

Kernels kernelsFor(DType codes) {
    Kernels all = sharedKernels();
    if (codes == DType::I16) {
        all.insert({{&kAdd, wideSum<1>},
                    {&kSub, wideSum<-1>},
                    {&kMul, wideProduct},
                    {&kLeakyRelu, wideLeakyRelu},
                    {&kRelu, wideRelu(INFINITY)},
                    {&kRelu6, wideRelu(6)},
                    {&kMean, wideReduction<true>},
                    {&kSum, wideReduction<false>},
                    {&kResizeBilinear, kResizeBilinear.eval},
                    {&kSoftmax, toFractions(wideSoftmax)},
                    {&kLogistic, toFractions(wideLogistic)},
                    {&kTanh, toFractions(wideTanh)}});
        return all;
    }
    for (const OpDef* op : {&kAdd, &kSub, &kMul, &kLeakyRelu, &kRelu, &kRelu6, &kMean, &kSum, &kSoftmax, &kLogistic,
                            &kTanh, &kHardSwish, &kPrelu})
        all[op] = [op](const Call& call) { return evalAsSigned(*op, call); };
    return all;
}

} // namespace

bool hasOtherCodes(const Type& type) { return type.quant && (type.dtype == DType::I16 || type.dtype == DType::U8); }

const OpDef& formForCodes(const OpDef& op, const Type& data) {
    static const auto forms = [] {
        std::map<std::pair<const OpDef*, DType>, OpDef> all;
        for (const DType codes : {DType::I16, DType::U8})
            for (const auto& [base, kernel] : kernelsFor(codes))
                all[{base, codes}] = {base->name, base->schema, base->traits,
                                      [like = base](const Operands& in) { return inferLike(*like, in); }, kernel};
        return all;
    }();
    const auto found = forms.find({&op, data.dtype});
    return found != forms.end() && data.quant ? found->second : op;
}

} // namespace dg::tfl
