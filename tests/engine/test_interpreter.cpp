#include "tests/support.h"

#include "engine/ir/text_form.h"
#include "engine/simulate/earlier_run.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/parallel.h"

using namespace dg;
using namespace dg::test;

/// The shortcuts of a run, against a run in which each node is evaluated alone.
class TestInterpreter : public QObject {
    Q_OBJECT

    static Tensors runNodeByNode(const Graph& graph, const Tensors& inputs) {
        return run(graph, inputs, [](const Node&, Tensors&, int) {});
    }

    static Tensors noiseFor(const Graph& graph, uint32_t seed) {
        Tensors inputs;
        for (const NodeId input : graph.inputs) inputs.push_back(Tensor::noise(graph.node(input).type(), seed++));
        return inputs;
    }

private slots:
    void whatIsRememberedServesOtherInputsAndThreads() {
        const ModelPtr model = modelOf(R"(%x = input f32[1,8,9,9]
            %w = constant f32[8,1,3,3] noise 1
            %v = constant f32[5,8] noise 2
            %d = aten.conv2d.default %x %w padding=[1,1] groups=8
            %s = sigmoid %d
            %m = aten.adaptive_avg_pool2d.default %s output_size=[1,1]
            %f = aten.flatten.using_ints %m start_dim=1
            %l = aten.linear.default %f %v
            return %l %d %v)");
        for (const char* target : {"imxrt700", "ethos-u55-128", "tosa-1.0+fp"}) {
            const CompilationPtr compilation = compiled(model, {.target = target});
            for (const GraphPtr& graph : {model->graph, compilation->result().graph}) {
                const Executable executable(*graph);
                std::vector<Tensors> found(4);
                parallelFor(4, [&](int64_t i) { found[i] = run(executable, noiseFor(*graph, i)); });
                for (uint32_t i = 0; i < 4; ++i) QVERIFY(found[i] == runNodeByNode(*graph, noiseFor(*graph, i)));
                QVERIFY(found[0] != found[1]);
            }
        }
    }

    void aChangedProgramRunsOnlyFromWhereItDiffers() {
        std::string text = "%l0 = input f32[1,8,6,6]\n";
        for (int i = 1; i <= 6; ++i)
            text += fmt::format("%w{0} = constant f32[8,8,1,1] noise {0}\n%c{0} = convolution %l{1} %w{0}\n"
                                "%l{0} = relu %c{0}\n",
                                i, i - 1);
        const ModelPtr model = modelOf(text + "%sum = aten.add.Tensor %l6 %l2\nreturn %sum %l1");
        const std::vector samples{noiseFor(*model->graph, 1), noiseFor(*model->graph, 2)},
            others{samples[0], noiseFor(*model->graph, 3)};
        for (const char* target : {"imxrt700", "ethos-u55-128"}) {
            const auto programWith = [&](Names cures) {
                return compiled(model, {.target = target, .cures = std::move(cures)})->result().graph;
            };
            const auto opsRun = [&](const EarlierRun& earlier, const Names& cures, const std::vector<Tensors>& given) {
                const GraphPtr program = programWith(cures);
                const auto [outputs, ops] = earlier.rerun(*program, given, {});
                for (size_t i = 0; i < given.size(); ++i)
                    QTest::qVerify(outputs[i] == run(*program, given[i]), "equal outputs", target, __FILE__, __LINE__);
                return ops;
            };
            const EarlierRun earlier(*programWith({}), samples, 1 << 20, {}), cramped(*programWith({}), samples, 0, {});
            const int64_t all = opsRun(cramped, {}, samples);
            QCOMPARE(opsRun(earlier, {}, samples), 0);
            QCOMPARE(opsRun(earlier, {}, others), all);
            const int64_t late = opsRun(earlier, {"l5=range:0:9"}, samples),
                          early = opsRun(earlier, {"l2=range:0:9"}, samples);
            QVERIFY2(0 < late && late < early && early < all,
                     fmt::format("{}: {} {} {}", target, late, early, all).c_str());
            QVERIFY(opsRun(earlier, {"c5=float"}, samples) < all);
        }
    }

    void aDepthwiseConvolutionPadsAsItsPadWould_data() {
        QTest::addColumn<std::string>("paddings");
        QTest::addColumn<std::string>("returned");
        QTest::addColumn<bool>("isFused");
        QTest::newRow("uneven") << std::string("[0,0,0,3,2,1,0,0]") << std::string("%d") << true;
        QTest::newRow("of the batch") << std::string("[1,0,1,1,1,1,0,0]") << std::string("%d") << false;
        QTest::newRow("used twice") << std::string("[0,0,1,1,1,1,0,0]") << std::string("%d %p") << false;
    }

    void aDepthwiseConvolutionPadsAsItsPadWould() {
        QFETCH(std::string, paddings);
        QFETCH(std::string, returned);
        QFETCH(bool, isFused);
        Graph graph = parseGraph(fmt::format(R"(%x = input f32[2,6,7,5]
            %w = constant f32[1,3,3,5] noise 1
            %q = tfl.QUANTIZE %x quant=i8{{0.03@9}}
            %k = tfl.QUANTIZE %w quant=i8{{0.02@0}}
            %p = tfl.PAD %q paddings={}
            %d = tfl.DEPTHWISE_CONV_2D %p %k stride_h=2 quant=i8{{0.1@-3}}
            return {})",
                                             paddings, returned));
        // A PAD that is one of the model's layers must be there to compare.
        QVERIFY(!Executable(graph).isOptionalPad(graph.find("p")->id));
        for (Node& node : graph.nodes) node.sourceTensor = {};
        QCOMPARE(Executable(graph).isOptionalPad(graph.find("p")->id), isFused);
        QVERIFY(run(graph, noiseFor(graph, 1)) == runNodeByNode(graph, noiseFor(graph, 1)));
    }
};

QTEST_GUILESS_MAIN(TestInterpreter)
#include "test_interpreter.moc"
