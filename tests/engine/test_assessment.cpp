#include "tests/support.h"

#include "engine/accuracy/accuracy.h"
#include "engine/accuracy/rightness.h"
#include "engine/export/artifacts.h"

using namespace dg;
using namespace dg::test;

class TestAssessment : public QObject {
    Q_OBJECT
    TemporaryFolder m_folder;

    static constexpr const char* kU85 = "ethos-u85-128";
    static constexpr const char* kDetector =
        "%x = input f32[1,4,16]\n%s = sigmoid %x\n%size = constant f32[] [640]\n"
        "%boxes = mul %s %size\n%n = neg %x\n%scores = sigmoid %n\n"
        "%c = cat %boxes %scores dim=1\n%y = permute_copy %c dims=[0,2,1]\nreturn %y";

    Path samplesFor(const Model& model, int64_t count, uint32_t seed) const {
        Shape shape = model.graph->node(model.graph->inputs[0]).type().shape;
        shape.insert(shape.begin(), count);
        const Path file = m_folder.path() / fmt::format("{}_{}_{}.npy", shapeLabel(shape), count, seed);
        writeFile(file, writeNpy(Tensor::noise({DType::F32, shape}, seed)));
        return file;
    }

    /// With calibration and evaluation samples of noise.
    CompilationPtr sampled(const std::string& text, Recipe recipe = {.target = kU85}) const {
        const ModelPtr model = modelOf(text);
        recipe.calibration = samplesFor(*model, 32, 1);
        recipe.evaluation = samplesFor(*model, 64, 2);
        return compiled(model, recipe);
    }

    static CompilationPtr digits(const Names& cures) {
        Project project = valueOrThrow(readProject(example("digits").replace_extension(".json")));
        project.recipe.cures = cures;
        return compiled(openModel(project.model), project.recipe);
    }

    static std::string told(const Answer& answer) { return fmt::format("{}: {}", answer.word(), answer.message); }

private slots:
    void onlyOtherSamplesShowAYes() {
        const CompilationPtr good = sampled("%x = input f32[4,8]\n%y = tanh %x\nreturn %y");
        VERIFY_CONTAINS(told(checkRightness(*good)), "yes: On 16 samples");
        VERIFY_CONTAINS(told(checkRightness(*good, {.minSqnrDb = 20})), "yes: On 64 samples");
        VERIFY_CONTAINS(told(checkRightness(*good, {.minSqnrDb = 60})), "no: On 64 samples, output_0 has");

        Recipe recipe = good->recipe;
        std::filesystem::copy_file(recipe.calibration, m_folder.path() / "copy.npy");
        for (const Path& evaluation : {Path(), recipe.calibration, m_folder.path() / "copy.npy"}) {
            recipe.evaluation = evaluation;
            const CompilationPtr unproven = compiled(good->model, recipe);
            VERIFY_CONTAINS(told(checkRightness(*unproven, {.minSqnrDb = 20})), "unknown: On 32 calibration samples");
            VERIFY_CONTAINS(told(checkRightness(*unproven, {.minSqnrDb = 60})), "no: On 32 calibration samples");
            QVERIFY(!evaluate(*unproven, evaluationSetOf(*unproven)).right.isYes());
        }
    }

    void scoresThatShareAScaleWithBoxesAreNamed() {
        const CompilationPtr detector = sampled(kDetector);
        QVERIFY(simulated(*detector).outputSqnrDb[0] > 40);
        for (const auto gate : {std::optional<double>(), std::optional(40.0)}) {
            const Answer right = checkRightness(*detector, {.minSqnrDb = gate});
            VERIFY_CONTAINS(told(right), "the part of output_0 that c takes from scores has gone constant");
            QVERIFY(right.isNo());
            COMPARE_TEXT(right.node, "scores");
        }
        QVERIFY(checkRightness(*detector, {.minSqnrDb = -10}).isYes());
    }

    void aLostSliceIsFoundWithoutAJoin() {
        for (const char* shape : {"[1,32,4]", "[1,4]"}) {
            const Answer right = checkRightness(*sampled(fmt::format(
                "%x = input f32{}\n%s = sigmoid %x\n%k = constant f32[4] [640,640,1,1]\n%y = mul %s %k\nreturn %y",
                shape)));
            VERIFY_CONTAINS(told(right), ":, 2:4] has gone constant");
            COMPARE_TEXT(right.node, "y");
        }
    }

    void aLostChannelIsFoundInAFlattenedOutput() {
        const Answer right =
            checkRightness(*sampled("%x = input f32[1,128,4]\n%s = sigmoid %x\n%k = constant f32[4] [640,640,1,1]\n"
                                    "%m = mul %s %k\n%y = view_copy %m size=[1,512]\nreturn %y"));
        VERIFY_CONTAINS(told(right), "the part of output_0 that is m[:, :, 2:4] has gone constant");
        COMPARE_TEXT(right.node, "m");
    }

    void partsThatOnlySeemLostPass() {
        const std::string start = "%x = input f32[1,32,4]\n";
        for (const char* rest : {"%k = constant f32[4] [0,0,-12,0]\n%a = add %x %k\n%y = sigmoid %a",
                                 "%k = constant f32[4] [0,0,-3.5,0]\n%a = add %x %k\n%y = relu %a",
                                 "%k = constant f32[4] [1,1,0,1]\n%y = mul %x %k"}) {
            const Answer right = checkRightness(*sampled(start + rest + "\nreturn %y"));
            QVERIFY2(right.isYes(), right.message.c_str());
        }
    }

    void anOutputThatNoLongerFollowsItsInputIsNotRight() {
        const CompilationPtr flat =
            sampled("%x = input f32[16]\n%k = constant f32[] [4000]\n%y = add %x %k\nreturn %y");
        QVERIFY(simulated(*flat).outputSqnrDb[0] > 40);
        VERIFY_CONTAINS(told(checkRightness(*flat)), "no: On 8 samples, output_0 has gone constant");
        VERIFY_CONTAINS(told(checkRightness(*flat)), "The first bad layer is y");

        // Each element is stuck at a value of its own.
        const CompilationPtr stuck =
            sampled("%x = input f32[4]\n%far = constant f32[] [4000]\n%k = constant f32[4] [10,20,30,40]\n"
                    "%up = add %x %far\n%down = sub %up %far\n%y = add %down %k\nreturn %y");
        VERIFY_CONTAINS(told(checkRightness(*stuck)), "output_0 has gone constant. The first bad layer is down");
    }

    void nanPassesNoGate() {
        for (const char* target : {"cpu", kU85}) {
            const CompilationPtr roots =
                sampled("%x = input f32[16]\n%r = sqrt %x\n%y = neg %r\nreturn %y", {.target = target});
            for (const auto gate : {std::optional<double>(), std::optional(-200.0)})
                VERIFY_CONTAINS(told(checkRightness(*roots, {.minSqnrDb = gate})),
                                "no: output_0 holds NaN. It starts at r");
            QCOMPARE(simulated(*roots).outputSqnrDb[0], -kExactDb);
        }
    }

    void stateIsCalibratedAndCheckedOverConsecutiveCalls() {
        const ModelPtr counter = openModel(fixture("files/mutated_buffer.pt2"));
        const auto rightAfter = [&](int64_t calls) {
            return checkRightness(*compiled(
                counter, {.calibration = samplesFor(*counter, calls, 1), .evaluation = samplesFor(*counter, 64, 2)}));
        };
        VERIFY_CONTAINS(told(rightAfter(32)), "yes: On 16 samples");
        QVERIFY(rightAfter(2).isNo() && checkRightness(*compiled(counter)).isNo());
    }

    void imagesAreNotTakenAsUnnormalizedAgainstTheExamplesEvidence() {
        const ModelPtr model = modelOf("%x = input f32[1,3,8,8]\n%y = tanh %x\nreturn %y");
        const auto errorFor = [&](const ImageSettings& images) {
            const TemporaryFolder folder;
            const Recipe recipe{.calibration = fixture("images/rgb.png"), .images = images};
            return errorOf([&] { exportArtifacts(Findings(compiled(model, recipe)), folder.path()); });
        };
        VERIFY_CONTAINS(errorFor({}), "--image std=1");
        COMPARE_TEXT(errorFor({{"std", "1"}}), "");
    }

    void aClassifierIsJudgedByItsPicks() {
        VERIFY_CONTAINS(told(checkRightness(*digits({}))), "yes: On");
        const CompilationPtr spoilt = digits({"relu=range:0:0.1"});
        for (const Answer& right : {checkRightness(*spoilt), evaluate(*spoilt, evaluationSetOf(*spoilt)).right}) {
            QVERIFY(right.isNo());
            VERIFY_CONTAINS(right.message, "top-1 agreement with the float model is");
            COMPARE_TEXT(right.node, "relu");
        }
    }

    void aProgramThatIsNotRightIsExportedOnlyIfThatIsAccepted() {
        const Path folder = m_folder.path() / "detector";
        const ExportSettings settings{.tools = {.use = ToolSettings::Use::Skipped}};
        QVERIFY(exportArtifacts(Findings(sampled(kDetector)), folder, settings).isRefused());
        QVERIFY(!std::filesystem::exists(folder));
        QVERIFY(!exportArtifacts(Findings(sampled(kDetector, {.target = kU85, .acceptsLoss = true})), folder, settings)
                     .isRefused());
        VERIFY_CONTAINS(asText(readFile(folder / "report.json")), "\"status\": \"no\"");
    }

    void samplesThatCannotBeReadLetNothingThrough() {
        Recipe recipe = sampled(kDetector)->recipe;
        recipe.evaluation = m_folder.path() / "absent.npy";
        QVERIFY(checkRightness(*compiled(modelOf(kDetector), recipe)).isNo());
        VERIFY_CONTAINS(
            told(checkRightness(*compiled(modelOf("%x = input f32[1,4,16]\n%y = tanh %x\nreturn %y"), recipe))),
            "unknown: It could not be checked");
    }

    void aQuantizedExportNeedsSamplesOrTheUsersWord() {
        const ModelPtr model = modelOf("%x = input f32[64]\n%y = tanh %x\nreturn %y");
        const auto errorFor = [&](const Recipe& recipe) {
            const TemporaryFolder folder;
            return errorOf([&] { exportArtifacts(Findings(compiled(model, recipe)), folder.path()); });
        };
        VERIFY_CONTAINS(errorFor({.acceptsLoss = true}), "--calibration example");
        COMPARE_TEXT(errorFor({.calibratesOnExample = true}) + errorFor({.target = "cpu"}), "");
    }

    void aBudgetIsMetOnlyByWhatIsKnown() {
        const ModelPtr model = modelOf("%x = input f32[64]\n%y = tanh %x\nreturn %y");
        const auto fits = [&](const char* target, int64_t budget, std::optional<NpuMemory> npu = std::nullopt) {
            return std::string(assess(Findings(compiled(model, {.target = target, .memoryBudget = budget})), {},
                                      VendorRun{.convertedMemory = npu})
                                   .fits.word());
        };
        COMPARE_TEXT(join(Names{fits("cpu", 0), fits("cpu", 512), fits("cpu", 511)}, " "), "unknown yes no");
        COMPARE_TEXT(join(Names{fits(kU85, 1000), fits(kU85, 10), fits(kU85, 1000, NpuMemory{100})}, " "),
                     "unknown no yes");
        for (const NpuMemory& large : {NpuMemory{900}, {.fastScratchBytes = 900}, {.weightBytes = 900}})
            COMPARE_TEXT(fits(kU85, 1000, large), "no");
    }

    void aConvertedFileBelongsToOneSetOfWeights() {
        const auto firstInputOf = [](const char* weights) {
            const CompilationPtr compilation = compiled(modelOf(fmt::format(
                "%x = input f32[4,2]\n%w = constant f32[2,2] [{}]\n%y = linear %x %w\nreturn %y", weights)));
            return bodyOf(*compilation).node(bodyOf(*compilation).inputs[0]).name;
        };
        // Swapped rows leave every shape and scale as it was.
        QVERIFY(firstInputOf("1,2,3,4") != firstInputOf("3,4,1,2"));
        COMPARE_TEXT(firstInputOf("1,2,3,4"), firstInputOf("1,2,3,4"));
    }
};

QTEST_GUILESS_MAIN(TestAssessment)
#include "test_assessment.moc"
