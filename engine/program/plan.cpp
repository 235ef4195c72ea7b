// Turns a program graph into calls of kernels and delegates.

#include "engine/program/plan.h"
#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/program/portable_kernels.h"
#include "engine/support/error.h"

#include <algorithm>
#include <map>
#include <set>

namespace dg::pte {
namespace {

struct KernelUse {
    const Kernel* kernel;
    Attrs attrs;
};

Attrs quantArguments(const Node& node) {
    const Quant& quant = *node.attrs.quant();
    Attrs attrs = node.attrs.with("quant_min", quant.min).with("quant_max", quant.max).with("dtype", quant.dtype);
    if (!quant.perChannel()) return attrs.with("scale", double{quant.scale()}).with("zero_point", quant.zeroPoint());
    return attrs
        .with("scales",
              Tensor::of({DType::F64, {std::ssize(quant.scales)}}, {quant.scales.begin(), quant.scales.end()}))
        .with("zero_points", Tensor::ofInts(DType::I64, quant.zeroPoints))
        .with("axis", quant.axis);
}

const Kernel* conversionKernel(const Graph& graph, const Node& node, KernelSet kernels) {
    if (kernels == KernelSet::CortexM && hasCortexMKernel(node, graph.type(node.input(0))))
        return kernelNamed(fmt::format("cortex_m::{}.out", node.shortOpName()));
    return kernelFor(node.opName());
}

/// Most ops have a kernel of their own name.
KernelUse useFor(const Graph& graph, const Node& node, KernelSet kernels) {
    const std::string_view op = node.shortOpName();
    if (node.is(kOpaque)) reject("Delegraph does not know its arguments");
    if (node.is(edge::kCond)) reject("Delegraph does not write control flow");
    if (isQdq(node)) return {conversionKernel(graph, node, kernels), quantArguments(node)};
    if (op == "any") return {kernelFor("aten.any.dims"), node.attrs};
    if (op == "prod" && !node.attrs.has("dim")) return {kernelFor("aten.prod.default"), node.attrs};
    if (op == "grid_sampler" && graph.type(node.input(0)).rank() == 4)
        return {kernelFor("aten.grid_sampler_2d.default"), node.attrs};
    if (!node.is(edge::kBorderPad)) return {kernelFor(node.opName()), node.attrs};
    const std::string& mode = node.attrs.text("mode");
    const Ints pad = node.attrs.ints("pad");
    const char* kind = mode == "reflect" ? "reflection" : (mode == "replicate" ? "replication" : "circular");
    return {kernelFor(fmt::format("aten.{}_pad{}d.default", kind, pad.size() / 2)), {{"padding", pad}}};
}

class Planner {
public:
    Planner(const Graph& graph, KernelSet kernels)
        : m_graph(graph), m_kernels(kernels), m_method(m_plan.method), m_blocks(m_plan.memory.blocks) {
        for (const Node& node : graph.nodes)
            if (node.is(edge::kStore)) m_overwritten.insert(node.input(0));
    }

    Plan run(const Signature& signature) {
        std::vector<const Node*> stores;
        addInputs(signature);
        for (const Node& node : m_graph.nodes) {
            if (node.is(edge::kStore)) stores.push_back(&node);
            else if (!node.is(kInput)) within(node.name, [&] { visit(node); });
        }
        // State and inputs are overwritten last, so whatever is read after that must be a copy.
        for (const Value output : m_graph.outputs) m_method.outputs.push_back(apartFromState(output));
        std::vector<int> sources;
        for (const Node* store : stores) sources.push_back(apartFromState(store->input(1)));
        for (size_t i = 0; i < stores.size(); ++i) {
            m_current = stores[i]->id;
            const Value stored = stores[i]->input(0);
            const int state = m_givenSlots.contains(stored) ? m_givenSlots.at(stored) : m_slotOf.at(stored);
            if (tensorAt(state).dimOrder.empty())
                call("aten::copy_", {state, sources[i], add(AttrValue(false)), state}, StepRole::Copies);
            else reorder(sources[i], state);
        }
        for (const int slot : m_method.outputs) use(slot);
        for (const Node& node : m_graph.nodes)
            if (node.is(edge::kState)) use(m_slotOf.at(node.output()));
        finishMemory();
        return std::move(m_plan);
    }

private:
    int now() const { return static_cast<int>(m_method.steps.size()); }
    TensorSlot& tensorAt(int slot) { return std::get<TensorSlot>(m_method.table[slot]); }

    template <class Kind> int add(Kind slot) {
        m_method.table.emplace_back(std::move(slot));
        return static_cast<int>(m_method.table.size() - 1);
    }

    int addConstant(const Tensor& tensor) {
        m_plan.memory.constantBytes += tensor.type().byteCount();
        return add(TensorSlot{tensor.type(), tensor});
    }

    int addPlanned(const Node& node, const Type& type) {
        const int slot = add(TensorSlot{type});
        m_blockOf[slot] = m_blocks.size();
        m_blocks.push_back(
            {node.name, node.origins.empty() ? -1 : node.origins.front(), type.byteCount(), now(), now()});
        return slot;
    }

    int define(const Node& node, int32_t index) {
        const int slot = addPlanned(node, node.outputs[index]);
        m_slotOf[node.output(index)] = slot;
        return slot;
    }

    void addInputs(Signature signature) {
        if (signature.empty()) signature.resize(m_graph.inputs.size());
        auto next = m_graph.inputs.begin();
        for (const ModelArgument& argument : signature) {
            if (argument.fixed) {
                m_method.inputs.push_back(add(*argument.fixed));
                continue;
            }
            ensure(next != m_graph.inputs.end(), "each tensor of a signature is an input");
            const Node& input = m_graph.node(*next++);
            // The runtime copies an input into the arena, but uses one that is not planned where the caller has it.
            const int slot = m_overwritten.contains(input.output()) ? add(TensorSlot{input.type()})
                                                                    : addPlanned(input, input.type());
            tensorAt(slot).dimOrder = argument.dimOrder;
            m_method.inputs.push_back(slot);
            m_givenSlots[input.output()] = m_slotOf[input.output()] = slot;
        }
        for (const auto& [input, slot] : m_givenSlots) {
            m_current = input.node;
            if (!tensorAt(slot).dimOrder.empty()) reorder(slot, define(m_graph.producer(input), 0));
        }
    }

    /// Copies a tensor to one with another order of axes in memory.
    void reorder(int from, int to) {
        const TensorSlot result = tensorAt(to);
        ListSlot order;
        for (const int64_t axis :
             result.dimOrder.empty() ? kernels::identityOrder(result.type.rank()) : result.dimOrder)
            order.members.push_back(add(AttrValue(axis)));
        call("dim_order_ops::_to_dim_order_copy.out", {from, add(AttrValue(false)), add(order), to, to},
             StepRole::Reorders);
    }

    void use(int slot) {
        if (slot < 0) return;
        if (const auto block = m_blockOf.find(slot); block != m_blockOf.end()) m_blocks[block->second].last = now();
        if (const auto* list = std::get_if<ListSlot>(&m_method.table[slot]))
            for (const int item : list->members) use(item);
    }

    void addStep(Step step, StepRole role = StepRole::Computes) {
        for (const int slot : step.arguments) use(slot);
        m_method.steps.push_back(std::move(step));
        m_plan.nodeOfStep.push_back(m_current);
        m_plan.roleOfStep.push_back(role);
    }

    void call(const std::string& kernel, std::vector<int> slots, StepRole role) {
        auto& names = m_method.kernels;
        const auto index = static_cast<int>(std::ranges::find(names, kernel) - names.begin());
        if (index == std::ssize(names)) names.push_back(kernel);
        addStep({Step::Kind::Kernel, index, std::move(slots)}, role);
    }

    int apartFromState(Value value) {
        const Node& node = m_graph.producer(value);
        if (node.is(edge::kStore)) return apartFromState(node.input(1));
        if (!m_overwritten.contains(value)) return m_slotOf.at(value);
        m_current = node.id;
        const int copy = addPlanned(node, node.type());
        call("aten::clone.out", {m_slotOf.at(value), add(AttrValue()), copy, copy}, StepRole::Copies);
        return copy;
    }

    void visit(const Node& node) {
        m_current = node.id;
        const bool keepsBytes =
            (node.is(edge::kView) || node.is(edge::kClone)) && !m_overwritten.contains(node.input(0));
        if (node.is(kConstant)) {
            m_slotOf[node.output()] = addConstant(node.attrs.tensor("value"));
        } else if (node.is(edge::kState)) {
            tensorAt(define(node, 0)).data = node.attrs.tensor("value");
            m_blocks.back().first = 0;
        } else if (keepsBytes) {
            const int base = m_slotOf.at(node.input(0));
            const Tensor data = tensorAt(base).data;
            const int view = m_slotOf[node.output()] =
                add(TensorSlot{node.type(), data ? data.reshaped(node.type().shape) : data});
            if (m_blockOf.contains(base)) m_blockOf[view] = m_blockOf.at(base);
        } else if (node.is(kDelegate)) {
            m_method.delegates.emplace_back();
            addStep({Step::Kind::Delegate, static_cast<int>(node.attrs.integer("partition")), tensorsOf(node)});
        } else if (const auto called = catchRejection([&] { callKernel(node); }); !called) {
            m_plan.obstacles.push_back(fmt::format("{} ({}): {}", node.name, node.opName(), called.error().what()));
            addStep({Step::Kind::Kernel, -1, tensorsOf(node)});
        }
    }

    /// Its operands, and then its results.
    std::vector<int> tensorsOf(const Node& node) {
        std::vector<int> slots;
        for (const Value input : node.inputs)
            if (input) slots.push_back(m_slotOf.at(input));
        for (const Value result : node.results()) slots.push_back(define(node, result.index));
        return slots;
    }

    void callKernel(const Node& node) {
        const KernelUse found = useFor(m_graph, node, m_kernels);
        if (!found.kernel) reject("ExecuTorch has no portable kernel for it");
        std::vector<int> slots, results;
        for (const Kernel::Argument& argument : found.kernel->arguments)
            slots.push_back(slotFor(argument, node, found.attrs));
        for (const Value result : node.results()) results.push_back(define(node, result.index));
        slots.insert(slots.end(), results.begin(), results.end());
        slots.push_back(results.size() == 1 ? results.front() : add(ListSlot{ListSlot::Of::Tensors, results}));
        call(found.kernel->name, slots, StepRole::Computes);
    }

    int slotFor(const Kernel::Argument& argument, const Node& node, const Attrs& attrs) {
        using enum Kernel::Argument::Kind;
        const auto& operands = node.op->schema.operands;
        const auto position = std::ranges::find(operands, argument.name, &Schema::Operand::name) - operands.begin();
        if (position == std::ssize(operands))
            return attrs.has(argument.name) ? slotForSetting(argument, attrs) : add(argument.fallback);

        // An operand that follows a list counts from the end.
        const auto spare = std::ssize(node.inputs) - std::ssize(operands);
        const bool followsList = std::ranges::any_of(std::span(operands).first(position), &Schema::Operand::list);
        const Value operand = node.input(followsList ? position + spare : position);
        if (argument.kind == Number) {
            const Tensor number = tensorAt(m_slotOf.at(operand)).data;
            if (!number) reject("its {} is not a constant", argument.name);
            return add(isFloat(number.dtype()) ? AttrValue(number.doubles().at(0)) : AttrValue(number.ints().at(0)));
        }
        if (!operands[position].list) return operand ? m_slotOf.at(operand) : add(AttrValue());
        ListSlot list{argument.kind == Tensors ? ListSlot::Of::Tensors : ListSlot::Of::OptionalTensors};
        for (const Value item : std::span(node.inputs).subspan(position, spare + 1))
            list.members.push_back(item ? m_slotOf.at(item) : -1);
        return add(list);
    }

    int slotForSetting(const Kernel::Argument& argument, const Attrs& attrs) {
        using Kind = Kernel::Argument::Kind;
        const AttrValue& value = *attrs.find(argument.name);
        if (const auto* tensor = std::get_if<Tensor>(&value)) return addConstant(*tensor);
        if (const auto* dtype = std::get_if<DType>(&value)) return add(AttrValue(int64_t{codeOf(*dtype)}));
        if (argument.kind == Kind::Real) return add(AttrValue(attrs.number(argument.name)));
        if (argument.kind == Kind::Reals) return add(AttrValue(attrs.floats(argument.name)));
        if (argument.kind != Kind::Ints) return add(value);
        ListSlot list;
        for (const int64_t item : attrs.ints(argument.name)) list.members.push_back(add(AttrValue(item)));
        return add(list);
    }

    void finishMemory() {
        MemoryUse& memory = m_plan.memory;
        memory.steps = std::max(now(), 1);
        for (MemoryBlock& block : m_blocks) block.last = std::min(block.last, memory.steps - 1);
        m_method.arenaBytes = memory.arenaBytes = placeBlocks(m_blocks);
        for (const auto& [slot, block] : m_blockOf) tensorAt(slot).offset = m_blocks[block].offset;
        memory.kernels = m_method.kernels;
        std::ranges::sort(memory.kernels);
    }

    const Graph& m_graph;
    KernelSet m_kernels;
    Plan m_plan;
    Method& m_method;
    std::vector<MemoryBlock>& m_blocks;
    NodeId m_current = -1;
    std::map<Value, int> m_slotOf;
    /// Of each input as the caller gives it, which `m_slotOf` may have a row-major copy of.
    std::map<Value, int> m_givenSlots;
    std::set<Value> m_overwritten;
    std::map<int, size_t> m_blockOf;
};

} // namespace

bool hasCortexMKernel(const Node& node, const Type& operand) {
    if (!node.is(edge::kQuantize) && !node.is(edge::kDequantize)) return false;
    const DType codes = node.attrs.quant()->dtype, real = node.is(edge::kQuantize) ? operand.dtype : node.type().dtype;
    return real == DType::F32 && (codes == DType::I8 || codes == DType::I16);
}

Plan planOf(const GraphPtr& program, const Signature& signature, KernelSet kernels) {
    Plan plan = Planner(*program, kernels).run(signature);
    plan.program = program;
    return plan;
}

} // namespace dg::pte
