#include "tests/app/window_driver.h"

#include "engine/containers/npy.h"
#include "engine/report/memory_tables.h"
#include "views/panels/arena_view.h"

#include <QMessageBox>
#include <QPlainTextEdit>
#include <QSpinBox>

using namespace dg;
using namespace dg::test;

class TestWorkbench : public QObject, WindowDriver {
    Q_OBJECT

    static Path report(const std::string& name) { return fixture("reports/" + name + ".pt2"); }

    std::string rowOf(const char* name, int row = 0) const {
        Names cells;
        for (int column = 0; row < table(name).rowCount() && column < table(name).rows().columnCount(); ++column)
            cells.push_back(table(name).text(row, column).toStdString());
        return join(cells, " | ");
    }

    void clickFirstBlocker() const {
        showTable("blockers");
        auto& view = table("blockers");
        QTest::mouseClick(view.viewport(), Qt::LeftButton, {},
                          view.visualRect(firstCell("blockers")).topLeft() + QPoint(20, 5));
        settle();
    }

    void answerQuestion(QMessageBox::StandardButton button) const {
        QTRY_VERIFY(m_window->findChild<QMessageBox*>());
        child<QMessageBox>().button(button)->click();
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        settle();
    }

private slots:
    void init() { startAfresh(); }
    void cleanup() { m_window.reset(); }

    void theMemoryPanelShowsTheArenaAndChecksTheBudget() {
        answerDialog("open", example("gelu_classifier"));
        child<ResultTabs>().showMemory();
        QCoreApplication::processEvents();
        const MemoryUse memory = *m_window->document().memory();
        VERIFY_CONTAINS(label("memoryHeadline"), headlineOf(memory) + " · flash about");
        VERIFY_CONTAINS(child<QPlainTextEdit>("kernels").toPlainText().toStdString(),
                        "SELECT_OPS_LIST=\"aten::gelu.out,quantized_decomposed::");
        VERIFY_CONTAINS(rowOf("boundary"), "image | 1×3×32×32 f32 | row-major | 0.0");
        auto& arena = child<ArenaView>();
        QTest::mouseClick(
            &arena, Qt::LeftButton, {},
            arena.rectOf(*std::ranges::find(memory.blocks, "gelu", &MemoryBlock::name)).center().toPoint());
        COMPARE_TEXT(m_window->document().browser().selectedNode()->name, "gelu");
        child<QSpinBox>("budget").setValue(40);
        settle();
        VERIFY_CONTAINS(label("memoryWarning"), "over the budget");
        QCOMPARE(m_window->document().recipe().memoryBudget, 40000);
    }

    void aFinishedProgramOpensWithItsMethods() {
        answerDialog("open", fixture("artifacts/portable.pte"));
        COMPARE_TEXT(label("banner"), "");
        VERIFY_CONTAINS(titles(), "softmax");
        child<ResultTabs>().show();
        VERIFY_CONTAINS(label("memoryHeadline"), "Arena ");
        child<QAction>("method:features").trigger();
        settle();
        VERIFY_CONTAINS(inspector(), "features, of features, forward");
        QCOMPARE(diagram().boxes.size(), 5);
        answerDialog("open", fixture("artifacts/ethos_u.pte"));
        VERIFY_CONTAINS(inspector(), "Delegate 1: EthosUBackend");
        for (const Diagram::Box& box : diagram().boxes) {
            QCOMPARE(box.accepted, box.name.starts_with("partition#"));
            QCOMPARE(box.reason.empty(), box.accepted || box.isPill());
        }
    }

    void aFinishedFileIsRunAsStored() {
        const TemporaryFolder folder;
        const NamedTensors recorded = readArrays(fixture("converted/classifier_int8.npz"));
        writeFile(folder.path() / "in.npy", writeNpy(recorded.front().tensor));
        answerDialog("open", fixture("converted/classifier_int8.tflite"));
        QVERIFY(child<QAction>("runAsStored").isEnabled());
        m_window->document().writer().runAndSave(folder.path() / "in.npy", folder.path() / "out.npz");
        settle();
        QVERIFY(readArrays(folder.path() / "out.npz").at(0).tensor == recorded.back().tensor);
    }

    void convertedFilesAreAssembled() {
        const TemporaryFolder folder;
        answerDialog("open", example("keyword_spotter"));
        std::filesystem::copy(fixture("vendor/partition_0_converted.tflite"), folder.path());
        answerDialog("assemble", folder.path());
        VERIFY_CONTAINS(label("banner"), "model.pte");
        answerDialog("export", folder.path());
        QVERIFY(std::filesystem::exists(folder.path() / "partition_0_converted.tflite"));
    }

    void anUpsamplingShowsItsFactorAndCanBeForced() {
        answerDialog("open", report("upsample_by_three"));
        clickFirstBlocker();
        VERIFY_CONTAINS(inspector(), "the factor is 3, allowed 1, 2, 4 or 8");
        VERIFY_CONTAINS(inspector(), " ms · 2 partitions → 1");
        child<QCheckBox>("forceBox").click();
        settle();
        VERIFY_CONTAINS(label("status"), "1 partition, was 2");
        VERIFY_CONTAINS(label("banner"), "is forced past a limit");
        VERIFY_CONTAINS(inspector(), "Forced: the factor is 3");

        // Vela is known to refuse it.
        QTest::keyClicks(&child<QComboBox>("target"), "ethos-u55-128");
        settle();
        VERIFY_CONTAINS(inspector(), "the factor is 3, allowed 2, 4 or 8 on both axes");
        VERIFY_CONTAINS(label("banner"), "has no effect");
    }

    void aLoneBatchNormHasARemedy() {
        answerDialog("open", report("lone_batch_norm"));
        clickFirstBlocker();
        VERIFY_CONTAINS(inspector(), "it follows max_pool2d_with_indices, not a convolution");
        VERIFY_CONTAINS(inspector(), "Remedy: apply batch-norm-as-convolution");
        VERIFY_CONTAINS(rowOf("remedies"), "of flash · 2 partitions → 1");
        tickFirstRow("remedies");
        settle();
        VERIFY_CONTAINS(label("status"), "0 CPU ops, was 1");
        press(Qt::Key_Z, Qt::ControlModifier);
        QVERIFY(!isFirstRowTicked("remedies"));
    }

    void aCatShowsTheTensorsThatShareItsScale() {
        answerDialog("open", report("cat_with_relu6"));
        const QColor colour = Theme(canvas().palette()).shared;
        QCOMPARE(pixelsOf(colour), 0);
        searchFor("hardtanh");
        settle();
        VERIFY_CONTAINS(inspector(), "shared by\ninputs_0, hardtanh, cat");
        VERIFY_CONTAINS(inspector(), "because of\ncat");
        VERIFY_CONTAINS(inspector(), "zeros");
        QVERIFY(pixelsOf(colour) > 200);
    }

    void aSortInADiamondMakesNoCycle() {
        answerDialog("open", report("cpu_op_inside_a_diamond"));
        VERIFY_CONTAINS(rowOf("cpuOps"), "Neutron has no sort operator");
        QCOMPARE(diagram().frames.size(), 2);
        for (const int box : diagram().trace(boxNamed("sort"), Diagram::Direction::Inputs))
            QVERIFY(diagram().boxes[box].partition != 1);
        for (const int box : diagram().trace(boxNamed("sort"), Diagram::Direction::Outputs))
            QVERIFY(diagram().boxes[box].partition != 0);
    }

    void sortIsTheFirstBlocker() {
        answerDialog("open", report("one_op_splits_four_times"));
        VERIFY_CONTAINS(rowOf("blockers"), "sort | 3 | up to");
        clickFirstBlocker();
        QCOMPARE(m_window->document().browser().selectedNodes().size(), 3);
        searchFor("conv2d_1");
        child<QCheckBox>("dropPartitionBox").click();
        settle();
        VERIFY_CONTAINS(label("status"), "3 partitions, was 4");
    }

    void aSelectionAndAModuleArePinned() {
        answerDialog("open", example("keyword_spotter"));
        QTest::mouseClick(canvas().viewport(), Qt::LeftButton, {}, centreOf("relu"));
        QTest::mouseClick(canvas().viewport(), Qt::LeftButton, Qt::ControlModifier, centreOf("conv2d"));
        press(Qt::Key_K, Qt::ControlModifier);
        QCOMPARE(m_window->document().recipe().cpu, (Names{"conv2d", "relu"}));
        press(Qt::Key_K, Qt::ControlModifier);
        press(Qt::Key_M, Qt::ControlModifier);
        QCOMPARE(m_window->document().recipe().cpu, Names{"module:stem"});
        press(Qt::Key_G, Qt::ControlModifier);
        COMPARE_TEXT(diagram().frames.at(0).title, "stem");
    }

    void stepsMarkTheirChangesAndIdleOnesHide() {
        answerDialog("open", example("keyword_spotter"));
        clickStep("normalize-ops");
        press(Qt::Key_Down, Qt::AltModifier);
        QCOMPARE(child<QTreeWidget>("steps").currentItem()->text(0), "Fold batch norm");
        VERIFY_CONTAINS(child<QTextBrowser>("stepSummary").toPlainText().toStdString(), "3 removed");
        QVERIFY(pixelsOf(Theme(canvas().palette()).danger) > 200);
        press(Qt::Key_F8);
        QVERIFY(inspector().starts_with("conv2d\n"));
        child<QTabWidget>("views").setCurrentIndex(3);
        VERIFY_CONTAINS(child<QPlainTextEdit>("changes").toPlainText().toStdString(), "- %batch_norm = ");
    }

    void targetsRecipesAndModelsAreCompared() {
        answerDialog("open", report("lone_batch_norm"));
        child<QTabWidget>("views").setCurrentIndex(4);
        settle();
        VERIFY_CONTAINS(rowOf("targets", 0), "imxrt700 | 2 | 1");
        VERIFY_CONTAINS(rowOf("targets", 1), "ethos-u55-128 | 1 | 0");
        child<QPushButton>("pinRecipe").click();
        m_window->document().setRemedy("batch-norm-as-convolution", true);
        settle();
        COMPARE_TEXT(rowOf("figures", 1), "Partitions | 2 | 1");
        VERIFY_CONTAINS(rowOf("differences"), "batch_norm in 1 | CPU");
        // A file that cannot be opened leaves the pinned recipe where it is.
        child<ComparePage>().compareWith(report("absent"));
        settle();
        COMPARE_TEXT(rowOf("figures", 1), "Partitions | 2 | 1");
        child<ComparePage>().compareWith(report("upsample_by_three"));
        settle();
        VERIFY_CONTAINS(rowOf("differences"), "| absent");
    }

    void comparisonsFollowUndo() {
        answerDialog("open", report("lone_batch_norm"));
        child<QTabWidget>("views").setCurrentIndex(4);
        settle();
        Document& document = m_window->document();
        // It is undone while the table for the edit is still being made.
        const QMetaObject::Connection undoing = connect(
            &document, &Document::compilationChanged, this,
            [&] {
                if (document.undoStack().canUndo()) document.undoStack().undo();
            },
            Qt::QueuedConnection);
        document.setRemedy("batch-norm-as-convolution", true);
        QTRY_VERIFY(document.undoStack().canRedo());
        disconnect(undoing);
        settle();
        VERIFY_CONTAINS(rowOf("targets", 0), "imxrt700 | 2 | 1");

        document.setRecipe({.target = "ethos-u55-128"}, {});
        child<ComparePage>().compareWith(report("upsample_by_three"));
        settle();
        COMPARE_TEXT(rowOf("figures", 0), "Target | ethos-u55-128 | ethos-u55-128");
        document.undoStack().undo();
        settle();
        COMPARE_TEXT(rowOf("figures", 0), "Target | imxrt700 | imxrt700");
    }

    void undoingAnEditRunsNoStep() {
        answerDialog("open", example("keyword_spotter"));
        Document& document = m_window->document();
        document.setRecipe({.target = "ethos-u55-128", .cpu = {"add"}}, {});
        settle();
        const int64_t before = document.session()->cache().stepsRun();
        document.undoStack().undo();
        settle();
        COMPARE_TEXT(document.compilation()->target.name, "imxrt700");
        QCOMPARE(document.session()->cache().stepsRun(), before);
    }

    void everyExportIsWritten() {
        const TemporaryFolder folder;
        answerDialog("open", fixture("files/odd_names.pt2"));
        for (const auto& [action, name, start] : {std::tuple("exportPicture", "g.svg", "<svg"),
                                                  {"exportPicture", "g.dot", "digraph"},
                                                  {"exportPicture", "g.png", "\x89PNG"},
                                                  {"exportReport", "r.html", "<!DOCTYPE"},
                                                  {"exportScript", "s.py", "\"\"\"Lowers"}}) {
            answerDialog(action, folder.path() / name);
            const Bytes bytes = readFile(folder.path() / name);
            QVERIFY2(asText(bytes).starts_with(start) && asText(bytes).find("<b>\"x") == std::string::npos, name);
        }
    }

    void unsavedChangesSurviveACrashAndAreOfferedForSaving() {
        const TemporaryFolder folder;
        const Path model = example("keyword_spotter"), project = folder.path() / "tuned.json";
        answerDialog("open", model);
        m_window->document().setRecipe({.cpu = {"add"}}, {});
        QVERIFY(m_window->isWindowModified());
        startWindow();
        m_window->project().open({model}, {});
        answerQuestion(QMessageBox::Yes);
        QCOMPARE(m_window->document().compilation()->recipe.cpu, Names{"add"});

        QVERIFY(!m_window->close());
        answerQuestion(QMessageBox::Cancel);
        answerDialog("saveProject", project);
        QVERIFY(m_window->close());
        startWindow();
        answerDialog("open", project);
        QCOMPARE(m_window->document().compilation()->recipe.cpu, Names{"add"});
        QVERIFY(!m_window->findChild<QMessageBox*>() && !m_window->isWindowModified());
    }

    void aModelThatIsExportedAgainKeepsItsOverrides() {
        const TemporaryFolder folder;
        const Path model = folder.path() / "model.pt2";
        writeFile(model, readFile(report("upsample_by_three")));
        answerDialog("open", model);
        m_window->document().setRecipe({.cpu = {"conv2d", "conv2d_1"}}, {});
        settle();
        writeFile(model, readFile(report("lone_batch_norm")));
        QTRY_VERIFY(m_window->document().model()->graph->find("max_pool2d"));
        settle();
        COMPARE_TEXT(brokenRules(*m_window->document().compilation(), "conv2d"), "pinned");
        VERIFY_CONTAINS(label("banner"), "The pin 'conv2d_1' matches no op");
    }

    void aDynamicShapeIsEdited() {
        answerDialog("open", fixture("files/dynamic.pt2"));
        QTest::keyClicks(&child<QLineEdit>("shape:inputs_0"), "3x4x12x6\r");
        settle();
        COMPARE_TEXT(diagram().arrows.at(0).label, "3×4×12×6 f32");
    }
};

QTEST_MAIN(TestWorkbench)
#include "test_workbench.moc"
