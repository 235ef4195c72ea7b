// Takes the bundled course as a learner would, and holds each lesson to what the window shows.
#include "tests/app/window_driver.h"
#include "views/panels/range_picture.h"

#include <QRegularExpression>
#include <QSpinBox>

using namespace dg;
using namespace dg::test;

class TestCourse : public QObject, WindowDriver {
    Q_OBJECT

    Document& document() const { return m_window->document(); }

    static QStringList captured(const char* pattern, const QString& text) {
        QStringList found;
        for (const auto& match : QRegularExpression(pattern).globalMatch(text)) found << match.captured(1);
        return found;
    }

    /// All that the window says, but for the lesson itself.
    QString shownText() const {
        QStringList texts{qt(inspector()), qt(document().browser().steps()[document().browser().stepIndex()]->outcome)};
        for (const QLabel* each : m_window->findChildren<QLabel*>())
            if (each->isVisible() && !child<LessonPanel>().isAncestorOf(each))
                texts << each->text().remove(QRegularExpression("<.*?>"));
        for (const char* card : {"right", "fast", "fits"}) texts << child<QWidget>(card).accessibleDescription();
        for (const ResultTable* each : m_window->findChildren<ResultTable*>())
            for (int row = 0; each->isVisible() && row < each->rowCount(); ++row)
                for (int column = 0; column < each->model()->columnCount(); ++column) texts << each->text(row, column);
        return texts.join('\n').replace(QChar::Nbsp, ' ');
    }

    /// Nodes are cited as code, and what the window shows in bold. Any other number is one of arithmetic's own.
    void verifyCitations(const std::string& markdown, const QString& shown) const {
        const QString text = qt(markdown).simplified();
        for (const QString& node : captured("`(.+?)`", text))
            QVERIFY2(NodeKey::named(node.toStdString(), *document().model()->graph).origin >= 0 ||
                         diagram().graph->find(node.toStdString()),
                     qPrintable(node));
        for (const QString& cited : captured(R"(\*\*(.+?)\*\*)", text))
            QVERIFY2(shown.contains(cited), qPrintable(cited + " is not in\n" + shown));
        const QStringList constants{"4", "6", "8", "16", "32", "127", "128", "255", "256"};
        for (const QString& number : captured(R"((?<![\w.])(?<!\w-)(\d[\d.]*)(?<!\.)(?!\w))",
                                              QString(text).remove(QRegularExpression(R"(\*\*.+?\*\*|`.+?`)"))))
            QVERIFY2(constants.contains(number), qPrintable(number + " is not checked, in: " + text));
    }

    void verifyScene(const LessonScene& scene) const {
        COMPARE_TEXT(diagram().step->name, scene.step);
        QCOMPARE(document().browser().selectedNodes().size(), scene.selection.size());
        for (const Message& message : document().messages())
            QVERIFY2(!message.text.contains("The lesson names"), qPrintable(message.text));
        if (!scene.selection.empty() && canvas().isVisible())
            QVERIFY(canvas().viewport()->rect().contains(centreOf(document().browser().selectedNode()->name)));
    }

    bool isAccepted() const { return label("lessonVerdict") == "Right." || label("lessonVerdict") == "Done."; }
    bool showsAnswer() const { return child<QTextBrowser>("lessonText").toPlainText().contains("The answer"); }

    void choose(const char* list, const QString& text) const {
        child<QComboBox>(list).setCurrentText(text);
        emit child<QComboBox>(list).activated(child<QComboBox>(list).currentIndex());
        emit child<QComboBox>(list).textActivated(text);
        settle();
    }

    void select(const std::string& node) const {
        document().browser().select(NodeKey::named(node, *diagram().graph));
        settle();
    }

    void pin(const std::string& node) const {
        select(node);
        press(Qt::Key_K, Qt::ControlModifier);
    }

    void useRangeUpTo(double end) const {
        auto& picture = child<RangePicture>();
        const auto at = [&](double value) { return QPoint(static_cast<int>(picture.xOf(value)), 30); };
        QTest::mousePress(&picture, Qt::LeftButton, {}, at(picture.range().max));
        QTest::mouseMove(&picture, at(end));
        QTest::mouseRelease(&picture, Qt::LeftButton, {}, at(end));
        click("useRange");
    }

    void cure(const char* name) const {
        child<QAction>(name).trigger();
        settle();
    }

    void tuneAndApply() const {
        COMPARE_TEXT(child<QComboBox>("tuneGoalKind").currentText().toStdString(), "Top-1 falls at most");
        child<QSpinBox>("tuneSeconds").setValue(9999);
        QTest::mouseClick(&child<QPushButton>("startTuning"), Qt::LeftButton);
        const auto& tuning = document().tuner().tuning();
        QVERIFY(QTest::qWaitFor([&] { return tuning && tuning->meetsGoals(); }, 600'000));
        document().cancel();
        QVERIFY(QTest::qWaitFor([&] { return tuning->state != Tuning::State::Running; }, 60'000));
        click("applyTuned");
    }

    /// For each task, by its page's title: an edit that does not do it, and then one that does.
    std::pair<std::function<void()>, std::function<void()>> editsFor(const std::string& title) const {
        using Edit = std::function<void()>;
        const auto choosing = [this](const char* list, const char* text) -> Edit {
            return [=, this] { choose(list, text); };
        };
        const auto pinning = [this](const char* node) -> Edit { return [=, this] { pin(node); }; };
        const auto clicking = [this](const char* button) -> Edit { return [=, this] { click(button); }; };
        const Edit unskip = [this] {
            clickStep("isolate-trailing-ops");
            child<QCheckBox>("skipPass").click();
            settle();
        };
        const std::map<std::string, std::pair<Edit, Edit>> edits{
            {"With no NPU", {choosing("target", "ethos-u55-128"), choosing("target", "cortex-m55")}},
            {"Mend a range", {[this] { useRangeUpTo(0.5); }, [this] { useRangeUpTo(3.1); }}},
            {"Clusters are what is delegated", {choosing("target", "ethos-u55-128"), unskip}},
            {"One partition", {pinning("linear"), clicking("applyRemedy")}},
            {"Where it hurts", {pinning("conv2d"), pinning("conv2d_10")}},
            {"The cure", {[this] { cure("cure:per-channel"); }, [this] { cure("cure:least-error"); }}},
            {"Equalizing", {choosing("option:activations", "int16"), clicking("rightOffer")}},
            {"Make the CPU's part cheap", {pinning("conv2d_1"), choosing("option:cpu_kernels", "cortex-m")}},
            {"A smaller arena", {choosing("target", "imxrt700"), choosing("target", "cortex-m4")}},
            {"Too late for a scale", {pinning("linear"), clicking("applyRemedy")}},
            {"A finer state", {choosing("option:observer", "minmax"), choosing("option:activations", "int16")}},
            {"Let it search", {clicking("rightOffer"), [this] { tuneAndApply(); }}}};
        if (!edits.contains(title)) reject("the test has no edits for the task '{}'", title);
        return edits.at(title);
    }

    void answerWronglyThenRightly(const Lesson::Page& page) const {
        const auto& kind = page.exercise->kind;
        std::function<void()> answerRightly;
        if (const auto* prediction = std::get_if<Prediction>(&kind)) {
            const auto pick = [this](size_t index) { click(fmt::format("lessonChoice{}", index).c_str()); };
            pick((prediction->right + 1) % prediction->choices.size());
            answerRightly = [=] { pick(prediction->right); };
        } else if (const auto* hunt = std::get_if<Hunt>(&kind)) {
            select("linear");
            click("lessonPick");
            answerRightly = [=, this] {
                select(hunt->node);
                click("lessonPick");
            };
        } else {
            const auto edits = editsFor(page.title);
            edits.first();
            QVERIFY(document().recipe() != page.scene.project.recipe);
            answerRightly = [=, this] {
                document().undoStack().undo();
                settle();
                edits.second();
            };
        }
        QVERIFY2(!isAccepted() && !showsAnswer(), page.title.c_str());
        answerRightly();
        QVERIFY2(isAccepted() && showsAnswer(), (page.title + ": " + label("lessonGoals")).c_str());
    }

    void takeExercise(const Lesson::Page& page, const QString& shownBefore) const {
        const Exercise& exercise = *page.exercise;
        QVERIFY2(!isAccepted() && !showsAnswer(), page.title.c_str());
        for (const std::string& hint : exercise.hints) verifyCitations(hint, shownBefore);
        answerWronglyThenRightly(page);
        if (page.task()) {
            child<QPushButton>("lessonSolution").click();
            settle();
            QVERIFY2(isAccepted(), page.title.c_str());
        }
        const auto& text = child<QTextBrowser>("lessonText");
        QVERIFY(text.height() >= text.document()->size().height());
        verifyScene(exercise.answerScene);
        verifyCitations(exercise.answer, shownBefore + shownText());
    }

private slots:
    void init() {
        startAfresh(/*foldsModules=*/true);
        // The lessons quote Delegraph's own estimates.
        document().toolSettings.use = ToolSettings::Use::Skipped;
    }
    void cleanup() { m_window.reset(); }

    void eachLessonCanBeCompleted_data() { addRowsFor("../../resources/lessons", ".md"); }
    void eachLessonCanBeCompleted() {
        QFETCH(std::string, name);
        const Lesson lesson = valueOrThrow(readLesson(sourceFolder() / "resources/lessons" / (name + ".md")));
        QVERIFY(std::ranges::any_of(lesson.pages, [](const Lesson::Page& page) { return page.exercise.has_value(); }));
        click(name.c_str());
        for (const Lesson::Page& page : lesson.pages) {
            VERIFY_CONTAINS(child<QTextBrowser>("lessonText").toPlainText().toStdString(), page.title);
            verifyScene(page.scene);
            verifyCitations(page.markdown, shownText());
            QVERIFY(!m_window->project().hasUnsavedChanges());
            if (page.exercise) takeExercise(page, shownText());
            click("lessonNext");
        }
        QVERIFY(!child<LessonPanel>().isVisible());
        QCOMPARE(child<QPushButton>(name.c_str()).findChildren<QLabel*>().back()->text(), "✓");
    }
};

QTEST_MAIN(TestCourse)
#include "test_course.moc"
