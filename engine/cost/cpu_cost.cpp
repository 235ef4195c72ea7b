#include "engine/cost/cpu_cost.h"

#include "engine/cost/rates.h"
#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/support/text.h"

namespace dg {
namespace {

/// The tensors of a step, with those of its lists.
struct StepTensors {
    StepTensors(const pte::Method& method, const pte::Step& step, size_t resultCount) {
        for (const int slot : step.arguments) add(method, slot);
        // A kernel's results are given twice.
        if (step.kind == pte::Step::Kind::Kernel && step.index >= 0) operands.resize(operands.size() - resultCount);
        const auto first = operands.end() - static_cast<ptrdiff_t>(std::min(resultCount, operands.size()));
        result = *first;
        operands.erase(first, operands.end());
        if (operands.empty()) operands.push_back(result);
    }

    void add(const pte::Method& method, int slot) {
        if (slot < 0) return;
        if (const auto* tensor = std::get_if<pte::TensorSlot>(&method.table[slot])) operands.push_back(tensor->type);
        if (const auto* list = std::get_if<pte::ListSlot>(&method.table[slot]))
            for (const int member : list->members) add(method, member);
    }

    Types operands;
    Type result;
};

/// The taps along one axis that fall inside the image, over all results.
int64_t tapsInside(const kernels::Window& window, size_t axis, int64_t inputSize) {
    int64_t taps = 0;
    for (const kernels::Span& span : kernels::windowSpans(window, axis, inputSize)) taps += span.count();
    return taps;
}

/// Counts the turns of a kernel's loops. Which of them matter, and how much, is left to the fit.
class LoopCounter {
public:
    LoopCounter(const Graph& program, const Node& node, std::string kernel, StepTensors tensors, bool isChannelsLast)
        : m_program(program), m_node(node), m_kernel(std::move(kernel)), m_operands(std::move(tensors.operands)),
          m_input(m_operands.front()), m_result(std::move(tensors.result)), m_isChannelsLast(isChannelsLast) {}

    Terms terms() {
        add("call", 1);
        add("results", m_result.count());
        if (m_node.is(edge::kConvolution)) addConvolution();
        else if (m_node.is(edge::kAvgPool) || m_node.is(edge::kMaxPool)) addPool();
        else if (workOf(m_program, m_node).macs > 0) add("products", workOf(m_program, m_node).macs);
        else if (isQdq(m_node)) addConversion();
        else if (m_node.op->has(Elementwise)) addElementwise();
        else addMovementOrReduction();

        Terms named;
        for (const auto& [loop, turns] : m_turns)
            named.emplace_back(fmt::format("{}{}: {}", m_kernel, m_variant, loop), turns);
        return named;
    }

    /// For a kernel that was never counted: as many as a typical portable one takes.
    double guess() const {
        constexpr double kPerCall = 1000, kPerElement = 50, kPerProduct = 10;
        return kPerCall + kPerElement * static_cast<double>(std::max(m_input.count(), m_result.count())) +
               kPerProduct * static_cast<double>(workOf(m_program, m_node).macs);
    }

private:
    void add(const char* loop, int64_t turns) { m_turns.emplace_back(loop, static_cast<double>(turns)); }

    void addConvolution() {
        const Shape& weight = m_operands[1].shape;
        const int64_t macs = workOf(m_program, m_node).macs;
        if (m_node.attrs.flag("transposed")) {
            m_variant = " transposed";
            add("products", macs);
            return add("kernel rows", macs / weight.back());
        }
        const kernels::Window window = edge::convolutionWindow(m_node.attrs, weight);
        const int64_t planes = m_result.size(0) * m_result.size(1) * weight[1];
        const int64_t rows = planes * tapsInside(window, 0, m_input.size(2));
        add("products", rows * tapsInside(window, 1, m_input.size(3)));
        add("taps", macs);
        add("kernel rows", rows * m_result.size(3));
        add("channels", m_result.count() * weight[1]);
    }

    void addPool() {
        const kernels::Window window = edge::poolWindow(m_node.attrs);
        const int64_t planes = m_input.count() / (m_input.size(-2) * m_input.size(-1));
        const int64_t rows = planes * tapsInside(window, 0, m_input.size(-2));
        add("taps", rows * tapsInside(window, 1, m_input.size(-1)));
        add("kernel rows", rows * m_result.size(-1));
    }

    void addConversion() {
        const Quant& quant = *m_node.attrs.quant();
        if (!quant.perChannel()) return;
        if (quant.dtype == DType::I32) m_variant = " of biases";
        add("channels", std::ssize(quant.scales));
        add("indices", m_result.count() * m_result.rank());
    }

    void addElementwise() {
        const auto isBroadcast = [&](const Type& operand) { return operand.count() != m_result.count(); };
        if (std::ranges::none_of(m_operands, isBroadcast)) return;
        m_variant = " broadcast";
        addRows(m_result.rank() - 1);
    }

    void addRows(int64_t axis) {
        int64_t rows = 1;
        for (int64_t outer = 0; outer < axis; ++outer) rows *= m_result.size(outer);
        add("rows", rows * (m_node.is(edge::kCat) ? std::ssize(m_operands) : 1));
    }

    void addMovementOrReduction() {
        if (m_node.is(edge::kCat) || m_node.is(edge::kSlice) || m_node.is(edge::kSelect) || m_node.is(edge::kSplit)) {
            int64_t axis = normalAxis(m_node.attrs.integer("dim"), m_input.rank());
            if (m_isChannelsLast) axis = kernels::kToChannelsFirst[axis];
            add("bytes", m_node.is(edge::kSplit) ? m_input.byteCount() : m_result.byteCount());
            return addRows(m_node.is(edge::kSlice) ? axis + 1 : axis);
        }
        if (m_node.is(edge::kBatchNorm)) return addRows(2);
        if (m_node.attrs.find("keepdim") && m_input.rank() > 0 &&
            edge::reducedAxes(m_node.attrs, m_input.rank()) == Ints{m_input.rank() - 1})
            m_variant = " of rows";
        add("operands", m_input.count());
        add("indices", std::max(m_input.count(), m_result.count()) * m_input.rank());
        addRows(m_result.rank() - 1);
    }

    const Graph& m_program;
    const Node& m_node;
    std::string m_kernel, m_variant;
    Types m_operands;
    Type m_input, m_result;
    bool m_isChannelsLast;
    std::vector<std::pair<const char*, double>> m_turns;
};

/// ExecuTorch's Ethos-U backend copies each input into the scratch, and each output out of it.
StepCost delegateCost(const StepTensors& tensors, const Node& call) {
    int64_t bytes = 0;
    for (const Types* types : {&tensors.operands, &call.outputs})
        for (const Type& type : *types) bytes += type.byteCount();
    const Terms terms{{"delegate: call", 1}, {"delegate: bytes", static_cast<double>(bytes)}};
    return {terms, costOf(terms).value_or(0)};
}

} // namespace

StepCost cpuCostOf(const pte::Plan& plan, size_t index, const CpuCore& core) {
    const pte::Step& step = plan.method.steps[index];
    const Node& node = plan.program->node(plan.nodeOfStep[index]);
    const bool computesNode = plan.roleOfStep[index] == pte::StepRole::Computes;
    if (step.kind == pte::Step::Kind::Kernel && computesNode && node.opName().starts_with("cortex_m."))
        return cortexMCostOf(*plan.program, node, core);
    StepTensors tensors(plan.method, step, computesNode ? node.outputs.size() : 1);
    if (step.kind == pte::Step::Kind::Delegate) return delegateCost(tensors, node);
    if (step.index < 0) return {.basis = Basis::Unknown};

    std::string name = plan.method.kernels[step.index];
    // Without Helium, the Cortex-M Q and DQ are the same loops as the portable ones.
    if (computesNode && isQdq(node) && !core.hasHelium) name = pte::kernelFor(node.opName())->name;
    const Node copy{.op = &edge::kClone};
    LoopCounter work(*plan.program, computesNode ? node : copy, name.substr(0, name.find('.')), std::move(tensors),
                     plan.isChannelsLast[node.id]);
    StepCost cost{work.terms()};
    const std::optional<double> counted = costOf(cost.terms);
    cost.instructions = counted.value_or(work.guess());
    if (!counted) cost.basis = Basis::Rough;
    return cost;
}

} // namespace dg
