#include "engine/program/dim_orders.h"

#include "engine/kernels/movement.h"
#include "engine/ops/cortex_m/cortex_m.h"
#include "engine/ops/edge/edge.h"

#include <algorithm>
#include <ranges>

namespace dg::pte {
namespace {

bool isImage(const Node& node) { return node.outputs.size() == 1 && node.type().rank() == 4; }

class Chooser {
public:
    Chooser(const Graph& graph, const PlanSettings& settings)
        : m_graph(graph), m_settings(settings), m_uses(graph), m_isWanted(graph.nodes.size()),
          m_isChosen(graph.nodes.size()) {}

    std::vector<bool> run(const Signature& signature) {
        for (const Node& node : m_graph.nodes | std::views::reverse) {
            const auto users = isImage(node) ? m_uses.of(node.output()) : std::span<const NodeId>();
            m_isWanted[node.id] =
                !users.empty() && std::ranges::all_of(users, [&](NodeId user) { return wants(user); });
        }
        auto input = m_graph.inputs.begin();
        for (const ModelArgument& argument : signature)
            if (!argument.fixed && input != m_graph.inputs.end())
                chooseForInput(m_graph.node(*input++), argument.dimOrder);
        for (const Node& node : m_graph.nodes)
            if (isImage(node) && !node.is(kInput)) m_isChosen[node.id] = suits(node);
        return m_isChosen;
    }

private:
    bool needsIt(const Node& node) const {
        using namespace cortex_m;
        if (node.is(kAdd) || node.is(kMul))
            return isChannelBroadcast(m_graph.type(node.input(0)).shape, m_graph.type(node.input(1)).shape);
        return node.is(kConv) || node.is(kDepthwiseConv) || node.is(kTransposeConv) || node.is(kAvgPool) ||
               node.is(kMaxPool) || node.is(kPad);
    }

    /// It works in either order.
    bool takesEither(const Node& node) const {
        if (!isImage(node)) return false;
        if (node.is(edge::kQuantize) || node.is(edge::kDequantize) || node.is(edge::kClamp) ||
            node.is(edge::kReinterpret))
            return true;
        if (m_settings.kernels != KernelSet::CortexM || node.type().dtype != DType::I8) return false;
        if (node.is(cortex_m::kActivation)) return true;
        const auto isAlike = [&](Value operand) {
            return !m_graph.producer(operand).is(kConstant) &&
                   (worksAlongAxis(node) || m_graph.type(operand) == node.type());
        };
        const bool combines = node.is(cortex_m::kAdd) || node.is(cortex_m::kMul) || node.is(cortex_m::kDiv) ||
                              node.is(edge::kMinimum) || node.is(edge::kMaximum);
        return (combines || worksAlongAxis(node)) && std::ranges::all_of(node.inputs, isAlike);
    }

    /// Whether a user would take its operand channels-last without any step to reorder it.
    bool wants(NodeId id) const {
        if (id == Uses::kReturned) return m_settings.channelsLastOutputs;
        const Node& user = m_graph.node(id);
        if (user.is(edge::kPermute)) return permutesNoBytes(m_graph, user, /*fromChannelsLast=*/true, m_isWanted[id]);
        return needsIt(user) || (takesEither(user) && m_isWanted[id]);
    }

    void chooseForInput(const Node& input, const Ints& given) {
        if (!isImage(input) || !m_isWanted[input.id]) return;
        const bool differs = !kernels::keepsMemoryOrder(input.type().shape, kernels::kToChannelsLast);
        m_isChosen[input.id] =
            given == kernels::kToChannelsLast || (given.empty() && m_settings.channelsLastInputs && differs);
    }

    bool suits(const Node& node) const {
        if (needsIt(node)) return true;
        if (node.is(edge::kPermute)) {
            const bool isOverwritten = std::ranges::any_of(m_uses.of(node.input(0)), [&](NodeId user) {
                return user != Uses::kReturned && m_graph.node(user).is(edge::kStore);
            });
            const bool mayWait =
                m_isWanted[node.id] || (m_settings.kernels == KernelSet::CortexM && m_isChosen[node.input(0).node]);
            return mayWait && !isOverwritten &&
                   permutesNoBytes(m_graph, node, m_isChosen[node.input(0).node], /*toChannelsLast=*/true);
        }
        const auto isChosen = [&](Value operand) { return operand && m_isChosen[operand.node]; };
        // Codes are quicker to reorder than floats.
        return takesEither(node) && std::ranges::any_of(node.inputs, isChosen) &&
               (m_isWanted[node.id] || !isFloat(node.type().dtype));
    }

    const Graph& m_graph;
    const PlanSettings& m_settings;
    Uses m_uses;
    std::vector<bool> m_isWanted, m_isChosen;
};

} // namespace

std::vector<bool> channelsLastNodes(const Graph& program, const Signature& signature, const PlanSettings& settings) {
    return Chooser(program, settings).run(signature);
}

bool permutesNoBytes(const Graph& program, const Node& permute, bool fromChannelsLast, bool toChannelsLast) {
    using namespace kernels;
    Shape shape = program.type(permute.input(0)).shape;
    Ints order = checkedOrder(permute.attrs.ints("dims"), std::ssize(shape));
    if (toChannelsLast) order = reordered(order, kToChannelsLast);
    if (!fromChannelsLast) return keepsMemoryOrder(shape, order);
    return keepsMemoryOrder(reordered(shape, kToChannelsLast), reordered(kToChannelsFirst, order));
}

bool worksAlongAxis(const Node& node) { return node.is(edge::kCat) || node.is(edge::kSlice); }

} // namespace dg::pte
