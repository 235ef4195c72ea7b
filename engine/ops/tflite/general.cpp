// TFLite's operators as other converters write them: in float, with SAME padding, and with fused activations.

#include "engine/kernels/elementwise.h"
#include "engine/kernels/movement.h"
#include "engine/kernels/quantize.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/tflite/codes.h"
#include "engine/ops/tflite/tflite.h"

#include <cmath>
#include <map>

namespace dg::tfl {
namespace {

using kernels::kToChannelsFirst;
using kernels::kToChannelsLast;

// What both forms share

Ints pairOf(const Node& node, const std::string& stem) {
    return node.attrs.has(stem + "_h") ? Ints{node.attrs.integer(stem + "_h"), node.attrs.integer(stem + "_w")}
                                       : Ints{1, 1};
}

const Shape& imageShape(const Builder& b, Value value) {
    if (!value || b.type(value).rank() != 4) reject("an operand does not have 4 axes");
    return b.shape(value);
}

/// Top, bottom, left and right.
Ints samePadding(const Builder& b, const Node& node) {
    Ints amounts(4);
    if (!node.attrs.has("padding") || node.attrs.text("padding") != "SAME") return amounts;
    const Ints kernel =
        node.input(1) ? Ints{imageShape(b, node.input(1))[1], b.shape(node.input(1))[2]} : pairOf(node, "filter");
    for (const size_t axis : {0, 1}) {
        const int64_t size = imageShape(b, node.input(0))[axis + 1],
                      stride = std::max<int64_t>(pairOf(node, "stride")[axis], 1);
        const int64_t total = std::max<int64_t>(
            (size - 1) / stride * stride + (kernel[axis] - 1) * pairOf(node, "dilation")[axis] + 1 - size, 0);
        amounts[2 * axis] = total / 2;
        amounts[2 * axis + 1] = total - total / 2;
    }
    return amounts;
}

/// A transposed convolution is computed whole, and then cut to its result.
struct Uncut {
    Uncut(const Builder& b, const Node& node) : shape(node.attrs.ints("output_shape")), start(4) {
        if (shape.size() != 4) reject("its result does not have 4 axes");
        for (const size_t axis : {1, 2}) {
            const int64_t whole = (imageShape(b, node.input(1))[axis] - 1) * pairOf(node, "stride")[axis - 1] +
                                  imageShape(b, node.input(0))[axis];
            start[axis] = std::max<int64_t>(whole - shape[axis], 0) / 2;
            extra.push_back(std::max<int64_t>(shape[axis] - whole, 0));
            shape[axis] = std::max(shape[axis], whole);
        }
    }

    Shape shape;
    Ints start, extra;
};

edge::Bounds boundsOf(std::string_view activation) {
    static const std::map<std::string_view, edge::Bounds> bounds = {
        {"RELU", {0, INFINITY}}, {"RELU6", {0, 6}}, {"RELU_N1_TO_1", {-1, 1}}, {"RELU_0_TO_1", {0, 1}}};
    if (!bounds.contains(activation)) reject("the activation {} is not supported", activation);
    return bounds.at(activation);
}

// On codes

Value addOnCodes(Builder& b, const OpDef& op, const Values& inputs, const Attrs& attrs = {}) {
    return b.add(formForCodes(op, b.type(inputs.at(&op == &kTransposeConv ? 1 : 0))), inputs, attrs);
}

Value onCodes(Builder& b, const Node& node, const OpDef& op) {
    Attrs attrs;
    for (const Schema::Setting& setting : op.schema.settings) attrs.set(setting.name, *node.attrs.find(setting.name));
    if (&op == &kTransposeConv) {
        const Uncut uncut(b, node);
        const Value whole = addOnCodes(b, op, node.inputs, attrs.with("output_shape", uncut.shape));
        return addOnCodes(b, kSlice, {whole}, {{"begin", uncut.start}, {"size", node.attrs.ints("output_shape")}});
    }
    Values inputs = node.inputs;
    if (const Ints pad = samePadding(b, node); pad != Ints(4)) {
        if (attrs.find("pad")) attrs.set("pad", pad);
        else
            inputs[0] =
                addOnCodes(b, kPad, {inputs[0]}, {{"paddings", Ints{0, 0, pad[0], pad[1], pad[2], pad[3], 0, 0}}});
    }
    return addOnCodes(b, op, inputs, attrs);
}

Value clampedCodes(Builder& b, Value codes, edge::Bounds bounds) {
    const QuantPtr quant = b.type(codes).quant;
    const auto bound = [&](double real) {
        const float steps = std::round(std::clamp(static_cast<float>(real) / quant->scale(), -0x1p17F, 0x1p17F));
        const int64_t code = std::clamp(static_cast<int64_t>(steps) + quant->zeroPoint(), quant->min, quant->max);
        return b.constant(Tensor::of({quant->dtype, {}, quant}, {static_cast<double>(code)}));
    };
    return addOnCodes(b, kMinimum, {addOnCodes(b, kMaximum, {codes, bound(bounds.min)}), bound(bounds.max)});
}

// In float

Value paddedImage(Builder& b, Value image, const Node& node, double fill) {
    const Ints pad = samePadding(b, node);
    return b.add(edge::kPad, {edge::permute(b, image, kToChannelsFirst)},
                 {{"pad", Ints{pad[2], pad[3], pad[0], pad[1]}}, {"value", fill}});
}

Value convolution(Builder& b, const Node& node) {
    const bool depthwise = node.attrs.has("depth_multiplier");
    const Value weight = edge::permute(b, node.input(1), depthwise ? Ints{3, 0, 1, 2} : kToChannelsFirst);
    const Attrs attrs{{"stride", pairOf(node, "stride")},
                      {"dilation", pairOf(node, "dilation")},
                      {"groups", imageShape(b, node.input(0))[3] / std::max<int64_t>(imageShape(b, weight)[1], 1)}};
    return edge::permute(
        b, b.add(edge::kConvolution, {paddedImage(b, node.input(0), node, 0), weight, node.input(2)}, attrs),
        kToChannelsLast);
}

Value transposedConvolution(Builder& b, const Node& node) {
    const Uncut uncut(b, node);
    const Values operands{edge::permute(b, node.input(1), kToChannelsFirst),
                          edge::permute(b, node.input(0), {3, 0, 1, 2}), node.input(2)};
    Value result = edge::permute(
        b,
        b.add(edge::kConvolution, operands,
              {{"stride", pairOf(node, "stride")}, {"transposed", true}, {"output_padding", uncut.extra}}),
        kToChannelsLast);
    for (const int64_t axis : {1, 2})
        result = edge::slice(b, result, axis, uncut.start[axis], node.attrs.ints("output_shape")[axis]);
    return result;
}

Value pooled(Builder& b, const Node& node, const OpDef& pool, Value image, double fill) {
    const Attrs attrs{{"kernel_size", pairOf(node, "filter")}, {"stride", pairOf(node, "stride")}};
    return edge::permute(b, b.add(pool, {paddedImage(b, image, node, fill)}, attrs), kToChannelsLast);
}

/// The padding does not count.
Value averagePool(Builder& b, const Node& node) {
    const Value ones = edge::generated(b, b.type(node.input(0)), [](int64_t) { return 1; });
    return b.add(edge::kDiv,
                 {pooled(b, node, edge::kAvgPool, node.input(0), 0), pooled(b, node, edge::kAvgPool, ones, 0)});
}

Value resized(Builder& b, const Node& node, const OpDef& op, Attrs attrs) {
    attrs.set("output_size", node.attrs.ints("size"));
    return edge::permute(b, b.add(op, {edge::permute(b, node.input(0), kToChannelsFirst)}, attrs), kToChannelsLast);
}

Value bilinear(Builder& b, const Node& node) {
    if (node.attrs.flag("align_corners") == node.attrs.flag("half_pixel_centers"))
        reject("it needs align_corners or half_pixel_centers");
    return resized(b, node, edge::kUpsampleBilinear, {{"align_corners", node.attrs.flag("align_corners")}});
}

Value padded(Builder& b, const Node& node) {
    const Ints amounts = node.attrs.ints("paddings");
    Ints pad;
    for (size_t end = amounts.size(); end >= 2; end -= 2) pad.insert(pad.end(), {amounts[end - 2], amounts[end - 1]});
    return b.add(edge::kPad, {node.input(0)}, {{"pad", pad}});
}

Value sliced(Builder& b, const Node& node) {
    const Ints begin = node.attrs.ints("begin"), size = node.attrs.ints("size");
    if (begin.size() != size.size()) reject("it needs a start and a size for each axis");
    Value result = node.input(0);
    for (int64_t axis = 0; axis < std::ssize(begin); ++axis)
        result = edge::slice(b, result, axis, begin[axis], size[axis]);
    return result;
}

using FloatForm = std::function<Value(Builder&, const Node&)>;

/// `names` pairs each of the edge op's attributes with ours.
FloatForm as(const OpDef& op, std::vector<std::pair<const char*, const char*>> names = {}) {
    return [&op, names](Builder& b, const Node& node) {
        Attrs attrs;
        for (const auto& [theirs, ours] : names) attrs.set(theirs, *node.attrs.find(ours));
        return b.add(op, node.inputs, attrs);
    };
}

FloatForm reducing(const OpDef& op) {
    return [&op](Builder& b, const Node& node) {
        return node.attrs.ints("axes").empty() ? node.input(0)
                                               : as(op, {{"dim", "axes"}, {"keepdim", "keep_dims"}})(b, node);
    };
}

Value clamped(Builder& b, Value value, edge::Bounds bounds) {
    const Value result = b.add(edge::kClamp, {value}, {{"min", bounds.min}, {"max", bounds.max}});
    return isFloat(b.type(value).dtype) ? result : b.add(edge::kCast, {result}, {{"dtype", b.type(value).dtype}});
}

const std::map<const OpDef*, FloatForm>& floatForms() {
    const auto relu = [](Builder& b, const Node& node) {
        return clamped(b, node.input(0), boundsOf(shortName(node.op->name)));
    };
    static const std::map<const OpDef*, FloatForm> forms = {
        {&kConv, convolution},
        {&kDepthwiseConv, convolution},
        {&kTransposeConv, transposedConvolution},
        {&kFullyConnected,
         [](Builder& b, const Node& node) {
             return b.add(edge::kLinear, {edge::view(b, node.input(0), {-1, b.type(node.input(1)).size(1)}),
                                          node.input(1), node.input(2)});
         }},
        {&kBatchMatmul, as(edge::kMatmul)},
        {&kAveragePool, averagePool},
        {&kMaxPool,
         [](Builder& b, const Node& node) { return pooled(b, node, edge::kMaxPool, node.input(0), -INFINITY); }},
        {&kMean, reducing(edge::kMean)},
        {&kSum, reducing(edge::kSum)},
        {&kReduceMax, reducing(edge::kAmax)},
        {&kReduceMin, reducing(edge::kAmin)},
        {&kSoftmax,
         [](Builder& b, const Node& node) {
             return b.add(edge::kSoftmax, {edge::withScalar(b, edge::kMul, node.input(0), node.attrs.number("beta"))},
                          {{"dim", int64_t{-1}}});
         }},
        {&kAdd, as(edge::kAdd)},
        {&kSub, as(edge::kSub)},
        {&kMul, as(edge::kMul)},
        {&kMinimum, as(edge::kMinimum)},
        {&kMaximum, as(edge::kMaximum)},
        {&kRelu, relu},
        {&kRelu6, relu},
        {&kRelu0To1, relu},
        {&kReluN1To1, relu},
        {&kLogistic, as(edge::kSigmoid)},
        {&kTanh, as(edge::kTanh)},
        {&kExp, as(edge::kExp)},
        {&kLog, as(edge::kLog)},
        {&kAbs, as(edge::kAbs)},
        {&kHardSwish, as(edge::kHardswish)},
        {&kRsqrt, as(edge::kRsqrt)},
        {&kLeakyRelu, as(edge::kLeakyRelu, {{"negative_slope", "alpha"}})},
        {&kPrelu,
         [](Builder& b, const Node& node) {
             const Value below = b.add(edge::kMul, {clamped(b, node.input(0), {-INFINITY, 0}), node.input(1)});
             return b.add(edge::kAdd, {clamped(b, node.input(0), {0, INFINITY}), below});
         }},
        {&kReshape, as(edge::kView, {{"size", "shape"}})},
        {&kTranspose, as(edge::kPermute, {{"dims", "perm"}})},
        {&kConcatenation, as(edge::kCat, {{"dim", "axis"}})},
        {&kSlice, sliced},
        {&kPad, padded},
        {&kResizeNearest, [](Builder& b, const Node& node) { return resized(b, node, edge::kUpsampleNearest, {}); }},
        {&kResizeBilinear, bilinear}};
    return forms;
}

// With floats, and weights in codes

/// Rounds each row to 8 bits by its own range. Gives the codes less their zero point, and each row's scale.
Tensors roundedByRows(const Call& call) {
    const int64_t rows = call.outputs[1].count(), width = call[0].count() / rows;
    Floats values = call[0].doubles(), scales(rows, 1);
    for (int64_t row = 0; row < rows; ++row) {
        const std::span<double> own = std::span(values).subspan(row * width, width);
        const double low = std::min(0.0, std::ranges::min(own)), high = std::max(0.0, std::ranges::max(own));
        if (low == high) continue;
        const bool isAsymmetric = call.attrs.flag("asymmetric");
        const auto reach = static_cast<float>(std::max(-low, high));
        const float scale = isAsymmetric ? static_cast<float>((high - low) / 255) : reach / 127,
                    inverse = isAsymmetric ? 1 / scale : 127 / reach;
        const float zero = isAsymmetric ? static_cast<float>(std::round(-128 - low * 255 / (high - low))) : 0;
        for (double& value : own)
            value = std::clamp(std::round(zero + static_cast<float>(value) * inverse), -128.0F, 127.0F) - zero;
        scales[row] = scale;
    }
    return {Tensor::of(call.type(), values), Tensor::of(call.outputs[1], scales)};
}

Types inferRoundedByRows(const Operands& in) {
    if (in[0].count() == 0) reject("the input is empty");
    Shape scales{in[0].size(0)};
    scales.resize(in[0].rank(), 1);
    return {in[0], in[0].withShape(scales)};
}

const OpDef kRoundedByRows{"tfl.ROUND_ROWS", "input | asymmetric", 0, inferRoundedByRows, roundedByRows};

/// The input is quantized as the op runs. Sums of codes are exact in f32 as far as 2^24.
Value hybrid(Builder& b, const Node& node, const OpDef& op, const FloatForm& inFloat) {
    const QuantPtr quant = node.input(1) ? b.type(node.input(1)).quant : nullptr;
    if ((&op != &kConv && &op != &kDepthwiseConv && &op != &kFullyConnected) || !quant || quant->dtype != DType::I8)
        reject("it mixes floats with codes");
    const bool isLayer = &op == &kFullyConnected;
    const bool isAsymmetric = isLayer ? node.attrs.has("asymmetric") : &op == &kDepthwiseConv || quant->perChannel();
    const Value input = isLayer ? edge::view(b, node.input(0), {-1, b.type(node.input(1)).size(1)}) : node.input(0);
    const Values rounded = b.addAll(kRoundedByRows, {input}, {{"asymmetric", isAsymmetric}});
    Node onSteps = node;
    onSteps.inputs = {rounded[0], b.add(kCast, {node.input(1)}, {{"dtype", DType::F32}})};
    const Value scales =
        b.constant(Tensor::of({DType::F32, {std::ssize(quant->scales)}}, {quant->scales.begin(), quant->scales.end()}));
    const Value result = b.add(edge::kMul, {inFloat(b, onSteps), b.add(edge::kMul, {rounded[1], scales})});
    return node.input(2) ? b.add(edge::kAdd, {result, node.input(2)}) : result;
}

OpDef generalForm(const OpDef& op, const FloatForm& inFloat) {
    OpDef general{.name = op.name, .schema = op.schema, .traits = op.traits | StaysWhole};
    for (Schema::Setting& setting : general.schema.settings)
        if (setting.name == "quant") setting.fallback = AttrValue();
    for (const char* name : {"padding", "activation", "result_shape", "asymmetric"})
        general.schema.settings.push_back({name, AttrValue()});
    general.decompose = [&op, &inFloat](Builder& b, const Node& node) {
        const auto isCodes = [&](Value input) { return input && b.type(input).quant; };
        const bool hasCodes = std::ranges::any_of(node.inputs, isCodes);
        const bool isHybrid = hasCodes && isFloat(b.type(node.input(0)).dtype);
        Value result = isHybrid ? hybrid(b, node, op, inFloat) : (hasCodes ? onCodes(b, node, op) : inFloat(b, node));
        const QuantPtr quant = b.type(result).quant;
        if (node.attrs.has("activation"))
            result = (quant ? clampedCodes : clamped)(b, result, boundsOf(node.attrs.text("activation")));
        if (!node.attrs.has("result_shape")) return Values{result};
        const Ints shape = node.attrs.ints("result_shape");
        return Values{quant ? addOnCodes(b, kReshape, {result}, {{"shape", shape}, {"quant", quant}})
                            : edge::view(b, result, shape)};
    };
    return general;
}

Types inferQuantize(const Operands& in) {
    const QuantPtr& quant = in.attrs.quant();
    if (quant->perChannel() || (!isFloat(in[0].dtype) && (!in[0].quant || in[0].quant->perChannel())))
        reject("it needs one scale on each side");
    return {{quant->dtype, in[0].shape, quant}};
}

Tensors evalQuantize(const Call& call) {
    const Quant& to = *call.type().quant;
    const QuantPtr& from = call[0].type().quant;
    const auto by = kernels::Multiplier::forTflite(from ? double{from->scale()} / to.scale() : 1);
    Floats values = call[0].doubles();
    for (double& value : values) {
        const double steps = from ? static_cast<double>(scaled(static_cast<int64_t>(value) - from->zeroPoint(), by))
                                  : std::round(static_cast<float>(value) / to.scale());
        value = std::fmin(std::fmax(steps + static_cast<double>(to.zeroPoint()), static_cast<double>(to.min)),
                          static_cast<double>(to.max));
    }
    return {Tensor::of(call.type(), values)};
}

} // namespace

const OpDef kQuantize{"tfl.QUANTIZE", "input | quant", Elementwise, inferQuantize, evalQuantize};
const OpDef kDequantize{
    "tfl.DEQUANTIZE", "input", Elementwise, [](const Operands& in) { return Types{{DType::F32, in[0].shape}}; },
    [](const Call& call) {
        return Tensors{call[0].type().quant ? kernels::dequantize(call[0], quantOf(call[0])) : call[0].to(DType::F32)};
    }};

const OpDef* generalFormOf(const OpDef& op) {
    static const auto forms = [] {
        std::map<const OpDef*, OpDef> all;
        for (const auto& [base, inFloat] : floatForms()) all.emplace(base, generalForm(*base, inFloat));
        return all;
    }();
    return forms.contains(&op) ? &forms.at(&op) : nullptr;
}

} // namespace dg::tfl
