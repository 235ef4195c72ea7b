#include "engine/frontends/pt2/writes.h"

#include <algorithm>

namespace dg::pt2 {

std::string functionalName(std::string op) {
    // These name their overloads otherwise than their functional forms do.
    if (op == "aten.floor_divide_.Tensor") return "aten.floor_divide.default";
    if (op == "aten.pow_.Tensor") return "aten.pow.Tensor_Tensor";
    if (op == "aten.pow_.Scalar") return "aten.pow.Tensor_Scalar";
    if (op.starts_with("aten.__i") && !op.starts_with("aten.__invert")) return op.erase(7, 1);
    const size_t mark = op.rfind("_.");
    if (mark != std::string::npos && mark > 0 && op[mark - 1] != '_') op.erase(mark, 1);
    return op;
}

TensorNames usedTensors(const Program& program) {
    TensorNames used;
    const auto add = [&](const std::vector<Argument>& arguments) {
        for (const Argument& argument : arguments) used.insert(argument.tensors.begin(), argument.tensors.end());
    };
    for (const Instruction& instruction : program.instructions) add(instruction.arguments);
    add(program.outputs);
    for (const auto* updates : {&program.weightUpdates, &program.inputUpdates})
        for (const auto& update : *updates) used.insert(update.second);
    return used;
}

std::vector<std::string> tensorsWrittenBy(const Instruction& instruction, const TensorNames& used) {
    const std::string& op = instruction.origin.op;
    const auto& arguments = instruction.arguments;
    // A compiled program's instructions write only their results.
    if (arguments.empty() || !instruction.obstacle.empty()) return {};
    if (functionalName(op) != op && arguments.front().isTensorList) return arguments.front().tensors;

    std::vector<std::string> written;
    const auto addFrom = [&](auto isWritten) {
        for (const Argument& argument : arguments)
            for (const std::string& name : argument.tensors)
                if (isWritten(argument) && !name.empty() && std::ranges::count(written, name) == 0)
                    written.push_back(name);
    };
    // Keywords take the results: `out`, or `values` and `indices`, or `max` and `max_values`.
    if (op.starts_with("aten.")) addFrom([](const Argument& argument) { return argument.isKeyword; });
    // A custom op whose results nobody wants is there for what it does to its operands.
    else if (std::ranges::none_of(instruction.results, [&](const std::string& name) { return used.contains(name); }))
        addFrom([](const Argument&) { return true; });
    return written;
}

} // namespace dg::pt2
