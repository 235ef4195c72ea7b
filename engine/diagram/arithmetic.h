#pragma once

#include "engine/diagram/node_details.h"

// The integer arithmetic behind one element of a result, for teaching and debugging.
namespace dg {

/// The part of its input that one element of a convolution reads.
struct WorkedWindow {
    struct Tap {
        int64_t y, x;
        /// Absent in the padding.
        std::optional<int64_t> code;
        /// The weight is less its zero point.
        int64_t weight, product;
    };

    int64_t sumOf(int64_t channel) const;
    /// The input channel that adds the most to the sum, of either sign.
    int64_t strongestChannel() const;
    /// The taps on one input channel, row by row.
    DetailSection rowsOf(int64_t channel) const;

    /// These two are codes, with the channels last.
    Tensor input, result;
    /// Of the element in `result`.
    Ints position;
    int64_t kernelWidth = 0, zeroPoint = 0;
    /// For each input channel that is read, in the order of the kernel's rows.
    std::map<int64_t, std::vector<Tap>> taps = {};
};

/// One element of a quantized convolution or add, worked through as its exported operators compute it.
struct WorkedElement {
    DetailSection working;
    /// Its position in the exported tensor, and that tensor's size.
    int64_t element = 0, count = 0;
    /// What the working comes to, and what the simulation gives.
    int64_t code = 0, simulated = 0;
    /// Null for an add.
    std::shared_ptr<const WorkedWindow> window = nullptr;
};

/// Nothing unless `origin` was exported as such an op. Without `element`, one that is not saturated is picked.
/// `inputs` are those of the float model.
std::optional<WorkedElement> workElement(const Compilation& compilation, OriginId origin, const Tensors& inputs,
                                         std::optional<int64_t> element = std::nullopt, const Job& job = {});

} // namespace dg
