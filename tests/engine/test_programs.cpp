#include "tests/support.h"

#include "engine/cost/assembly.h"
#include "engine/cost/deployment.h"
#include "engine/diagram/diagram.h"
#include "engine/export/artifacts.h"

#include "engine/formats/pte/pte.h"
#include "engine/formats/vgf/vgf.h"
#include "engine/report/memory_tables.h"
#include "engine/simulate/interpreter.h"

#include <random>

using namespace dg;
using namespace dg::test;

class TestPrograms : public QObject {
    Q_OBJECT

    static ModelPtr opened(const std::string& name, const std::string& method = {}) {
        return openModel(fixture(name), method);
    }
    static ModelPtr spotter() { return openModel(example("keyword_spotter")); }

    static Tensors recorded(const Path& file, const char* side) {
        Tensors tensors;
        for (const auto& [name, tensor] : readArrays(fixture(Path(file).replace_extension(".npz"))))
            if (name.starts_with(side)) tensors.push_back(tensor);
        return tensors;
    }

    static std::string factsOf(const DelegateFacts& delegate) {
        return delegate.backend +
               join(delegate.header, "", [](const auto& fact) { return " | " + fact.first + " " + fact.second; });
    }

    /// The shapes of each delegate's operands and results.
    static std::string delegateCallsOf(const Graph& graph) {
        Names calls;
        for (const Node& node : graph.nodes)
            if (node.is(kOpaque) || node.is(kDelegate))
                calls.push_back(
                    join(node.inputs, " ", [&](Value input) { return shapeLabel(graph.type(input).shape); }) + " > " +
                    join(node.outputs, " ", [](const Type& type) { return shapeLabel(type.shape); }));
        return join(calls, "; ");
    }

    static void expectSoundPlan(const MemoryUse& memory) {
        for (const MemoryBlock& a : memory.blocks) {
            QVERIFY(a.offset % MemoryUse::kAlignment == 0 && a.offset + a.size <= memory.arenaBytes);
            for (const MemoryBlock& b : std::span(memory.blocks).first(&a - memory.blocks.data()))
                QVERIFY(a.last < b.first || b.last < a.first || a.offset + a.size <= b.offset ||
                        b.offset + b.size <= a.offset);
        }
        QVERIFY(memory.arenaBytes >= memory.peakLiveBytes());
    }

private slots:
    void ourProgramReadsBackAndGivesTheSameResult_data() { addRowsFor("models", ".pt2"); }

    void ourProgramReadsBackAndGivesTheSameResult() {
        QFETCH(std::string, name);
        for (const char* target : {"cpu", "tosa-1.0+int"}) {
            const CompilationPtr compilation = compiled(fixtureModel(name), {.target = target});
            const Program program = assembleProgram(*compilation, deploymentOf(*compilation), {}, {});
            if (program.bytes.empty()) {
                VERIFY_CONTAINS(program.missing, name == "cond" ? "does not write control flow"
                                                                : "ExecuTorch has no portable kernel for it");
                continue;
            }
            const Model read = pte::read(program.bytes, "");
            QVERIFY(relativeError(run(*read.graph, defaultInputs(*compilation->model)),
                                  simulated(*compilation).outputs) < 1e-5);
            expectSoundPlan(deploymentOf(*compilation).memory);
            QCOMPARE(read.memory->kernels, deploymentOf(*compilation).memory.kernels);
        }
    }

    void filesFromOthersGiveTheirJudgesResults_data() {
        QTest::addColumn<std::string>("file");
        QTest::addColumn<double>("tolerance");
        const auto rows = [](const std::string& folder, const Names& files, double tolerance) {
            for (const std::string& file : files) QTest::newRow(file.c_str()) << folder + file << tolerance;
        };
        rows("artifacts/", {"portable.pte", "channels_last.pte", "quantized.pte", "tosa_delegates.pte"}, 1e-5);
        rows("artifacts/", {"int8.tosa"}, 0);
        rows("converted/", {"classifier_float.tflite", "decoder_float.tflite"}, 1e-5);
        rows("converted/",
             {"classifier_int8.tflite", "decoder_int8.tflite", "classifier_float_ends.tflite",
              "classifier_uint8_ends.tflite"},
             0);
    }

    void filesFromOthersGiveTheirJudgesResults() {
        QFETCH(std::string, file);
        QFETCH(double, tolerance);
        const ModelPtr model = opened(file);
        QVERIFY(relativeError(run(*model->graph, recorded(file, "input")), recorded(file, "output")) <= tolerance);
        QVERIFY(diagramOf(importStep(model)).boxes.size() > 5);
    }

    void aProgramShowsItsMethodsAndDelegates() {
        COMPARE_TEXT(join(openModule(fixture("artifacts/portable.pte"))->methods(), " "), "features forward");
        COMPARE_TEXT(opsOf(*opened("artifacts/portable.pte", "features")->graph),
                     "convolution _native_batch_norm_legit_no_training hardtanh");
        VERIFY_CONTAINS(errorOf([] { opened("artifacts/portable.pte", "other"); }),
                        "the program has features, forward");
        QCOMPARE(diagramOf(importStep(opened("artifacts/tosa_delegates.pte"))).frames.size(), 2);
        VERIFY_CONTAINS(factsOf(opened("artifacts/ethos_u.pte")->delegates.at(0)), "EthosUBackend | commands ");
        QVERIFY(opened("artifacts/ethos_u.pte")->memory->npu->scratchBytes > 0);
        VERIFY_CONTAINS(factsOf(opened("artifacts/vgf.pte")->delegates.at(1)), "VgfBackend | version 0.5.0 | modules ");
        VERIFY_CONTAINS(factsOf(opened("artifacts/xnnpack.pte")->delegates.at(0)), "XnnpackBackend | graph ");
        COMPARE_TEXT(delegateCallsOf(*opened("artifacts/vgf.pte")->graph),
                     delegateCallsOf(*opened("artifacts/ethos_u.pte")->graph));
    }

    void whatCannotBeRunOpensAndSaysWhy() {
        const auto whyNot = [](const std::string& file) {
            const ModelPtr model = opened(file);
            diagramOf(importStep(model));
            return errorOf([&] { run(*model->graph, recorded(file, "input")); });
        };
        VERIFY_CONTAINS(whyNot("artifacts/xnnpack.pte"), "(XnnpackBackend) cannot be run");
        VERIFY_CONTAINS(whyNot("artifacts/cond.pte"), "control flow is not run");
        VERIFY_CONTAINS(whyNot("converted/unknown_operators.tflite"), "(tfl.GELU) cannot be run");
        VERIFY_CONTAINS(opsOf(*opened("converted/unknown_operators.tflite")->graph), "SPLIT");
        VERIFY_CONTAINS(opened("artifacts/state.pte")->warnings.at(0).message, "no first value");
    }

    void aDamagedFileIsRefusedOrRead() {
        const TemporaryFolder folder;
        std::mt19937 random(1);
        for (const char* name : {"artifacts/quantized.pte", "artifacts/ethos_u.pte", "artifacts/tosa_delegates.pte",
                                 "converted/decoder_int8.tflite"}) {
            const Bytes whole = readFile(fixture(name));
            writeFile(folder.path() / "file", ByteView(whole).first(whole.size() / 2));
            VERIFY_CONTAINS(errorOf([&] { openModel(folder.path() / "file"); }), "cut short");
            for (int i = 0; i < 300; ++i) {
                Bytes damaged = whole;
                damaged[random() % damaged.size()] = random();
                writeFile(folder.path() / "file", damaged);
                const auto model = attempt([&] { openModel(folder.path() / "file"); });
                QVERIFY2(model || model.error().kind() == Error::Kind::Input, model ? "" : model.error().what());
            }
        }
    }

    void payloadsAreExecuTorchs() {
        const Bytes vela = readFile(fixture("vendor/partition_0_vela.npz"));
        const CompilationPtr onEthos = compiled(spotter(), {.target = "ethos-u55-128"}),
                             onNeutron = compiled(spotter());
        const auto payloadOf = [](const Program& program) {
            return pte::readMethod(program.bytes, "").first.delegates.at(0).payload;
        };
        QVERIFY(payloadOf(assembleProgram(*onEthos, deploymentOf(*onEthos), {.partitions = {{{"", vela}}}}, {})) ==
                readFile(fixture("vendor/ethos.payload")));
        const Program neutron = assembleProgram(*onNeutron, deploymentOf(*onNeutron), {}, fixture("vendor"));
        QVERIFY(payloadOf(neutron) == readFile(fixture("vendor/neutron.payload")));
        VERIFY_CONTAINS(factsOf(pte::read(neutron.bytes, "").delegates.at(0)),
                        "version 1 | microcode 60 B | weights 21 B | scratch 4.1 kB");
    }

    void anEthosProgramCallsTheCortexMKernels() {
        const auto kernelsFor = [](const Recipe& recipe) {
            return kernelListOf(deploymentOf(*compiled(spotter(), recipe)).memory);
        };
        COMPARE_TEXT(kernelsFor({"ethos-u55-128"}),
                     "cortex_m::dequantize_per_tensor.out,cortex_m::quantize_per_tensor.out");
        VERIFY_CONTAINS(kernelsFor({.target = "ethos-u55-128", .cpu = {"add"}}), "aten::add.out,aten::clamp.out,");
        VERIFY_CONTAINS(kernelsFor({"tosa-1.0+int"}), "quantized_decomposed::quantize_per_tensor.out");
    }

    void aVgfFileIsInAFormatThatExecuTorchLoads() {
        Bytes file = pte::readMethod(readFile(fixture("artifacts/vgf.pte")), "").first.delegates.at(0).payload;
        const Bytes loadable = inExecuTorchsVgfFormat(file);
        QCOMPARE(file[9], 5);
        file[9] = 4;
        QVERIFY(loadable == file);
        file[9] = 6;
        VERIFY_CONTAINS(errorOf([&] { inExecuTorchsVgfFormat(file); }),
                        "format 0.6, and ExecuTorch 1.5 loads only up to 0.4");
    }

    void weightsThatAreUsedManyTimesAreStoredOnce() {
        const ModelPtr model = modelOf("%x = input f32[1,128]\n%w = constant f32[128,128] noise 1\n%a = linear %x %w\n"
                                       "%b = linear %a %w\n%y = linear %b %w\nreturn %y");
        for (const char* target : {"imxrt700", "tosa-1.0+int"})
            QVERIFY(compiled(model, {target})->result().artifacts->at(0).bytes.size() < size_t{2} * 128 * 128);
    }

    void aVendorsFileMustFitItsPartition() {
        const auto errorFor = [](const Recipe& recipe, const Path& folder) {
            const CompilationPtr other = compiled(spotter(), recipe);
            return errorOf([&] { assembleProgram(*other, deploymentOf(*other), {}, folder); });
        };
        VERIFY_CONTAINS(errorFor({.cpu = {"softmax"}}, fixture("vendor")),
                        "partition_0_converted.tflite: it gives 1×12 i8 s=0.00391 z=-128, but the partition gives");
        VERIFY_CONTAINS(errorFor({.cures = {"spectrogram=range:-9:9"}}, fixture("vendor")), "it takes 1×1×49×10 i8");
        const TemporaryFolder folder;
        VERIFY_CONTAINS(errorFor({}, folder.path()), "partition_0_converted.tflite: there is no such file");
        writeFile(folder.path() / "partition_0_converted.tflite", compiled(spotter())->result().artifacts->at(0).bytes);
        VERIFY_CONTAINS(errorFor({}, folder.path()), "it must hold one NeutronGraph and nothing else");
        const CompilationPtr wide =
            compiled(spotter(), {.target = "ethos-u55-128", .options = {{"activations", "int16"}}});
        VERIFY_CONTAINS(errorOf([&] { ethosPayload(bodyOf(*wide), readFile(fixture("vendor/partition_0_vela.npz"))); }),
                        "of 1 byte, but the partition's is 1×1×49×10 i16");
    }

    void velaMayRegroupAxesButNotResizeThem() {
        Graph body = bodyOf(*compiled(spotter(), {.target = "ethos-u55-128"}));
        const auto payloadFor = [&](const Shape& input) {
            body.nodes[body.inputs[0]].outputs[0].shape = input;
            return ethosPayload(body, readFile(fixture("vendor/partition_0_vela.npz")));
        };
        QVERIFY(payloadFor({1, 1, 7, 7, 10}) == readFile(fixture("vendor/ethos.payload")));
        VERIFY_CONTAINS(errorOf([&] { payloadFor({1, 1, 7, 7, 11}); }), "but the partition's is 1×1×7×7×11 i8");
    }

    void anOpWithNoKernelGivesNoProgramAndLosesNone() {
        const TemporaryFolder folder;
        exportArtifacts(Findings(compiled(spotter(), {.target = "cpu"})), folder.path());
        QVERIFY(std::filesystem::exists(folder.path() / "model.pte"));
        const CompilationPtr sorting =
            compiled(modelOf("%x = input f32[4]\n%s = sort %x\nreturn %s"), {.target = "cpu"});
        QVERIFY(!attempt([&] { exportArtifacts(Findings(sorting), folder.path() / "other", {.needsProgram = true}); }));
        VERIFY_CONTAINS(errorOf([&] { exportArtifacts(Findings(sorting), folder.path()); }), "model.pte would be lost");
        QVERIFY(std::filesystem::remove(folder.path() / "model.pte"));
        VERIFY_CONTAINS(exportArtifacts(Findings(sorting), folder.path()).notes.at(0),
                        "s (aten.sort.default): ExecuTorch has no portable kernel");
        QVERIFY(!std::filesystem::exists(folder.path() / "model.pte"));
    }

    void viewsShareMemoryAndDeadTensorsAreReused() {
        const MemoryUse memory = deploymentOf(*compiled(modelOf("%x = input f32[100]\n%a = abs %x\n%v = view_copy %a "
                                                                "size=[4,25]\n%b = exp %v\n%c = neg %b\nreturn %c"),
                                                        {.target = "cpu"}))
                                     .memory;
        QCOMPARE(memory.arenaBytes, 800);
        COMPARE_TEXT(kernelListOf(memory), "aten::abs.out,aten::exp.out,aten::neg.out");
        QVERIFY(!overBudget(memory, 800));
        COMPARE_TEXT(*overBudget(memory, 700), "the arena takes 800 B, which is 100 B over the budget");
    }

    void blocksThatAreLiveTogetherNeverOverlap() {
        std::mt19937 random(2);
        for (int round = 0; round < 100; ++round) {
            MemoryUse memory;
            for (int first = 0; first < 40; ++first)
                memory.blocks.push_back({.size = static_cast<int64_t>(random() % 3000),
                                         .first = first,
                                         .last = first + static_cast<int>(random() % 7)});
            memory.arenaBytes = placeBlocks(memory.blocks);
            expectSoundPlan(memory);
            QVERIFY(memory.arenaBytes < 1.25 * memory.peakLiveBytes());
        }
    }
};

QTEST_GUILESS_MAIN(TestPrograms)
#include "test_programs.moc"
