#pragma once

#include "engine/ir/attrs.h"

#include <optional>

// The CPU kernels that a .pte can call.
namespace dg::pte {

/// A kernel of ExecuTorch's portable, quantized or Cortex-M library. One row serves the writer and the reader.
struct Kernel {
    struct Argument {
        /// `Plain` is a tensor, or a value that keeps its own type.
        enum class Kind { Plain, Real, Ints, Reals, Tensors, OptionalTensors, Number, Scratch };

        std::string name;
        Kind kind = Kind::Plain;
        /// For when the op has no such operand or attribute.
        AttrValue fallback;
    };

    /// "aten::add.out"
    std::string name;
    /// "aten.add.Tensor"
    std::string op;
    /// Without those that take the results.
    std::vector<Argument> arguments;
};

/// Null if there is none.
const Kernel* kernelNamed(std::string_view name);
const Kernel* kernelFor(std::string_view op);

} // namespace dg::pte
