#pragma once

#include "engine/ir/op.h"

// The kinds of row that define an ATen op through edge ops. Its shapes and its execution follow from the row.
namespace dg::edge {

using Decompose = OpDef::Decompose;

inline OpDef row(uint32_t traits, std::string_view name, const char* schema, Decompose decompose) {
    return {.name = name, .schema = schema, .traits = traits, .decompose = std::move(decompose)};
}

/// Another name or form of an edge op. It is replaced before any other pass.
inline OpDef alias(std::string_view name, const char* schema, Decompose decompose) {
    return row(Alias, name, schema, std::move(decompose));
}

/// As `alias`, for an op whose result may be a view of its operand.
inline OpDef viewAlias(std::string_view name, const char* schema, Decompose decompose) {
    return row(Alias | MayShareMemory, name, schema, std::move(decompose));
}

/// Kept whole until the target splits it, so that a target with no pattern for it leaves all its parts in float.
inline OpDef composite(std::string_view name, const char* schema, Decompose decompose) {
    return row(0, name, schema, std::move(decompose));
}

/// Never split, as in ExecuTorch.
inline OpDef undivided(std::string_view name, const char* schema, Decompose decompose) {
    return row(StaysWhole, name, schema, std::move(decompose));
}

/// For an op whose first operand has this rank, or lacks the batch axis.
Decompose batched(int64_t rank, Decompose decompose);

} // namespace dg::edge
