#include "tests/app/window_driver.h"

#include <QDoubleSpinBox>
#include <QToolButton>

using namespace dg;
using namespace dg::test;

class TestTimePanel : public QObject, WindowDriver {
    Q_OBJECT

    Document& document() const { return m_window->document(); }

    void compileWith(const Recipe& recipe) const {
        document().setRecipe(recipe, "Change");
        settle();
    }

private slots:
    void init() {
        startAfresh();
        document().toolSettings.paths["vela"] = fixture("mock_vela");
        QTest::mouseClick(&child<QPushButton>("keyword_spotter"), Qt::LeftButton);
        settle();
    }
    void cleanup() { m_window.reset(); }

    void theSlowestLayerComesFirstAndABudgetIsJudged() {
        compileWith({.target = "ethos-u55-128", .cpu = {"conv2d_3"}});
        QTest::mouseClick(&child<QToolButton>("fast"), Qt::LeftButton);
        settle();
        QCOMPARE(table("layerTimes").text(0, 0), "conv2d_3");
        child<QDoubleSpinBox>("timeBudget").setValue(0.5);
        settle();
        VERIFY_CONTAINS(child<QToolButton>("fast").text().toStdString(), "enough? no");
        document().undoStack().undo();
        settle();
        VERIFY_CONTAINS(child<QToolButton>("fast").text().toStdString(), "enough? unknown");
    }

    void oneClickOptimisesForSize() {
        compileWith({.target = "ethos-u55-128", .memoryBudget = 14'000});
        VERIFY_CONTAINS(child<QToolButton>("fits").text().toStdString(), "fit? no");
        QTest::mouseClick(&child<QToolButton>("fitsOffer"), Qt::LeftButton);
        settle();
        VERIFY_CONTAINS(child<QToolButton>("fits").text().toStdString(), "fit? yes");

        compileWith({.target = "ethos-u55-128", .memoryBudget = 5000});
        QVERIFY(!child<QToolButton>("fitsOffer").text().startsWith("Optimise"));
    }

    void theVendorsFiguresGoWithTheirCompilation() {
        compileWith({.target = "ethos-u55-128"});
        QVERIFY(document().costs().vendorRun().npuMemory());
        compileWith({.target = "ethos-u55-128", .remedies = {"no-such-remedy"}});
        QVERIFY(!document().costs().vendorRun().npuMemory());
        compileWith({.target = "ethos-u55-128"});
        document().open(example("digits"), {});
        settle();
        QVERIFY(document().compilation() && !document().costs().vendorRun().npuMemory());
    }

    void aBoardsTimesStandBesideTheEstimates() {
        compileWith({.target = "cpu"});
        QTest::mouseClick(&child<QToolButton>("fast"), Qt::LeftButton);
        answerDialog("openEtdump", fixture("vendor/spotter.etdp"));
        VERIFY_CONTAINS(label("timeHeadline"), "measured");
    }
};

QTEST_MAIN(TestTimePanel)
#include "test_time_panel.moc"
