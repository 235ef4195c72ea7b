#include "tests/app/window_driver.h"

#include "engine/report/accuracy_reports.h"
#include "views/panels/error_plot.h"

#include <QInputDialog>
#include <QToolButton>

using namespace dg;
using namespace dg::test;

class TestAccuracyPanel : public QObject, WindowDriver {
    Q_OBJECT

    Document& document() const { return m_window->document(); }

    void trigger(const char* action) const {
        QCoreApplication::processEvents();
        child<QAction>(action).trigger();
        settle();
    }

    void openFashion() {
        startAfresh();
        QTest::mouseClick(&child<QPushButton>("fashion"), Qt::LeftButton);
        settle();
    }

private slots:
    void init() {
        startAfresh();
        QTest::mouseClick(&child<QPushButton>("digits"), Qt::LeftButton);
        settle();
    }
    void cleanup() { m_window.reset(); }

    void oneClickShowsTheDigitsAccuracy() {
        const TopOne top = document().runs().accuracy()->topOne;
        VERIFY_CONTAINS(child<QToolButton>("right").text().toStdString(),
                        fmt::format("{:.1f}% top-1", top.rightInProgram / 3.6));
        child<ResultTabs>().show();
        QCOMPARE(top.labelled, 360);
        QVERIFY(top.rightInFloat > 0.93 * 360 && top.agreeing > 0.98 * 360);
        VERIFY_CONTAINS(label("accuracyHeadline"), fmt::format("top-1 {:.1f}% in float, {:.1f}% in int8",
                                                               top.rightInFloat / 3.6, top.rightInProgram / 3.6));
        QVERIFY(m_window->project().path().empty());

        const TemporaryFolder folder;
        answerDialog("exportAccuracy", folder.path() / "layers");
        COMPARE_TEXT(asText(readFile(folder.path() / "layers.csv")),
                     accuracyCsv(*document().compilation(), *document().runs().accuracy()));
    }

    void oneButtonCuresTheCollapsedExample() {
        openFashion();
        VERIFY_CONTAINS(child<QToolButton>("right").text().toStdString(), "right? no");
        QTest::mouseClick(&child<QToolButton>("rightOffer"), Qt::LeftButton);
        settle();
        VERIFY_CONTAINS(child<QToolButton>("right").text().toStdString(), "right? yes");
        QVERIFY(!child<QToolButton>("rightOffer").isVisible());
        QVERIFY(document().runs().accuracy()->topOne.agreeing > 0.96 * 300);
        clickStep("equalize-channels");

        document().undoStack().undo();
        settle();
        QVERIFY(child<QToolButton>("rightOffer").isVisible());
    }

    void exportCuresWhatIsNotRight() {
        openFashion();
        document().toolSettings.use = ToolSettings::Use::Skipped;
        const TemporaryFolder folder;
        answerDialog("export", folder.path());
        QVERIFY(document().hasCures({"auto"}));
        QCOMPARE(readFile(folder.path() / "partition_0.tosa"),
                 document().compilation()->result().artifacts->front().bytes);
    }

    void thePlotTheTableAndTheGraphShareTheSelection() {
        trigger("simulate");
        auto& plot = child<ErrorPlot>();
        QTest::mouseClick(&plot, Qt::LeftButton, {}, QPoint(qRound(plot.xOf(2)), 30));
        COMPARE_TEXT(document().browser().selectedNode()->name, "relu_1");
        QCOMPARE(table("accuracy").currentIndex().siblingAtColumn(0).data().toString(), "relu_1");
        searchFor("conv2d_2");
        QCOMPARE(table("accuracy").currentIndex().siblingAtColumn(0).data().toString(), "relu_2");
        VERIFY_CONTAINS(inspector(), "Accuracy of relu_2");
        VERIFY_CONTAINS(inspector(), ", in channel ");
    }

    void aCureIsEvaluatedAndCanBeUndone() {
        const double before = document().runs().accuracy()->worstOutputDb();
        searchFor("conv2d_1");
        trigger("cure:range");
        child<QInputDialog>().setTextValue("0 to 0.5");
        child<QInputDialog>().accept();
        settle();
        QVERIFY(document().recipe().cures == Names{"conv2d_1=range:0:0.5"});
        QVERIFY(document().runs().accuracy()->worstOutputDb() < before - 10);
        QVERIFY(rowNamed("warnings", "relu_1") >= 0);

        trigger("findSensitiveLayers");
        QCOMPARE(table("sensitive").text(0, 0), "conv2d_1");
        tickFirstRow("sensitive");
        settle();
        QVERIFY(document().runs().accuracy()->worstOutputDb() > before - 1);
        document().undoStack().undo();
        QVERIFY(!isFirstRowTicked("sensitive"));
        settle();

        trigger("moduleCure:float");
        VERIFY_CONTAINS(label("status"), "2 partitions");
    }

    void bisectionShowsEachStep() {
        trigger("bisect");
        COMPARE_TEXT(label("bisectionCaption"), "No step changes the result by more than its tolerance.");
        table("bisection").setCurrentIndex(firstCell("bisection", rowNamed("bisection", "insert-qdq")));
        QCOMPARE(child<QTreeWidget>("steps").currentItem()->text(0), "Insert QDQ");
    }

    void imagesAreEvaluatedWithTheirSettings() {
        child<ResultTabs>().show();
        QTest::keyClicks(&child<QLineEdit>("image:mean"), "-2\r");
        document().setPath(&Recipe::evaluation, fixture("images/rgb.png"));
        settle();
        VERIFY_CONTAINS(label("accuracyHeadline"), "on rgb.png");
        VERIFY_CONTAINS(table("warnings").text(0, 1).toStdString(), "100% of this input's values are clipped");
        child<QToolButton>("evaluationClear").click();
        settle();
        VERIFY_CONTAINS(label("accuracyHeadline"), "on the calibration samples (128 samples)");
    }
};

QTEST_MAIN(TestAccuracyPanel)
#include "test_accuracy_panel.moc"
