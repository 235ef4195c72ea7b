#include "engine/frontends/pt2/complex.h"

#include "engine/frontends/pt2/writes.h"
#include "engine/ops/registry.h"

#include <set>

namespace dg::pt2 {
namespace {

/// Whether it does to a complex tensor what it does to each of its parts.
bool actsOnEachPart(const Instruction& instruction) {
    static const std::set<std::string_view> others = {
        "cat",          "concat",    "stack",        "pad",           "constant_pad_nd", "sum",
        "mean",         "neg",       "index",        "index_select",  "gather",          "roll",
        "repeat",       "cumsum",    "fft_fftshift", "fft_ifftshift", "lift_fresh_copy", "unsqueeze_copy",
        "squeeze_copy", "alias_copy"};
    const OpDef* op = findOp(instruction.origin.op);
    const std::string_view name = shortName(instruction.origin.op);
    return op && !name.starts_with("as_strided") &&
           (op->has(MovesData) || op->has(MayShareMemory) || others.contains(name));
}

class ComplexSplitter {
public:
    explicit ComplexSplitter(Program& program) : m_program(program) {}

    void run(Warnings& warnings) {
        for (Instruction& instruction : std::exchange(m_program.instructions, {})) visit(std::move(instruction));
        for (size_t index = 0; Argument & output : m_program.outputs) {
            if (output.tensors.size() == 1 && isSplit(output.tensors[0])) {
                output.tensors[0] = asPairs(output.tensors[0]);
                warnings.push_back(
                    {Warning::Kind::Model,
                     fmt::format("output_{} is complex, so it is given as pairs along a new last axis.", index)});
            }
            ++index;
        }
    }

private:
    bool isComplex(const std::string& tensor) const { return m_program.complexParts.contains(tensor); }
    bool isSplit(const std::string& tensor) const { return m_program.types.contains(tensor + kRealPart); }

    void defineParts(const std::string& tensor) {
        const Type type{m_program.complexParts.at(tensor), m_program.types.at(tensor).shape};
        for (const char* part : {kRealPart, kImaginaryPart}) {
            m_program.types[tensor + part] = type;
            m_program.strides[tensor + part] = m_program.strides.at(tensor);
        }
    }

    std::string asPairs(const std::string& tensor) {
        const std::string pairs = tensor + "/pairs";
        Type type = m_program.types.at(tensor + kRealPart);
        type.shape.push_back(2);
        m_program.types[pairs] = type;
        m_program.strides[pairs] = Ints(type.shape.size());
        visit({{.name = tensor + "_pairs", .op = "aten.view_as_real.default"}, {{"self", {tensor}}}, {pairs}});
        return pairs;
    }

    void visit(Instruction instruction) {
        std::vector<std::string> operands;
        for (const Argument& argument : instruction.arguments)
            operands.insert(operands.end(), argument.tensors.begin(), argument.tensors.end());
        const auto isComplexTensor = [&](const std::string& tensor) { return isComplex(tensor); };
        const bool isAboutComplex =
            std::ranges::any_of(operands, isComplexTensor) || std::ranges::any_of(instruction.results, isComplexTensor);
        guardWrites(instruction, operands, isAboutComplex);
        // An input that is complex, or the result of an op that cannot be run, stays as it is.
        const bool lacksParts = std::ranges::any_of(
            operands, [&](const std::string& tensor) { return isComplex(tensor) && !isSplit(tensor); });
        if (!isAboutComplex || instruction.results.empty()) {
            if (!isAboutComplex) m_program.instructions.push_back(std::move(instruction));
        } else if (!lacksParts && isComplex(instruction.results.front()) && actsOnEachPart(instruction) &&
                   takesOnlyComplex(instruction)) {
            addForEachPart(instruction);
        } else {
            addOnBothParts(std::move(instruction), lacksParts);
        }
    }

    /// The parts are copies where PyTorch has views, so they would miss a write.
    void guardWrites(const Instruction& instruction, const std::vector<std::string>& operands, bool isAboutComplex) {
        const std::string_view name = shortName(instruction.origin.op);
        const bool sharesMemory = !operands.empty() && (isComplex(operands[0]) || m_sharesMemory.contains(operands[0]));
        if (sharesMemory && functionalName(instruction.origin.op) != instruction.origin.op && name != "detach_")
            reject("{} writes to a complex tensor in place. Compute a new tensor instead", instruction.origin.name);
        const OpDef* op = findOp(instruction.origin.op);
        const bool isView = op ? op->has(MayShareMemory)
                               : isAboutComplex && (name == "real" || name == "imag" || name.starts_with("view_as_"));
        if (isView && name == "view_as_complex") m_sharesMemory.insert(operands.begin(), operands.end());
        if (isView && sharesMemory) m_sharesMemory.insert(instruction.results.begin(), instruction.results.end());
    }

    bool takesOnlyComplex(const Instruction& instruction) const {
        return !instruction.arguments.empty() &&
               std::ranges::all_of(instruction.arguments[0].tensors,
                                   [&](const std::string& tensor) { return isComplex(tensor); });
    }

    void addForEachPart(const Instruction& instruction) {
        for (const std::string& result : instruction.results) defineParts(result);
        for (const std::string part : {kRealPart, kImaginaryPart}) {
            Instruction& copy = m_program.instructions.emplace_back(instruction);
            if (part == kImaginaryPart) copy.origin.name += "_imag";
            std::erase_if(copy.arguments, [](const Argument& argument) { return argument.name == "dtype"; });
            for (Argument& argument : copy.arguments) {
                for (std::string& tensor : argument.tensors) tensor += isComplex(tensor) ? part : "";
                if (argument.name == "value" && part == kImaginaryPart) argument.value = 0.0;
            }
            for (std::string& result : copy.results) result += part;
        }
    }

    void addOnBothParts(Instruction instruction, bool lacksParts) {
        for (const Argument& argument : std::exchange(instruction.arguments, {})) {
            Argument real = argument,
                     imaginary{.name = argument.name + "_imag", .value = argument.imaginary.value_or(0)};
            for (std::string& tensor : real.tensors) {
                if (!isSplit(tensor)) continue;
                imaginary.tensors.push_back(tensor + kImaginaryPart);
                tensor += kRealPart;
            }
            instruction.arguments.push_back(real);
            if (argument.imaginary || !imaginary.tensors.empty()) instruction.arguments.push_back(imaginary);
        }
        const std::string name = fmt::format("aten.{}.complex", shortName(instruction.origin.op));
        if (lacksParts || !instruction.origin.op.starts_with("aten.") || instruction.origin.op == "aten.stft.center" ||
            !findOp(name)) {
            instruction.obstacle = lacksParts ? "its operand is complex, and is an input or cannot be computed"
                                              : "Delegraph does not know this op on complex numbers";
        } else {
            instruction.runsAs = name;
            for (const std::string& result : std::exchange(instruction.results, {})) {
                if (!isComplex(result)) {
                    instruction.results.push_back(result);
                    continue;
                }
                defineParts(result);
                instruction.results.insert(instruction.results.end(), {result + kRealPart, result + kImaginaryPart});
            }
        }
        m_program.instructions.push_back(std::move(instruction));
    }

    Program& m_program;
    /// Real tensors that are views of a complex one, or that one is a view of.
    std::set<std::string> m_sharesMemory;
};

} // namespace

Program withoutComplexNumbers(Program program, Warnings& warnings) {
    if (!program.complexParts.empty()) ComplexSplitter(program).run(warnings);
    return program;
}

} // namespace dg::pt2
