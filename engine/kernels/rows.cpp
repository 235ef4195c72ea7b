#include "engine/kernels/rows.h"

#include "engine/support/error.h"

namespace dg::kernels {

Ints reducedAxes(const Ints& axes, int64_t rank) {
    if (axes.empty() || rank == 0) return identityOrder(rank);
    Ints resolved = axes;
    for (int64_t& axis : resolved) axis = normalAxis(axis, rank);
    std::ranges::sort(resolved);
    if (std::ranges::adjacent_find(resolved) != resolved.end()) reject("{} names an axis twice", toString(axes));
    return resolved;
}

Shape reducedShape(const Shape& shape, const Ints& axes, bool keepAxes) {
    Shape result;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
        if (!std::ranges::binary_search(axes, axis)) result.push_back(shape[axis]);
        else if (keepAxes) result.push_back(1);
    }
    return result;
}

Rows::Rows(const Tensor& tensor, const Ints& axes) : m_order(identityOrder(tensor.type().rank())) {
    std::ranges::stable_partition(m_order, [&](int64_t axis) { return std::ranges::count(axes, axis) == 0; });
    m_permutedShape = reordered(tensor.shape(), m_order);
    const auto firstInRow = m_permutedShape.end() - std::ssize(axes);
    m_matrix = permute(tensor, m_order)
                   .reshaped({elementCount({m_permutedShape.begin(), firstInRow}),
                              elementCount({firstInRow, m_permutedShape.end()})});
}

Tensor Rows::restore(const Tensor& matrix) const {
    return permute(matrix.reshaped(m_permutedShape), inverseOrder(m_order));
}

} // namespace dg::kernels
