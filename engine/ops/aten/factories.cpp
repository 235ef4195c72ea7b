// ATen ops that make a constant.

#include "engine/kernels/movement.h"
#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

#include <cmath>
#include <numbers>

namespace dg::edge {
namespace {

DType dtypeOr(const Attrs& attrs, DType usual) { return attrs.has("dtype") ? attrs.dtype("dtype") : usual; }

DType dtypeOfNumber(const AttrValue& number) {
    if (std::holds_alternative<bool>(number)) return DType::Bool;
    return std::holds_alternative<int64_t>(number) ? DType::I64 : DType::F32;
}

/// The shape is `size` or else the operand's; the dtype is `dtype`, or else the operand's, or else the value's.
Decompose filled(std::optional<double> fixed = std::nullopt) {
    return [=](Builder& b, const Node& node) {
        const Attrs& attrs = node.attrs;
        const char* name = attrs.has("s") ? "s" : "fill_value";
        const DType usual = fixed || attrs.has("s") ? DType::F32 : dtypeOfNumber(*attrs.find(name));
        const DType dtype = dtypeOr(attrs, node.input(0) ? b.type(node.input(0)).dtype : usual);
        const Shape shape = attrs.has("size") ? attrs.ints("size") : (node.input(0) ? b.shape(node.input(0)) : Shape{});
        const Tensor element = Tensor::of({dtype, {}}, {fixed ? *fixed : attrs.number(name)});
        elementCount(shape);
        return Values{b.constant(Tensor::lazy({dtype, shape}, [=] { return kernels::broadcast(element, shape); }))};
    };
}

Values arange(Builder& b, const Node& node) {
    const Attrs& attrs = node.attrs;
    const double start = attrs.number("start"), step = attrs.number("step"),
                 count = std::ceil((attrs.number("end") - start) / step);
    if (!(count >= 0 && count <= static_cast<double>(kMaxElements))) reject("the range has {} elements", count);
    DType usual = DType::I64;
    for (const char* name : {"start", "end", "step"}) usual = std::max(usual, dtypeOfNumber(*attrs.find(name)));
    const Type type{dtypeOr(attrs, usual), {static_cast<int64_t>(count)}};
    return {generated(b, type, [=](int64_t i) { return start + step * static_cast<double>(i); })};
}

Values linspace(Builder& b, const Node& node) {
    const double start = node.attrs.number("start"), width = node.attrs.number("end") - start;
    const Type type{dtypeOr(node.attrs, DType::F32), {node.attrs.integer("steps")}};
    const auto gaps = static_cast<double>(std::max<int64_t>(type.count() - 1, 1));
    return {generated(b, type, [=](int64_t i) { return start + width * static_cast<double>(i) / gaps; })};
}

Values eye(Builder& b, const Node& node) {
    const int64_t rows = node.attrs.integer("n"), columns = node.attrs.has("m") ? node.attrs.integer("m") : rows;
    return {generated(b, {dtypeOr(node.attrs, DType::F32), {rows, columns}},
                      [=](int64_t i) { return i / columns == i % columns; })};
}

/// A sum of cosines, with these weights.
Decompose cosineWindow(double constant, double first, double second) {
    return [=](Builder& b, const Node& node) {
        const int64_t length = node.attrs.integer("window_length");
        const auto period = static_cast<double>(node.attrs.flag("periodic") ? length : length - 1);
        return Values{generated(b, {dtypeOr(node.attrs, DType::F32), {length}}, [=](int64_t i) {
            const double angle = 2 * std::numbers::pi * static_cast<double>(i) / period;
            return length == 1 ? 1 : constant - first * std::cos(angle) + second * std::cos(2 * angle);
        })};
    };
}

constexpr const char* kWindowSchema = "| window_length periodic=true dtype=none";

const OpDef kFactoryRows[] = {
    alias("aten.hann_window.default", kWindowSchema, cosineWindow(0.5, 0.5, 0)),
    alias("aten.hann_window.periodic", kWindowSchema, cosineWindow(0.5, 0.5, 0)),
    alias("aten.hamming_window.default", kWindowSchema, cosineWindow(0.54, 0.46, 0)),
    alias("aten.hamming_window.periodic", kWindowSchema, cosineWindow(0.54, 0.46, 0)),
    alias("aten.blackman_window.default", kWindowSchema, cosineWindow(0.42, 0.5, 0.08)),
    alias("aten.blackman_window.periodic", kWindowSchema, cosineWindow(0.42, 0.5, 0.08)),
    alias("aten.full.default", "| size fill_value dtype=none", filled()),
    alias("aten.full_like.default", "self | fill_value dtype=none", filled()),
    alias("aten.new_full.default", "self | size fill_value dtype=none", filled()),
    alias("aten.scalar_tensor.default", "| s dtype=none", filled()),
    alias("aten.zeros.default", "| size dtype=none", filled(0)),
    alias("aten.zeros_like.default", "self | dtype=none", filled(0)),
    alias("aten.zero.default", "self", filled(0)),
    alias("aten.new_zeros.default", "self | size dtype=none", filled(0)),
    alias("aten.ones.default", "| size dtype=none", filled(1)),
    alias("aten.ones_like.default", "self | dtype=none", filled(1)),
    alias("aten.new_ones.default", "self | size dtype=none", filled(1)),
    alias("aten.arange.default", "| start=0 end step=1 dtype=none", arange),
    alias("aten.arange.start", "| start end step=1 dtype=none", arange),
    alias("aten.arange.start_step", "| start end step=1 dtype=none", arange),
    alias("aten.empty.memory_format", "| size dtype=none", filled(0)),
    alias("aten.empty_strided.default", "| size stride dtype=none", filled(0)),
    alias("aten.empty_like.default", "self | dtype=none", filled(0)),
    alias("aten.new_empty.default", "self | size dtype=none", filled(0)),
    alias("aten.linspace.default", "| start end steps dtype=none", linspace),
    alias("aten.eye.default", "| n dtype=none", eye),
    alias("aten.eye.m", "| n m dtype=none", eye),
};

} // namespace
} // namespace dg::edge

dg::ops::OpList dg::ops::factoryOps() { return listOf(edge::kFactoryRows); }
