// TFLite's operators with state. Each gives its new state as further results.
#include "engine/kernels/elementwise.h"
#include "engine/ops/families.h"
#include "engine/ops/tflite/codes.h"
#include "engine/ops/tflite/tflite.h"

#include <gemmlowp/fixedpoint/fixedpoint.h>

#include <array>
#include <cmath>
#include <numeric>

namespace dg::tfl {
namespace {

using namespace kernels;

/// Rejects an operand of another shape or type than expected. Codes must have one scale.
void expectOperand(const Operands& in, size_t index, const Shape& shape, std::initializer_list<DType> codes) {
    ops::expectShape(in, index, shape);
    const Type& type = in[index];
    const bool hasScale = type.dtype == DType::I32 || (type.quant && !type.quant->perChannel());
    if (in[0].dtype == DType::F32 ? type.dtype != DType::F32 : std::ranges::count(codes, type.dtype) == 0 || !hasScale)
        reject("operand {} is {}, which does not go with {}", index, toString(type), toString(in[0]));
}

Type resultLike(const Operands& in, Shape shape) {
    return in[0].dtype == DType::F32 ? Type{DType::F32, std::move(shape)}
                                     : declaredResult(in, std::move(shape)).front();
}

/// Floats, or codes less their zero point. A double holds either, and their sums, exactly enough.
Floats stepsOf(const Tensor& tensor) {
    Floats values = tensor.doubles();
    if (tensor.type().quant)
        for (double& value : values) value -= static_cast<double>(quantOf(tensor).zeroPoint());
    return values;
}

Tensor fromSteps(const Type& type, Floats steps) {
    if (type.quant)
        for (double& value : steps)
            value = std::clamp(value + static_cast<double>(type.quant->zeroPoint()),
                               static_cast<double>(lowestOf(type.dtype)), static_cast<double>(highestOf(type.dtype)));
    return Tensor::of(type, steps);
}

double rowTimes(const Floats& matrix, int64_t row, std::span<const double> vector) {
    return std::inner_product(vector.begin(), vector.end(), matrix.begin() + row * std::ssize(vector), 0.0);
}

std::span<double> rowOf(Floats& matrix, int64_t row, int64_t width) {
    return std::span(matrix).subspan(row * width, width);
}

double rescaledBy(double sum, Multiplier by) { return static_cast<double>(scaled(static_cast<int64_t>(sum), by)); }

// LSTM

/// Each of the first three starts a run of four: the input, forget, cell and output gate.
constexpr size_t kInputWeights = 1, kHiddenWeights = 5, kBiases = 12, kHidden = 18, kCell = 19;

Types inferLstm(const Operands& in) {
    for (const size_t extra : {9, 10, 11, 16, 17, 20, 21, 22, 23})
        if (in.has(extra)) reject("it has peepholes, a projection or layer norms");
    if (!in.has(kInputWeights)) reject("its input gate is coupled to the forget gate");
    Shape shape = in.ranked(0, 3).shape;
    const int64_t batch = shape[in.attrs.flag("time_major") ? 1 : 0], cells = in.ranked(kInputWeights, 2).size(0);
    expectOperand(in, 0, shape, {DType::I8});
    for (size_t gate = 0; gate < 4; ++gate) {
        expectOperand(in, kInputWeights + gate, {cells, shape[2]}, {DType::I8});
        expectOperand(in, kHiddenWeights + gate, {cells, cells}, {DType::I8});
        expectOperand(in, kBiases + gate, {cells}, {DType::I32});
    }
    expectOperand(in, kHidden, {batch, cells}, {DType::I8});
    expectOperand(in, kCell, {batch, cells}, {DType::I16});
    if (in[0].dtype != DType::F32) in.attrs.quant("hidden");
    shape[2] = cells;
    return {resultLike(in, shape), in[kHidden], in[kCell]};
}

using Gates = std::array<double, 4>;

/// From each gate's sum over the input with its bias, and over the hidden state. Updates the cell, and gives the
/// output.
using CellStep = std::function<double(const Gates& ofInput, const Gates& ofHidden, double& cell)>;

CellStep floatCell(const Call& call) {
    const double clip = call.attrs.number("cell_clip") > 0 ? call.attrs.number("cell_clip") : INFINITY;
    return [clip](const Gates& ofInput, const Gates& ofHidden, double& cell) {
        const auto gate = [&](size_t k) { return 1 / (1 + std::exp(-ofInput[k] - ofHidden[k])); };
        cell = std::clamp(gate(1) * cell + gate(0) * std::tanh(ofInput[2] + ofHidden[2]), -clip, clip);
        return gate(3) * std::tanh(cell);
    };
}

template <int integerBits> int16_t fixedTanh(int16_t raw) {
    return gemmlowp::tanh(gemmlowp::FixedPoint<int16_t, integerBits>::FromRaw(raw)).raw();
}

int16_t narrowedTo16(double value) { return static_cast<int16_t>(std::clamp<double>(value, INT16_MIN, INT16_MAX)); }

/// The gates' sums have 12 fractional bits, their results 15, and the cell's scale is a power of two.
CellStep integerCell(const Call& call) {
    constexpr std::array kTanhs{fixedTanh<0>, fixedTanh<1>, fixedTanh<2>, fixedTanh<3>,
                                fixedTanh<4>, fixedTanh<5>, fixedTanh<6>};
    const int64_t cellBits = 15 + std::llround(std::log2(quantOf(call[kCell]).scale()));
    if (cellBits < 0 || cellBits >= std::ssize(kTanhs)) reject("its cell's scale must lie from 2^-15 to 2^-9");
    std::array<Multiplier, 4> byInput, byHidden;
    for (size_t k = 0; k < 4; ++k) {
        byInput[k] =
            Multiplier::forTflite(quantOf(call[kInputWeights + k]).scale() * quantOf(call[0]).scale() * 0x1p12F);
        byHidden[k] =
            Multiplier::forTflite(quantOf(call[kHiddenWeights + k]).scale() * quantOf(call[kHidden]).scale() * 0x1p12F);
    }
    const Quant hidden = *call.attrs.quant("hidden");
    const auto toHidden = Multiplier::forTflite(static_cast<float>(0x1p-30 / hidden.scale()));
    const auto limit = static_cast<float>(call.attrs.number("cell_clip"));
    const double clip = limit > 0 ? narrowedTo16(limit / quantOf(call[kCell]).scale()) : 0x1p15;
    const int64_t stateZero = quantOf(call[kHidden]).zeroPoint();
    return [=, cellTanh = kTanhs[cellBits]](const Gates& ofInput, const Gates& ofHidden, double& cell) {
        const auto sum = [&](size_t k) {
            return narrowedTo16(narrowedTo16(rescaledBy(ofInput[k], byInput[k])) +
                                rescaledBy(ofHidden[k], byHidden[k]));
        };
        const auto gate = [&](size_t k) {
            return int32_t{gemmlowp::logistic(gemmlowp::FixedPoint<int16_t, 3>::FromRaw(sum(k))).raw()};
        };
        const int32_t kept = gemmlowp::RoundingDivideByPOT(gate(1) * narrowedTo16(cell), 15);
        const int32_t added =
            gemmlowp::RoundingDivideByPOT(gate(0) * fixedTanh<3>(sum(2)), static_cast<int>(15 + cellBits));
        cell = std::clamp<double>(narrowedTo16(kept + added), -clip, clip);
        const int64_t product = int64_t{gate(3)} * cellTanh(narrowedTo16(cell));
        return static_cast<double>(saturated(scaled(product, toHidden) + hidden.zeroPoint()) - stateZero);
    };
}

Tensors evalLstm(const Call& call) {
    const bool isTimeMajor = call.attrs.flag("time_major");
    const Shape& shape = call[0].shape();
    const int64_t batch = shape[isTimeMajor ? 1 : 0], steps = shape[isTimeMajor ? 0 : 1], cells = call.type().size(2);
    const CellStep step = call[0].dtype() == DType::F32 ? floatCell(call) : integerCell(call);
    std::array<Floats, 4> inputWeights, hiddenWeights, biases;
    for (size_t k = 0; k < 4; ++k) {
        inputWeights[k] = call[kInputWeights + k].doubles();
        hiddenWeights[k] = call[kHiddenWeights + k].doubles();
        biases[k] = call[kBiases + k].doubles();
    }
    Floats input = stepsOf(call[0]), hidden = stepsOf(call[kHidden]), cell = call[kCell].doubles(),
           output(call.type().count());
    for (int64_t n = 0; n < batch; ++n) {
        for (int64_t t = 0; t < steps; ++t) {
            const int64_t row = isTimeMajor ? t * batch + n : n * steps + t;
            for (int64_t c = 0; c < cells; ++c) {
                Gates ofInput, ofHidden;
                for (size_t k = 0; k < 4; ++k) {
                    ofInput[k] = rowTimes(inputWeights[k], c, rowOf(input, row, shape[2])) + biases[k][c];
                    ofHidden[k] = rowTimes(hiddenWeights[k], c, rowOf(hidden, n, cells));
                }
                output[row * cells + c] = step(ofInput, ofHidden, cell[n * cells + c]);
            }
            std::ranges::copy(rowOf(output, row, cells), rowOf(hidden, n, cells).begin());
        }
    }
    // The output holds the hidden state's own codes.
    const Tensor codes = fromSteps(call[kHidden].type().withShape(call.type().shape), output);
    return {codes.retyped(call.type()), fromSteps(call[kHidden].type(), hidden), Tensor::of(call[kCell].type(), cell)};
}

// SVDF

Types inferSvdf(const Operands& in) {
    const int64_t batch = in.ranked(0, 2).size(0), filters = in.ranked(2, 2).size(0), rank = in.attrs.integer("rank");
    if (rank < 1 || filters % rank != 0 || in[2].count() == 0) reject("{} filters cannot have rank {}", filters, rank);
    if (in.attrs.integer("activation") > 1) reject("its activation is not a ReLU");
    expectOperand(in, 0, in[0].shape, {DType::I8});
    expectOperand(in, 1, {filters, in[0].size(1)}, {DType::I8});
    expectOperand(in, 2, in[2].shape, {DType::I8, DType::I16});
    if (in.has(3)) expectOperand(in, 3, {filters / rank}, {DType::I32});
    expectOperand(in, 4, {batch, in[2].count()}, {in[2].dtype});
    return {resultLike(in, {batch, filters / rank}), in[4]};
}

/// Each filter keeps its last few products with the input, and weighs those over time.
Tensors evalSvdf(const Call& call) {
    const int64_t batch = call.type().size(0), units = call.type().size(1), rank = call.attrs.integer("rank");
    const int64_t filters = units * rank, memory = call[2].shape()[1];
    const bool isReal = call[0].dtype() == DType::F32;
    const auto factor = [&](size_t a, size_t b, const Type& result) {
        return isReal
                   ? Multiplier()
                   : Multiplier::forTflite(quantOf(call[a]).scale() * quantOf(call[b]).scale() / result.quant->scale());
    };
    const Multiplier toState = factor(0, 1, call[4].type()), toResult = factor(4, 2, call.type());
    const Floats features = call[1].doubles(), overTime = call[2].doubles(),
                 bias = call.has(3) ? call[3].doubles() : Floats(units);
    Floats input = stepsOf(call[0]), history = stepsOf(call[4]), sums(batch * units);
    for (int64_t row = 0; row < batch * filters; ++row) {
        const std::span<double> own = rowOf(history, row, memory);
        std::shift_left(own.begin(), own.end(), 1);
        const double product = rowTimes(features, row % filters, rowOf(input, row / filters, call[0].shape()[1]));
        own.back() = isReal ? product : rescaledBy(product, toState);
    }
    const Tensor state = fromSteps(call[4].type(), history);
    history = stepsOf(state);
    for (int64_t row = 0; row < batch * filters; ++row)
        sums[row / rank] += rowTimes(overTime, row % filters, rowOf(history, row, memory));
    // On codes, the activation is left to the result's range.
    const double lowest = call.attrs.integer("activation") == 1 ? 0 : -INFINITY;
    for (int64_t i = 0; i < batch * units; ++i) {
        const double sum = sums[i] + bias[i % units];
        sums[i] = isReal ? std::max(sum, lowest) : rescaledBy(sum, toResult);
    }
    return {fromSteps(call.type(), sums), state};
}

} // namespace

const OpDef kLstm{"tfl.UNIDIRECTIONAL_SEQUENCE_LSTM",
                  "operands* | cell_clip=0.0 time_major=false hidden=none quant=none", 0, inferLstm, evalLstm};
const OpDef kSvdf{"tfl.SVDF", "input features time bias? state | rank activation=0 quant=none", 0, inferSvdf, evalSvdf};

Ints stateOperandsOf(const OpDef& op) {
    if (&op == &kLstm) return {kHidden, kCell};
    return &op == &kSvdf ? Ints{4} : Ints{};
}

} // namespace dg::tfl
