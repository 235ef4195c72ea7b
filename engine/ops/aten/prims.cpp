// The ops of `torch.ops.prims` that have no ATen op of their name. Some decompositions leave them in a graph.
#include "engine/kernels/movement.h"
#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/ops/registry.h"
#include "engine/support/error.h"

namespace dg::edge {
namespace {

/// `names` pairs each of the ATen op's attributes with the one that it comes from.
Decompose renaming(const char* op, std::vector<std::pair<const char*, const char*>> names) {
    return [=](Builder& b, const Node& node) {
        Attrs attrs;
        for (const auto& [theirs, ours] : names) attrs.set(theirs, *node.attrs.find(ours));
        return b.addAll(*findOp(op), node.inputs, attrs);
    };
}

Values broadcastInto(Builder& b, const Node& node) {
    const Ints shape = node.attrs.ints("shape"), axes = node.attrs.ints("broadcast_dimensions");
    if (std::ssize(axes) != b.type(node.input(0)).rank()) reject("it needs a place for each axis");
    Shape placed(shape.size(), 1);
    for (size_t i = 0; i < axes.size(); ++i) placed[normalAxis(axes[i], std::ssize(shape))] = b.shape(node.input(0))[i];
    return b.addAll(kExpand, {view(b, node.input(0), placed)}, {{"size", shape}});
}

Values countUp(Builder& b, const Node& node) {
    const double start = node.attrs.number("start"), step = node.attrs.number("step");
    return {generated(b, {node.attrs.dtype("dtype"), {node.attrs.integer("length")}},
                      [=](int64_t i) { return start + step * static_cast<double>(i); })};
}

Values splitAxis(Builder& b, const Node& node) {
    const Attrs attrs{{"dim", node.attrs.integer("dim")}, {"sizes", Ints{node.attrs.integer("outer_length"), -1}}};
    return b.addAll(*findOp("aten.unflatten.int"), node.inputs, attrs);
}

const OpDef kPrimRows[] = {
    alias("prims.convert_element_type.default", "a | dtype", renaming("aten._to_copy.default", {{"dtype", "dtype"}})),
    alias("prims.broadcast_in_dim.default", "a | shape broadcast_dimensions", broadcastInto),
    alias("prims.iota.default", "| length start step dtype requires_grad=false", countUp),
    alias("prims.split_dim.default", "a | dim outer_length", splitAxis),
    alias("prims.view_of.default", "a", renaming("aten.clone.default", {})),
    alias("prims.collapse_view.default", "a | start end",
          renaming("aten.flatten.using_ints", {{"start_dim", "start"}, {"end_dim", "end"}})),
    alias("prims.reshape.default", "a | shape", renaming("aten.reshape.default", {{"shape", "shape"}})),
    alias("prims.squeeze.default", "a | dimensions", renaming("aten.squeeze.dims", {{"dim", "dimensions"}})),
    alias("prims.transpose.default", "a | permutation", renaming("aten.permute.default", {{"dims", "permutation"}})),
    alias("prims.rev.default", "a | dims", renaming("aten.flip.default", {{"dims", "dims"}})),
    alias("prims.cat.default", "tensors* | dim", renaming("aten.cat.default", {{"dim", "dim"}})),
    alias("prims.where.default", "pred a b", renaming("aten.where.self", {})),
    alias("prims.pow.default", "self other", renaming("aten.pow.Tensor_Tensor", {})),
    alias("prims.sum.default", "inp | dims output_dtype=none",
          renaming("aten.sum.dim_IntList", {{"dim", "dims"}, {"dtype", "output_dtype"}})),
    alias("prims.prod.default", "inp | dims output_dtype=none",
          renaming("aten.prod.dim_int", {{"dim", "dims"}, {"dtype", "output_dtype"}})),
    alias("prims.amax.default", "inp | dims output_dtype=none", renaming("aten.amax.default", {{"dim", "dims"}})),
    alias("prims.amin.default", "inp | dims output_dtype=none", renaming("aten.amin.default", {{"dim", "dims"}})),
    alias("prims.var.default", "inp | dims correction=1.0 output_dtype=none",
          renaming("aten.var.correction", {{"dim", "dims"}, {"correction", "correction"}})),
};

} // namespace
} // namespace dg::edge

dg::ops::OpList dg::ops::primOps() { return listOf(edge::kPrimRows); }
