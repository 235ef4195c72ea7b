#include "tests/support.h"

#include "engine/formats/tflite/operators.h"
#include "engine/ops/edge/edge.h"
#include "engine/simulate/interpreter.h"
#include "engine/targets/neutron/neutron.h"

#include <set>

using namespace dg;
using namespace dg::test;

class TestNeutron : public QObject {
    Q_OBJECT

    /// The rules that `%y` breaks.
    static std::string rulesFor(const std::string& lines, const Recipe& recipe = {}) {
        return brokenRules(*compiled(modelOf(lines + "\nreturn %y"), recipe), "y");
    }

    /// One for each row of the support table.
    static std::map<std::string, std::string> examples() {
        return {{"convolution", "%w = constant f32[4,1,3,3] noise 1\n%y = convolution %x %w padding=[1,1] groups=4"},
                {"addmm", "%w = constant f32[6,3] noise 1\n%b = constant f32[3] noise 2\n%y = addmm %b %m %w"},
                {"mm", "%w = constant f32[6,3] noise 1\n%y = mm %m %w"},
                {"add", "%y = add %x %m"},
                {"sub", "%y = sub %m %x"},
                {"mul", "%y = mul %x %x"},
                {"avg_pool2d", "%y = avg_pool2d %x kernel_size=[2,2]"},
                {"_adaptive_avg_pool2d", "%y = _adaptive_avg_pool2d %x output_size=[3,2]"},
                {"max_pool2d_with_indices", "%y = max_pool2d_with_indices %x kernel_size=[3,3] padding=[1,1]"},
                {"mean", "%y = mean %x dim=[1]"},
                {"sum", "%y = sum %x dim=[2,3]"},
                {"amax", "%y = amax %x dim=[1]"},
                {"amin", "%y = amin %x dim=[3] keepdim=true"},
                {"bmm", "%a = input f32[2,3,4]\n%b = input f32[2,4,5]\n%y = bmm %a %b"},
                {"maximum", "%y = maximum %x %m"},
                {"minimum", "%y = minimum %m %x"},
                {"abs", "%y = abs %x"},
                {"neg", "%y = neg %x"},
                {"exp", "%y = exp %x"},
                {"log", "%p = clamp %x min=0.5\n%y = log %p"},
                {"rsqrt", "%p = clamp %x min=0.5\n%y = rsqrt %p"},
                {"leaky_relu", "%y = leaky_relu %x"},
                {"hardswish", "%y = hardswish %x"},
                {"prelu", "%s = constant f32[4] noise 1\n%y = prelu %x %s"},
                {"pad", "%y = aten.pad.border %x pad=[2,1] mode=\"reflect\""},
                {"upsample_nearest2d", "%y = upsample_nearest2d %x output_size=[12,24]"},
                {"upsample_bilinear2d", "%y = upsample_bilinear2d %x output_size=[12,24]"},
                {"relu", "%y = relu %x"},
                {"hardtanh", "%y = hardtanh %x"},
                {"clamp", "%y = clamp %x max=0.5"},
                {"sigmoid", "%y = sigmoid %x"},
                {"tanh", "%y = tanh %x"},
                {"_softmax", "%y = _softmax %x dim=-1"},
                {"view_copy", "%y = view_copy %x size=[12,12]"},
                {"clone", "%y = clone %x"},
                {"permute_copy", "%y = permute_copy %x dims=[3,1,0,2]"},
                {"cat", "%y = cat %x %x dim=2"},
                {"slice_copy", "%y = slice_copy %x dim=1 start=1"},
                {"constant_pad_nd", "%y = constant_pad_nd %x pad=[1,0] value=1.0"}};
    }

private slots:
    void forbiddenViewsSitAloneBetweenTheirOwnDqAndQ() {
        const auto compilation = compiled(fixtureModel("conv_fc_fc_softmax"), {.cpu = {"op:view_copy"}});
        const Graph& program = *compilation->result().graph;
        const Uses uses(program);
        int views = 0;
        for (const Node& node : program.nodes) {
            if (!node.is(edge::kView)) continue;
            ++views;
            QVERIFY(program.producer(node.input(0)).is(edge::kDequantize));
            QVERIFY(uses.onlyUser(node.input(0)) == &node);
            QVERIFY(uses.onlyUser(node.output())->is(edge::kQuantize));
        }
        QCOMPARE(views, 4);
        QCOMPARE(compilation->partitioning().partitions.size(), 3);
        QVERIFY(simulated(*compilation).outputs == simulated(*compiled(compilation->model)).outputs);
    }

    void aLayerAndItsActivationEndInSeparateClusters() {
        for (const char* layer : {"addmm", "mm", "linear", "conv"}) {
            for (const char* activation : {"relu", "relu6", "tanh", "sigmoid"}) {
                const auto compilation = compiled(fixtureModel(fmt::format("{}_{}", layer, activation)));
                const Summary summary = summarize(*compilation);
                const AnalyzedGraph& analyzed = *compilation->partitioning().analyzed;
                QCOMPARE(summary.partitions.size(), 1);
                QVERIFY(summary.cpuOps.empty());
                const auto& ops = summary.partitions[0].ops;
                QCOMPARE(ops.size(), 2);
                QVERIFY(ops[0]->op->has(Weighted));
                for (const Node* op : ops) QCOMPARE(analyzed.clusters.of(op->id)->op, op->id);
                QVERIFY((OpView{analyzed, *ops[1]}.source(0).node == analyzed.clusters.of(ops[0]->id)->quantize));
            }
        }
    }

    void aLayerBeforeSigmoidOrTanhKeepsItsOwnRange() {
        for (const char* name : {"conv_sigmoid", "conv_tanh", "addmm_sigmoid", "mm_tanh"}) {
            const auto compilation = compiled(fixtureModel(name));
            const OpView op{*compilation->partitioning().analyzed, *summarize(*compilation).partitions.at(0).ops.at(0)};
            const Quant& range = *op.resultQuant();
            QVERIFY(range.scale() * (range.min - range.zeroPoint()) < -1.1 &&
                    range.scale() * (range.max - range.zeroPoint()) > 1.1);
            QVERIFY(simulated(*compilation).outputSqnrDb[0] > 33);
        }
    }

    void aPinnedPermuteLosesItsQdqAndItsCluster() {
        const ModelPtr model = fixtureModel("conv_permute");
        const auto with = compiled(model, {.cpu = {"permute"}, .skippedPasses = {"drop-cpu-qdq"}}),
                   without = compiled(model, {.cpu = {"permute"}});
        const auto inCluster = [](const Graph& graph) {
            return Clusters(graph, Uses(graph)).of(graph.find("permute")->id) != nullptr;
        };
        COMPARE_TEXT(opsOf(*with->result().graph), "Q delegate DQ permute_copy Q DQ");
        COMPARE_TEXT(opsOf(*without->result().graph), "Q delegate permute_copy DQ");
        QVERIFY(inCluster(*with->result().graph) && !inCluster(*without->result().graph));
        QVERIFY(simulated(*with).outputs == simulated(*without).outputs);
    }

    void eachLevelOfCheckNamesItsRule() {
        const auto refusalOf = [](const std::string& line) {
            const auto compilation = compiled(modelOf("%x = input f32[1,2,4,2041]\n" + line + "\nreturn %y"));
            const Refusal& refusal =
                compilation->partitioning().refusals[compilation->partitioning().graph().find("y")->id].at(0);
            return fmt::format("{} {}: {}", toString(refusal.level), refusal.rule, refusal.finding.message);
        };
        COMPARE_TEXT(refusalOf("%y = avg_pool2d %x kernel_size=2 ceil_mode=true"),
                     "ir pool-form: ceil_mode is true, allowed false");
        COMPARE_TEXT(refusalOf("%y = _softmax %x dim=3"),
                     "hardware softmax-size: the size of its axis is 2041, allowed at most 2040");
        VERIFY_CONTAINS(refusalOf("%y = view_copy %x size=[-1]"),
                        "partition no-op-partition: its partition would compute nothing");
    }

    void everyBrokenRuleIsReported() {
        COMPARE_TEXT(rulesFor("%x = input f32[2041,2]\n%y = _softmax %x dim=0", {.cpu = {"y"}}),
                     "pinned softmax-axis softmax-size");
    }

    void sharedParametersIncludeTheDtype() {
        const auto rulesWith = [](const char* result) {
            const ModelPtr model = modelOf(fmt::format(R"(%x = input i8[2,3]
                                                          %d = dequantize_per_tensor %x quant=i8{{0.5@3}}
                                                          %y = permute_copy %d dims=[1,0]
                                                          %q = quantize_per_tensor %y quant={}
                                                          return %q)",
                                                       result));
            return brokenRules(*compiled(model), "y");
        };
        COMPARE_TEXT(rulesWith("i8{0.5@3}"), "");
        COMPARE_TEXT(rulesWith("i8{0.25@3}"), "same-parameters");
        COMPARE_TEXT(rulesWith("i8{0.5@4}"), "same-parameters");
        COMPARE_TEXT(rulesWith("u8{0.5@3}"), "int8 same-parameters");
    }

    void hardwareLimitsHoldAtTheirValueAndFailOneBeyond() {
        const auto check = [](const char* rule, int limit, fmt::format_string<int> lines) {
            COMPARE_TEXT(rulesFor(fmt::format(lines, int{limit})), "");
            COMPARE_TEXT(rulesFor(fmt::format(lines, limit + 1)), rule);
        };
        check("conv-window", 4096,
              "%x = input f32[1,1,2,2]\n%w = constant f32[1,1,1,1] [1]\n%y = convolution %x %w stride=[1,{}]");
        check("conv-window", 4096,
              "%x = input f32[1,1,{0},1]\n%w = constant f32[1,1,{0},1] noise 1\n%y = convolution %x %w");
        check("conv-filter-size", 7280,
              "%x = input f32[1,{0},3,3]\n%w = constant f32[1,{0},3,3] noise 1\n%y = convolution %x %w");
        check("pool-window", 4096, "%x = input f32[1,1,1,{0}]\n%y = avg_pool2d %x kernel_size=[1,{0}] stride=[1,1]");
        check("pool-window", 4096,
              "%x = input f32[1,1,2,2]\n%y = max_pool2d_with_indices %x kernel_size=[2,2] stride=[{},1]");
        check("softmax-size", 2040, "%x = input f32[1,{}]\n%y = _softmax %x dim=1");
        check("softmax-size", 4096, "%x = input f32[{},2]\n%y = _softmax %x dim=1");
        check("softmax-size", 512, "%x = input f32[{},1024]\n%y = _softmax %x dim=1");
    }

    void otherRefusals() {
        const std::string image = "%x = input f32[1,4,6,6]\n";
        const std::string transposed =
            image + "%w = constant f32[4,2,3,3] noise 1\n%y = convolution %x %w transposed=true ";
        COMPARE_TEXT(rulesFor(transposed + "groups=2"), "conv-form");
        COMPARE_TEXT(rulesFor(transposed + "stride=[2,2] padding=[2,2]"), "");
        COMPARE_TEXT(rulesFor(transposed + "stride=[2,3]"), "transposed-window");
        COMPARE_TEXT(rulesFor(transposed + "padding=[3,0]"), "transposed-window");
        COMPARE_TEXT(rulesFor(image + "%y = upsample_nearest2d %x output_size=[18,12]"), "resize-factor");
        COMPARE_TEXT(rulesFor(image + "%y = upsample_nearest2d %x scale_factors=[2.1,2.0]"), "resize-ratio");
        COMPARE_TEXT(rulesFor(image + "%y = upsample_bilinear2d %x output_size=[12,12] align_corners=true"),
                     "resize-factor");
        COMPARE_TEXT(rulesFor(image + "%y = upsample_nearest2d %x output_size=[6,6]"), "lone-resize");
        COMPARE_TEXT(rulesFor(image + "%y = aten.pad.border %x pad=[1,1] mode=\"circular\""), "pad-mode");
        COMPARE_TEXT(rulesFor(image + "%y = aten.unflatten.int %x dim=1 sizes=[2,2]"), "quantized");
        COMPARE_TEXT(rulesFor(image + "%g = gelu %x\n%s = silu %x\n%y = cat %g %s"), "same-parameters");
        COMPARE_TEXT(rulesFor(image + "%w = input f32[2,4,1,1]\n%y = convolution %x %w"), "constant-weights");
        COMPARE_TEXT(rulesFor(image + "%y = constant_pad_nd %x pad=[-1,0]"), "negative-padding");
        COMPARE_TEXT(rulesFor(image + "%y = slice_copy %x dim=2 step=2"), "slice-step");
        COMPARE_TEXT(rulesFor(image + "%y = add %x %x alpha=2"), "unit-scaling");
        COMPARE_TEXT(rulesFor(image + "%z = input f32[2,1,1,1]\n%y = add %x %z"), "broadcast");
        COMPARE_TEXT(rulesFor(image + "%g = gelu %x\n%y = mean %g dim=[1]"), "quantized");
        COMPARE_TEXT(rulesFor(image + "%y = hardtanh %x min_val=-100.0 max_val=100.0"), "lone-clamp");
        COMPARE_TEXT(rulesFor(image + "%y = mean %x dim=[0] keepdim=true"), "lone-mean");
        COMPARE_TEXT(rulesFor(image + "%one = constant f32[] [1]\n%y = mul %x %one"), "no-op-partition");
        COMPARE_TEXT(rulesFor(image + "%y = view_copy %x size=[-1]", {.options = {{"allow_no_op_partitions", "true"}}}),
                     "");
    }

    /// Whatever the table accepts is lowered, written, read back, and computes what its Q/DQ form does.
    void everySupportedOpIsLowered() {
        QCOMPARE(examples().size(), neutron::supportTable().size());
        for (const Support& row : neutron::supportTable()) {
            const std::string name(shortName(row.op->name));
            const ModelPtr model =
                modelOf("%x = input f32[1,4,6,6]\n%m = input f32[6,6]\n" + examples().at(name) + "\nreturn %y");
            const auto compilation = compiled(model, {.options = {{"allow_no_op_partitions", "true"}}});
            const Graph& edgeGraph = compilation->partitioning().graph();
            QVERIFY2(edgeGraph.find("y")->is(*row.op), name.c_str());
            COMPARE_TEXT(name + brokenRules(*compilation, "y"), name);

            const float step = edgeGraph.producer(edgeGraph.outputs[0]).attrs.quant()->scale();
            const Floats expected = run(edgeGraph, model->exampleInputs)[0].doubles(),
                         actual = simulated(*compilation).outputs[0].doubles();
            for (size_t i = 0; i < expected.size(); ++i)
                QVERIFY2(std::fabs(actual.at(i) - expected[i]) <= 1.001 * step, name.c_str());
        }
    }

    void aFixedScaleNeverClipsALaterOp() {
        for (const char* line :
             {"neg %s", "exp %s", "sum %s dim=[1]", "constant_pad_nd %s pad=[1,1] value=3.0", "clamp %s min=2.0"}) {
            const ModelPtr model =
                modelOf(fmt::format("%x = input f32[8,8]\n%s = sigmoid %x\n%y = {}\nreturn %y", line));
            QVERIFY2(simulated(*compiled(model)).outputSqnrDb[0] > 30, line);
        }
    }

    void whatExecuTorchFailsOnIsDelegatedAndRight_data() { addRowsFor("models", ".pt2", "bug_"); }
    void whatExecuTorchFailsOnIsDelegatedAndRight() {
        QFETCH(std::string, name);
        const auto compilation = compiled(fixtureModel(name));
        QVERIFY(summarize(*compilation).cpuOps.empty());
        for (const double sqnrDb : simulated(*compilation).outputSqnrDb) QVERIFY(sqnrDb > 30);
    }

    void opsThatAreNotPreservedStayOnTheCpu() {
        for (const char* name : {"hardswish", "prelu_channels", "reflect_pad"})
            QVERIFY2(!summarize(*compiled(fixtureModel(name), {.options = {{"preserve_ops", "false"}}})).cpuOps.empty(),
                     name);
    }

    void theCpuCanDoTheFormatConversion() {
        const ModelPtr model = fixtureModel("conv_relu");
        const auto onCpu = compiled(model, {.options = {{"use_neutron_for_format_conversion", "false"}}});
        COMPARE_TEXT(opsOf(*onCpu->result().graph), "Q permute_copy delegate permute_copy DQ");
        COMPARE_TEXT(opsOf(bodyOf(*onCpu)), "CONV_2D RELU");
        QVERIFY(simulated(*onCpu).outputs == simulated(*compiled(model)).outputs);
    }

    void everyTfliteOpHasARowInTheFileFormat() {
        std::set<const OpDef*> defined, written;
        for (const OpDef* op : allOps())
            if (op->name.starts_with("tfl.")) defined.insert(op);
        for (const auto& row : tflite_wire::operatorRows()) written.insert(row.op);
        QVERIFY(defined == written);
    }

    void transposesOnlyRemainAtTheEnds() {
        COMPARE_TEXT(opsOf(bodyOf(*compiled(fixtureModel("flatten_linear")))),
                     "TRANSPOSE PAD CONV_2D RESHAPE FULLY_CONNECTED");
        COMPARE_TEXT(opsOf(bodyOf(*compiled(fixtureModel("conv_permute")))), "TRANSPOSE PAD CONV_2D TRANSPOSE");
        COMPARE_TEXT(opsOf(bodyOf(*compiled(fixtureModel("mul_gate")))),
                     "TRANSPOSE PAD CONV_2D MEAN LOGISTIC MUL TRANSPOSE");
    }
};

QTEST_GUILESS_MAIN(TestNeutron)
#include "test_neutron.moc"
