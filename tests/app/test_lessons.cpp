#include "tests/app/window_driver.h"

#include "tests/app/shell.h"
#include "views/panels/manual_view.h"
#include "views/panels/window_picture.h"

#include <QSpinBox>

using namespace dg;
using namespace dg::test;

class TestLessons : public QObject, WindowDriver {
    Q_OBJECT

    std::string errorIn(const std::string& text, const char* project = R"({"format": 1, "model": "m.pt2"})") const {
        writeFile(m_data->path() / "own.md", asBytes(text));
        writeFile(m_data->path() / "own.json", asBytes(project));
        return errorOf([&] { valueOrThrow(readLesson(m_data->path() / "own.md")); });
    }

private slots:
    void init() { startAfresh(/*foldsModules=*/true); }
    void cleanup() { m_window.reset(); }

    void goingBackUndoesWhatTheReaderTried() {
        click("05-partitions");
        press(Qt::Key_K, Qt::ControlModifier);
        QVERIFY(!m_window->document().recipe().cpu.empty());
        click("lessonNext");
        click("lessonBack");
        COMPARE_TEXT(label("lessonPlace"), "1 of 4 ✓");
        QVERIFY(m_window->document().recipe().cpu.empty());
        answerDialog("open", fixture("models/abs_neg.pt2"));
        QVERIFY(!child<LessonPanel>().isVisible());
    }

    void progressOutlastsTheWindowAndASkippedPageIsNotDone() {
        click("05-partitions");
        for (int page = 0; page < 2; ++page) click("lessonNext");
        click("lessonSolution");
        COMPARE_TEXT(label("lessonVerdict"), "Done.");
        startWindow();
        COMPARE_TEXT(child<QPushButton>("05-partitions").findChildren<QLabel*>().back()->text().toStdString(),
                     "2 of 4");
        click("05-partitions");
        COMPARE_TEXT(label("lessonPlace"), "2 of 4");
    }

    void hintsComeOneByOneAndAnotherTargetIsNoSolution() {
        click("05-partitions");
        for (int page = 0; page < 2; ++page) click("lessonNext");
        const auto text = [&] { return child<QTextBrowser>("lessonText").toPlainText(); };
        QVERIFY(!text().contains("Problems tab"));
        click("lessonHint");
        QVERIFY(text().contains("Problems tab") && !text().contains("Apply the remedy"));
        QTest::keyClicks(&child<QComboBox>("target"), "ethos-u55-128");
        settle();
        QCOMPARE(m_window->document().findings()->placement.partitions, 1);
        VERIFY_CONTAINS(label("lessonGoals"), "Keep target");
        COMPARE_TEXT(label("lessonVerdict"), "");
    }

    void aReasonLinksToItsRule() {
        click("05-partitions");
        auto& details = child<QTextBrowser>("inspector");
        QVERIFY(details.toHtml().contains("href=\"rule:unsupported-op\""));
        emit details.anchorClicked(QUrl("rule:unsupported-op"));
        const auto& manual = *child<ManualView>().findChild<QTextBrowser*>();
        QCOMPARE(manual.source().fragment(), "unsupported-op");
        QVERIFY(manual.toPlainText().contains("The target has no such operator"));
    }

    void theWindowOfAConvolutionFollowsTheMouseAndTheKeys() {
        click("03-integers");
        auto& picture = child<WindowPicture>();
        const auto& worked = m_window->document().browser().workedElement();
        QTest::mouseClick(&picture, Qt::LeftButton, {}, picture.resultRect().topLeft().toPoint() + QPoint(3, 3));
        settle();
        QTest::keyClick(&picture, Qt::Key_Right);
        settle();
        child<QSpinBox>("resultChannel").setValue(5);
        settle();
        QCOMPARE(worked->window->position, Ints({0, 0, 1, 5}));
        QCOMPARE(worked->code, worked->simulated);
        const auto isPadding = [](const WorkedWindow::Tap& tap) { return !tap.code; };
        QCOMPARE(std::ranges::count_if(worked->window->taps.at(0), isPadding), 3);
        VERIFY_CONTAINS(label("elementWorking"), fmt::format(";{}", worked->window->sumOf(0)));
    }

    void aStudentsProjectIsCheckedOnTheLessonsOwnFiles() {
        const auto checked = [&](const std::string& entries, const char* page = "--page 3") {
            writeFile(m_data->path() / "mine.json", asBytes(R"({"format": 1, "model": "C:/work/fashion.pt2",
                "calibration": "x/fashion_calibration.npz", "evaluation": "x/fashion_test.npz", )" +
                                                            entries + "}"));
            return shell(m_data->path(),
                         fmt::format("delegraph-cli check '{}' mine.json {}",
                                     absolute(sourceFolder() / "resources/lessons/05-partitions.md").string(), page));
        };
        const ShellOutcome solved = checked(R"("remedies": ["all"], "options": {"observer": "histogram"})");
        QVERIFY2(solved.status == 0, solved.output.c_str());
        QCOMPARE(checked(R"("remedies": [])").status, 3);
        VERIFY_CONTAINS(checked(R"("cpu": ["module:"], "remedies": ["all"], "stop_at": ["conv2d"])").output,
                        "Keep stop_at: no");
        VERIFY_CONTAINS(checked(R"("target": "vgf", "options": {"activations": "int16"})").output,
                        "Keep target, activations: no");
        VERIFY_CONTAINS(checked(R"("remedies": [])", "").output, "3 (One partition), 4 (Where it hurts)");
    }

    void aTeacherLearnsThatASolutionDoesNotWork() {
        errorIn(R"(# T
## P
```lesson
{"task": {"min_partitions": 2}, "answer": {"recipe": {"cpu": ["softmax"]}}}
```)",
                recipeText({}, m_data->path(), example("keyword_spotter")).c_str());
        const ShellOutcome outcome = shell(m_data->path(), "delegraph-cli check own.md");
        QCOMPARE(outcome.status, 3);
        VERIFY_CONTAINS(outcome.output, "P: the solution does not do the task");
    }

    void aPageWithNoExerciseKeepsItsHeadingsAndBoxes() {
        const std::string text = "- [x] done\n### Answer\n42\n";
        COMPARE_TEXT(parseLesson("# T\n## P\n" + text, {.model = "m.pt2"}, {}).pages[0].markdown, text);
        const Lesson asking = parseLesson(
            "# T\r\n## P\r\n```lesson\r\n{\"predict\": true}\r\n```\r\n* [ ] a\r\n  b\r\n* [X] c\r\n### ANSWER\r\nwhy",
            {.model = "m.pt2"}, {});
        const auto& prediction = std::get<Prediction>(asking.pages[0].exercise->kind);
        COMPARE_TEXT(
            fmt::format("{} {} {}", join(prediction.choices, "|"), prediction.right, asking.pages[0].exercise->answer),
            "a b|c 1 why\n");
    }

    void aTeachersLessonOpensAsItWasSaved() {
        const std::string project = recipeText({}, m_data->path(), example("keyword_spotter"));
        COMPARE_TEXT(
            errorIn("\xEF\xBB\xBF# Mine\r\n## Only <b>\r\n```lesson \r\n{\"select\": [\"add\", \"gone\"]}\r\n```\r\n"
                    "<i>text</i>\r\n```\r\n## code\r\n```",
                    project.c_str()),
            "");
        answerDialog("openLesson", m_data->path() / "own.md");
        COMPARE_TEXT(label("lessonPlace"), "1 of 1");
        VERIFY_CONTAINS(child<QTextBrowser>("lessonText").toPlainText().toStdString(), "<i>text</i>");
        VERIFY_CONTAINS(m_window->document().messages().back().text.toStdString(), "names a node gone");

        VERIFY_CONTAINS(inspector(), "second operand");
        const int64_t element = m_window->document().browser().workedElement()->element;
        emit child<QTextBrowser>("inspector").anchorClicked(QUrl(QString("element:%1").arg(element + 1)));
        settle();
        QCOMPARE(m_window->document().browser().workedElement()->element, element + 1);
    }

    void aBadLessonNamesItsFault() {
        const auto withBlock = [&](const std::string& json) {
            return errorIn("# T\n## P\n```lesson\n" + json + "\n```\n");
        };
        VERIFY_CONTAINS(errorIn("Just text"), "needs a # title");
        VERIFY_CONTAINS(errorIn("# T\n## P\n```lesson\n{}"), "does not end");
        VERIFY_CONTAINS(errorIn("# T\n## P\n", R"({"format": 1})"), "names no model");
        VERIFY_CONTAINS(errorIn(std::string("#\0 \0T\0", 6)), "UTF-8");
        VERIFY_CONTAINS(withBlock(R"({"select": "add"})"), "P: 'select' cannot be \"add\"");
        VERIFY_CONTAINS(withBlock(R"({"predict": true})"), "P: a prediction needs choices");
        VERIFY_CONTAINS(withBlock(R"({"task": {}})"), "the task has no goal");
        VERIFY_CONTAINS(withBlock(R"({"task": {"max_cpu_ops": -1}})"), "must be a whole number");
        VERIFY_CONTAINS(withBlock(R"({"task": {"max_ms": 1}})"), "needs its solution");
        VERIFY_CONTAINS(withBlock(R"({"find": "a", "predict": true})"), "only one of");
        VERIFY_CONTAINS(withBlock(R"({"answer": {}})"), "'answer' needs one of");
        VERIFY_CONTAINS(withBlock(R"({"selcet": []})"), "'selcet' is not a key of a page");
        VERIFY_CONTAINS(withBlock(R"({"recipe": {"tagret": "vgf"}})"), "'tagret' is not a key of a recipe");
    }
};

QTEST_MAIN(TestLessons)
#include "test_lessons.moc"
