#include "tests/support.h"

#include "engine/kernels/quantize.h"
#include "engine/simulate/interpreter.h"

using namespace dg;
using namespace dg::test;

class TestQuantize : public QObject {
    Q_OBJECT

    static Quant scaleOf(const Compilation& compilation, const std::string& name) {
        const State& state = compilation.step("annotate")->state;
        const QuantPtr quant = state.annotations->resultQuant(state.graph->find(name)->output());
        return quant ? *quant : Quant{};
    }

private slots:
    void quantizingRoundsHalfToEvenAndSaturates() {
        const Tensor real = Tensor::of({DType::F32, {7}}, {0.25, 0.75, -0.25, -0.75, 1e30, -INFINITY, 61});
        QVERIFY(kernels::quantize(real, Quant::perTensor(0.5, 3)).ints() == (Ints{3, 5, 3, 1, 127, -128, 125}));
    }

    void encodingsCoverTheRangeAndZero() {
        const Encoding affine, symmetric{DType::I8, -127, 127, true};
        QVERIFY(affine.fit({1, 255}) == Quant::perTensor(1, -128));
        QVERIFY(affine.fit({-10, 500}) == Quant::perTensor(2, -123));
        QCOMPARE(affine.fit({0, 0}).scale(), 0x1p-12F);
        QCOMPARE(symmetric.fit({-254, 3}).scale(), 2);
        QCOMPARE(symmetric.fit({-254, 3}).zeroPoint(), 0);
    }

    void histogramsTrimARareOutlierAndIgnoreInfinity() {
        Histogram histogram(Tensor::noise({DType::F32, {400000}}, 1).values<float>());
        histogram.merge(Histogram(std::vector<float>{30, INFINITY}));
        QCOMPARE(histogram.range().max, 30);
        const auto counts = histogram.countsOver(histogram.range(), Histogram::kBins);
        QCOMPARE(std::round(std::accumulate(counts.begin(), counts.end(), 0.0)), 400001);
        const Range trimmed = histogram.trimmedRange(256);
        QVERIFY(trimmed.max > 3.5 && trimmed.max < 6 && trimmed.min < -3.5);
    }

    void fewValuesKeepTheirBins() {
        Histogram histogram;
        histogram.merge(Histogram(std::vector<float>{0, 0, 2.5, 4}));
        QCOMPARE(histogram.countsOver({0, 4}, 4), (std::vector<float>{2, 0, 1, 1}));
        histogram.merge(Histogram(std::vector<float>{1.5, 7, 8}));
        QCOMPARE(histogram.countsOver({0, 8}, 2), (std::vector<float>{5, 2}));
    }

    void minMaxKeepsEveryValue() {
        const ModelPtr model = modelOf("%x = input f32[200000]\n%y = add %x %x\nreturn %y");
        const auto [low, high] = std::ranges::minmax(model->exampleInputs[0].values<float>());
        QVERIFY(scaleOf(*compiled(model, {.options = {{"observer", "minmax"}}}), "x") == Encoding().fit({low, high}));
        QVERIFY(scaleOf(*compiled(model), "x").scale() < Encoding().fit({low, high}).scale());
    }

    void movesShareAScaleAndStopAtFloat() {
        const auto compilation = compiled(modelOf(R"(%x = input f32[4,6]
                                                     %v = view_copy %x size=[24]
                                                     %g = gelu %v
                                                     %s = slice_copy %g end=5
                                                     return %s)"));
        QVERIFY(scaleOf(*compilation, "v") == scaleOf(*compilation, "x"));
        QVERIFY(scaleOf(*compilation, "s").scales.empty());
        COMPARE_TEXT(opsOf(*compilation->step("insert-qdq")->state.graph), "Q DQ view_copy Q DQ gelu slice_copy");
    }

    void theLaterOfTwoCuresDecidesASharedScale() {
        const ModelPtr model = modelOf("%x = input f32[4,6]\n%v = view_copy %x size=[24]\nreturn %v");
        QCOMPARE(scaleOf(*compiled(model, {.cures = {"v=range:0:255", "x=range:0:510"}}), "v").scale(), 2);
        QCOMPARE(scaleOf(*compiled(model, {.cures = {"x=range:0:510", "v=range:0:255"}}), "v").scale(), 1);
    }

    void aFixedScaleDoesNotClipWhatItIsJoinedWith() {
        const auto compilation = compiled(modelOf("%x = input f32[500]\n%s = sigmoid %x\n%c = cat %s %x\nreturn %c"));
        QVERIFY(scaleOf(*compilation, "s") == Quant::perTensor(1.0F / 256, -128));
        QVERIFY(simulated(*compilation).outputSqnrDb[0] > 35);
    }

    void aLargeBiasOnTinyWeightsDoesNotOverflow() {
        const auto compilation = compiled(modelOf(R"(%x = input f32[1,1,8,8]
                                                     %w = constant f32[2,1,1,1] [1e-9,1]
                                                     %b = constant f32[2] [20,0]
                                                     %y = convolution %x %w %b
                                                     return %y)"));
        QVERIFY(std::fabs(simulated(*compilation).outputs[0].doubles()[0] - 20) < 0.1);
    }

    void aLayerUsedTwiceGetsABiasForEachUse() {
        const auto compilation = compiled(modelOf(R"(%x = input f32[1,3,8,8]
                                                     %w = constant f32[3,3,1,1] noise 1
                                                     %b = constant f32[3] noise 2
                                                     %y = convolution %x %w %b
                                                     %z = convolution %y %w %b
                                                     return %z)"));
        QVERIFY(summarize(*compilation).cpuOps.empty());
        QVERIFY(simulated(*compilation).outputSqnrDb[0] > 30);
    }

    void nanInCalibrationDataNamesTheFile() {
        const TemporaryFolder folder;
        writeFile(folder.path() / "bad.npy", writeNpy(Tensor::of({DType::F32, {2}}, {1, NAN})));
        VERIFY_CONTAINS(errorOf([&] {
                            compiled(modelOf("%x = input f32[2]\n%y = relu %x\nreturn %y"),
                                     {.calibration = folder.path()});
                        }),
                        "bad.npy holds NaN");
    }
};

QTEST_GUILESS_MAIN(TestQuantize)
#include "test_quantize.moc"
