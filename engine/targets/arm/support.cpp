// Which ops TOSA can state. The hardware's limits are in u55.cpp.
#include "engine/ops/registry.h"
#include "engine/support/text.h"
#include "engine/targets/arm/arm.h"
#include "engine/targets/arm/emitters.h"

#include <cmath>
#include <numeric>
#include <set>

namespace dg::arm {
namespace {

using enum Level;

constexpr int64_t kLargestRank = 6, kLargestWindow = 8192;

/// The types that the op's operands and result have on the NPU.
std::vector<DType> dtypesAt(const Site& site) {
    std::vector<DType> dtypes{site.result().type().dtype};
    for (size_t i = 0; i < site.node.inputs.size(); ++i)
        if (site.has(i)) dtypes.push_back(site.type(i).dtype);
    return dtypes;
}

/// A cast of integers whose result is quantized: it needs no float at all.
bool castsToCodes(const Site& site) {
    return site.node.is(edge::kCast) && site.resultQuant() && site.node.type().dtype == DType::F32 &&
           !isFloat(site.graph().type(site.node.input(0)).dtype);
}

std::optional<Lack> lackAt(const Spec& spec, const Options& options, const Site& site) {
    const bool staysInCodes = site.quant(0) && site.resultQuant();
    if (site.node.is(edge::kCast) && !staysInCodes) {
        const DType from = site.graph().type(site.node.input(0)).dtype;
        if (castsToCodes(site) && options.flag("int_to_float_casts"))
            return lackForCast(spec, from, site.resultQuant()->dtype);
        if (auto lack = lackForCast(spec, from, site.node.type().dtype); lack || !site.cluster()) return lack;
    }
    for (const DType dtype : dtypesAt(site))
        if (auto lack = lackFor(spec, dtype)) return lack;
    const bool needsWideOps =
        !site.node.op->has(MovesData) && (site.node.op->has(Weighted) || site.node.op->has(Spatial) ||
                                          site.node.is(edge::kBmm) || site.node.op->has(Elementwise));
    if (!spec.int16 && site.quant(0) && site.quant(0)->dtype == DType::I16 && needsWideOps && !isQdq(site.node))
        return Lack{"extension",
                    fmt::format("computing on i16 codes needs the int16 extension, which {} lacks", spec.name())};
    return std::nullopt;
}

std::string hintFor(const Lack& lack, const Spec& spec, const Options& options, const Site& site) {
    if (lack.rule != "profile" || spec.floats) return {};
    if (!options.flag("quantize")) return "Quantization is off. Set quantize=true.";
    if (site.node.is(edge::kCast))
        return site.node.type().dtype == DType::F32 && !isFloat(site.graph().type(site.node.input(0)).dtype)
                   ? "Set int_to_float_casts=true to delegate it as ExecuTorch 1.5 does."
                   : "";
    const Check why = insideCluster(site);
    return why ? fmt::format("Here {}.", why->message) : "";
}

/// One rule for each name that a `Lack` can have.
void addTypeRules(Rules& rules, const Spec& spec, const Options& options) {
    for (const std::string id : {"dtype", "profile", "extension", "cast", "u55-dtype", "u55-cast"}) {
        rules.push_back({id, id.starts_with("u55") ? Hardware : Expressible, [=](const Site& site) -> Check {
                             const auto lack = lackAt(spec, options, site);
                             if (!lack || lack->rule != id) return {};
                             return Finding{lack->message, hintFor(*lack, spec, options, site)};
                         }});
    }
}

Check rankLimit(const Site& site) {
    int64_t rank = site.node.type().rank();
    for (const Value input : site.node.inputs)
        if (input) rank = std::max(rank, site.graph().type(input).rank());
    return atMost("the rank", rank, kLargestRank);
}

/// A condition or an index, as opposed to a value.
bool steers(const Node& node, size_t operand) {
    if (node.is(edge::kWhere)) return operand == 0;
    return operand > 0 && (node.is(edge::kEmbedding) || node.is(edge::kIndexSelect) || node.is(edge::kIndex));
}

Check usableCodes(const Site& site) {
    std::vector<QuantPtr> quants;
    if (!site.node.op->has(Compares)) quants.push_back(isQdq(site.node) ? site.attrs().quant() : site.resultQuant());
    for (size_t i = 0; i < site.node.inputs.size(); ++i) {
        const bool isWeight = site.node.op->has(Weighted) && site.constant(edge::weightedOperands(site.node).weight) &&
                              i != edge::weightedOperands(site.node).input;
        if (site.has(i) && !isWeight && !steers(site.node, i)) quants.push_back(site.quant(i));
    }
    for (const QuantPtr& quant : quants) {
        if (!quant && site.cluster() && !site.node.is(edge::kCast))
            return Finding{"it mixes quantized tensors with plain integers"};
        if (quant && (quant->perChannel() ||
                      (quant->dtype != DType::I8 && (quant->dtype != DType::I16 || quant->zeroPoint() != 0))))
            return mismatch("an activation", quantLabel(*quant), "i8, or i16 with zero point 0, with one scale");
    }
    return {};
}

Check oneOperandType(const Site& site) {
    if (site.cluster() || site.node.is(edge::kCast) || isQdq(site.node)) return {};
    for (size_t i = 0; i < site.node.inputs.size(); ++i) {
        const bool isScalar = site.constant(i) && site.type(i).rank() == 0 && site.node.op->has(Elementwise) &&
                              site.node.inputs.size() == 2;
        if (site.has(i) && !isScalar && !steers(site.node, i) && site.type(i).dtype != operandType(site))
            return Finding{
                fmt::format("it takes {} and gives {}", toString(site.type(i).dtype), toString(site.node.type().dtype)),
                "Cast the operands to one type first."};
    }
    return {};
}

/// For an op outside a cluster: the integer types that its TOSA operator takes.
Rule plainIntegers(std::vector<DType> allowed) {
    return {"operator-dtype", Expressible, [allowed = std::move(allowed)](const Site& site) -> Check {
                const DType dtype = operandType(site);
                if (site.cluster() || isFloat(dtype) || std::ranges::count(allowed, dtype) > 0) return {};
                return mismatch("its type", toString(dtype), join(allowed, "", [](DType type) {
                                                                 return toString(type) + ", ";
                                                             }) + "a float, or quantized");
            }};
}

Check weightEncoding(const Site& site) {
    const auto at = edge::weightedOperands(site.node);
    if (!site.cluster() || (site.node.is(edge::kMm) && !site.constant(at.weight))) return {};
    if (Check dynamic = constantWeights(site)) return dynamic;
    if (!site.quant(at.input) || !site.quant(at.weight)) return Finding{"its weights are not quantized"};
    const Quant& weight = *site.quant(at.weight);
    const bool oneZeroPoint =
        std::ranges::count(weight.zeroPoints, weight.zeroPoint()) == std::ssize(weight.zeroPoints);
    if (weight.dtype != DType::I8 || !oneZeroPoint ||
        (weight.perChannel() && (weight.axis != at.channelAxis || std::ssize(weight.scales) != at.channels)))
        return mismatch("the weight", quantLabel(weight), "i8 with one zero point, per tensor or per output channel");
    return biasMatchesWeights(site);
}

Check sameCodeType(const Site& site) {
    const QuantPtr other = site.has(1) ? site.quant(1) : site.resultQuant();
    if (!site.quant(0) || !other || other->dtype == site.quant(0)->dtype ||
        (site.node.is(edge::kMm) && site.constant(1)))
        return {};
    return Finding{fmt::format("it mixes {} and {} codes", toString(site.quant(0)->dtype), toString(other->dtype))};
}

Check hasFloatForm(const Site& site) {
    const bool isInteger = !isFloat(site.graph().type(site.node.input(0)).dtype);
    if (isInteger ? site.node.is(edge::kAbs) || site.node.is(edge::kNeg)
                  : site.cluster() || floatFunctionFor(*site.node.op))
        return {};
    return Finding{fmt::format("Delegraph lowers {} only as a table of quantized values", site.node.shortOpName())};
}

Check onBools(const Site& site) {
    if (std::ranges::count(dtypesAt(site), DType::Bool) == std::ssize(site.node.inputs) + 1) return {};
    return Finding{fmt::format("ExecuTorch can delegate {} on numbers, but Delegraph lowers it only on bools",
                               site.node.shortOpName())};
}

Check constantIndices(const Site& site) {
    for (size_t i = 1; i < site.node.inputs.size(); ++i)
        if (site.has(i) && !site.constant(i))
            return Finding{"ExecuTorch can delegate computed indices, but Delegraph lowers only constant ones"};
    return {};
}

Check leadingIndices(const Site& site) {
    if (std::ranges::count(site.node.inputs, Value{}) == 0) return {};
    return Finding{"it skips an axis before one that it indexes", "Use index_select."};
}

/// GATHER has no form for bools, and the FP profile has none for integers.
Rule gatheredType(const Spec& spec) {
    return {"profile", Expressible, [=](const Site& site) -> Check {
                if (spec.integers || isFloat(site.type(0).dtype)) return {};
                return Finding{fmt::format("picking from {} needs the INT profile", toString(site.type(0).dtype))};
            }};
}

Check withinLevel(const kernels::Window& window) {
    return firstOf({atMost("the kernel's extent", std::max(window.extent(0), window.extent(1)), kLargestWindow),
                    atMost("the stride", std::ranges::max(window.stride), kLargestWindow)});
}

Check convolutionForm(const Site& site) {
    const kernels::Window window = edge::convolutionWindow(site.attrs(), site.shape(1));
    if (!site.attrs().flag("transposed")) return withinLevel(window);
    if (window.dilation != Ints{1, 1})
        return mismatch("the dilation of a transposed convolution", toString(window.dilation), "[1,1]");
    return firstOf({atMost("the padding's height", window.padBefore[0], window.kernel[0] - 1),
                    atMost("the padding's width", window.padBefore[1], window.kernel[1] - 1), withinLevel(window)});
}

Check poolForm(const Site& site) {
    if (site.type(0).rank() != 4)
        return mismatch("the input's rank", std::to_string(site.type(0).rank()), "4", "Add a batch axis.");
    return site.node.is(edge::kAdaptiveAvgPool) ? Check{} : withinLevel(edge::poolWindow(site.attrs()));
}

Check loweredPool(const Site& site) {
    const bool dilated = edge::poolWindow(site.attrs()).dilation != Ints{1, 1};
    if (!dilated && !site.attrs().has("divisor_override")) return {};
    return Finding{fmt::format("ExecuTorch can delegate a pool with {}, but Delegraph cannot lower it",
                               dilated ? "dilation" : "divisor_override")};
}

Check sumFits(const Site& site) {
    if (!site.quant(0) || site.node.type().count() == 0) return {};
    const int64_t widest = site.quant(0)->max - site.quant(0)->min;
    return atMost("the number of summed elements", site.type(0).count() / site.node.type().count(),
                  INT32_MAX / std::max<int64_t>(widest / (site.quant(0)->zeroPoint() == 0 ? 2 : 1), 1),
                  "Their sum must fit 32 bits.");
}

/// PyTorch finds each pixel in f32, which can fall just short of the one that exact arithmetic gives.
Check sameNearestPixels(const Site& site) {
    for (int64_t axis = 2; axis < 4 && site.node.is(edge::kUpsampleNearest); ++axis) {
        const int64_t from = site.type(0).size(axis), to = site.node.type().size(axis);
        const float step = static_cast<float>(from) / static_cast<float>(to);
        for (int64_t i = 0; i < to; ++i)
            if (static_cast<int64_t>(static_cast<float>(i) * step) != i * from / to)
                return Finding{fmt::format("from {} to {}, TOSA would pick other pixels than PyTorch", from, to)};
    }
    return {};
}

Check resizeRatio(const Site& site) {
    for (const int64_t axis : {2, 3}) {
        const int64_t from = site.type(0).size(axis), to = site.node.type().size(axis);

        const bool aligned = site.attrs().has("align_corners") && site.attrs().flag("align_corners");
        const int64_t ends = aligned && from > 1 && to > 1 ? 1 : 0, before = from - ends, after = to - ends;
        if (Check failed = firstOf({atMost("the image size", std::max(from, to), 16383),
                                    atMost("the factor's numerator", after / std::gcd(before, after), 1024),
                                    atMost("the factor", after / before, 256),
                                    atMost("the shrinking factor", before / after, 15)}))
            return failed;
    }
    return firstOf({wholeResize(site), sameNearestPixels(site)});
}

bool isNoOp(const Site& site) {
    const Node& node = site.node;
    return node.is(edge::kView) || passes::isIdentity(node, site.graph().type(node.input(0)));
}

/// Where the target has floats, a Q or DQ outside any cluster is arithmetic like any other.
Rule loneConversion(const Spec& spec, const Options& options) {
    return {"boundary", Expressible,
            [floats = spec.floats, integerIo = options.flag("integer_io")](const Site& site) -> Check {
                if (site.cluster()) return {};
                const Node& source = site.graph().producer(site.node.input(0));
                const bool atEdge = source.is(kInput) ||
                                    std::ranges::count(site.survey.uses.of(site.node.output()), Uses::kReturned) > 0;
                if (source.is(kConstant)) return Finding{"it restores a weight for an op that is not quantized"};
                return !floats || (integerIo && atEdge) ? Check(boundaryRefusal(site).finding) : Check();
            }};
}

Refusal unsupported(const Spec& spec, const Site& site) {
    using Names = std::set<std::string_view>;
    static const Names neverOnU55 = {"any", "all", "gather", "index_put", "scatter", "scatter_add", "select_scatter"};
    static const Names upstreamOnly = {"argmax", "as_strided_copy", "cumsum",       "div", "floor_divide", "pow",
                                       "prod",   "remainder",       "slice_scatter"};
    const std::string_view op = site.node.shortOpName();
    if (isQdq(site.node)) return boundaryRefusal(site);
    if (spec.u55 && site.node.is(edge::kConvolution3d))
        if (Check limit = u55Volume(site.attrs(), site.shape(1))) return {"u55-kernel", Hardware, *limit};
    if (spec.u55 && neverOnU55.contains(op))
        return {"u55-op", Hardware, {fmt::format("the U55 has no operator for {}", op), "The U85 has."}};
    if (neverOnU55.contains(op) || upstreamOnly.contains(op)) return notImplemented(site);
    return {"unsupported-op",
            Expressible,
            {fmt::format("TOSA has no {} operator, and none can be built from those it has", site.node.shortOpName()),
             "Replace it with ops that the NPU has, or move it to the start or end of the model."}};
}

} // namespace

const SupportTable& supportTable() {
    using namespace edge;
    static const SupportTable table = [] {
        const Rule weights{"weight-encoding", Expressible, weightEncoding},
            unscaled{"unit-scaling", Expressible, unitScaling};
        const Rule sameCodes{"code-type", Expressible, sameCodeType}, pool{"pool-form", Expressible, poolForm};
        const Rule lowered{"not-implemented", Expressible, loweredPool}, fits{"sum-size", Expressible, sumFits};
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
            {kIndex,
             emitIndex,
             {{"index-form", Expressible, leadingIndices}, {"not-implemented", Expressible, constantIndices}}},
            {kBorderPad, emitBorderPad},
            {kMul, emitMul, {wideIntegers}},
            {kAvgPool, emitAvgPool, {pool, lowered}},
            {kAdaptiveAvgPool, emitAdaptiveAvgPool, {pool, plainIntegers({})}},
            {kMaxPool, emitMaxPool, {pool, lowered, {"pool-indices", Expressible, onlyFirstResultUsed}}},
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
        for (const OpDef* op : {&kRelu, &kHardtanh, &kClamp}) rows.emplace_back(*op, emitClamp, Rules{narrowIntegers});
        for (const OpDef* op : {&kEqual, &kNotEqual, &kLess, &kLessEqual, &kGreater, &kGreaterEqual})
            rows.emplace_back(*op, emitComparison, Rules{wideIntegers});
        for (const OpDef* op : {&kLogicalAnd, &kLogicalOr, &kLogicalXor, &kLogicalNot, &kBitwiseAnd, &kBitwiseOr,
                                &kBitwiseXor, &kBitwiseNot})
            rows.emplace_back(*op, emitLogic, Rules{{"not-implemented", Expressible, onBools}});
        // Any function of one float tensor can be tabulated.
        for (const OpDef* op : allOps()) {
            const bool isFunction =
                op->has(Elementwise) && op->name.starts_with("aten.") && op->schema.operands.size() == 1;
            if (isFunction && std::ranges::count(rows, op, &Support::op) == 0)
                rows.emplace_back(*op, emitFunction,
                                  Rules{wideIntegers, sameCodes, {"not-implemented", Expressible, hasFloatForm}});
        }
        return rows;
    }();
    return table;
}

RuleBook ruleBook(const Spec& spec, const Options& options) {
    RuleBook book{rulesOf(supportTable()), {}, [=](const Site& site) { return unsupported(spec, site); }};
    book.convertsForTheCpu = spec.floats && spec.integers && !options.flag("integer_io");
    addTypeRules(book.everyOp, spec, options);
    book.everyOp.insert(book.everyOp.end(), {{"rank", Expressible, rankLimit},
                                             {"encoding", Expressible, usableCodes},
                                             {"mixed-types", Expressible, oneOperandType},
                                             {"empty-tensor", Expressible, notEmpty},
                                             noOpPartition(isNoOp)});
    for (const OpDef* op : {&edge::kQuantize, &edge::kDequantize})
        book.ops[op].push_back(loneConversion(spec, options));
    for (const OpDef* op : {&edge::kEmbedding, &edge::kIndexSelect, &edge::kIndex})
        book.ops[op].push_back(gatheredType(spec));
    if (spec.u55)
        for (const auto& [op, rules] : u55Rules()) std::ranges::copy(rules, std::back_inserter(book.ops.at(op)));
    return book;
}

} // namespace dg::arm
