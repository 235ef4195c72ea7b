// Values that one naive range would lose: masks, infinities, narrow means and quiet signals.
#include "tests/support.h"

#include "engine/simulate/interpreter.h"

using namespace dg;
using namespace dg::test;

class TestRanges : public QObject {
    Q_OBJECT

    static constexpr const char *kNeutron = "imxrt700", *kU55 = "ethos-u55-128", *kU85 = "ethos-u85-128",
                                *kWide = "tosa-1.0+int+int16";

    static ModelPtr withInputs(const std::string& text, const std::function<void(Tensors&)>& change) {
        Model model = *modelOf(text);
        change(model.exampleInputs);
        return std::make_shared<const Model>(std::move(model));
    }

    static Tensor scaled(const Tensor& tensor, double factor) {
        Floats values = tensor.doubles();
        for (double& value : values) value *= factor;
        return Tensor::of(tensor.type(), values);
    }

    static double sqnrOn(const char* target, const ModelPtr& model) {
        return simulated(*compiled(model, {.target = target})).worstOutputDb();
    }

    static void expectAbove(double leastDb, const ModelPtr& model,
                            const std::vector<const char*>& targets = {kNeutron, kU55, kU85, kWide}) {
        for (const char* target : targets) {
            const double found = sqnrOn(target, model);
            QVERIFY2(found > leastDb, fmt::format("{}: {}", target, decibels(found)).c_str());
        }
    }

    static void addMaskRows() {
        QTest::addColumn<std::string>("depth");
        for (const char* depth : {"-1e4", "-1e9", "-3.4028234e38", "-inf"}) QTest::newRow(depth) << std::string(depth);
    }

private slots:
    void aMaskCostsLittleHoweverItIsWritten_data() { addMaskRows(); }
    void aMaskCostsLittleHoweverItIsWritten() {
        QFETCH(std::string, depth);
        const std::string start = "%x = input f32[64,4]\n", end = "\n%y = _softmax %s dim=1\nreturn %y";
        const std::string mask = fmt::format("%m = constant f32[4] [0,{},0.5,0]\n", depth),
                          fill = fmt::format("%m = constant f32[] [{}]\n", depth);
        const auto asSecondInput = [](const Floats& values) {
            return [=](Tensors& inputs) { inputs[1] = Tensor::of(inputs[1].type(), values); };
        };
        std::vector models{
            modelOf(start + mask + "%s = add %x %m" + end),
            modelOf(start + mask + "%a = add %x %m\n%h = constant f32[] [2]\n%s = div %a %h" + end),
            modelOf(start + fill + "%c = constant bool[4] [0,1,0,0]\n%s = where %c %m %x" + end),
            withInputs(start + "%m = input f32[4]\n%s = add %x %m" + end, asSecondInput({0, std::stod(depth), 0, 0}))};
        if (depth != "-inf")
            models.push_back(withInputs(start + "%keep = input f32[4]\n%one = constant f32[] [1]\n" + fill +
                                            "%drop = sub %one %keep\n%bias = mul %drop %m\n%s = add %x %bias" + end,
                                        asSecondInput({1, 0, 1, 1})));
        for (const ModelPtr& model : models) {
            expectAbove(28, model);
            const CompilationPtr compilation = compiled(model, {.target = kU85});
            QVERIFY(summarize(*compilation).cpuOps.empty());
            const Floats weights = simulated(*compilation).outputs[0].doubles();
            for (size_t row = 0; row < 64; ++row) QCOMPARE(weights[row * 4 + 1], 0);
        }
    }

    void aMaskDoesNotBecomeABias_data() { addMaskRows(); }
    void aMaskDoesNotBecomeABias() {
        QFETCH(std::string, depth);
        expectAbove(28, modelOf(fmt::format("%x = input f32[64,4]\n%w = constant f32[4,4] noise 1\n%l = linear %x %w\n"
                                            "%m = constant f32[4] [0,{},0,0]\n%s = add %l %m\n"
                                            "%y = _softmax %s dim=1\nreturn %y",
                                            depth)));
    }

    /// Equal weights for -1e9, the unmasked ones for -1e4, and zeros in attention.
    void aWhollyMaskedRowGivesWhatPyTorchGives() {
        for (const char* depth : {"-1e4", "-1e9"})
            expectAbove(28, modelOf(fmt::format("%x = input f32[32,2,3]\n%m = constant f32[2,3] [0,{0},0,{0},{0},{0}]\n"
                                                "%s = add %x %m\n%y = _softmax %s dim=2\nreturn %y",
                                                depth)));
        for (const char* mask : {"bool[2,2] [1,0,0,0]", "f32[2,2] [0,-inf,-inf,-inf]"}) {
            const ModelPtr model = modelOf(fmt::format("%x = input f32[8,2,4]\n%m = constant {}\n"
                                                       "%y = scaled_dot_product_attention %x %x %x %m\nreturn %y",
                                                       mask));
            QCOMPARE(run(*model->graph, model->exampleInputs)[0].doubles()[4], 0);
            expectAbove(28, model);
        }
    }

    void aFillerThatIsNoMaskKeepsItsValue_data() { addMaskRows(); }
    void aFillerThatIsNoMaskKeepsItsValue() {
        QFETCH(std::string, depth);
        const ModelPtr model =
            modelOf(fmt::format("%x = input f32[64,4]\n%m = constant f32[] [{}]\n%c = constant bool[4] [0,1,0,0]\n"
                                "%s = where %c %m %x\n%y = amax %s dim=[1]\nreturn %y %s",
                                depth));
        for (const char* target : {kNeutron, kU85}) {
            const Simulation simulation = simulated(*compiled(model, {.target = target}));
            QVERIFY(simulation.outputSqnrDb[0] > 35);
            QCOMPARE(simulation.outputs[1].doubles()[1], std::stof(depth));
        }
    }

    void anInfinityThatTheModelComputesIsKept() {
        const ModelPtr model = modelOf("%x = input f32[64]\n%r = relu %x\n%y = log %r\nreturn %y");
        const auto infinities = [](const Tensor& tensor) { return std::ranges::count(tensor.doubles(), -INFINITY); };
        for (const char* target : {kNeutron, kU85})
            QVERIFY(infinities(simulated(*compiled(model, {.target = target})).outputs[0]) >= 20);
    }

    void aNarrowAverageGetsItsOwnScale() {
        for (const char* average :
             {"f32[1,16,32,32]\n%y = mean %x dim=[2,3]", "f32[1,16,80,80]\n%y = mean %x dim=[2,3]",
              "f32[2,16,32,32]\n%y = mean %x dim=[2,3]", "f32[1,8,64,64]\n%y = avg_pool2d %x kernel_size=[32,32]",
              "f32[1,8,64,64]\n%y = _adaptive_avg_pool2d %x output_size=[2,2]"})
            expectAbove(30, modelOf(fmt::format("%x = input {}\nreturn %y", average)),
                        {kU55, kU85, "tosa-1.0+int", kWide});
    }

    void aQuietSignalKeepsItsResolution() {
        const std::string text =
            "%x = input f32[32,16]\n%w = constant f32[8,16] noise 1\n%l = linear %x %w\n%r = relu %l\n"
            "%s = mul %r %r\n%y = add %s %s\nreturn %y";
        for (const char* target : {kNeutron, kU85, kWide}) {
            const double loud = sqnrOn(target, modelOf(text));
            for (const double level : {1e-2, 1e-4})
                QVERIFY2(
                    sqnrOn(target, withInputs(text, [=](Tensors& inputs) { inputs[0] = scaled(inputs[0], level); })) >
                        loud - 2,
                    target);
        }
    }

    void sixteenBitsHaveRoomForALouderInput() {
        const ModelPtr model = withInputs("%x = input f32[32,16]\n%y = mul %x %x\nreturn %y",
                                          [](Tensors& inputs) { inputs[0] = scaled(inputs[0], 0.1); });
        const Tensors louder{scaled(model->exampleInputs[0], 1.8)};
        QVERIFY(simulate(*compiled(model, {.target = kWide}), louder).worstOutputDb() > 60);
    }

    void tinyWeightsKeepTheirResolution() {
        expectAbove(
            35,
            modelOf(
                "%x = input f32[32,2]\n%w = constant f32[2,2] [1e-6,-2e-6,3e-6,5e-7]\n%y = linear %x %w\nreturn %y"));
    }

    void aResultThatIsOnlyRoundingCanStillBeLowered() {
        const ModelPtr model =
            modelOf("%x = input f32[64]\n%k = constant f32[] [1.0000001]\n%a = mul %x %k\n%d = sub %a %x\n"
                    "%y = add %d %x\nreturn %y");
        expectAbove(35, model);
    }

    void halfPrecisionStatisticsDoNotOverflowInCalibration() {
        const ModelPtr model = withInputs("%x = input f16[16,32]\n%y = rms_norm %x normalized_shape=[32]\nreturn %y",
                                          [](Tensors& inputs) { inputs[0] = scaled(inputs[0], 300); });
        expectAbove(28, model, {kU55, kU85, "tosa-1.0+fp"});
        QVERIFY(summarize(*compiled(model, {.target = kU55})).cpuOps.empty());
    }

    void aPartlyQuantizedModelDelegatesItsQuantizedPart() {
        const ModelPtr model = modelOf(R"(%x = input f32[2,2,4]
            %t = tanh %x
            %q = quantize_per_tensor %t quant=i8{0.01@0}
            %d = dequantize_per_tensor %q quant=i8{0.01@0}
            %v = view_copy %d size=[4,4]
            %codes = constant i8[2,4] [1,2,3,4,-5,6,-7,8]
            %w = dequantize_per_tensor %codes quant=i8{0.1@0}
            %l = linear %v %w
            %q1 = quantize_per_tensor %l quant=i8{0.02@0}
            %d1 = dequantize_per_tensor %q1 quant=i8{0.02@0}
            %q2 = quantize_per_tensor %l quant=i8{0.02@0}
            %d2 = dequantize_per_tensor %q2 quant=i8{0.02@0}
            %g = gelu %d1
            return %g %d2)");
        for (const char* target : {kNeutron, kU55}) {
            const CompilationPtr compilation = compiled(model, {.target = target});
            COMPARE_TEXT(join(summarize(*compilation).cpuOps, " ", [](const Node* node) { return node->name; }), "t g");
            QVERIFY(simulated(*compilation).worstOutputDb() > 40);
        }
    }
};

QTEST_GUILESS_MAIN(TestRanges)
#include "test_ranges.moc"
