#pragma once

#include "engine/ir/op.h"
#include "engine/ir/signature.h"
#include "engine/program/delegate.h"

// Which images of a program lie channels-last in memory. A Cortex-M convolution needs that, and it turns the transpose
// beside a partition into no work at all.
namespace dg::pte {

/// For each node: whether its result does. Any node but a permute then also reads its images so.
std::vector<bool> channelsLastNodes(const Graph& program, const Signature& signature, const PlanSettings& settings);

/// Whether a permute's result has the bytes of its operand, when each lies as given.
bool permutesNoBytes(const Graph& program, const Node& permute, bool fromChannelsLast, bool toChannelsLast);
/// Such a kernel knows only row-major tensors, so it is given a channels-last one with its axes as they lie.
bool worksAlongAxis(const Node& node);

} // namespace dg::pte
