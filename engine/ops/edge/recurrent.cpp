#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

#include <algorithm>

namespace dg::edge {
namespace {

/// One time step, on [1, batch, features]: from the two projections and the states, the next states. The first is the
/// output.
using Step = Values (*)(Builder&, Value fromInput, Value fromState, const Values& states);

struct Cell {
    int64_t gates;
    size_t states;
    Step step;
};

Values gatesOf(Builder& b, Value projected, int64_t count) {
    return b.addAll(kSplit, {projected}, {{"split_sizes", Ints(count, b.type(projected).size(2) / count)}, {"dim", 2}});
}

Values gruStep(Builder& b, Value fromInput, Value fromState, const Values& states) {
    const Values x = gatesOf(b, fromInput, 3), h = gatesOf(b, fromState, 3);
    const Value reset = b.add(kSigmoid, {b.add(kAdd, {x[0], h[0]})});
    const Value update = b.add(kSigmoid, {b.add(kAdd, {x[1], h[1]})});
    const Value candidate = b.add(kTanh, {b.add(kAdd, {x[2], b.add(kMul, {h[2], reset})})});
    return {b.add(kAdd, {b.add(kMul, {b.add(kSub, {states[0], candidate}), update}), candidate})};
}

Values lstmStep(Builder& b, Value fromInput, Value fromState, const Values& states) {
    const Values gates = gatesOf(b, b.add(kAdd, {fromInput, fromState}), 4);
    const Value kept = b.add(kMul, {b.add(kSigmoid, {gates[1]}), states[1]});
    const Value memory = b.add(kAdd, {kept, b.add(kMul, {b.add(kSigmoid, {gates[0]}), b.add(kTanh, {gates[2]})})});
    return {b.add(kMul, {b.add(kSigmoid, {gates[3]}), b.add(kTanh, {memory})}), memory};
}

template <const OpDef& activation> Values plainStep(Builder& b, Value fromInput, Value fromState, const Values&) {
    return b.addAll(activation, {b.add(kAdd, {fromInput, fromState})});
}

int64_t directionsOf(const Attrs& attrs) { return attrs.flag("bidirectional") ? 2 : 1; }
int64_t weightsPerCell(const Attrs& attrs) { return attrs.flag("has_biases") ? 4 : 2; }

Types inferRecurrent(const Operands& in, const Cell& kind) {
    if (in.attrs.flag("train") && in.attrs.number("dropout") != 0)
        reject("a recurrent layer with dropout in training is random");
    const Type &sequence = in.ranked(0, 3), &state = in.ranked(1, 3);
    const int64_t directions = directionsOf(in.attrs), perCell = weightsPerCell(in.attrs), size = state.size(2);
    const int64_t cells = std::clamp<int64_t>(in.attrs.integer("num_layers"), 1, kMaxElements) * directions;
    if (in.size() != 1 + kind.states + cells * perCell)
        reject("found {} operands for {} cells; projections are not implemented", in.size(), cells);
    if (sequence.count() == 0) reject("the sequence is empty");

    Types results{sequence.withShape({sequence.size(0), sequence.size(1), directions * size})};
    for (size_t i = 1; i <= kind.states; ++i) {
        ops::expectShape(in, i, {cells, sequence.size(in.attrs.flag("batch_first") ? 0 : 1), size});
        results.push_back(in[i]);
    }
    for (int64_t cell = 0; cell < cells; ++cell) {
        const size_t first = 1 + kind.states + cell * perCell;
        ops::expectShape(in, first, {kind.gates * size, cell < directions ? sequence.size(2) : directions * size});
        ops::expectShape(in, first + 1, {kind.gates * size, size});
        for (int64_t bias = 2; bias < perCell; ++bias) ops::expectShape(in, first + bias, {kind.gates * size});
    }
    return results;
}

Value joined(Builder& b, const Values& parts, int64_t axis) {
    return parts.size() == 1 ? parts.front() : b.add(kCat, parts, {{"dim", axis}});
}

Values unroll(Builder& b, const Node& node, const Cell& kind) {
    const bool batchFirst = node.attrs.flag("batch_first"), biased = node.attrs.flag("has_biases");
    const int64_t directions = directionsOf(node.attrs), cells = b.shape(node.input(1))[0];
    Value sequence = batchFirst ? transpose(b, node.input(0), 0, 1) : node.input(0);
    const int64_t length = b.shape(sequence)[0];

    std::vector<Values> finalStates(kind.states);
    Values layerOutputs;
    for (int64_t cell = 0; cell < cells; ++cell) {
        const Value* weights = &node.inputs[1 + kind.states + cell * weightsPerCell(node.attrs)];
        const Value projected = b.add(kLinear, {sequence, weights[0], biased ? weights[2] : Value{}});
        Values states, outputs(length);
        for (size_t i = 0; i < kind.states; ++i) states.push_back(slice(b, node.input(1 + i), 0, cell, 1));
        for (int64_t step = 0; step < length; ++step) {
            const int64_t time = cell % directions == 0 ? step : length - 1 - step;
            const Value fromInput = slice(b, projected, 0, time, 1);
            states =
                kind.step(b, fromInput, b.add(kLinear, {states[0], weights[1], biased ? weights[3] : Value{}}), states);
            outputs[time] = states[0];
        }
        for (size_t i = 0; i < kind.states; ++i) finalStates[i].push_back(states[i]);
        layerOutputs.push_back(joined(b, outputs, 0));
        if (std::ssize(layerOutputs) == directions) sequence = joined(b, std::exchange(layerOutputs, {}), 2);
    }
    Values results{batchFirst ? transpose(b, sequence, 0, 1) : sequence};
    for (const Values& states : finalStates) results.push_back(joined(b, states, 0));
    return results;
}

OpDef recurrentOp(std::string_view name, Cell kind) {
    const std::string schema = fmt::format(
        "input hx{} params* | has_biases num_layers dropout=0.0 train=false bidirectional=false batch_first=false",
        kind.states > 1 ? "*" : "");
    return {.name = name,
            .schema = schema.c_str(),
            .infer = [=](const Operands& in) { return inferRecurrent(in, kind); },
            .decompose = [=](Builder& b, const Node& node) { return unroll(b, node, kind); }};
}

OpDef cellOp(std::string_view name, Cell kind) {
    const auto step = [=](Builder& b, const Node& node) {
        const auto asStep = [&](size_t index) {
            return view(b, node.input(index), {1, -1, b.type(node.input(index)).size(-1)});
        };
        if (node.inputs.size() < kind.states + 3) reject("a state or a weight is missing");
        Values states;
        for (size_t i = 1; i <= kind.states; ++i) states.push_back(asStep(i));
        const size_t weights = 1 + kind.states;
        states = kind.step(b, b.add(kLinear, {asStep(0), node.input(weights), node.input(weights + 2)}),
                           b.add(kLinear, {states[0], node.input(weights + 1), node.input(weights + 3)}), states);
        for (Value& state : states) state = view(b, state, b.shape(node.input(1)));
        return states;
    };
    return composite(name, kind.states > 1 ? "input hx* w_ih w_hh b_ih? b_hh?" : "input hx w_ih w_hh b_ih? b_hh?",
                     step);
}

const OpDef kOtherRecurrentOps[] = {cellOp("aten.lstm_cell.default", {4, 2, lstmStep}),
                                    cellOp("aten.gru_cell.default", {3, 1, gruStep}),
                                    cellOp("aten.rnn_tanh_cell.default", {1, 1, plainStep<kTanh>}),
                                    cellOp("aten.rnn_relu_cell.default", {1, 1, plainStep<kRelu>}),
                                    recurrentOp("aten.lstm.input", {4, 2, lstmStep}),
                                    recurrentOp("aten.rnn_tanh.input", {1, 1, plainStep<kTanh>}),
                                    recurrentOp("aten.rnn_relu.input", {1, 1, plainStep<kRelu>})};

} // namespace

const OpDef kGru = recurrentOp("aten.gru.input", {3, 1, gruStep});

} // namespace dg::edge

dg::ops::OpList dg::ops::recurrentOps() { return listOf(edge::kOtherRecurrentOps, {&edge::kGru}); }
