#include "tests/support.h"

#include "engine/report/tuning_reports.h"
#include "engine/session/session.h"

using namespace dg;
using namespace dg::test;

class TestSearch : public QObject {
    Q_OBJECT
    TemporaryFolder m_folder;

    static constexpr const char* kU55 = "ethos-u55-128";
    /// The first channel of `a` is 127 times as wide as the second, and counts no more.
    static constexpr const char* kUneven =
        "%x = input f32[1,2,16,16]\n%w = constant f32[2,2,1,1] [12.7,6.35,0.1,-0.05]\n"
        "%a = convolution %x %w\n%v = constant f32[2,2,1,1] [1,127,-1,127]\n"
        "%b = convolution %a %v\n%u = constant f32[2,2,3,3] noise 1\n"
        "%c = convolution %b %u\nreturn %c";
    static constexpr const char* kScores =
        "%x = input f32[1,16]\n%w = constant f32[8,16] noise 1\n%y = linear %x %w\nreturn %y";

    Path samples(Shape shape, int64_t count, uint32_t seed) const {
        shape.insert(shape.begin(), count);
        const Path file = m_folder.path() / fmt::format("{}_{}.npy", shapeLabel(shape), seed);
        writeFile(file, writeNpy(Tensor::noise({DType::F32, shape}, seed)));
        return file;
    }

    SessionPtr sessionOf(const char* text, Recipe recipe, int64_t others = 48) const {
        const ModelPtr model = modelOf(text);
        const Shape& shape = model->graph->node(model->graph->inputs[0]).type().shape;
        recipe.calibration = samples(shape, 24, 1);
        if (others > 0) recipe.evaluation = samples(shape, others, 2);
        return Session::start(moduleOf(model), recipe);
    }

    /// With time enough that the clock decides nothing.
    static TuningSettings settingsFor(const AccuracyGoal& goal) {
        return {.goal = goal, .seconds = 1e5, .tools = {.use = ToolSettings::Use::Skipped}};
    }

    static double msOf(const SessionPtr& session) { return *session->profile({}).ms(); }

private slots:
    void itWidensOnlyTheLayerThatNeedsIt() {
        const SessionPtr session = sessionOf(kUneven, {.target = kU55, .cures = {"none"}});
        const AccuracyGoal goal{.minSqnrDb = 20};
        QVERIFY(session->rightness(goal).isNo());
        const Tuning tuning = session->tune(settingsFor(goal));
        QVERIFY(tuning.meetsGoals() && tuning.state == Tuning::State::Done);
        const TuningPoint& best = tuning.best();
        COMPARE_TEXT(join(best.recipe.cures, " "), "none a=int16");

        const SessionPtr tuned = session->withRecipe(best.recipe);
        QVERIFY(tuned->rightness(goal).isYes() && tuned->warnings().empty());
        QCOMPARE(msOf(tuned), *best.cost.ms);
        const auto wider = std::ranges::find(best.edits, "Give a a 16-bit result", &TunedEdit::text);
        QVERIFY(wider != best.edits.end() && wider->gain->decibels > 10 && wider->gain->ms);
        QVERIFY(session->tune(settingsFor(goal)).best().recipe == best.recipe);
    }

    void theUsersChoicesStayInEveryPoint() {
        const Recipe users{
            .target = kU55, .options = {{"activations", "int8"}}, .cpu = {"c"}, .cures = {"a=minmax", "trim-ranges"}};
        TuningSettings settings = settingsFor({.minSqnrDb = 20});
        settings.keepsEdges = true;
        const Tuning tuning = sessionOf(kUneven, users)->tune(settings);
        QVERIFY(tuning.points.size() > 4);
        for (const TuningPoint& point : tuning.points) {
            const Recipe& recipe = point.recipe;
            QVERIFY(recipe.cpu == users.cpu && recipe.options.at("activations") == "int8" && recipe.remedies.empty());
            QVERIFY(std::ranges::equal(std::span(recipe.cures).first(2), users.cures));
            for (const std::string& cure : std::span(recipe.cures).subspan(2))
                QVERIFY(cure != "auto" && !cure.starts_with("a="));
        }
    }

    void aTimeBudgetAloneBuysAccuracy() {
        const SessionPtr session = sessionOf(kUneven, {.target = kU55, .cures = {"none"}, .maxMs = 1000});
        const Tuning tuning = session->tune(settingsFor({}));
        QVERIFY(tuning.meetsGoals() && tuning.best().rightness->sqnrDb > 60);
    }

    void withoutAGoalALostModelIsCured() {
        const SessionPtr session = sessionOf(kUneven, {.target = kU55});
        const Tuning tuning = session->tune(settingsFor({}));
        QVERIFY(tuning.meetsGoals() && !session->withRecipe(tuning.best().recipe)->rightness().isNo());
    }

    void aGoalOutOfReachNamesItselfAndTheLayer() {
        const Tuning slow = sessionOf(kUneven, {.target = kU55, .maxMs = 1e-4})->tune(settingsFor({.minSqnrDb = 0}));
        QCOMPARE(slow.best().unmet.size(), size_t{1});
        VERIFY_CONTAINS(slow.best().unmet[0], "ms over the budget of <0.001 ms. The slowest layer is");
        const Tuning large =
            sessionOf(kUneven, {.target = "cortex-m55", .flashBudget = 10})->tune(settingsFor({.minSqnrDb = 0}));
        VERIFY_CONTAINS(large.best().unmet.at(0), "over the budget. The most weights are in c,");
    }

    void stoppingGivesTheBestSoFarAndClaimsNothing() {
        int reports = 0;
        const Job job{[&] { return reports > 4; }, [&](const std::string&, double) { ++reports; }};
        const Tuning tuning = sessionOf(kUneven, {.target = kU55})->tune(settingsFor({.minSqnrDb = 20}), job);
        QVERIFY(tuning.state == Tuning::State::Stopped && !tuning.meetsGoals());
        VERIFY_CONTAINS(tuningText(tuning), "not confirmed");
    }

    void withOneSetOfSamplesAThirdIsHeldOut() {
        const SessionPtr session = sessionOf(kUneven, {.target = kU55}, /*others=*/0);
        const AccuracyGoal goal{.minSqnrDb = 20};
        const Tuning tuning = session->tune(settingsFor(goal));
        QVERIFY(tuning.meetsGoals() && tuning.best().recipe.holdsOut);
        VERIFY_CONTAINS(session->withRecipe(tuning.best().recipe)->rightness(goal).message, "On 8 samples");
        const SessionPtr plain =
            session->withRecipe({.target = kU55, .calibration = session->recipe().calibration, .holdsOut = true});
        QCOMPARE(plain->compilation()->result().statistics->samples, size_t{16});
        QCOMPARE(plain->evaluate().samples, size_t{8});
    }

    void theSmallestChipThatWillDoComesFirst() {
        QCOMPARE(join(chipsNamed({"ethos-u65", "Ethos-U55-64"}), " "), "ethos-u55-64 ethos-u65-256 ethos-u65-512");
        VERIFY_CONTAINS(errorOf([] { chipsNamed({"ethos-u5"}); }), "names no chip");
        const char* heavy = "%x = input f32[1,32,8,8]\n%w = constant f32[32,32,7,7] noise 1\n%y = convolution %x %w "
                            "padding=[3,3]\nreturn %y";
        const SessionPtr session =
            sessionOf(heavy, {.target = kU55, .options = {{"memory_mode", "Sram_Only"}}, .cures = {"none"}});
        Recipe recipe = session->recipe();
        recipe.maxMs = session->profile({}).mostMs * 1.01;
        TuningSettings settings = settingsFor({.minSqnrDb = 30});
        settings.targets = {"ethos-u55"};
        const Tuning tuning = session->withRecipe(recipe)->tune(settings);
        QVERIFY(tuning.meetsGoals());
        QCOMPARE(tuning.best().recipe.target, kU55);
        VERIFY_CONTAINS(tuningText(tuning), "ethos-u55-32: ");
    }

    void theGateOnTopOneCountsLabelsOrEstimates() {
        const Project project = valueOrThrow(readProject(example("fashion").replace_extension(".json")));
        const SessionPtr plain = Session::open(project.model, withModelCure(project.recipe, kNoCure));
        const TopOne counts = plain->evaluate().topOne;
        const double drop = 100.0 * static_cast<double>(counts.rightInFloat - counts.rightInProgram) /
                            static_cast<double>(counts.labelled);
        QVERIFY(plain->rightness({.maxTop1Drop = drop + 0.01}).isYes() &&
                plain->rightness({.maxTop1Drop = drop - 0.01}).isNo());
        QVERIFY(plain->evaluate({}, {.maxTop1Drop = drop - 0.01}).right.isNo());
        QVERIFY(plain->rightness({.minSqnrDb = 20, .maxTop1Drop = 100}).isNo());
        QVERIFY(plain->withRecipe(project.recipe)
                    ->curedUnlessRight({.maxTop1Drop = 3})
                    ->rightness({.maxTop1Drop = 3})
                    .isYes());

        VERIFY_CONTAINS(sessionOf(kScores, {.target = kU55})->rightness({.maxTop1Drop = 5}).message,
                        "falls by an estimated");
        const Answer few = sessionOf(kScores, {.target = kU55}, /*others=*/8)->rightness({.maxTop1Drop = 50});
        QVERIFY(!few.isYes() && !few.isNo());
        VERIFY_CONTAINS(errorOf([&] { sessionOf(kUneven, {})->rightness({.maxTop1Drop = 2}); }), "row of class scores");
    }

    void oneLayerGetsFourBitWeights() {
        for (const char* cure : {"none", "round-weights"}) {
            const SessionPtr session = sessionOf(kUneven, {.target = kU55, .cures = {cure, "c=int4"}});
            QCOMPARE(session->compilation()->step("quantize-weights")->outcome, "2 in 8 bits, 1 in 4 bits");
            QVERIFY(session->warnings().empty());
        }
        VERIFY_CONTAINS(sessionOf(kUneven, {.cures = {"c=int4"}})->warnings().at(0).message, "no 4-bit weights");
    }
};

QTEST_GUILESS_MAIN(TestSearch)
#include "test_search.moc"
