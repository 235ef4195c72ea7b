#include "engine/kernels/movement.h"
#include "engine/kernels/quantize.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/targets/arm/building_blocks.h"
#include "engine/targets/arm/emitters.h"

namespace dg::arm {
namespace {

Value moved(Lowering& out, const Site& site, size_t operand = 0) {
    return atResultScale(out, site, out.operand(site, operand), site.quant(operand));
}

/// Keeps every `step`-th element, by making the steps rows and taking their first column.
Value everyNth(Lowering& out, Value value, int64_t axis, const edge::SliceRange& range) {
    Shape shape = out.shape(value);
    const int64_t available = std::min(shape[axis] - range.start, range.count * range.step);
    const int64_t before = elementCount({shape.begin(), shape.begin() + axis}),
                  after = elementCount({shape.begin() + axis + 1, shape.end()});
    value = out.reshaped(sliced(out, value, axis, range.start, available), {before, available, after});
    value = padded(out, value, {0, 0, 0}, {0, range.count * range.step - available, 0}, 0);
    shape[axis] = range.count;
    return out.reshaped(sliced(out, out.reshaped(value, {before, range.count, range.step, after}), 2, 0, 1), shape);
}

} // namespace

Value emitView(Lowering& out, const Site& site) {
    return out.reshaped(moved(out, site), inLayout(site, site.node.type().shape));
}

Value emitPermute(Lowering& out, const Site& site) {
    return out.transposed(moved(out, site), kernels::checkedOrder(site.attrs().ints("dims"), site.type(0).rank()));
}

Value emitCat(Lowering& out, const Site& site) {
    Values parts;
    for (size_t i = 0; site.has(i); ++i) parts.push_back(moved(out, site, i));
    return joined(out, parts, axisInLayout(site.attrs().integer("dim"), site.type(0).rank(), site.channelsLast()));
}

Value emitSlice(Lowering& out, const Site& site) {
    const edge::SliceRange range = edge::sliceRange(site.attrs(), site.type(0));
    const int64_t axis = axisInLayout(range.axis, site.type(0).rank(), site.channelsLast());
    if (range.step > 1 && range.count > 1) return everyNth(out, moved(out, site), axis, range);
    return out.reshaped(sliced(out, moved(out, site), axis, range.start, range.count),
                        inLayout(site, site.node.type().shape));
}

Value emitPad(Lowering& out, const Site& site) {
    const edge::Padding padding = edge::padAmounts(site.attrs(), site.type(0).rank());
    Ints before = inLayout(site, padding.before), after = inLayout(site, padding.after), start = before;
    for (size_t axis = 0; axis < start.size(); ++axis) {
        start[axis] = std::max<int64_t>(-before[axis], 0);
        before[axis] = std::max<int64_t>(before[axis], 0);
        after[axis] = std::max<int64_t>(after[axis], 0);
    }
    const double value = site.attrs().number("value");
    const double fill = site.cluster() ? static_cast<double>(kernels::quantize(value, *site.resultQuant())) : value;
    return cropped(out, padded(out, moved(out, site), before, after, fill), start,
                   inLayout(site, site.node.type().shape));
}

Value emitExpand(Lowering& out, const Site& site) {
    Shape raised = site.shape(0);
    raised.insert(raised.begin(), site.node.type().rank() - std::ssize(raised), 1);
    return tiledTo(out, out.reshaped(moved(out, site), raised), site.node.type().shape);
}

Value emitFlip(Lowering& out, const Site& site) {
    Value value = moved(out, site);
    for (const int64_t axis : site.attrs().ints("dims"))
        value =
            out.add(tosa::kReverse, {value}, {{"axis", axisInLayout(axis, site.type(0).rank(), site.channelsLast())}});
    return value;
}

} // namespace dg::arm
