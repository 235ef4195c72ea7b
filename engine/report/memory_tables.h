#pragma once

#include "engine/report/tables.h"

// What the firmware must provide, as plain text.
namespace dg {

/// "Arena 1.2 MB · 1.1 MB live at most · constants 34 kB · scratch 150 kB"
std::string headlineOf(const MemoryUse& memory);
/// As ExecuTorch's selective build takes them.
std::string kernelListOf(const MemoryUse& memory);

/// Each input and output of a program, with the scale that it has or gets at once.
Table boundaryTable(const State& program, const DimOrders& orders);
/// The largest first.
Table blockTable(const MemoryUse& memory, size_t most);

} // namespace dg
