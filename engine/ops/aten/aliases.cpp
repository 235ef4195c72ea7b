// ATen ops that are another way to write an edge op. One row each: shape and execution follow from the row.
#include "engine/kernels/movement.h"
#include "engine/kernels/rows.h"
#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/ops/registry.h"
#include "engine/support/error.h"

namespace dg::edge {
namespace {

/// The same operands and attributes; `fixed` adds or replaces some.
Decompose as(const OpDef& op, Attrs fixed = {}) {
    return [&op, fixed = std::move(fixed)](Builder& b, const Node& node) {
        Attrs attrs = fixed;
        for (const Attr& attr : node.attrs) {
            const auto& settings = op.schema.settings;
            if (!attrs.find(attr.name) && std::ranges::count(settings, attr.name, &Schema::Setting::name) > 0)
                attrs.set(attr.name, attr.value);
        }
        return b.addAll(op, node.inputs, attrs);
    };
}

/// For an op that the code has no name for.
Decompose as(const char* name, Attrs fixed = {}) {
    return [=](Builder& b, const Node& node) { return as(*findOp(name), fixed)(b, node); };
}

Decompose firstOf(const OpDef& op) {
    return [whole = as(op)](Builder& b, const Node& node) { return Values{whole(b, node).front()}; };
}

/// `reshape(shape, attrs)` edits the operand's shape.
Decompose asView(void (*reshape)(Shape&, const Attrs&)) {
    return [=](Builder& b, const Node& node) {
        Shape shape = b.shape(node.input(0));
        reshape(shape, node.attrs);
        return Values{view(b, node.input(0), shape)};
    };
}

int64_t axisIn(const Shape& shape, const Attrs& attrs, const char* name = "dim") {
    return normalAxis(attrs.integer(name), std::ssize(shape));
}

void flatten(Shape& shape, const Attrs& attrs) {
    if (shape.empty()) shape = {1};
    const auto first = shape.begin() + axisIn(shape, attrs, "start_dim"),
               last = shape.begin() + axisIn(shape, attrs, "end_dim");
    if (first > last) reject("start_dim comes after end_dim");
    *last = elementCount({first, last + 1});
    shape.erase(first, last);
}

void unflatten(Shape& shape, const Attrs& attrs) {
    const Ints sizes = attrs.ints("sizes");
    shape.insert(shape.erase(shape.begin() + axisIn(shape, attrs)), sizes.begin(), sizes.end());
}

void squeeze(Shape& shape, const Attrs& attrs) {
    if (attrs.has("dim") && attrs.ints("dim").empty()) return;
    Ints axes = reducedAxes(attrs, std::ssize(shape));
    std::erase_if(axes, [&](int64_t axis) { return shape[axis] != 1; });
    shape = kernels::reducedShape(shape, axes, /*keepAxes=*/false);
}

void unsqueeze(Shape& shape, const Attrs& attrs) {
    shape.insert(shape.begin() + normalAxis(attrs.integer("dim"), std::ssize(shape) + 1), 1);
}

Values asOperand(Builder&, const Node& node) { return {node.input(0)}; }

Values asDropout(Builder&, const Node& node) {
    if (node.attrs.flag("train") && node.attrs.number("p") != 0) reject("dropout in training mode is random");
    return {node.input(0)};
}

Values asBatchNorm(Builder& b, const Node& node) {
    // One that tracks no statistics uses each batch's, even after .eval().
    if (!node.input(3) && !node.input(4)) return {as("aten._native_batch_norm_legit.no_stats")(b, node).front()};
    if (node.attrs.flag("training")) reject("batch norm in training mode uses the statistics of each batch");
    return firstOf(kBatchNorm)(b, node);
}

Values asNativeDropout(Builder& b, const Node& node) {
    if (!node.attrs.has("train") || node.attrs.flag("train")) reject("dropout in training mode is random");
    return {node.input(0), generated(b, {DType::Bool, b.shape(node.input(0))}, [](int64_t) { return 1; })};
}

Values asAdaptiveAvgPool(Builder& b, const Node& node) {
    if (node.attrs.pair("output_size") != Ints{1, 1}) return as(kAdaptiveAvgPool)(b, node);
    return b.addAll(kMean, node.inputs, {{"dim", Ints{-1, -2}}, {"keepdim", true}});
}

Values asConstantPad(Builder& b, const Node& node) {
    if (node.attrs.text("mode") != "constant") return as(kBorderPad)(b, node);
    return as(kPad, {{"value", node.attrs.has("value") ? node.attrs.number("value") : 0.0}})(b, node);
}

Values asSoftmax(Builder& b, const Node& node) {
    const Value x =
        node.attrs.has("dtype") ? b.add(kCast, node.inputs, {{"dtype", node.attrs.dtype("dtype")}}) : node.input(0);
    return b.addAll(kSoftmax, {x}, {{"dim", node.attrs.integer("dim")}});
}

Values asEvenSplit(Builder& b, const Node& node) {
    const int64_t total = b.type(node.input(0)).size(node.attrs.integer("dim"));
    const bool byCount = node.attrs.find("chunks") != nullptr;
    const int64_t given = node.attrs.integer(byCount ? "chunks" : "split_size");
    if (given < 1 || total == 0) reject("{} elements cannot be split by {}", total, given);
    const int64_t size = byCount ? (total - 1) / given + 1 : given;
    Ints sizes(total / size, size);
    if (total % size != 0) sizes.push_back(total % size);
    return as(kSplit, {{"split_sizes", sizes}})(b, node);
}

Values asUnbind(Builder& b, const Node& node) {
    Values parts;
    for (int64_t i = 0; i < b.type(node.input(0)).size(node.attrs.integer("dim")); ++i)
        parts.push_back(b.add(kSelect, node.inputs, node.attrs.with("index", i)));
    return parts;
}

Decompose asBorderPad(const char* mode) {
    return [=](Builder& b, const Node& node) {
        return b.addAll(kBorderPad, node.inputs, {{"pad", node.attrs.ints("padding")}, {"mode", mode}});
    };
}

Values asReversedSub(Builder& b, const Node& node) {
    return b.addAll(kSub, {node.input(1), node.input(0)}, node.attrs);
}

Values asTranspose(Builder& b, const Node& node) {
    if (!node.attrs.find("dim0")) return {transpose(b, node.input(0), 0, -1)};
    return {transpose(b, node.input(0), node.attrs.integer("dim0"), node.attrs.integer("dim1"))};
}

Values asNarrow(Builder& b, const Node& node) {
    const int64_t axis = node.attrs.integer("dim"), start = node.attrs.integer("start");
    const int64_t first = start < 0 ? start + b.type(node.input(0)).size(axis) : start;
    return {
        b.add(kSlice, node.inputs, {{"dim", axis}, {"start", first}, {"end", first + node.attrs.integer("length")}})};
}

const OpDef kAliases[] = {
    alias("aten.conv2d.default", "input weight bias? | stride=[1,1] padding=[0,0] dilation=[1,1] groups=1",
          batched(4, as(kConvolution))),
    alias("aten._native_batch_norm_legit.default",
          "input weight? bias? running_mean running_var | training momentum eps",
          [](Builder& b, const Node& node) { return asBatchNorm(b, node), as(kBatchNorm)(b, node); }),
    alias("aten.convolution.3d", "input weight bias? | stride padding dilation transposed output_padding groups",
          [](Builder& b, const Node& node) {
              return as(node.attrs.flag("transposed") ? kTransposedConvolution3d : kConvolution3d)(b, node);
          }),
    alias("aten.native_dropout.default", "input | p train", asNativeDropout),
    alias("aten.celu.default", "self | alpha=1.0",
          [](Builder& b, const Node& node) {
              return as("aten.elu.default", {{"input_scale", 1 / node.attrs.number("alpha")}})(b, node);
          }),
    alias("aten.clip.default", "self | min=none max=none", as(kClamp)),
    alias("aten.div.Scalar_mode", "self other | rounding_mode", as("aten.div.Tensor_mode")),
    alias("aten.true_divide.Tensor", "self other", as(kDiv)),
    alias("aten.rsub.Tensor", "self other | alpha=1", asReversedSub),
    alias("aten.any.dims", "self | dim=none keepdim=false", as("aten.any.dim")),
    alias("aten.all.dims", "self | dim=none keepdim=false", as("aten.all.dim")),
    alias("aten.prod.default", "self | dtype=none", as("aten.prod.dim_int")),
    alias("aten.sort.stable", "self | stable dim=-1 descending=false", as(kSort)),
    alias("aten.argsort.default", "self | dim=-1 descending=false",
          [](Builder& b, const Node& node) { return Values{as(kSort)(b, node).back()}; }),
    alias("aten.bitwise_and.Scalar", "self other", as(kBitwiseAnd)),
    alias("aten.bitwise_or.Scalar", "self other", as(kBitwiseOr)),
    alias("aten.bitwise_xor.Scalar", "self other", as(kBitwiseXor)),
    alias("aten.__and__.Scalar", "self other", as(kBitwiseAnd)),
    alias("aten.__or__.Scalar", "self other", as(kBitwiseOr)),
    alias("aten.__xor__.Scalar", "self other", as(kBitwiseXor)),
    alias("aten.__lshift__.Scalar", "self other", as(kShiftLeft)),
    alias("aten.__lshift__.Tensor", "self other", as(kShiftLeft)),
    alias("aten.bitwise_left_shift.Tensor_Scalar", "self other", as(kShiftLeft)),
    alias("aten.__rshift__.Scalar", "self other", as(kShiftRight)),
    alias("aten.__rshift__.Tensor", "self other", as(kShiftRight)),
    alias("aten.bitwise_right_shift.Tensor_Scalar", "self other", as(kShiftRight)),
    alias("aten.__xor__.Tensor", "self other", as(kBitwiseXor)),
    alias("aten.reflection_pad3d.default", "self | padding", asBorderPad("reflect")),
    alias("aten.replication_pad1d.default", "self | padding", asBorderPad("replicate")),
    alias("aten.replication_pad3d.default", "self | padding", asBorderPad("replicate")),
    alias("aten.concatenate.default", "tensors* | dim=0", as(kCat)),
    alias("aten.alias_copy.default", "self", asOperand),
    alias("aten.t_copy.default", "self", asTranspose),
    alias("aten.transpose_copy.int", "self | dim0 dim1", asTranspose),
    alias("aten.squeeze_copy.dims", "self | dim", asView(squeeze)),
    alias("aten.unsqueeze_copy.default", "self | dim", asView(unsqueeze)),
    alias("aten.conv_transpose2d.input",
          "input weight bias? | stride=[1,1] padding=[0,0] output_padding=[0,0] groups=1 dilation=[1,1]",
          batched(4, as(kConvolution, {{"transposed", true}}))),
    alias("aten.batch_norm.default",
          "input weight? bias? running_mean? running_var? | training=false momentum=0.1 eps=1e-05 cudnn_enabled=false",
          asBatchNorm),
    alias("aten.layer_norm.default", "input weight? bias? | normalized_shape eps=1e-05 cudnn_enable=true",
          firstOf(kLayerNorm)),
    alias("aten.max_pool2d.default", "self | kernel_size stride=[] padding=[0,0] dilation=[1,1] ceil_mode=false",
          firstOf(kMaxPool)),
    alias("aten.adaptive_avg_pool2d.default", "self | output_size", asAdaptiveAvgPool),
    alias("aten.relu6.default", "self", as(kHardtanh, {{"min_val", 0.0}, {"max_val", 6.0}})),
    alias("aten.clamp_min.default", "self | min", as(kClamp)),
    alias("aten.clamp_max.default", "self | max", as(kClamp)),
    alias("aten.softmax.int", "self | dim dtype=none", asSoftmax),
    alias("aten.mean.default", "self | dtype=none", as(kMean)),
    alias("aten.sum.default", "self | dtype=none", as(kSum)),
    alias("aten.add.Scalar", "self other | alpha=1", as(kAdd)),
    alias("aten.sub.Scalar", "self other | alpha=1", as(kSub)),
    alias("aten.mul.Scalar", "self other", as(kMul)),
    alias("aten.div.Scalar", "self other", as(kDiv)),
    alias("aten.rsub.Scalar", "self other | alpha=1", asReversedSub),
    alias("aten.square.default", "self", as(kPow, {{"exponent", 2}})),
    alias("aten.pow.Scalar", "self exponent", as("aten.pow.Tensor_Tensor")),
    alias("aten.remainder.Scalar", "self other", as("aten.remainder.Tensor")),
    alias("aten.fmod.Scalar", "self other", as("aten.fmod.Tensor")),
    alias("aten.max.other", "self other", as(kMaximum)),
    alias("aten.min.other", "self other", as(kMinimum)),
    alias("aten.max.default", "self", as(kAmax)),
    alias("aten.min.default", "self", as(kAmin)),
    alias("aten.eq.Scalar", "self other", as("aten.eq.Tensor")),
    alias("aten.ne.Scalar", "self other", as("aten.ne.Tensor")),
    alias("aten.lt.Scalar", "self other", as("aten.lt.Tensor")),
    alias("aten.le.Scalar", "self other", as("aten.le.Tensor")),
    alias("aten.gt.Scalar", "self other", as("aten.gt.Tensor")),
    alias("aten.ge.Scalar", "self other", as("aten.ge.Tensor")),
    alias("aten.__and__.Tensor", "self other", as("aten.bitwise_and.Tensor")),
    alias("aten.__or__.Tensor", "self other", as("aten.bitwise_or.Tensor")),
    alias("aten.where.ScalarOther", "condition self other", as(kWhere)),
    alias("aten.where.ScalarSelf", "condition self other", as(kWhere)),
    alias("aten.where.Scalar", "condition self other", as(kWhere)),
    alias("aten.selu.default", "self",
          as("aten.elu.default", {{"alpha", 1.6732632423543772}, {"scale", 1.0507009873554805}})),
    alias("aten.reflection_pad1d.default", "self | padding", asBorderPad("reflect")),
    alias("aten.reflection_pad2d.default", "self | padding", asBorderPad("reflect")),
    alias("aten.replication_pad2d.default", "self | padding", asBorderPad("replicate")),
    viewAlias("aten.reshape_as.default", "self other",
              [](Builder& b, const Node& node) { return Values{view(b, node.input(0), b.shape(node.input(1)))}; }),
    alias("aten.concat.default", "tensors* | dim=0", as(kCat)),
    alias("aten.pad.default", R"(self | pad mode="constant" value=none)", asConstantPad),
    alias("aten.lift_fresh_copy.default", "self", asOperand),
    viewAlias("aten.dropout.default", "input | p=0.5 train=false", asDropout),
    viewAlias("aten.feature_dropout.default", "input | p=0.5 train=false", asDropout),
    viewAlias("aten.alpha_dropout.default", "input | p=0.5 train=false", asDropout),
    viewAlias("aten.feature_alpha_dropout.default", "input | p=0.5 train=false", asDropout),
    viewAlias("aten.resolve_conj.default", "self", asOperand),
    viewAlias("aten.resolve_neg.default", "self", asOperand),
    viewAlias("aten.contiguous.default", "self", asOperand),
    viewAlias("aten.detach.default", "self", asOperand),
    viewAlias("aten.alias.default", "self", asOperand),
    viewAlias("aten.to.dtype", "self | dtype copy=false", as(kCast)),
    viewAlias("aten.to.device", "self | dtype copy=false", as(kCast)),
    viewAlias("aten.to.dtype_layout", "self | dtype=none copy=false", as(kCast)),
    viewAlias("aten.type_as.default", "self other",
              [](Builder& b, const Node& node) {
                  return b.addAll(kCast, {node.input(0)}, {{"dtype", b.type(node.input(1)).dtype}});
              }),
    viewAlias("aten.view_as.default", "self other",
              [](Builder& b, const Node& node) { return Values{view(b, node.input(0), b.shape(node.input(1)))}; }),
    viewAlias("aten.expand_as.default", "self other",
              [](Builder& b, const Node& node) {
                  return b.addAll(kExpand, {node.input(0)}, {{"size", b.shape(node.input(1))}});
              }),
    viewAlias("aten.swapaxes.default", "self | axis0 axis1",
              [](Builder& b, const Node& node) {
                  return Values{transpose(b, node.input(0), node.attrs.integer("axis0"), node.attrs.integer("axis1"))};
              }),
    viewAlias("aten.numpy_T.default", "self",
              [](Builder& b, const Node& node) {
                  const Ints axes = kernels::identityOrder(b.type(node.input(0)).rank());
                  return Values{permute(b, node.input(0), {axes.rbegin(), axes.rend()})};
              }),
    viewAlias("aten.mT.default", "self",
              [](Builder& b, const Node& node) { return Values{transpose(b, node.input(0), -2, -1)}; }),
    viewAlias("aten.broadcast_to.default", "self | size", as(kExpand)),
    viewAlias("aten.as_strided.default", "self | size stride storage_offset=none", as(kStrided)),
    viewAlias("aten.unbind.int", "self | dim=0", asUnbind),
    viewAlias("aten.view.default", "self | size", as(kView)),
    viewAlias("aten._unsafe_view.default", "self | size", as(kView)),
    viewAlias("aten.reshape.default", "self | shape",
              asView([](Shape& shape, const Attrs& attrs) { shape = attrs.ints("shape"); })),
    viewAlias("aten.flatten.using_ints", "self | start_dim=0 end_dim=-1", asView(flatten)),
    viewAlias("aten.unflatten.int", "self | dim sizes", asView(unflatten)),
    viewAlias("aten.squeeze.default", "self", asView(squeeze)),
    viewAlias("aten.squeeze.dim", "self | dim", asView(squeeze)),
    viewAlias("aten.squeeze.dims", "self | dim", asView(squeeze)),
    viewAlias("aten.unsqueeze.default", "self | dim", asView(unsqueeze)),
    viewAlias("aten.permute.default", "self | dims", as(kPermute)),
    viewAlias("aten.transpose.int", "self | dim0 dim1", asTranspose),
    viewAlias("aten.t.default", "self", asTranspose),
    viewAlias("aten.expand.default", "self | size implicit=false", as(kExpand)),
    viewAlias("aten.slice.Tensor", "self | dim=0 start=none end=none step=1", as(kSlice)),
    viewAlias("aten.narrow.default", "self | dim start length", asNarrow),
    viewAlias("aten.select.int", "self | dim index", as(kSelect)),
    viewAlias("aten.split.Tensor", "self | split_size dim=0", asEvenSplit),
    viewAlias("aten.chunk.default", "self | chunks dim=0", asEvenSplit),
    viewAlias("aten.split_with_sizes.default", "self | split_sizes dim=0", as(kSplit)),
};

} // namespace
} // namespace dg::edge

dg::ops::OpList dg::ops::aliasOps() { return listOf(edge::kAliases); }
