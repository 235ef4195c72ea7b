#pragma once

#include "views/document/scene_setter.h"

#include <QWidget>

class QLabel;
class QPushButton;
class QScrollArea;

// Shows a lesson page by page, with each page's exercise.
namespace dg {

class ExerciseBox;
class LessonText;

class LessonPanel : public QWidget {
    Q_OBJECT
public:
    explicit LessonPanel(Document& document);
    ~LessonPanel() override;

    /// At the first page that the user has not done.
    void start(Lesson lesson);
    bool isActive() const { return m_isActive; }
    bool isSettled() const;

signals:
    void activeChanged(bool isActive);
    void panelsWanted(const dg::LessonScene& scene);
    void accuracyGoalSet(const dg::AccuracyGoal& goal);
    void progressChanged();
    /// The user has turned the last page.
    void finished();

private:
    const Lesson::Page& page() const { return m_lesson.pages[m_pageIndex]; }
    void showPage(int index);
    void addExercise();
    void showText();
    void showPlace();
    void showAnswer();
    void markDone();
    void goOn();
    void end();

    Document& m_document;
    SceneSetter m_scenes;
    Lesson m_lesson;
    int m_pageIndex = 0, m_hintsShown = 0;
    bool m_isActive = false, m_showsAnswer = false;
    QLabel *m_title, *m_place;
    LessonText* m_text;
    QScrollArea* m_scroll;
    /// Null on a page that is only to be read.
    std::unique_ptr<ExerciseBox> m_exercise;
    QPushButton *m_back, *m_next;
};

} // namespace dg
