#include "tests/support.h"

#include "engine/export/artifacts.h"
#include "engine/simulate/interpreter.h"

#include <random>

using namespace dg;
using namespace dg::test;

class TestPipeline : public QObject {
    Q_OBJECT

    static ModelPtr spotter() { return openModel(example("keyword_spotter")); }

    static std::string firstRerun(const Compilation& before, const Compilation& after) {
        return (*std::ranges::mismatch(before.steps, after.steps).in2)->name;
    }

    /// Of the elements, those within a twentieth of the largest magnitude.
    static double closeShare(const Tensor& actual, const Tensor& expected) {
        const Floats a = actual.doubles(), b = expected.doubles();
        const double reach = std::max(-std::ranges::min(b), std::ranges::max(b)) / 20;
        double close = 0;
        for (size_t i = 0; i < b.size(); ++i) close += std::fabs(a.at(i) - b[i]) <= reach ? 1 : 0;
        return close / static_cast<double>(b.size());
    }

private slots:
    void everyFixtureIsAccurateOnEveryKindOfTarget_data() { addRowsFor("models", ".pt2"); }
    void everyFixtureIsAccurateOnEveryKindOfTarget() {
        QFETCH(std::string, name);
        const ModelPtr model = fixtureModel(name);
        const Tensors expected = run(*model->graph, model->exampleInputs);
        for (const auto& [target, least] : {std::pair("imxrt700", 18),
                                            {"ethos-u55-128", 18},
                                            {"vgf", 18},
                                            {"tosa-1.0+int+int16", 35},
                                            {"tosa-1.0+fp", 100}}) {
            const Simulation simulation = simulated(*compiled(model, {.target = target}));
            QCOMPARE(simulation.outputs.size(), expected.size());
            for (size_t i = 0; i < expected.size(); ++i) {
                // Rounding can flip an index, a comparison or a floor, so those are judged by how many do not flip.
                const bool jumps = name.starts_with("steps_") && least < 100;
                const double sqnrDb = simulation.outputSqnrDb[i],
                             close = closeShare(simulation.outputs[i], expected[i]);
                QVERIFY2(
                    sqnrDb > least || (jumps && close > 0.8),
                    fmt::format("{}, output {}: {}, {} close", target, i, decibels(sqnrDb), percent(close)).c_str());
            }
        }
    }

    void aSmallFactorIsNotRoundedToZero() {
        const ModelPtr model =
            modelOf("%x = input f32[64]\n%large = constant f32[] [1e4]\n%small = constant f32[] [1e-4]\n"
                    "%a = mul %x %large\n%y = mul %a %small\nreturn %y");
        for (const char* target : {"imxrt700", "ethos-u55-128", "tosa-1.0+int+int16"})
            QVERIFY2(simulated(*compiled(model, {.target = target})).outputSqnrDb[0] > 35, target);
    }

    void retargetingKeepsWhatStillApplies() {
        const Recipe wide{.target = "ethos-u55-128",
                          .options = {{"activations", "int16"}, {"observer", "minmax"}},
                          .cpu = {"add"},
                          .skippedPasses = {"fold-batch-norm", "split-means"}};
        QVERIFY(retargeted(wide, "VGF").options == wide.options);
        QVERIFY(retargeted(wide, "tosa-1.0+int").options == (OptionValues{{"observer", "minmax"}}));
        QVERIFY(retargeted(wide, "imxrt700") ==
                (Recipe{.options = {{"observer", "minmax"}}, .cpu = {"add"}, .skippedPasses = {"fold-batch-norm"}}));
    }

    void aPinSplitsThePartitionAndTakesItsCluster() {
        const auto compilation = compiled(spotter(), {.cpu = {"batch_norm_2"}});
        const Partitioning& partitioning = compilation->partitioning();
        QCOMPARE(partitioning.partitions.size(), 2);
        const Node& conv = *partitioning.graph().find("conv2d_3");
        for (const NodeId member : partitioning.analyzed->clusters.of(conv.id)->members)
            QCOMPARE(partitioning.partitionOf[member], Partitioning::kCpu);
        VERIFY_CONTAINS(partitioning.refusals[conv.id].at(0).finding.message, "whole QDQ cluster");
        QVERIFY(simulated(*compilation).outputSqnrDb[0] > 30);
    }

    void opPinsMatchWholeNames() {
        const auto pinned = [](const std::string& pin) {
            const auto compilation = compiled(spotter(), {.cpu = {pin}});
            return join(summarize(*compilation).cpuOps, " ", [](const Node* node) { return node->name; });
        };
        COMPARE_TEXT(pinned("op:add"), "add");
        COMPARE_TEXT(pinned("op:aten.mean.dim"), "mean");
        COMPARE_TEXT(pinned("op:linear"), "linear");
        COMPARE_TEXT(pinned("op:addmm"), "linear");
        COMPARE_TEXT(pinned("op:conv"), "");
        VERIFY_CONTAINS(compiled(spotter(), {.cpu = {"op:conv"}})->result().warnings.back().message,
                        "'op:conv' matches no op");
    }

    void partitionsNeverDependOnThemselves() {
        for (uint32_t seed = 0; seed < 60; ++seed) {
            std::mt19937 random(seed);
            std::string text = "%0 = input f32[2,8]\n";
            for (int i = 1; i <= 14; ++i) {
                const char* op = std::array{"add", "sub", "add", "tanh", "gelu"}[random() % 5];
                text += fmt::format("%{} = {} %{}", i, op, i - 1 - random() % std::min(i, 3));
                text += op[0] == 'a' || op[0] == 's' ? fmt::format(" %{}\n", random() % i) : "\n";
            }
            const auto compilation = compiled(modelOf(text + "return %14 %9 %12"));
            const Partitioning& partitioning = compilation->partitioning();
            // The latest partition that each node waits for, and the latest that it waits for by way of the CPU.
            std::vector<int> latest(partitioning.graph().nodes.size(), -1), viaCpu = latest;
            for (const Node& node : partitioning.graph().nodes) {
                const int own = partitioning.partitionOf[node.id];
                for (const Value input : node.inputs) {
                    latest[node.id] = std::max({latest[node.id], latest[input.node], own});
                    viaCpu[node.id] = std::max(viaCpu[node.id], own < 0 ? latest[input.node] : viaCpu[input.node]);
                }
                QVERIFY(own < 0 || (latest[node.id] == own && viaCpu[node.id] < own));
            }
            QCOMPARE(simulated(*compilation).outputs.size(), 3);
        }
        QCOMPARE(compiled(fixtureModel("sort_in_diamond"))->partitioning().partitions.size(), 2);
    }

    void inputsAndOutputsKeepTheirOrder() {
        const auto compilation = compiled(modelOf(R"(%a = input f32[2]
                                                     %b = input f32[3]
                                                     %first = tanh %b
                                                     %second = tanh %a
                                                     return %second %first)"));
        const PartitionSummary partition = summarize(*compilation).partitions.at(0);
        COMPARE_TEXT(join(partition.inputs, ", ", typeLabel) + " to " + join(partition.outputs, ", ", typeLabel),
                     "2 i8, 3 i8 to 2 i8, 3 i8");
    }

    void aChangeRerunsFromTheFirstStepItAffects() {
        const ModulePtr module = moduleOf(spotter());
        StepCache cache;
        const auto first = compile(*module, {}, cache);
        const auto again = [&](const Recipe& recipe) {
            const auto next = compile(*module, recipe, cache);
            const bool sameAsFresh =
                next->result().artifacts->at(0).bytes == compiled(spotter(), recipe)->result().artifacts->at(0).bytes;
            return sameAsFresh ? firstRerun(*first, *next) : "differs from a fresh compilation";
        };
        COMPARE_TEXT(again({.cpu = {"add"}}), "check-ops");
        COMPARE_TEXT(again({.options = {{"observer", "minmax"}}}), "annotate");
        COMPARE_TEXT(again({.skippedPasses = {"fold-batch-norm"}}), "fold-batch-norm");
    }

    void newSamplesUnderTheSameNameRecalibrate() {
        const TemporaryFolder folder;
        const Recipe recipe{.calibration = folder.path() / "samples.npy"};
        writeFile(recipe.calibration, writeNpy(Tensor::noise({DType::F32, {2, 1, 49, 10}}, 1)));
        const ModulePtr module = moduleOf(spotter());
        StepCache cache;
        compile(*module, recipe, cache);
        writeFile(recipe.calibration, writeNpy(Tensor::noise({DType::F32, {3, 1, 49, 10}}, 1)));
        QCOMPARE(compile(*module, recipe, cache)->result().statistics->samples, 3);
    }

    void skippingAnyOptionalPassKeepsTheResultRight() {
        const ModelPtr model = spotter();
        for (const char* target : {"imxrt700", "ethos-u55-128"}) {
            const auto usual = compiled(model, {.target = target});
            for (const StepPtr& step : usual->steps)
                if (step->optional)
                    QVERIFY2(
                        simulated(*compiled(model, {.target = target, .skippedPasses = {step->name}})).outputSqnrDb[0] >
                            28,
                        step->name.c_str());
        }
    }

    void integerIoRemovesTheOuterQAndDq() {
        for (const char* target : {"imxrt700", "ethos-u85-128", "vgf"}) {
            const auto real = compiled(spotter(), {.target = target});
            const auto integer = compiled(spotter(), {.target = target, .options = {{"integer_io", "true"}}});
            COMPARE_TEXT(opsOf(*integer->result().graph), "delegate");
            QVERIFY(simulated(*integer).outputs[0].dtype() == DType::I8);
            QCOMPARE(simulated(*integer).outputSqnrDb, simulated(*real).outputSqnrDb);
        }
    }

    void layersAreComparedInTheModelsOwnLayout() {
        const Simulation simulation = simulated(*compiled(spotter()));
        COMPARE_TEXT(join(simulation.layers, " ", [](const LayerError& layer) { return layer.node; }),
                     "spectrogram relu relu_1 conv2d_2 add relu_2 mean linear softmax");
        for (const LayerError& layer : simulation.layers) QVERIFY(layer.sqnrDb > 30 && layer.sqnrDb < 50);
    }

    void aCancelledCompilationSaysSo() {
        bool hasStarted = false;
        const Job job{[&] { return hasStarted; }, [&](const std::string&, double) { hasStarted = true; }};
        StepCache cache;
        const auto result = attempt([&] { compile(*moduleOf(spotter()), {}, cache, job); });
        QVERIFY(!result && result.error().kind() == Error::Kind::Cancelled);
    }

    void recipesSurviveTheirFile() {
        const TemporaryFolder folder;
        const Recipe recipe{.target = "cpu",
                            .calibration = folder.path() / "data/samples.npz",
                            .options = {{"observer", "minmax"}},
                            .cpu = {"op:mean", "a \"b\""},
                            .skippedPasses = {"fold-constants"},
                            .remedies = {"all"}};
        const std::string text = recipeText(recipe, folder.path());
        VERIFY_CONTAINS(text, R"("calibration": "data/samples.npz")");
        const auto read = [&](const std::string& contents) {
            writeFile(folder.path() / "recipe.json", asBytes(contents));
            return valueOrThrow(readRecipe(folder.path() / "recipe.json"));
        };
        QVERIFY(read(text) == recipe);
        QVERIFY(read("\xEF\xBB\xBF// from Notepad\r\n" + text) == recipe);
        COMPARE_TEXT(read(R"({"format": 1, "options": {"integer_io": true}})").options.at("integer_io"), "true");
        VERIFY_CONTAINS(errorOf([&] { read(R"({"format": 1, "cpus": []})"); }), "'cpus' is not a key");
        VERIFY_CONTAINS(errorOf([&] { read(R"({"format": 1, "cpu": "a"})"); }), "must be a list");
        VERIFY_CONTAINS(errorOf([&] { read(R"({"format": 1, "cpu": ["a"], "cpu": ["b"]})"); }), "'cpu' twice");
        VERIFY_CONTAINS(errorOf([&] { read(R"({"format": 2})"); }), "Update Delegraph");
        VERIFY_CONTAINS(errorOf([&] { read("{\n\"format\": 1,,}"); }), "line 2");
    }

    void savingAProjectKeepsItsComments() {
        const TemporaryFolder folder;
        const Path file = folder.path() / "project.json";
        writeFile(file, asBytes("\xEF\xBB\xBF// For rev B\r\n{ \"format\": 1, \"model\": \"a//b/m.pt2\",\r\n"
                                "  /* two\n lines */\r\n  \"target\": \"cpu\", // until the boards come\r\n"
                                "  \"cpu\": [\"add\", // overflows\r\n // \"slow\"\r\n \"mean\"],\r\n"
                                "  \"memory_budget\": 9 // all we have\r\n}\r\n// the end"));
        Project project = valueOrThrow(readProject(file));
        project.recipe.cpu = {"mean", "relu"};
        project.recipe.memoryBudget = 0;
        const std::string expected = R"(// For rev B
// all we have
{
  "format": 1,
  "model": "a/b/m.pt2",
  /* two
 lines */
  "target": "cpu", // until the boards come
  "options": {},
  // overflows
  "cpu": [
    // "slow"
    "mean",
    "relu"
  ],
  "skip_passes": [],
  "remedies": []
}
// the end
)";
        for (const Path& path : {folder.path() / "copy.json", file, file}) {
            saveProject(path, project, file);
            COMPARE_TEXT(asText(readFile(path)), expected);
            QVERIFY(valueOrThrow(readRecipe(path)) == project.recipe);
        }
    }

    void theWordExampleIsAPathOnlyWhereThereIsSuchAFile() {
        const TemporaryFolder folder;
        const Path file = folder.path() / "recipe.json";
        writeFile(file, asBytes(R"({"format": 1, "calibration": "example"})"));
        const Recipe onExample = valueOrThrow(readRecipe(file));
        QVERIFY(onExample == Recipe{.calibratesOnExample = true});
        std::filesystem::create_directory(folder.path() / "example");
        QVERIFY(valueOrThrow(readRecipe(file)) == Recipe{.calibration = folder.path() / "example"});
        saveProject(file, {{}, onExample});
        QVERIFY(valueOrThrow(readRecipe(file)) == onExample);
    }

    void aFailedExportLeavesEarlierFilesWhole() {
        const TemporaryFolder folder;
        exportArtifacts(Findings(compiled(spotter())), folder.path());
        const Bytes partition = readFile(folder.path() / "partition_0.tflite"),
                    report = readFile(folder.path() / "report.json");
        std::filesystem::create_directory(folder.path() / "partition_1.tflite");

        const auto failed =
            attempt([&] { exportArtifacts(Findings(compiled(spotter(), {.cpu = {"add"}})), folder.path()); });
        QVERIFY(!failed);
        VERIFY_CONTAINS(failed.error().what(), "partition_1.tflite");
        QVERIFY(readFile(folder.path() / "partition_0.tflite") == partition &&
                readFile(folder.path() / "report.json") == report);
        QCOMPARE(std::ranges::distance(std::filesystem::directory_iterator(folder.path())), 3);
    }

    void anExportRemovesOnlyItsOwnStaleFiles() {
        const TemporaryFolder folder;
        writeFile(folder.path() / "partition_7.tflite", asBytes("the user's"));
        exportArtifacts(Findings(compiled(spotter(), {.cpu = {"add"}})), folder.path());
        QVERIFY(std::filesystem::exists(folder.path() / "partition_1.tflite"));
        exportArtifacts(Findings(compiled(spotter())), folder.path());
        QVERIFY(!std::filesystem::exists(folder.path() / "partition_1.tflite"));
        QVERIFY(std::filesystem::exists(folder.path() / "partition_7.tflite"));
    }
};

QTEST_GUILESS_MAIN(TestPipeline)
#include "test_pipeline.moc"
