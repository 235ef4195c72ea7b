#pragma once

#include "engine/frontends/pt2/program.h"

#include <unordered_set>

// Which tensors an instruction overwrites. An archive holds no schemas, so this goes by names and by use.
namespace dg::pt2 {

/// "aten.relu_.default" gives "aten.relu.default", and "aten.__iand__.Tensor" gives "aten.__and__.Tensor".
std::string functionalName(std::string op);

using TensorNames = std::unordered_set<std::string>;
/// Those that an instruction reads, or that the program returns.
TensorNames usedTensors(const Program& program);

/// For an op that Delegraph does not know: the operands that it may write to, besides the `self` of an in-place op.
std::vector<std::string> tensorsWrittenBy(const Instruction& instruction, const TensorNames& used);

} // namespace dg::pt2
