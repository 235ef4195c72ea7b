#include "views/panels/lesson_panel.h"

#include "views/look/lesson_progress.h"
#include "views/look/style.h"
#include "views/look/theme.h"
#include "views/panels/exercise_box.h"
#include "views/panels/labels.h"

#include <QPushButton>
#include <QScrollArea>
#include <QScrollBar>
#include <QTextBlock>
#include <QTextBrowser>
#include <QVBoxLayout>

namespace dg {
namespace {

/// A quote is what the reader is asked to do, so it stands out.
void setOutLesson(QTextDocument& text, const QColor& accent) {
    for (QTextBlock block = text.begin(); block.isValid(); block = block.next()) {
        QTextCursor cursor(block);
        QTextBlockFormat format = block.blockFormat();
        format.setBottomMargin(9);
        if (format.hasProperty(QTextFormat::BlockQuoteLevel)) {
            format.setLeftMargin(0);
            format.setRightMargin(0);
            QTextCharFormat asked;
            asked.setForeground(accent);
            cursor.movePosition(QTextCursor::EndOfBlock, QTextCursor::KeepAnchor);
            cursor.mergeCharFormat(asked);
        }
        cursor.setBlockFormat(format);
    }
}

} // namespace

/// As tall as its text, so that the exercise follows directly, and the two scroll together.
class LessonText : public QTextBrowser {
public:
    LessonText() { setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff); }
    void fitHeight() { setFixedHeight(qCeil(document()->size().height())); }

protected:
    void resizeEvent(QResizeEvent* event) override {
        QTextBrowser::resizeEvent(event);
        fitHeight();
    }
};

LessonPanel::LessonPanel(Document& document)
    : m_document(document), m_scenes(document), m_title(helpLabel({})), m_place(helpLabel({})), m_text(new LessonText),
      m_scroll(new QScrollArea), m_back(new QPushButton(tr("Back"))), m_next(new QPushButton) {
    m_text->setObjectName("lessonText");
    m_text->setAccessibleName(tr("Lesson"));
    m_text->setFrameShape(QFrame::NoFrame);
    m_text->setOpenLinks(false);
    m_place->setObjectName("lessonPlace");
    m_place->setIndent(4);
    m_title->setIndent(4);
    m_back->setObjectName("lessonBack");
    m_back->setShortcut(tr("Alt+Left"));
    m_next->setObjectName("lessonNext");
    auto* sheet = new QWidget;
    auto* column = new QVBoxLayout(sheet);
    column->setContentsMargins({});
    column->addWidget(m_text);
    column->addStretch();
    m_scroll->setWidget(sheet);
    m_scroll->setWidgetResizable(true);
    m_scroll->setFrameShape(QFrame::NoFrame);
    m_scroll->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    auto *top = new QHBoxLayout, *bottom = new QHBoxLayout;
    top->addWidget(m_title, 1);
    bottom->addWidget(m_place, 1);
    bottom->addWidget(m_back);
    bottom->addWidget(m_next);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(6, 4, 6, 6);
    layout->setSpacing(4);
    layout->addLayout(top);
    layout->addWidget(m_scroll, 1);
    layout->addLayout(bottom);

    connect(&m_scenes, &SceneSetter::left, this, &LessonPanel::end);
    connect(&m_scenes, &SceneSetter::panelsWanted, this, &LessonPanel::panelsWanted);
    // A hint or the answer comes at the end.
    connect(m_scroll->verticalScrollBar(), &QScrollBar::rangeChanged, this, [this](int, int end) {
        if (m_hintsShown > 0 || m_showsAnswer) m_scroll->verticalScrollBar()->setValue(end);
    });
    connect(m_back, &QPushButton::clicked, this, [this] { showPage(m_pageIndex - 1); });
    connect(m_next, &QPushButton::clicked, this, &LessonPanel::goOn);
    connect(&document, &Document::compilationChanged, this, [this] {
        if (m_exercise && m_scenes.hasModel()) m_exercise->checkTask();
    });
}

LessonPanel::~LessonPanel() = default;

bool LessonPanel::isSettled() const { return !m_exercise || !m_exercise->isChecking(); }

void LessonPanel::start(Lesson lesson) {
    m_exercise.reset();
    m_lesson = std::move(lesson);
    m_title->setText(qt(m_lesson.title));
    emit activeChanged(m_isActive = true);
    showPage(LessonProgress(m_lesson).pageToOpen());
}

void LessonPanel::end() {
    m_scenes.stop();
    m_exercise.reset();
    emit activeChanged(m_isActive = false);
}

void LessonPanel::goOn() {
    if (!page().exercise) markDone();
    if (m_pageIndex + 1 < std::ssize(m_lesson.pages)) return showPage(m_pageIndex + 1);
    end();
    emit finished();
}

void LessonPanel::showPage(int index) {
    m_pageIndex = index;
    m_hintsShown = 0;
    m_showsAnswer = false;
    m_exercise.reset();
    m_scroll->verticalScrollBar()->setValue(0);
    m_scenes.start(page().scene);
    if (const Task* task = page().task()) emit accuracyGoalSet(task->accuracy);
    if (page().exercise) addExercise();
    showText();
    showPlace();
}

void LessonPanel::addExercise() {
    m_exercise = std::make_unique<ExerciseBox>(m_document, page());
    qobject_cast<QVBoxLayout*>(m_scroll->widget()->layout())->insertWidget(1, m_exercise.get());
    connect(m_exercise.get(), &ExerciseBox::hintWanted, this, [this](int count) {
        m_hintsShown = count;
        showText();
    });
    const auto showAnswersScene = [this] { m_scenes.changeTo(page().exercise->answerScene, tr("Show the Answer")); };
    connect(m_exercise.get(), &ExerciseBox::answerWanted, this, [=, this] {
        showAnswersScene();
        showAnswer();
    });
    connect(m_exercise.get(), &ExerciseBox::solved, this, [=, this] {
        markDone();
        // The learner's own way to do a task stays.
        if (!page().task()) showAnswersScene();
        showAnswer();
    });
    if (m_scenes.hasModel()) m_exercise->checkTask();
}

void LessonPanel::markDone() {
    LessonProgress(m_lesson).markDone(m_pageIndex);
    emit progressChanged();
}

void LessonPanel::showAnswer() {
    m_showsAnswer = true;
    showText();
    showPlace();
}

void LessonPanel::showText() {
    QString markdown = qt("### " + page().title + "\n" + page().markdown);
    const auto append = [&](const QString& heading, const std::string& text) {
        markdown += "\n#### " + heading + "\n" + qt(text);
    };
    for (int hint = 0; hint < m_hintsShown; ++hint) append(tr("Hint %1").arg(hint + 1), page().exercise->hints[hint]);
    if (m_showsAnswer && !page().exercise->answer.empty()) append(tr("The answer"), page().exercise->answer);
    m_text->document()->setMarkdown(markdown, {QTextDocument::MarkdownDialectGitHub, QTextDocument::MarkdownNoHTML});
    setOutLesson(*m_text->document(), Theme(palette()).selection);
    m_text->fitHeight();
}

void LessonPanel::showPlace() {
    const auto count = static_cast<int>(m_lesson.pages.size());
    const bool isDone = LessonProgress(m_lesson).isDone(m_pageIndex), isOpen = page().exercise && !m_showsAnswer;
    m_place->setText(tr("%1 of %2").arg(m_pageIndex + 1).arg(count) + (isDone ? " ✓" : ""));
    m_back->setEnabled(m_pageIndex > 0);
    m_next->setText(m_pageIndex + 1 == count ? tr("Finish") : isOpen && !isDone ? tr("Skip") : tr("Next"));
    m_next->setShortcut(tr("Alt+Right"));
    setPrimary(*m_next, !isOpen);
}

} // namespace dg
