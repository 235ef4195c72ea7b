#include "tests/support.h"

#include "engine/cures/channel_ranges.h"
#include "engine/cures/least_squares.h"
#include "engine/kernels/float_products.h"
#include "engine/kernels/movement.h"
#include "engine/quantize/kept_ranges.h"
#include "engine/session/session.h"
#include "engine/simulate/interpreter.h"
#include "engine/tune/auto_cure.h"
#include "tests/random_graph.h"

#include <atomic>

using namespace dg;
using namespace dg::test;

class TestCures : public QObject {
    Q_OBJECT
    TemporaryFolder m_folder;

    static constexpr const char* kU85 = "ethos-u85-128";
    /// Its first channel is a thousand times as wide as its second, and counts no more.
    static constexpr const char* kUneven = "%x = input f32[1,2,8,8]\n%w = constant f32[2,2,1,1] [100,50,0.1,-0.05]\n"
                                           "%a = convolution %x %w\n%y = {} %a\n%v = constant f32[1,2,1,1] [0.001,1]\n"
                                           "%b = convolution %y %v\n";

    Path samplesFor(const Model& model, int64_t count, uint32_t seed = 1) const {
        Shape shape = model.graph->node(model.graph->inputs[0]).type().shape;
        shape.insert(shape.begin(), count);
        const Path file = m_folder.path() / fmt::format("{}_{}.npy", shapeLabel(shape), seed);
        writeFile(file, writeNpy(Tensor::noise({DType::F32, shape}, seed)));
        return file;
    }

    static std::string uneven(const char* activation, const char* rest = "return %b") {
        return fmt::format(fmt::runtime(kUneven), activation) + rest;
    }

    SessionPtr sessionOf(const std::string& text, const Names& cures, int64_t samples = 32) const {
        const ModelPtr model = modelOf(text);
        return Session::start(moduleOf(model),
                              {.target = kU85, .calibration = samplesFor(*model, samples), .cures = cures});
    }

    static SessionPtr fashion() {
        const Project project = valueOrThrow(readProject(example("fashion").replace_extension(".json")));
        return Session::open(project.model, project.recipe);
    }

    static double errorAfter(const Compilation& compilation, Phase phase) {
        const Tensors inputs = defaultInputs(*compilation.model);
        return relativeError(run(*compilation.upTo(phase).state.graph, inputs), run(*compilation.model->graph, inputs));
    }

private slots:
    void aWideRangeDoesNotCoarsenA16BitTable() {
        for (const char* function : {"sigmoid", "tanh"}) {
            const ModelPtr model = modelOf(fmt::format("%x = input f32[64,64]\n%gain = constant f32[] [100]\n"
                                                       "%wide = mul %x %gain\n%y = {} %wide\nreturn %y",
                                                       function));
            const CompilationPtr compilation = compiled(model, {.target = kU85, .options = {{"activations", "int16"}}});
            const double found = simulated(*compilation).outputSqnrDb[0];
            QVERIFY2(found > 55, decibels(found).c_str());
        }
    }

    void theExampleCollapsesAndIsCuredByDefault() {
        const SessionPtr plain = fashion(), cured = plain->curedUnlessRight();
        const TopOne before = plain->evaluate().topOne, after = cured->evaluate().topOne;
        QVERIFY(before.rightInFloat > 0.88 * 300 && before.rightInProgram < 0.5 * 300);
        QVERIFY(after.rightInProgram >= after.rightInFloat - 6);
        QVERIFY(plain->rightness().isNo() && cured->rightness().isYes());
        VERIFY_CONTAINS(cureSentence(*cured->compilation()), "auto, which chose equalize-channels");
        QCOMPARE(cured->findings()->placement.cpuOps, plain->findings()->placement.cpuOps);
        for (const Node& node : bodyOf(*cured->compilation()).nodes) QVERIFY(node.type().dtype != DType::I16);
        QVERIFY(!cured->bisect().culprit());
        QCOMPARE(fashion()->curedUnlessRight()->compilation()->result().artifacts->front().bytes,
                 cured->compilation()->result().artifacts->front().bytes);
    }

    void aRecipeWithCuresOfItsOwnOrARightProgramIsLeftAlone() {
        for (const Names& cures : {Names{"none"}, {"trim-ranges"}, {"a=minmax"}}) {
            const SessionPtr session = sessionOf(uneven("relu"), cures);
            QVERIFY(session->rightness().isNo() && session->curedUnlessRight() == session);
        }
        const SessionPtr right = sessionOf("%x = input f32[4,8]\n%y = tanh %x\nreturn %y", {});
        QVERIFY(right->curedUnlessRight() == right);
        VERIFY_CONTAINS(cureSentence(*right->compilation()), "none");
    }

    void pinsAndCuresOfLayersRepeatNoCure() {
        const SessionPtr cured = fashion()->curedUnlessRight();
        Recipe recipe = cured->recipe();
        recipe.cpu = {"linear"};
        recipe.cures.emplace_back("conv2d=minmax");
        const CompilationPtr first = cured->compilation(), pinned = cured->withRecipe(recipe)->compilation();
        QVERIFY(pinned->cureChoice == first->cureChoice);
        for (const std::string& name : cureStepsOf(*first)) QVERIFY(pinned->step(name) == first->step(name));
    }

    void eachStepCanBeSkipped() {
        const SessionPtr cured = fashion()->curedUnlessRight();
        for (const std::string& name : cureStepsOf(*cured->compilation())) {
            Recipe recipe = cured->recipe();
            recipe.skippedPasses = {name};
            const CompilationPtr skipping = cured->withRecipe(recipe)->compilation();
            QVERIFY(skipping->step(name)->skipped);
            QVERIFY(skipping->result().artifacts->front().bytes !=
                    cured->compilation()->result().artifacts->front().bytes);
            VERIFY_CONTAINS(cureSentence(*skipping), "less the skipped steps");
        }
        const ModelPtr model = modelOf("%x = input f32[4,8]\n%y = _softmax %x dim=1\nreturn %y");
        Recipe recipe{.target = kU85, .cures = {"integer-norms"}};
        COMPARE_TEXT(opsOf(*compiled(model, recipe)->upTo(Phase::Cure).state.graph), "_softmax");
        recipe.skippedPasses = recipe.cures;
        VERIFY_CONTAINS(opsOf(*compiled(model, recipe)->upTo(Phase::Cure).state.graph), "reciprocal");
    }

    void curingShowsProgressAndCanBeCancelled() {
        std::atomic<bool> isCuring = false;
        const Job job{[&] { return isCuring.load(); },
                      [&](const std::string& activity, double) { isCuring = activity.starts_with("Curing, trial 2"); }};
        const SessionPtr session = fashion()->curedUnlessRight();
        VERIFY_CONTAINS(errorOf([&] { session->compilation(job); }), "cancelled");
        QVERIFY(session->rightness().isYes());
    }

    void heldOutSamplesReachNoCureAndShowNoYes() {
        const SessionPtr session = sessionOf(uneven("relu"), {"auto"});
        const Compilation& compilation = *session->compilation();
        QCOMPARE(compilation.cureChoice->heldOut.size(), 8);
        QCOMPARE(compilation.result().statistics->samples, 24);
        QVERIFY(compilation.cureChoice->curedDb > 30 && compilation.cureChoice->plainDb < 10);
        QVERIFY(!session->rightness({.minSqnrDb = 10}).isYes());
    }

    void tooFewSamplesAreSaidAndFitNoWeights() {
        const SessionPtr session = sessionOf(uneven("relu"), {"auto"}, 7);
        VERIFY_CONTAINS(join(messagesOf(session->warnings()), "\n"), "Too few samples to hold some out");
        COMPARE_TEXT(join(cureStepsOf(*session->compilation()), " "), "equalize-channels trim-ranges");
    }

    void whatDoesNotHelpIsNotKept() {
        const SessionPtr session = sessionOf("%x = input f32[64,64]\n%y = neg %x\nreturn %y", {"auto"});
        const CureChoice& choice = *session->compilation()->cureChoice;
        QVERIFY(choice.curedDb >= choice.plainDb && !choice.cures.contains(ModelCure::EqualizeChannels));
    }

    void aChannelIsMeasuredAsAWholeAlongAnyAxes() {
        const ModelPtr model = modelOf("%x = input f32[2,3,4,5]\nreturn %x");
        const Value input = model->graph->outputs.front();
        const Shape shape = model->graph->type(input).shape;
        const Path samples = samplesFor(*model, 2);
        const Floats values = Tensor::noise({DType::F32, {2, 2, 3, 4, 5}}, 1).doubles();
        for (const Shape& own : {Shape{1, 3, 1, 1}, {1, 1, 1, 5}, {1, 3, 1, 5}, {2, 1, 4, 1}, {2, 1, 1, 5}, shape}) {
            const Tensor channels = Tensor::ofInts(DType::F32, kernels::identityOrder(elementCount(own))).reshaped(own);
            const Ints ofElements = kernels::broadcast(channels, shape).ints();
            std::vector<std::array<double, 2>> largest(channels.count());
            for (size_t i = 0; i < values.size(); ++i) {
                double& ofSample = largest[ofElements[i % ofElements.size()]][i / ofElements.size()];
                ofSample = std::max(ofSample, std::fabs(values[i]));
            }
            SampleStream stream(*model, {samples});
            const cures::ChannelRanges ranges =
                cures::measureChannels(*model->graph, {{{input, channels}}}, stream, {});
            QCOMPARE(ranges.at(input).size(), largest.size());
            for (const auto& [channel, range] : ranges.at(input)) {
                QCOMPARE(range.magnitude(), std::ranges::max(largest[channel]));
                QCOMPARE(range.runnerUp, std::ranges::min(largest[channel]));
                QCOMPARE(range.count, std::ssize(values) / channels.count());
            }
        }
    }

    void theCuresThatLostAreNotKept() {
        const SessionPtr session = sessionOf(uneven("relu"), {"auto"});
        const Compilation& cured = *session->compilation();
        StepCache cache;
        chooseCures(session->module(), recipeToCure(cured.recipe), cured.calibrationStamp, cache, {});
        const int64_t held = cache.bytes();
        cache.forgetTrials();
        QCOMPARE(cache.bytes(), held);
        compile(session->module(), {.target = "imxrt700"}, cache, {}, {.purpose = StepCache::Purpose::Trial});
        QVERIFY(cache.bytes() > held);
        cache.forgetTrials();
        QCOMPARE(cache.bytes(), held);
    }

    void equalizingKeepsTheFloatResultBeyondTheSamples() {
        for (const char* activation : {"relu", "leaky_relu", "hardswish", "silu", "gelu", "relu6"}) {
            const CompilationPtr compilation = sessionOf(uneven(activation), {"equalize-channels"})->compilation();
            QVERIFY2(compilation->step("equalize-channels")->log.rewrites > 0, activation);
            Floats loud = defaultInputs(*compilation->model).front().doubles();
            for (double& value : loud) value *= 100;
            const Tensors inputs{Tensor::of({DType::F32, {1, 2, 8, 8}}, loud)};
            QVERIFY2(relativeError(run(*compilation->upTo(Phase::Cure).state.graph, inputs),
                                   run(*compilation->model->graph, inputs)) < 1e-5,
                     activation);
        }
    }

    void anEqualizedRelu6CostsNoOp() {
        const SessionPtr cured = sessionOf(uneven("relu6"), {"equalize-channels", "trim-ranges"});
        VERIFY_CONTAINS(opsOf(*cured->compilation()->upTo(Phase::Cure).state.graph), "minimum");
        QVERIFY(opsOf(bodyOf(*cured->compilation())).find("MINIMUM") == std::string::npos);
    }

    void aReaderThatNeedsTheTrueValuesPinsTheChannels() {
        const CompilationPtr compilation =
            sessionOf(uneven("relu", "%t = tanh %y\nreturn %b %t"), {"equalize-channels"})->compilation();
        QCOMPARE(compilation->step("equalize-channels")->log.rewrites, 0);
    }

    void layersAreComparedAsTheyAreEqualized() {
        const Accuracy accuracy = sessionOf(uneven("hardswish"), {"equalize-channels", "trim-ranges"})->evaluate();
        for (const LayerAccuracy& layer : accuracy.layers)
            QVERIFY2(layer.total.sqnrDb() > 20 && layer.clippedShare() < 0.01, layer.node.c_str());
    }

    void thePartsOfAnOutputGetScalesOfTheirOwn() {
        const char* detector =
            "%x = input f32[1,4,16]\n%s = sigmoid %x\n%size = constant f32[] [640]\n%boxes = mul %s %size\n"
            "%n = neg %x\n%scores = sigmoid %n\n%c = cat %boxes %scores dim=1\nreturn %c";
        const SessionPtr cured = sessionOf(detector, {})->curedUnlessRight();
        QVERIFY(cured->compilation()->cureChoice->curedDb > 30);
        const Graph& program = *cured->compilation()->result().graph;
        COMPARE_TEXT(opsOf(program), "Q delegate DQ");
        QVERIFY(program.nodes.back().attrs.quant()->perChannel());

        Recipe recipe = cured->recipe();
        recipe.options["integer_io"] = "true";
        QVERIFY(cured->withRecipe(recipe)->compilation()->result().boundary.outputs.front());
    }

    void aStreamIsRotatedOnlyIfNothingSeesIt() {
        const std::string block =
            "%x = input f32[5,8]\n%w = constant f32[16,8] noise 1\n%a = linear %x %w\n"
            "%p = constant f32[5,16] noise 2\n%s = add %a %p\n%g = constant f32[16] noise 3\n"
            "%h = constant f32[16] noise 4\n%n = native_layer_norm %s %g %h normalized_shape=[16]\n"
            "%v = constant f32[4,16] noise 5\n%y = linear %n %v\n";
        for (const char* rest : {"return %y", "return %y %s", "return %y %n", "%r = relu %s\nreturn %y %r",
                                 "%r = add %n %s\n%z = linear %r %v\nreturn %z"}) {
            const CompilationPtr compilation =
                sessionOf(block + rest, {"integer-norms", "rotate-streams"})->compilation();
            QCOMPARE(compilation->step("rotate-streams")->log.rewrites > 0, std::string(rest) == "return %y");
            QVERIFY(errorAfter(*compilation, Phase::Cure) < 1e-5);
        }
    }

    void aRangeIsKeptWhereAnyReaderSeesIt() {
        const auto keptOfInput = [](const std::string& readers) {
            const KeptRanges kept = keptRangesOf(*modelOf("%x = input f32[4]\n" + readers)->graph);
            return kept.contains({0, 0}) ? fmt::format("{} {}", kept.at({0, 0}).min, kept.at({0, 0}).max) : "all";
        };
        COMPARE_TEXT(keptOfInput("%y = hardswish %x\nreturn %y"), "-3 inf");
        COMPARE_TEXT(keptOfInput("%y = relu %x\n%z = hardsigmoid %x\nreturn %y %z"), "-3 inf");
        COMPARE_TEXT(keptOfInput("%s = sigmoid %x\n%y = mul %x %s\nreturn %y"), "-10 inf");
        COMPARE_TEXT(keptOfInput("%n = neg %x\n%s = sigmoid %n\n%y = mul %x %s\nreturn %y"), "all");
        COMPARE_TEXT(keptOfInput("%y = relu %x\nreturn %y %x"), "all");
    }

    void aCellStateIsNoSilu() {
        const CompilationPtr compilation = compiled(fixtureModel("lstm"), {.target = kU85, .cures = {"trim-ranges"}});
        for (const auto& [value, kept] : *compilation->result().keptRanges) QVERIFY(std::isfinite(kept.max));
    }

    void aSigmoidThatWorksInItsTailKeepsIt() {
        const char* rare = "%x = input f32[64]\n%b = constant f32[] [-11]\n%a = add %x %b\n%y = sigmoid %a\nreturn %y";
        QVERIFY(sessionOf(rare, {"trim-ranges"})->evaluate().outputs.front().total.sqnrDb() > 25);
    }

    void aProductWithANormsStatisticRestoresNothing() {
        const ModelPtr model = modelOf(
            "%x = input f32[8,2]\n%g = constant f32[2] [100,0.1]\n%n = native_layer_norm %x %g normalized_shape=[2]\n"
            "%v = constant f32[1,2] [0.001,1]\n%y = linear %n %v\n%z = mul %n:2 %x\nreturn %y %z");
        const CompilationPtr cured =
            compiled(model, {.calibration = samplesFor(*model, 16), .cures = {"equalize-channels"}});
        QVERIFY(cured->step("equalize-channels")->log.rewrites > 0);
        COMPARE_TEXT(brokenRules(*cured, "z"), "");
    }

    void theLeastErrorRangeClipsOnlyWhatItPaysTo() {
        const Tensor noise = Tensor::noise({DType::F32, {200'000}}, 1);
        // The least squared error of 16 even steps over a standard normal is at about ±2.5.
        const Range range = Histogram(noise.values<float>()).leastErrorRange(16);
        QVERIFY(std::fabs(range.max - 2.5) < 0.2 && std::fabs(range.min + 2.5) < 0.2);
    }

    void compensatedRoundingBeatsTheNearestCodes() {
        // Inputs that are correlated, as neighbouring pixels are.
        const Tensor inputs = kernels::multiplyMatrices(Tensor::noise({DType::F32, {500, 40}}, 1),
                                                        Tensor::noise({DType::F32, {40, 4000}}, 2));
        const Tensor weights = Tensor::noise({DType::F32, {3, 500}}, 3);
        const std::vector<float> steps(3, 0.5F);
        const cures::WeightGrid grid{steps, 15};
        Floats nearest = weights.doubles();
        for (double& weight : nearest) weight = grid.nearest(0, static_cast<float>(weight));
        const Tensor compensated =
            cures::compensatedWeights(weights, inputs, Tensor(Type{DType::F32, {3, 4000}}), grid);
        for (const float weight : compensated.values<float>()) QCOMPARE(grid.nearest(0, weight), weight);
        const auto decibelsOf = [&](const Tensor& rounded) {
            return sqnr(kernels::multiplyMatrices(weights, inputs), kernels::multiplyMatrices(rounded, inputs));
        };
        QVERIFY(decibelsOf(compensated) > decibelsOf(Tensor::of(weights.type(), nearest)) + 5);
    }

    void randomGraphsKeepTheirResult() {
        Names all;
        for (const ModelCure cure : kModelCures) all.push_back(nameOf(cure));
        for (uint32_t seed = 0; seed < 150; ++seed) {
            const std::string text = randomGraph(seed);
            for (const char* target : {kU85, "imxrt700"}) {
                const CompilationPtr compilation = compiled(modelOf(text), {.target = target, .cures = all});
                QVERIFY2(errorAfter(*compilation, Phase::Cure) < 1e-4, text.c_str());
                simulated(*compilation);
            }
        }
    }
};

QTEST_GUILESS_MAIN(TestCures)
#include "test_cures.moc"
