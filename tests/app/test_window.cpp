#include "tests/app/window_driver.h"

#include <QMenu>

using namespace dg;
using namespace dg::test;

class TestWindow : public QObject, WindowDriver {
    Q_OBJECT
private slots:
    void init() { startAfresh(); }
    void cleanup() { m_window.reset(); }

    void noTwoEntriesOfAMenuShareAKey() {
        answerDialog("open", example("keyword_spotter"));
        QStringList clashes;
        for (const QMenu* menu : m_window->findChildren<QMenu*>()) {
            QList<QKeySequence> taken;
            for (const QAction* action : menu->actions()) {
                const QKeySequence key = QKeySequence::mnemonic(action->text());
                if (!key.isEmpty() && taken.contains(key)) clashes << action->text();
                taken << key;
            }
        }
        QCOMPARE(clashes.join(", "), "");
    }

    void openStepPinUndoExportAndSimulate() {
        QVERIFY(!child<QAction>("export").isEnabled());
        answerDialog("open", example("keyword_spotter"));
        VERIFY_CONTAINS(label("status"), "1 partition · 11 of 11 ops");
        QCOMPARE(child<QTreeWidget>("steps").currentItem()->text(0), "Partition");
        COMPARE_TEXT(diagram().frames.at(0).title, "Partition 0 · NPU · 11 ops");
        QVERIFY(m_window->minimumSizeHint().width() <= 1366 && m_window->minimumSizeHint().height() <= 700);

        clickStep("import");
        VERIFY_CONTAINS(titles(), "input|conv2d 5×5 /2|batch_norm|relu");
        clickStep("fold-view-pairs");
        press(Qt::Key_Down, Qt::AltModifier);
        VERIFY_CONTAINS(titles(), "input|convolution 5×5 /2|relu");
        VERIFY_CONTAINS(child<QTextBrowser>("stepSummary").toPlainText().toStdString(), "Merges a batch norm");
        clickStep("write-tflite");
        VERIFY_CONTAINS(titles(), "PAD|CONV_2D|RELU");
        clickStep("partition");

        const QColor cpuColour = Theme(canvas().palette()).cpu;
        QCOMPARE(pixelsOf(cpuColour), 0);
        QTest::mouseClick(canvas().viewport(), Qt::LeftButton, {}, centreOf("relu"));
        VERIFY_CONTAINS(inspector(), "On the NPU, in partition 0");
        VERIFY_CONTAINS(inspector(), "ReLU stem.2");
        const QPoint before = centreOf("relu");
        QTest::mouseClick(&child<QCheckBox>("pinNodeBox"), Qt::LeftButton, {}, {8, 8});
        settle();
        VERIFY_CONTAINS(label("status"), "2 partitions · 10 of 11 ops");
        VERIFY_CONTAINS(inspector(), "kept on the CPU by the pin 'relu'");
        QCOMPARE(table("cpuOps").text(0, 0), "relu");
        QCOMPARE(diagram().frames.size(), 2);
        QVERIFY(pixelsOf(cpuColour) > 200);
        QVERIFY((centreOf("relu") - before).manhattanLength() <= 2);

        press(Qt::Key_Z, Qt::ControlModifier);
        VERIFY_CONTAINS(label("status"), "1 partition · 11 of 11 ops");
        QVERIFY(!child<QCheckBox>("pinNodeBox").isChecked());
        press(Qt::Key_Z, Qt::ControlModifier | Qt::ShiftModifier);

        const TemporaryFolder folder;
        const auto expected = compiled(openModel(example("keyword_spotter")), {.cpu = {"relu"}});
        answerDialog("export", folder.path());
        VERIFY_CONTAINS(label("banner"), "Wrote partition_0.tflite, partition_1.tflite, report.json");
        for (const Artifact& artifact : *expected->result().artifacts)
            QVERIFY(readFile(folder.path() / artifact.fileName) == artifact.bytes);

        press(Qt::Key_Return, Qt::ControlModifier);
        const Accuracy accuracy = evaluate(*expected, evaluationSetOf(*expected));
        QVERIFY(table("accuracy").isVisible());
        COMPARE_TEXT(table("accuracy").text(0, 1).toStdString(), decibels(accuracy.worstOutputDb()));
        VERIFY_CONTAINS(label("status"), decibels(accuracy.worstOutputDb()));
        answerDialog("saveOutputs", folder.path() / "out");
        QVERIFY(readArrays(folder.path() / "out.npz").at(0).tensor == accuracy.firstOutputs[0]);
    }

    void anExampleOpensFromTheWelcomePage() {
        QTest::mouseClick(&child<QPushButton>("gelu_classifier"), Qt::LeftButton);
        settle();
        showTable("blockers");
        auto& view = table("blockers");
        QTest::mouseClick(view.viewport(), Qt::LeftButton, {}, view.visualRect(firstCell("blockers")).center());
        VERIFY_CONTAINS(inspector(), "Neutron has no gelu operator");
        QVERIFY(QRectF(canvas().viewport()->rect()).contains(canvas().boxOnScreen(boxNamed("gelu"))));
    }

    void searchPinsAKindAndFollowsItThroughSteps() {
        answerDialog("open", example("keyword_spotter"));
        searchFor("CONV2D");
        COMPARE_TEXT(label("matches"), "4 found");
        press(Qt::Key_F3);
        QVERIFY(inspector().starts_with("conv2d_1\n"));
        const QPoint before = centreOf("conv2d_1");
        clickStep("write-tflite");
        VERIFY_CONTAINS(inspector(), "tfl.DEPTHWISE_CONV_2D");
        QCOMPARE(centreOf("conv2d_1/DEPTHWISE_CONV_2D#0"), before);
        press(Qt::Key_K, Qt::ControlModifier | Qt::ShiftModifier);
        QCOMPARE(m_window->document().recipe().cpu, Names{"op:convolution"});
        VERIFY_CONTAINS(label("status"), "5 of 11 ops");
    }

    void clustersOpenAndTheKeyboardWalksThem() {
        answerDialog("open", example("keyword_spotter"));
        QTest::mouseClick(canvas().viewport(), Qt::LeftButton, {}, centreOf("relu"));
        QTest::mouseDClick(canvas().viewport(), Qt::LeftButton, {}, centreOf("relu"));
        settle();
        VERIFY_CONTAINS(titles(), "|DQ|relu|Q|");
        press(Qt::Key_Down);
        VERIFY_CONTAINS(inspector(), "quantize_per_tensor");
        press(Qt::Key_Space);
        QCOMPARE(diagram().frames.size(), 1);
        press(Qt::Key_L, Qt::ControlModifier);
        QCOMPARE(diagram().frames.size(), 12);
    }

    void zoomAndPan() {
        answerDialog("open", example("keyword_spotter"));
        const QPoint start = centreOf("relu");
        QTest::mousePress(canvas().viewport(), Qt::LeftButton, {}, {30, 300});
        QTest::mouseMove(canvas().viewport(), {30, 200});
        QTest::mouseRelease(canvas().viewport(), Qt::LeftButton, {}, {30, 200});
        QCOMPARE(centreOf("relu"), start - QPoint(0, 100));
        press(Qt::Key_9, Qt::ControlModifier);
        for (int box = 0; box < std::ssize(diagram().boxes); ++box)
            QVERIFY(QRectF(canvas().viewport()->rect()).contains(canvas().boxOnScreen(box)));
        press(Qt::Key_0, Qt::ControlModifier);
        QCOMPARE(canvas().zoom(), 1);
    }

    void optionsAndSkipsEditTheRecipe() {
        answerDialog("open", example("keyword_spotter"));
        child<QCheckBox>("option:integer_io").click();
        QTest::keyClick(&child<QComboBox>("option:observer"), Qt::Key_Down);
        settle();
        clickStep("fold-batch-norm");
        child<QCheckBox>("skipPass").click();
        settle();
        const Recipe expected{.options = {{"integer_io", "true"}, {"observer", "minmax"}},
                              .skippedPasses = {"fold-batch-norm"}};
        QVERIFY(m_window->document().compilation()->recipe == expected);
        QCOMPARE(table("cpuOps").rowCount(), 3);

        const TemporaryFolder folder;
        answerDialog("saveProjectAs", folder.path() / "recipe.json");
        m_window->document().undoStack().setIndex(0);
        settle();
        QVERIFY(!child<QCheckBox>("option:integer_io").isChecked());
        answerDialog("loadRecipe", folder.path() / "recipe.json");
        QVERIFY(m_window->document().compilation()->recipe == expected);
    }

    void badFilesNameTheCauseAndKeepTheOpenModel() {
        const TemporaryFolder folder;
        m_window->document().open(folder.path() / "absent.pt2", {});
        settle();
        VERIFY_CONTAINS(label("banner"), "there is no such file");
        answerDialog("open", example("keyword_spotter"));
        COMPARE_TEXT(label("banner"), "");
        writeFile(folder.path() / "half.pt2", readFile(example("gelu_classifier"), 20000));
        answerDialog("open", folder.path() / "half.pt2");
        VERIFY_CONTAINS(label("banner"), "cut short");
        answerDialog("open", fixture("files/state_dict.pt"));
        VERIFY_CONTAINS(label("banner"), "state_dict");
        VERIFY_CONTAINS(label("status"), "11 of 11 ops");

        std::filesystem::create_directory(folder.path() / "report.json");
        answerDialog("export", folder.path());
        VERIFY_CONTAINS(label("banner"), "cannot write");
    }

    void aModelThatCannotCompileIsStillDrawn() {
        answerDialog("open", fixture("files/training_mode.pt2"));
        VERIFY_CONTAINS(label("banner"), ".eval()");
        VERIFY_CONTAINS(titles(), "conv2d 1×1|add|batch_norm");
        QVERIFY(!child<QAction>("export").isEnabled());
    }

    void anotherTargetBringsItsOptionsStepsAndTool() {
        const TemporaryFolder folder;
        answerDialog("open", example("gelu_classifier"));
        QVERIFY(!child<QAction>("runVendorTool").isVisible());
        QTest::keyClicks(&child<QComboBox>("target"), "ethos-u55-128");
        settle();
        VERIFY_CONTAINS(label("status"), "1 partition");
        VERIFY_CONTAINS(titles(), "convolution 3×3 /2 + relu");
        QCOMPARE(child<QComboBox>("option:memory_mode").currentText(), "Shared_Sram");
        clickStep("write-tosa");
        VERIFY_CONTAINS(titles(), "CONV2D|RESCALE|TABLE");

        m_window->document().toolSettings.paths["vela"] = folder.path() / "absent";
        answerDialog("export", folder.path());
        VERIFY_CONTAINS(label("banner"), "pip install ethos-u-vela");
        QVERIFY(std::filesystem::exists(folder.path() / "partition_0.tosa"));

        m_window->document().toolSettings.paths["vela"] = fixture("mock_vela");
        press(Qt::Key_R, Qt::ControlModifier);
        auto& view = table("partitions");
        QVERIFY(view.isVisible());
        QCOMPARE(view.rows().headerData(4, Qt::Horizontal, Qt::DisplayRole).toString(),
                 "From vela 9.8.7, an untested version");
        QCOMPARE(view.text(0, 4), QString("12.3k cycles, 2.05 kB SRAM, 4.61 kB flash, %1 scratch")
                                      .arg(qt(byteSize(m_window->document().memory()->npu->scratchBytes))));

        child<QCheckBox>("option:quantize").click();
        settle();
        VERIFY_CONTAINS(label("banner"), "quantization is off");
    }

    void namesStayText() {
        answerDialog("open", fixture("files/odd_names.pt2"));
        searchFor("<b>");
        VERIFY_CONTAINS(inspector(), R"(<b>"x"&|{y})");
    }
};

QTEST_MAIN(TestWindow)
#include "test_window.moc"
