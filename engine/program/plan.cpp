// Turns a program graph into calls of kernels and delegates.

#include "engine/program/plan.h"
#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/program/dim_orders.h"
#include "engine/support/error.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace dg::pte {
namespace {

class Planner {
public:
    Planner(const Graph& graph, Signature signature, const PlanSettings& settings)
        : m_graph(graph), m_signature(std::move(signature)), m_settings(settings), m_method(m_plan.method),
          m_blocks(m_plan.memory.blocks) {
        if (m_signature.empty()) m_signature.resize(graph.inputs.size());
        m_plan.isChannelsLast = channelsLastNodes(graph, m_signature, settings);
        for (const Node& node : graph.nodes)
            if (node.is(edge::kStore)) m_overwritten.insert(node.input(0));
    }

    Plan run() {
        std::vector<const Node*> stores;
        addInputs();
        for (const Node& node : m_graph.nodes) {
            if (node.is(edge::kStore)) stores.push_back(&node);
            else if (!node.is(kInput)) within(node.name, [&] { visit(node); });
        }
        // State and inputs are overwritten last, so whatever is read after that must be a copy.
        for (const Value output : m_graph.outputs) {
            const bool staysAsItIs =
                m_settings.channelsLastOutputs && isChannelsLast(output) && !m_overwritten.contains(output);
            m_method.outputs.push_back(staysAsItIs ? slotIn(output, /*channelsLast=*/true) : apartFromState(output));
            m_plan.memory.dimOrders.outputs.push_back(tensorAt(m_method.outputs.back()).dimOrder);
        }
        std::vector<int> sources;
        for (const Node* store : stores) sources.push_back(apartFromState(store->input(1)));
        for (size_t i = 0; i < stores.size(); ++i) {
            m_current = stores[i]->id;
            const Value stored = stores[i]->input(0);
            const int state = m_givenSlots.contains(stored) ? m_givenSlots.at(stored) : rowMajorSlot(stored);
            if (tensorAt(state).dimOrder.empty())
                call("aten::copy_", {state, sources[i], add(AttrValue(false)), state}, StepRole::Copies);
            else reorder(sources[i], state);
        }
        for (const int slot : m_method.outputs) use(slot);
        for (const Node& node : m_graph.nodes)
            if (node.is(edge::kState)) use(rowMajorSlot(node.output()));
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

    bool isChannelsLast(Value value) const { return m_plan.isChannelsLast[value.node]; }
    static Ints orderOf(bool channelsLast) { return channelsLast ? kernels::kToChannelsLast : Ints(); }

    int define(const Node& node, int32_t index) {
        const int slot = addPlanned(node, node.outputs[index]);
        tensorAt(slot).dimOrder = orderOf(isChannelsLast(node.output()));
        return m_slotOf[{node.output(index), isChannelsLast(node.output())}] = slot;
    }

    /// The same bytes under another type or order of axes.
    int alias(int base, const Type& type, bool channelsLast) {
        const Tensor data = tensorAt(base).data;
        const int slot =
            add(TensorSlot{.type = type, .data = data ? data.retyped(type) : data, .dimOrder = orderOf(channelsLast)});
        if (m_blockOf.contains(base)) m_blockOf[slot] = m_blockOf.at(base);
        return slot;
    }

    /// A channels-last tensor as the row-major one that it is in memory.
    int asItLies(int slot) {
        const Type type = tensorAt(slot).type;
        return alias(slot, type.withShape(kernels::reordered(type.shape, kernels::kToChannelsLast)),
                     /*channelsLast=*/false);
    }

    int rowMajorSlot(Value value) { return slotIn(value, /*channelsLast=*/false); }

    /// Adds the step that reorders it, if it lies only in the other order.
    int slotIn(Value value, bool channelsLast) {
        if (const auto known = m_slotOf.find({value, channelsLast}); known != m_slotOf.end()) return known->second;
        const int from = m_slotOf.at({value, !channelsLast});
        const Type& type = m_graph.type(value);
        if (kernels::keepsMemoryOrder(type.shape, kernels::kToChannelsLast) && !m_overwritten.contains(value))
            return m_slotOf[{value, channelsLast}] = alias(from, type, channelsLast);
        const NodeId served = std::exchange(m_current, value.node);
        const bool transposes =
            m_settings.kernels == KernelSet::CortexM && type.dtype == DType::I8 && !m_overwritten.contains(value);
        const int to = transposes ? transposed(value, from, channelsLast) : addPlanned(m_graph.producer(value), type);
        tensorAt(to).dimOrder = orderOf(channelsLast);
        if (!transposes) reorder(from, to);
        m_current = served;
        return m_slotOf[{value, channelsLast}] = to;
    }

    /// CMSIS-NN's kernel knows only row-major tensors.
    int transposed(Value value, int from, bool toChannelsLast) {
        const Type& type = m_graph.type(value);
        const int source = toChannelsLast ? from : asItLies(from);
        const Ints& order = toChannelsLast ? kernels::kToChannelsLast : kernels::kToChannelsFirst;
        const int result =
            addPlanned(m_graph.producer(value), type.withShape(kernels::reordered(tensorAt(source).type.shape, order)));
        call("cortex_m::transpose.out", {source, addList(order), result, result}, StepRole::Reorders);
        return toChannelsLast ? alias(result, type, /*channelsLast=*/true) : result;
    }

    int addList(const Ints& items) {
        ListSlot list;
        for (const int64_t item : items) list.members.push_back(add(AttrValue(item)));
        return add(list);
    }

    void addInputs() {
        auto next = m_graph.inputs.begin();
        for (const ModelArgument& argument : m_signature) {
            if (argument.fixed) {
                m_method.inputs.push_back(add(*argument.fixed));
                continue;
            }
            ensure(next != m_graph.inputs.end(), "each tensor of a signature is an input");
            const Node& input = m_graph.node(*next++);
            // The runtime copies an input into the arena, but uses one that is not planned where the caller has it.
            const int slot = m_overwritten.contains(input.output()) ? add(TensorSlot{input.type()})
                                                                    : addPlanned(input, input.type());
            const bool channelsLast = isChannelsLast(input.output());
            tensorAt(slot).dimOrder = channelsLast ? kernels::kToChannelsLast : argument.dimOrder;
            m_plan.memory.dimOrders.inputs.push_back(tensorAt(slot).dimOrder);
            m_method.inputs.push_back(slot);
            m_givenSlots[input.output()] = m_slotOf[{input.output(), channelsLast}] = slot;
        }
        for (const auto& [input, slot] : m_givenSlots) {
            m_current = input.node;
            if (!tensorAt(slot).dimOrder.empty() && !isChannelsLast(input))
                reorder(slot, define(m_graph.producer(input), 0));
        }
    }

    /// Copies a tensor to one with another order of axes in memory.
    void reorder(int from, int to) {
        const TensorSlot result = tensorAt(to);
        const int order =
            addList(result.dimOrder.empty() ? kernels::identityOrder(result.type.rank()) : result.dimOrder);
        call("dim_order_ops::_to_dim_order_copy.out", {from, add(AttrValue(false)), order, to, to}, StepRole::Reorders);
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
        const int source = rowMajorSlot(value);
        if (!m_overwritten.contains(value)) return source;
        m_current = node.id;
        const int copy = addPlanned(node, node.type());
        call("aten::clone.out", {source, add(AttrValue()), copy, copy}, StepRole::Copies);
        return copy;
    }

    void visit(const Node& node) {
        m_current = node.id;
        if (node.is(kConstant)) {
            m_slotOf[{node.output(), false}] = addConstant(node.attrs.tensor("value"));
        } else if (node.is(edge::kState)) {
            tensorAt(define(node, 0)).data = node.attrs.tensor("value");
            m_blocks.back().first = 0;
        } else if (const std::optional<int> base = slotWithItsBytes(node)) {
            m_slotOf[{node.output(), isChannelsLast(node.output())}] =
                alias(*base, node.type(), isChannelsLast(node.output()));
        } else if (node.is(kDelegate)) {
            m_method.delegates.emplace_back();
            addStep({Step::Kind::Delegate, static_cast<int>(node.attrs.integer("partition")), tensorsOf(node)});
        } else if (const auto called = catchRejection([&] { callKernel(node); }); !called) {
            m_plan.obstacles.push_back(fmt::format("{} ({}): {}", node.name, node.opName(), called.error().what()));
            addStep({Step::Kind::Kernel, -1, tensorsOf(node)});
        }
    }

    /// Its operand's, if the node moves no bytes.
    std::optional<int> slotWithItsBytes(const Node& node) {
        const Value operand = node.input(0);
        if (m_overwritten.contains(operand)) return std::nullopt;
        if (node.is(edge::kView) || node.is(edge::kClone) || node.is(edge::kReinterpret))
            return slotIn(operand, isChannelsLast(node.output()));
        const bool keepsBytes = node.is(edge::kPermute) && (isChannelsLast(operand) || isChannelsLast(node.output())) &&
                                permutesNoBytes(m_graph, node, isChannelsLast(operand), isChannelsLast(node.output()));
        return keepsBytes ? std::optional(slotIn(operand, isChannelsLast(operand))) : std::nullopt;
    }

    /// In the order that the node's kernel reads it in. Weights and tables are always row-major.
    int operandSlot(const Node& node, Value operand) {
        const bool isWeight = workOf(m_graph, node).macs > 0 && operand != node.input(0);
        if (!isChannelsLast(node.output()) || isWeight || m_graph.type(operand).rank() != 4)
            return rowMajorSlot(operand);
        const int slot = slotIn(operand, /*channelsLast=*/true);
        return worksAlongAxis(node) ? asItLies(slot) : slot;
    }

    /// Its operands, and then its results.
    std::vector<int> tensorsOf(const Node& node) {
        std::vector<int> slots;
        for (const Value input : node.inputs)
            if (input) slots.push_back(rowMajorSlot(input));
        for (const Value result : node.results()) slots.push_back(define(node, result.index));
        return slots;
    }

    void callKernel(const Node& node) {
        KernelUse found = useFor(m_graph, node, m_settings.kernels);
        if (!found.kernel) reject("ExecuTorch has no portable kernel for it");
        const bool runsAsItLies = isChannelsLast(node.output()) && worksAlongAxis(node);
        if (runsAsItLies) found.attrs.set("dim", kernels::kToChannelsFirst[normalAxis(node.attrs.integer("dim"), 4)]);
        std::vector<int> slots, results;
        for (const Kernel::Argument& argument : found.kernel->arguments)
            slots.push_back(slotFor(argument, node, found.attrs));
        for (const Value result : node.results()) results.push_back(define(node, result.index));
        if (runsAsItLies) results = {asItLies(results.front())};
        slots.insert(slots.end(), results.begin(), results.end());
        slots.push_back(results.size() == 1 ? results.front() : add(ListSlot{ListSlot::Of::Tensors, results}));
        call(found.kernel->name, slots, StepRole::Computes);
    }

    int slotFor(const Kernel::Argument& argument, const Node& node, const Attrs& attrs) {
        using enum Kernel::Argument::Kind;
        if (argument.kind == Scratch) return addPlanned(node, {DType::U8, {attrs.integer(argument.name)}});
        const auto& operands = node.op->schema.operands;
        const auto position = std::ranges::find(operands, argument.name, &Schema::Operand::name) - operands.begin();
        if (position == std::ssize(operands))
            return attrs.has(argument.name) ? slotForSetting(argument, attrs) : add(argument.fallback);

        // An operand that follows a list counts from the end.
        const auto spare = std::ssize(node.inputs) - std::ssize(operands);
        const bool followsList = std::ranges::any_of(std::span(operands).first(position), &Schema::Operand::list);
        const Value operand = node.input(followsList ? position + spare : position);
        if (argument.kind == Number) {
            const Tensor number = tensorAt(rowMajorSlot(operand)).data;
            if (!number) reject("its {} is not a constant", argument.name);
            return add(isFloat(number.dtype()) ? AttrValue(number.doubles().at(0)) : AttrValue(number.ints().at(0)));
        }
        if (!operands[position].list) return operand ? operandSlot(node, operand) : add(AttrValue());
        ListSlot list{argument.kind == Tensors ? ListSlot::Of::Tensors : ListSlot::Of::OptionalTensors};
        for (const Value item : std::span(node.inputs).subspan(position, spare + 1))
            list.members.push_back(item ? operandSlot(node, item) : -1);
        return add(list);
    }

    int slotForSetting(const Kernel::Argument& argument, const Attrs& attrs) {
        using Kind = Kernel::Argument::Kind;
        const AttrValue& value = *attrs.find(argument.name);
        if (const auto* tensor = std::get_if<Tensor>(&value)) return addConstant(*tensor);
        if (const auto* dtype = std::get_if<DType>(&value)) return add(AttrValue(int64_t{codeOf(*dtype)}));
        if (argument.kind == Kind::Real) return add(AttrValue(attrs.number(argument.name)));
        if (argument.kind == Kind::Reals) return add(AttrValue(attrs.floats(argument.name)));
        return argument.kind == Kind::Ints ? addList(attrs.ints(argument.name)) : add(value);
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
    Signature m_signature;
    PlanSettings m_settings;
    Plan m_plan;
    Method& m_method;
    std::vector<MemoryBlock>& m_blocks;
    NodeId m_current = -1;
    /// By the value, and whether it is channels-last.
    std::map<std::pair<Value, bool>, int> m_slotOf;
    /// Of each input as the caller gives it, which `m_slotOf` may have a row-major copy of.
    std::map<Value, int> m_givenSlots;
    std::set<Value> m_overwritten;
    std::map<int, size_t> m_blockOf;
};

} // namespace

Plan planOf(const GraphPtr& program, const Signature& signature, const PlanSettings& settings) {
    Plan plan = Planner(*program, signature, settings).run();
    plan.program = program;
    return plan;
}

} // namespace dg::pte
