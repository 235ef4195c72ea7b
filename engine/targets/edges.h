#pragma once

#include "engine/targets/lowering.h"
#include "engine/targets/target.h"

// Cheaper ways for the firmware to pass inputs and outputs.
namespace dg {

constexpr const char *kChannelsLastInput = "channels-last-input", *kChannelsLastOutput = "channels-last-output",
                     *kIntegerIo = "integer-io", *kUnsignedIo = "uint8-io";

/// Which of a partition's operands and results a pass is about.
enum class Borders { All, ModelInputs, ModelOutputs };

/// The model's input that only this operand of a call comes from, through its Q and any permute. Else null.
const Node* inputBehind(const Graph& program, const Uses& uses, Value operand);
/// The DQ that is all that reads this result of a call, past any permute, if it is only returned. Else null.
const Node* outputAfter(const Uses& uses, Value result);

/// Moves the transposes at these borders out of the partitions.
Pass hoistLayoutChanges(const Dialect& dialect, Borders borders);

/// `dialect` is null where no partition has transposes of its own.
std::vector<Remedy> edgeRemedies(const Dialect* dialect);
/// `pass` makes the partitions take and give unsigned codes.
Remedy unsignedEdges(Pass pass);

/// Whether the program then has the same scales.
bool keepsScales(std::string_view remedy);

} // namespace dg
