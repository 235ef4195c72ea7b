#include "tests/support.h"

#include "engine/cost/assembly.h"
#include "engine/ir/text_form.h"
#include "engine/ops/edge/edge.h"
#include "engine/report/reports.h"
#include "engine/session/session.h"

#include <random>

using namespace dg;
using namespace dg::test;

namespace {

/// Changes a recipe as a user might: one thing at a time.
class RandomEditor {
public:
    RandomEditor(uint32_t seed, const ModelPtr& model) : m_random(seed) {
        for (const Node& node : model->graph->nodes)
            if (isCompute(node)) m_ops.push_back(node.name);
    }

    Recipe edited(Recipe recipe, const Compilation& last) {
        const std::string op = pick(m_ops);
        switch (m_random() % 9) {
        case 0:
            return retargeted(recipe,
                              pick(Names{"imxrt700", "imxrt700", "ethos-u55-128", "ethos-u85-128", "vgf", "cpu"}));
        case 1: toggle(recipe.cpu, op); break;
        case 2: toggle(recipe.dropped, op); break;
        case 3: toggle(recipe.forced, op); break;
        case 4:
            toggle(recipe.cures, op + "=" + pick(Names{"float", "int16", "minmax", "per-channel", "range:-1:3"}));
            break;
        case 5:
            if (const StepPtr step = pick(last.steps); step->optional) toggle(recipe.skippedPasses, step->name);
            break;
        case 6:
            if (!last.flow.remedies.empty()) toggle(recipe.remedies, pick(last.flow.remedies).pass.name);
            break;
        default: {
            const OptionDef option = pick(last.target.options);
            recipe.options[option.key] = option.choices.empty() ? "" : pick(option.choices);
            // An option may take away a pass that is skipped.
            return retargeted(recipe, recipe.target);
        }
        }
        return recipe;
    }

private:
    template <class T> T pick(const std::vector<T>& items) { return items[m_random() % items.size()]; }

    static void toggle(Names& list, const std::string& item) {
        if (std::erase(list, item) == 0) list.push_back(item);
    }

    std::mt19937 m_random;
    Names m_ops;
};

/// Every step's graph, every file's bytes, and the report.
std::string everythingIn(const Session& session) {
    const Findings& findings = *session.findings();
    std::string all = reportJson(findings, {});
    GraphPtr last;
    for (const StepPtr& step : findings.compilation->steps) {
        all += step->name + step->outcome;
        if (step->state.graph != last) all += toText(*step->state.graph, TextStyle::Brief);
        last = step->state.graph;
    }
    for (const PartitionSummary& partition : findings.summary.partitions) all += asText(partition.artifact->bytes);
    return all += asText(assembleProgram(*findings.compilation, findings.deployment, {}).bytes);
}

/// Shifts the input by the largest value that calibration saw there.
GraphPtr shiftByRange(const double& factor, const GraphPtr& graph, PassContext& context) {
    const float largest = context.statisticsOf(*graph).histograms.at({graph->inputs[0], 0}).range().max;
    context.warnings.push_back({Warning::Kind::Data, fmt::format("Shifted by {:g}.", factor * largest)});
    return Rewriter::apply(graph, context.log, [&](Rewriter& rw, const Node& node) {
        if (node.is(edge::kTanh))
            rw.replace(rw.add(edge::kTanh, {edge::withScalar(rw, edge::kAdd, node.input(0), factor * largest)}));
    });
}

CompileSettings withPass(const Pass& pass) {
    Target target = findTarget("cpu");
    target.flow = [pass, usual = target.flow](const Options& options) {
        Flow flow = usual(options);
        flow.prepare.push_back(pass);
        return flow;
    };
    return {.target = target};
}

} // namespace

class TestSession : public QObject {
    Q_OBJECT

    static SessionPtr spotter(const SessionSettings& settings = {}) {
        return Session::open(example("keyword_spotter"), {}, settings);
    }

    /// Hardswish between Q and DQ nodes of the model's own.
    static ModelPtr withOwnScales() {
        return modelOf(R"(%x = input f32[1,8]
                          %q = quantize_per_tensor %x quant=i8{0.03@0}
                          %d = dequantize_per_tensor %q quant=i8{0.03@0}
                          %h = hardswish %d
                          %r = quantize_per_tensor %h quant=i8{0.02@-100}
                          %y = dequantize_per_tensor %r quant=i8{0.02@-100}
                          return %y)");
    }

    static int64_t stepsRunFor(const Session& session, const Recipe& recipe) {
        const int64_t before = session.cache().stepsRun();
        session.withRecipe(recipe)->compilation();
        return session.cache().stepsRun() - before;
    }

private slots:
    void everyRecompileEqualsAFreshOne_data() {
        QTest::addColumn<std::string>("file");
        for (const char* file : {"reports/one_op_splits_four_times.pt2", "reports/upsample_by_three.pt2",
                                 "reports/lone_batch_norm.pt2", "reports/cat_with_relu6.pt2"})
            QTest::newRow(file) << std::string(file);
        QTest::newRow("a model with its own scales") << std::string();
    }

    void everyRecompileEqualsAFreshOne() {
        QFETCH(std::string, file);
        const ModulePtr module = file.empty() ? moduleOf(withOwnScales()) : openModule(fixture(file));
        // The second budget makes the cache drop steps all the time.
        for (const int64_t cacheBytes : {StepCache::kDefaultBudget, int64_t{3'000'000}}) {
            RandomEditor editor(static_cast<uint32_t>(cacheBytes + file.size()), module->model());
            SessionPtr session = Session::start(module, {}, {.cacheBytes = cacheBytes});
            for (int edit = 0; edit < 60; ++edit) {
                session = session->withRecipe(editor.edited(session->recipe(), *session->compilation()));
                QVERIFY2(everythingIn(*session) == everythingIn(*Session::start(module, session->recipe())),
                         recipeText(session->recipe(), {}).c_str());
            }
        }
    }

    void anOptionReachesAModelWithItsOwnScales() {
        const SessionPtr whole = Session::start(moduleOf(withOwnScales()), {});
        QCOMPARE(whole->findings()->placement.partitions, 1);
        QCOMPARE(whole->withRecipe({.options = {{"preserve_ops", "false"}}})->findings()->placement.partitions, 0);
    }

    void undoingAnEditRunsNoStep() {
        SessionPtr session = spotter();
        RandomEditor editor(1, session->model());
        std::vector<Recipe> history;
        for (int edit = 0; edit < 30; ++edit) {
            history.push_back(session->recipe());
            session = session->withRecipe(editor.edited(session->recipe(), *session->compilation()));
        }
        for (auto recipe = history.rbegin(); recipe != history.rend(); ++recipe)
            QCOMPARE(stepsRunFor(*session, *recipe), 0);
    }

    void goingBackToATargetRunsNoStep() {
        const SessionPtr session = spotter();
        for (const char* target : {"imxrt700", "ethos-u55-128", "cpu"})
            QVERIFY(stepsRunFor(*session, {.target = target}) > 0);
        for (const char* target : {"imxrt700", "ethos-u55-128", "ethos-u55-256", "cpu"})
            QCOMPARE(stepsRunFor(*session, {.target = target}), 0);
    }

    void aSearchDoesNotPushOutTheHistory() {
        const SessionPtr session = spotter({.cacheBytes = 16'000'000});
        const Recipe earlier{.target = "ethos-u55-128"};
        stepsRunFor(*session, earlier);
        session->findSensitiveLayers({}, 1);
        QCOMPARE(stepsRunFor(*session, earlier), 0);
    }

    void aQuestionIsAnsweredOnlyOnce() {
        const SessionPtr session = spotter({.cacheBytes = 1});
        session->findSensitiveLayers({}, 1);
        const int64_t before = session->cache().stepsRun();
        session->findSensitiveLayers({}, 1);
        QCOMPARE(session->cache().stepsRun(), before);
    }

    void theCacheStaysWithinItsBudgetOverAThousandEdits() {
        constexpr int64_t kBudget = 4'000'000;
        SessionPtr session = Session::start(moduleOf(modelOf("%x = input f32[8]\n%y = tanh %x\nreturn %y")), {},
                                            {.cacheBytes = kBudget});
        std::vector<std::weak_ptr<const Step>> results;
        for (int edit = 1; edit <= 1000; ++edit) {
            session = session->withRecipe({.cures = {fmt::format("x=range:-1:{}", edit)}});
            results.push_back(session->compilation()->steps.back());
            QVERIFY(session->cache().bytes() <= kBudget);
        }
        QVERIFY(std::ranges::count_if(results, [](const auto& step) { return !step.expired(); }) < 20);
    }

    void aPassIsRunAgainWhenItsParametersOrItsSamplesChange() {
        const TemporaryFolder folder;
        const Recipe recipe{.calibration = folder.path() / "samples.npy"};
        const ModulePtr module = moduleOf(modelOf("%x = input f32[2]\n%y = tanh %x\nreturn %y"));
        StepCache cache;
        const auto shiftedBy = [&](double factor) {
            const Pass pass = readingSamples({"shift", "", {shiftByRange, factor}});
            return compile(*module, recipe, cache, {}, withPass(pass))->warnings().at(0).message;
        };
        writeFile(recipe.calibration, writeNpy(Tensor::of({DType::F32, {1, 2}}, {1, 2})));
        COMPARE_TEXT(shiftedBy(1), "Shifted by 2.");
        COMPARE_TEXT(shiftedBy(3), "Shifted by 6.");
        writeFile(recipe.calibration, writeNpy(Tensor::of({DType::F32, {2, 2}}, {1, 2, 5, 4})));
        COMPARE_TEXT(shiftedBy(3), "Shifted by 15.");
    }

    void whatIfsStayOnTheSamplesThatTheSessionWasCompiledOn() {
        const TemporaryFolder folder;
        const Recipe recipe{.calibration = folder.path() / "samples.npy"};
        writeFile(recipe.calibration, writeNpy(Tensor::of({DType::F32, {1, 2}}, {-3, 3})));
        const SessionPtr earlier =
            Session::start(moduleOf(modelOf("%x = input f32[2]\n%y = hardsigmoid %x\nreturn %y")), recipe);
        const double earlierDb = simulated(*earlier->compilation()).outputSqnrDb[0];

        writeFile(recipe.calibration, writeNpy(Tensor::of({DType::F32, {2, 2}}, {-300, 300, 0, 0})));
        const Comparison comparison = earlier->compareWith(*earlier->withRecipe(recipe));
        QCOMPARE(comparison.left.figures.accuracy->sqnrDb, earlierDb);
        QVERIFY(comparison.right.figures.accuracy->sqnrDb < earlierDb - 10);
        // A remedy would have to calibrate again.
        VERIFY_CONTAINS(errorOf([&] { earlier->remedyOffers(); }), "the samples have changed");
    }

    void aFaultyPassIsOurBugAndNotTheUsers() {
        const Pass unannounced{"unannounced", "", {shiftByRange, 1.0}};
        const Pass illTyped = patternPass("ill-typed", "", [](Rewriter& rw, const Node& node) {
            if (node.is(edge::kTanh)) rw.replace(edge::view(rw, node.input(0), {7}));
        });
        const Pass reshaping = patternPass("reshaping", "", [](Rewriter& rw, const Node& node) {
            if (node.is(edge::kTanh)) rw.replace(edge::view(rw, node.input(0), {1, 2}));
        });
        const ModelPtr model = modelOf("%x = input f32[2]\n%t = tanh %x\n%y = abs %t\nreturn %y");
        for (const Pass& pass : {unannounced, illTyped, reshaping}) {
            const auto result = attempt([&] { compiled(model, {}, withPass(pass)); });
            QVERIFY2(!result && result.error().kind() == Error::Kind::Bug, pass.name.c_str());
            VERIFY_CONTAINS(result.error().what(), "please report it: " + pass.name);
        }
    }

    void anErrorKeepsItsKind() {
        const auto kindOf = [](const std::function<void()>& work) { return attempt(work).error().kind(); };
        QVERIFY(kindOf([] { Session::open("absent.pt2", {}); }) == Error::Kind::Input);
        QVERIFY(kindOf([] { spotter()->withRecipe({.skippedPasses = {"none"}})->compilation(); }) ==
                Error::Kind::Usage);
        const ToolSettings failing{.paths = {{"vela", "/bin/false"}}};
        QVERIFY(kindOf([&] { spotter()->withRecipe({.target = "ethos-u55-128"})->runVendorTool(failing); }) ==
                Error::Kind::Vendor);
        QVERIFY(kindOf([] { catchRejection([] { ensure(false, "this is false"); }); }) == Error::Kind::Bug);
    }

    void aPayoffIsWhatFixingItGivesWithAPartitionDropped() {
        const SessionPtr session =
            Session::start(moduleOf(modelOf("%x = input f32[2,4]\n%a = tanh %x\n%b = tanh %a\n%c = tanh %b\n%s = sort "
                                            "%c\n%y = tanh %s\nreturn %y")),
                           {.cpu = {"b"}, .dropped = {"y"}});
        const auto payoffOf = [&](const char* rule) {
            return std::ranges::find(session->findings()->blockers, rule, &Blocker::rule)->without.placement;
        };
        QCOMPARE(payoffOf("pinned").partitions, 1);
        QVERIFY(payoffOf("pinned") == session->figuresUnder({.dropped = {"y"}}).placement);
        QVERIFY(payoffOf("dropped") == session->figuresUnder({.cpu = {"b"}}).placement);
    }

    void weightsAreQuantizedInAStepOfTheirOwn() {
        const SessionPtr session = spotter();
        const Step& step = *session->compilation()->step("quantize-weights");
        const Graph& graph = *step.state.graph;
        const auto isLayer = [](const Node& node) { return node.op->has(Weighted); };
        QCOMPARE(std::ssize(*step.state.weights), std::ranges::count_if(graph.nodes, isLayer));
        for (const auto& [id, layer] : *step.state.weights) {
            QCOMPARE(layer.weight.quant->bits(), 8);
            QCOMPARE(layer.weight.codes.shape(), graph.type(graph.node(id).input(1)).shape);
        }
        QCOMPARE((Quant{.min = -7, .max = 7}.bits()), 4);
    }
};

QTEST_GUILESS_MAIN(TestSession)
#include "test_session.moc"
