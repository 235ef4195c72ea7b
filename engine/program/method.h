#pragma once

#include "engine/program/delegate.h"
#include "engine/program/memory_use.h"

// A method of an ExecuTorch program as its file states it: numbered slots, and steps that read and write them.

namespace dg::pte {

struct TensorSlot {
    Type type;
    /// A constant's values, or the first ones of a tensor that also has an offset.
    Tensor data = {};
    /// In the arena. Those of a program that has several follow each other.
    std::optional<int64_t> offset = std::nullopt;
    std::string name = {};
    /// Its data is in another file.
    bool external = false;
    /// The order of its axes in memory. Empty for row-major.
    Ints dimOrder = {};
};

struct ListSlot {
    enum class Of { Ints, Tensors, OptionalTensors };
    Of of = Of::Ints;
    /// -1 stands for None.
    std::vector<int> members;
};

using Slot = std::variant<AttrValue, TensorSlot, ListSlot>;

struct Step {
    enum class Kind { Kernel, Delegate, Move, Jump };
    Kind kind = Kind::Kernel;
    /// Of the kernel or the delegate.
    int index = 0;
    /// A kernel's arguments and then its result; a delegate's inputs and then its outputs; a move's source and
    /// destination.
    std::vector<int> arguments;
};

struct Method {
    std::string name = "forward";
    std::vector<Slot> table;
    std::vector<int> inputs, outputs;
    std::vector<Step> steps;
    /// "aten::add.out"
    std::vector<std::string> kernels;
    std::vector<Delegate> delegates;
    int64_t arenaBytes = 0;
};

/// The number that a dtype has in a file. Rejects one that has none.
int8_t codeOf(DType dtype);
DType dtypeOf(int64_t code);

} // namespace dg::pte
