#pragma once

#include "engine/formats/pte/pte.h"
#include "engine/report/tables.h"

namespace dg {

/// What the firmware must provide for a compilation. Rejects a program with a shape that depends on the data.
pte::Plan deploymentOf(const Compilation& compilation);

/// "Arena 1.2 MB · 1.1 MB live at most · constants 34 kB · scratch 150 kB"
std::string headlineOf(const MemoryUse& memory);
/// Nothing if the arena and the scratch fit. A budget of 0 stands for none.
std::optional<std::string> overBudget(const MemoryUse& memory, int64_t budget);
/// As ExecuTorch's selective build takes them.
std::string kernelListOf(const MemoryUse& memory);

/// Each input and output of a program, with the scale that it has or gets at once.
Table boundaryTable(const State& program, const Signature& signature);
/// The largest first.
Table blockTable(const MemoryUse& memory, size_t most);

} // namespace dg
