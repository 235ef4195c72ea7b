#include "engine/kernels/rows.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

#include <algorithm>

namespace dg::edge {
namespace {

Ints orderOf(const Attrs& attrs, const Type& input) { return kernels::checkedOrder(attrs.ints("dims"), input.rank()); }

Types inferSlice(const Operands& in) {
    const SliceRange range = sliceRange(in.attrs, in[0]);
    Type type = in[0];
    if (in.attrs.find("index")) type.shape.erase(type.shape.begin() + range.axis);
    else type.shape[range.axis] = range.count;
    return {type};
}

Tensors evalSlice(const Call& call) {
    const SliceRange range = sliceRange(call.attrs, call[0].type());
    return {kernels::slice(call[0], range.axis, range.start, range.count, range.step).reshaped(call.type().shape)};
}

Types inferSplit(const Operands& in) {
    const int64_t axis = normalAxis(in.attrs.integer("dim"), in[0].rank());
    Types types;
    int64_t left = in[0].shape[axis];
    for (const int64_t size : in.attrs.ints("split_sizes")) {
        types.emplace_back(in[0]).shape[axis] = size;
        left -= std::clamp<int64_t>(size, 0, kMaxElements);
    }
    if (left != 0 || types.empty())
        reject("sizes {} do not add up to {}", toString(in.attrs.ints("split_sizes")), in[0].shape[axis]);
    return types;
}

Tensors evalSplit(const Call& call) {
    const int64_t axis = normalAxis(call.attrs.integer("dim"), call.type().rank());
    Tensors parts;
    int64_t start = 0;
    for (const Type& type : call.outputs) {
        parts.push_back(kernels::slice(call[0], axis, start, type.shape[axis]));
        start += type.shape[axis];
    }
    return parts;
}

Types inferCat(const Operands& in) {
    // PyTorch passes over an empty vector whatever the others' rank, which is how a cache starts.
    std::vector<const Type*> parts = in.types;
    std::erase_if(parts, [](const Type* part) { return part && part->shape == Shape{0}; });
    const bool allEmpty = parts.empty() && !in.types.empty();
    Type type{DType::Bool, allEmpty ? Shape{0} : ops::concatenatedShape(parts, in.attrs.integer("dim"))};
    for (const Type* part : in.types) type.dtype = promoted(type.dtype, part->dtype);
    return {type};
}

Tensors evalCat(const Call& call) {
    Tensors parts = call.inputs;
    std::erase_if(parts, [](const Tensor& part) { return part.count() == 0; });
    if (parts.empty()) return {Tensor(call.type())};
    return {kernels::concat(parts, normalAxis(call.attrs.integer("dim"), call.type().rank()), call.type())};
}

Types inferPad(const Operands& in) {
    Type type = in[0];
    const Padding padding = padAmounts(in.attrs, type.rank());
    for (int64_t axis = 0; axis < type.rank(); ++axis) type.shape[axis] += padding.before[axis] + padding.after[axis];
    return {type};
}

Tensors evalPad(const Call& call) {
    const Tensor fill = Tensor::of({call.type().dtype, {}}, {call.attrs.number("value")});
    return {kernels::pad(call[0], padAmounts(call.attrs, call.type().rank()).before, call.type().shape, fill)};
}

Ints flippedAxes(const Attrs& attrs, const Type& type) {
    return attrs.ints("dims").empty() ? Ints{} : kernels::reducedAxes(attrs.ints("dims"), type.rank());
}

Types inferExpand(const Operands& in) {
    Shape shape = in.attrs.ints("size");
    for (int64_t axis = -std::ssize(shape); axis < 0; ++axis)
        if (shape.end()[axis] == -1) shape.end()[axis] = in[0].size(axis);
    if (kernels::broadcastShape(in[0].shape, shape) != shape)
        reject("{} cannot be expanded to {}", toString(in[0]), toString(shape));
    return {in[0].withShape(shape)};
}

} // namespace

SliceRange sliceRange(const Attrs& attrs, const Type& input) {
    const int64_t axis = normalAxis(attrs.integer("dim"), input.rank()), size = input.shape[axis];
    if (attrs.find("index")) {
        const int64_t index = attrs.integer("index");
        if (index < -size || index >= size) reject("index {} is outside an axis of {}", index, size);
        return {axis, index < 0 ? index + size : index, 1, 1};
    }
    const auto bound = [&](const char* name, int64_t fallback) {
        const int64_t value = attrs.has(name) ? attrs.integer(name) : fallback;
        return std::clamp<int64_t>(value < 0 ? value + size : value, 0, size);
    };
    const int64_t start = bound("start", 0), end = bound("end", size), step = attrs.integer("step");
    if (step < 1) reject("the step is {}, and must be positive", step);
    return {axis, start, end > start ? (end - start - 1) / step + 1 : 0, step};
}

Padding padAmounts(const Attrs& attrs, int64_t rank) {
    const Ints pad = attrs.ints("pad");
    const bool huge = std::ranges::any_of(pad, [](int64_t n) { return n < -kMaxElements || n > kMaxElements; });
    if (pad.size() % 2 != 0 || std::ssize(pad) > 2 * rank || huge)
        reject("{} does not pad rank {}", toString(pad), rank);
    Padding padding{Ints(rank), Ints(rank)};
    for (size_t i = 0; i < pad.size() / 2; ++i) {
        padding.before[rank - 1 - i] = pad[2 * i];
        padding.after[rank - 1 - i] = pad[2 * i + 1];
    }
    return padding;
}

Value view(Builder& builder, Value value, const Shape& shape) {
    const Shape resolved = builder.checkTypes([&] { return ops::reshapedShape(builder.type(value), shape); });
    return resolved == builder.shape(value) ? value : builder.add(kView, {value}, {{"size", resolved}});
}

Value permute(Builder& builder, Value value, const Ints& order) {
    const Ints resolved = builder.checkTypes([&] { return kernels::checkedOrder(order, builder.type(value).rank()); });
    return std::ranges::is_sorted(resolved) ? value : builder.add(kPermute, {value}, {{"dims", resolved}});
}

Value transpose(Builder& builder, Value value, int64_t first, int64_t second) {
    const int64_t rank = builder.type(value).rank();
    Ints order = kernels::identityOrder(rank);
    if (rank > 0) std::swap(order[normalAxis(first, rank)], order[normalAxis(second, rank)]);
    return permute(builder, value, order);
}

Value slice(Builder& builder, Value value, int64_t axis, int64_t start, int64_t count) {
    if (count == builder.type(value).size(axis)) return value;
    return builder.add(kSlice, {value}, {{"dim", axis}, {"start", start}, {"end", start + count}});
}

const OpDef kView{
    "aten.view_copy.default", "self | size", MovesData,
    [](const Operands& in) { return Types{in[0].withShape(ops::reshapedShape(in[0], in.attrs.ints("size")))}; },
    [](const Call& call) { return Tensors{call[0].reshaped(call.type().shape)}; }};
const OpDef kPermute{
    "aten.permute_copy.default", "self | dims", MovesData,
    [](const Operands& in) {
        return Types{in[0].withShape(kernels::reordered(in[0].shape, orderOf(in.attrs, in[0])))};
    },
    [](const Call& call) { return Tensors{kernels::permute(call[0], orderOf(call.attrs, call[0].type()))}; }};
const OpDef kSlice{"aten.slice_copy.Tensor", "self | dim=0 start=none end=none step=1", MovesData, inferSlice,
                   evalSlice};
const OpDef kSelect{"aten.select_copy.int", "self | dim index", MovesData, inferSlice, evalSlice};
const OpDef kSplit{"aten.split_with_sizes_copy.default", "self | split_sizes dim=0", MovesData, inferSplit, evalSplit};
const OpDef kCat{"aten.cat.default", "tensors* | dim=0", MovesData, inferCat, evalCat};
const OpDef kPad{"aten.constant_pad_nd.default", "self | pad value=0", 0, inferPad, evalPad};
const OpDef kExpand{"aten.expand_copy.default", "self | size implicit=false", MovesData, inferExpand,
                    [](const Call& call) { return Tensors{kernels::broadcast(call[0], call.type().shape)}; }};
const OpDef kFlip{
    "aten.flip.default", "self | dims", MovesData,
    [](const Operands& in) { return flippedAxes(in.attrs, in[0]), Types{in[0]}; },
    [](const Call& call) { return Tensors{kernels::flip(call[0], flippedAxes(call.attrs, call.type()))}; }};
const OpDef kStrided{
    "aten.as_strided_copy.default", "self | size stride storage_offset=none", 0,
    [](const Operands& in) {
        if (in.attrs.ints("size").size() != in.attrs.ints("stride").size()) reject("it needs one stride for each axis");
        return Types{in[0].withShape(in.attrs.ints("size"))};
    },
    [](const Call& call) {
        const int64_t offset = call.attrs.has("storage_offset") ? call.attrs.integer("storage_offset") : 0;
        return Tensors{kernels::strided(call[0], call.type().shape, call.attrs.ints("stride"), offset)};
    }};
const OpDef kReinterpret{"aten.view_copy.dtype", "self | dtype", 0,
                         [](const Operands& in) {
                             const DType to = in.attrs.dtype("dtype");
                             if (sizeOf(to) != 1 || sizeOf(in[0].dtype) != 1 || to == DType::Bool)
                                 reject("only a byte can be read as another integer");
                             return Types{{to, in[0].shape}};
                         },
                         [](const Call& call) { return Tensors{call[0].retyped(call.type())}; }};
const OpDef kClone{"aten.clone.default", "self", MovesData | Elementwise, ops::likeFirst,
                   [](const Call& call) { return call.inputs; }};

} // namespace dg::edge

dg::ops::OpList dg::ops::movementOps() {
    using namespace edge;
    return {&kView, &kPermute, &kSlice, &kSelect,  &kSplit, &kCat,
            &kPad,  &kExpand,  &kFlip,  &kStrided, &kClone, &kReinterpret};
}
