#pragma once

#include "engine/ir/op.h"
#include "engine/kernels/elementwise.h"

// Factories for ops that are one function of each element.
namespace dg::edge {

/// The broadcast shape, and PyTorch's promoted dtype.
Type promotedType(const Type& a, const Type& b);

inline Types inferBinary(const Operands& in) { return {promotedType(in[0], in[1])}; }

/// Computes in the operands' promoted type, whatever the result's is.
template <class Function> Tensors combine(const Call& call, Function function) {
    const DType common = promotedType(call[0].type(), call[1].type()).dtype;
    return {kernels::inWorkingType(isFloat(call.type().dtype) ? call.type().dtype : common, [&]<class T>(T) {
        return kernels::zip<T>(call[0], call[1], call.type(), function);
    })};
}

template <class Function>
OpDef binaryOp(std::string_view name, Function function, OpDef::Infer infer = inferBinary,
               const char* schema = "self other") {
    return {name, schema, Elementwise, std::move(infer), [=](const Call& call) { return combine(call, function); }};
}

} // namespace dg::edge
