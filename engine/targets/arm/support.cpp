// Which ops TOSA can state. The hardware's limits are in ethos_limits.cpp.
#include "engine/kernels/movement.h"
#include "engine/ops/registry.h"
#include "engine/passes/shared_rewrites.h"
#include "engine/support/text.h"
#include "engine/targets/arm/arm.h"
#include "engine/targets/arm/emitters.h"

#include <cmath>
#include <numeric>

namespace dg::arm {
namespace {

using enum Level;

/// TOSA's level 8K.
constexpr int64_t kLargestRank = 6, kLargestWindow = 8192, kLargestTensorBytes = INT32_MAX;

/// The types that the op's operands and result have on the NPU.
std::vector<DType> dtypesAt(const OpView& op) {
    std::vector<DType> dtypes{op.result().type().dtype};
    for (size_t i = 0; i < op.node.inputs.size(); ++i)
        if (op.has(i)) dtypes.push_back(op.type(i).dtype);
    return dtypes;
}

/// A cast of integers whose result is quantized: it needs no float at all.
bool castsToCodes(const OpView& op) {
    return op.node.is(edge::kCast) && op.resultQuant() && op.node.type().dtype == DType::F32 &&
           !isFloat(op.graph().type(op.node.input(0)).dtype);
}

std::optional<MissingFeature> missingAt(const RuleSettings& settings, const OpView& op) {
    const Spec& spec = settings.spec;
    const bool staysInCodes = op.quant(0) && op.resultQuant();
    if (op.node.is(edge::kCast) && !staysInCodes) {
        const DType from = op.graph().type(op.node.input(0)).dtype;
        if (castsToCodes(op) && settings.castsIntToFloat) return missingForCast(spec, from, op.resultQuant()->dtype);
        if (auto missing = missingForCast(spec, from, op.node.type().dtype); missing || !op.cluster()) return missing;
    }
    for (const DType dtype : dtypesAt(op))
        if (auto missing = missingFor(spec, dtype)) return missing;
    const bool needsWideOps = !op.node.op->has(MovesData) &&
                              (op.node.op->has(Weighted) || op.node.op->has(Spatial) || op.node.is(edge::kBmm) ||
                               op.node.is(edge::kSoftmax) || op.node.op->has(Elementwise));
    if (!spec.int16 && op.quant(0) && op.quant(0)->dtype == DType::I16 && needsWideOps && !isQdq(op.node))
        return MissingFeature{
            "extension", fmt::format("computing on i16 codes needs the int16 extension, which {} lacks", spec.name())};
    return std::nullopt;
}

std::string hintFor(const MissingFeature& missing, const RuleSettings& settings, const OpView& op) {
    const Spec& spec = settings.spec;
    if (missing.rule != "profile" || spec.floats) return {};
    if (!settings.quantizes) return "Quantization is off. Set quantize=true.";
    if (op.node.is(edge::kCast))
        return op.node.type().dtype == DType::F32 && !isFloat(op.graph().type(op.node.input(0)).dtype)
                   ? "Set int_to_float_casts=true to delegate it as ExecuTorch 1.5 does."
                   : "";
    const Check why = insideCluster(op);
    return why ? fmt::format("Here {}.", why->message) : "";
}

/// One rule for each name that a `MissingFeature` can have.
void addTypeRules(Rules& rules, const RuleSettings& settings) {
    for (const std::string id : {"dtype", "profile", "extension", "cast", "u55-dtype", "u55-cast"}) {
        const auto check = [=](const OpView& op) -> Check {
            const auto missing = missingAt(settings, op);
            if (!missing || missing->rule != id) return {};
            return Finding{missing->message, hintFor(*missing, settings, op)};
        };
        rules.push_back({.id = id,
                         .level = id.starts_with("u55") ? Hardware : Expressible,
                         .check = check,
                         .topic = id == "profile" ? Topic::BeingFloat : Topic::Other,
                         .isFinal = true});
    }
}

Check rankLimit(const OpView& op) {
    int64_t rank = op.node.type().rank();
    for (const Value input : op.node.inputs)
        if (input) rank = std::max(rank, op.graph().type(input).rank());
    return atMost("the rank", rank, kLargestRank);
}

Check tensorSize(const OpView& op) {
    int64_t largest = 0;
    for (size_t i = 0; i < op.node.inputs.size(); ++i)
        if (op.has(i)) largest = std::max(largest, op.type(i).byteCount());
    // Arithmetic on codes has results of 32 bits, or of 48 for products of 16.
    const Type& result = op.result().type();
    const bool widens = op.cluster() && !op.node.op->has(MovesData);
    const int64_t width = widens ? 2 + 2 * std::min<int64_t>(sizeOf(result.dtype), 2) : sizeOf(result.dtype);
    if (!isKnown(result.shape)) return {};
    return atMost("the largest tensor's size in bytes", std::max(largest, result.count() * width), kLargestTensorBytes);
}

/// A condition or an index, as opposed to a value.
bool steers(const Node& node, size_t operand) {
    if (node.is(edge::kWhere)) return operand == 0;
    return edge::isIndexOperand(node, operand);
}

Check usableCodes(const OpView& op) {
    std::vector<QuantPtr> quants;
    if (!op.node.op->has(Compares) && !op.node.is(edge::kNarrowArgmax))
        quants.push_back(isQdq(op.node) ? op.attrs().quant() : op.resultQuant());
    for (size_t i = 0; i < op.node.inputs.size(); ++i) {
        const bool isWeight = op.node.op->has(Weighted) && op.constant(edge::weightedOperands(op.node).weight) &&
                              i != edge::weightedOperands(op.node).input;
        const bool isGain = i > 0 && (op.node.is(edge::kLayerNorm) || op.node.is(edge::kRmsNorm));
        if (op.has(i) && !isWeight && !isGain && !steers(op.node, i)) quants.push_back(op.quant(i));
    }
    for (const QuantPtr& quant : quants) {
        if (!quant && op.cluster() && !op.node.is(edge::kCast))
            return Finding{"it mixes quantized tensors with plain integers"};
        if (quant && (quant->perChannel() ||
                      (quant->dtype != DType::I8 && (quant->dtype != DType::I16 || quant->zeroPoint() != 0))))
            return mismatch("an activation", quantLabel(*quant), "i8, or i16 with zero point 0, with one scale");
    }
    return {};
}

Check oneOperandType(const OpView& op) {
    if (op.cluster() || op.node.is(edge::kCast) || op.node.is(edge::kNarrowArgmax) || isQdq(op.node)) return {};
    for (size_t i = 0; i < op.node.inputs.size(); ++i) {
        const bool isScalar =
            op.constant(i) && op.type(i).rank() == 0 && op.node.op->has(Elementwise) && op.node.inputs.size() == 2;
        if (op.has(i) && !isScalar && !steers(op.node, i) && op.type(i).dtype != operandType(op))
            return Finding{
                fmt::format("it takes {} and gives {}", toString(op.type(i).dtype), toString(op.node.type().dtype)),
                "Cast the operands to one type first."};
    }
    return {};
}

/// For an op outside a cluster: the integer types that its TOSA operator takes.
Rule plainIntegers(std::vector<DType> allowed) {
    return {"operator-dtype", Expressible, [allowed = std::move(allowed)](const OpView& op) -> Check {
                const DType dtype = operandType(op);
                if (op.cluster() || isFloat(dtype) || std::ranges::count(allowed, dtype) > 0) return {};
                return mismatch("its type", toString(dtype), join(allowed, "", [](DType type) {
                                                                 return toString(type) + ", ";
                                                             }) + "a float, or quantized");
            }};
}

Check weightEncoding(const OpView& op) {
    const auto at = edge::weightedOperands(op.node);
    if (!op.cluster() || (op.node.is(edge::kMm) && !op.constant(at.weight))) return {};
    if (Check dynamic = constantWeights(op)) return dynamic;
    if (!op.quant(at.input) || !op.quant(at.weight)) return Finding{"its weights are not quantized"};
    const Quant& weight = *op.quant(at.weight);
    const bool oneZeroPoint =
        std::ranges::count(weight.zeroPoints, weight.zeroPoint()) == std::ssize(weight.zeroPoints);
    if (weight.dtype != DType::I8 || !oneZeroPoint ||
        (weight.perChannel() && (weight.axis != at.channelAxis || std::ssize(weight.scales) != at.channels)))
        return mismatch("the weight", quantLabel(weight), "i8 with one zero point, per tensor or per output channel");
    return biasMatchesWeights(op);
}

Check sameCodeType(const OpView& op) {
    const QuantPtr other = op.has(1) ? op.quant(1) : op.resultQuant();
    if (!op.quant(0) || !other || other->dtype == op.quant(0)->dtype || (op.node.is(edge::kMm) && op.constant(1)))
        return {};
    return Finding{fmt::format("it mixes {} and {} codes", toString(op.quant(0)->dtype), toString(other->dtype))};
}

Check takesIntegers(const OpView& op) {
    if (isFloat(op.graph().type(op.node.input(0)).dtype) || op.node.is(edge::kAbs) || op.node.is(edge::kNeg) ||
        hasIntegerFormula(op.node))
        return {};
    return Finding{fmt::format("TOSA cannot compute {} on plain integers", op.node.shortOpName())};
}

/// A float of another type than f32 gets here too, as does one that mixes with a tensor of integers.
Check onWords(const OpView& op) {
    if (op.graph().type(op.node.output()).dtype == DType::I32) return {};
    return mismatch("its type", toString(op.node.type().dtype), "i32, or f32 with the pass restate-for-tosa");
}

Check onlyInFloat(const OpView& op) {
    if (!op.cluster() && isFloat(op.node.type().dtype)) return {};
    return Finding{fmt::format("TOSA can compute {} only on floats that are not quantized", op.node.shortOpName())};
}

/// SCATTER has no order, so it may write to each place only once.
Check writesEachPlaceOnce(const OpView& op) {
    if (op.has(1) && op.type(1).dtype == DType::Bool) return Finding{"a mask gives it a size that is not known"};
    if (op.node.is(edge::kIndexPut) && op.attrs().flag("accumulate"))
        return Finding{"it adds to its places, which TOSA's SCATTER cannot"};
    const Tensor all = Tensor::ofInts(DType::I32, kernels::identityOrder(op.type(0).count())).reshaped(op.shape(0));
    Tensors operands{all};
    Operands types{op.attrs(), {&all.type()}};
    bool areKnown = true;
    for (size_t i = 1; i + 1 < op.node.inputs.size(); ++i) {
        operands.push_back(op.has(i) && op.constant(i) ? *op.constant(i) : Tensor());
        types.types.push_back(op.has(i) ? &op.graph().type(op.node.input(i)) : nullptr);
        areKnown &= !op.has(i) || op.constant(i);
    }
    const OpDef& reading = op.node.is(edge::kIndexPut) ? edge::kIndex : edge::kGather;
    const Types picked = reading.infer(types);
    bool repeats = picked[0].count() > all.count();
    if (areKnown) {
        Ints places = reading.eval({op.attrs(), operands, picked})[0].ints();
        std::ranges::sort(places);
        repeats = std::ranges::adjacent_find(places) != places.end();
    }
    return repeats ? Check(Finding{"it writes to one place twice, which TOSA's SCATTER may not"}) : Check();
}

Rule needsIntegerProfile(const Spec& spec) {
    return {"profile", Expressible, [=](const OpView& op) -> Check {
                if (spec.integers || op.node.type().dtype == DType::Bool || isFloat(op.node.type().dtype)) return {};
                return Finding{fmt::format("{} on integers needs the INT profile", op.node.shortOpName())};
            }};
}

/// GATHER has no form for bools, and the FP profile has none for integers.
Rule gatheredType(const Spec& spec) {
    return {"profile", Expressible,
            [=](const OpView& op) -> Check {
                if (spec.integers || isFloat(op.type(0).dtype)) return {};
                return Finding{fmt::format("picking from {} needs the INT profile", toString(op.type(0).dtype))};
            },
            Topic::BeingFloat};
}

Check withinLevel(const kernels::Window& window) {
    const int64_t extent = std::max(window.kernel[0] * window.dilation[0], window.kernel[1] * window.dilation[1]);
    return firstOf({atMost("the kernel's extent", extent, kLargestWindow),
                    atMost("the stride", std::ranges::max(window.stride), kLargestWindow),
                    atMost("the padding", std::ranges::max(window.padBefore), kLargestWindow)});
}

Check convolutionForm(const OpView& op) {
    const kernels::Window window = edge::convolutionWindow(op.attrs(), op.shape(1));
    if (!op.attrs().flag("transposed")) return withinLevel(window);
    if (window.dilation != Ints{1, 1})
        return mismatch("the dilation of a transposed convolution", toString(window.dilation), "[1,1]");
    return firstOf({atMost("the padding's height", window.padBefore[0], window.kernel[0] - 1),
                    atMost("the padding's width", window.padBefore[1], window.kernel[1] - 1), withinLevel(window)});
}

Check poolForm(const OpView& op) {
    if (op.type(0).rank() != 4)
        return mismatch("the input's rank", std::to_string(op.type(0).rank()), "4", "Add a batch axis.");
    if (op.node.is(edge::kAdaptiveAvgPool)) return withinLevel({.kernel = largestAdaptiveKernel(op)});
    return withinLevel(edge::poolWindow(op.attrs()));
}

Check ownDivisor(const OpView& op) {
    if (!op.attrs().has("divisor_override")) return {};
    return Finding{"it has a divisor of its own, which needs the pass restate-for-tosa"};
}

Check sumFits(const OpView& op) {
    if (!op.quant(0) || op.node.type().count() == 0) return {};
    const int64_t widest = op.quant(0)->max - op.quant(0)->min;
    return atMost("the number of summed elements", op.type(0).count() / op.node.type().count(),
                  INT32_MAX / std::max<int64_t>(widest / (op.quant(0)->zeroPoint() == 0 ? 2 : 1), 1),
                  "Their sum must fit 32 bits.");
}

/// PyTorch finds each pixel in f32, which can fall just short of the one that exact arithmetic gives.
Check sameNearestPixels(const OpView& op) {
    for (int64_t axis = 2; axis < 4 && op.node.is(edge::kUpsampleNearest); ++axis) {
        const int64_t from = op.type(0).size(axis), to = op.node.type().size(axis);
        const float step = static_cast<float>(from) / static_cast<float>(to);
        for (int64_t i = 0; i < to; ++i)
            if (static_cast<int64_t>(static_cast<float>(i) * step) != i * from / to)
                return Finding{fmt::format("from {} to {}, TOSA would pick other pixels than PyTorch", from, to)};
    }
    return {};
}

Check resizeRatio(const OpView& op) {
    for (const int64_t axis : {2, 3}) {
        const int64_t from = op.type(0).size(axis), to = op.node.type().size(axis);

        const bool aligned = op.attrs().has("align_corners") && op.attrs().flag("align_corners");
        const int64_t ends = aligned && from > 1 && to > 1 ? 1 : 0, before = from - ends, after = to - ends;
        if (Check failed = firstOf({atMost("the image size", std::max(from, to), 16383),
                                    atMost("the factor's numerator", after / std::gcd(before, after), 1024),
                                    atMost("the factor", after / before, 256),
                                    atMost("the shrinking factor", before / after, 15)}))
            return failed;
    }
    return firstOf({wholeResize(op), sameNearestPixels(op)});
}

bool isNoOp(const OpView& op) {
    const Node& node = op.node;
    return node.is(edge::kView) || passes::isIdentity(node, op.graph().type(node.input(0)));
}

/// Where the target has floats, a Q or DQ outside any cluster is arithmetic like any other.
Rule loneConversion(const RuleSettings& settings) {
    return {"boundary", Expressible,
            [floats = settings.spec.floats, integerIo = settings.integerIo](const OpView& op) -> Check {
                if (op.cluster()) return {};
                const Node& source = op.graph().producer(op.node.input(0));
                const bool atEdge =
                    source.is(kInput) || std::ranges::count(op.analyzed.uses.of(op.node.output()), Uses::kReturned) > 0;
                if (source.is(kConstant)) return Finding{"it restores a weight for an op that is not quantized"};
                return !floats || (integerIo && atEdge) ? Check(boundaryRefusal(op).finding) : Check();
            }};
}

Refusal unsupported(const Spec& spec, const OpView& op) {
    if (isQdq(op.node)) return boundaryRefusal(op);
    const bool picks = op.node.is(edge::kScatterValue) || op.node.is(edge::kScatterAdd) || op.node.is(edge::kStrided);
    if (spec.u55 && picks)
        return {.rule = "u55-op",
                .level = Hardware,
                .finding = {fmt::format("the U55 has no operator for {}", op.node.shortOpName()), "The U85 has."},
                .isFinal = true};
    return {"unsupported-op",
            Expressible,
            {fmt::format("TOSA has no {} operator, and none can be built from those it has", op.node.shortOpName()),
             "Replace it with ops that the NPU has, or move it to the start or end of the model."}};
}

} // namespace

const SupportTable& supportTable() {
    using namespace edge;
    static const SupportTable table = [] {
        const Rule weights{"weight-encoding", Expressible, weightEncoding},
            unscaled{"unit-scaling", Expressible, unitScaling};
        const Rule sameCodes{"code-type", Expressible, sameCodeType}, pool{"pool-form", Expressible, poolForm};
        const Rule fits{"sum-size", Expressible, sumFits}, once{"repeated-index", Expressible, writesEachPlaceOnce};
        const Rule inFloat{"operator-dtype", Expressible, onlyInFloat};
        const Rule wideIntegers = plainIntegers({DType::I32}), narrowIntegers = plainIntegers({DType::I8, DType::I16});
        SupportTable rows{
            {kConvolution, emitConvolution, {weights, {"conv-form", Expressible, convolutionForm}}},
            {kLinear, emitLinear, {weights}},
            {kAddmm, emitLinear, {weights, unscaled}},
            {kMm, emitLinear, {weights, sameCodes}},
            {kBmm, emitMatmul, {sameCodes}},
            {kAdd, emitAtCommonScale, {unscaled, wideIntegers}},
            {kSub, emitAtCommonScale, {unscaled, wideIntegers}},
            {kMaximum, emitAtCommonScale, {wideIntegers}},
            {kMinimum, emitAtCommonScale, {wideIntegers}},
            {kWhere, emitWhere},
            {kEmbedding, emitTake},
            {kIndexSelect, emitTake},
            {kIndex, emitIndex},
            {kIndexPut, emitIndexPut, {once}},
            {kGather, emitGather},
            {kScatter, emitScatter, {once}},
            {kNarrowArgmax, emitArgmax},
            {kProd, emitFold, {inFloat}},
            {kTensorPow, emitInParts, {inFloat}},
            {kSoftmax, emitSoftmax},
            {kLayerNorm, emitNorm},
            {kRmsNorm, emitNorm},
            {kShiftLeft, emitShift},
            {kShiftRight, emitShift},
            {kBorderPad, emitBorderPad},
            {kMul, emitMul, {wideIntegers}},
            {kAvgPool, emitAvgPool, {pool, {"pool-form", Expressible, ownDivisor}}},
            {kAdaptiveAvgPool, emitAdaptiveAvgPool, {pool, plainIntegers({})}},
            {kMaxPool, emitMaxPool, {pool, {"pool-indices", Expressible, onlyFirstResultUsed}}},
            {kUpsampleNearest, emitUpsample, {narrowIntegers, {"resize-ratio", Expressible, resizeRatio}}},
            {kUpsampleBilinear, emitUpsample, {plainIntegers({}), {"resize-ratio", Expressible, resizeRatio}}},
            {kMean, emitSumOrMean, {fits}},
            {kSum, emitSumOrMean, {wideIntegers, fits}},
            {kAmax, emitExtreme, {plainIntegers({DType::I8, DType::I16, DType::I32})}},
            {kAmin, emitExtreme, {plainIntegers({DType::I8, DType::I16, DType::I32})}},
            {kCast, emitCast},
            {kQuantize, emitQuantize},
            {kDequantize, emitDequantize},
            {kView, emitView},
            {kClone, emitView},
            {kPermute, emitPermute},
            {kCat, emitCat},
            {kSlice, emitSlice},
            {kSelect, emitSlice},
            {kPad, emitPad},
            {kExpand, emitExpand},
            {kFlip, emitFlip},
        };
        for (const OpDef* op : {&kAnyAlong, &kAnyOfAll, &kAllAlong, &kAllOfAll}) rows.emplace_back(*op, emitFold);
        for (const OpDef* op : {&kFloorDivide, &kRoundedDiv, &kRemainder})
            rows.emplace_back(*op, emitIntegerDivision, Rules{{"operator-dtype", Expressible, onWords}});
        for (const OpDef* op : {&kRelu, &kHardtanh, &kClamp}) rows.emplace_back(*op, emitClamp, Rules{narrowIntegers});
        for (const OpDef* op : {&kEqual, &kNotEqual, &kLess, &kLessEqual, &kGreater, &kGreaterEqual})
            rows.emplace_back(*op, emitComparison, Rules{wideIntegers});
        for (const OpDef* op : {&kLogicalAnd, &kLogicalOr, &kLogicalXor, &kLogicalNot, &kBitwiseAnd, &kBitwiseOr,
                                &kBitwiseXor, &kBitwiseNot})
            rows.emplace_back(*op, emitLogic);
        // Any function of one float tensor can be tabulated.
        for (const OpDef* op : allOps()) {
            const bool isFunction =
                op->has(Elementwise) && op->name.starts_with("aten.") && op->schema.operands.size() == 1;
            if (isFunction && std::ranges::count(rows, op, &Support::op) == 0)
                rows.emplace_back(*op, emitFunction,
                                  Rules{wideIntegers, sameCodes, {"operator-dtype", Expressible, takesIntegers}});
        }
        return rows;
    }();
    return table;
}

RuleBook ruleBook(const RuleSettings& settings) {
    const Spec& spec = settings.spec;
    RuleBook book{rulesOf(supportTable()), {}, [=](const OpView& op) { return unsupported(spec, op); }};
    book.convertsForTheCpu = spec.floats && spec.integers && !settings.integerIo;
    addTypeRules(book.everyOp, settings);
    book.everyOp.insert(book.everyOp.end(), {{"rank", Expressible, rankLimit},
                                             {"tensor-size", Expressible, tensorSize},
                                             {"encoding", Expressible, usableCodes},
                                             {"mixed-types", Expressible, oneOperandType},
                                             {"empty-tensor", Expressible, notEmpty},
                                             noOpPartition(isNoOp)});
    for (const OpDef* op : {&edge::kQuantize, &edge::kDequantize}) book.ops[op].push_back(loneConversion(settings));
    for (const OpDef* op :
         {&edge::kEmbedding, &edge::kIndexSelect, &edge::kIndex, &edge::kIndexPut, &edge::kGather, &edge::kScatter})
        book.ops[op].push_back(gatheredType(spec));
    for (const OpDef* op : {&edge::kBitwiseAnd, &edge::kBitwiseOr, &edge::kBitwiseXor, &edge::kBitwiseNot,
                            &edge::kShiftRight, &edge::kFloorDivide, &edge::kRoundedDiv, &edge::kRemainder})
        book.ops[op].push_back(needsIntegerProfile(spec));
    for (const auto& [op, rules] : ethosRules(settings.ethos))
        std::ranges::copy(rules, std::back_inserter(book.ops.at(op)));
    return book;
}

} // namespace dg::arm
