#include "engine/ops/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

#include <algorithm>

namespace dg::edge {
namespace {

constexpr size_t kFirstWeight = 2;

struct CellWeights {
    Value input, hidden, inputBias, hiddenBias;
};

int64_t directionsOf(const Attrs& attrs) { return attrs.flag("bidirectional") ? 2 : 1; }
int64_t weightsPerCell(const Attrs& attrs) { return attrs.flag("has_biases") ? 4 : 2; }

Types inferGru(const Operands& in) {
    if (in.attrs.flag("train") && in.attrs.number("dropout") != 0) reject("a GRU with dropout in training is random");
    const Type &sequence = in.ranked(0, 3), &state = in.ranked(1, 3);
    const int64_t directions = directionsOf(in.attrs), perCell = weightsPerCell(in.attrs), size = state.size(2);
    const int64_t cells = std::clamp<int64_t>(in.attrs.integer("num_layers"), 1, kMaxElements) * directions;
    if (std::ssize(in.types) != 2 + cells * perCell)
        reject("found {} weights for {} cells", in.size() - kFirstWeight, cells);
    if (sequence.count() == 0) reject("the sequence is empty");
    ops::expectShape(in, 1, {cells, sequence.size(in.attrs.flag("batch_first") ? 0 : 1), size});
    for (int64_t cell = 0; cell < cells; ++cell) {
        const size_t first = kFirstWeight + cell * perCell;
        ops::expectShape(in, first, {3 * size, cell < directions ? sequence.size(2) : directions * size});
        ops::expectShape(in, first + 1, {3 * size, size});
        for (int64_t bias = 2; bias < perCell; ++bias) ops::expectShape(in, first + bias, {3 * size});
    }
    return {sequence.withShape({sequence.size(0), sequence.size(1), directions * size}), state};
}

/// One time step, on [1, batch, features].
Value gruStep(Builder& b, Value projected, Value state, const CellWeights& weights) {
    const int64_t size = b.type(state).size(2);
    const Attrs intoGates{{"split_sizes", Ints{size, size, size}}, {"dim", 2}};
    const Values x = b.addAll(kSplit, {projected}, intoGates);
    const Values h = b.addAll(kSplit, {b.add(kLinear, {state, weights.hidden, weights.hiddenBias})}, intoGates);
    const Value reset = b.add(kSigmoid, {b.add(kAdd, {x[0], h[0]})});
    const Value update = b.add(kSigmoid, {b.add(kAdd, {x[1], h[1]})});
    const Value candidate = b.add(kTanh, {b.add(kAdd, {x[2], b.add(kMul, {h[2], reset})})});
    return b.add(kAdd, {b.add(kMul, {b.add(kSub, {state, candidate}), update}), candidate});
}

Value joined(Builder& b, const Values& parts, int64_t axis) {
    return parts.size() == 1 ? parts.front() : b.add(kCat, parts, {{"dim", axis}});
}

Values unrollGru(Builder& b, const Node& node) {
    const bool batchFirst = node.attrs.flag("batch_first"), biased = node.attrs.flag("has_biases");
    const int64_t directions = directionsOf(node.attrs), cells = b.shape(node.input(1))[0];
    Value sequence = batchFirst ? transpose(b, node.input(0), 0, 1) : node.input(0);
    const int64_t length = b.shape(sequence)[0];

    Values finalStates, layerOutputs;
    for (int64_t cell = 0; cell < cells; ++cell) {
        const Value* w = &node.inputs[kFirstWeight + cell * weightsPerCell(node.attrs)];
        const CellWeights weights{w[0], w[1], biased ? w[2] : Value{}, biased ? w[3] : Value{}};
        const Value projected = b.add(kLinear, {sequence, weights.input, weights.inputBias});
        Value state = slice(b, node.input(1), 0, cell, 1);
        Values states(length);
        for (int64_t step = 0; step < length; ++step) {
            const int64_t time = cell % directions == 0 ? step : length - 1 - step;
            states[time] = state = gruStep(b, slice(b, projected, 0, time, 1), state, weights);
        }
        finalStates.push_back(state);
        layerOutputs.push_back(joined(b, states, 0));
        if (std::ssize(layerOutputs) == directions) sequence = joined(b, std::exchange(layerOutputs, {}), 2);
    }
    return {batchFirst ? transpose(b, sequence, 0, 1) : sequence, joined(b, finalStates, 0)};
}

} // namespace

const OpDef kGru{
    .name = "aten.gru.input",
    .schema = "input hx params* | has_biases num_layers dropout=0.0 train=false bidirectional=false batch_first=false",
    .infer = inferGru,
    .decompose = unrollGru};

} // namespace dg::edge

dg::ops::OpList dg::ops::recurrentOps() { return {&edge::kGru}; }
