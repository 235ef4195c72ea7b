#pragma once

#include "engine/teach/lesson.h"

#include <QStringList>

// How far the user has come in a lesson. It goes by titles, so it outlasts a move of the file, or a new page.
namespace dg {

class LessonProgress {
public:
    /// The lesson must outlive it.
    explicit LessonProgress(const Lesson& lesson);

    bool isDone(int page) const;
    void markDone(int page);
    int doneCount() const;
    /// The first page that is not done, or the very first once all are.
    int pageToOpen() const;

private:
    const Lesson& m_lesson;
    QString m_key;
    QStringList m_done;
};

} // namespace dg
