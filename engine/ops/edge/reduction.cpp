#include "engine/kernels/rows.h"
#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

#include <cmath>
#include <numeric>

namespace dg::edge {
namespace {

Type reducedType(const Operands& in, DType usual) {
    return {in.attrs.has("dtype") ? in.attrs.dtype("dtype") : usual,
            kernels::reducedShape(in[0].shape, reducedAxes(in.attrs, in[0].rank()), in.attrs.flag("keepdim"))};
}

template <class Function> OpDef::Eval reducing(Function function) {
    return [=](const Call& call) {
        const Ints axes = reducedAxes(call.attrs, call[0].type().rank());
        const Tensor operand = call[0].to(call.type().dtype);
        return Tensors{kernels::inWorkingType(
            call.type().dtype, [&]<class T>(T) { return kernels::reduce<T>(operand, axes, call.type(), function); })};
    };
}

using kernels::kBefore;

Types inferTotal(const Operands& in) { return {reducedType(in, isFloat(in[0].dtype) ? in[0].dtype : DType::I64)}; }

Types inferMean(const Operands& in) {
    const Type type = reducedType(in, in[0].dtype);
    if (!isFloat(type.dtype)) reject("a mean cannot be {}", toString(type.dtype));
    return {type};
}

Types inferAmax(const Operands& in) {
    if (in[0].count() == 0) reject("an empty tensor has no largest element");
    return {reducedType(in, in[0].dtype)};
}

using kernels::smallestIn;

template <class Find> OpDef positionOp(std::string_view name, Find find) {
    const auto infer = [](const Operands& in) { return Types{{DType::I64, inferAmax(in)[0].shape}}; };
    return {name, "self | dim=none keepdim=false", 0, infer, [=](const Call& call) {
                return Tensors{kernels::reduce<double>(call[0], reducedAxes(call.attrs, call[0].type().rank()),
                                                       call.type(), [=](auto row) { return find(row) - row.begin(); })};
            }};
}

template <class Test> OpDef truthOp(std::string_view name, Test test) {
    return {
        name, "self | dim=none keepdim=false", 0,
        [](const Operands& in) { return Types{reducedType(in, in[0].dtype == DType::U8 ? DType::U8 : DType::Bool)}; },
        [=](const Call& call) { return reducing(test)({call.attrs, {call[0].to(DType::Bool)}, call.outputs}); }};
}

Types inferCumsum(const Operands& in) {
    normalAxis(in.attrs.integer("dim"), in[0].rank());
    return {{in.attrs.has("dtype") ? in.attrs.dtype("dtype") : (isFloat(in[0].dtype) ? in[0].dtype : DType::I64),
             in[0].shape}};
}

Tensors evalCumsum(const Call& call) {
    const Ints axes{normalAxis(call.attrs.integer("dim"), call.type().rank())};
    return {kernels::inWorkingType(isFloat(call.type().dtype) ? DType::F64 : DType::I64, [&]<class T>(T) {
        return kernels::mapRows<T>(call[0].to(call.type().dtype), axes, call.type(),
                                   [](auto row, auto out) { std::partial_sum(row.begin(), row.end(), out.begin()); });
    })};
}

Values topK(Builder& b, const Node& node) {
    const int64_t axis = node.attrs.integer("dim");
    Values results = b.addAll(kSort, node.inputs, {{"dim", axis}, {"descending", node.attrs.flag("largest")}});
    for (Value& result : results) result = slice(b, result, axis, 0, node.attrs.integer("k"));
    return results;
}

OpDef extremeOp(std::string_view name, const OpDef& value, const OpDef& position) {
    return {.name = name, .schema = "self | dim keepdim=false", .decompose = [&](Builder& b, const Node& node) {
                return Values{b.add(value, node.inputs, node.attrs), b.add(position, node.inputs, node.attrs)};
            }};
}

constexpr auto kAny = [](auto row) { return std::ranges::count(row, 0) < std::ssize(row); };
constexpr auto kAll = [](auto row) { return std::ranges::count(row, 0) == 0; };

const OpDef kOtherReductionOps[] = {
    undivided("aten.topk.default", "self | k dim=-1 largest=true sorted=true", topK),
    extremeOp("aten.max.dim", kAmax, kArgmax),
    extremeOp("aten.min.dim", kAmin, kArgmin),
};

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
    return {sorted(/*positions=*/false), call.wantsAllResults ? sorted(/*positions=*/true) : Tensor()};
}

} // namespace

Ints reducedAxes(const Attrs& attrs, int64_t rank) {
    return kernels::reducedAxes(attrs.has("dim") ? attrs.ints("dim") : Ints{}, rank);
}

Value keepingAxes(Builder& builder, const OpDef& reduction, Value value, const Ints& axes) {
    return builder.add(reduction, {value}, {{"dim", axes}, {"keepdim", true}});
}

const OpDef kMean{"aten.mean.dim", "self | dim=none keepdim=false dtype=none", 0, inferMean, reducing([](auto row) {
                      return static_cast<double>(kernels::sumOf(row)) / static_cast<double>(row.size());
                  })};
const OpDef kSum{"aten.sum.dim_IntList", "self | dim=none keepdim=false dtype=none", 0, inferTotal,
                 reducing([](auto row) { return kernels::sumOf(row); })};
const OpDef kAmax{"aten.amax.default", "self | dim=[] keepdim=false", 0, inferAmax,
                  reducing([](auto row) { return kernels::largestOf(row); })};
const OpDef kAmin{"aten.amin.default", "self | dim=[] keepdim=false", 0, inferAmax,
                  reducing([](auto row) { return *smallestIn(row); })};
const OpDef kArgmax =
    positionOp("aten.argmax.default", [](auto row) { return std::ranges::max_element(row, kBefore); });
const OpDef kNarrowArgmax{
    .name = "aten.argmax.int32", .schema = kArgmax.schema, .decompose = [](Builder& b, const Node& node) {
        return b.addAll(kCast, {b.add(kArgmax, node.inputs, node.attrs)}, {{"dtype", DType::I32}});
    }};
const OpDef kArgmin = positionOp("aten.argmin.default", [](auto row) { return smallestIn(row); });
const OpDef kAnyAlong = truthOp("aten.any.dim", kAny), kAnyOfAll = truthOp("aten.any.default", kAny);
const OpDef kAllAlong = truthOp("aten.all.dim", kAll), kAllOfAll = truthOp("aten.all.default", kAll);
const OpDef kProd{"aten.prod.dim_int", "self | dim=none keepdim=false dtype=none", 0, inferTotal,
                  reducing([](auto row) {
                      return std::reduce(row.begin(), row.end(), kernels::sumOf(row.first(0)) + 1, std::multiplies());
                  })};
const OpDef kCumsum{"aten.cumsum.default", "self | dim dtype=none", 0, inferCumsum, evalCumsum};
const OpDef kSort{"aten.sort.default", "self | dim=-1 descending=false", 0, inferSort, evalSort};

} // namespace dg::edge

dg::ops::OpList dg::ops::reductionOps() {
    using namespace edge;
    return listOf(kOtherReductionOps, {&kMean, &kSum, &kAmax, &kAmin, &kArgmax, &kArgmin, &kSort, &kAnyAlong,
                                       &kAnyOfAll, &kAllAlong, &kAllOfAll, &kProd, &kCumsum, &kNarrowArgmax});
}
