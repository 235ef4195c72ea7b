// Ops whose result's size depends on the data. They can be run, but not compiled.
#include "engine/kernels/elementwise.h"
#include "engine/kernels/movement.h"
#include "engine/kernels/rows.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

namespace dg::edge {
namespace {

Ints placesOfTruths(const Tensor& values) {
    const Tensor truths = values.to(DType::Bool);
    Ints places;
    for (int64_t place = 0; const uint8_t truth : truths.bytes()) {
        if (truth != 0) places.push_back(place);
        ++place;
    }
    return places;
}

/// A row of coordinates for each value that is not zero.
Tensor coordinatesOfTruths(const Tensor& values) {
    const Ints places = placesOfTruths(values), strides = contiguousStrides(values.shape());
    const int64_t rank = values.type().rank();
    return kernels::generate<int64_t>({DType::I64, {std::ssize(places), rank}}, [&](int64_t i) {
        return places[i / rank] / strides[i % rank] % values.shape()[i % rank];
    });
}

Tensors columnsOfTruths(const Tensor& values) {
    const Tensor rows = coordinatesOfTruths(values.shape().empty() ? values.reshaped({1}) : values);
    Tensors columns;
    for (int64_t axis = 0; axis < rows.shape()[1]; ++axis)
        columns.push_back(kernels::slice(rows, 1, axis, 1).reshaped({rows.shape()[0]}));
    return columns;
}

Tensors selectByMask(const Call& call) {
    const Shape shape = kernels::broadcastShape(call[0].shape(), call[1].shape());
    return {kernels::take(kernels::broadcast(call[0], shape).reshaped({elementCount(shape)}), 0,
                          placesOfTruths(kernels::broadcast(call[1], shape)))};
}

/// A mask stands for the coordinates of its truths.
Tensors indexByMasks(const Call& call) {
    Tensors operands{call[0]};
    for (const Tensor& index : std::span(call.inputs).subspan(1)) {
        const Tensors columns = index && index.dtype() == DType::Bool ? columnsOfTruths(index) : Tensors{index};
        operands.insert(operands.end(), columns.begin(), columns.end());
    }
    Operands types{call.attrs, {}};
    for (const Tensor& operand : operands) types.types.push_back(operand ? &operand.type() : nullptr);
    return kIndex.eval({call.attrs, operands, inferTypes(kIndex, types)});
}

/// From the best score down, it keeps each box that overlaps no kept one by more than the threshold.
Tensors suppressOverlaps(const Call& call) {
    if (call[0].shape() != Shape{call[1].count(), 4}) reject("it needs four coordinates for each score");
    const Tensor corners = call[0].to(DType::F32);
    const Floats scores = call[1].doubles();
    const auto boxAt = [&](int64_t index) { return corners.values<float>().subspan(4 * index, 4); };
    const auto overlap = [](std::span<const float> a, std::span<const float> b) {
        const auto shared = [&](size_t axis) {
            return std::max(std::min(a[axis + 2], b[axis + 2]) - std::max(a[axis], b[axis]), 0.0F);
        };
        const float both = shared(0) * shared(1);
        return both / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - both);
    };
    const double threshold = call.attrs.number("iou_threshold");
    Ints order = kernels::identityOrder(std::ssize(scores)), kept;
    std::ranges::stable_sort(order, [&](int64_t a, int64_t b) { return kernels::kBefore(scores[b], scores[a]); });
    for (const int64_t box : order)
        if (std::ranges::none_of(kept, [&](int64_t other) { return overlap(boxAt(other), boxAt(box)) > threshold; }))
            kept.push_back(box);
    return {Tensor::ofInts(DType::I64, kept)};
}

OpDef selection(std::string_view name, const char* schema, OpDef::Eval eval) {
    const auto infer = [](const Operands&) -> Types { reject("the shape of its result depends on the data"); };
    return {name, schema, SizedByData, infer, std::move(eval)};
}

const OpDef kSelectionRows[] = {
    selection("aten.nonzero.default", "self", [](const Call& call) { return Tensors{coordinatesOfTruths(call[0])}; }),
    selection("aten.argwhere.default", "self", [](const Call& call) { return Tensors{coordinatesOfTruths(call[0])}; }),
    selection("aten.nonzero_numpy.default", "self", [](const Call& call) { return columnsOfTruths(call[0]); }),
    selection("aten.where.default", "condition", [](const Call& call) { return columnsOfTruths(call[0]); }),
    selection("aten.masked_select.default", "self mask", selectByMask),
    selection("aten.index.masks", "self indices*", indexByMasks),
    selection("torchvision.nms.default", "dets scores | iou_threshold", suppressOverlaps),
};

} // namespace
} // namespace dg::edge

dg::ops::OpList dg::ops::selectionOps() { return listOf(edge::kSelectionRows); }
