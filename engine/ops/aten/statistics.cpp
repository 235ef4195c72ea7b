// Norms and other statistics, as edge ops.

#include "engine/kernels/movement.h"
#include "engine/kernels/rows.h"
#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/ops/precision.h"
#include "engine/support/error.h"

#include <cmath>

namespace dg::edge {
namespace {

Values normalizeGroups(Builder& b, const Node& node, int64_t groups) {
    const Type type = b.type(node.input(0));
    if (groups < 1 || type.size(1) % groups != 0) reject("{} channels cannot form {} groups", type.size(1), groups);
    const Value rows = view(b, node.input(0), {type.size(0), groups, -1});
    Values results =
        b.addAll(kLayerNorm, {rows}, {{"normalized_shape", Ints{b.shape(rows)[2]}}, {"eps", node.attrs.number("eps")}});
    results[0] = perChannelAffine(b, view(b, results[0], type.shape), node.input(1), node.input(2));
    return results;
}

Values instanceNorm(Builder& b, const Node& node) {
    if (node.attrs.flag("use_input_stats")) return {normalizeGroups(b, node, b.type(node.input(0)).size(1))[0]};
    return {b.add(kBatchNorm, node.inputs, {{"eps", node.attrs.number("eps")}})};
}

Values rmsNorm(Builder& b, const Node& node) {
    const Value x = node.input(0);
    Ints axes = kernels::identityOrder(std::ssize(node.attrs.ints("normalized_shape")));
    for (int64_t& axis : axes) axis = -1 - axis;
    const double eps = rmsEpsilon(node, b.type(x).dtype);
    const Value normal =
        b.add(kMul, {x, b.add(kRsqrt, {withScalar(b, kAdd, keepingAxes(b, kMean, b.add(kMul, {x, x}), axes), eps)})});
    return {node.input(1) ? b.add(kMul, {normal, node.input(1)}) : normal};
}

Values variance(Builder& b, const Node& node) {
    const Value x = node.input(0);
    const Ints axes = reducedAxes(node.attrs, b.type(x).rank());
    const Value centred = b.add(kSub, {x, keepingAxes(b, kMean, x, axes)});
    const Value sum =
        b.add(kSum, {b.add(kMul, {centred, centred})}, {{"dim", axes}, {"keepdim", node.attrs.flag("keepdim")}});
    const char* name = node.attrs.find("unbiased") ? "unbiased" : "correction";
    const double count = static_cast<double>(b.type(x).count()) / static_cast<double>(b.type(sum).count());
    const double correction = node.attrs.has(name) ? node.attrs.number(name) : 1;
    return {withScalar(b, kMul, sum, 1 / std::max(count - correction, 0.0))};
}

Value normOf(Builder& b, Value x, double order, const Attrs& reduction) {
    if (order == 2) return b.add(kSqrt, {b.add(kSum, {b.add(kMul, {x, x})}, reduction)});
    if (order == 0) return b.add(kSum, {castTo(b, withScalar(b, kNotEqual, x, 0), b.type(x).dtype)}, reduction);
    const Value sizes = b.add(kAbs, {x});
    if (std::isinf(order)) return b.add(order > 0 ? kAmax : kAmin, {sizes}, reduction);
    if (order == 1) return b.add(kSum, {sizes}, reduction);
    return b.add(kPow, {b.add(kSum, {b.add(kPow, {sizes}, {{"exponent", order}})}, reduction)},
                 {{"exponent", 1 / order}});
}

Values vectorNorm(Builder& b, const Node& node) {
    const Value x = node.input(0);
    const Attrs reduction{{"dim", reducedAxes(node.attrs, b.type(x).rank())}, {"keepdim", node.attrs.flag("keepdim")}};
    return {normOf(b, x, node.attrs.number(node.attrs.find("p") ? "p" : "ord"), reduction)};
}

/// From each row of the first operand to each row of the second.
Values distances(Builder& b, const Node& node) {
    const auto spread = [&](Value rows, int64_t fromEnd) {
        Shape shape = b.shape(rows);
        if (shape.size() < 2) reject("its operands must have rows");
        shape.insert(shape.end() - fromEnd, 1);
        return view(b, rows, shape);
    };
    return {normOf(b, b.add(kSub, {spread(node.input(0), 1), spread(node.input(1), 2)}), node.attrs.number("p"),
                   {{"dim", Ints{-1}}})};
}

/// Those above the diagonal, row by row.
Values distancesWithin(Builder& b, const Node& node) {
    Node both = node;
    both.inputs = {node.input(0), node.input(0)};
    const Value all = distances(b, both).front();
    const int64_t rows = b.type(all).size(0);
    const Value above = generated(b, {DType::I64, {rows * (rows - 1) / 2}}, [=](int64_t i) {
        int64_t row = 0;
        for (; i >= rows - 1 - row; ++row) i -= rows - 1 - row;
        return static_cast<double>(row * rows + row + 1 + i);
    });
    return b.addAll(kIndexSelect, {view(b, all, {rows * rows}), above}, {{"dim", int64_t{0}}});
}

Values logSoftmax(Builder& b, const Node& node) {
    const Attrs along{{"dim", node.attrs.ints("dim")}, {"keepdim", true}};
    const Value shifted = b.add(kSub, {node.input(0), b.add(kAmax, node.inputs, along)});
    return {b.add(kSub, {shifted, b.add(kLog, {b.add(kSum, {b.add(kExp, {shifted})}, along)})})};
}

/// Also gives each group's mean, and the reciprocal of its deviation.
Values nativeGroupNorm(Builder& b, const Node& node) {
    Values results = normalizeGroups(b, node, node.attrs.integer("group"));
    for (const size_t i : {1, 2}) results[i] = view(b, results[i], {b.shape(results[0])[0], -1});
    return results;
}

/// What a decomposed export makes of an instance norm.
Values normalizeBatch(Builder& b, const Node& node) {
    const Value x = node.input(0);
    Ints axes = kernels::identityOrder(b.type(x).rank());
    std::erase(axes, 1);
    const Value mean = keepingAxes(b, kMean, x, axes), centred = b.add(kSub, {x, mean});
    const Value spread = keepingAxes(b, kMean, b.add(kMul, {centred, centred}), axes);
    const Value factor = b.add(kRsqrt, {withScalar(b, kAdd, spread, node.attrs.number("eps"))});
    return {perChannelAffine(b, b.add(kMul, {centred, factor}), node.input(1), node.input(2)), view(b, mean, {-1}),
            view(b, factor, {-1})};
}

Value lengthAlong(Builder& b, Value x, const Ints& axes) {
    return b.add(kSqrt, {keepingAxes(b, kSum, b.add(kMul, {x, x}), axes)});
}

Values weightNorm(Builder& b, const Node& node) {
    Ints axes = kernels::identityOrder(b.type(node.input(0)).rank());
    // To PyTorch, -1 is the whole tensor, and other negative axes count from the end.
    if (const int64_t kept = node.attrs.integer("dim"); kept != -1)
        std::erase(axes, normalAxis(kept, std::ssize(axes)));
    return {b.add(kMul, {node.input(0), b.add(kDiv, {node.input(1), lengthAlong(b, node.input(0), axes)})})};
}

Values cosineSimilarity(Builder& b, const Node& node) {
    const Ints axis = node.attrs.ints("dim");
    const Shape shape = kernels::broadcastShape(b.shape(node.input(0)), b.shape(node.input(1)));
    // PyTorch rounds it to the operands' type. In f16 the default is then 0, and a vector of zeros gives NaN.
    const DType dtype = b.type(node.input(0)).dtype;
    const double given = node.attrs.number("eps");
    const double eps = isShortFloat(dtype) ? Tensor::of({dtype, {}}, {given}).doubles().front() : given;
    const auto unit = [&](Value x) {
        if (b.shape(x) != shape) x = b.add(kExpand, {x}, {{"size", shape}});
        return b.add(kDiv, {x, b.add(kClamp, {lengthAlong(b, x, axis)}, {{"min", eps}})});
    };
    return inFloat32(b, node, [&](Builder&, const Node& wide) {
        return b.addAll(kSum, {b.add(kMul, {unit(wide.input(0)), unit(wide.input(1))})}, {{"dim", axis}});
    });
}

Values logSumExp(Builder& b, const Node& node) {
    const Value x = asFloat(b, node.input(0));
    // An infinite shift would give NaN where the result is that infinity.
    const double largest = largestFinite(b.type(x).dtype);
    const Value top = b.add(kClamp, {b.add(kAmax, {x}, node.attrs)}, {{"min", -largest}, {"max", largest}});
    const Value shifted = b.add(
        kSub,
        {x, view(b, top,
                 kernels::reducedShape(b.shape(x), reducedAxes(node.attrs, b.type(x).rank()), /*keepAxes=*/true))});
    return {b.add(kAdd, {b.add(kLog, {b.add(kSum, {b.add(kExp, {shifted})}, node.attrs)}), top})};
}

/// A row that is wholly masked gives zeros, not NaN.
Values safeSoftmax(Builder& b, const Node& node) {
    const Value x = node.input(0), top = keepingAxes(b, kAmax, x, node.attrs.ints("dim"));
    return b.addAll(kWhere, {withScalar(b, kEqual, top, -INFINITY), b.scalar(0, b.type(x).dtype),
                             b.add(kSoftmax, {x}, {{"dim", node.attrs.integer("dim")}})});
}

Values deviation(Builder& b, const Node& node) { return b.addAll(kSqrt, variance(b, node)); }

Decompose withMean(Decompose statistic) {
    return [statistic = std::move(statistic)](Builder& b, const Node& node) {
        const Attrs along{{"dim", reducedAxes(node.attrs, b.type(node.input(0)).rank())},
                          {"keepdim", node.attrs.flag("keepdim")}};
        return Values{statistic(b, node).front(), b.add(kMean, node.inputs, along)};
    };
}

/// Its operand is cast to the `dtype` that is asked for, if any, and it accumulates in at least f32.
OpDef statistic(std::string_view name, const char* schema, Decompose parts) {
    return composite(name, schema, [parts = std::move(parts)](Builder& b, const Node& node) {
        Node cast = node;
        if (node.attrs.has("dtype")) cast.inputs[0] = castTo(b, node.input(0), node.attrs.dtype("dtype"));
        if (node.attrs.has("half_to_float") && node.attrs.flag("half_to_float"))
            cast.inputs[0] = castTo(b, node.input(0), DType::F32);
        return inFloat32(b, cast, parts);
    });
}

const OpDef kStatisticRows[] = {
    statistic("aten.group_norm.default", "input weight? bias? | num_groups eps=1e-05 cudnn_enabled=true",
              [](Builder& b, const Node& node) {
                  return Values{normalizeGroups(b, node, node.attrs.integer("num_groups"))[0]};
              }),
    statistic("aten.instance_norm.default",
              "input weight? bias? running_mean? running_var? | use_input_stats momentum eps cudnn_enabled",
              instanceNorm),
    statistic("aten.var.correction", "self | dim=none correction=none keepdim=false", variance),
    statistic("aten.var.dim", "self | dim=none unbiased=true keepdim=false", variance),
    statistic("aten.std.dim", "self | dim=none unbiased=true keepdim=false", deviation),
    statistic("aten.std.correction", "self | dim=none correction=none keepdim=false", deviation),
    statistic("aten.std.default", "self | dim=none unbiased=true keepdim=false", deviation),
    statistic("aten.var.default", "self | dim=none unbiased=true keepdim=false", variance),
    statistic("aten.native_group_norm.default", "input weight? bias? | N C HxW group eps", nativeGroupNorm),
    statistic("aten._native_batch_norm_legit.no_stats", "input weight? bias? | training momentum eps", normalizeBatch),
    statistic("aten.var_mean.correction", "self | dim=none correction=none keepdim=false", withMean(variance)),
    statistic("aten.var_mean.dim", "self | dim=none unbiased=true keepdim=false", withMean(variance)),
    statistic("aten.std_mean.correction", "self | dim=none correction=none keepdim=false", withMean(deviation)),
    statistic("aten.std_mean.dim", "self | dim=none unbiased=true keepdim=false", withMean(deviation)),
    statistic("aten.cdist.default", "x1 x2 | p=2.0 compute_mode=none", distances),
    statistic("aten._cdist_forward.default", "x1 x2 | p compute_mode=none", distances),
    statistic("aten.pdist.default", "self | p=2.0", distancesWithin),
    statistic("aten._pdist_forward.default", "self | p=2.0", distancesWithin),
    statistic("aten._weight_norm.default", "v g | dim=0", weightNorm),
    composite("aten.cosine_similarity.default", "x1 x2 | dim=1 eps=1e-08", cosineSimilarity),
    statistic("aten.logsumexp.default", "self | dim keepdim=false", logSumExp),
    statistic("aten._safe_softmax.default", "self | dim dtype=none", safeSoftmax),
    statistic("aten.norm.ScalarOpt_dim", "self | p dim keepdim=false", vectorNorm),
    statistic("aten.linalg_vector_norm.default", "self | ord=2 dim=none keepdim=false dtype=none", vectorNorm),
    statistic("aten.log_softmax.int", "self | dim dtype=none", logSoftmax),
    statistic("aten._log_softmax.default", "self | dim half_to_float=false", logSoftmax),
};

} // namespace

const OpDef kRmsNorm = statistic("aten.rms_norm.default", "input weight? | normalized_shape eps=none", rmsNorm);

double rmsEpsilon(const Node& norm, DType dtype) {
    const double usual = dtype == DType::F64 ? 0x1p-52 : 0x1p-23;
    return norm.attrs.has("eps") ? norm.attrs.number("eps") : usual;
}

} // namespace dg::edge

dg::ops::OpList dg::ops::statisticOps() { return listOf(edge::kStatisticRows, {&edge::kRmsNorm}); }
