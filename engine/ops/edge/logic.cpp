#include "engine/ops/edge/edge.h"
#include "engine/ops/elementwise_ops.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

namespace dg::edge {
namespace {

template <class Function> OpDef testOp(std::string_view name, Function function) {
    return binaryOp(name, function,
                    [](const Operands& in) { return Types{{DType::Bool, promotedType(in[0], in[1]).shape}}; });
}

template <class Function> OpDef comparisonOp(std::string_view name, Function function) {
    OpDef op = testOp(name, function);
    op.traits |= Compares;
    return op;
}

template <class Function> OpDef bitwiseOp(std::string_view name, Function function) {
    const auto infer = [](const Operands& in) {
        if (isFloat(in[0].dtype) || isFloat(in[1].dtype)) reject("it takes only integers and bools");
        return inferBinary(in);
    };
    return {name, "self other", Elementwise, infer, [=](const Call& call) {
                const Tensors operands = promotedOperands(call);
                return Tensors{kernels::zip<int64_t>(operands[0], operands[1], call.type(), function)};
            }};
}

Types inferWhere(const Operands& in) {
    const Type values = promotedType(in[1], in[2]);
    return {values.withShape(kernels::broadcastShape(in[0].shape, values.shape))};
}

Tensors evalWhere(const Call& call) {
    const Type& type = call.type();
    const Tensor condition = kernels::broadcast(call[0].to(DType::Bool), type.shape);
    return {kernels::inWorkingType(type.dtype, [&]<class T>(T) {
        const auto spread = [&](const Tensor& values) {
            return kernels::broadcast(values.to(kernels::dtypeOf<T>()), type.shape);
        };
        const Tensor first = spread(call[1]), second = spread(call[2]);
        return kernels::generate<T>(type, [holds = condition.bytes(), a = first.values<T>(),
                                           b = second.values<T>()](int64_t i) { return holds[i] ? a[i] : b[i]; });
    })};
}

Tensors evalBitwiseNot(const Call& call) {
    const int64_t mask = call.type().dtype == DType::Bool ? 1 : -1;
    return {kernels::map<int64_t>(call[0], call.type(), [=](int64_t x) { return x ^ mask; })};
}

} // namespace

const OpDef kEqual = comparisonOp("aten.eq.Tensor", std::equal_to());
const OpDef kNotEqual = comparisonOp("aten.ne.Tensor", std::not_equal_to());
const OpDef kLess = comparisonOp("aten.lt.Tensor", std::less());
const OpDef kLessEqual = comparisonOp("aten.le.Tensor", std::less_equal());
const OpDef kGreater = comparisonOp("aten.gt.Tensor", std::greater());
const OpDef kGreaterEqual = comparisonOp("aten.ge.Tensor", std::greater_equal());
const OpDef kLogicalAnd = testOp("aten.logical_and.default", [](auto a, auto b) { return a != 0 && b != 0; });
const OpDef kLogicalOr = testOp("aten.logical_or.default", [](auto a, auto b) { return a != 0 || b != 0; });
const OpDef kLogicalXor = testOp("aten.logical_xor.default", [](auto a, auto b) { return (a != 0) != (b != 0); });
const OpDef kLogicalNot{"aten.logical_not.default", "self", Elementwise,
                        [](const Operands& in) { return Types{{DType::Bool, in[0].shape}}; },
                        [](const Call& call) {
                            return Tensors{kernels::map<double>(call[0], call.type(), [](double x) { return x == 0; })};
                        }};
const OpDef kBitwiseAnd = bitwiseOp("aten.bitwise_and.Tensor", std::bit_and());
const OpDef kBitwiseOr = bitwiseOp("aten.bitwise_or.Tensor", std::bit_or());
const OpDef kBitwiseXor = bitwiseOp("aten.bitwise_xor.Tensor", std::bit_xor());
// As in PyTorch, a negative amount shifts all the bits out.
const OpDef kShiftLeft =
    bitwiseOp("aten.bitwise_left_shift.Tensor", [](int64_t a, int64_t b) { return b < 0 || b > 63 ? 0 : a << b; });
const OpDef kShiftRight =
    bitwiseOp("aten.bitwise_right_shift.Tensor", [](int64_t a, int64_t b) { return a >> (b < 0 || b > 63 ? 63 : b); });
const OpDef kBitwiseNot{"aten.bitwise_not.default", "self", Elementwise, ops::likeFirst, evalBitwiseNot};

const OpDef kWhere{"aten.where.self", "condition self other", Elementwise, inferWhere, evalWhere};

} // namespace dg::edge

dg::ops::OpList dg::ops::logicOps() {
    using namespace edge;
    return {&kEqual,      &kNotEqual,   &kLess,       &kLessEqual,  &kGreater,    &kGreaterEqual,
            &kLogicalAnd, &kLogicalOr,  &kLogicalXor, &kLogicalNot, &kBitwiseAnd, &kBitwiseOr,
            &kBitwiseXor, &kBitwiseNot, &kWhere,      &kShiftLeft,  &kShiftRight};
}
