#pragma once

#include "engine/kernels/elementwise.h"

#include <cmath>

// Kernels that work along chosen axes, by gathering those axes into rows.
namespace dg::kernels {

/// Sorted, without negative values. An empty list means every axis, as in PyTorch.
Ints reducedAxes(const Ints& axes, int64_t rank);
Shape reducedShape(const Shape& shape, const Ints& axes, bool keepAxes);

/// A tensor as a matrix whose rows run over `axes`.
class Rows {
public:
    Rows(const Tensor& tensor, const Ints& axes);

    int64_t count() const { return m_matrix.shape()[0]; }
    int64_t length() const { return m_matrix.shape()[1]; }
    template <class T> std::span<const T> row(int64_t index) const {
        return m_matrix.values<T>().subspan(index * length(), length());
    }
    /// Puts a matrix of the same shape back into the tensor's order.
    Tensor restore(const Tensor& matrix) const;

private:
    Tensor m_matrix;
    Shape m_permutedShape;
    Ints m_order;
};

/// `function(row)` gives each result element.
template <class T, class Function>
Tensor reduce(const Tensor& operand, const Ints& axes, const Type& type, Function function) {
    const Rows rows(operand.to(dtypeOf<T>()), axes);
    Tensor result(Type{dtypeOf<T>(), type.shape});
    const auto out = result.edit<T>();
    for (int64_t i = 0; i < rows.count(); ++i) out[i] = static_cast<T>(function(rows.row<T>(i)));
    return storedAs(result, type);
}

/// `function(row, out)` fills a row of equal length.
template <class T, class Function>
Tensor mapRows(const Tensor& operand, const Ints& axes, const Type& type, Function function) {
    const Rows rows(operand.to(dtypeOf<T>()), axes);
    Tensor result(Type{dtypeOf<T>(), {rows.count(), rows.length()}});
    for (int64_t i = 0; i < rows.count() && rows.length() > 0; ++i)
        function(rows.row<T>(i), result.edit<T>().subspan(i * rows.length(), rows.length()));
    return storedAs(rows.restore(result), type);
}

/// PyTorch's order, in which NaN is the largest value.
inline constexpr auto kBefore = [](auto a, auto b) { return a < b || (std::isnan(b) && !std::isnan(a)); };

template <class T> T largestOf(std::span<const T> row) {
    if constexpr (std::is_integral_v<T>) return std::ranges::max(row);
    else return std::ranges::max(row, kBefore);
}

/// NaN wins here too.
template <class Row> auto smallestIn(Row row) {
    return std::ranges::min_element(row, [](auto a, auto b) { return a < b || (std::isnan(a) && !std::isnan(b)); });
}

/// Accumulates floats in double.
template <class T> auto sumOf(std::span<const T> row) {
    std::conditional_t<std::is_integral_v<T>, int64_t, double> sum = 0;
    for (const T value : row) sum += value;
    return sum;
}

} // namespace dg::kernels
