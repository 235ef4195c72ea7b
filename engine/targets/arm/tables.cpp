// Functions as TOSA tables. For 16-bit codes a table has 513 entries, and interpolates between them.
#include "engine/kernels/quantize.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/simulate/interpreter.h"
#include "engine/targets/arm/building_blocks.h"

#include <cmath>

namespace dg::arm {
namespace {

constexpr int64_t kEntries = 513, kCodesPerEntry = 128, kLargestZoom = 128;
/// A table's result has seven more bits than its entries.
constexpr double kFineness = 128;

Ints codesFrom(int64_t first, int64_t step, int64_t count) {
    Ints codes(count);
    for (int64_t i = 0; i < count; ++i) codes[i] = first + i * step;
    return codes;
}

Tensor functionAt(const OpView& op, const Ints& codes) {
    Node function = op.node;
    function.outputs = {{DType::F32, {std::ssize(codes)}}};
    return evaluate(function, {kernels::dequantize(Tensor::ofInts(DType::I32, codes), *op.quant(0))}).front();
}

Ints tabulate(const OpView& op, const Ints& codes) {
    return kernels::quantize(functionAt(op, codes), *op.resultQuant()).ints();
}

/// The slope between two entries must fit 16 bits too, which a pole breaks.
bool isSteep(const Ints& table) {
    return std::ranges::adjacent_find(table, [](int64_t a, int64_t b) { return std::abs(b - a) > INT16_MAX; }) !=
           table.end();
}

Value interpolated(Builder& out, Value codes, const Ints& table) {
    return out.add(tosa::kTable, {codes, out.constant(Tensor::ofInts(DType::I16, table))});
}

/// In codes of the result, half-way between entries.
double interpolationError(const OpView& op) {
    const Floats values = functionAt(op, codesFrom(INT16_MIN, kCodesPerEntry / 2, 2 * kEntries - 1)).doubles();
    double largest = 0;
    for (size_t i = 1; i < values.size(); i += 2)
        largest = std::max(largest, std::fabs((values[i - 1] + values[i + 1]) / 2 - values[i]));
    return largest / op.resultQuant()->scale();
}

/// A function that bends only near zero: it is `slope` × ReLU, plus a rest that is constant further out. Outliers give
/// a GELU's operand a range of which that part is a small share, so the table is spent on it alone.
struct Bend {
    /// What is left of the function at these codes of the operand, in codes of the result.
    Floats restAt(const OpView& op, const Ints& codes) const {
        Floats rest = functionAt(op, codes).doubles();
        for (size_t i = 0; i < rest.size(); ++i)
            rest[i] = rest[i] / op.resultQuant()->scale() - slope * static_cast<double>(std::max<int64_t>(codes[i], 0));
        return rest;
    }

    Floats entries(const OpView& op) const {
        return restAt(op, codesFrom(INT16_MIN / zoom, kCodesPerEntry / zoom, kEntries));
    }

    bool holds(const OpView& op) const {
        const Floats inside = entries(op);
        const Ints codes = codesFrom(INT16_MIN, kCodesPerEntry, kEntries);
        const Floats everywhere = restAt(op, codes);
        for (size_t i = 0; i < codes.size(); ++i) {
            const double edge = codes[i] < 0 ? inside.front() : inside.back();
            if (std::abs(codes[i]) * zoom > INT16_MAX && !(std::fabs(everywhere[i] - edge) <= 1)) return false;
        }
        return std::ranges::all_of(inside, [](double entry) { return std::fabs(entry) <= 1 << 15; });
    }

    /// In codes of the result for each of the operand.
    double slope = 0;
    int64_t zoom = 1;
};

std::optional<Bend> bendOf(const OpView& op) {
    const double unitSlope = double{op.quant(0)->scale()} / op.resultQuant()->scale();
    for (int64_t zoom = kLargestZoom; zoom > 1; zoom /= 2) {
        if (const Bend flat{0, zoom}; flat.holds(op)) return flat;
        // A larger slope would overflow the sum.
        if (const Bend rising{unitSlope, zoom}; unitSlope <= 256 && rising.holds(op)) return rising;
    }
    return std::nullopt;
}

Value lookUpBend(Builder& out, const OpView& op, Value codes, const Bend& bend) {
    Ints table;
    for (const double entry : bend.entries(op))
        table.push_back(std::clamp<int64_t>(std::llround(entry), -INT16_MAX, INT16_MAX));
    Value wide = interpolated(out, rescale(out, codes, {static_cast<double>(bend.zoom)}, 0, DType::I16, 0), table);
    if (bend.slope != 0) {
        const Value positive = clamped(out, codes, {0, INFINITY}, op.quant(0));
        wide = out.add(tosa::kAdd, {wide, rescale(out, positive, {bend.slope * kFineness}, 0, DType::I32, 0)});
    }
    return rescale(out, wide, {1 / kFineness}, 0, DType::I16, 0);
}

Value lookUpWide(Lowering& out, const OpView& op) {
    Ints table = tabulate(op, codesFrom(INT16_MIN, kCodesPerEntry, kEntries));
    const bool steep = isSteep(table);
    if (!steep && interpolationError(op) > 1)
        if (const std::optional<Bend> bend = bendOf(op)) return lookUpBend(out, op, out.operand(op, 0), *bend);
    for (int64_t& entry : table) entry /= steep ? 2 : 1;
    return rescale(out, interpolated(out, out.operand(op, 0), table), {(steep ? 2 : 1) / kFineness}, 0, DType::I16, 0);
}

} // namespace

Value lookUp(Lowering& out, const OpView& op) {
    if (op.quant(0)->dtype == DType::I16) return lookUpWide(out, op);
    const Tensor table = Tensor::ofInts(DType::I8, tabulate(op, codesFrom(INT8_MIN, 1, 256)));
    return out.add(tosa::kTable, {out.operand(op, 0), out.constant(table)});
}

} // namespace dg::arm
