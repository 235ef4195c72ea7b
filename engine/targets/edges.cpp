#include "engine/targets/edges.h"

#include "engine/ops/edge/edge.h"

namespace dg {
namespace {

Remedy channelsLast(const char* name, const char* summary, const Dialect* dialect, Borders borders,
                    bool pte::PlanSettings::* setting) {
    return {{name, summary}, [=](Flow& flow) {
                if (dialect) flow.borders.push_back(hoistLayoutChanges(*dialect, borders));
                flow.plan.*setting = true;
            }};
}

} // namespace

const Node* inputBehind(const Graph& program, const Uses& uses, Value operand) {
    const auto behind = [&](Value value, const OpDef& op) {
        return value && uses.onlyUser(value) && program.producer(value).is(op) ? program.producer(value).input(0)
                                                                               : Value();
    };
    const Value unpermuted = behind(operand, edge::kPermute);
    const Value real = behind(unpermuted ? unpermuted : operand, edge::kQuantize);
    return real && uses.onlyUser(real) && program.producer(real).is(kInput) ? &program.producer(real) : nullptr;
}

const Node* outputAfter(const Uses& uses, Value result) {
    const Node* next = uses.onlyUser(result);
    if (next && next->is(edge::kPermute)) next = uses.onlyUser(next->output());
    const auto isReturn = [](NodeId user) { return user == Uses::kReturned; };
    return next && next->is(edge::kDequantize) && std::ranges::all_of(uses.of(next->output()), isReturn) ? next
                                                                                                         : nullptr;
}

std::vector<Remedy> edgeRemedies(const Dialect* dialect) {
    return {
        channelsLast(kChannelsLastInput,
                     "The firmware passes images channels-last, as a camera gives them, so they need no transpose.",
                     dialect, Borders::ModelInputs, &pte::PlanSettings::channelsLastInputs),
        channelsLast(kChannelsLastOutput, "The firmware gets images channels-last, so they need no transpose.", dialect,
                     Borders::ModelOutputs, &pte::PlanSettings::channelsLastOutputs),
        {{kIntegerIo, "The firmware passes and gets codes, at the report's scales, so the first Q and the last DQ go."},
         [](Flow& flow) { flow.quantizationSettings.integerIo = true; }}};
}

Remedy unsignedEdges(Pass pass) {
    return {{kUnsignedIo, "As integer-io, with codes from 0 to 255, as pixels are."},
            [pass = std::move(pass)](Flow& flow) {
                flow.quantizationSettings.integerIo = true;
                flow.borders.push_back(pass);
            }};
}

bool keepsScales(std::string_view remedy) { return remedy == kChannelsLastInput || remedy == kChannelsLastOutput; }
bool isEdgeRemedy(std::string_view name) { return keepsScales(name) || name == kIntegerIo || name == kUnsignedIo; }

} // namespace dg
