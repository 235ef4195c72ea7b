#pragma once

#include "engine/kernels/movement.h"
#include "engine/support/parallel.h"

#include <algorithm>

// Each kernel converts its operands to the working type T, and its result to the given type. Functions are called from
// several threads, in any order.
namespace dg::kernels {

template <class T> constexpr DType dtypeOf() {
    if constexpr (std::is_same_v<T, float>) return DType::F32;
    else if constexpr (std::is_same_v<T, double>) return DType::F64;
    else if constexpr (std::is_same_v<T, int8_t>) return DType::I8;
    else if constexpr (std::is_same_v<T, int16_t>) return DType::I16;
    else if constexpr (std::is_same_v<T, int32_t>) return DType::I32;
    else return DType::I64;
}

/// Calls `work` with a value of the type that arithmetic on `dtype` is done in.
template <class Work> Tensor inWorkingType(DType dtype, Work work) {
    if (dtype == DType::F64) return work(double{});
    return isFloat(dtype) ? work(float{}) : work(int64_t{});
}

/// For a number that an integer may not hold.
template <class T> T saturatedTo(double value) {
    if constexpr (std::is_integral_v<T>) return value != value ? 0 : static_cast<T>(std::clamp(value, -0x1p62, 0x1p62));
    else return static_cast<T>(value);
}

inline Tensor storedAs(const Tensor& tensor, const Type& type) { return tensor.to(type.dtype).retyped(type); }

/// `fill(out, begin, end)` writes those elements.
template <class T, class Fill> Tensor filledInRanges(const Type& type, const Fill& fill) {
    Tensor result = Tensor::unfilled({dtypeOf<T>(), type.shape});
    // Floats may go through costly functions.
    (std::is_integral_v<T> ? parallelSweep : parallelRanges)(
        result.count(), 1, [&](int64_t begin, int64_t end) { fill(result.edit<T>().data(), begin, end); });
    return storedAs(result, type);
}

/// `function(index)` gives each element.
template <class T, class Function> Tensor generate(const Type& type, const Function& function) {
    return filledInRanges<T>(type, [&](T* out, int64_t begin, int64_t end) {
        // A copy that the stores cannot alias, so that the loop vectorizes.
        const Function element = function;
        for (int64_t i = begin; i < end; ++i) out[i] = static_cast<T>(element(i));
    });
}

template <class T, class Function> Tensor map(const Tensor& operand, const Type& type, Function function) {
    const Tensor x = operand.to(dtypeOf<T>());
    return generate<T>(type, [function, in = x.values<T>().data()](int64_t i) { return function(in[i]); });
}

/// `ofRows` has one value for each row of `full`.
template <class T, class Function>
Tensor zipRows(const Tensor& full, const Tensor& ofRows, const Type& type, const Function& function) {
    const int64_t length = full.count() / ofRows.count();
    return filledInRanges<T>(type, [&](T* out, int64_t begin, int64_t end) {
        const Function element = function;
        const T *x = full.values<T>().data(), *y = ofRows.values<T>().data() + begin / length;
        for (int64_t i = begin, rowEnd = (begin / length + 1) * length; i < end; rowEnd += length) {
            const T value = *y++;
            for (const int64_t last = std::min(rowEnd, end); i < last; ++i)
                out[i] = static_cast<T>(element(x[i], value));
        }
    });
}

template <class T, class Function>
Tensor zip(const Tensor& first, const Tensor& second, const Type& type, Function function) {
    constexpr int64_t kLongRow = 32;
    const Tensor a = broadcast(first.to(dtypeOf<T>()), type.shape);
    // Broadcasting a row's maximum or a scalar would take as much memory as the result.
    const Shape rows = shapeOfRows(second.shape(), type.shape);
    if (a.count() > 0 && a.count() >= kLongRow * elementCount(rows))
        return zipRows<T>(a, broadcast(second.to(dtypeOf<T>()), rows), type, function);

    const Tensor b = broadcast(second.to(dtypeOf<T>()), type.shape);
    return generate<T>(type, [function, x = a.values<T>().data(), y = b.values<T>().data()](int64_t i) {
        return function(x[i], y[i]);
    });
}

/// Calls `work(channel, first, count)` for runs of elements that share their position along `axis`.
template <class Work> void forEachRun(const Shape& shape, int64_t axis, const Work& work) {
    const int64_t run = contiguousStrides(shape)[axis];
    parallelRanges(elementCount(shape), 1, [&](int64_t begin, int64_t end) {
        for (int64_t first = begin, channel = begin / run % shape[axis], count = run - begin % run; first < end;
             first += count, count = run, channel = channel + 1 < shape[axis] ? channel + 1 : 0)
            work(channel, first, std::min(count, end - first));
    });
}

} // namespace dg::kernels
