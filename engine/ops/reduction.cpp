#include "engine/kernels/rows.h"
#include "engine/ops/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

#include <cmath>

namespace dg::edge {
namespace {

Type reducedType(const Operands& in, DType usual) {
    return {in.attrs.has("dtype") ? in.attrs.dtype("dtype") : usual,
            kernels::reducedShape(in[0].shape, reducedAxes(in.attrs, in[0].rank()), in.attrs.flag("keepdim"))};
}

template <class Function> OpDef::Eval reducing(Function function) {
    return [=](const Call& call) {
        const Ints axes = reducedAxes(call.attrs, call[0].type().rank());
        return Tensors{kernels::inWorkingType(
            call.type().dtype, [&]<class T>(T) { return kernels::reduce<T>(call[0], axes, call.type(), function); })};
    };
}

using kernels::kBefore;

Types inferAmax(const Operands& in) {
    if (in[0].count() == 0) reject("an empty tensor has no largest element");
    return {reducedType(in, in[0].dtype)};
}

Types inferSort(const Operands& in) {
    normalAxis(in.attrs.integer("dim"), in[0].rank());
    return {in[0], {DType::I64, in[0].shape}};
}

Tensors evalSort(const Call& call) {
    const Ints axes{normalAxis(call.attrs.integer("dim"), call.type().rank())};
    const bool descending = call.attrs.flag("descending");
    const auto sorted = [&](bool positions) {
        return kernels::inWorkingType(isFloat(call.type().dtype) ? DType::F64 : DType::I64, [&]<class T>(T) {
            return kernels::mapRows<T>(call[0], axes, call.outputs[positions], [&](auto row, auto out) {
                Ints order = kernels::identityOrder(std::ssize(row));
                std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
                    return descending ? kBefore(row[b], row[a]) : kBefore(row[a], row[b]);
                });
                for (size_t i = 0; i < row.size(); ++i) out[i] = positions ? static_cast<T>(order[i]) : row[order[i]];
            });
        });
    };
    return {sorted(false), call.wantsAllResults ? sorted(true) : Tensor()};
}

} // namespace

Ints reducedAxes(const Attrs& attrs, int64_t rank) {
    return kernels::reducedAxes(attrs.has("dim") ? attrs.ints("dim") : Ints{}, rank);
}

const OpDef kMean{
    "aten.mean.dim", "self | dim=none keepdim=false dtype=none", 0,
    [](const Operands& in) { return Types{reducedType(in, ops::floatOperand(in, 0).dtype)}; },
    reducing([](auto row) { return static_cast<double>(kernels::sumOf(row)) / static_cast<double>(row.size()); })};
const OpDef kSum{
    "aten.sum.dim_IntList", "self | dim=none keepdim=false dtype=none", 0,
    [](const Operands& in) { return Types{reducedType(in, isFloat(in[0].dtype) ? in[0].dtype : DType::I64)}; },
    reducing([](auto row) { return kernels::sumOf(row); })};
const OpDef kAmax{"aten.amax.default", "self | dim=[] keepdim=false", 0, inferAmax,
                  reducing([](auto row) { return kernels::largestOf(row); })};
const OpDef kSort{"aten.sort.default", "self | dim=-1 descending=false", 0, inferSort, evalSort};

} // namespace dg::edge

dg::ops::OpList dg::ops::reductionOps() {
    using namespace edge;
    return {&kMean, &kSum, &kAmax, &kSort};
}
