#include "engine/ops/families.h"

#include "engine/support/error.h"

#include <algorithm>

namespace dg::ops {

const Type& floatOperand(const Operands& in, size_t index) {
    if (!isFloat(in[index].dtype)) reject("operand {} is {}, expected floating point", index, toString(in[index]));
    return in[index];
}

void expectShape(const Operands& in, size_t index, const Shape& shape) {
    if (in.has(index) && in[index].shape != shape)
        reject("operand {} has shape {}, expected {}", index, toString(in[index].shape), toString(shape));
}

Shape concatenatedShape(const std::vector<const Type*>& parts, int64_t axis) {
    if (parts.empty() || std::ranges::count(parts, nullptr) > 0) reject("there is nothing to concatenate");
    Shape shape = parts.front()->shape;
    axis = normalAxis(axis, std::ssize(shape));
    int64_t total = 0;
    for (const Type* part : parts) {
        shape[axis] = part->size(axis);
        if (part->shape != shape)
            reject("{} and {} cannot be joined along axis {}", toString(*parts.front()), toString(*part), axis);
        total += shape[axis];
    }
    shape[axis] = total;
    return shape;
}

Shape reshapedShape(const Type& input, Shape shape) {
    if (const auto free = std::ranges::find(shape, -1); free != shape.end()) {
        *free = 1;
        *free = input.count() / std::max<int64_t>(elementCount(shape), 1);
    }
    if (elementCount(shape) != input.count()) reject("{} cannot be viewed as {}", toString(input), toString(shape));
    return shape;
}

Shape croppedShape(const Type& input, const Ints& begin, const Shape& size) {
    bool fits = begin.size() == input.shape.size() && size.size() == begin.size();
    for (size_t i = 0; fits && i < begin.size(); ++i)
        fits = begin[i] >= 0 && size[i] >= 0 && begin[i] <= input.shape[i] - size[i];
    if (!fits) reject("{} elements at {} do not lie in {}", toString(size), toString(begin), toString(input));
    return size;
}

Shape paddedShape(const Type& input, const Ints& paddings) {
    const bool wild = std::ranges::any_of(paddings, [](int64_t amount) { return amount < 0 || amount > kMaxElements; });
    if (std::ssize(paddings) != 2 * input.rank() || wild)
        reject("{} does not pad {}", toString(paddings), toString(input));
    Shape shape = input.shape;
    for (size_t i = 0; i < paddings.size(); ++i) shape[i / 2] += paddings[i];
    return shape;
}

Ints paddingBefore(const Ints& paddings) {
    Ints before(paddings.size() / 2);
    for (size_t i = 0; i < before.size(); ++i) before[i] = paddings[2 * i];
    return before;
}

} // namespace dg::ops
