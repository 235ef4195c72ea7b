#include "engine/kernels/quantize.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

namespace dg::edge {
namespace {

OpDef quantizeOp(std::string_view name) {
    const auto infer = [](const Operands& in) {
        in.attrs.quant()->check(in[0].shape);
        return Types{{in.attrs.quant()->dtype, ops::floatOperand(in, 0).shape}};
    };
    return {name, "input | quant", Quantizes | Elementwise, infer,
            [](const Call& call) { return Tensors{kernels::quantize(call[0], *call.attrs.quant())}; }};
}

OpDef dequantizeOp(std::string_view name) {
    const auto infer = [](const Operands& in) {
        const Quant& quant = *in.attrs.quant();
        quant.check(in[0].shape);
        if (in[0].dtype != quant.dtype)
            reject("the codes are {}, expected {}", toString(in[0].dtype), toString(quant.dtype));
        return Types{{in.attrs.has("out_dtype") ? in.attrs.dtype("out_dtype") : DType::F32, in[0].shape}};
    };
    return {name, "input | quant out_dtype=none", Dequantizes | Elementwise, infer, [](const Call& call) {
                return Tensors{kernels::dequantize(call[0], *call.attrs.quant()).to(call.type().dtype)};
            }};
}

} // namespace

const OpDef kQuantize = quantizeOp("quantized_decomposed.quantize_per_tensor.default");
const OpDef kQuantizePerChannel = quantizeOp("quantized_decomposed.quantize_per_channel.default");
const OpDef kDequantize = dequantizeOp("quantized_decomposed.dequantize_per_tensor.default");
const OpDef kDequantizePerChannel = dequantizeOp("quantized_decomposed.dequantize_per_channel.default");

Value quantize(Builder& builder, Value real, const QuantPtr& quant) {
    return builder.add(quant->perChannel() ? kQuantizePerChannel : kQuantize, {real}, {{"quant", quant}});
}

Value dequantize(Builder& builder, Value codes, const QuantPtr& quant, DType real) {
    return builder.add(quant->perChannel() ? kDequantizePerChannel : kDequantize, {codes},
                       {{"quant", quant}, {"out_dtype", real == DType::F32 ? AttrValue() : real}});
}

} // namespace dg::edge

dg::ops::OpList dg::ops::qdqOps() {
    using namespace edge;
    return {&kQuantize, &kQuantizePerChannel, &kDequantize, &kDequantizePerChannel};
}
