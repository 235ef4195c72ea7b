#include "tests/support.h"

#include "engine/diagram/tensor_values.h"
#include "engine/export/artifacts.h"
#include "engine/ir/text_form.h"
#include "engine/report/documents.h"
#include "engine/report/tables.h"
#include "engine/session/session.h"
#include "engine/simulate/interpreter.h"
#include "engine/tune/comparison.h"

using namespace dg;
using namespace dg::test;

class TestTuning : public QObject {
    Q_OBJECT

    static ModelPtr report(const std::string& name) { return openModel(fixture("reports/" + name + ".pt2")); }
    static ModelPtr spotter() { return openModel(example("keyword_spotter")); }
    static PlacementFigures figures(const CompilationPtr& compilation) {
        return placementOf(compilation->partitioning());
    }

    static std::string causeOf(const CompilationPtr& compilation, const std::string& name) {
        return Causes(*compilation).of(*compilation->partitioning().graph().find(name)).value_or(Cause()).message;
    }

    static std::string namesOf(const Diagram& diagram, const std::vector<int>& boxes) {
        return join(boxes, " ", [&](int box) { return diagram.boxes[box].name; });
    }

private slots:
    void theReportedCasesHaveTheirPartitionsAndResults() {
        for (const auto& [name, neutron, u55] : {std::tuple("wide_mean", 1, 1),
                                                 {"upsample_by_three", 2, 2},
                                                 {"lone_batch_norm", 2, 1},
                                                 {"cat_with_relu6", 1, 1},
                                                 {"two_outputs_one_shape", 1, 1},
                                                 {"cpu_op_inside_a_diamond", 2, 2},
                                                 {"one_op_splits_four_times", 4, 4}}) {
            const NamedTensors expected = readArrays(fixture(fmt::format("reports/{}.npz", name)));
            for (const auto& [target, count] : {std::pair("imxrt700", neutron), {"ethos-u55-128", u55}}) {
                const auto compilation = compiled(report(name), {.target = target});
                QCOMPARE(figures(compilation).partitions, count);
                const Tensors outputs = simulated(*compilation).outputs;
                for (size_t i = 0; i < expected.size(); ++i)
                    QVERIFY2(sqnr(expected[i].tensor, outputs.at(i)) > 25, name);
            }
        }
    }

    void twoOutputsOfOneShapeKeepTheirOrderInTheArtifact() {
        for (const char* target : {"imxrt700", "ethos-u55-128"}) {
            const auto compilation = compiled(report("two_outputs_one_shape"), {.target = target});
            const Graph& body = bodyOf(*compilation);
            const auto originOf = [&](const Node& node) { return body.origin(node.origins.front()).name; };
            COMPARE_TEXT(join(body.inputs, " ", [&](NodeId id) { return originOf(body.node(id)); }),
                         "inputs_0 inputs_1");
            COMPARE_TEXT(join(body.outputs, " ", [&](Value value) { return originOf(body.producer(value)); }),
                         "conv2d sub");
        }
    }

    void aCauseLeadsBackToTheQuantizer() {
        const auto chain = compiled(modelOf(
            "%x = input f32[2,4]\n%g = gelu %x\n%v = view_copy %g size=[4,2]\n%y = mean %v dim=[1]\nreturn %y"));
        COMPARE_TEXT(causeOf(chain, "g"), "left in float: no pattern covers it");
        COMPARE_TEXT(causeOf(chain, "y"), "left in float: it follows g, which no pattern covers");
        const auto blockers = blockersOf(*chain, Causes(*chain));
        QCOMPARE(blockers.size(), 1);
        QCOMPARE(blockers[0].nodes.size(), 3);
        QCOMPARE(blockers[0].without.placement.partitions, 1);

        const auto shared = compiled(modelOf(R"(%x = input f32[2,4]
                                                %c = cat %x %x
                                                %s = sort %c
                                                %m = amax %x dim=[1]
                                                %y = hardtanh %c min_val=-90.0 max_val=90.0
                                                return %y %s %m)"),
                                     {.cpu = {"c", "m"}});
        COMPARE_TEXT(causeOf(shared, "y"), "its operand's scale is shared through c");
        VERIFY_CONTAINS(causeOf(compiled(report("lone_batch_norm")), "batch_norm"),
                        "fold-batch-norm declined: it follows max_pool2d");
    }

    void aScaleKnowsWhoDecidedIt() {
        const auto compilation = compiled(fixtureModel("conv_sigmoid"));
        const Causes causes(*compilation);
        for (const char* step : {"annotate", "partition", "write-tflite"}) {
            const Diagram diagram = diagramAt(*compilation, step);
            const auto decidedBy = [&](const char* name) {
                const NodeKey key = NodeKey::of(*compilation->model->graph->find(name));
                return causes.scaleOf(*diagram.graph, *key.in(*diagram.graph)).value().decidedBy;
            };
            VERIFY_CONTAINS(decidedBy("sigmoid"), "fixed by the pattern for sigmoid");
            VERIFY_CONTAINS(decidedBy("conv2d"), "set by the range of conv2d");
        }
    }

    void blockersAreRankedByWhatFixingThemGains() {
        const auto compilation = compiled(modelOf(R"(%x = input f32[2,4]
                                                     %e = erf %x
                                                     %a = tanh %e
                                                     %g = gelu %a
                                                     %b = tanh %g
                                                     %h = gelu %b
                                                     %c = tanh %h
                                                     %s = sort %c
                                                     %y = tanh %s
                                                     return %y)"));
        COMPARE_TEXT(
            join(blockersOf(*compilation, Causes(*compilation)), ", ",
                 [](const Blocker& each) { return fmt::format("{} {}", each.op, each.without.placement.partitions); }),
            "gelu 2, sort 3, erf 4");
    }

    void anInPlaceReluBehindACatStaysWithItsBatchNorm() {
        const auto cpuOps = [](const char* relu, const Names& remedies) {
            Graph graph = parseGraph(R"(%x = input f32[1,2,4,4]
                                    %s = constant f32[4] [1,2,3,4]
                                    %w = constant f32[2,4,1,1] noise 1
                                    %c = cat %x %x dim=1
                                    %n = batch_norm %c %s %s %s %s
                                    %r = relu %n
                                    %y = convolution %r %w
                                    return %y)");
            Origins origins = *graph.origins;
            origins[graph.find("r")->origins[0]].op = relu;
            graph.origins = std::make_shared<const Origins>(origins);
            const auto compilation =
                compiled(std::make_shared<const Model>(Model{.graph = share(graph)}), {.remedies = remedies});
            return join(summarize(*compilation).cpuOps, " ", [](const Node* op) { return op->name; });
        };
        COMPARE_TEXT(cpuOps("aten.relu.default", {}), "n");
        COMPARE_TEXT(cpuOps("aten.relu_.default", {}), "n r");
        COMPARE_TEXT(cpuOps("aten.relu_.default", {"missing-patterns"}), "n");
    }

    void eachRemedyKeepsTheResultAndDelegatesAll_data() {
        QTest::addColumn<std::string>("remedy");
        QTest::addColumn<std::string>("target");
        QTest::addColumn<std::string>("lines");
        const auto row = [](const char* remedy, const std::string& target, const std::string& lines) {
            static int count = 0;
            QTest::addRow("%s %d", remedy, ++count) << std::string(remedy) << target << lines;
        };
        const std::string nxp = "imxrt700", u55 = "ethos-u55-128", image = "%x = input f32[1,3,14,17]\n",
                          weights = image + "%w = constant f32[2,3,3,3] noise 1\n";
        row("batch-norm-as-convolution", nxp, image + "%s = constant f32[3] [1,2,3]\n%y = batch_norm %x %s %s %s %s");
        row("hardsigmoid", nxp, image + "%y = hardsigmoid %x");
        row("selects", nxp, image + "%a = abs %x\n%y = select %a dim=2 index=-1");
        row("silu", nxp, image + "%y = silu %x");
        row("ceil-pools", nxp,
            image + "%y = max_pool2d %x kernel_size=[3,4] stride=[2,3] padding=[1,1] ceil_mode=true");
        row("missing-patterns", nxp,
            image + "%c = chunk %x chunks=2 dim=3\n%v = unflatten %c:1 dim=3 sizes=[2,4]\n%y = amax %v dim=[1]");
        row("large-pools", nxp, "%x = input f32[1,16,1,5000]\n%a = abs %x\n%y = avg_pool2d %a kernel_size=[1,5000]");
        row("large-pools", u55, "%x = input f32[1,16,260,260]\n%a = abs %x\n%y = avg_pool2d %a kernel_size=260");
        row("large-pools", u55, "%x = input f32[1,1,258,260]\n%y = max_pool2d %x kernel_size=257 stride=1");
        row("large-strides", u55, weights + "%y = convolution %x %w stride=[4,5] padding=[1,2]");
        row("large-strides", u55, weights + "%y = convolution %x %w stride=[4,6] dilation=[2,1] padding=[1,0]");
        for (const std::string& target : {nxp, u55})
            row("upsample-by-copies", target, image + "%y = upsample_nearest2d %x scale_factors=[3.0,5.0]");
        row("unroll-recurrent", nxp, R"(%x = input f32[5,2,3]
                                        %h = input f32[1,2,4]
                                        %w = constant f32[12,3] noise 1
                                        %u = constant f32[12,4] noise 2
                                        %y = gru %x %h %w %u has_biases=false num_layers=1)");
    }

    void eachRemedyKeepsTheResultAndDelegatesAll() {
        QFETCH(std::string, remedy);
        QFETCH(std::string, target);
        QFETCH(std::string, lines);
        const auto plain = compiled(modelOf(lines + "\nreturn %y"), {.target = target});
        auto offers = Session::start(moduleOf(plain->model), plain->recipe)->remedyOffers();
        std::erase_if(offers, [](const RemedyOffer& offer) { return isEdgeRemedy(offer.name); });
        COMPARE_TEXT(join(offers, " ", [](const RemedyOffer& offer) { return offer.name; }), remedy);
        QVERIFY(offers[0].helps(summarize(*plain).cpuOps));
        QCOMPARE(offers[0].with.placement.cpuOps, 0);
        QVERIFY(offers[0].with.accuracy->floatSqnrDb > 110);
        QVERIFY2(offers[0].with.accuracy->sqnrDb > 25, decibels(offers[0].with.accuracy->sqnrDb).c_str());
        QVERIFY(figures(compiled(plain->model, {.target = target, .remedies = {"all"}})) == offers[0].with.placement);
    }

    void aRemedyLeavesAloneWhatTheTargetTakes() {
        for (const char* target : {"imxrt700", "ethos-u55-128"})
            for (const char* name : {"upsample_twice", "max_pool_stride_4", "conv_strided_dilated", "max_pool_padded"})
                QVERIFY(compiled(fixtureModel(name), {.target = target, .remedies = {"all"}})
                            ->result()
                            .artifacts->at(0)
                            .bytes ==
                        compiled(fixtureModel(name), {.target = target})->result().artifacts->at(0).bytes);
        VERIFY_CONTAINS(errorOf([] { compiled(spotter(), {.remedies = {"mish"}}); }),
                        "it has batch-norm-as-convolution, hardsigmoid");
    }

    void aForcedOpIsRightAndItsWarningIsExported() {
        const auto compilation =
            compiled(report("upsample_by_three"), {.forced = {"op:upsample_nearest2d"}, .calibratesOnExample = true});
        QCOMPARE(figures(compilation).partitions, 1);
        QVERIFY(simulated(*compilation).outputs == simulated(*compiled(compilation->model)).outputs);
        const TemporaryFolder folder;
        VERIFY_CONTAINS(exportArtifacts(Findings(compilation), folder.path()).notes.at(0), "1 op forced");
        VERIFY_CONTAINS(std::string(asText(readFile(folder.path() / "report.json"))),
                        "upsample_nearest2d is forced past a limit of the hardware: the factor is 3");
        const auto refused = compiled(report("cpu_op_inside_a_diamond"), {.forced = {"sort"}});
        COMPARE_TEXT(brokenRules(*refused, "sort"), "unsupported-op");
        VERIFY_CONTAINS(refused->result().warnings.back().message, "Forcing 'sort' has no effect");
    }

    void modulesArePinnedAndPartitionsDropped() {
        const auto cpuOps = [](const CompilationPtr& compilation) {
            return join(summarize(*compilation).cpuOps, " ", [](const Node* node) { return node->name; });
        };
        COMPARE_TEXT(cpuOps(compiled(spotter(), {.cpu = {"module:stem"}})), "conv2d relu");
        VERIFY_CONTAINS(compiled(spotter(), {.cpu = {"module:ste"}})->result().warnings.back().message,
                        "matches no op");
        const auto plain = compiled(report("one_op_splits_four_times")),
                   dropped = compiled(plain->model, {.dropped = {"relu_1"}});
        COMPARE_TEXT(brokenRules(*dropped, "conv2d_1"), "dropped");
        COMPARE_TEXT(changeText(figures(plain), figures(dropped)), "3 partitions, was 4 · 5 CPU ops, was 3");
        VERIFY_CONTAINS(compiled(plain->model, {.dropped = {"sort"}})->result().warnings.back().message,
                        "No partition holds 'sort'");
    }

    void aStepKnowsWhatItChanged() {
        const auto compilation = compiled(report("upsample_by_three"));
        const Diagram folded = diagramAt(*compilation, "fold-batch-norm");
        COMPARE_TEXT(changeCounts(folded.changes), "2 changed, 1 removed");
        VERIFY_CONTAINS(diffText(folded.changes), "- %batch_norm = ");
        COMPARE_TEXT(join(folded.boxes[folded.boxOf[folded.graph->find("conv2d")->id]].removed, " "), "batch_norm");
        for (const StepPtr& step : compilation->steps)
            QVERIFY2(!step->outcome.empty() || diagramAt(*compilation, step->name).changes.empty(), step->name.c_str());
    }

    void searchTakesShapesVerdictsAndChains() {
        const Diagram diagram = diagramAt(*compiled(report("upsample_by_three")), "partition");
        COMPARE_TEXT(namesOf(diagram, diagram.search("CPU")), "upsample_nearest2d");
        COMPARE_TEXT(namesOf(diagram, diagram.search("npu")), "conv2d relu conv2d_1");
        VERIFY_CONTAINS(namesOf(diagram, diagram.search("8x48x48")), "upsample_nearest2d conv2d_1");
        COMPARE_TEXT(namesOf(diagram, diagram.search("upsample > conv")), "upsample_nearest2d conv2d_1");
        COMPARE_TEXT(namesOf(diagram, diagram.search("conv > upsample")), "");
    }

    void tracingFollowsOneBranch() {
        const Diagram diagram = diagramAt(*compiled(report("two_outputs_one_shape")), "import");
        const auto traced = [&](const char* name, Diagram::Direction direction) {
            return namesOf(diagram, diagram.trace(diagram.boxOf[diagram.graph->find(name)->id], direction));
        };
        COMPARE_TEXT(traced("conv2d", Diagram::Direction::Inputs), "inputs_1 conv2d");
        COMPARE_TEXT(traced("inputs_0", Diagram::Direction::Outputs), "inputs_0 sub output_1");
    }

    void valuesAreDecodedAtEveryStep() {
        const auto compilation = compiled(fixtureModel("conv_relu"));
        const Floats expected = run(*compilation->model->graph, compilation->model->exampleInputs)[0].doubles();
        for (const StepPtr& step : compilation->steps) {
            const Diagram diagram = diagramOf(step);
            const Node& relu = *NodeKey::of(*compilation->model->graph->find("relu")).in(*diagram.graph);
            const TensorValues values = valuesOf(diagram, relu, compilation->model->exampleInputs);
            QCOMPARE(std::reduce(values.histogram.begin(), values.histogram.end()), std::ssize(expected));
            QVERIFY2(values.min == 0 && std::fabs(values.max / std::ranges::max(expected) - 1) < 0.03,
                     step->name.c_str());
        }
    }

    void comparisonsNameWhatDiffers() {
        const SessionPtr plain = Session::open(example("keyword_spotter"), {});
        QVERIFY(plain->compareWith(*plain).differences.empty());
        const Comparison pinned = plain->compareWith(*plain->withRecipe({.cpu = {"add"}}));
        QCOMPARE(pinned.differences.size(), 1);
        QVERIFY(pinned.differences[0].left->place == ImportedOp::Place::Npu &&
                pinned.differences[0].right->place == ImportedOp::Place::Cpu);
        QCOMPARE(figureTable(pinned, "a", "b").rows.at(1), (Names{"Partitions", "1", "2"}));
        const Comparison models = Session::open(fixture("models/conv_relu.pt2"), {})
                                      ->compareWith(*Session::open(fixture("models/conv_tanh.pt2"), {}));
        COMPARE_TEXT(join(differenceTable(models, "a", "b").rows, ", ",
                          [](const Names& row) { return row[0] + ": " + row[1].substr(0, 3); }),
                     "relu in 1: NPU, tanh in 1: abs");
        const Table table = targetTable(Session::open(fixture("reports/lone_batch_norm.pt2"), {})->compareTargets());
        COMPARE_TEXT(join(table.rows, " ", [](const Names& row) { return row[1]; }), "2 1 1 1 1 1 1 1 0");
    }

    void aProjectMovesWithItsFolder() {
        const TemporaryFolder folder;
        const Recipe recipe{.target = "vgf",
                            .calibration = folder.path() / "a/data",
                            .cpu = {"module:stem"},
                            .forced = {"x"},
                            .dropped = {"y\n\""}};
        const std::string text = recipeText(recipe, folder.path() / "a", folder.path() / "a/model.pt2");
        writeFile(folder.path() / "project.json", asBytes(text));
        const Project project = valueOrThrow(readProject(folder.path() / "project.json"));
        QVERIFY(project.model == folder.path() / "model.pt2");
        COMPARE_TEXT(recipeText(project.recipe, folder.path(), project.model), text);
    }
};

QTEST_GUILESS_MAIN(TestTuning)
#include "test_tuning.moc"
