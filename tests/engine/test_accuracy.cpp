#include "tests/support.h"

#include "engine/accuracy/measurement.h"
#include "engine/ir/text_form.h"
#include "engine/ops/edge/edge.h"
#include "engine/report/accuracy_reports.h"
#include "engine/session/session.h"
#include "engine/tune/causes.h"

using namespace dg;
using namespace dg::test;

class TestAccuracy : public QObject {
    Q_OBJECT
    TemporaryFolder m_folder;

    static constexpr const char* kU55 = "ethos-u55-128";

    Path saved(const std::string& name, const Tensor& samples) const {
        writeFile(m_folder.path() / name, writeNpy(samples));
        return m_folder.path() / name;
    }

    static Accuracy evaluated(const ModelPtr& model, const Recipe& recipe) {
        const CompilationPtr compilation = compiled(model, recipe);
        return evaluate(*compilation, evaluationSetOf(*compilation));
    }

    static std::string warningsOf(const Accuracy& accuracy, const std::string& kind) {
        return join(accuracy.warnings, "", [&](const Warning& each) {
            return each.kindName() == kind ? each.node + ": " + each.message : "";
        });
    }

    /// Noise, with the elements that `pick` chooses multiplied by `factor`.
    static std::string weights(
        const std::string& name, const Shape& shape, uint32_t seed, double factor = 1,
        const std::function<bool(size_t)>& pick = [](size_t) { return false; }) {
        Floats values = Tensor::noise({DType::F32, shape}, seed).doubles();
        for (size_t i = 0; i < values.size(); ++i) values[i] *= pick(i) ? factor : 1;
        return fmt::format("%{} = constant f32{} [{}]\n", name, toString(shape),
                           join(values, ",", [](double x) { return fmt::format("{:.6g}", x); }));
    }

    /// Four layers. Channel 2 of the second is `gain` times too large, and the third weighs it by `heed`.
    static ModelPtr withOutlier(const std::string& op, const Shape& input, const Shape& weight, double gain,
                                double heed) {
        return modelOf(fmt::format("%x = input f32{}\n", toString(input)) + weights("w1", weight, 1) +
                       weights("w2", weight, 2, gain, [](size_t i) { return i / 8 == 2; }) +
                       weights("w3", weight, 3, heed, [](size_t i) { return i % 8 == 2; }) + weights("w4", weight, 4) +
                       fmt::format("%first = {0} %x %w1\n%a = relu %first\n%planted = {0} %a %w2\n%b = relu %planted\n"
                                   "%third = {0} %b %w3\n%c = relu %third\n%last = {0} %c %w4\nreturn %last",
                                   op));
    }

    static ModelPtr chain() { return withOutlier("convolution", {1, 8, 6, 6}, {8, 8, 1, 1}, 1, 1); }

    static const Quant& quantOf(const Accuracy& accuracy, const std::string& node) {
        return *std::ranges::find(accuracy.layers, node, &LayerAccuracy::node)->quant;
    }

    /// Subtracts where the model adds, in a graph of either op set.
    static Pass wrongPass() {
        return patternPass("wrong", "", [](Rewriter& rw, const Node& node) {
            if (node.is(edge::kAdd)) rw.replace(rw.add(edge::kSub, node.inputs));
            if (node.opName() == "tosa.ADD") rw.replace(rw.add(*findOp("tosa.SUB"), node.inputs));
        });
    }

private slots:
    void aPlantedOutlierRanksFirstAndItsCureWinsBack10Db_data() {
        QTest::addColumn<std::string>("target");
        QTest::addColumn<std::string>("op");
        QTest::addColumn<double>("heed");
        QTest::addColumn<std::string>("cure");
        const auto row = [](const char* name, const std::string& target, const std::string& op, double heed,
                            const std::string& cure) { QTest::newRow(name) << target << op << heed << cure; };
        row("weighed back on Neutron", "imxrt700", "convolution", 0.01, "float");
        row("weighed back on the U55", kU55, "convolution", 0.01, "float");
        row("ignored on the U55", kU55, "convolution", 0, "int16");
        row("in a linear layer", "imxrt700", "linear", 0.01, "float");
    }

    void aPlantedOutlierRanksFirstAndItsCureWinsBack10Db() {
        QFETCH(std::string, target);
        QFETCH(std::string, op);
        QFETCH(double, heed);
        QFETCH(std::string, cure);
        const Shape input = op == "linear" ? Shape{36, 8} : Shape{1, 8, 6, 6};
        const ModelPtr model = withOutlier(op, input, op == "linear" ? Shape{8, 8} : Shape{8, 8, 1, 1}, 100, heed);
        Shape stack = input;
        stack.insert(stack.begin(), 64);
        const Recipe recipe{.target = target,
                            .calibration = saved("c.npy", Tensor::noise({DType::F32, stack}, 5)),
                            .evaluation = saved("e.npy", Tensor::noise({DType::F32, stack}, 6))};
        const Sensitivity ranking = Session::start(moduleOf(model), recipe)->findSensitiveLayers();
        COMPARE_TEXT(ranking.layers.front().node, "planted");
        const CureTrial& offer = ranking.layers.front().offered();
        COMPARE_TEXT(offer.name, cure);
        QCOMPARE(offer.figures.placement.partitions, cure == "float" ? 2 : 1);
        // On all the samples, not just those that chose the cure.
        const double gain = evaluated(model, withCures(recipe, offer.entries)).worstOutputDb() -
                            evaluated(model, recipe).worstOutputDb();
        qInfo("gains %.1f dB", gain);
        QVERIFY(gain >= 10);
    }

    void calibratingOnOnesGivesTheClippingWarning() {
        const Type samples{DType::F32, {4, 8, 6, 6}};
        Recipe recipe{.calibration = saved("ones.npy", Tensor::of(samples, Floats(samples.count(), 1))),
                      .evaluation = saved("real.npy", Tensor::noise(samples, 3))};
        const size_t outside = std::ranges::count_if(Tensor::noise(samples, 3).doubles(),
                                                     [](double x) { return x < -0.5 / 255 || x > 1 + 0.5 / 255; });
        COMPARE_TEXT(warningsOf(evaluated(chain(), recipe), "clipped"),
                     fmt::format("x: {:.1f}% of this input's values are clipped to its range, 0 to 1. The calibration "
                                 "samples are not like these.",
                                 100.0 * outside / samples.count()));
        VERIFY_CONTAINS(simulated(*compiled(chain(), recipe)).warnings.at(0).message,
                        "are clipped to its range, 0 to 1");
        recipe.calibration = recipe.evaluation;
        QVERIFY(evaluated(chain(), recipe).warnings.empty());
    }

    void otherWarningsNameTheirPlace() {
        VERIFY_CONTAINS(warningsOf(evaluated(chain(), {}), "calibration"), "one example input");
        VERIFY_CONTAINS(
            warningsOf(evaluated(chain(), {.calibration = saved("one.npy", Tensor::noise({DType::F32, {8, 6, 6}}, 1))}),
                       "calibration"),
            "Calibrated on one sample");
        const ModelPtr joined =
            modelOf("%x = input f32[4,8]\n" + weights("u", {8, 8}, 1) +
                    weights("v", {8, 8}, 2, 50, [](size_t) { return true; }) +
                    "%quiet = linear %x %u\n%loud = linear %x %v\n%y = cat %quiet %loud dim=1\nreturn %y");
        VERIFY_CONTAINS(warningsOf(evaluated(joined, {}), "shared-scale"), "quiet: Its values span");
        VERIFY_CONTAINS(warningsOf(evaluated(joined, {}), "shared-scale"), "shares its scale with ");
        const ModelPtr biased = modelOf(
            "%x = input f32[1,2,3,3]\n%w = constant f32[2,2,1,1] [1,1,1e-5,1e-5]\n%b = constant f32[2] [1,5000]\n"
            "%y = convolution %x %w %b\nreturn %y");
        VERIFY_CONTAINS(warningsOf(evaluated(biased, {}), "bias"),
                        "y: The bias saturates its 32 bits in 1 of 2 channels");
    }

    void bisectionFindsAWrongPass_data() {
        QTest::addColumn<int>("list");
        QTest::newRow("before quantization") << 0;
        QTest::newRow("after it") << 1;
        QTest::newRow("after lowering") << 2;
    }

    void bisectionFindsAWrongPass() {
        QFETCH(int, list);
        const ModelPtr model = openModel(example("keyword_spotter"));
        Target target = findTarget(kU55);
        const DataSet data;
        QVERIFY(!bisect(*compiled(model, {}, {.target = target}), data).culprit());
        target.flow = [list, usual = target.flow](const Options& options) {
            Flow flow = usual(options);
            std::array{&flow.prepare, &flow.edge, &flow.lower}[list]->push_back(wrongPass());
            return flow;
        };
        const Bisection found = bisect(*compiled(model, {}, {.target = target}), data);
        QVERIFY(found.culprit());
        COMPARE_TEXT(found.culprit()->step, "wrong");
        COMPARE_TEXT(found.node, "add");
    }

    void aGivenToleranceAppliesToQuantizationToo() {
        COMPARE_TEXT(bisect(*compiled(chain()), {}, 80).culprit()->step, "insert-qdq");
    }

    void loweringErrorIsToldFromQuantizationError() {
        Target target = findTarget(kU55);
        target.flow = [usual = target.flow](const Options& options) {
            Flow flow = usual(options);
            flow.lower.push_back(wrongPass());
            return flow;
        };
        const Accuracy accuracy =
            evaluate(*compiled(modelOf("%x = input f32[99]\n%y = input f32[99]\n%z = add %x %y\nreturn %z"), {},
                               {.target = target}),
                     {});
        QVERIFY(accuracy.layers.back().quantization.sqnrDb() > 35 && accuracy.layers.back().own.sqnrDb() > 35);
        QVERIFY(accuracy.layers.back().lowering.sqnrDb() < 3 && accuracy.outputs[0].total.sqnrDb() < 3);
    }

    void aLayersOwnErrorLeavesOutThoseBeforeIt() {
        const Accuracy plain = evaluated(chain(), {}), spoilt = evaluated(chain(), {.cures = {"first=range:0:0.5"}});
        QVERIFY(spoilt.layers.back().total.sqnrDb() < plain.layers.back().total.sqnrDb() - 10);
        QCOMPARE(spoilt.layers.back().own.sqnrDb(), plain.layers.back().own.sqnrDb());
    }

    void laterSamplesOfALargeModelLackOnlyTheDetail() {
        const auto measured = [](const std::string& size, size_t index) {
            const CompilationPtr compilation =
                compiled(modelOf("%x = input f32[" + size + "]\n%y = sigmoid %x\nreturn %y"));
            return SampleMeter(*compilation)
                .measure({.inputs = defaultInputs(*compilation->model)}, index, {})
                .layers.rbegin()
                ->second;
        };
        const LayerAccuracy first = measured("3000000", 0), later = measured("3000000", 20);
        QVERIFY(first.own.noise > 0 && later.own.noise == 0 && later.floatValues.empty());
        QVERIFY(first.total.noise == later.total.noise && first.floatValues.range() == later.floatRange);
        QVERIFY(measured("300", 20).own.noise > 0);
    }

    void figuresFollowTheirDefinitions() {
        const ErrorSums sums(Tensor::of({DType::F32, {3}}, {3, 4, INFINITY}),
                             Tensor::of({DType::F32, {3}}, {4, 3, INFINITY}));
        QCOMPARE(sums.sqnrDb(), 10 * std::log10(25.0 / 2));
        QCOMPARE(sums.cosine(), 24.0 / 25);
        QCOMPARE(sums.largestError, 1.0);
        QCOMPARE(sqnr(Tensor::of({DType::F32, {}}, {1}), Tensor::of({DType::F32, {}}, {NAN})), -kExactDb);
    }

    void eachCureChangesItsLayerAlone() {
        const auto with = [](const Names& cures, const char* target = kU55) {
            return evaluated(chain(), {.target = target, .cures = cures});
        };
        const Accuracy plain = with({}), typed = with({"planted=range:0:2.55"}), wide = with({"planted=int16"});
        QCOMPARE(quantOf(typed, "b").scale(), 0.01F);
        QVERIFY(quantOf(typed, "a") == quantOf(plain, "a") && quantOf(typed, "c") == quantOf(plain, "c"));
        QVERIFY(quantOf(wide, "b").dtype == DType::I16 && quantOf(wide, "c") == quantOf(plain, "c"));
        const Accuracy tenth = with({"b=percentile:90"});
        QVERIFY(std::fabs(std::ranges::find(tenth.layers, "b", &LayerAccuracy::node)->clippedShare() - 0.1) < 0.01);

        const ModelPtr linear = withOutlier("linear", {4, 8}, {8, 8}, 100, 1);
        const auto perChannel = [&](const Names& cures) {
            return join(evaluated(linear, {.cures = cures}).layers, "",
                        [](const LayerAccuracy& layer) { return layer.perChannelWeights ? layer.node : ""; });
        };
        COMPARE_TEXT(perChannel({}) + "|" + perChannel({"planted=per-channel"}), "|b");

        const CompilationPtr inFloat = compiled(chain(), {.cures = {"planted=float"}});
        COMPARE_TEXT(join(summarize(*inFloat).cpuOps, " ", [](const Node* op) { return op->name; }), "planted b");
        VERIFY_CONTAINS(Causes(*inFloat).of(*summarize(*inFloat).cpuOps[0])->message, "the recipe cures it");
    }

    void aWideResultWidensTheTableAfterIt() {
        const ModelPtr model = modelOf("%x = input f32[4,8]\n" + weights("w", {8, 8}, 1) +
                                       "%l = linear %x %w\n%t = tanh %l\n%y = linear %t %w\nreturn %y");
        const CompilationPtr compilation = compiled(model, {.target = kU55, .cures = {"l=int16"}});
        QVERIFY(summarize(*compilation).cpuOps.empty());
        QVERIFY(quantOf(evaluate(*compilation, {}), "t").dtype == DType::I16);
    }

    void aCureThatDoesNothingSaysWhy() {
        const auto warning = [](const std::string& cure, const char* target = "imxrt700") {
            return compiled(openModel(example("keyword_spotter")), {.target = target, .cures = {cure}})
                ->warnings()
                .back()
                .message;
        };
        VERIFY_CONTAINS(warning("nowhere=float"), "it matches no node");
        VERIFY_CONTAINS(warning("conv2d=int16"), "this target has no 16-bit activations");
        VERIFY_CONTAINS(warning("add=per-channel"), "it has no quantized weights");
        VERIFY_CONTAINS(warning("softmax=range:0:2"), "the target fixes its scale");
        VERIFY_CONTAINS(warning("add=float", "tosa-1.0+fp"), "nothing is quantized");
        VERIFY_CONTAINS(errorOf([&] { warning("add"); }), "a cure is written NODE=CURE");
        VERIFY_CONTAINS(errorOf([&] { warning("add=int2", "cpu"); }), "there is no cure 'int2'");
        VERIFY_CONTAINS(errorOf([&] { warning("add=range:2:1"); }), "needs a lowest and a highest value");
        VERIFY_CONTAINS(errorOf([&] { warning("add=percentile:99,9"); }), "needs a number above 50");
    }

    void topOneCountsAgainstLabelsAndTheFloatModel() {
        const ModelPtr model = modelOf("%x = input f32[1,3]\n%y = relu %x\nreturn %y");
        // The third sample's first two scores get one code.
        const Path samples =
            saved("scores.npy", Tensor::of({DType::F32, {4, 3}}, {9, 1, 1, 1, 9, 1, 5.01, 5.011, 1, 1, 1, 9}));
        Recipe recipe{.calibration = samples, .labels = saved("classes.npy", Tensor::ofInts(DType::I64, {0, 1, 1, 0}))};
        VERIFY_CONTAINS(headlineOf(evaluated(model, recipe)), "top-1 75.0% in float, 50.0% in int8 · 75.0% agree");
        recipe.labels = saved("classes.npy", Tensor::ofInts(DType::I64, {1, 2, 3, 1}));
        VERIFY_CONTAINS(errorOf([&] { evaluated(model, recipe); }),
                        "scores.npy #2: its label is 3, but the model's classes are 0 to 2");
    }

    void namesStayTextInCsv() {
        const CompilationPtr compilation = compiled(modelOf(R"(%"=1+1" = input f32[4]
                                                               %"a\22,b\0a" = relu %"=1+1"
                                                               %"3.10" = abs %"a\22,b\0a"
                                                               return %"3.10")"));
        const Names lines = split(accuracyCsv(*compilation, evaluate(*compilation, {})), '\n');
        QCOMPARE(lines.size(), 5);
        QVERIFY(lines[2].starts_with(R"("'=1+1",)") && lines[3].starts_with(R"("a"",b)") &&
                lines[4].starts_with(R"("'3.10",)"));
    }

    void dataAndCuresSurviveInARecipeFile() {
        const Recipe recipe{.cures = {"module:a=int16", "b=range:-1:2"},
                            .evaluation = m_folder.path() / "test",
                            .labels = m_folder.path() / "y.npy",
                            .images = {{"mean", "0.5, 0.4, 0.3"}, {"resize", "256"}}};
        const Path file = m_folder.path() / "recipe.json";
        writeFile(file, asBytes(recipeText(recipe, m_folder.path())));
        QVERIFY(valueOrThrow(readRecipe(file)) == recipe);
        writeFile(file, asBytes(R"({"format": 1, "images": {"mean": [0.5, 0.4, 0.3], "resize": 256}})"));
        QVERIFY(valueOrThrow(readRecipe(file)).images == recipe.images);
    }
};

QTEST_GUILESS_MAIN(TestAccuracy)
#include "test_accuracy.moc"
