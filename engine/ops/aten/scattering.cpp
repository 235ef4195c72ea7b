// Ways to write into a tensor at given positions, and to read from them, as edge ops.
#include "engine/kernels/movement.h"
#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/ops/precision.h"
#include "engine/ops/registry.h"
#include "engine/support/error.h"

#include <cmath>

namespace dg::edge {
namespace {

/// A tensor without axes counts as one of one element.
Value withAnAxis(Builder& b, Value value) { return b.type(value).rank() == 0 ? view(b, value, {1}) : value; }

/// `values` at the positions `index` along the node's axis.
Values putAlong(Builder& b, const Node& node, Value values, bool accumulates) {
    const Value self = withAnAxis(b, node.input(0));
    Values operands(1 + normalAxis(node.attrs.integer("dim"), b.type(self).rank()));
    operands[0] = self;
    operands.insert(operands.end(), {withAnAxis(b, node.input(1)), castTo(b, values, b.type(self).dtype)});
    return {view(b, b.add(kIndexPut, operands, {{"accumulate", accumulates}}), b.shape(node.input(0)))};
}

Values copyAlong(Builder& b, const Node& node) { return putAlong(b, node, node.input(2), /*accumulates=*/false); }

Values addAlong(Builder& b, const Node& node) {
    const double alpha = node.attrs.number("alpha");
    return putAlong(b, node, alpha == 1 ? node.input(2) : withScalar(b, kMul, node.input(2), alpha),
                    /*accumulates=*/true);
}

Values reduceAlong(Builder& b, const Node& node) {
    const Value self = withAnAxis(b, node.input(0)), source = withAnAxis(b, node.input(2));
    Shape line(b.type(self).rank(), 1);
    line[normalAxis(node.attrs.integer("dim"), b.type(self).rank())] = b.type(node.input(1)).count();
    const Value index = b.add(kExpand, {view(b, node.input(1), line)}, {{"size", b.shape(source)}});
    return {view(b, b.add(kScatterReduce, {self, index, source}, node.attrs), b.shape(node.input(0)))};
}

Values scatterWith(Builder& b, const Node& node) {
    const std::string reduction = node.attrs.text("reduce") == "add" ? "sum" : "prod";
    return b.addAll(kScatterReduce, node.inputs, node.attrs.with("reduce", reduction));
}

Value flattened(Builder& b, Value value) { return view(b, value, {b.type(value).count()}); }

Values putFlat(Builder& b, const Node& node) {
    const Values operands{flattened(b, node.input(0)), flattened(b, node.input(1)), flattened(b, node.input(2))};
    return {view(b, b.add(kIndexPut, operands, node.attrs), b.shape(node.input(0)))};
}

/// The nth element that the mask picks takes the source's nth.
Values scatterByMask(Builder& b, const Node& node) {
    const Shape shape = kernels::broadcastShape(b.shape(node.input(0)), b.shape(node.input(1)));
    const Value mask = b.add(kExpand, {node.input(1)}, {{"size", shape}});
    const Value counts = b.add(kCumsum, {castTo(b, flattened(b, mask), DType::I64)}, {{"dim", int64_t{0}}});
    const Value positions = b.add(kClamp, {withScalar(b, kSub, counts, 1)}, {{"min", int64_t{0}}});
    const Value picked = b.add(kIndexSelect, {flattened(b, node.input(2)), positions}, {{"dim", int64_t{0}}});
    return b.addAll(kWhere, {mask, view(b, picked, shape), node.input(0)});
}

Values takeAlong(Builder& b, const Node& node) {
    if (!node.attrs.has("dim")) return b.addAll(kIndex, {flattened(b, node.input(0)), flattened(b, node.input(1))});
    const int64_t axis = normalAxis(node.attrs.integer("dim"), b.type(node.input(0)).rank());
    const auto spread = [&](Value value, Value other) {
        Shape shape = b.shape(other);
        if (std::ssize(shape) <= axis) reject("its operands have different ranks");
        shape[axis] = 1;
        return b.add(kExpand, {value}, {{"size", kernels::broadcastShape(b.shape(value), shape)}});
    };
    const auto size = static_cast<double>(b.shape(node.input(0))[axis]);
    const Value positions = withScalar(b, kRemainder, spread(node.input(1), node.input(0)), size);
    return b.addAll(kGather, {spread(node.input(0), node.input(1)), positions}, {{"dim", axis}});
}

Values differences(Builder& b, const Node& node) {
    const int64_t axis = node.attrs.integer("dim"), times = node.attrs.integer("n");
    if (times == 0) return b.addAll(kClone, {node.input(0)});
    Values parts{node.input(1), node.input(0), node.input(2)};
    std::erase(parts, Value{});
    Value x = parts.size() == 1 ? parts[0] : b.add(kCat, parts, {{"dim", axis}});
    for (int64_t done = 0; done < times && b.type(x).size(axis) > 0; ++done) {
        const int64_t count = b.type(x).size(axis) - 1;
        x = b.add(b.type(x).dtype == DType::Bool ? kLogicalXor : kSub,
                  {slice(b, x, axis, 1, count), slice(b, x, axis, 0, count)});
    }
    return {x};
}

const OpDef kScatteringRows[] = {
    alias("aten.index_copy.default", "self index source | dim", copyAlong),
    alias("aten.index_fill.int_Scalar", "self index value | dim", copyAlong),
    alias("aten.index_fill.int_Tensor", "self index value | dim", copyAlong),
    alias("aten.index_add.default", "self index source | dim alpha=1", addAlong),
    alias("aten.index_reduce.default", "self index source | dim reduce include_self=true", reduceAlong),
    alias("aten.scatter.reduce", "self index src | dim reduce", scatterWith),
    alias("aten.scatter.value_reduce", "self index value | dim reduce", scatterWith),
    alias("aten.put.default", "self index source | accumulate=false", putFlat),
    alias("aten.take.default", "self index",
          [](Builder& b, const Node& node) { return b.addAll(kIndex, {flattened(b, node.input(0)), node.input(1)}); }),
    composite("aten.take_along_dim.default", "self indices | dim=none", takeAlong),
    composite("aten.masked_scatter.default", "self mask source", scatterByMask),
    composite("aten.diff.default", "self prepend? append? | n=1 dim=-1", differences),
};

} // namespace
} // namespace dg::edge

dg::ops::OpList dg::ops::scatteringOps() { return listOf(edge::kScatteringRows); }
