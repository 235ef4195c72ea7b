#include "tests/app/window_driver.h"

#include <QRegularExpression>

using namespace dg;
using namespace dg::test;

class TestLessons : public QObject, WindowDriver {
    Q_OBJECT

    static QStringList captured(const char* pattern, const QString& text) {
        QStringList found;
        for (const auto& match : QRegularExpression(pattern).globalMatch(text)) found << match.captured(1);
        return found;
    }

    /// All that the window says, but for the lesson itself.
    std::string shownText() const {
        QStringList texts{qt(inspector())};
        for (const QLabel* each : m_window->findChildren<QLabel*>()) texts << each->text();
        texts << table("blockers").text(0, 2);
        const Document& document = m_window->document();
        return texts.join('\n').toStdString() + "\n" +
               document.browser().steps()[document.browser().stepIndex()]->outcome;
    }

    void click(const char* name) const {
        QTest::mouseClick(&child<QPushButton>(name), Qt::LeftButton);
        settle();
    }

    std::string errorIn(const std::string& text, const char* project = R"({"format": 1, "model": "m.pt2"})") const {
        writeFile(m_data->path() / "own.md", asBytes(text));
        writeFile(m_data->path() / "own.json", asBytes(project));
        return errorOf([&] { valueOrThrow(readLesson(m_data->path() / "own.md")); });
    }

private slots:
    void init() { startAfresh(/*foldsModules=*/true); }
    void cleanup() { m_window.reset(); }

    void eachPageShowsTheNodesAndNumbersThatItCites_data() { addRowsFor("../../resources/lessons", ".md"); }
    /// Nodes are cited as code, and what the window shows is cited in bold.
    void eachPageShowsTheNodesAndNumbersThatItCites() {
        QFETCH(std::string, name);
        const Lesson lesson = valueOrThrow(readLesson(sourceFolder() / "resources/lessons" / (name + ".md")));
        const Document& document = m_window->document();
        click(name.c_str());
        for (const Lesson::Page& page : lesson.pages) {
            VERIFY_CONTAINS(child<QTextBrowser>("lessonText").toPlainText().toStdString(), page.title);
            VERIFY_CONTAINS(page.markdown, "> Try it:");
            COMPARE_TEXT(diagram().step->name, page.step);
            QVERIFY(!page.selection.empty());
            QCOMPARE(document.browser().selectedNodes().size(), page.selection.size());
            QVERIFY(canvas().viewport()->rect().contains(centreOf(document.browser().selectedNode()->name)));

            const QString text = qt(page.markdown).simplified();
            for (const QString& node : captured("`(.+?)`", text))
                QVERIFY2(NodeKey::named(node.toStdString(), *diagram().graph).in(*diagram().graph), qPrintable(node));
            for (const QString& cited : captured(R"(\*\*(.+?)\*\*)", text))
                QVERIFY2(shownText().find(cited.toStdString()) != std::string::npos,
                         qPrintable(cited + "\n" + qt(shownText())));
            QVERIFY(!m_window->project().hasUnsavedChanges());
            click("lessonNext");
        }
        QVERIFY(!child<LessonPanel>().isVisible());
    }

    void goingBackUndoesWhatTheReaderTried() {
        click("3-partitions");
        click("lessonNext");
        press(Qt::Key_K, Qt::ControlModifier);
        QVERIFY(!m_window->document().recipe().cpu.empty());
        click("lessonBack");
        COMPARE_TEXT(label("lessonPlace"), "1 of 4");
        QVERIFY(m_window->document().recipe().cpu.empty());
        answerDialog("open", fixture("models/abs_neg.pt2"));
        QVERIFY(!child<LessonPanel>().isVisible());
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
        VERIFY_CONTAINS(withBlock(R"({"selcet": []})"), "'selcet' is not a key of a page");
        VERIFY_CONTAINS(withBlock(R"({"recipe": {"tagret": "vgf"}})"), "'tagret' is not a key of a recipe");
    }
};

QTEST_MAIN(TestLessons)
#include "test_lessons.moc"
