// What a new user sees first, and how few clicks the usual questions take.
#include "tests/app/text_recorder.h"
#include "tests/app/window_driver.h"
#include "views/panels/command_palette.h"
#include "views/panels/manual_view.h"
#include "views/panels/strip_view.h"

#include <QClipboard>
#include <QHeaderView>
#include <QSlider>

using namespace dg;
using namespace dg::test;

class TestFirstScreen : public QObject, WindowDriver {
    Q_OBJECT

    StepBrowser& browser() const { return m_window->document().browser(); }

    void click(QWidget& widget, QPoint where = {}) const {
        QVERIFY2(widget.isVisible(), qPrintable(widget.objectName()));
        QTest::mouseClick(&widget, Qt::LeftButton, {}, where);
        settle();
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    }
    void click(const char* name) const { click(child<QWidget>(name)); }
    void clickBox(int box) const { click(*canvas().viewport(), canvas().boxOnScreen(box).center().toPoint()); }

    int firstBox(bool (*is)(const Diagram::Box&)) const {
        return static_cast<int>(std::ranges::find_if(diagram().boxes, is) - diagram().boxes.begin());
    }

private slots:
    void init() {
        startAfresh(/*foldsModules=*/true);
        m_window->resize(1366, 768);
    }
    void cleanup() { m_window.reset(); }

    /// `./dev screenshots` adds the projects in the folder DELEGRAPH_PROJECTS, and keeps the pictures there.
    void allOfAModelIsInViewAndCanBeRead_data() {
        QTest::addColumn<QString>("file");
        for (const char* name : {"sensor_gru", "gelu_classifier", "keyword_spotter"})
            QTest::newRow(name) << qt(example(name).string());
        QTest::newRow("fashion") << qt(example("fashion").replace_extension(".json").string());
        if (!qEnvironmentVariableIsSet("DELEGRAPH_PROJECTS")) return;
        for (const QFileInfo& project : QDir(qEnvironmentVariable("DELEGRAPH_PROJECTS")).entryInfoList({"*.json"}))
            QTest::newRow(qPrintable(project.baseName())) << project.filePath();
    }
    void allOfAModelIsInViewAndCanBeRead() {
        QFETCH(QString, file);
        QCOMPARE(TextRecorder::faultsIn(*m_window).join('\n'), "");
        answerDialog("open", file.toStdString());
        QCOMPARE(m_window->size(), QSize(1366, 768));
        for (int box = 0; box < std::ssize(diagram().boxes); ++box) {
            QVERIFY2(QRectF(canvas().viewport()->rect()).contains(canvas().boxOnScreen(box)), titles().c_str());
            for (int other = 0; other < box; ++other)
                QVERIFY(!canvas().boxOnScreen(box).intersects(canvas().boxOnScreen(other)));
        }
        const bool showsReason =
            firstBox([](const Diagram::Box& box) { return !box.reason.empty(); }) < std::ssize(diagram().boxes);
        QCOMPARE(showsReason, !m_window->document().findings()->blockers.empty());
        for (const char* appearance : {"Dark", "Light"}) {
            child<QAction>(appearance).trigger();
            QCoreApplication::processEvents();
            settle();
            QCOMPARE(Theme(canvas().palette()).dark, appearance == std::string("Dark"));
            if (qEnvironmentVariableIsSet("DELEGRAPH_PROJECTS"))
                m_window->grab().save(
                    QString("%1/%2-%3-%4x.png")
                        .arg(qEnvironmentVariable("DELEGRAPH_PROJECTS"), QTest::currentDataTag(), appearance)
                        .arg(m_window->devicePixelRatio()));
            COMPARE_TEXT(TextRecorder::faultsIn(*m_window).join('\n').toStdString(), "");
        }
    }

    void theCheckOfTextsFindsEachFault() {
        auto *tiny = new QLabel("tiny", m_window.get()), *narrow = new QLabel("far too long for it", m_window.get());
        tiny->setFont(QFont("Inter", 8));
        narrow->setGeometry(0, 100, 30, 20);
        for (QLabel* each : {tiny, narrow}) each->show();
        QCOMPARE(TextRecorder::faultsIn(*m_window), (QStringList{"small: tiny", "cut off: far too long for it"}));
    }

    void twoClicksSayWhyAnOpIsOnTheCpu() {
        click("gelu_classifier");
        clickBox(firstBox([](const Diagram::Box& box) { return !box.reason.empty(); }));
        QVERIFY(child<QTextBrowser>("inspector").isVisible());
        VERIFY_CONTAINS(inspector(), "Neutron has no gelu operator");
    }

    void twoClicksMendIt() {
        click("gelu_classifier");
        click("applyRemedy");
        VERIFY_CONTAINS(label("status"), "0 CPU ops, was");
    }

    void threeClicksShowWhatAPassDid() {
        click("keyword_spotter");
        clickStep("fold-batch-norm");
        const int changed = firstBox([](const Diagram::Box& box) { return !box.removed.empty() && box.fold.empty(); });
        QVERIFY(std::ranges::count(canvas().boxesInView(), changed) > 0);
        QTabBar& tabs = *child<QTabWidget>("views").tabBar();
        click(tabs, tabs.tabRect(1).center());

        auto &before = child<Canvas>("before"), &after = child<Canvas>("after");
        QVERIFY(before.scene()->diagram().graph->find("batch_norm") &&
                !after.scene()->diagram().graph->find("batch_norm"));
        after.zoomBy(1.25);
        QCOMPARE(before.zoom(), after.zoom());
    }

    void twoClicksReachTheWorstLayer() {
        click("fashion");
        click("right");
        const Answer right = m_window->document().assessment()->right;
        QVERIFY(right.isNo() && table("accuracy").isVisible());
        QVERIFY(std::ranges::count(browser().selectedNode()->origins, right.origin) > 0);
        QVERIFY(canvas().viewport()->rect().contains(centreOf(browser().selectedNode()->name)));
    }

    void oneClickReopensTheLastProjectInItsLayout() {
        const TemporaryFolder folder;
        click("keyword_spotter");
        m_window->document().setRecipe({.cpu = {"add"}}, {});
        answerDialog("saveProject", folder.path() / "tuned.json");
        child<QDockWidget>("stepsDock").close();
        QVERIFY(m_window->close());

        startWindow();
        m_window->restoreLayout();
        click("recentFile");
        QCOMPARE(m_window->document().compilation()->recipe.cpu, Names{"add"});
        QVERIFY(!child<QDockWidget>("stepsDock").isVisible());
        child<QAction>("resetLayout").trigger();
        QVERIFY(child<QDockWidget>("stepsDock").isVisible());
    }

    void foldsOpenAndCloseInPlace() {
        click("keyword_spotter");
        const std::string atFirst = titles();
        const int fold = firstBox([](const Diagram::Box& box) { return box.kind == Diagram::Kind::Fold; });
        const std::string key = diagram().boxes[fold].fold;
        const double top = canvas().boxOnScreen(fold).top();
        clickBox(fold);
        const auto frame = static_cast<int>(std::ranges::find(diagram().frames, key, &Diagram::Frame::fold) -
                                            diagram().frames.begin());
        QVERIFY(titles() != atFirst && std::abs(canvas().frameOnScreen(frame).top() - top) <= 2);
        click(*canvas().viewport(), canvas().frameOnScreen(frame).topLeft().toPoint() + QPoint(30, 12));
        COMPARE_TEXT(titles(), atFirst);

        searchFor("mean");
        settle();
        QVERIFY(!diagram().hides(*diagram().graph->find("mean")) &&
                canvas().viewport()->rect().contains(centreOf("mean")));
    }

    void theStripMovesTheCanvasAndShowsWhatItSees() {
        click("keyword_spotter");
        child<QAction>("unfoldAll").trigger();
        settle();
        auto& bars = child<StripBars>();
        const auto atFirst = bars.inView();
        const size_t last = bars.strip().partitions.back().end - 1;
        QVERIFY(atFirst.second < last);
        const QPoint point(qRound(bars.xOf(last)) + 3, 10);
        QTest::mouseMove(&bars, point);
        QTRY_VERIFY(bars.inView().second > last);
        QTest::mouseMove(&canvas());
        QTRY_VERIFY(bars.inView() == atFirst);
        click(bars, point);
        COMPARE_TEXT(browser().selectedNode()->name, "softmax");
        QVERIFY(canvas().viewport()->rect().contains(centreOf("softmax")));
    }

    void theSliderStepsAndNodesGlide() {
        click("keyword_spotter");
        child<QAction>("animate").setChecked(true);
        child<QSlider>("stepSlider").setValue(0);
        QTRY_VERIFY(canvas().isGliding());
        click("playSteps");
        QTRY_VERIFY(diagram().step->name != "import");
    }

    void tablesSortBySizeAndFilterAndCopy() {
        click("keyword_spotter");
        click("fast");
        ResultTable& layers = table("layerTimes");
        constexpr int kCycles = 5;
        layers.sortByColumn(kCycles, Qt::AscendingOrder);
        QCOMPARE(firstCell("layerTimes", layers.rowCount() - 1).data().toString(), layers.text(0, 0));
        child<QLineEdit>("tableFilter").setText("softmax");
        layers.setFocus();
        child<QAction>("copy").trigger();
        const QStringList lines = QGuiApplication::clipboard()->text().split('\n', Qt::SkipEmptyParts);
        QVERIFY(lines.front().startsWith("Layer\tOp\t") && lines.size() > 1);
        QCOMPARE(lines.filter("softmax").size(), lines.size() - 1);
        QVERIFY(layers.model()->headerData(kCycles, Qt::Horizontal, Qt::ToolTipRole).toString().contains("clock"));
    }

    void thePaletteFindsCommandsAndLayers() {
        click("keyword_spotter");
        for (const char* words : {"layer head.0", "u55-128 target", "glossary"}) {
            child<QAction>("palette").trigger();
            auto* field = child<CommandPalette>().findChild<QLineEdit*>();
            QTest::keyClicks(field, words);
            QTest::keyClick(field, Qt::Key_Return);
            QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
            settle();
        }
        COMPARE_TEXT(browser().selectedNode()->name, "conv2d_3");
        COMPARE_TEXT(m_window->document().recipe().target, "ethos-u55-128");
        QVERIFY(child<ManualView>().findChild<QTextBrowser*>()->toPlainText().contains("QDQ cluster"));
    }

    void closingLeadsBackToTheWelcomePage() {
        click("digits");
        searchFor("conv2d");
        child<QAction>("close").trigger();
        settle();
        QVERIFY(!m_window->document().model() && !child<QAction>("export").isEnabled());
        for (const char* name : {"Dark", "foldModules", "foldModules", "resetLayout", "Light"})
            child<QAction>(name).trigger();
        click("gelu_classifier");
        VERIFY_CONTAINS(titles(), "gelu");
    }
};

QTEST_MAIN(TestFirstScreen)
#include "test_first_screen.moc"
