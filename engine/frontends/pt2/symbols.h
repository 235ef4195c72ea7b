#pragma once

#include "engine/ir/type.h"

#include <map>
#include <optional>

// Symbolic sizes, which an archive states as SymPy's "Mul(Integer(2), Symbol('s0', positive=True))".
namespace dg::pt2 {

using Symbols = std::map<std::string, int64_t>;

/// Nothing if the expression has a symbol or a function that is not known. A condition gives 0 or 1.
std::optional<int64_t> sizeFrom(std::string_view expression, const Symbols& symbols);
std::optional<double> realFrom(std::string_view expression, const Symbols& symbols);
/// For an expression that is linear in its one symbol, sets that symbol so that it gives `size`, if any value does.
void solve(std::string_view expression, int64_t size, Symbols& symbols);

} // namespace dg::pt2
