// Softmax and the norms, in 32-bit integers. Each row is shifted by its own amount, so a quiet row is as exact as a
// loud one. Int8 codes need no 16-bit tensor on the way.
#include "engine/kernels/quantize.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/targets/arm/building_blocks.h"
#include "engine/targets/arm/emitters.h"

#include <bit>
#include <cmath>

namespace dg::arm {
namespace {

/// Arithmetic on i32 tensors of one rank.
class Words {
public:
    Words(Builder& out, int64_t rank) : m_out(out), m_rank(rank) {}

    Value number(double value) {
        return m_out.constant(Tensor::of({DType::I32, Shape(m_rank, 1)}, {std::round(value)}));
    }
    Value plus(Value a, Value b) { return m_out.add(tosa::kAdd, {a, b}); }
    Value minus(Value a, Value b) { return m_out.add(tosa::kSub, {a, b}); }
    Value times(Value a, Value b) { return m_out.add(tosa::kMul, {a, b}); }
    Value scaled(Value value, double factor) { return rescale(m_out, value, {factor}, 0, DType::I32, 0); }
    Value sum(Value value, int64_t axis) { return m_out.add(tosa::kReduceSum, {value}, {{"axis", axis}}); }
    Value shiftedLeft(Value value, Value bits) { return m_out.add(tosa::kShiftLeft, {value, bits}); }
    Value shiftedRight(Value value, Value bits) {
        return m_out.add(tosa::kShiftRight, {value, bits}, {{"round", true}});
    }

    /// How many bits a positive value can be shifted left, and still be below 2^`top`.
    Value roomBelow(Value value, int top) { return minus(m_out.add(tosa::kLeadingZeros, {value}), number(32 - top)); }
    /// Rounded down.
    Value halved(Value value) { return m_out.add(tosa::kShiftRight, {value, number(1)}); }

    /// `factor` times a byte from 0 to 255, which `entry(code)` gives for each int8 code.
    template <class Entry> Value lookUp(Value codes, double factor, Entry entry) {
        Ints table;
        for (int64_t code = INT8_MIN; code <= INT8_MAX; ++code) table.push_back(entry(code) + INT8_MIN);
        const Value bytes = m_out.add(tosa::kTable, {codes, m_out.constant(Tensor::ofInts(DType::I8, table))});
        return rescale(m_out, bytes, {factor}, INT8_MIN, DType::I32, 0);
    }

    /// The value to the power of -1/degree is mantissa × 2^(exponent - 14 - 30/degree), to one part in 10,000.
    struct InverseRoot {
        /// From 2^14 to 2^15.
        Value mantissa, exponent;
    };

    /// For a degree of 1 or 2, and a value from 1 to below 2^30. A table gives 7 bits, and one step of Newton's the
    /// rest.
    InverseRoot inverseRoot(Value value, int degree) {
        const Value room = roomBelow(value, 30), exponent = degree == 1 ? room : halved(room);
        const Value normal = shiftedLeft(value, degree == 1 ? exponent : plus(exponent, exponent));
        const Value guess = lookUp(rescale(m_out, normal, {0x1p-22}, 0, DType::I8, INT8_MIN), 1, [=](int64_t code) {
            const double share = std::max(static_cast<double>(code - INT8_MIN), 1.0) / 256;
            return std::min<int64_t>(std::llround(128 * std::pow(share, -1.0 / degree)), UINT8_MAX);
        });
        const double one = std::ldexp(1, 15 + 7 * degree);
        const Value nearOne = times(scaled(normal, 0x1p-15), degree == 1 ? guess : times(guess, guess));
        const Value rest = minus(number((degree + 1) * one), nearOne);
        const Value correction = degree == 1 ? rest : scaled(rest, 0x1p22 / (degree * one));
        return {scaled(times(guess, correction), 0x1p-15), exponent};
    }

private:
    Builder& m_out;
    int64_t m_rank;
};

/// What exp(0) becomes. A 16-bit table's last entry lies one code further, and must fit too.
constexpr double kExpOfZero = 32000;
/// exp(-12) rounds to 0 there.
constexpr double kExpDepth = 12;

/// exp(x - top), from a table of its upper bits and one of its lower.
Value narrowExp(Lowering& out, Words& words, Value x, Value top, const Quant& quant) {
    const Value depth = words.minus(widened(out, x, quant, quant.scale()), widened(out, top, quant, quant.scale()));
    const Value codes = rescale(out, depth, {1}, 0, DType::I8, INT8_MAX);
    const auto exact = [&](int64_t code) {
        return std::llround(kExpOfZero * std::exp(static_cast<double>(code - INT8_MAX) * quant.scale()));
    };
    const Value upper = words.lookUp(codes, 128, [&](int64_t code) { return exact(code) / 128; });
    return words.plus(upper, words.lookUp(codes, 1, [&](int64_t code) { return exact(code) % 128; }));
}

/// exp(x - top), from a table whose 16-bit codes span only the depths that count.
Value wideExp(Lowering& out, Words& words, Value x, Value top, const Quant& quant) {
    const double step = std::max(kExpDepth / UINT16_MAX, quant.scale() / 4096.0);
    const Value origin = words.minus(widened(out, top, quant, step), words.number(INT16_MAX));
    const Value codes = rescale(out, words.minus(widened(out, x, quant, step), origin), {1}, 0, DType::I16, 0);
    Ints table;
    for (int64_t code = INT16_MIN; code <= INT16_MAX + 1; code += 128)
        table.push_back(
            std::llround(kExpOfZero * std::exp(static_cast<double>(std::min<int64_t>(code - INT16_MAX, 0)) * step)));
    return words.scaled(out.add(tosa::kTable, {codes, out.constant(Tensor::ofInts(DType::I16, table))}), 0x1p-7);
}

/// Each row over the root of its sum of squares, in units of 2^-15.
class RowNormalizer {
public:
    RowNormalizer(Lowering& out, Words& words, const OpView& op, int64_t length)
        : m_out(out), m_words(words), m_quant(*op.quant(0)), m_centres(op.node.is(edge::kLayerNorm)),
          m_length(static_cast<double>(length)) {
        const double epsilon = m_centres ? op.attrs().number("eps") : edge::rmsEpsilon(op.node, DType::F32);
        const double inCodes = std::max(epsilon, 0.0) / std::pow(m_quant.scale(), 2);
        const auto zero = static_cast<double>(m_quant.zeroPoint()),
                   highest = static_cast<double>(highestOf(m_quant.dtype)) + 1;
        const double reach = m_centres ? highest : highest + std::fabs(zero);
        m_safeGain = std::sqrt(0x1p28 / (m_length * (reach * reach + inCodes)));
        // Whole gains round nothing.
        if (m_safeGain > 1) m_safeGain = std::floor(m_safeGain);
        m_safeEpsilon = m_length * inCodes * m_safeGain * m_safeGain;
    }

    Value normalized(Value codes) {
        const auto [rows, epsilon] = m_quant.dtype == DType::I8 ? atSafeGain(codes) : atOwnGains(codes);
        const auto [mantissa, exponent] = m_words.inverseRoot(m_words.plus(sumOfSquares(rows), epsilon), 2);
        return m_words.scaled(m_words.times(rows, m_words.shiftedLeft(mantissa, exponent)), 0x1p-14);
    }

private:
    /// Rows whose squares add up to less than 2^30 with their epsilon, which is at least 1.
    struct Amplified {
        Value rows, epsilon;
    };

    int64_t lastAxisOf(Value rows) const { return m_out.type(rows).rank() - 1; }
    Value sumOfSquares(Value rows) { return m_words.sum(m_words.times(rows, rows), lastAxisOf(rows)); }

    Value centred(Value codes, double gain) {
        const Value rows = widened(m_out, codes, m_quant, m_quant.scale() / gain);
        return m_centres ? m_words.minus(rows, m_words.scaled(m_words.sum(rows, lastAxisOf(rows)), 1 / m_length))
                         : rows;
    }

    Amplified atSafeGain(Value codes) {
        return {centred(codes, m_safeGain), m_words.number(std::max(m_safeEpsilon, 1.0))};
    }

    /// The safe gain would round a quiet row of 16-bit codes away. So it only serves to bound each row's sum.
    Amplified atOwnGains(Value codes) {
        const double leastBound = std::ceil(m_length + m_safeEpsilon);
        const int mostBits = (std::countl_zero(static_cast<uint32_t>(leastBound)) - 3) / 2;
        const Value fine = centred(codes, std::ldexp(m_safeGain, mostBits));
        const Value bound =
            m_words.plus(sumOfSquares(m_words.scaled(fine, std::ldexp(1, -mostBits))), m_words.number(leastBound));
        const Value excess = m_words.minus(m_words.number(mostBits), m_words.halved(m_words.roomBelow(bound, 29)));
        const Value epsilon =
            m_words.shiftedRight(m_words.number(std::ldexp(m_safeEpsilon, 2 * mostBits)), m_words.plus(excess, excess));
        return {m_words.shiftedRight(fine, excess), m_words.plus(epsilon, m_words.number(1))};
    }

    Lowering& m_out;
    Words& m_words;
    const Quant& m_quant;
    bool m_centres;
    double m_length;
    /// With the codes times this, no row's squares add up to more than 2^28. The second is the epsilon in those units.
    double m_safeGain = 1, m_safeEpsilon = 0;
};

double largestMagnitude(const Floats& values) {
    return std::fabs(std::ranges::max(values, {}, [](double value) { return std::fabs(value); }));
}

} // namespace

Value emitSoftmax(Lowering& out, const OpView& op) {
    if (!op.cluster()) return emitInParts(out, op);
    const int64_t rank = op.node.type().rank(),
                  axis = axisInLayout(normalAxis(op.attrs().integer("dim"), rank), rank, op.channelsLast());
    const Value x = out.operand(op, 0), top = out.add(tosa::kReduceMax, {x}, {{"axis", axis}});
    Words words(out, rank);
    const Value weights = (op.quant(0)->dtype == DType::I8 ? narrowExp : wideExp)(out, words, x, top, *op.quant(0));
    // The sum is above 2^14, so the exponent is at most 15.
    const auto [mantissa, exponent] = words.inverseRoot(words.sum(weights, axis), 1);
    return narrowed(out, op,
                    words.shiftedRight(words.times(weights, mantissa), words.minus(words.number(15), exponent)),
                    {0x1p-29});
}

Value emitNorm(Lowering& out, const OpView& op) {
    if (!op.cluster()) return emitInParts(out, op);
    const int64_t length = elementCount(op.attrs().ints("normalized_shape"));
    const Shape& shape = op.node.type().shape;
    Shape rows(shape.begin(), shape.end() - std::ssize(op.attrs().ints("normalized_shape")));
    rows.push_back(length);
    Words words(out, std::ssize(rows));
    Value result = RowNormalizer(out, words, op, length).normalized(out.reshaped(out.operand(op, 0), rows));

    const auto realOperand = [&](size_t index, double absent) {
        return op.has(index) ? kernels::dequantize(*op.constant(index), *op.quant(index)).doubles()
                             : Floats(length, absent);
    };
    const auto inSteps = [&](Floats values, double step) {
        for (double& value : values) value = std::round(value / step);
        Shape row(rows.size(), 1);
        row.back() = length;
        return out.constant(Tensor::of({DType::I32, row}, values));
    };
    const Floats gains = realOperand(1, 1), shifts = realOperand(2, 0);
    const double normalStep = std::sqrt(static_cast<double>(length)) * 0x1p-15;
    const double gainStep =
        std::max({largestMagnitude(gains) * 0x1p-14, largestMagnitude(shifts) / normalStep * 0x1p-29, 0x1p-60});
    const bool isAffine = op.has(1) || op.has(2);
    if (isAffine) result = words.times(result, inSteps(gains, gainStep));
    if (op.has(2)) result = words.plus(result, inSteps(shifts, normalStep * gainStep));
    return out.reshaped(narrowed(out, op, result, {isAffine ? normalStep * gainStep : normalStep}), shape);
}

} // namespace dg::arm
