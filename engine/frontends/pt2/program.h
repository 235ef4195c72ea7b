#pragma once

#include "engine/frontends/model.h"

#include <map>
#include <unordered_map>

// An exported program as its JSON states it, before any op is looked up.
namespace dg::pt2 {

struct Program;

struct Argument {
    std::string name;
    /// The tensors that it names; an empty name is a None among them.
    std::vector<std::string> tensors;
    AttrValue value;
    bool isTensorList = false;
    /// False for what has no plain value, such as a size that depends on the data.
    bool understood = true;
    /// For a graph that the op runs or not, as in a cond.
    std::shared_ptr<const Program> branch;
    bool isKeyword = false;
    /// Of a complex number, whose `value` is its real part.
    std::optional<double> imaginary = std::nullopt;
};

struct Instruction {
    Origin origin;
    std::vector<Argument> arguments;
    std::vector<std::string> results;
    /// Autocast converts operands without an op of its own.
    bool underAutocast = false;
    /// For an instruction of a compiled program: a graph that it calls, or why it cannot be run and what is known of
    /// it.
    GraphPtr body = nullptr;
    int partition = 0;
    std::string obstacle = {};
    KeyValues facts = {};
    /// The op to bind it to, where that is not the one of its name.
    std::string runsAs = {};
};

struct Placeholder {
    std::string name;
    /// Its name in the module, and its value; both empty for a user's input.
    std::string qualifiedName;
    Tensor value;
};

struct Program {
    std::vector<Placeholder> placeholders;
    std::vector<Instruction> instructions;
    /// Each names one tensor, or has a plain value.
    std::vector<Argument> outputs;
    /// For each weight, and each input, that the signature says is updated: the tensor that holds its new value.
    std::map<std::string, std::string> weightUpdates, inputUpdates;
    std::unordered_map<std::string, Type> types;
    std::unordered_map<std::string, Ints> strides;
    /// For each complex tensor, the type of its two parts.
    std::unordered_map<std::string, DType> complexParts;
};

/// Fills in the model's graph, warnings and obstacle.
void importProgram(const Program& program, Model& model);

} // namespace dg::pt2
