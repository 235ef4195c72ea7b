#include "tests/support.h"

#include "engine/data/samples.h"
#include "engine/diagram/arithmetic.h"

using namespace dg;
using namespace dg::test;

class TestArithmetic : public QObject {
    Q_OBJECT

    static std::optional<WorkedElement> work(const Compilation& compilation, const std::string& node,
                                             std::optional<int64_t> element = {}) {
        const Model& model = *compilation.model;
        return workElement(compilation, NodeKey::named(node, *model.graph).origin, defaultInputs(model), element);
    }

private slots:
    void theWorkingEndsAtTheSimulatedCode_data() {
        QTest::addColumn<std::string>("name");
        for (const char* name : {"conv_relu", "conv_strided_dilated", "conv_same_even_kernel", "conv_depthwise",
                                 "add_broadcast", "add_two_inputs"})
            QTest::newRow(name) << std::string(name);
    }
    void theWorkingEndsAtTheSimulatedCode() {
        QFETCH(std::string, name);
        for (const char* target : {"imxrt700", "ethos-u55-128", "tosa-1.0+int+int16"}) {
            const auto compilation = compiled(fixtureModel(name), {target});
            const std::string node = name.starts_with("add") ? "add" : "conv2d";
            const auto first = work(*compilation, node);
            QVERIFY2(first, target);
            for (int64_t element = 0; element < first->count; element += 7) {
                const auto worked = work(*compilation, node, element);
                QCOMPARE(worked->code, worked->simulated);
            }
        }
    }

    void theRowsHoldTheRealNumbers() {
        const ModelPtr model = modelOf(R"(%x = input f32[1,2,1,1]
                                          %q = quantize_per_tensor %x quant=i8{0.5@-3}
                                          %d = dequantize_per_tensor %q quant=i8{0.5@-3}
                                          %codes = constant i8[1,2,1,1] [100,-50]
                                          %w = dequantize_per_channel %codes quant=i8{0.25@0 axis=0}
                                          %bias = constant f32[1] [1.25]
                                          %c = conv2d %d %w %bias
                                          %r = quantize_per_tensor %c quant=i8{4.0@5}
                                          %y = dequantize_per_tensor %r quant=i8{4.0@5}
                                          return %y)");
        const auto worked = workElement(*compiled(model), NodeKey::named("c", *model->graph).origin,
                                        {Tensor::of({DType::F32, {1, 2, 1, 1}}, {3, 1})});
        const std::string text = join(worked->working.rows, "\n", [](const auto& row) { return row.second; });
        for (const char* part : {"(3 + 3) × 100 = 600", "(-1 + 3) × -50 = -100", "500 + 10 = 510", "1073741824 / 2^35",
                                 "15.938 → 16", "16 + 5 = 21", "(21 − 5) × 4 = 64"})
            VERIFY_CONTAINS(text, part);
    }

    void otherOpsAndElementsHaveNone() {
        const ModelPtr model = fixtureModel("conv_relu");
        QVERIFY(!work(*compiled(model), "relu"));
        QVERIFY(!work(*compiled(model, {"tosa-1.0+fp"}), "conv2d"));
        QVERIFY(!work(*compiled(model, {.cpu = {"conv2d"}}), "conv2d"));
        VERIFY_CONTAINS(errorOf([&] { work(*compiled(model), "conv2d", -1); }), "there is no element -1");
    }
};

QTEST_GUILESS_MAIN(TestArithmetic)
#include "test_arithmetic.moc"
