#pragma once

#include "engine/diagram/node_details.h"

// The integer arithmetic behind one element of a result, for teaching and debugging.
namespace dg {

/// One element of a quantized convolution or add, worked through as its exported operators compute it.
struct WorkedElement {
    DetailSection working;
    /// Its position in the exported tensor, and that tensor's size.
    int64_t element = 0, count = 0;
    /// What the working comes to, and what the simulation gives.
    int64_t code = 0, simulated = 0;
};

/// Nothing unless `origin` was exported as such an op. Without `element`, one that is not saturated is picked.
/// `inputs` are those of the float model.
std::optional<WorkedElement> workElement(const Compilation& compilation, OriginId origin, const Tensors& inputs,
                                         std::optional<int64_t> element = std::nullopt, const Job& job = {});

} // namespace dg
