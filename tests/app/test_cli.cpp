#include "tests/support.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>

using namespace dg;
using namespace dg::test;

class TestCli : public QObject {
    Q_OBJECT
    TemporaryFolder m_folder;
    const std::string m_model = example("gelu_classifier");

    struct Outcome {
        int status;
        std::string output, errors;

        QJsonDocument json() const { return QJsonDocument::fromJson(QByteArray::fromStdString(output)); }
    };

    Outcome cli(const Names& arguments, const char* threads = "2") const {
        QProcess process;
        QStringList list;
        for (const std::string& argument : arguments) list << QString::fromStdString(argument);
        qputenv("DELEGRAPH_THREADS", threads);
        process.setWorkingDirectory(m_folder.path().c_str());
        process.start(program("delegraph-cli").c_str(), list);
        process.waitForFinished(-1);
        return {process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1,
                process.readAllStandardOutput().toStdString(), process.readAllStandardError().toStdString()};
    }

    Path at(const std::string& name) const { return m_folder.path() / name; }

private slots:
    void initTestCase() {
        writeFile(at("in.npy"), writeNpy(Tensor::noise({DType::F32, {1, 3, 32, 32}}, 9)));
        writeFile(at("samples.npy"), writeNpy(Tensor::noise({DType::F32, {7, 3, 32, 32}}, 1)));
    }

    void inspectListsInputsAndOps() {
        VERIFY_CONTAINS(cli({"inspect", m_model}).output, "input   image  1×3×32×32 f32");
        QCOMPARE(cli({"inspect", m_model, "--json"}).json()["ops"]["aten.conv2d.default"].toInt(), 3);
        VERIFY_CONTAINS(cli({"inspect", m_model, "--graph"}).output, "%gelu = aten.gelu.default %conv2d_1");
    }

    void evaluateGatesAndWritesItsFigures() {
        const std::string project = example("digits").replace_extension(".json");
        const Outcome outcome = cli({"evaluate", project, "--json", "--csv", "layers.csv", "--min-sqnr", "20"});
        QCOMPARE(outcome.status, 0);
        QCOMPARE(outcome.json()["samples"].toInt(), 360);
        COMPARE_TEXT(outcome.output, cli({"evaluate", project, "--json", "--min-sqnr", "20"}, "1").output);
        QCOMPARE(split(asText(readFile(at("layers.csv"))), '\n').size(), outcome.json()["layers"].toArray().size() + 2);
        for (const char* command : {"evaluate", "explain", "simulate"}) {
            const Outcome spoilt = cli({command, project, "--cure", "relu=range:0:0.1", "--min-sqnr", "20"});
            QCOMPARE(spoilt.status, 3);
            VERIFY_CONTAINS(spoilt.errors, "but --min-sqnr is 20");
        }
        VERIFY_CONTAINS(cli({"evaluate", project, "--cure", "relu=range:0:0.1", "--sensitive"}).output,
                        "applied by the cures conv2d=");
        QCOMPARE(cli({"bisect", project, "--tolerance", "80", "--json"}).json()["step"].toString(), "insert-qdq");
        QCOMPARE(cli({"evaluate", project, "--image", "mean=grey"}).status, 2);
    }

    void theAssessmentIsInEveryReportAndGuardsTheExport() {
        const std::string project = example("digits").replace_extension(".json");
        const auto rightIn = [](const QJsonDocument& report) {
            return report["assessment"]["right"]["status"].toString();
        };
        for (const char* command : {"explain", "simulate", "evaluate"}) {
            QCOMPARE(rightIn(cli({command, project, "--json"}).json()), "yes");
            const Outcome spoilt = cli({command, project, "--cure", "relu=range:0:0.1"});
            QCOMPARE(spoilt.status, 0);
            VERIFY_CONTAINS(spoilt.output, "Right: no.");
        }
        cli({"report", project, "--out", "digits.html"});
        VERIFY_CONTAINS(asText(readFile(at("digits.html"))), "<b>Right: yes</b>");

        Names compile{"compile", project, "--cure", "relu=range:0:0.1", "--out", "spoilt"};
        const Outcome refused = cli(compile);
        QCOMPARE(refused.status, 3);
        VERIFY_CONTAINS(refused.errors, "The first bad layer is relu");
        QVERIFY(!std::filesystem::exists(at("spoilt")));
        compile.emplace_back("--accept-loss");
        QCOMPARE(cli(compile).status, 0);

        const std::string bare = fixture("models/conv_relu.pt2");
        QCOMPARE(cli({"compile", bare, "--out", "bare"}).status, 2);
        QCOMPARE(cli({"compile", bare, "--out", "bare", "--calibration", "example", "--min-sqnr", "1"}).status, 3);
        QVERIFY(!std::filesystem::exists(at("bare")));
        QCOMPARE(cli({"compile", bare, "--out", "bare", "--calibration", "example"}).status, 0);
    }

    void aProgramIsWrittenInspectedDrawnAndRun() {
        const Names recipe{m_model, "--target", "tosa-1.0+int", "--cpu", "gelu"};
        const auto with = [&](const std::string& command, Names more) {
            more.insert(more.begin(), recipe.begin(), recipe.end());
            more.insert(more.begin(), command);
            return cli(more);
        };
        QCOMPARE(with("compile", {"--out", "program", "--pte"}).status, 0);
        VERIFY_CONTAINS(with("explain", {"--memory-budget", "1MiB"}).errors, "the NPU's scratch is not known");
        QCOMPARE(cli({"inspect", "program/model.pte", "--json"}).json()["delegates"].toArray().size(), 2);
        QCOMPARE(cli({"draw", "program/model.pte", "--out", "program.svg"}).status, 0);
        cli({"run", "program/model.pte", "--input", "in.npy", "--output", "run.npz"});
        with("simulate", {"--input", "in.npy", "--output", "simulated.npz"});
        QVERIFY(readFile(at("run.npz")) == readFile(at("simulated.npz")));

        const Outcome tight = with("explain", {"--memory", "--memory-budget", "40kB"});
        QCOMPARE(tight.status, 3);
        VERIFY_CONTAINS(tight.output, "Kernels to link: aten::gelu.out,");
        VERIFY_CONTAINS(cli({"compile", m_model, "--out", "none", "--pte"}).errors,
                        "error: There is no model.pte: it needs the converted files");
    }

    void theOperatorsPageIsCurrent() {
        QVERIFY2(cli({"operators"}).output == asText(readFile(fixture("../../docs/operators.md"))),
                 "run: ./dev reference");
        for (const std::string page : {"passes", "rules", "options"})
            QVERIFY2(cli({"reference", page}).output == asText(readFile(fixture("../../docs/" + page + ".md"))),
                     "run: ./dev reference");
    }

    void aDynamicInputTakesItsShapeFromAFlagARecipeOrTheInput() {
        const std::string model = fixture("files/dynamic.pt2"), input = fixture("files/dynamic_input.npy");
        const auto shapeIn = [](const Outcome& outcome) { return outcome.json()["inputs"][0]["shape"].toArray(); };
        const QJsonArray other{3, 4, 12, 6};
        QCOMPARE(
            shapeIn(cli({"explain", model, "--shape", "inputs_0=3x4x12x6", "--save-recipe", "shape.json", "--json"})),
            other);
        QCOMPARE(shapeIn(cli({"explain", model, "--recipe", "shape.json", "--json"})), other);
        QCOMPARE(shapeIn(cli({"simulate", model, "--input", input, "--json"})), other);
        QCOMPARE(cli({"run", model, "--input", input, "--output", "dynamic.npz"}).status, 0);
        QCOMPARE(cli({"explain", model, "--shape", "y=3"}).status, 2);
    }

    void theWorkbenchIsOnTheCommandLineToo() {
        const std::string model = fixture("reports/lone_batch_norm.pt2");
        const QJsonDocument report = cli({"explain", model, "--remedies", "--json"}).json();
        VERIFY_CONTAINS(report["cpu"][0]["cause"].toString().toStdString(), "fold-batch-norm declined");
        QCOMPARE(report["blockers"][0]["without"]["partitions"].toInt(), 1);
        QCOMPARE(report["remedies"][0]["with"]["cpu_ops"].toInt(-1), 0);
        QCOMPARE(cli({"explain", model, "--max-cpu-ops", "0"}).status, 3);
        const Outcome cured =
            cli({"explain", model, "--remedy", "all", "--max-cpu-ops", "0", "--save-recipe", "cured.json"});
        QCOMPARE(cured.status, 0);
        VERIFY_CONTAINS(cured.output, "With the overrides: 1 partition, was 2");
        COMPARE_TEXT(cli({"explain", "cured.json"}).output, cured.output);
        VERIFY_CONTAINS(cli({"compare", model, "cured.json"}).output, "batch_norm in 1");
        QCOMPARE(cli({"compare", model, "--json"}).json()["targets"]["rows"][1][0].toString(), "ethos-u55-128");
        VERIFY_CONTAINS(cli({"explain", model, "--node", "max_pool2d"}).output, "histogram");
        VERIFY_CONTAINS(cli({"explain", model, "--find", "cpu"}).output, "batch_norm");
        VERIFY_CONTAINS(cli({"explain", model, "--outputs-of", "conv2d"}).output, "output_0");
        VERIFY_CONTAINS(cli({"explain", model, "--step", "insert-qdq", "--diff"}).output, "+ %conv2d/quantize#");
        QCOMPARE(cli({"explain", model, "--node", "nothing"}).status, 2);
        QCOMPARE(cli({"draw", model, "--out", "graph.gif"}).status, 2);
    }

    void explainGivesPartitionsAndReasons() {
        const Outcome outcome = cli({"explain", "--cpu", "op:mean", m_model, "--target", "IMXRT700", "--json"});
        const QJsonDocument report = outcome.json();
        QCOMPARE(outcome.status, 0);
        VERIFY_CONTAINS(outcome.errors, "warning: Calibrated on gelu_classifier_calibration.npz");
        QCOMPARE(report["format"].toInt(), 1);
        QCOMPARE(report["target"].toString(), "imxrt700");
        QCOMPARE(report["partitions"].toArray().size(), 3);
        QCOMPARE(report["partitions"][0]["nodes"].toArray(), (QJsonArray{"conv2d", "relu", "conv2d_1"}));
        QCOMPARE(report["cpu"].toArray().size(), 2);
        QCOMPARE(report["cpu"][0]["op"].toString(), "aten.gelu.default");
        QCOMPARE(report["cpu"][0]["reasons"][0]["rule"].toString(), "unsupported-op");
        QCOMPARE(report["cpu"][1]["reasons"][0]["rule"].toString(), "pinned");
        VERIFY_CONTAINS(cli({"explain", m_model}).output, "Neutron has no gelu operator");
        VERIFY_CONTAINS(cli({"explain", m_model, "--steps"}).output, "fold-batch-norm");
        VERIFY_CONTAINS(cli({"explain", m_model, "--step", "lower-to-tflite"}).output, "tfl.CONV_2D");
    }

    void simulateIsCloseToRun() {
        QCOMPARE(cli({"run", m_model, "--input", "in.npy", "--output", "float.npz"}).status, 0);
        const Outcome outcome = cli({"simulate", m_model, "--calibration", "samples.npy", "--input", "in.npy",
                                     "--output", "int.npz", "--json"});
        COMPARE_TEXT(outcome.errors, "");
        const NamedTensor expected = readArrays(at("float.npz")).at(0), actual = readArrays(at("int.npz")).at(0);
        COMPARE_TEXT(actual.name, "output_0");
        QCOMPARE(outcome.json()["outputs"][0]["sqnr_db"].toDouble(), sqnr(expected.tensor, actual.tensor));
        QVERIFY(sqnr(expected.tensor, actual.tensor) > 30);
        QCOMPARE(outcome.json()["layers"][0]["node"].toString(), "image");
    }

    void compileGivesEqualBytesAtAnyThreadCount() {
        for (const char* threads : {"1", "3"})
            QCOMPARE(cli({"compile", m_model, "--calibration", "samples.npy", "--out", threads}, threads).status, 0);
        for (const char* file : {"partition_0.tflite", "partition_1.tflite", "report.json"})
            QVERIFY(readFile(at("1") / file) == readFile(at("3") / file));
        VERIFY_CONTAINS(cli({"inspect", "1/partition_0.tflite"}).output, "tfl.CONV_2D");
    }

    void aSavedRecipeGivesTheSameReport() {
        std::filesystem::create_directory(at("sub"));
        const Outcome first = cli({"explain", m_model, "--json", "--cpu", "relu", "--calibration", "samples.npy",
                                   "--set", "observer=minmax", "--save-recipe", "sub/r.json"});
        QCOMPARE(first.status, 0);
        COMPARE_TEXT(cli({"explain", m_model, "--json", "--recipe", "sub/r.json"}).output, first.output);
    }

    void aMissingVendorToolStillGivesTosa() {
        Names arguments{"compile", m_model, "--target", "vgf", "--out", "vgf", "--tool", "model-converter=./absent"};
        const Outcome outcome = cli(arguments);
        QCOMPARE(outcome.status, 0);
        VERIFY_CONTAINS(outcome.errors, "Install it with: pip install ai-ml-sdk-model-converter");
        QCOMPARE(cli({"run", "vgf/partition_0.tosa", "--input", "in.npy", "--output", "vgf.npz"}).status, 0);
        arguments.insert(arguments.end(), {"--vendor", "require"});
        QCOMPARE(cli(arguments).status, 1);
    }

    void aVendorToolGivesFilesAndFiguresOrItsMessage() {
        qputenv("MOCK_VELA_LOG", "arguments.txt");
        const auto compile = [&](const char* target, const char* seconds, const char* pin = "add") {
            return cli({"compile", example("keyword_spotter"), "--target", target, "--cpu", pin, "--out", "a b;c",
                        "--tool", "vela=" + fixture("mock_vela").string(), "--tool-timeout", seconds});
        };
        VERIFY_CONTAINS(compile("ethos-u65-256", "60", "none").output, "Partition 0, from vela 9.8.7: 12.3k cycles");
        const Bytes report = readFile(at("a b;c/report.json")), arguments = readFile(at("arguments.txt"));
        VERIFY_CONTAINS(asText(report), "\"program\": \"model.pte\"");
        VERIFY_CONTAINS(asText(arguments), "--system-config=Ethos_U65_High_End --memory-mode=Dedicated_Sram_384KB");
        VERIFY_CONTAINS(asText(report), "\"sram_bytes\": 2048");
        QVERIFY(asText(report).find("dram_bytes") == std::string::npos);
        const Outcome flagged =
            cli({"explain", example("keyword_spotter"), "--target", "ethos-u65-256", "--vendor", "require", "--tool",
                 "vela=" + fixture("mock_vela").string(), "--tool-flag=--config=my board.ini"});
        VERIFY_CONTAINS(flagged.errors, "This is vela 9.8.7. Delegraph was checked with 5.1.0 and 5.2.0");
        VERIFY_CONTAINS(asText(readFile(at("arguments.txt"))), " --config=my board.ini");

        VERIFY_CONTAINS(compile("ethos-u65-256", "60").errors,
                        "error: partition_0_vela.npz: Vela gives 1 output, but the partition has 2");
        const Outcome failed = compile("ethos-u55-32", "60");
        QCOMPARE(failed.status, 1);
        VERIFY_CONTAINS(failed.errors, "Vela failed on partition_1.tosa: Error: too little SRAM");
        VERIFY_CONTAINS(compile("ethos-u55-64", "0.3").errors, "did not finish partition_0.tosa");
        QVERIFY(readFile(at("a b;c/report.json")) == report);
    }

    void exitStatusesAndMessages() {
        const auto expect = [&](const Names& arguments, int status, const std::string& message) {
            const Outcome outcome = cli(arguments);
            VERIFY_CONTAINS(outcome.errors, message);
            QCOMPARE(outcome.status, status);
        };
        writeFile(at("half.pt2"), readFile(m_model, 20000));
        expect({"inspect", "absent.pt2"}, 1, "absent.pt2: there is no such file");
        expect({"explain", "half.pt2"}, 1, "cut short");
        expect({"compile", fixture("files/state_dict.pt"), "--out", "x"}, 1, "state_dict");
        expect({"compile", m_model, "--out", "in.npy"}, 1, "cannot make the folder");
        expect({"explain", m_model, "--calibration", "absent.npy"}, 1, "absent.npy: there is no such file");
        expect({"run", m_model, "--input", "in.npy", "--output", "no/folder.npz"}, 1, "cannot write no/folder.npz");
        expect({}, 2, "subcommand");
        expect({"compile", m_model}, 2, "--out");
        expect({"explain", m_model, "--target", "tpu"}, 2, "choose from imxrt700");
        expect({"explain", m_model, "--target", "tosa-1.1+int"}, 2, "must be 1.0");
        expect({"explain", m_model, "--target", "tosa-1.0+int", "--set", "activations=int16"}, 2, "choose from int8");
        expect({"explain", m_model, "--set", "observer=best"}, 2, "histogram, minmax");
        expect({"explain", m_model, "--set", "colour=red"}, 2, "no option 'colour'");
        expect({"explain", m_model, "--skip-pass", "decompose"}, 2, "fold-batch-norm");
        expect({"explain", m_model, "--max-partitions", "1"}, 3, "2 partitions");
        expect({"explain", m_model, "--max-partitions", "2"}, 0, "");
    }

    void aTunedRecipePassesTheGatesThatItWasTunedFor() {
        const Names tune{"tune",      example("fashion").replace_extension(".json"),
                         "--target",  "cortex-m55",
                         "--seconds", "5",
                         "--out",     "tuned.json"};
        const auto with = [](Names words, const Names& more) {
            words.insert(words.end(), more.begin(), more.end());
            return words;
        };
        const Outcome found = cli(with(tune, {"--max-top1-drop", "100", "--json"}));
        QVERIFY(found.status == 0 && found.json()["best"]["confirmed"].toBool());
        const double drop = found.json()["best"]["top1_drop"]["points"].toDouble();
        QCOMPARE(cli({"explain", "tuned.json", "--max-top1-drop", std::to_string(std::max(drop + 0.01, 0.0))}).status,
                 0);

        const Outcome refused = cli(with(tune, {"--memory-budget", "1kB"}));
        QCOMPARE(refused.status, 3);
        VERIFY_CONTAINS(refused.errors, "over the budget. The peak is at");
        QCOMPARE(cli({"tune", m_model, "--out", "tuned.txt"}).status, 2);
    }
};

QTEST_GUILESS_MAIN(TestCli)
#include "test_cli.moc"
