// Quantization that a model does itself in float, or with scales that it computes: fake-quantize ops, dynamic Q and DQ,
// and torchao's affine ops. Unlike Q and DQ nodes, these bring no scales for a target to keep.
#include "engine/kernels/movement.h"
#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/ops/precision.h"
#include "engine/support/error.h"

#include <cmath>

namespace dg::edge {
namespace {

Bounds codeBounds(const Attrs& attrs, const char* dtypeName) {
    const auto bound = [&](const char* name, int64_t (*usual)(DType)) {
        return attrs.has(name) ? attrs.number(name) : static_cast<double>(usual(attrs.dtype(dtypeName)));
    };
    return {bound("quant_min", lowestOf), bound("quant_max", highestOf)};
}

/// The codes, still as floats. The zero point may be absent.
Value roundedCodes(Builder& b, Value x, Value scale, Value zeroPoint, Bounds bounds) {
    const DType dtype = b.type(x).dtype;
    Value steps = b.add(kRound, {b.add(kMul, {x, castTo(b, b.add(kReciprocal, {scale}), dtype)})});
    if (zeroPoint) steps = b.add(kAdd, {steps, castTo(b, zeroPoint, dtype)});
    return b.add(kClamp, {steps}, {{"min", bounds.min}, {"max", bounds.max}});
}

Value restoredFrom(Builder& b, Value codes, Value scale, Value zeroPoint, DType dtype) {
    Value steps = castTo(b, codes, dtype);
    if (zeroPoint) steps = b.add(kSub, {steps, castTo(b, zeroPoint, dtype)});
    return b.add(kMul, {steps, castTo(b, scale, dtype)});
}

/// It has a scale and a zero point as attributes, as tensors, or as tensors along an axis.
Values fakeQuantize(Builder& b, const Node& node) {
    const Type type = b.type(node.input(0));
    Shape shape(type.rank(), 1);
    if (node.attrs.has("axis")) shape[normalAxis(node.attrs.integer("axis"), type.rank())] = -1;
    const auto parameter = [&](size_t index, const char* name) {
        return node.input(index) ? view(b, node.input(index), shape) : b.scalar(node.attrs.number(name), DType::F32);
    };
    const Value scale = parameter(1, "scale"), zeroPoint = parameter(2, "zero_point");
    return {restoredFrom(b, roundedCodes(b, node.input(0), scale, zeroPoint, codeBounds(node.attrs, "dtype")), scale,
                         zeroPoint, type.dtype)};
}

/// Also gives where nothing was clipped, which only a gradient needs.
Values fakeQuantizeWithMask(Builder& b, const Node& node) {
    Node unclipped = node;
    unclipped.attrs = node.attrs.with("quant_min", -INFINITY).with("quant_max", INFINITY);
    const Value result = fakeQuantize(b, node).front();
    return {result, b.add(kEqual, {result, fakeQuantize(b, unclipped).front()})};
}

/// A tensor as blocks that each have a scale: every axis becomes two, the number of blocks and their size.
struct Blocks {
    Blocks(const Shape& whole, const Ints& sizes) {
        if (sizes.size() != whole.size()) reject("blocks of {} do not fit {}", toString(sizes), toString(whole));
        for (size_t axis = 0; axis < whole.size(); ++axis) {
            if (sizes[axis] < 1 || whole[axis] % sizes[axis] != 0)
                reject("blocks of {} do not fit {}", toString(sizes), toString(whole));
            counts.push_back(whole[axis] / sizes[axis]);
            if (counts.back() > 1 || sizes[axis] == 1) {
                shape.push_back(counts.back());
                ofScales.push_back(counts.back());
                reduced.push_back(counts.back());
            }
            if (sizes[axis] == 1) continue;
            inner.push_back(std::ssize(shape));
            shape.push_back(sizes[axis]);
            ofScales.push_back(1);
        }
    }

    /// An absent one stays so.
    Value parameter(Builder& b, Value value) const { return value ? view(b, value, ofScales) : value; }

    Shape shape, ofScales;
    /// Of the scales, with and without the axes that one block spans.
    Shape counts, reduced;
    Ints inner;
};

Blocks blocksOf(const Builder& b, const Node& node) {
    const Shape& whole = b.shape(node.input(0));
    return {whole, node.attrs.has("block_size") ? node.attrs.ints("block_size") : whole};
}

Decompose quantizeBlocks(const char* dtypeName) {
    return [=](Builder& b, const Node& node) {
        const Blocks blocks = blocksOf(b, node);
        const Value x =
            view(b, castTo(b, node.input(0), promoted(b.type(node.input(0)).dtype, DType::F32)), blocks.shape);
        const Value codes = roundedCodes(b, x, blocks.parameter(b, node.input(1)), blocks.parameter(b, node.input(2)),
                                         codeBounds(node.attrs, dtypeName));
        return Values{view(b, castTo(b, codes, node.attrs.dtype(dtypeName)), b.shape(node.input(0)))};
    };
}

Decompose dequantizeBlocks(const char* dtypeName) {
    return [=](Builder& b, const Node& node) {
        const Blocks blocks = blocksOf(b, node);
        const DType dtype = node.attrs.has(dtypeName) ? node.attrs.dtype(dtypeName) : DType::F32;
        const Value real = restoredFrom(b, view(b, node.input(0), blocks.shape), blocks.parameter(b, node.input(1)),
                                        blocks.parameter(b, node.input(2)), dtype);
        return Values{view(b, real, b.shape(node.input(0)))};
    };
}

/// A scale and a zero point for each block, that cover its values and zero. Both are floats.
Values coveringParameters(Builder& b, const Node& node, const Blocks& blocks, Bounds codes,
                          const std::string& mapping) {
    const Value x = view(b, node.input(0), blocks.shape);
    const auto extreme = [&](const OpDef& op, const char* bound) {
        return b.add(kClamp, {blocks.inner.empty() ? x : keepingAxes(b, op, x, blocks.inner)}, {{bound, 0.0}});
    };
    const Value lowest = extreme(kAmin, "max"), highest = extreme(kAmax, "min");
    const auto atLeastEps = [&](Value scale) {
        return b.add(kClamp, {scale}, {{"min", node.attrs.has("eps") ? node.attrs.number("eps") : 0x1p-23}});
    };
    if (mapping == "ASYMMETRIC") {
        const Value scale = atLeastEps(withScalar(b, kDiv, b.add(kSub, {highest, lowest}), codes.max - codes.min));
        const Value zeroPoint =
            withScalar(b, kAdd, b.add(kNeg, {b.add(kRound, {b.add(kDiv, {lowest, scale})})}), codes.min);
        return {scale, b.add(kClamp, {zeroPoint}, {{"min", codes.min}, {"max", codes.max}})};
    }
    const Value scale =
        mapping == "SYMMETRIC"
            ? withScalar(b, kDiv, b.add(kMaximum, {b.add(kNeg, {lowest}), highest}), (codes.max - codes.min) / 2)
            : b.add(kMaximum, {withScalar(b, kDiv, lowest, codes.min), withScalar(b, kDiv, highest, codes.max)});
    return {atLeastEps(scale),
            generated(b, b.type(scale), [=](int64_t) { return std::trunc((codes.max + codes.min + 1) / 2); })};
}

Values chooseForBlocks(Builder& b, const Node& node) {
    const Blocks blocks = blocksOf(b, node);
    const Values found =
        coveringParameters(b, node, blocks, codeBounds(node.attrs, "target_dtype"), node.attrs.text("mapping_type"));
    const auto shaped = [&](Value value, const char* dtypeName, DType usual) {
        return view(b, castTo(b, value, node.attrs.has(dtypeName) ? node.attrs.dtype(dtypeName) : usual),
                    node.attrs.flag("keepdim") ? blocks.counts : blocks.reduced);
    };
    return {shaped(found[0], "scale_dtype", b.type(node.input(0)).dtype),
            shaped(found[1], "zero_point_dtype", DType::I32)};
}

Decompose chooseForTensor(const char* mapping) {
    return [=](Builder& b, const Node& node) {
        const Values found = coveringParameters(b, node, blocksOf(b, node), codeBounds(node.attrs, "dtype"), mapping);
        return Values{view(b, castTo(b, found[0], DType::F64), {1}), view(b, castTo(b, found[1], DType::I64), {1})};
    };
}

Values multiplyIntegers(Builder& b, const Node& node) {
    const Value product = b.add(kMm, {castTo(b, node.input(0), DType::F64), castTo(b, node.input(1), DType::F64)});
    return {castTo(b, product, DType::I32)};
}

constexpr const char *kGivenScale = "self | scale zero_point quant_min quant_max",
                     *kScaleTensor = "self scale zero_point | quant_min quant_max",
                     *kScaleByChannel = "self scale zero_point | axis quant_min quant_max",
                     *kChoosing = "input | quant_min quant_max eps dtype";

const OpDef kFakeQuantizeRows[] = {
    row(Elementwise, "aten.fake_quantize_per_tensor_affine.default", kGivenScale, fakeQuantize),
    composite("aten.fake_quantize_per_tensor_affine.tensor_qparams", kScaleTensor, fakeQuantize),
    composite("aten.fake_quantize_per_channel_affine.default", kScaleByChannel, fakeQuantize),
    composite("aten.fake_quantize_per_tensor_affine_cachemask.default", kGivenScale, fakeQuantizeWithMask),
    composite("aten.fake_quantize_per_channel_affine_cachemask.default", kScaleByChannel, fakeQuantizeWithMask),
    composite("aten._int_mm.default", "self mat2", multiplyIntegers),
    composite("quantized_decomposed.choose_qparams.tensor", kChoosing, chooseForTensor("ASYMMETRIC")),
    composite("quantized_decomposed.choose_qparams_symmetric.tensor", kChoosing, chooseForTensor("SYMMETRIC")),
    composite("quantized_decomposed.quantize_per_tensor.tensor", "input scale zero_point | quant_min quant_max dtype",
              quantizeBlocks("dtype")),
    composite("quantized_decomposed.dequantize_per_tensor.tensor",
              "input scale zero_point | quant_min quant_max dtype out_dtype=none", dequantizeBlocks("out_dtype")),
    composite("torchao.choose_qparams_affine.default",
              "input | mapping_type block_size target_dtype quant_min=none quant_max=none eps=none scale_dtype=none "
              "zero_point_dtype=none keepdim=false",
              chooseForBlocks),
    composite("torchao.quantize_affine.default",
              "input scale zero_point? | block_size output_dtype quant_min=none quant_max=none",
              quantizeBlocks("output_dtype")),
    composite("torchao.dequantize_affine.default",
              "input scale zero_point? | block_size input_dtype quant_min=none quant_max=none output_dtype=none",
              dequantizeBlocks("output_dtype")),
};

} // namespace
} // namespace dg::edge

dg::ops::OpList dg::ops::fakeQuantizeOps() { return listOf(edge::kFakeQuantizeRows); }
