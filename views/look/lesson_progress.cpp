#include "views/look/lesson_progress.h"

#include "views/look/preferences.h"

namespace dg {

LessonProgress::LessonProgress(const Lesson& lesson)
    : m_lesson(lesson), m_key("lessons/" + QByteArray::fromStdString(lesson.title).toPercentEncoding(" ")),
      m_done(preferences().value(m_key).toStringList()) {}

bool LessonProgress::isDone(int page) const {
    return m_done.contains(QString::fromStdString(m_lesson.pages[page].title));
}

void LessonProgress::markDone(int page) {
    if (isDone(page)) return;
    m_done << QString::fromStdString(m_lesson.pages[page].title);
    preferences().setValue(m_key, m_done);
}

int LessonProgress::doneCount() const {
    int count = 0;
    for (int page = 0; page < std::ssize(m_lesson.pages); ++page) count += isDone(page) ? 1 : 0;
    return count;
}

int LessonProgress::pageToOpen() const {
    for (int page = 0; page < std::ssize(m_lesson.pages); ++page)
        if (!isDone(page)) return page;
    return 0;
}

} // namespace dg
