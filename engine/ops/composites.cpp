// ATen ops that are several edge ops. One row each: shape and execution follow from the row.
#include "engine/kernels/movement.h"
#include "engine/ops/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

#include <cmath>

namespace dg::edge {
namespace {

using Decompose = OpDef::Decompose;

Value withScalar(Builder& b, const OpDef& op, Value x, double scalar) {
    return b.add(op, {x, b.scalar(scalar, b.type(x).dtype)});
}
Value meanOver(Builder& b, Value x, const Ints& axes) { return b.add(kMean, {x}, {{"dim", axes}, {"keepdim", true}}); }

// Constants

DType dtypeOr(const Attrs& attrs, DType usual) { return attrs.has("dtype") ? attrs.dtype("dtype") : usual; }

DType dtypeOfNumber(const AttrValue& number) {
    if (std::holds_alternative<bool>(number)) return DType::Bool;
    return std::holds_alternative<int64_t>(number) ? DType::I64 : DType::F32;
}

/// The shape is `size` or else the operand's; the dtype is `dtype`, or else the operand's, or else the value's.
Decompose filled(std::optional<double> fixed = std::nullopt) {
    return [=](Builder& b, const Node& node) {
        const Attrs& attrs = node.attrs;
        const char* name = attrs.has("s") ? "s" : "fill_value";
        const DType usual = fixed || attrs.has("s") ? DType::F32 : dtypeOfNumber(*attrs.find(name));
        const DType dtype = dtypeOr(attrs, node.input(0) ? b.type(node.input(0)).dtype : usual);
        const Shape shape = attrs.has("size") ? attrs.ints("size") : (node.input(0) ? b.shape(node.input(0)) : Shape{});
        const Tensor element = Tensor::of({dtype, {}}, {fixed ? *fixed : attrs.number(name)});
        elementCount(shape);
        return Values{b.constant(Tensor::lazy({dtype, shape}, [=] { return kernels::broadcast(element, shape); }))};
    };
}

Values arange(Builder& b, const Node& node) {
    const Attrs& attrs = node.attrs;
    const double start = attrs.number("start"), step = attrs.number("step"),
                 count = std::ceil((attrs.number("end") - start) / step);
    if (!(count >= 0 && count <= static_cast<double>(kMaxElements))) reject("the range has {} elements", count);
    DType usual = DType::I64;
    for (const char* name : {"start", "end", "step"}) usual = std::max(usual, dtypeOfNumber(*attrs.find(name)));
    const Type type{dtypeOr(attrs, usual), {static_cast<int64_t>(count)}};
    return {b.constant(Tensor::lazy(type, [=] {
        Floats values(type.count());
        for (size_t i = 0; i < values.size(); ++i) values[i] = start + step * static_cast<double>(i);
        return Tensor::of(type, values);
    }))};
}

// One-dimensional ops, as images of height 1

Value asImage(Builder& b, Value line) {
    Shape shape = b.shape(line);
    if (shape.size() != 3) reject("the input is {}, expected rank 3", toString(b.type(line)));
    shape.insert(shape.begin() + 2, 1);
    return view(b, line, shape);
}

Decompose onImage(const OpDef& op, Attrs fixed = {}) {
    return [&op, fixed = std::move(fixed)](Builder& b, const Node& node) {
        Values inputs = node.inputs;
        for (size_t i = 0; i < std::min<size_t>(inputs.size(), 2); ++i) inputs[i] = asImage(b, inputs[i]);
        Attrs attrs = fixed;
        for (const Attr& attr : node.attrs) {
            const auto* list = std::get_if<Ints>(&attr.value);
            attrs.set(attr.name, list && list->size() == 1 ? Ints{attr.name.ends_with("padding") ? 0 : 1, list->front()}
                                                           : attr.value);
        }
        const bool isGlobalPool = &op == &kAdaptiveAvgPool && attrs.pair("output_size") == Ints{1, 1};
        const Value image = isGlobalPool ? meanOver(b, inputs[0], {2, 3}) : b.add(op, inputs, attrs);
        return Values{view(b, image, {b.shape(image)[0], b.shape(image)[1], b.shape(image)[3]})};
    };
}

// Normalization

/// Scales and shifts each channel, where the operands are there.
Value perChannelAffine(Builder& b, Value x, Value gain, Value shift) {
    Shape shape(b.type(x).rank() - 1, 1);
    shape[0] = -1;
    if (gain) x = b.add(kMul, {x, view(b, gain, shape)});
    return shift ? b.add(kAdd, {x, view(b, shift, shape)}) : x;
}

Values normalizeGroups(Builder& b, const Node& node, int64_t groups) {
    const Type type = b.type(node.input(0));
    if (groups < 1 || type.size(1) % groups != 0) reject("{} channels cannot form {} groups", type.size(1), groups);
    const Value rows = view(b, node.input(0), {type.size(0), groups, -1});
    const Value normal =
        b.add(kLayerNorm, {rows}, {{"normalized_shape", Ints{b.shape(rows)[2]}}, {"eps", node.attrs.number("eps")}});
    return {perChannelAffine(b, view(b, normal, type.shape), node.input(1), node.input(2))};
}

Values instanceNorm(Builder& b, const Node& node) {
    if (node.attrs.flag("use_input_stats")) return normalizeGroups(b, node, b.type(node.input(0)).size(1));
    return {b.add(kBatchNorm, node.inputs, {{"eps", node.attrs.number("eps")}})};
}

Values rmsNorm(Builder& b, const Node& node) {
    const Value x = node.input(0);
    Ints axes = kernels::identityOrder(std::ssize(node.attrs.ints("normalized_shape")));
    for (int64_t& axis : axes) axis = -1 - axis;
    const double eps = node.attrs.has("eps") ? node.attrs.number("eps") : 0x1p-23;
    const Value normal =
        b.add(kMul, {x, b.add(kRsqrt, {withScalar(b, kAdd, meanOver(b, b.add(kMul, {x, x}), axes), eps)})});
    return {node.input(1) ? b.add(kMul, {normal, node.input(1)}) : normal};
}

Value variance(Builder& b, const Node& node) {
    const Value x = node.input(0);
    const Ints axes = reducedAxes(node.attrs, b.type(x).rank());
    const Value centred = b.add(kSub, {x, meanOver(b, x, axes)});
    const Value sum =
        b.add(kSum, {b.add(kMul, {centred, centred})}, {{"dim", axes}, {"keepdim", node.attrs.flag("keepdim")}});
    const char* name = node.attrs.find("unbiased") ? "unbiased" : "correction";
    const double count = static_cast<double>(b.type(x).count()) / static_cast<double>(b.type(sum).count());
    return withScalar(b, kMul, sum, 1 / (count - (node.attrs.has(name) ? node.attrs.number(name) : 1)));
}

Values vectorNorm(Builder& b, const Node& node) {
    const Value x = node.input(0);
    const Attrs reduction{{"dim", reducedAxes(node.attrs, b.type(x).rank())}, {"keepdim", node.attrs.flag("keepdim")}};
    const double order = node.attrs.number("ord");
    if (order == 2) return {b.add(kSqrt, {b.add(kSum, {b.add(kMul, {x, x})}, reduction)})};
    if (order != 1 && order != INFINITY) reject("a norm of order {} is not implemented", order);
    return {b.add(order == 1 ? kSum : kAmax, {b.add(kAbs, {x})}, reduction)};
}

Values logSoftmax(Builder& b, const Node& node) {
    const Attrs along{{"dim", node.attrs.ints("dim")}, {"keepdim", true}};
    const Value shifted = b.add(kSub, {node.input(0), b.add(kAmax, node.inputs, along)});
    return {b.add(kSub, {shifted, b.add(kLog, {b.add(kSum, {b.add(kExp, {shifted})}, along)})})};
}

// Rearranging

Values stack(Builder& b, const Node& node) {
    Values parts = node.inputs;
    for (Value& part : parts) {
        Shape shape = b.shape(part);
        shape.insert(shape.begin() + normalAxis(node.attrs.integer("dim"), std::ssize(shape) + 1), 1);
        part = view(b, part, shape);
    }
    return b.addAll(kCat, parts, node.attrs);
}

Values roll(Builder& b, const Node& node) {
    Value x = node.input(0);
    const Ints shifts = node.attrs.ints("shifts"), axes = node.attrs.ints("dims");
    if (shifts.size() != axes.size()) reject("a roll needs one axis for each shift");
    for (size_t i = 0; i < axes.size(); ++i) {
        const int64_t size = b.type(x).size(axes[i]), wrapped = size == 0 ? 0 : (shifts[i] % size + size) % size;
        if (wrapped != 0)
            x = b.add(kCat, {slice(b, x, axes[i], size - wrapped, wrapped), slice(b, x, axes[i], 0, size - wrapped)},
                      {{"dim", axes[i]}});
    }
    return {x};
}

Values repeat(Builder& b, const Node& node) {
    const Ints repeats = node.attrs.ints("repeats");
    Shape shape = b.shape(node.input(0)), apart, grown;
    if (repeats.size() < shape.size()) reject("{} is too few repeats for {}", toString(repeats), toString(shape));
    shape.insert(shape.begin(), repeats.size() - shape.size(), 1);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (repeats[axis] != 1) apart.push_back(1);
        if (repeats[axis] != 1) grown.push_back(repeats[axis]);
        apart.push_back(shape[axis]);
        grown.push_back(shape[axis]);
        shape[axis] = elementCount({shape[axis], repeats[axis]});
    }
    return {view(b, b.add(kExpand, {view(b, node.input(0), apart)}, {{"size", grown}}), shape)};
}

Values pixelShuffle(Builder& b, const Node& node) {
    const Type type = b.type(node.input(0));
    const int64_t factor = node.attrs.integer("upscale_factor"), height = type.size(2), width = type.size(3);
    const Value blocks = view(b, node.input(0), {type.size(0), -1, factor, factor, height, width});
    return {view(b, permute(b, blocks, {0, 1, 4, 2, 5, 3}), {type.size(0), -1, height * factor, width * factor})};
}

Values copyInto(Builder& b, const Node& node) {
    const Type type = b.type(node.input(0));
    Value source = node.input(1);
    if (b.type(source).dtype != type.dtype) source = b.add(kCast, {source}, {{"dtype", type.dtype}});
    return {b.shape(source) == type.shape ? source : b.add(kExpand, {source}, {{"size", type.shape}})};
}

Values maskedFill(Builder& b, const Node& node) {
    const DType dtype = b.type(node.input(0)).dtype;
    return b.addAll(kWhere, {node.input(1), b.add(kCast, {node.input(2)}, {{"dtype", dtype}}), node.input(0)});
}

Values prelu(Builder& b, const Node& node) {
    const Value x = node.input(0), below = b.add(kClamp, {x}, {{"max", 0.0}});
    const Value sloped =
        b.type(x).rank() < 2 ? b.add(kMul, {below, node.input(1)}) : perChannelAffine(b, below, node.input(1), {});
    return {b.add(kAdd, {b.add(kRelu, {x}), sloped})};
}

/// Replaced before any other pass.
OpDef early(std::string_view name, const char* schema, Decompose decompose) {
    return {.name = name, .schema = schema, .traits = Spelling, .decompose = std::move(decompose)};
}

/// Kept whole until the target splits it, so that a target with no pattern for it leaves all its parts in float.
OpDef late(std::string_view name, const char* schema, Decompose decompose) {
    return {.name = name, .schema = schema, .decompose = std::move(decompose)};
}

const OpDef kComposites[] = {
    early("aten.full.default", "| size fill_value dtype=none", filled()),
    early("aten.full_like.default", "self | fill_value dtype=none", filled()),
    early("aten.fill.Scalar", "self src", copyInto),
    early("aten.new_full.default", "self | size fill_value dtype=none", filled()),
    early("aten.scalar_tensor.default", "| s dtype=none", filled()),
    early("aten.zeros.default", "| size dtype=none", filled(0)),
    early("aten.zeros_like.default", "self | dtype=none", filled(0)),
    early("aten.zero.default", "self", filled(0)),
    early("aten.new_zeros.default", "self | size dtype=none", filled(0)),
    early("aten.ones.default", "| size dtype=none", filled(1)),
    early("aten.ones_like.default", "self | dtype=none", filled(1)),
    early("aten.new_ones.default", "self | size dtype=none", filled(1)),
    early("aten.arange.default", "| start=0 end step=1 dtype=none", arange),
    early("aten.arange.start", "| start end step=1 dtype=none", arange),
    early("aten.arange.start_step", "| start end step=1 dtype=none", arange),
    early("aten.conv1d.default", "input weight bias? | stride=[1] padding=[0] dilation=[1] groups=1",
          onImage(kConvolution)),
    early("aten.convolution.1d", "input weight bias? | stride padding dilation transposed output_padding groups",
          onImage(kConvolution)),
    early("aten.conv_transpose1d.default",
          "input weight bias? | stride=[1] padding=[0] output_padding=[0] groups=1 dilation=[1]",
          onImage(kConvolution, {{"transposed", true}})),
    early("aten.max_pool1d.default", "self | kernel_size stride=[] padding=[0] dilation=[1] ceil_mode=false",
          onImage(kMaxPool)),
    early("aten.avg_pool1d.default", "self | kernel_size stride=[] padding=[0] ceil_mode=false count_include_pad=true",
          onImage(kAvgPool)),
    early("aten.adaptive_avg_pool1d.default", "self | output_size", onImage(kAdaptiveAvgPool)),
    early("aten.copy.default", "self src", copyInto),
    early("aten.fill.Tensor", "self src", copyInto),
    early("aten.masked_fill.Scalar", "self mask value", maskedFill),
    early("aten.masked_fill.Tensor", "self mask value", maskedFill),
    late("aten.group_norm.default", "input weight? bias? | num_groups eps=1e-05 cudnn_enabled=true",
         [](Builder& b, const Node& node) { return normalizeGroups(b, node, node.attrs.integer("num_groups")); }),
    late("aten.instance_norm.default",
         "input weight? bias? running_mean? running_var? | use_input_stats momentum eps cudnn_enabled", instanceNorm),
    late("aten.rms_norm.default", "input weight? | normalized_shape eps=none", rmsNorm),
    late("aten.var.correction", "self | dim=none correction=none keepdim=false",
         [](Builder& b, const Node& node) { return Values{variance(b, node)}; }),
    late("aten.var.dim", "self | dim=none unbiased=true keepdim=false",
         [](Builder& b, const Node& node) { return Values{variance(b, node)}; }),
    late("aten.std.dim", "self | dim=none unbiased=true keepdim=false",
         [](Builder& b, const Node& node) { return b.addAll(kSqrt, {variance(b, node)}); }),
    late("aten.linalg_vector_norm.default", "self | ord=2 dim=none keepdim=false", vectorNorm),
    late("aten.log_softmax.int", "self | dim", logSoftmax),
    late("aten._log_softmax.default", "self | dim half_to_float=false", logSoftmax),
    late("aten.stack.default", "tensors* | dim=0", stack),
    late("aten.roll.default", "self | shifts dims=[]", roll),
    late("aten.repeat.default", "self | repeats", repeat),
    late("aten.pixel_shuffle.default", "self | upscale_factor", pixelShuffle),
    late("aten.prelu.default", "self weight", prelu),
};

} // namespace
} // namespace dg::edge

dg::ops::OpList dg::ops::compositeOps() { return listOf(edge::kComposites); }
