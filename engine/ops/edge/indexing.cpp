#include "engine/kernels/elementwise.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

#include <cmath>

namespace dg::edge {
namespace {

/// Indices come from the data, so they are checked at each run.
Ints positionsIn(const Tensor& indices, int64_t size, bool fromEnd) {
    Ints positions = indices.ints();
    for (int64_t& position : positions) {
        if (position >= size || position < (fromEnd ? -size : 0))
            reject("index {} is outside an axis of {}", position, size);
        if (position < 0) position += size;
    }
    return positions;
}

const Type& indexOperand(const Operands& in, size_t index) {
    if (in[index].dtype != DType::I64 && in[index].dtype != DType::I32)
        reject("indices must be i32 or i64, found {}", toString(in[index].dtype));
    return in[index];
}

Tensors elementsAt(const Call& call, const Ints& offsets) {
    return {kernels::take(call[0].reshaped({call[0].count()}), 0, offsets).reshaped(call.type().shape)};
}

/// For each position of `shape`, in order, its offset under `strides`.
Ints offsetsOf(const Shape& shape, const Ints& strides) {
    Ints offsets{0};
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        Ints next;
        next.reserve(offsets.size() * shape[axis]);
        for (const int64_t offset : offsets)
            for (int64_t i = 0; i < shape[axis]; ++i) next.push_back(offset + i * strides[axis]);
        offsets = std::move(next);
    }
    return offsets;
}

Types inferEmbedding(const Operands& in) {
    Shape shape = indexOperand(in, 1).shape;
    shape.push_back(in.ranked(0, 2).size(1));
    return {in[0].withShape(shape)};
}

Types inferIndexSelect(const Operands& in) {
    Type type = in[0];
    type.shape[normalAxis(in.attrs.integer("dim"), type.rank())] = indexOperand(in, 1).count();
    return {type};
}

Tensors evalTake(const Call& call) {
    const int64_t axis = call.attrs.has("dim") ? normalAxis(call.attrs.integer("dim"), call[0].type().rank()) : 0;
    return {kernels::take(call[0], axis, positionsIn(call[1], call[0].shape()[axis], /*fromEnd=*/false))
                .reshaped(call.type().shape)};
}

Types inferGather(const Operands& in) {
    const Type& indices = in.ranked(1, in[0].rank());
    const int64_t along = normalAxis(in.attrs.integer("dim"), indices.rank());
    for (int64_t axis = 0; axis < indices.rank(); ++axis)
        if (axis != along && indices.shape[axis] > in[0].shape[axis])
            reject("indices {} do not fit {}", toString(indices), toString(in[0]));
    return {in[0].withShape(indexOperand(in, 1).shape)};
}

/// For gather and scatter: the element of the first operand that each index stands for.
Ints gatheredOffsets(const Call& call) {
    const int64_t axis = normalAxis(call.attrs.integer("dim"), call.type().rank());
    Ints strides = contiguousStrides(call[0].shape());
    const int64_t stride = std::exchange(strides[axis], 0);
    Ints offsets = offsetsOf(call[1].shape(), strides);
    const Ints positions = positionsIn(call[1], call[0].shape()[axis], /*fromEnd=*/false);
    for (size_t i = 0; i < offsets.size(); ++i) offsets[i] += positions[i] * stride;
    return offsets;
}

/// The first operand, with each of `values` written at its offset, or added there.
Tensors writtenAt(const Call& call, const Ints& offsets, const Tensor& values, bool adds) {
    return {kernels::inWorkingType(call.type().dtype, [&]<class T>(T) {
        Tensor result = kernels::map<T>(call[0], {kernels::dtypeOf<T>(), call.type().shape}, std::identity());
        const Tensor given = values.to(kernels::dtypeOf<T>());
        const auto in = given.values<T>();
        const auto out = result.edit<T>();
        for (size_t i = 0; i < offsets.size(); ++i) out[offsets[i]] = adds ? out[offsets[i]] + in[i] : in[i];
        return kernels::storedAs(result, call.type());
    })};
}

Types inferScattered(const Operands& in) {
    const Shape shape = inferGather(in).front().shape;
    if (in[2].rank() > 0) ops::croppedShape(in[2], Ints(shape.size()), shape);
    return {in[0]};
}

/// One for each index.
Tensor scatteredValues(const Call& call) {
    const Shape& shape = call[1].shape();
    return call[2].shape().empty() ? kernels::broadcast(call[2], shape)
                                   : kernels::crop(call[2], Ints(shape.size()), shape);
}

OpDef scatterOp(std::string_view name, const char* schema, bool adds) {
    return {name, schema, 0, inferScattered,
            [=](const Call& call) { return writtenAt(call, gatheredOffsets(call), scatteredValues(call), adds); }};
}

Types inferScatterReduce(const Operands& in) {
    constexpr std::string_view kReductions[] = {"sum", "mean", "prod", "amax", "amin"};
    if (std::ranges::count(kReductions, in.attrs.text("reduce")) == 0)
        reject("the reduction '{}' is not known", in.attrs.text("reduce"));
    return inferScattered(in);
}

template <class T> T reducedBy(const std::string& reduction, T held, T value) {
    if (reduction == "amax") return held > value || std::isnan(held) ? held : value;
    if (reduction == "amin") return held < value || std::isnan(held) ? held : value;
    return reduction == "prod" ? held * value : held + value;
}

Tensors evalScatterReduce(const Call& call) {
    const std::string& reduction = call.attrs.text("reduce");
    const Ints offsets = gatheredOffsets(call);
    return {kernels::inWorkingType(call.type().dtype, [&]<class T>(T) {
        Tensor result = kernels::map<T>(call[0], {kernels::dtypeOf<T>(), call.type().shape}, std::identity());
        const Tensor given = scatteredValues(call).to(kernels::dtypeOf<T>());
        const auto out = result.edit<T>();
        Ints counts(out.size(), call.attrs.flag("include_self") ? 1 : 0);
        for (size_t i = 0; const T value : given.values<T>()) {
            const int64_t at = offsets[i++];
            out[at] = counts[at]++ == 0 ? value : reducedBy(reduction, out[at], value);
        }
        for (size_t at = 0; at < out.size() && reduction == "mean"; ++at) {
            const auto count = static_cast<T>(std::max<int64_t>(counts[at], 1));
            // Integers round down.
            out[at] = (std::is_integral_v<T> && out[at] < 0 ? out[at] - count + 1 : out[at]) / count;
        }
        return kernels::storedAs(result, call.type());
    })};
}

/// NumPy's advanced indexing: the indices broadcast together, and take the place of their axes if those are adjacent.
struct Indexing {
    Shape shape, indexShape;
    /// Of the source, along each result axis; zero where the indices are.
    Ints strides;
    int64_t firstIndexAxis = 0;

    Indexing(const Type& source, const std::vector<const Type*>& indices) {
        if (std::ssize(indices) > source.rank()) reject("found {} indices for {}", indices.size(), toString(source));
        Ints indexed;
        for (int64_t axis = 0; axis < source.rank(); ++axis) {
            if (axis < std::ssize(indices) && indices[axis]) {
                indexShape = kernels::broadcastShape(indexShape, indices[axis]->shape);
                indexed.push_back(axis);
            } else {
                shape.push_back(source.shape[axis]);
                strides.push_back(contiguousStrides(source.shape)[axis]);
            }
        }
        if (!indexed.empty() && indexed.back() - indexed.front() + 1 == std::ssize(indexed))
            firstIndexAxis = indexed.front();
        shape.insert(shape.begin() + firstIndexAxis, indexShape.begin(), indexShape.end());
        strides.insert(strides.begin() + firstIndexAxis, indexShape.size(), 0);
    }
};

Types inferIndex(const Operands& in) {
    for (size_t i = 1; i < in.size(); ++i)
        if (in.has(i)) indexOperand(in, i);
    return {in[0].withShape(Indexing(in[0], {in.types.begin() + 1, in.types.end()}).shape)};
}

/// The offsets that the `count` indices after the first operand pick, in the shape that they give.
std::pair<Ints, Shape> indexedOffsets(const Call& call, size_t count) {
    std::vector<const Type*> types;
    for (size_t i = 1; i <= count; ++i) types.push_back(call.has(i) ? &call[i].type() : nullptr);
    const Indexing plan(call[0].type(), types);
    Ints offsets = offsetsOf(plan.shape, plan.strides);
    const int64_t run =
        elementCount({plan.shape.begin() + plan.firstIndexAxis + std::ssize(plan.indexShape), plan.shape.end()});
    for (size_t axis = 0; axis < types.size(); ++axis) {
        if (!types[axis]) continue;
        const Ints positions =
            positionsIn(kernels::broadcast(call[axis + 1], plan.indexShape), call[0].shape()[axis], /*fromEnd=*/true);
        const int64_t stride = contiguousStrides(call[0].shape())[axis];
        for (size_t i = 0; i < offsets.size(); ++i) offsets[i] += positions[i / run % positions.size()] * stride;
    }
    return {offsets, plan.shape};
}

Tensors evalIndex(const Call& call) { return elementsAt(call, indexedOffsets(call, call.inputs.size() - 1).first); }

Types inferIndexPut(const Operands& in) {
    const Type& values = in[std::max<size_t>(in.size(), 3) - 1];
    if (in.size() == 3 && in.has(1) && in[1].dtype == DType::Bool) {
        ops::expectShape(in, 1, {in[0].shape.begin(), in[0].shape.begin() + std::min(in[0].rank(), in[1].rank())});
    } else if (const Shape shape = inferIndex({in.attrs, {in.types.begin(), in.types.end() - 1}}).front().shape;
               kernels::broadcastShape(values.shape, shape) != shape) {
        reject("{} cannot fill {}", toString(values), toString(shape));
    }
    return {in[0]};
}

/// For a mask over the first axes.
std::pair<Ints, Shape> maskedOffsets(const Call& call) {
    Shape shape(call[0].shape().begin() + call[1].type().rank(), call[0].shape().end());
    const int64_t run = elementCount(shape);
    const Ints mask = call[1].ints();
    Ints offsets;
    for (int64_t i = 0; i < call[0].count(); ++i)
        if (mask[i / run] != 0) offsets.push_back(i);
    shape.insert(shape.begin(), std::ranges::count(mask, 1));
    return {offsets, shape};
}

Tensors evalIndexPut(const Call& call) {
    const bool masked = call.has(1) && call[1].dtype() == DType::Bool;
    const auto [offsets, shape] = masked ? maskedOffsets(call) : indexedOffsets(call, call.inputs.size() - 2);
    const Tensor& values = call.inputs.back();
    if (kernels::broadcastShape(values.shape(), shape) != shape)
        reject("{} cannot fill {}", toString(values.type()), toString(shape));
    return writtenAt(call, offsets, kernels::broadcast(values, shape), call.attrs.flag("accumulate"));
}

Types inferScatter(const Operands& in) {
    const SliceRange range = sliceRange(in.attrs, in[0]);
    Shape shape = in[0].shape;
    if (in.attrs.find("index")) shape.erase(shape.begin() + range.axis);
    else shape[range.axis] = range.count;
    ops::expectShape(in, 1, shape);
    return {in[0]};
}

Tensors evalScatter(const Call& call) {
    const SliceRange range = sliceRange(call.attrs, call.type());
    const int64_t size = call.type().shape[range.axis];
    Type part = call.type(), both = call.type();
    part.shape[range.axis] = range.count;
    both.shape[range.axis] += range.count;
    Ints positions = kernels::identityOrder(size);
    for (int64_t i = 0; i < range.count; ++i) positions[range.start + i * range.step] = size + i;
    return {kernels::take(kernels::concat({call[0], call[1].reshaped(part.shape)}, range.axis, both), range.axis,
                          positions)};
}

} // namespace

bool isIndexOperand(const Node& node, size_t operand) {
    if (node.is(kIndexPut) || node.is(kScatter)) return operand > 0 && operand + 1 < node.inputs.size();
    return operand > 0 && (node.is(kEmbedding) || node.is(kIndexSelect) || node.is(kIndex) || node.is(kGather));
}

const OpDef kScatter = scatterOp("aten.scatter.src", "self index src | dim", /*adds=*/false);
const OpDef kScatterValue = scatterOp("aten.scatter.value", "self index value | dim", /*adds=*/false);
const OpDef kScatterAdd = scatterOp("aten.scatter_add.default", "self index src | dim", /*adds=*/true);
const OpDef kScatterReduce{"aten.scatter_reduce.two", "self index src | dim reduce include_self=true", 0,
                           inferScatterReduce, evalScatterReduce};
const OpDef kEmbedding{"aten.embedding.default",
                       "weight indices | padding_idx=-1 scale_grad_by_freq=false sparse=false", 0, inferEmbedding,
                       evalTake};
const OpDef kGather{"aten.gather.default", "self index | dim sparse_grad=false", 0, inferGather,
                    [](const Call& call) { return elementsAt(call, gatheredOffsets(call)); }};
const OpDef kIndex{"aten.index.Tensor", "self indices*", 0, inferIndex, evalIndex};
const OpDef kIndexPut{"aten.index_put.default", "self indices* values | accumulate=false", 0, inferIndexPut,
                      evalIndexPut};
const OpDef kIndexSelect{"aten.index_select.default", "self index | dim", 0, inferIndexSelect, evalTake};
const OpDef kSliceScatter{"aten.slice_scatter.default", "self src | dim=0 start=none end=none step=1", 0, inferScatter,
                          evalScatter};
const OpDef kSelectScatter{"aten.select_scatter.default", "self src | dim index", 0, inferScatter, evalScatter};

} // namespace dg::edge

dg::ops::OpList dg::ops::indexingOps() {
    using namespace edge;
    return {&kEmbedding,     &kGather,  &kIndex,        &kIndexPut,   &kIndexSelect,  &kSliceScatter,
            &kSelectScatter, &kScatter, &kScatterValue, &kScatterAdd, &kScatterReduce};
}
