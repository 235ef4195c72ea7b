#include "tests/support.h"

#include "engine/kernels/code_pools.h"
#include "engine/kernels/code_sums.h"
#include "engine/kernels/code_tables.h"
#include "engine/kernels/differences.h"
#include "engine/kernels/elementwise.h"
#include "engine/kernels/float_products.h"
#include "engine/kernels/integer_products.h"
#include "engine/kernels/movement.h"
#include "engine/kernels/rows.h"
#include "engine/quantize/histogram.h"
#include "engine/support/parallel.h"

#include <atomic>
#include <random>
#include <thread>

using namespace dg;
using namespace dg::kernels;
using namespace dg::test;

/// The vector kernels against plain loops, on each instruction set of this machine.
class TestKernels : public QObject {
    Q_OBJECT

    int64_t pick(int64_t low, int64_t high) { return low + static_cast<int64_t>(m_random() % (high - low + 1)); }

    /// The ends of the range are as likely as all between.
    Tensor codes(DType dtype, const Shape& shape) {
        Ints values(elementCount(shape));
        const int64_t low = lowestOf(dtype), high = highestOf(dtype);
        for (int64_t& value : values) value = pick(0, 1) ? pick(low, high) : (pick(0, 1) ? low : high);
        return Tensor::ofInts(dtype, values).reshaped(shape);
    }

    struct Layer {
        Window window;
        int64_t groups;
        /// NHWC and OHWI.
        Shape input, weight, result;
    };

    Layer layer(int64_t groups, int64_t inputs, int64_t outputs) {
        const auto pair = [&](int64_t low, int64_t high) { return Ints{pick(low, high), pick(low, high)}; };
        const Window window =
            pick(0, 3) ? Window{pair(1, 3), pair(1, 3), pair(1, 2), pair(0, 2), pair(0, 2)} : Window{};
        const Shape input{pick(1, 2), pick(5, 9), pick(5, 14), groups * inputs};
        return {window,
                groups,
                input,
                {groups * outputs, window.kernel[0], window.kernel[1], inputs},
                {input[0], window.outputSize(0, input[1]), window.outputSize(1, input[2]), groups * outputs}};
    }

    static Floats plainSums(const Layer& layer, const Codes& input, const Codes& weight, const Tensor& bias) {
        const Floats x = input.tensor.doubles(), w = weight.tensor.doubles(), starts = bias.doubles();
        const auto& [window, groups, in, filter, out] = layer;
        Floats sums;
        for (int64_t i = 0; i < elementCount(out); ++i) {
            const int64_t channel = i % out[3], pixel = i / out[3], image = pixel / out[2] / out[1];
            double sum = starts[channel];
            for (int64_t tap = 0; tap < filter[1] * filter[2]; ++tap) {
                const int64_t row = pixel / out[2] % out[1] * window.stride[0] + tap / filter[2] * window.dilation[0] -
                                    window.padBefore[0];
                const int64_t column =
                    pixel % out[2] * window.stride[1] + tap % filter[2] * window.dilation[1] - window.padBefore[1];
                if (row < 0 || row >= in[1] || column < 0 || column >= in[2]) continue;
                const double* a =
                    &x[((image * in[1] + row) * in[2] + column) * in[3] + channel / (out[3] / groups) * filter[3]];
                const double* b = &w[(channel * filter[1] * filter[2] + tap) * filter[3]];
                for (int64_t c = 0, count = filter[3]; c < count; ++c)
                    sum += (a[c] - input.zeroPoint) * (b[c] - weight.zeroPoint);
            }
            sums.push_back(sum);
        }
        return sums;
    }

    Rescaling rescaling(int64_t channels, int leastShift, int mostShift) {
        Rescaling how{.rounding = pick(0, 1) ? Rounding::Single : Rounding::Double, .outputZeroPoint = pick(-128, 127)};
        // A mantissa of 2^30 makes ties.
        for (int64_t c = pick(0, 1) ? channels : 1; c > 0; --c)
            how.multipliers.push_back({static_cast<int32_t>(pick(0, 1) ? 1 << 30 : pick(0, INT32_MAX)),
                                       static_cast<int32_t>(pick(leastShift, mostShift))});
        return how;
    }

    static Ints plainlyRescaled(Ints sums, const Rescaling& how, DType result = DType::I8) {
        const auto scale = how.rounding == Rounding::Single ? rescale<Rounding::Single> : rescale<Rounding::Double>;
        for (size_t i = 0; i < sums.size(); ++i)
            sums[i] = std::clamp<int64_t>(
                scale(sums[i] - how.inputZeroPoint, how.multipliers[i % how.multipliers.size()]) + how.outputZeroPoint,
                lowestOf(result), highestOf(result));
        return sums;
    }

    static void onEachSet(const std::function<bool()>& holds) {
        tiles::forEachInstructionSet([&](const std::string& name) { QVERIFY2(holds(), name.c_str()); });
    }

    std::mt19937 m_random{1};

private slots:
    void integerConvolutionsAreExact() {
        for (int round = 0; round < 100; ++round) {
            const bool depthwise = round % 2, wide = round % 10 < 4;
            const Layer l = depthwise ? layer(pick(1, 45), 1, pick(1, 2)) : layer(1, pick(1, 70), pick(1, 37));
            const Codes input{codes(wide ? DType::I16 : DType::I8, l.input), wide ? 0 : pick(-128, 127)};
            Codes weight{codes(DType::I8, l.weight), round % 3 ? 0 : pick(-128, 127)};
            const DType accumulator = wide ? DType::I48 : DType::I32;
            const Tensor bias = codes(round % 10 < 2 ? DType::I32 : DType::I16, {l.result[3]}).to(accumulator);
            const Tensor sums = Tensor::of({accumulator, l.result}, plainSums(l, input, weight, bias));
            if (depthwise) weight.tensor = permute(weight.tensor, {3, 1, 2, 0});
            const auto kernel = depthwise ? convolveCodesDepthwise : convolveCodes;
            onEachSet([&] { return kernel(input, weight, bias, l.window, {sums.type()}) == sums; });
            Rescaling how = rescaling(l.result[3], round % 4 ? 38 : 30, 42);
            if (wide) {
                how = {how.multipliers};
                for (Multiplier& by : how.multipliers) by = {by.mantissa >> 16, by.shift - 16};
            }
            const Type result{input.tensor.dtype(), l.result};
            const Ints expected = plainlyRescaled(sums.ints(), how, result.dtype);
            onEachSet([&] { return kernel(input, weight, bias, l.window, {result, how}).ints() == expected; });
        }
    }

    void depthwiseWindowsOfManyRowsAreExact() {
        for (int round = 0; round < 60; ++round) {
            const int64_t channels = pick(1, 40);
            const Window window{{pick(1, 9), pick(1, 5)},
                                {pick(1, 5), pick(1, 3)},
                                {pick(1, 2), 1},
                                {pick(0, 4), pick(0, 4)},
                                {pick(0, 4), pick(0, 4)}};
            const Shape image{2, pick(17, 30), pick(5, 12), channels};
            const Layer l{window,
                          channels,
                          image,
                          {channels, window.kernel[0], window.kernel[1], 1},
                          {2, window.outputSize(0, image[1]), window.outputSize(1, image[2]), channels}};
            const Codes input{codes(DType::I8, image), pick(-128, 127)}, weight{codes(DType::I8, l.weight)};
            const Tensor bias = codes(DType::I16, {channels}).to(DType::I32);
            const Tensor sums = Tensor::of({DType::I32, l.result}, plainSums(l, input, weight, bias));
            const Codes channelsLast{permute(weight.tensor, {3, 1, 2, 0})};
            onEachSet([&] { return convolveCodesDepthwise(input, channelsLast, bias, window, {sums.type()}) == sums; });
        }
    }

    void threadsThatShareTheWeightsGiveExactCodes() {
        for (int round = 0; round < 10; ++round) {
            const int64_t rows = pick(1, 70), depth = pick(200, 400), columns = pick(100, 300);
            const Layer l{{}, 1, {1, rows, 1, depth}, {columns, 1, 1, depth}, {1, rows, 1, columns}};
            const Codes input{codes(DType::I8, l.input), pick(-128, 127)}, weight{codes(DType::I8, l.weight)};
            const Tensor bias = codes(DType::I16, {columns}).to(DType::I32);
            const Rescaling how = rescaling(columns, 40, 44);
            const Ints expected =
                plainlyRescaled(Tensor::of({DType::I32, l.result}, plainSums(l, input, weight, bias)).ints(), how);
            onEachSet([&] {
                return convolveCodes(input, weight, bias, {}, {{DType::I8, l.result}, how}).ints() == expected;
            });
        }
    }

    void transposesMoveEveryElement() {
        for (const DType dtype : {DType::I8, DType::I16, DType::I32, DType::I64})
            for (int round = 0; round < 20; ++round) {
                const int64_t rows = round % 4 ? pick(1, 70) : 3, columns = pick(1, 150);
                const Tensor matrices = codes(dtype == DType::I64 ? DType::I32 : dtype, {2, rows, columns}).to(dtype);
                const Ints given = matrices.ints();
                Ints moved(given.size());
                for (int64_t i = 0; i < std::ssize(given); ++i)
                    moved[(i / (rows * columns) * columns + i % columns) * rows + i / columns % rows] = given[i];
                QCOMPARE(permute(matrices, {0, 2, 1}).ints(), moved);
            }
    }

    void anOperandMeetsTheSameElementsHoweverItIsRepeated() {
        // The first is split between threads within a row.
        for (const Shape& shape : {Shape{3, 7, 50'001}, Shape{2, 5, 9}, Shape{4, 1, 40}, Shape{2, 0, 40}}) {
            for (int repeated = 0; repeated < 8; ++repeated) {
                Shape own = shape;
                for (const int axis : {0, 1, 2}) own[axis] = (repeated >> axis & 1) == 1 ? 1 : shape[axis];
                if (own.front() == 1) own.erase(own.begin());
                const Tensor full = codes(DType::I16, shape), operand = codes(DType::I16, own);
                Ints expected = full.ints();
                std::ranges::transform(expected, broadcast(operand, shape).ints(), expected.begin(), std::minus());
                QVERIFY(zip<int32_t>(full, operand, {DType::I32, shape}, std::minus()).ints() == expected);
            }
        }
    }

    void factorsAreEncodedAlikeAloneAndByChannel() {
        const std::vector<float> scales{1e-12F, 0.25F, 0.3F, 0.99999994F, 1, 3e4F, 2e-10F, 7e-4F, 0.5F};
        const auto encoded = Multiplier::forTflite(1, scales, 1);
        for (size_t i = 0; i < scales.size(); ++i) {
            int exponent = 0;
            const int64_t mantissa = std::llround(std::ldexp(std::frexp(double{scales[i]}, &exponent), 31));
            const Ints expected = exponent < -31 ? Ints{0, 31} : Ints{mantissa, 31 - exponent};
            const Multiplier alone = Multiplier::forTflite(scales[i]);
            QCOMPARE((Ints{encoded[i].mantissa, encoded[i].shift}), expected);
            QCOMPARE((Ints{alone.mantissa, alone.shift}), expected);
        }
        const Multiplier carried = Multiplier::forTflite(-(1 - 0x1p-40));
        QCOMPARE((Ints{carried.mantissa, carried.shift}), (Ints{-(1 << 30), 30}));
    }

    void rescalingIsExactAtTiesAndAtTheEndsOfTheRange() {
        for (int round = 0; round < 200; ++round) {
            const Shape shape{9, pick(1, 40)};
            const Tensor sums = codes(round % 2 ? DType::I8 : DType::I32, shape).to(DType::I32);
            Rescaling how = round % 2 ? rescaling(shape[1], 32, 34) : rescaling(shape[1], round % 4 ? 32 : 54, 62);
            if (round % 3 == 0) how.outputZeroPoint = INT8_MIN;
            onEachSet(
                [&] { return rescale(sums, how, {DType::I8, shape}).ints() == plainlyRescaled(sums.ints(), how); });
        }
    }

    void aSumOfVeryMany16BitProductsDoesNotOverflow() {
        constexpr int64_t kDepth = 70000;
        const Tensor input = broadcast(Tensor::ofInts(DType::I16, {-32513}), {1, kDepth}),
                     weight = broadcast(Tensor::ofInts(DType::I8, {-128}), {1, kDepth});
        onEachSet(
            [&] { return multiplyCodes({input}, {weight}, {}, DType::I48).ints() == Ints{kDepth * 32513 * 128}; });
    }

    void productsOfTwo16BitMatricesAreExact() {
        const int64_t rows = 7, depth = 300, columns = 37;
        const Tensor left = codes(DType::I16, {rows, depth}), right = codes(DType::I16, {columns, depth});
        const Ints a = left.ints(), b = right.ints();
        Ints sums(rows * columns);
        for (int64_t i = 0; i < rows * columns; ++i)
            for (int64_t k = 0; k < depth; ++k) sums[i] += a[i / columns * depth + k] * b[i % columns * depth + k];
        onEachSet([&] { return multiplyCodes({left}, {right}, {}, DType::I48).ints() == sums; });
    }

    void rescalingOnceIsExactBetweenAllTypes() {
        using enum DType;
        for (const DType from : {I8, I16, I32})
            for (int round = 0; round < 90; ++round) {
                const DType to = std::array{I8, I16, I32}[round % 3];
                const Tensor values = codes(from, {pick(1, 90), pick(1, 40)});
                Rescaling how = rescaling(values.shape()[1], 2, 62);
                how = {how.multipliers, Rounding::Single, from == I8 ? pick(-128, 127) : 0,
                       to == I8 ? how.outputZeroPoint : 0};
                onEachSet([&] {
                    return rescale(values, how, {to, values.shape()}).ints() == plainlyRescaled(values.ints(), how, to);
                });
            }
    }

    void sumsOfCodesAreExact() {
        for (int round = 0; round < 40; ++round) {
            const Type type{DType::I8, {pick(1, 3000)}};
            const ScaledCodes a{{codes(DType::I8, type.shape), pick(-128, 127)}, Multiplier::forTflite(0.5)},
                b{{codes(DType::I8, type.shape), pick(-128, 127)},
                  Multiplier::forTflite(0.5 / static_cast<double>(pick(1, 999)))};
            const auto plainly = [](const ScaledCodes& operand) {
                Ints values = operand.codes.tensor.ints();
                for (int64_t& value : values)
                    value = rescale<Rounding::Double>((value - operand.codes.zeroPoint) * kSumHeadroom, operand.by);
                return values;
            };
            const int32_t sign = round % 2 ? 1 : -1;
            Ints sums = plainly(a);
            std::ranges::transform(sums, plainly(b), sums.begin(), [=](int64_t x, int64_t y) { return x + sign * y; });
            const Rescaling how{rescaling(1, 49, 52).multipliers, Rounding::Double, 0, pick(-128, 127)};
            onEachSet([&] { return addCodes(a, b, sign, how, type).ints() == plainlyRescaled(sums, how); });
        }
    }

    void tablesAndMaxPoolsOfCodesAreExact() {
        for (int round = 0; round < 20; ++round) {
            const Layer l = layer(pick(1, 70), 1, 1);
            const Tensor image = codes(DType::I8, l.input);
            CodeTable<int8_t> table{};
            std::ranges::copy(codes(DType::I8, {256}).values<int8_t>(), table.begin());
            Ints entries = image.ints();
            for (int64_t& code : entries) code = int{table[code + 128]};
            onEachSet([&] { return lookUp(image, table, image.type()).ints() == entries; });

            Tensor maxima(Type{DType::I8, l.result});
            pool(
                image.values<int8_t>(), maxima.edit<int8_t>(), l.input, windowSpans(l.window, 0, l.input[1]),
                windowSpans(l.window, 1, l.input[2]), int8_t{INT8_MIN},
                [](int8_t& best, int8_t code, int64_t) { best = std::max(best, code); },
                [](int8_t best, Span, Span) { return best; });
            onEachSet([&] { return maxPoolCodes(image, l.window, maxima.type()) == maxima; });
        }
    }

    void wideTablesAreExact() {
        const Tensor given = codes(DType::I16, {20'003}), table = codes(DType::I16, {513});
        const Ints entries = table.ints();
        Ints expected = given.ints();
        for (int64_t& code : expected) {
            const int64_t index = (code + 32768) / 128, fraction = (code + 32768) % 128;
            code = entries[index] * (128 - fraction) + entries[index + 1] * fraction;
        }
        onEachSet([&] { return lookUpWide(given, table).ints() == expected; });
    }

    void sumsOverAxesAreExact() {
        // The lowest code, often enough to pass 16 bits.
        for (const Tensor& image :
             {codes(DType::I8, {2, 19, 17, 35}), broadcast(Tensor::ofInts(DType::I8, {-128}), {2, 19, 17, 3})})
            for (const Ints& axes : {Ints{}, {0}, {1, 2}, {3}, {0, 2}, {0, 1, 2, 3}}) {
                const Type plain{DType::I64, reducedShape(image.shape(), axes, false)};
                QCOMPARE(sumCodes(image, axes).ints(),
                         reduce<int64_t>(image, axes, plain, [](auto row) { return sumOf(row); }).ints());
            }
    }

    void differencesHoldFiveDigitsAtAnyMagnitude() {
        const Floats signal = Tensor::noise({DType::F32, {5003}}, 1).doubles(),
                     noise = Tensor::noise({DType::F32, {5003}}, 2).doubles();
        for (const double size : {1e-30, 1e-19, 1e-9, 1.0, 1e18, 1e30}) {
            std::vector<float> a, b;
            Differences plain;
            for (size_t i = 0; i < signal.size(); ++i) {
                const double x = a.emplace_back(signal[i] * size),
                             y = b.emplace_back((signal[i] + noise[i] / 1000) * size);
                plain.merge({x * x, (x - y) * (x - y), y * y, x * y, std::fabs(x - y)});
            }
            const Differences found = differencesOf(a, b).value();
            for (const auto sum : {&Differences::signal, &Differences::noise, &Differences::energy,
                                   &Differences::product, &Differences::largest})
                QVERIFY(std::fabs(found.*sum / plain.*sum - 1) < 1e-5);
            QCOMPARE(differencesOf(a, a).value().noise, 0.0);
        }
    }

    void aHistogramOfCountedValuesIsThatOfAllOfThem() {
        const Histogram counted(std::vector{0.5F, -3.0F, 7.25F}, Ints{3, 1, 2}),
            listed(std::vector{0.5F, 7.25F, 0.5F, -3.0F, 0.5F, 7.25F});
        QCOMPARE(counted.range(), listed.range());
        QCOMPARE(counted.countsOver(listed.range(), Histogram::kBins),
                 listed.countsOver(listed.range(), Histogram::kBins));
    }

    void weightsArePackedAgainForAnotherZeroPoint() {
        const Tensor one = Tensor::ofInts(DType::I8, {1}).reshaped({1, 1});
        for (const int64_t zeroPoint : {0, 5})
            QCOMPARE(multiplyCodes({one}, {one, zeroPoint}, {}, DType::I32).ints(), Ints{1 - zeroPoint});
    }

    void aTableThatAlmostClampsIsStillLookedUp() {
        CodeTable<int8_t> table{};
        for (int code = -128; code < 128; ++code) table[code + 128] = static_cast<int8_t>(std::clamp(code, -3, 9));
        const Tensor given = Tensor::ofInts(DType::I8, {-100, 2, 100});
        QCOMPARE(lookUp(given, table, given.type()).ints(), (Ints{-3, 2, 9}));
        table[130] = 7;
        QCOMPARE(lookUp(given, table, given.type()).ints(), (Ints{-3, 7, 9}));
    }

    void floatConvolutionsAgreeWithSumsInDouble() {
        for (uint32_t round = 0; round < 45; ++round) {
            const Layer l =
                round % 3 ? layer(pick(1, 2), pick(1, round % 3 * 45), pick(1, 18)) : layer(pick(1, 9), 1, pick(1, 5));
            const Tensor input = Tensor::noise({DType::F32, l.input}, round),
                         weight = Tensor::noise({DType::F32, l.weight}, 99);
            const Tensor bias = Tensor::noise({DType::F32, {l.result[3]}}, 7);
            const Tensor sums =
                permute(Tensor::of({DType::F32, l.result}, plainSums(l, {input}, {weight}, bias)), kToChannelsFirst);
            onEachSet([&] {
                return relativeError({convolve(permute(input, kToChannelsFirst), permute(weight, kToChannelsFirst),
                                               bias, l.window, l.groups, sums.shape())},
                                     {sums}) < 2e-6;
            });
        }
    }

    void floatProductsDoNotDependOnTheThreads() {
        const Tensor a = Tensor::noise({DType::F32, {70, 900}}, 1), b = Tensor::noise({DType::F32, {900, 130}}, 2);
        // Inside the pool, a product gets one thread.
        Tensors alone(2);
        parallelFor(2, [&](int64_t i) { alone[i] = multiplyMatrices(a, b); });
        QVERIFY(multiplyMatrices(a, b) == alone[0]);
        for (const int64_t rows : {1, 20, 70})
            onEachSet([&] {
                return relativeError({multiplyByTransposed(slice(a, 0, 0, rows), permute(b, {1, 0}))},
                                     {slice(alone[0], 0, 0, rows)}) < 2e-6;
            });
    }

    void eachItemOfEachLoopRunsOnce() {
        std::vector<int> runs(40), expected(40);
        for (int round = 0; round < 3000; ++round) {
            const int64_t count = pick(0, 40);
            parallelFor(count, [&](int64_t i) { ++runs[i]; });
            for (int64_t i = 0; i < count; ++i) ++expected[i];
            // The helpers give up after a pause, and must come back.
            if (round % 100 == 0) std::this_thread::sleep_for(std::chrono::microseconds(pick(150, 300)));
        }
        QCOMPARE(runs, expected);
    }

    void thePoolServesSeveralCallersAtOnce() {
        std::atomic<int64_t> total = 0;
        const auto caller = [&] {
            for (int round = 0; round < 500; ++round)
                parallelRanges(1000, 1000, [&](int64_t begin, int64_t end) { total += end - begin; });
        };
        { const std::jthread first(caller), second(caller); }
        QCOMPARE(total.load(), 1'000'000);
    }
};

QTEST_GUILESS_MAIN(TestKernels)
#include "test_kernels.moc"
