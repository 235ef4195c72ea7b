// Nothing is lost, and nothing hangs.
#include "tests/app/shell.h"
#include "tests/app/window_driver.h"

#include <QPushButton>
#include <QToolButton>
#include <csignal>
#include <fstream>
#include <sys/resource.h>

using namespace dg;
using namespace dg::test;

class TestMishaps : public QObject, WindowDriver {
    Q_OBJECT

    /// While it lives, no file can grow past `bytes`, as on a full disk.
    struct FullDisk {
        explicit FullDisk(rlim_t bytes) {
            std::signal(SIGXFSZ, SIG_IGN);
            getrlimit(RLIMIT_FSIZE, &before);
            const rlimit full{bytes, before.rlim_max};
            setrlimit(RLIMIT_FSIZE, &full);
        }
        ~FullDisk() {
            setrlimit(RLIMIT_FSIZE, &before);
            std::signal(SIGXFSZ, SIG_DFL);
        }
        rlimit before{};
    };

    Document& document() const { return m_window->document(); }
    Path at(const std::string& name) const { return m_data->path() / name; }
    std::string lastMessage() const { return document().messages().back().text.toStdString(); }

    std::map<Path, Bytes> filesIn(const std::string& folder) const {
        std::map<Path, Bytes> files;
        for (const auto& entry : std::filesystem::directory_iterator(at(folder)))
            files[entry.path()] = readFile(entry.path());
        return files;
    }

    Path script(const std::string& name, const std::string& commands) const {
        writeFile(at(name), asBytes("#!/bin/sh\n" + commands + "\n"));
        std::filesystem::permissions(at(name), std::filesystem::perms::owner_all);
        return at(name);
    }

    void open(const Recipe& recipe = {}) const {
        m_window->project().open({at("model.pt2"), recipe}, {});
        settle();
    }

private slots:
    void init() {
        startAfresh();
        writeFile(at("model.pt2"), readFile(example("keyword_spotter")));
        writeFile(at("model_calibration.npz"),
                  readFile(example("keyword_spotter_calibration").replace_extension(".npz")));
        std::filesystem::create_directory(at("out"));
    }
    void cleanup() { m_window.reset(); }

    void aFullDiskLeavesTheProjectAndTheExportAsTheyWere() {
        open();
        QVERIFY(m_window->project().save(at("out/project.json")));
        answerDialog("export", at("out"));
        const auto before = filesIn("out");
        QCOMPARE(before.size(), 3);
        document().setRecipe({.cpu = {"add"}}, {});
        settle();
        {
            const FullDisk full(40);
            QVERIFY(!m_window->project().save(at("out/project.json")));
        }
        VERIFY_CONTAINS(lastMessage(), "cannot write");
        QVERIFY(m_window->project().hasUnsavedChanges());
        {
            // The first partition fits, and the second does not.
            const FullDisk full(document().compilation()->result().artifacts->front().bytes.size());
            document().writer().exportTo(at("out"));
            settle();
        }
        VERIFY_CONTAINS(lastMessage(), "partition_1.tflite");
        QVERIFY(filesIn("out") == before);
        QVERIFY(m_window->project().save(at("out/project.json")));
    }

    /// Unless it is ignored, the signal for a file that is too large kills the program inside its write.
    void aProgramKilledWhileSavingLeavesTheOldFileWhole() {
        const std::string save = "delegraph-cli explain model.pt2 --save-recipe out/project.json";
        QCOMPARE(shell(at(""), save).status, 0);
        const Bytes before = readFile(at("out/project.json"));
        const std::string longer = save + " --cpu " + std::string(3000, 'x');
        QCOMPARE(shell(at(""), "ulimit -c 0 -f 1; " + longer + " || exit $?").status, 128 + SIGXFSZ);
        QVERIFY(readFile(at("out/project.json")) == before);
        QCOMPARE(shell(at(""), longer).status, 0);
        QCOMPARE(valueOrThrow(readRecipe(at("out/project.json"))).cpu.size(), 1);
    }

    void savingKeepsALinkAndItsFilesPermissions() {
        QCOMPARE(shell(at(""), "touch out/real.json; chmod 600 out/real.json; ln -s out/real.json link.json; "
                               "delegraph-cli explain model.pt2 --save-recipe link.json; "
                               "test -L link.json -a -s out/real.json -a $(stat -c %a out/real.json) = 600")
                     .status,
                 0);
    }

    void aLayoutProcessThatCrashesOrHangsStillGivesAPicture() {
        open();
        const Path once = at("hung");
        for (const std::string& commands : {std::string("kill -KILL $$"), std::string("echo 1 x; kill -KILL $$"),
                                            fmt::format("mkdir '{}' && sleep 600", once.string())}) {
            const SessionPtr session = Session::open(at("model.pt2"), {}, {.layoutWorker = script("worker", commands)});
            const Scene scene(document().browser().diagram(), SceneStyle(QFont()), *session, Job());
            for (int a = 0; a < std::ssize(scene.diagram().boxes); ++a)
                for (int b = 0; b < a; ++b) QVERIFY(!scene.boxRect(a).intersects(scene.boxRect(b)));
        }
        QVERIFY(std::filesystem::exists(once));
    }

    void aVendorToolThatCrashesOrHangsLeavesTheExportAsItWas() {
        open({"ethos-u55-128"});
        const auto exportWith = [&](const Path& tool) {
            document().toolSettings.paths["vela"] = tool;
            document().writer().exportTo(at("out"));
        };
        exportWith(fixture("mock_vela"));
        settle();
        const auto before = filesIn("out");
        QVERIFY(before.contains(at("out/model.pte")));

        const std::string answersVersion = "[ $1 = --version ] && echo 1.0 && exit\n";
        exportWith(script("crashes", answersVersion + "kill -KILL $$"));
        settle();
        VERIFY_CONTAINS(lastMessage(), "Vela failed on partition_0.tosa");

        const Path hangs =
            script("hangs", answersVersion + fmt::format("touch '{}'; sleep 600", at("started").string()));
        exportWith(hangs);
        QTRY_VERIFY_WITH_TIMEOUT(std::filesystem::exists(at("started")), 60000);
        document().cancel();
        document().toolSettings.deadline = std::chrono::milliseconds(500);
        exportWith(hangs);
        settle();
        VERIFY_CONTAINS(lastMessage(), "did not finish");
        QVERIFY(filesIn("out") == before);
    }

    void theOpThatAVendorToolRefusesIsNamedAndPinned() {
        open({"ethos-u55-128"});
        // It refuses any file that holds the model's add.
        document().toolSettings.paths["vela"] = script(
            "picky",
            fmt::format("for input; do :; done\n[ $1 != --version ] && grep -aq 'add/[A-Z]' \"$input\" && exit 1\n"
                        "exec '{}' \"$@\"",
                        fixture("mock_vela").string()));
        document().costs().runVendorTool();
        settle();
        VERIFY_CONTAINS(label("banner"), "Pin that to the CPU, with --cpu add");
        child<QToolButton>("pinCulprit").click();
        settle();
        COMPARE_TEXT(join(document().recipe().cpu, " "), "add");
        document().costs().runVendorTool();
        settle();
        QCOMPARE(document().costs().vendorRun().partitions.size(), 2);
    }

    void aMissingVendorToolLosesNoProgram() {
        const std::string compile = "delegraph-cli compile model.pt2 --target ethos-u55-128 --out out ";
        QCOMPARE(shell(at(""), compile + "--tool vela=" + fixture("mock_vela").string()).status, 0);
        const auto before = filesIn("out");
        for (const char* without : {"--tool vela=./absent", "--vendor skip"}) {
            const ShellOutcome outcome = shell(at(""), compile + without);
            QCOMPARE(outcome.status, 1);
            VERIFY_CONTAINS(outcome.output, "out/model.pte would be lost");
            QVERIFY(filesIn("out") == before);
        }
    }

    void anInterruptEndsASearchWithTheBestSoFar() {
        const Path tool = script("waits", "[ $1 = --version ] && echo 1.0 && exit\ntouch started; sleep 600");
        const ShellOutcome outcome = shell(
            at(""), fmt::format("set -m; env --default-signal delegraph-cli tune model.pt2 --target ethos-u55-128 "
                                "--out stopped.json --tool vela='{}' & until [ -e started ]; do sleep 0.01; done; kill "
                                "-INT $!; wait $!",
                                tool.string()));
        QCOMPARE(outcome.status, 3);
        VERIFY_CONTAINS(outcome.output, "Stopped after 1 trial");
        QCOMPARE(valueOrThrow(readRecipe(at("stopped.json"))).target, "ethos-u55-128");
    }

    void anInterruptLeavesNoToolRunningAndNoFileBehind() {
        const Path tool = script(
            "hangs", "[ $1 = --version ] && echo 1.0 && exit\nsleep 600 & echo $! >pid.new; mv pid.new pid; wait");
        for (const int signal : {SIGINT, SIGTERM}) {
            // With job control, a background command does not ignore SIGINT.
            const ShellOutcome outcome =
                shell(at(""), fmt::format("set -m; mkdir -p temporary; rm -f pid; TMPDIR=$PWD/temporary env "
                                          "--default-signal delegraph-cli compile model.pt2 "
                                          "--target ethos-u55-128 --out out --tool vela='{}' & until [ -s pid ]; do "
                                          "sleep 0.01; done; kill -{} $!; wait $!",
                                          tool.string(), signal));
            QCOMPARE(outcome.status, 128 + signal);
            QTRY_VERIFY(shell(at(""), "grep -q 'sleep) [RS]' /proc/$(cat pid)/stat").status != 0);
            QVERIFY(filesIn("temporary").empty() && filesIn("out").empty());
        }
    }

    void anExportOutlivesTheNextOneAndTheWindow() {
        open({"ethos-u55-128"});
        document().toolSettings.paths["vela"] =
            script("slow", fmt::format("sleep 0.2; exec '{}' \"$@\"", fixture("mock_vela").string()));
        document().writer().exportTo(at("first"));
        document().writer().exportTo(at("second"));
        QVERIFY(!m_window->close());
        QTRY_VERIFY_WITH_TIMEOUT(!m_window->isVisible(), 60000);
        for (const char* folder : {"first", "second"}) QVERIFY(std::filesystem::exists(at(folder) / "model.pte"));
    }

    void theWindowAsksForSamplesAndOffersCuresBeforeItExports() {
        std::filesystem::remove(at("model_calibration.npz"));
        writeFile(at("model.pt2"), readFile(example("digits")));
        open({.cures = {"relu=range:0:0.1"}});
        QVERIFY(document().assessment()->right.isNo());
        VERIFY_CONTAINS(child<QToolButton>("right").text().toStdString(), "right? no");

        child<QAction>("export").trigger();
        child<QPushButton>("useExample").click();
        answerOpenDialog(at("out"));
        QVERIFY(document().recipe().calibratesOnExample && filesIn("out").empty());
        QVERIFY(child<QPushButton>("findCures").isVisible());
        child<QPushButton>("acceptLoss").click();
        settle();
        QVERIFY(filesIn("out").contains(at("out/report.json")) && !document().recipe().acceptsLoss);
    }

    void aModelThatIsCutShortStaysOpenUntilItIsWholeAgain() {
        std::filesystem::remove(at("model_calibration.npz"));
        open({.cpu = {"mean"}});
        const ModelPtr first = document().model();
        std::filesystem::resize_file(at("model.pt2"), 1000);
        QTRY_VERIFY_WITH_TIMEOUT(lastMessage().find("cut short") != std::string::npos, 60000);
        QVERIFY(document().model() == first && document().compilation());

        std::ofstream(at("model.pt2"), std::ios::binary) << asText(readFile(example("gelu_classifier")));
        QTRY_VERIFY_WITH_TIMEOUT(document().model() != first, 60000);
        settle();
        VERIFY_CONTAINS(titles(), "gelu");
        QCOMPARE(document().compilation()->partitioning().partitions.size(), 3);
    }

    void aLinkToTheProgramFindsItsLayoutWorker() {
        std::filesystem::create_symlink(program("delegraph-cli"), at("linked"));
        std::filesystem::copy_file(program("delegraph-cli"), at("copied"));
        const auto isCentred = [&](const char* name) {
            shell(at(""), fmt::format("./{} draw '{}' --out graph.svg", name, example("keyword_spotter").string()));
            return asText(readFile(at("graph.svg"))).find("Wires may cross") != std::string::npos;
        };
        QVERIFY(!isCentred("linked"));
        QVERIFY(isCentred("copied"));
    }

    void weightsThatWereCutOffBeforeTheyWereReadAreAnError() {
        const SessionPtr session = Session::open(at("model.pt2"), {});
        std::filesystem::resize_file(at("model.pt2"), 1000);
        document().adopt(session);
        settle();
        QVERIFY(!document().compilation());
        VERIFY_CONTAINS(lastMessage(), "has changed since it was opened");
    }

    void aFileCanBeClosedInTheMiddleOfAnyJob() {
        const Project digits = valueOrThrow(readProject(example("digits").replace_extension(".json")));
        for (const int wait : {0, 3, 20, 80}) {
            document().open(digits.model, digits.recipe);
            QTRY_VERIFY_WITH_TIMEOUT(document().compilation(), 60000);
            document().runs().findSensitiveLayers();
            document().runs().bisect();
            document().setRecipe(retargeted(digits.recipe, "vgf"), {});
            QTest::qWait(wait);
            if (wait != 20) {
                open();
                QCOMPARE(document().compilation()->model->path, at("model.pt2"));
                QVERIFY(!document().runs().accuracy() && !document().runs().sensitivity() &&
                        !document().runs().bisection());
                document().setRecipe({"vgf"}, {});
            }
            startWindow();
        }
    }

    void theLastOfManyFastChangesWins() {
        open();
        document().browser().select(NodeKey::named("add", *diagram().graph));
        document().runs().simulate({});
        Recipe recipe;
        for (int change = 0; change < 60; ++change) {
            recipe = {.target = change % 3 == 0 ? "ethos-u55-128" : "imxrt700",
                      .options = {{"observer", change % 2 == 0 ? "minmax" : "percentile"}}};
            if (change % 5 == 4) recipe.cpu = {"add"};
            document().setRecipe(recipe, {});
            QTest::qWait(change % 4);
        }
        settle();
        const auto expected = compiled(document().model(), recipe);
        QVERIFY(document().compilation()->recipe == recipe && document().runs().accuracy());
        QVERIFY(document().compilation()->result().artifacts->back().bytes ==
                expected->result().artifacts->back().bytes);
        QVERIFY(diagram().step.get() == document().compilation()->step(kPartitionStep));
        QCOMPARE(document().undoStack().count(), 60);
    }
};

QTEST_MAIN(TestMishaps)
#include "test_mishaps.moc"
