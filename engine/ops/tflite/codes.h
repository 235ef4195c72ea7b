#pragma once

#include "engine/ir/op.h"
#include "engine/kernels/code_sums.h"
#include "engine/support/error.h"

#include <algorithm>

// What TFLite's operators share: int8 tensors that carry their scales.
namespace dg::tfl {

inline int64_t scaled(int64_t value, kernels::Multiplier by) {
    return kernels::rescale<kernels::Rounding::Double>(value, by);
}
inline int32_t saturated(int64_t code) { return static_cast<int32_t>(std::clamp<int64_t>(code, INT8_MIN, INT8_MAX)); }
inline const Quant& quantOf(const Tensor& tensor) { return *tensor.type().quant; }

inline kernels::Codes codesOf(const Tensor& tensor) { return {tensor, quantOf(tensor).zeroPoint()}; }

kernels::Window convolutionWindow(const Attrs& attrs, const Shape& weight);
kernels::Window poolWindow(const Attrs& attrs);
/// For a transposed convolution: a plain one, with the kernel mirrored, over the input spread out by the stride.
kernels::Window spreadWindow(const Attrs& attrs, const Shape& input, const Shape& weight);
Ints axesOf(const Attrs& attrs, const Type& input);
/// From a sum to the result's scale, divided by `count`.
kernels::Multiplier summingMultiplier(const Quant& from, const Quant& to, int64_t count);

inline const Type& activation(const Operands& in, size_t index = 0) {
    const Type& type = in[index];
    if (type.dtype != DType::I8 || !type.quant || type.quant->perChannel())
        reject("operand {} is {}, expected i8 with one scale", index, toString(type));
    return type;
}

inline Types declaredResult(const Operands& in, Shape shape) {
    const QuantPtr& quant = in.attrs.quant();
    if (quant->dtype != DType::I8 || quant->perChannel()) reject("the result must be i8 with one scale");
    return {{DType::I8, std::move(shape), quant}};
}

inline void expectSameEncoding(const Operands& in) {
    for (size_t i = 1; i < in.size(); ++i)
        if (!activation(in, i).quant->sameEncoding(*activation(in).quant)) reject("its operands have different scales");
}

} // namespace dg::tfl
