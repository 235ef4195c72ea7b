#pragma once

#include "engine/ir/op.h"
#include "engine/kernels/elementwise.h"
#include "engine/ops/precision.h"

// Factories for ops that are one function of each element.
namespace dg::edge {

/// The broadcast shape, and PyTorch's promoted dtype.
Type promotedType(const Type& a, const Type& b);

inline Types inferBinary(const Operands& in) { return {promotedType(in[0], in[1])}; }

/// Both operands in the type that the op computes in: the result's if that is a float, or else their promoted one.
/// With `exactNumber`, a second operand without axes is not rounded to a 16-bit float.
Tensors promotedOperands(const Call& call, bool exactNumber = false);

template <class Function> Tensors combine(const Call& call, Function function, bool exactNumber = false) {
    const Tensors operands = promotedOperands(call, exactNumber);
    return {kernels::inWorkingType(operands[0].dtype(), [&]<class T>(T) {
        return kernels::zip<T>(operands[0], operands[1], call.type(), function);
    })};
}

template <class Function>
OpDef binaryOp(std::string_view name, Function function, OpDef::Infer infer = inferBinary,
               const char* schema = "self other") {
    return {name, schema, Elementwise, std::move(infer),
            [function, exactNumber = takesExactNumber(name)](const Call& call) {
                return combine(call, function, exactNumber);
            }};
}

} // namespace dg::edge
