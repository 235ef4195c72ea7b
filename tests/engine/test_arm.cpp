#include "tests/support.h"

#include "engine/formats/tosa/operators.h"
#include "engine/kernels/rescale.h"
#include "engine/ops/edge/edge.h"
#include "engine/simulate/interpreter.h"
#include "engine/targets/arm/arm.h"

#include <set>

using namespace dg;
using namespace dg::test;

class TestArm : public QObject {
    Q_OBJECT

    static Recipe floatVgf() { return {.target = "vgf", .options = {{"quantize", "false"}}}; }

    /// "NPU", or each rule that `%y` breaks with its message.
    static std::string verdictOf(const std::string& lines, const Recipe& recipe) {
        const auto compilation = compiled(modelOf(lines + "\nreturn %y"), recipe);
        simulated(*compilation);
        const Partitioning& partitioning = compilation->partitioning();
        const Refusals& refusals = partitioning.refusals[partitioning.graph().find("y")->id];
        return refusals.empty()
                   ? "NPU"
                   : join(refusals, "; ", [](const Refusal& r) { return r.rule + ": " + r.finding.message; });
    }

    static std::string castVerdict(const char* from, const char* to, const Recipe& recipe) {
        return verdictOf(fmt::format("%x = input {}[1,2,3,4]\n%y = aten.to.dtype %x dtype={}", from, to), recipe);
    }

    static std::string castAndAddVerdict(const char* dtype, const char* target) {
        return verdictOf(fmt::format("%x = input {0}[1,2,3,4]\n%a = aten.to.dtype %x dtype={0}\n%y = add %a %a", dtype),
                         {target});
    }

    /// One for each row of the support table that takes more than `%x`.
    static std::string exampleOf(const std::string& op) {
        const std::map<std::string, std::string> lines = {
            {"convolution", "%w = constant f32[6,2,3,3] noise 1\n%y = convolution %x %w stride=[2,2] groups=2"},
            {"linear", "%w = constant f32[3,6] noise 1\n%y = linear %x %w"},
            {"addmm", "%w = constant f32[6,3] noise 1\n%b = constant f32[3] noise 2\n%y = addmm %b %m %w"},
            {"mm", "%y = mm %m %m"},
            {"_softmax", "%y = _softmax %x dim=1"},
            {"native_layer_norm", "%w = constant f32[6] noise 1\n%y = native_layer_norm %x %w %w normalized_shape=[6]"},
            {"rms_norm", "%y = rms_norm %x normalized_shape=[6,6]"},
            {"bmm", "%b = view_copy %x size=[4,6,6]\n%y = bmm %b %b"},
            {"add", "%y = add %x %m"},
            {"sub", "%y = sub %m %x"},
            {"mul", "%y = mul %x %m"},
            {"avg_pool2d", "%y = avg_pool2d %x kernel_size=[4,4] stride=[3,3] padding=[1,1]"},
            {"_adaptive_avg_pool2d", "%y = _adaptive_avg_pool2d %x output_size=[4,1]"},
            {"max_pool2d_with_indices",
             "%y = max_pool2d_with_indices %x kernel_size=[3,3] stride=[2,2] ceil_mode=true"},
            {"upsample_nearest2d", "%y = upsample_nearest2d %x output_size=[9,4]"},
            {"mean", "%y = mean %x dim=[2,3]"},
            {"sum", "%y = sum %x dim=[1,3]"},
            {"amax", "%y = amax %x dim=[1]"},
            {"amin", "%y = amin %x dim=[2,3]"},
            {"maximum", "%y = maximum %x %m"},
            {"minimum", "%y = minimum %m %x"},
            {"upsample_bilinear2d", "%y = upsample_bilinear2d %x output_size=[9,4]"},
            {"pad", "%y = aten.pad.border %x pad=[2,1,0,3] mode=\"replicate\""},
            {"where", "%c = lt %x %m\n%y = where %c %m %x"},
            {"embedding", "%i = constant i32[2] [5,0]\n%y = embedding %m %i"},
            {"index_select", "%i = constant i32[3] [5,0,0]\n%y = index_select %x %i dim=2"},
            {"index", "%i = constant i32[2,1] [-1,0]\n%j = constant i32[3] [1,3,-2]\n%y = index %x %i %j"},
            {"index_put", "%i = constant i32[2] [3,-4]\n%y = index_put %x _ %i %m"},
            {"gather", "%i = constant i32[2,2] [5,0,1,1]\n%y = gather %m %i dim=1"},
            {"scatter", "%i = constant i32[2,2] [5,0,1,2]\n%y = aten.scatter.src %m %i %m dim=0"},
            {"argmax", "%y = aten.argmax.int32 %x dim=1"},
            {"prod", "%y = prod %x dim=1"},
            {"fake_quantize_per_tensor_affine",
             "%y = fake_quantize_per_tensor_affine %x scale=0.25 zero_point=0 quant_min=-8 quant_max=7"},
            {"_to_copy", "%y = _to_copy %x dtype=f16"},
            {"view_copy", "%v = tanh %x\n%y = view_copy %v size=[12,12]"},
            {"clone", "%v = tanh %x\n%y = clone %v"},
            {"permute_copy", "%y = permute_copy %x dims=[3,1,0,2]"},
            {"cat", "%y = cat %x %x dim=2"},
            {"slice_copy", "%y = slice_copy %x dim=3 start=1 step=2"},
            {"select_copy", "%y = select_copy %x dim=1 index=-1"},
            {"constant_pad_nd", "%y = constant_pad_nd %x pad=[1,-1] value=1.0"},
            {"expand_copy", "%y = expand_copy %m size=[2,6,6]"},
            {"flip", "%y = flip %x dims=[1,3]"},
            {"pow", "%y = pow %x exponent=2"},
            {"clamp", "%y = clamp %x max=0.5"}};
        const std::string words = "%a = input i32[6]\n%b = constant i32[2,1] [3,-2]\n%y = ";
        if (op == "floor_divide" || op == "remainder") return words + op + " %a %b";
        if (op == "div") return words + "aten.div.Tensor_mode %a %b rounding_mode=\"trunc\"";
        if (op.ends_with("shift")) return "%a = input i32[6]\n%b = constant i32[] [2]\n%y = " + op + " %a %b";
        if (op == "any" || op == "all") return "%a = lt %x %m\n%y = " + op + " %a dim=2";
        if (op.starts_with("logical") || op.starts_with("bitwise"))
            return "%a = lt %x %m\n%b = ge %m %m\n%y = " + op + (op.ends_with("not") ? " %a" : " %a %b");
        if (op.size() == 2 && op != "mm") return "%y = " + op + " %x %m";
        if (op == "asin" || op == "acos" || op == "atanh" || op == "erfinv" || op == "tan")
            return "%p = clamp %x min=-0.9 max=0.9\n%y = " + op + " %p";
        if (op == "acosh") return "%p = clamp %x min=1.5\n%y = acosh %p";
        const bool needsPositive = op.starts_with("log") || op.ends_with("sqrt") || op == "reciprocal";
        if (needsPositive) return "%p = clamp %x min=0.5\n%y = " + op + " %p";
        return lines.contains(op) ? lines.at(op) : "%y = " + op + " %x";
    }

private slots:
    void withBothProfilesTheConversionsAroundACpuOpAreDelegated() {
        const ModelPtr model = modelOf("%x = input f32[4,8]\n%a = exp %x\n%s = sort %a\n%y = tanh %s\nreturn %y");
        COMPARE_TEXT(opsOf(*compiled(model, {.target = "vgf"})->result().graph), "delegate sort delegate");
        COMPARE_TEXT(opsOf(*compiled(model, {.target = "vgf", .cpu = {"s"}})->result().graph),
                     "delegate DQ sort Q delegate");
        QVERIFY(simulated(*compiled(model, {.target = "vgf"})).worstOutputDb() > 25);
    }

    void specStringsAreTakenInAnyOrderAndCase() {
        COMPARE_TEXT(findTarget("TOSA-1.0+FP+INT+int4+int16+cf").name, "tosa-1.0+int+fp+int16+int4");
        VERIFY_CONTAINS(errorOf([] { findTarget("tosa-1.0"); }), "no profile");
        VERIFY_CONTAINS(errorOf([] { findTarget("tosa-1.0+int+bf16"); }), "+bf16 needs +fp");
        VERIFY_CONTAINS(errorOf([] { findTarget("tosa-1.0+fp+fft"); }), "'+fft' is not supported");
        for (const Target& target : listedTargets())
            QVERIFY(simulated(*compiled(fixtureModel("conv_relu"), {target.name})).outputSqnrDb[0] > 30);
    }

    void multipliersAreEncodedAsExecuTorchDoes() {
        const auto encoded = [](double factor, int bits) {
            const auto multiplier = kernels::Multiplier::forTosa(factor, bits);
            return Ints{multiplier.mantissa, multiplier.shift};
        };
        QCOMPARE(encoded(0x1p19, 31), (Ints{1 << 30, 11}));
        QCOMPARE(encoded(1 - 0x1p-40, 31), (Ints{1 << 30, 30}));
        QCOMPARE(encoded(0.5 + 0x1p-16, 15), (Ints{1 << 14, 15}));
        QCOMPARE(encoded(0x1p-40, 31), (Ints{1 << 22, 62}));
        VERIFY_CONTAINS(errorOf([&] { encoded(0x1p30, 31); }), "too large");
    }

    void reluIsOnePartitionEverywhere() {
        const auto noise = [](const Shape& shape, double gain, double offset) {
            Floats values = Tensor::noise({DType::F32, shape}, 1).doubles();
            for (double& value : values) value = value * gain + offset;
            return Tensor::of({DType::F32, shape}, values);
        };
        Floats ramp(160);
        for (int i = 0; i < 160; ++i) ramp[i] = -16 + 0.2 * i;
        for (const Tensor& input : {noise({1, 10, 10, 10}, 0, 0), noise({10, 10, 10}, 0, 1), noise({10, 10}, 0.3, 0),
                                    noise({10}, 1, 10), noise({10}, 1, -10), Tensor::of({DType::F32, {160}}, ramp)}) {
            const GraphPtr graph =
                share(parseGraph(fmt::format("%x = input {}\n%y = relu %x\nreturn %y", toString(input.type()))));
            const auto model = std::make_shared<const Model>(Model{.graph = graph, .exampleInputs = {input}});
            for (Recipe recipe : std::vector<Recipe>{
                     {"tosa-1.0+fp"}, {"tosa-1.0+int"}, {"ethos-u55-128"}, {"ethos-u85-128"}, {"vgf"}, floatVgf()}) {
                QCOMPARE(summarize(*compiled(model, recipe)).partitions.size(), 1);
                // The histogram observer gives up an end of the ramp, as PyTorch's does. This one clips nothing.
                if (recipe.target != "tosa-1.0+fp") recipe.options["observer"] = "minmax";
                const auto compilation = compiled(model, recipe);
                QCOMPARE(summarize(*compilation).partitions.size(), 1);
                QVERIFY(summarize(*compilation).cpuOps.empty());
                const Graph& edgeGraph = compilation->partitioning().graph();
                const Node& last = edgeGraph.producer(edgeGraph.outputs[0]);
                const double step = isQdq(last) ? last.attrs.quant()->scale() : 0;
                const Floats given = input.doubles(), found = simulated(*compilation).outputs[0].doubles();
                for (size_t i = 0; i < given.size(); ++i)
                    QVERIFY(std::fabs(found[i] - std::max(given[i], 0.0)) <= step);
            }
        }
    }

    void convReluAddHasTheSeedsQuantizationNodes() {
        for (const char* name : {"conv_relu_add", "conv_relu_add_in_place"}) {
            const auto compilation = compiled(openModel(fixture(fmt::format("files/{}.pt2", name))), {"tosa-1.0+int"});
            const auto& nodes = compilation->step("insert-qdq")->state.graph->nodes;
            QCOMPARE(std::ranges::count(nodes, &edge::kQuantize, &Node::op), 3);
            QCOMPARE(std::ranges::count(nodes, &edge::kDequantize, &Node::op), 4);
            QCOMPARE(std::ranges::count(nodes, &edge::kDequantizePerChannel, &Node::op), 2);
            COMPARE_TEXT(opsOf(bodyOf(*compilation)), "TRANSPOSE CONV2D RESCALE RESCALE RESCALE ADD RESCALE TRANSPOSE");
        }
    }

    void sixteenBitKeepsItsClampAndPerTensorWeightsOneScale() {
        const ModelPtr model = fixtureModel("conv_relu");
        COMPARE_TEXT(opsOf(bodyOf(*compiled(model, {"tosa-1.0+int+int16"}))),
                     "TRANSPOSE CONV2D RESCALE CLAMP TRANSPOSE");
        const auto compilation = compiled(model, {.target = "tosa-1.0+int", .options = {{"weights", "per-tensor"}}});
        QCOMPARE(bodyOf(*compilation).find("conv2d/RESCALE#0")->attrs.ints("multiplier").size(), 1);
    }

    void castsOnTheFloatProfile() {
        const Recipe fp{"tosa-1.0+fp"};
        for (const auto& [from, to] : {std::pair("f16", "f32"), {"f32", "f16"}, {"i8", "f32"}})
            COMPARE_TEXT(castVerdict(from, to, fp), "NPU");
        COMPARE_TEXT(castVerdict("i8", "i32", fp),
                     "profile: a cast from i8 to i32 needs the INT profile, which tosa-1.0+fp lacks");
        COMPARE_TEXT(castVerdict("i32", "i8", fp),
                     "profile: a cast from i32 to i8 needs the INT profile, which tosa-1.0+fp lacks");
        COMPARE_TEXT(castVerdict("f32", "bf16", fp),
                     "extension: a cast from f32 to bf16 needs the bf16 extension, which tosa-1.0+fp lacks");
        COMPARE_TEXT(castVerdict("f32", "bf16", {"tosa-1.0+fp+bf16"}), "NPU");
        for (const char* dtype : {"f16", "f32", "i8", "i16", "i32"})
            QVERIFY(castVerdict(dtype, dtype, fp).starts_with("no-op-partition: "));
    }

    void castsOnVgf() {
        for (const auto& [from, to] :
             {std::pair("f16", "f32"), {"f32", "f16"}, {"i8", "f32"}, {"i8", "i32"}, {"i32", "i8"}, {"bool", "f32"}})
            COMPARE_TEXT(castVerdict(from, to, floatVgf()), "NPU");
        COMPARE_TEXT(castVerdict("bool", "f32", {"vgf"}), "NPU");
    }

    void integerToFloatCastsStayOnTheCpuUnlessAskedFor() {
        const Recipe plain{"tosa-1.0+int"},
            newer{.target = "tosa-1.0+int", .options = {{"int_to_float_casts", "true"}}};
        for (const auto& [from, to] :
             {std::pair("i8", "f32"), {"i16", "f32"}, {"i32", "f32"}, {"i32", "f16"}, {"i32", "bf16"}}) {
            const std::string refusal =
                fmt::format("profile: a cast from {} to {} needs the FP profile, which tosa-1.0+int lacks", from, to);
            COMPARE_TEXT(castVerdict(from, to, plain), refusal);
            COMPARE_TEXT(castVerdict(from, to, newer), to == std::string("f32") ? "NPU" : refusal);
        }
        const auto compilation =
            compiled(modelOf("%x = input i32[40]\n%y = aten.to.dtype %x dtype=f32\nreturn %y"), newer);
        QCOMPARE(simulated(*compilation).outputSqnrDb[0], kExactDb);
    }

    void castsOnU55() {
        for (const auto& [from, to] : {std::pair("bool", "i8"), {"i16", "bool"}, {"i32", "i8"}})
            QVERIFY(castVerdict(from, to, {"ethos-u55-128"})
                        .starts_with(fmt::format("u55-cast: the U55 cannot do a cast from {} to {}", from, to)));
        COMPARE_TEXT(castVerdict("i8", "i32", {"ethos-u55-128"}), "NPU");
        COMPARE_TEXT(castVerdict("i32", "i8", {"ethos-u85-128"}), "NPU");
    }

    void aRedundantCastBeforeAnAdd() {
        for (const char* target : {"tosa-1.0+fp", "tosa-1.0+int"}) {
            for (const char* dtype : {"f16", "f32", "i32"}) COMPARE_TEXT(castAndAddVerdict(dtype, target), "NPU");
            for (const char* dtype : {"i8", "i16"})
                VERIFY_CONTAINS(castAndAddVerdict(dtype, target), fmt::format("operator-dtype: its type is {}", dtype));
        }
    }

    void u55RefusalsCarryTheirNumbers() {
        const auto check = [](fmt::format_string<int> lines, int limit, const std::string& refusal) {
            COMPARE_TEXT(verdictOf(fmt::format(lines, int{limit}), {"ethos-u55-128"}), "NPU");
            COMPARE_TEXT(verdictOf(fmt::format(lines, limit + 1), {"ethos-u65-256"}), refusal);
            COMPARE_TEXT(verdictOf(fmt::format(lines, limit + 1), {"ethos-u85-128"}), "NPU");
        };
        check("%x = input f32[1,1,1,4100]\n%w = constant f32[1,1,1,{}] noise 1\n%y = convolution %x %w", 4096,
              "u55-kernel: the kernel's area is 4097, allowed at most 4096");
        check("%x = input f32[1,2,9,9]\n%w = constant f32[1,2,3,3] noise 1\n%y = convolution %x %w stride=[{},1] "
              "padding=[1,1]",
              3, "u55-stride: the stride's height is 4, allowed at most 3");
        check("%x = input f32[1,2,3,3]\n%y = upsample_nearest2d %x scale_factors=[{0},{0}]", 2,
              "u55-resize: the factor is 3, allowed 2, 4 or 8 on both axes");
        check("%x = input f32[1,1,1]\n%z = input f32[1,1,{}]\n%y = bmm %x %z", 65536,
              "u55-matmul: the second operand's longest axis is 65537, allowed at most 65536");
    }

    void onlyWhatVelaMayTakeCanBeForced() {
        const auto forcing = [](const char* lines) {
            return verdictOf(lines, {.target = "ethos-u55-128", .forced = {"y"}});
        };
        COMPARE_TEXT(
            forcing("%x = input f32[1,1,1,4100]\n%w = constant f32[1,1,1,4097] noise 1\n%y = convolution %x %w"),
            "NPU");
        VERIFY_CONTAINS(forcing("%x = input f32[1,2,3,3]\n%y = upsample_nearest2d %x scale_factors=[3,3]"),
                        "u55-resize");
    }

    void whatVelaRefusesIsRestatedWithTheSameCodes_data() {
        QTest::addColumn<std::string>("lines");
        const std::string image = "%x = input f32[1,4,23,26]\n";
        const auto convolution = [&](const char* weight, const char* settings) {
            return image + fmt::format("%w = constant f32[{}] noise 1\n%y = convolution %x %w {}", weight, settings);
        };
        const std::pair<const char*, std::string> rows[] = {
            {"depthwise stride", convolution("8,1,3,3", "stride=[4,5] padding=[1,1] groups=4")},
            {"tall kernel", convolution("2,4,65,2", "padding=[30,0]")},
            {"transposed stride",
             convolution("4,2,4,3", "stride=[3,4] padding=[1,2] output_padding=[2,0] transposed=true")},
            {"ceil pool", image + "%y = avg_pool2d %x kernel_size=9 stride=3 ceil_mode=true"},
            {"padded pool", image + "%y = max_pool2d %x kernel_size=5 stride=4 padding=2"},
            {"channels flipped", image + "%p = max_pool2d %x kernel_size=2\n%y = flip %p dims=[1]"},
            {"resized batch", "%x = input f32[3,2,3,3]\n%y = upsample_nearest2d %x scale_factors=[2,2]"},
            {"wide linear", "%x = input f32[2,65539]\n%w = constant f32[3,65539] noise 1\n%y = linear %x %w"},
            {"long transpose", "%x = input f32[70001,2]\n%a = abs %x\n%y = permute_copy %a dims=[1,0]"},
            {"long sum", "%x = input f32[2,70001]\n%y = sum %x dim=[0]"},
            {"many rows",
             "%x = input f32[300,2,1,3]\n%z = input f32[300,2,1,1]\n%a = add %x %z\n%y = cat %a %x dim=2"}};
        for (const auto& [name, lines] : rows) QTest::newRow(name) << lines;
    }

    void whatVelaRefusesIsRestatedWithTheSameCodes() {
        QFETCH(std::string, lines);
        const ModelPtr model = modelOf(lines + "\nreturn %y");
        for (const char* activations : {"int8", "int16"}) {
            const auto fitted = compiled(model, {.target = "ethos-u55-128", .options = {{"activations", activations}}}),
                       plain =
                           compiled(model, {.target = "tosa-1.0+int+int16", .options = {{"activations", activations}}});
            QVERIFY(summarize(*fitted).cpuOps.empty());
            QVERIFY(fitted->result().artifacts->at(0).bytes != plain->result().artifacts->at(0).bytes);
            QVERIFY(simulated(*fitted).outputs == simulated(*plain).outputs);
        }
    }

    void noRescaleFollowsAMaximumOnTheU55() {
        const char* start = "%x = input i16[1,4,4,2]\n";
        const char *pool = "tosa.MAX_POOL2D", *rescale = "tosa.RESCALE", *window = "kernel=[2,2]",
                   *factor = "dtype=i16 multiplier=[1500000000] shift=[31] scale32=true";
        constexpr const char* kChain = "{}%a = {} %x {}\n%y = {} %a {}\nreturn %y";
        expectRewrite(arm::fitWindows(arm::Ethos::U55), fmt::format(kChain, start, pool, window, rescale, factor),
                      fmt::format(kChain, start, rescale, factor, pool, window));
    }

    void aWindowMayLieWhollyInThePadding() {
        COMPARE_TEXT(verdictOf("%x = input f32[1,2,5,2]\n%w = constant f32[2,2,1,1] noise 1\n"
                               "%y = convolution %x %w stride=[1,4] padding=[0,1]",
                               {"tosa-1.0+int"}),
                     "NPU");
    }

    void dedicatedSramNeedsDram() {
        const auto errorFor = [](const char* target, const OptionValues& options) {
            return errorOf([&] { compiled(fixtureModel("conv_relu"), {.target = target, .options = options}); });
        };
        VERIFY_CONTAINS(errorFor("ethos-u55-128", {{"memory_mode", "Dedicated_Sram"}}),
                        "choose from Shared_Sram, Sram_Only");
        VERIFY_CONTAINS(errorFor("ethos-u65-256", {{"system_config", "Ethos_U65_Embedded"}}),
                        "Set memory_mode=Shared_Sram");
        COMPARE_TEXT(errorFor("ethos-u85-128", {{"memory_mode", "Dedicated_Sram"}}), "");
    }

    void aWideMeanIsDelegatedAndRight() {
        for (const char* shape : {"1,264,256", "1,1,70001"}) {
            const auto compilation = compiled(
                modelOf(fmt::format("%x = input f32[{}]\n%a = abs %x\n%y = mean %a dim=[1,2]\nreturn %y", shape)),
                {"ethos-u55-128"});
            QVERIFY(summarize(*compilation).cpuOps.empty());
            QVERIFY(simulated(*compilation).outputSqnrDb[0] > 40);
        }
    }

    void aFloatModelOnAnIntegerTargetIsToldSo() {
        const auto compilation =
            compiled(fixtureModel("conv_relu"), {.target = "ethos-u55-128", .options = {{"quantize", "false"}}});
        QVERIFY(compilation->partitioning().partitions.empty());
        VERIFY_CONTAINS(compilation->result().warnings.at(0).message, "Nothing was delegated");
        VERIFY_CONTAINS(compilation->result().warnings.at(0).message, "quantization is off");
        COMPARE_TEXT(brokenRules(*compilation, "conv2d"), "profile");
    }

    void theOuterQAndDqAreDelegatedOnlyWithFloats() {
        COMPARE_TEXT(opsOf(*compiled(fixtureModel("conv_relu"), {"tosa-1.0+int"})->result().graph), "Q delegate DQ");
        COMPARE_TEXT(opsOf(*compiled(fixtureModel("conv_relu"), {"vgf"})->result().graph), "delegate");
    }

    /// Whatever the table accepts is lowered, written, read back, and computes what its edge graph does.
    void everySupportedOpIsLowered() {
        for (const Support& row : arm::supportTable()) {
            if (row.op->has(Quantizes) || row.op->has(Dequantizes)) continue;
            const std::string name(shortName(row.op->name));
            const ModelPtr model =
                modelOf("%x = input f32[1,4,6,6]\n%m = input f32[6,6]\n" + exampleOf(name) + "\nreturn %y");
            for (const char* target : {"tosa-1.0+int+fp", "tosa-1.0+fp"}) {
                const auto compilation =
                    compiled(model, {.target = target, .skippedPasses = {"drop-no-ops"}, .cures = {"integer-norms"}});
                const Graph& edgeGraph = compilation->partitioning().graph();
                const bool needsIntegers =
                    !compilation->flow.quantization && exampleOf(name).starts_with("%a = input i32");
                QVERIFY2(summarize(*compilation).cpuOps.empty() || needsIntegers, name.c_str());
                const Node& last = edgeGraph.producer(edgeGraph.outputs[0]);
                const double allowed = isQdq(last) ? 1.001 * last.attrs.quant()->scale() : 1e-5;
                const Floats expected = run(edgeGraph, model->exampleInputs)[0].doubles(),
                             actual = simulated(*compilation).outputs[0].doubles();
                for (size_t i = 0; i < expected.size(); ++i)
                    QVERIFY2(std::fabs(actual.at(i) - expected[i]) <= allowed, name.c_str());
            }
        }
    }

    void everyTosaOpHasARowInTheFileFormat() {
        std::set<const OpDef*> defined, written;
        for (const OpDef* op : allOps())
            if (op->name.starts_with("tosa.")) defined.insert(op);
        for (const auto& row : tosa_wire::operatorRows()) written.insert(row.op);
        QVERIFY(defined == written);
    }

    void transposesCancelOrShrink() {
        expectRewrite(simplifyMovement(arm::kTosa), R"(%x = input i8[2,3,4]
                                                       %a = tosa.TRANSPOSE %x perms=[1,2,0]
                                                       %b = tosa.TRANSPOSE %a perms=[2,0,1]
                                                       %c = tosa.RESHAPE %b shape=[1,2,1,3,4]
                                                       %d = tosa.TRANSPOSE %c perms=[3,4,2,0,1]
                                                       return %d)",
                      R"(%x = input i8[2,3,4]
                         %c = tosa.RESHAPE %x shape=[2,12]
                         %t = tosa.TRANSPOSE %c perms=[1,0]
                         %d = tosa.RESHAPE %t shape=[3,4,1,1,2]
                         return %d)");
    }
};

QTEST_GUILESS_MAIN(TestArm)
#include "test_arm.moc"
