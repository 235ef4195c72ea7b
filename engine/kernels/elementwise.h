#pragma once

#include "engine/kernels/movement.h"

#include <algorithm>

// Each kernel converts its operands to the working type T, and its result to the given type.
namespace dg::kernels {

template <class T> constexpr DType dtypeOf() {
    if constexpr (std::is_same_v<T, float>) return DType::F32;
    else if constexpr (std::is_same_v<T, double>) return DType::F64;
    else if constexpr (std::is_same_v<T, int32_t>) return DType::I32;
    else return DType::I64;
}

/// Calls `work` with a value of the type that arithmetic on `dtype` is done in.
template <class Work> Tensor inWorkingType(DType dtype, Work work) {
    if (dtype == DType::F64) return work(double{});
    return isFloat(dtype) ? work(float{}) : work(int64_t{});
}

inline Tensor storedAs(const Tensor& tensor, const Type& type) { return tensor.to(type.dtype).retyped(type); }

template <class T, class Function> Tensor map(const Tensor& operand, const Type& type, Function function) {
    const Tensor x = operand.to(dtypeOf<T>());
    Tensor result(Type{dtypeOf<T>(), type.shape});
    std::ranges::transform(x.values<T>(), result.edit<T>().begin(), function);
    return storedAs(result, type);
}

template <class T, class Function>
Tensor zip(const Tensor& first, const Tensor& second, const Type& type, Function function) {
    const Tensor a = broadcast(first.to(dtypeOf<T>()), type.shape), b = broadcast(second.to(dtypeOf<T>()), type.shape);
    Tensor result(Type{dtypeOf<T>(), type.shape});
    std::transform(a.values<T>().begin(), a.values<T>().end(), b.values<T>().begin(), result.edit<T>().begin(),
                   function);
    return storedAs(result, type);
}

} // namespace dg::kernels
