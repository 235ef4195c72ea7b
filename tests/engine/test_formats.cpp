#include "tests/support.h"

#include "engine/containers/zip.h"
#include "engine/data/samples.h"
#include "engine/formats/tflite/tflite.h"
#include "engine/formats/tosa/tosa.h"
#include "engine/ops/registry.h"
#include "engine/simulate/interpreter.h"

#include <fstream>
#include <numeric>
#include <random>

using namespace dg;
using namespace dg::test;

class TestFormats : public QObject {
    Q_OBJECT
    TemporaryFolder m_folder;

    Path saved(const std::string& name, ByteView bytes) {
        writeFile(m_folder.path() / name, bytes);
        return m_folder.path() / name;
    }

    static std::string openError(const Path& path) {
        return errorOf([&] { openModel(path); });
    }

    static std::vector<ZipMember> membersOf(const Path& path) {
        const ZipReader archive(path);
        std::vector<ZipMember> members;
        for (const std::string& name : archive.names()) members.push_back({name, archive.read(name)});
        return members;
    }

    static Tensor ramp() {
        Floats values(24);
        std::iota(values.begin(), values.end(), 0);
        return Tensor::of({DType::F32, {1, 2, 3, 4}}, values);
    }

    static Model takingRamp() { return *modelOf("%x = input f32[1,2,3,4]\nreturn %x"); }

    /// Runs a recorded file on its recorded inputs, and compares each tensor that the judge gave.
    static void compareWithRecord(const std::string& judge, Graph (*read)(ByteView)) {
        QFETCH(std::string, name);
        std::map<std::string, Tensor> recorded;
        for (const NamedTensor& array : readArrays(fixture(judge + "/" + name + ".npz")))
            recorded[array.name] = array.tensor;
        const Graph graph = read(recorded.at("artifact").bytes());
        Tensors inputs;
        for (const NodeId input : graph.inputs) inputs.push_back(recorded.at(graph.node(input).name));
        size_t compared = 0;
        run(graph, inputs, [&](const Node& node, const Tensors& results, int) {
            if (!recorded.contains(node.name)) return;
            QVERIFY2(results[0].ints() == recorded.at(node.name).ints(), node.name.c_str());
            ++compared;
        });
        QCOMPARE(compared, recorded.size() - 1);
        QVERIFY(compared > inputs.size());
    }

private slots:
    void floatResultsMatchPyTorch_data() { addRowsFor("models", ".pt2"); }
    void floatResultsMatchPyTorch() {
        QFETCH(std::string, name);
        const ModelPtr model = fixtureModel(name);
        verify(*model->graph);
        Tensors expected;
        for (const NamedTensor& array : readArrays(fixture("models/" + name + ".npz")))
            expected.push_back(array.tensor);
        QVERIFY(relativeError(run(*model->graph, model->exampleInputs), expected) <= 1e-4);
    }

    void tfliteTensorsEqualLiteRt_data() { addRowsFor("litert", ".npz"); }
    void tfliteTensorsEqualLiteRt() { compareWithRecord("litert", readTflite); }
    void tosaOutputsEqualTheReferenceModel_data() { addRowsFor("tosa", ".npz"); }
    void tosaOutputsEqualTheReferenceModel() { compareWithRecord("tosa", readTosa); }

    void nodesKeepTheirModuleAndSourceLine() {
        const ModelPtr model = openModel(example("gelu_classifier"));
        const Origin& conv = model->graph->origin(model->graph->find("conv2d")->origins.at(0));
        COMPARE_TEXT(conv.module + " " + conv.moduleType + " " + conv.op, "stem.0 Conv2d aten.conv2d.default");
        VERIFY_CONTAINS(conv.source, "make_examples.py:");
        COMPARE_TEXT(conv.code, "features = self.mix(self.stem(image))");
    }

    void badFilesAreRefusedWithTheCause() {
        const Bytes whole = readFile(example("gelu_classifier"));
        VERIFY_CONTAINS(openError(m_folder.path() / "absent.pt2"), "absent.pt2: there is no such file");
        VERIFY_CONTAINS(openError(m_folder.path()), "folder");
        VERIFY_CONTAINS(openError(saved("a.pt2", {})), "empty");
        VERIFY_CONTAINS(openError(saved("a.pt2", ByteView(whole).first(whole.size() / 2))), "cut short");
        VERIFY_CONTAINS(openError(saved("a.pt2", asBytes("version https://git-lfs.github.com/spec/v1\n"))),
                        "git lfs pull");
        VERIFY_CONTAINS(openError(saved("a.pt2", asBytes("hello"))), "not a .pt2");
        VERIFY_CONTAINS(openError(saved("a.pt2", writeZip({{"m/data.pkl"}, {"m/constants.pkl"}}))), "TorchScript");
        VERIFY_CONTAINS(openError(saved("a.pt2", writeZip({{"m/models/model.json", {'{', '}'}}}))), "damaged");
        VERIFY_CONTAINS(openError(fixture("files/state_dict.pt")), "state_dict");
        VERIFY_CONTAINS(openError(fixture("arrays/plain.npy")), "NumPy");

        auto members = membersOf(example("gelu_classifier"));
        std::erase_if(members, [](const ZipMember& member) { return member.name.ends_with("/weight_0"); });
        VERIFY_CONTAINS(openError(saved("a.pt2", writeZip(members))), "weight 'stem.0.weight'");
    }

    void aFileChangedWhileOpenIsNoticed() {
        const Path path = saved("open.pt2", readFile(example("gelu_classifier")));
        const ModelPtr model = openModel(path);
        std::ofstream(path, std::ios::binary) << asText(readFile(example("keyword_spotter")));
        VERIFY_CONTAINS(errorOf([&] { run(*model->graph, model->exampleInputs); }), "has changed since it was opened");
    }

    void damagedFilesNeverReachAnInternalError() {
        std::mt19937 random(1);
        for (const char* target : {"imxrt700", "tosa-1.0+int"}) {
            const auto compilation = compiled(fixtureModel("mul_gate"), {.target = target});
            for (int trial = 0; trial < 400; ++trial) {
                Bytes bytes = compilation->result().artifacts->at(0).bytes;
                bytes[random() % bytes.size()] = random();
                QVERIFY(!errorOf([&] { compilation->flow.artifact.read(bytes); }).starts_with("internal"));
            }
        }
        const auto members = membersOf(fixture("models/max_pool_padded.pt2"));
        for (int trial = 0; trial < 200; ++trial) {
            auto changed = members;
            Bytes& json = std::ranges::find_if(changed, [](const ZipMember& m) {
                              return m.name.ends_with("models/model.json");
                          })->bytes;
            size_t at = random() % json.size();
            while (!std::isdigit(json[at])) at = (at + 1) % json.size();
            json[at] = '0' + random() % 10;
            const std::string error = errorOf([&] { compiled(openModel(saved("b.pt2", writeZip(changed)))); });
            QVERIFY2(!error.starts_with("internal"), error.c_str());
        }
    }

    void anUnknownOpIsOpaque() {
        const ModelPtr model = openModel(fixture("files/custom_op.pt2"));
        const auto compilation = compiled(model);
        QCOMPARE(compilation->partitioning().partitions.size(), 2);
        COMPARE_TEXT(brokenRules(*compilation, "swizzle"), "opaque-op");
        VERIFY_CONTAINS(compilation->result().warnings.at(0).message, "placeholders");
        VERIFY_CONTAINS(errorOf([&] { simulated(*compilation); }), "acme.swizzle.default");
        VERIFY_CONTAINS(errorOf([&] { compilation->requireRealRanges(); }), "acme.swizzle.default");
    }

    void aWriteThroughAnUnknownViewIsRefusedAndNotLost() {
        VERIFY_CONTAINS(errorOf([] { openModel(fixture("files/write_through_unknown_view.pt2")); }),
                        "writes through 'adjoint'");
    }

    void trainingModeOpensWithAWarningAndIsNotCompiled() {
        const ModelPtr model = openModel(fixture("files/training_mode.pt2"));
        VERIFY_CONTAINS(model->warnings.at(0).message, ".eval()");
        VERIFY_CONTAINS(errorOf([&] { compiled(model); }), ".eval()");
    }

    void aMutatedBufferIsStateAndItsUpdateStaysOnTheCpu() {
        const ModelPtr model = openModel(fixture("files/mutated_buffer.pt2"));
        VERIFY_CONTAINS(model->warnings.at(0).message, "'total' is state");
        COMPARE_TEXT(model->state.at(0).name, "total");
        for (const char* target : {"imxrt700", "tosa-1.0+fp"}) {
            const auto compilation = compiled(model, {target});
            COMPARE_TEXT(brokenRules(*compilation, "b_total") + " " + brokenRules(*compilation, "b_total/copy_#0"),
                         "state state");
            VERIFY_CONTAINS(opsOf(*compilation->result().graph), "copy_");
            QVERIFY(simulated(*compilation).outputSqnrDb[0] > 30);
        }
    }

    void aCondStaysOnTheCpu() {
        const auto compilation = compiled(fixtureModel("cond"));
        COMPARE_TEXT(brokenRules(*compilation, "cond"), "control-flow");
        QVERIFY(!compilation->partitioning().partitions.empty());
    }

    /// The bias is a whole number of steps, and no result lies on a tie, which float arithmetic may round either way.
    void aQuantizedModelKeepsItsScalesAndIsDelegated() {
        const ModelPtr model = modelOf(R"(%x = input f32[1,2,4,4]
                                          %q = quantize_per_tensor %x quant=i8{0.03@1}
                                          %d = dequantize_per_tensor %q quant=i8{0.03@1}
                                          %codes = constant i8[2,2,1,1] [100,-50,20,127]
                                          %w = dequantize_per_channel %codes quant=i8{0.01@0,0.002@0 axis=0}
                                          %bias = constant f32[2] [0.6,-0.3]
                                          %c = conv2d %d %w %bias
                                          %r = quantize_per_tensor %c quant=i8{0.0413@-3}
                                          %y = dequantize_per_tensor %r quant=i8{0.0413@-3}
                                          return %y)");
        for (const char* target : {"imxrt700", "ethos-u55-128"}) {
            const auto compilation = compiled(model, {target});
            QVERIFY(!compilation->step("calibrate") && summarize(*compilation).cpuOps.empty());
            QCOMPARE(simulated(*compilation).outputSqnrDb[0], kExactDb);
        }
    }

    void aRandomOpIsNeverFoldedToAConstant() {
        const auto compilation = compiled(openModel(fixture("files/random_op.pt2")));
        COMPARE_TEXT(brokenRules(*compilation, "rand"), "opaque-op");
    }

    void dynamicShapesCanBeChanged() {
        const ModulePtr module = openModule(fixture("files/dynamic.pt2"));
        const Path input = fixture("files/dynamic_input.npy");
        const InputShapes shapes = shapesIn(*module->model(), input);
        StepCache cache;
        const auto compilation = compile(*module, {.shapes = shapes}, cache);
        const Tensors x = readInputs(*compilation->model, input);
        QVERIFY(relativeError(run(*compilation->model->graph, x),
                              {readArrays(fixture("files/dynamic_output.npy")).at(0).tensor}) < 1e-5);
        QVERIFY(simulated(*compilation).outputSqnrDb.at(0) > 30);
        QVERIFY(compile(*module, {.cpu = {"conv2d"}, .shapes = shapes}, cache)->steps[1] == compilation->steps[1]);

        const auto errorFor = [&](const char* shape) {
            return errorOf([&] { module->model({}, {{"inputs_0", parseShape(shape)}}); });
        };
        COMPARE_TEXT(errorFor("1×4×4×6"), "");
        VERIFY_CONTAINS(errorFor("9x4x8x6"), "at most 8");
        VERIFY_CONTAINS(errorFor("2x5x8x6"), "fixes axis 1 at 4");
        VERIFY_CONTAINS(errorFor("2,4,9,6"), "ties axis 2");
        VERIFY_CONTAINS(errorFor("2x4x8"), "has 4 axes");
        VERIFY_CONTAINS(errorFor("2x-4"), "is not a shape");
        VERIFY_CONTAINS(errorOf([] { openModule(fixture("models/conv_relu.pt2"))->model({}, {{"input", {1}}}); }),
                        "shapes are fixed");
    }

    void anInputIsTheSameHoweverItWasSaved() {
        const auto files = SampleFiles(fixture("arrays")).files;
        QCOMPARE(files.size(), 7);
        for (const Path& file : files) QVERIFY2(readInputs(takingRamp(), file) == Tensors{ramp()}, file.c_str());
    }

    void wrongInputsNameBothSides() {
        const auto errorFor = [&](const NamedTensors& arrays) {
            return errorOf([&] { readInputs(takingRamp(), saved("in.npz", writeNpz(arrays))); });
        };
        VERIFY_CONTAINS(errorFor({{"x", ramp().reshaped({1, 3, 4, 2})}}),
                        "is 1×3×4×2, but the model takes 1×2×3×4. It looks channels-last");
        VERIFY_CONTAINS(errorFor({{"x", ramp().to(DType::U8)}}), "is u8, but the model takes f32");
        VERIFY_CONTAINS(errorFor({{"a", ramp()}, {"b", ramp()}}), "2 arrays (a, b), but the model takes 1 input (x)");
        VERIFY_CONTAINS(errorFor({{"x", Tensor(Type{DType::F32, {3, 2, 3, 4}})}}), "3 samples");
        const Bytes npy = writeNpy(ramp());
        VERIFY_CONTAINS(errorOf([&] { readNpy(ByteView(npy).first(npy.size() - 1)); }), "cut short");
    }

    void samplesComeFromStacksAndFolders() {
        const TemporaryFolder folder;
        writeFile(folder.path() / "a.npy", writeNpy(Tensor(Type{DType::F32, {3, 2, 3, 4}})));
        writeFile(folder.path() / "b.npy", writeNpy(Tensor(Type{DType::F32, {2, 1, 2, 3, 4}})));
        writeFile(folder.path() / "c.npz", writeNpz({{"x", ramp()}}));
        writeFile(folder.path() / "._a.npy", asBytes("Finder's own"));
        SampleStream stream(takingRamp(), {folder.path()});
        std::vector<Tensors> samples;
        while (const auto sample = stream.next()) samples.push_back(sample->inputs);
        QCOMPARE(samples.size(), 6);
        QVERIFY(samples.back() == Tensors{ramp()});
    }
};

QTEST_GUILESS_MAIN(TestFormats)
#include "test_formats.moc"
