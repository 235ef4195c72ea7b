#pragma once

#include "views/document/document.h"

#include <QWidget>

class QLabel;
class QPushButton;
class QVBoxLayout;

// What a lesson's page asks the learner to do, and whether it is done.
namespace dg {

class ExerciseBox : public QWidget {
    Q_OBJECT
public:
    /// The page has an exercise, and outlives the box.
    ExerciseBox(Document& document, const Lesson::Page& page);

    /// For a task: call it whenever the document has a new compilation of the page's model.
    void checkTask();
    bool isChecking() const { return m_check.isRunning(); }

signals:
    void solved();
    void hintWanted(int count);
    void answerWanted();

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    void addChoices(const Prediction& prediction);
    void addPickButton(const Hunt& hunt);
    void addHelpButtons();
    void pick(const Hunt& hunt);
    void showGoals();
    void say(const QString& text, bool isRight);

    Document& m_document;
    const Lesson::Page& m_page;
    QVBoxLayout* m_column;
    QLabel *m_goals, *m_verdict;
    QWidget* m_help = nullptr;
    int m_hintsShown = 0;
    bool m_isRight = false;
    std::string m_failure;
    BackgroundResult<TaskCheck> m_check;
};

} // namespace dg
