#include "engine/accuracy/output_parts.h"

#include "engine/ir/op.h"
#include "engine/kernels/movement.h"
#include "engine/simulate/interpreter.h"

#include <algorithm>

namespace dg {
namespace {

/// Bounds the search in a graph whose joins share their operands.
constexpr int kMostSteps = 512;

bool joins(const Node& node) {
    const std::string_view op = node.shortOpName();
    return !node.is(kOpaque) && (op == "cat" || op == "concat" || op == "concatenate" || op == "stack");
}

bool keepsOrder(const Node& node) {
    constexpr std::string_view kOps[] = {"view",    "view_copy", "_unsafe_view", "view_as",    "reshape",
                                         "flatten", "squeeze",   "unsqueeze",    "contiguous", "clone"};
    return !node.is(kOpaque) && std::ranges::count(kOps, node.shortOpName()) > 0;
}

/// Runs the moving ops on tensors that hold the number of each element's part.
class PartFinder {
public:
    explicit PartFinder(const Graph& model) : m_model(model) {}

    Tensor numbersAt(Value value, NodeId join) {
        const Node& node = m_model.producer(value);
        const bool moves = (node.op->has(MovesData) || node.op->has(MayShareMemory)) && node.inputs.size() == 1 &&
                           m_model.type(node.input(0)).dtype == node.type().dtype && !node.attrs.has("dtype");
        if ((!moves && !joins(node)) || ++m_steps > kMostSteps) {
            parts.push_back({node.id, join});
            const auto number = static_cast<double>(parts.size() - 1);
            return kernels::broadcast(Tensor::of({DType::F32, {}}, {number}), m_model.type(value).shape);
        }
        Node onNumbers = node;
        for (Type& type : onNumbers.outputs) type.dtype = DType::F32;
        Tensors operands;
        for (const Value operand : node.inputs) operands.push_back(numbersAt(operand, joins(node) ? node.id : join));
        return evaluate(onNumbers, operands)[value.index];
    }

    std::vector<OutputParts::Part> parts;

private:
    const Graph& m_model;
    int m_steps = 0;
};

} // namespace

OutputParts partsOf(const Graph& model, Value output) {
    PartFinder finder(model);
    const Tensor numbers = finder.numbersAt(output, -1);
    return finder.parts.size() < 2 ? OutputParts() : OutputParts{finder.parts, numbers.ints()};
}

Value unflattened(const Graph& model, Value output) {
    const auto longAxes = [&](Value value) {
        return std::ranges::count_if(model.type(value).shape, [](int64_t size) { return size > 1; });
    };
    Value finest = output;
    for (Value value = output; keepsOrder(model.producer(value));) {
        value = model.producer(value).input(0);
        if (longAxes(value) > longAxes(finest)) finest = value;
    }
    return finest;
}

} // namespace dg
