// Ways to rearrange a tensor, as edge ops.

#include "engine/kernels/movement.h"
#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

namespace dg::edge {
namespace {

Values stack(Builder& b, const Node& node) {
    Values parts = node.inputs;
    for (Value& part : parts) {
        Shape shape = b.shape(part);
        shape.insert(shape.begin() + normalAxis(node.attrs.integer("dim"), std::ssize(shape) + 1), 1);
        part = view(b, part, shape);
    }
    return b.addAll(kCat, parts, node.attrs);
}

Values roll(Builder& b, const Node& node) {
    Value x = node.input(0);
    const Ints shifts = node.attrs.ints("shifts"), axes = node.attrs.ints("dims");
    if (axes.empty() && shifts.size() == 1) {
        Node flat = node;
        flat.inputs = {view(b, x, {b.type(x).count()})};
        flat.attrs.set("dims", Ints{0});
        return {view(b, roll(b, flat).front(), b.shape(x))};
    }
    if (shifts.size() != axes.size()) reject("a roll needs one axis for each shift");
    for (size_t i = 0; i < axes.size(); ++i) {
        const int64_t size = b.type(x).size(axes[i]), wrapped = size == 0 ? 0 : (shifts[i] % size + size) % size;
        if (wrapped != 0)
            x = b.add(kCat, {slice(b, x, axes[i], size - wrapped, wrapped), slice(b, x, axes[i], 0, size - wrapped)},
                      {{"dim", axes[i]}});
    }
    return {x};
}

Values repeat(Builder& b, const Node& node) {
    Ints repeats = node.attrs.ints(node.attrs.find("dims") ? "dims" : "repeats");
    Shape shape = b.shape(node.input(0)), apart, grown;
    if (repeats.size() < shape.size()) repeats.insert(repeats.begin(), shape.size() - repeats.size(), 1);
    shape.insert(shape.begin(), repeats.size() - shape.size(), 1);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (repeats[axis] != 1) apart.push_back(1);
        if (repeats[axis] != 1) grown.push_back(repeats[axis]);
        apart.push_back(shape[axis]);
        grown.push_back(shape[axis]);
        shape[axis] = elementCount({shape[axis], repeats[axis]});
    }
    return {view(b, b.add(kExpand, {view(b, node.input(0), apart)}, {{"size", grown}}), shape)};
}

Values pixelShuffle(Builder& b, const Node& node) {
    const Type type = b.type(node.input(0));
    const int64_t factor = node.attrs.integer("upscale_factor"), height = type.size(2), width = type.size(3);
    const Value blocks = view(b, node.input(0), {type.size(0), -1, factor, factor, height, width});
    return {view(b, permute(b, blocks, {0, 1, 4, 2, 5, 3}), {type.size(0), -1, height * factor, width * factor})};
}

Values copyInto(Builder& b, const Node& node) {
    const Type type = b.type(node.input(0));
    Value source = node.input(1);
    if (b.type(source).dtype != type.dtype) source = b.add(kCast, {source}, {{"dtype", type.dtype}});
    return {b.shape(source) == type.shape ? source : b.add(kExpand, {source}, {{"size", type.shape}})};
}

Values pixelUnshuffle(Builder& b, const Node& node) {
    const Type type = b.type(node.input(0));
    const int64_t factor = std::max<int64_t>(node.attrs.integer("downscale_factor"), 1);
    const int64_t height = type.size(2) / factor, width = type.size(3) / factor;
    const Value blocks = view(b, node.input(0), {type.size(0), type.size(1), height, factor, width, factor});
    return {view(b, permute(b, blocks, {0, 1, 3, 5, 2, 4}), {type.size(0), -1, height, width})};
}

Values channelShuffle(Builder& b, const Node& node) {
    const Type type = b.type(node.input(0));
    const int64_t groups = std::max<int64_t>(node.attrs.integer("groups"), 1);
    const Value grouped = view(b, node.input(0), {type.size(0), groups, type.size(1) / groups, -1});
    return {view(b, transpose(b, grouped, 1, 2), type.shape)};
}

Values repeatEach(Builder& b, const Node& node) {
    const bool flat = !node.attrs.has("dim");
    Shape shape = flat ? Shape{b.type(node.input(0)).count()} : b.shape(node.input(0));
    const int64_t axis = flat ? 0 : normalAxis(node.attrs.integer("dim"), std::ssize(shape));
    const int64_t repeats = node.attrs.integer("repeats");
    const Value column = view(b, node.input(0), {elementCount({shape.begin(), shape.begin() + axis + 1}), 1, -1});
    shape[axis] = elementCount({shape[axis], repeats});
    return {view(b, b.add(kExpand, {column}, {{"size", Ints{-1, repeats, -1}}}), shape)};
}

Values moveAxes(Builder& b, const Node& node) {
    const int64_t rank = b.type(node.input(0)).rank();
    const Ints from = node.attrs.ints("source"), to = node.attrs.ints("destination");
    if (from.size() != to.size()) reject("it moves {} axes to {} places", from.size(), to.size());
    Ints order(rank, -1), others = kernels::identityOrder(rank);
    for (size_t i = 0; i < from.size(); ++i)
        std::erase(others, order[normalAxis(to[i], rank)] = normalAxis(from[i], rank));
    for (const int64_t axis : others)
        if (const auto free = std::ranges::find(order, -1); free != order.end()) *free = axis;
    return {permute(b, node.input(0), order)};
}

Value strided(Builder& b, Value x, const Shape& shape, const Ints& strides, int64_t offset = 0) {
    return b.add(kStrided, {x}, {{"size", shape}, {"stride", strides}, {"storage_offset", offset}});
}

Values windows(Builder& b, const Node& node) {
    Shape shape = b.shape(node.input(0));
    Ints strides = contiguousStrides(shape);
    const int64_t axis = normalAxis(node.attrs.integer("dimension"), std::ssize(shape));
    const kernels::Window window{{node.attrs.integer("size"), 1}, {node.attrs.integer("step"), 1}};
    shape[axis] = window.outputSize(0, shape[axis]);
    shape.push_back(window.kernel[0]);
    strides.push_back(strides[axis]);
    strides[axis] *= window.stride[0];
    return {strided(b, node.input(0), shape, strides)};
}

Values diagonal(Builder& b, const Node& node) {
    const Shape whole = b.shape(node.input(0));
    const Ints steps = contiguousStrides(whole);
    const int64_t rank = std::ssize(whole),
                  offset = std::clamp(node.attrs.integer("offset"), -kMaxElements, kMaxElements);
    const int64_t rows = normalAxis(node.attrs.integer("dim1"), rank),
                  columns = normalAxis(node.attrs.integer("dim2"), rank);
    const int64_t firstRow = std::clamp<int64_t>(-offset, 0, whole[rows]),
                  firstColumn = std::clamp<int64_t>(offset, 0, whole[columns]);
    Ints shape, strides;
    for (int64_t axis = 0; axis < rank; ++axis) {
        if (axis == rows || axis == columns) continue;
        shape.push_back(whole[axis]);
        strides.push_back(steps[axis]);
    }
    shape.push_back(std::min(whole[rows] - firstRow, whole[columns] - firstColumn));
    strides.push_back(steps[rows] + steps[columns]);
    return {strided(b, node.input(0), shape, strides, firstRow * steps[rows] + firstColumn * steps[columns])};
}

Values replaceDiagonal(Builder& b, const Node& node) {
    const Type type = b.type(node.input(0));
    Node picking = node;
    picking.inputs = {generated(b, {DType::I64, type.shape}, [](int64_t i) { return static_cast<double>(i); })};
    const Value flat =
        b.add(kIndexPut, {view(b, node.input(0), {type.count()}), diagonal(b, picking).front(), node.input(1)});
    return {view(b, flat, type.shape)};
}

Values patches(Builder& b, const Node& node) {
    const Ints pad = node.attrs.pair("padding");
    const Value image = b.add(kPad, node.inputs, {{"pad", Ints{pad[1], pad[1], pad[0], pad[0]}}});
    const kernels::Window window{node.attrs.pair("kernel_size"), node.attrs.pair("stride"),
                                 node.attrs.pair("dilation")};
    const int64_t height = b.type(image).size(2), width = b.type(image).size(3);
    const int64_t rows = window.outputSize(0, height), columns = window.outputSize(1, width);
    const Value all = strided(
        b, image, {b.type(image).count() / (height * width), window.kernel[0], window.kernel[1], rows, columns},
        {height * width, window.dilation[0] * width, window.dilation[1], window.stride[0] * width, window.stride[1]});
    return {view(b, all, {b.shape(image)[0], -1, rows * columns})};
}

Values broadcastAll(Builder& b, const Node& node) {
    Shape shape;
    for (const Value operand : node.inputs) shape = kernels::broadcastShape(shape, b.shape(operand));
    Values results;
    for (const Value operand : node.inputs) results.push_back(b.add(kExpand, {operand}, {{"size", shape}}));
    return results;
}

Values meshGrid(Builder& b, const Node& node) {
    const bool swapsAxes = node.attrs.text("indexing") == "xy" && node.inputs.size() > 1;
    Node lines = node;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
        Shape shape(node.inputs.size(), 1);
        shape[swapsAxes && i < 2 ? 1 - i : i] = b.type(node.inputs[i]).count();
        lines.inputs[i] = view(b, node.inputs[i], shape);
    }
    return broadcastAll(b, lines);
}

/// Operands of a lower rank get axes in front.
Decompose stackedAlong(int64_t axis, size_t leastRank) {
    return [=](Builder& b, const Node& node) {
        Values parts = node.inputs;
        for (Value& part : parts) {
            Shape shape = b.shape(part);
            shape.insert(shape.begin(), leastRank - std::min(shape.size(), leastRank), 1);
            part = view(b, part, shape);
        }
        return b.addAll(kCat, parts, {{"dim", std::min(axis, b.type(parts.at(0)).rank() - 1)}});
    };
}

Decompose flippedAlong(int64_t axis) {
    return [=](Builder& b, const Node& node) { return b.addAll(kFlip, node.inputs, {{"dims", Ints{axis}}}); };
}

const OpDef kRearrangingRows[] = {
    alias("aten.broadcast_tensors.default", "tensors*", broadcastAll),
    alias("aten.meshgrid.default", R"(tensors* | indexing="ij")", meshGrid),
    alias("aten.meshgrid.indexing", "tensors* | indexing", meshGrid),
    alias("aten.hstack.default", "tensors*", stackedAlong(1, 1)),
    alias("aten.vstack.default", "tensors*", stackedAlong(0, 2)),
    alias("aten.flipud.default", "self", flippedAlong(0)),
    alias("aten.fliplr.default", "self", flippedAlong(1)),
    alias("aten.copy.default", "self src", copyInto),
    alias("aten.fill.Scalar", "self src", copyInto),
    alias("aten.fill.Tensor", "self src", copyInto),
    viewAlias("aten.movedim.int", "self | source destination", moveAxes),
    viewAlias("aten.movedim.intlist", "self | source destination", moveAxes),
    viewAlias("aten.moveaxis.int", "self | source destination", moveAxes),
    viewAlias("aten.unfold.default", "self | dimension size step", windows),
    viewAlias("aten.diagonal.default", "self | offset=0 dim1=0 dim2=1", diagonal),
    composite("aten.stack.default", "tensors* | dim=0", stack),
    composite("aten.roll.default", "self | shifts dims=[]", roll),
    composite("aten.repeat.default", "self | repeats", repeat),
    composite("aten.pixel_shuffle.default", "self | upscale_factor", batched(4, pixelShuffle)),
    composite("aten.tile.default", "self | dims", repeat),
    composite("aten.repeat_interleave.self_int", "self | repeats dim=none output_size=none", repeatEach),
    composite("aten.pixel_unshuffle.default", "self | downscale_factor", batched(4, pixelUnshuffle)),
    composite("aten.channel_shuffle.default", "self | groups", channelShuffle),
    composite("aten.diagonal_scatter.default", "self src | offset=0 dim1=0 dim2=1", replaceDiagonal),
    composite("aten.im2col.default", "self | kernel_size dilation padding stride", batched(4, patches)),
};

} // namespace
} // namespace dg::edge

dg::ops::OpList dg::ops::rearrangingOps() { return listOf(edge::kRearrangingRows); }
