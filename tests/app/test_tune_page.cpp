#include "tests/app/window_driver.h"
#include "views/panels/trade_off_plot.h"

#include <QDoubleSpinBox>

using namespace dg;
using namespace dg::test;

class TestTunePage : public QObject, WindowDriver {
    Q_OBJECT

    Document& document() const { return m_window->document(); }
    const Tuning& tuning() const { return *document().tuner().tuning(); }

    void startWithGoal(double decibels, int seconds) const {
        child<QAction>("tune").trigger();
        child<QComboBox>("tuneGoalKind").setCurrentText("SQNR is at least");
        child<QDoubleSpinBox>("tuneGoal").setValue(decibels);
        child<QSpinBox>("tuneSeconds").setValue(seconds);
        QTest::mouseClick(&child<QPushButton>("startTuning"), Qt::LeftButton);
    }

private slots:
    void init() {
        startAfresh();
        document().toolSettings.use = ToolSettings::Use::Skipped;
        const Project project = valueOrThrow(readProject(example("fashion").replace_extension(".json")));
        document().open(project.model, retargeted(project.recipe, "ethos-u55-128"));
        settle();
    }
    void cleanup() { m_window.reset(); }

    void cancellingKeepsThePointsAndAClickIsOneEdit() {
        const Recipe before = document().recipe();
        startWithGoal(20, 9999);
        QVERIFY(QTest::qWaitFor([&] { return document().tuner().tuning() && tuning().meetsGoals(); }, 200'000));
        const size_t trials = tuning().trials;
        document().cancel();
        QVERIFY(QTest::qWaitFor([&] { return tuning().state != Tuning::State::Running; }, 60'000));
        QVERIFY(tuning().trials >= trials && tuning().meetsGoals() && document().recipe() == before);
        VERIFY_CONTAINS(label("tuneHeadline"), "The goals are met");
        QVERIFY(rowNamed("tunedEdits", "Cure the whole model") >= 0);

        auto& plot = child<TradeOffPlot>();
        QTest::mouseClick(&plot, Qt::LeftButton, {}, plot.positionOf(tuning().best()).toPoint());
        settle();
        QVERIFY(document().recipe() == tuning().best().recipe && document().undoStack().count() == 1);
        QVERIFY(document().assessment()->right.isYes() && !child<QPushButton>("applyTuned").isEnabled());
        QTest::keyClick(&plot, Qt::Key_Left);
        QVERIFY(tuning().points[plot.currentIndex()].time <= tuning().best().time &&
                plot.currentIndex() != tuning().bestIndex);
        document().undoStack().undo();
        settle();
        QVERIFY(document().recipe() == before && tuning().meetsGoals());
    }

    void aGoalOutOfReachIsNamedAndAnotherModelClearsThePlot() {
        child<QDoubleSpinBox>("tuneTime").setValue(0.01);
        settle();
        startWithGoal(0, 1);
        settle();
        VERIFY_CONTAINS(label("tuneHeadline"), "No recipe was found");
        VERIFY_CONTAINS(label("tuneUnmet"), "over the budget of 0.010 ms. The slowest layer is");

        startWithGoal(20, 9999);
        document().open(example("digits"), {});
        settle();
        QVERIFY(!document().tuner().tuning());
    }
};

QTEST_MAIN(TestTunePage)
#include "test_tune_page.moc"
