#include "tests/support.h"

#include "engine/cost/deployment.h"
#include "engine/report/documents.h"
#include "engine/session/session.h"
#include "engine/simulate/interpreter.h"

using namespace dg;
using namespace dg::test;

class TestTime : public QObject {
    Q_OBJECT

    static constexpr const char* kU55 = "ethos-u55-128";

    static SessionPtr spotter(const Recipe& recipe) { return Session::open(example("keyword_spotter"), recipe); }
    static Profile profiled(const Recipe& recipe) { return spotter(recipe)->profile({}); }
    static ToolSettings mockVela() { return {.paths = {{"vela", fixture("mock_vela")}}}; }

    static std::string told(const Answer& answer) { return fmt::format("{}: {}", answer.word(), answer.message); }
    static Assessment assessed(const Recipe& recipe, const ToolSettings& tools = {.use = ToolSettings::Use::Skipped}) {
        const SessionPtr session = spotter(recipe);
        return assess(*session->findings(), {}, session->runVendorTool(tools));
    }

private slots:
    void theLayersAndTheCallsAddUpToTheWhole() {
        const Profile profile = profiled({.target = kU55, .cpu = {"add"}});
        double npuCycles = 0, ms = 0;
        for (const LayerCost& layer : profile.layers) {
            QVERIFY2(layer.cycles > 0 && layer.basis == Basis::Estimate, layer.node.c_str());
            npuCycles += layer.engine == Engine::Npu ? layer.cycles : 0;
            ms += layer.ms;
        }
        QCOMPARE(npuCycles, profile.npuCycles);
        QCOMPARE(ms, *profile.ms());
        QCOMPARE(profile.calls.back().startMs + profile.calls.back().ms, ms);
        QCOMPARE(std::ranges::count(profile.calls, Engine::Npu, &CallCost::engine), 2);
        QVERIFY(ms > 2 * *profiled({.target = kU55}).ms());
    }

    void clocksScaleTheTimeAndNotTheCycles() {
        const Profile usual = profiled({.target = kU55});
        const Profile board = profiled({.target = kU55, .options = {{"board", "alif-e7-he"}}});
        QCOMPARE(board.npuCycles, usual.npuCycles);
        QCOMPARE(*board.ms() * 160, *usual.ms() * 500);
        VERIFY_CONTAINS(errorOf([] { profiled({.target = kU55, .options = {{"npu_mhz", "fast"}}}); }), "number of MHz");
    }

    void aTimeThatIsUnknownOrRoughPassesNoBudgetNearIt() {
        VERIFY_CONTAINS(told(assessed({.target = kU55}).fast), "unknown: An estimated");
        VERIFY_CONTAINS(told(assessed({.target = kU55, .maxMs = 1}).fast), "yes: An estimated");
        VERIFY_CONTAINS(told(assessed({.target = kU55, .maxMs = 0.01}).fast), "no: An estimated");
        QVERIFY(!assessed({.target = kU55, .maxMs = *profiled({.target = kU55}).ms() * 1.01}).fast.isYes());
        QVERIFY(!assessed({.target = "imxrt700", .maxMs = 1000}).fast.isYes());
        QVERIFY(assessed({.target = "imxrt700", .maxMs = 0.0001}).fast.isNo());
        QVERIFY(!profiled({.target = "tosa-1.0+int"}).ms());
    }

    void whatTheEstimateWasNotFittedToAwaitsVela() {
        for (Recipe recipe : {Recipe{.target = "ethos-u65-256"},
                              {.target = "ethos-u85-2048"},
                              {.target = "ethos-u85-256", .options = {{"memory_mode", "Shared_Sram"}}},
                              {.target = "ethos-u85-256", .options = {{"activations", "int16"}}},
                              {.target = kU55, .options = {{"optimise", "size"}}}}) {
            recipe.maxMs = 1000;
            VERIFY_CONTAINS(told(assessed(recipe).fast), "unknown: Roughly");
            recipe.maxMs = 0.0001;
            QVERIFY(assessed(recipe).fast.isNo());
        }
    }

    void theFlashBudgetIsHeldAgainstTheProgramsSize() {
        const int64_t bytes = profiled({.target = "cortex-m55"}).flashBytes;
        const TemporaryFolder folder;
        spotter({.target = "cortex-m55"})->exportTo(folder.path());
        QCOMPARE(std::ssize(readFile(folder.path() / "model.pte")), bytes);
        QVERIFY(assessed({.target = "cortex-m55", .flashBudget = bytes}).fits.isYes());
        QVERIFY(assessed({.target = "cortex-m55", .flashBudget = bytes - 1}).fits.isNo());
        QVERIFY(!assessed({.target = kU55, .flashBudget = 1 << 20}).fits.isYes());
    }

    void optimisingForSizeIsOfferedOnlyWhereTheBudgetIsMissed() {
        const auto offerAt = [](int64_t budget) {
            return spotter({.target = kU55, .memoryBudget = budget})->offerToFit(mockVela());
        };
        QVERIFY(!offerAt(20'000));
        QVERIFY(offerAt(14'000)->fits && offerAt(14'000)->with.sramBytes <= 14'000);
        QVERIFY(!offerAt(5000)->fits);
        QVERIFY(assessed({.target = kU55, .memoryBudget = 5000}, mockVela()).fits.isNo());
    }

    void theBudgetsAreSavedWithTheRecipe() {
        const Recipe recipe{.target = kU55, .flashBudget = 65'536, .maxMs = 2.5};
        const TemporaryFolder folder;
        writeFile(folder.path() / "recipe.json", asBytes(recipeText(recipe, folder.path())));
        QVERIFY(valueOrThrow(readProject(folder.path() / "recipe.json")).recipe == recipe);
    }

    void blockersAreRankedByTheTimeThatTheyCost() {
        const SessionPtr session = spotter({.target = kU55, .cpu = {"op:softmax", "conv2d_3", "add"}});
        const auto& blockers = session->findings()->blockers;
        COMPARE_TEXT(join(blockers, " ", [](const Blocker& blocker) { return blocker.op; }), "conv2d add softmax");
    }

    void anEtdumpLandsOnItsOwnProgramAlone() {
        const Etdump dump{fixture("vendor/spotter.etdp")};
        const Profile profile = spotter({.target = "cpu"})->profile({}, dump);
        QVERIFY(std::ranges::all_of(profile.layers, [](const LayerCost& layer) { return layer.measuredMs > 0; }));
        COMPARE_TEXT(std::ranges::max(profile.layers, {}, &LayerCost::measuredMs).op, "convolution");
        VERIFY_CONTAINS(errorOf([&] { spotter({.target = "cortex-m55"})->profile({}, dump); }), "from another program");

        const TemporaryFolder folder;
        const Bytes bytes = readFile(dump.path);
        writeFile(folder.path() / "cut.etdp", ByteView(bytes).first(bytes.size() / 2));
        VERIFY_CONTAINS(errorOf([&] { spotter({.target = "cpu"})->profile({}, Etdump{folder.path() / "cut.etdp"}); }),
                        "cut short or damaged");
    }

    void cheaperEdgesSaveTimeAndKeepTheResult() {
        const ModelPtr model = modelOf("%x = input f32[1,3,32,32]\n%w = constant f32[4,3,3,3] noise 1\n"
                                       "%y = convolution %x %w\nreturn %y");
        for (const char* target : {kU55, "cortex-m55"}) {
            const SessionPtr plain = Session::start(moduleOf(model), {.target = target});
            QVERIFY(plain->remedyOffers().size() >= 3);
            for (const RemedyOffer& offer : plain->remedyOffers()) {
                const SessionPtr cheaper = plain->withRecipe({.target = target, .remedies = {offer.name}});
                QVERIFY2(cheaper->profile({}).ms() < plain->profile({}).ms(), offer.name.c_str());
                QCOMPARE(simulated(*cheaper->compilation()).outputSqnrDb,
                         simulated(*plain->compilation()).outputSqnrDb);
            }
            // They change the firmware's side, so nobody gets them unasked.
            QCOMPARE(plain->withRecipe({.target = target, .remedies = {"all"}})->profile({}).ms(),
                     plain->profile({}).ms());
        }
    }

    void aCortexMProgramIsInInt8AndReadsBack() {
        const SessionPtr session = spotter({.target = "cortex-m55"});
        for (const std::string& kernel : deploymentOf(*session->compilation()).memory.kernels)
            QVERIFY2(kernel.starts_with("cortex_m::"), kernel.c_str());
        const Simulation simulation = simulated(*session->compilation());
        QVERIFY(simulation.outputSqnrDb[0] > 30);

        const TemporaryFolder folder;
        session->exportTo(folder.path());
        QVERIFY(run(*openModel(folder.path() / "model.pte")->graph, session->inputsFrom({})) == simulation.outputs);
    }

    void cortexMKernelsSpeedUpWhatFallsBack() {
        Recipe recipe{.target = kU55, .cpu = {"conv2d_3"}};
        const double inFloat = *profiled(recipe).ms();
        recipe.options["cpu_kernels"] = "cortex-m";
        QVERIFY(*profiled(recipe).ms() < inFloat / 10);
        QVERIFY(simulated(*spotter(recipe)->compilation()).outputSqnrDb[0] > 30);
    }
};

QTEST_GUILESS_MAIN(TestTime)
#include "test_time.moc"
