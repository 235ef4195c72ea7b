// The command check: a student's project against a lesson's task, or a lesson against its own solutions.
#include "app/cli/command_support.h"
#include "app/exit_status.h"
#include "engine/support/text.h"

namespace dg::cli {
namespace {

class TaskChecker {
public:
    TaskChecker(const Lesson::Page& page, const Request& request)
        : m_task(*page.task()), m_start(Session::open(page.scene.project.model, page.scene.project.recipe)),
          m_tools(toolSettings(*m_start, request)) {}

    TaskCheck check(const Recipe& recipe) const { return m_start->checkTask(m_task, recipe, m_tools); }

private:
    const Task& m_task;
    SessionPtr m_start;
    ToolSettings m_tools;
};

int checkProject(const Lesson::Page& page, const Request& request) {
    const Project project = valueOrThrow(readProject(request.other));
    const Path model = page.scene.project.model.filename();
    if (!project.model.empty() && project.model.filename() != model)
        reject("the task is about {}, and this project about {}", model.string(), project.model.filename().string());
    const TaskCheck check = TaskChecker(page, request).check(project.recipe);
    print(fmt::format("{}: {}\n{}", printable(page.title), check.isMet() ? "done" : "not done", check.text()));
    return check.isMet() ? kDone : kCheckNotMet;
}

int checkSolutions(const Lesson& lesson, const Request& request) {
    const Lesson::Page* chosen = request.page.empty() ? nullptr : &lesson.pageWithTask(request.page);
    std::vector<std::string> faults;
    size_t tasks = 0;
    for (const Lesson::Page& page : lesson.pages) {
        if (!page.task() || (chosen && &page != chosen)) continue;
        ++tasks;
        const TaskChecker checker(page, request);
        if (checker.check(page.scene.project.recipe).isMet())
            faults.push_back(page.title + ": the task is done before anything is changed");
        const TaskCheck solved = checker.check(page.exercise->answerScene.project.recipe);
        if (!solved.isMet()) faults.push_back(page.title + ": the solution does not do the task");
        print(fmt::format("{}, with its solution:\n{}\n", printable(page.title), solved.text()));
    }
    print(fmt::format("{}, {}\n", counted(lesson.pages.size(), "page"), counted(tasks, "task")));
    tell("check failed", faults);
    return faults.empty() ? kDone : kCheckNotMet;
}

} // namespace

int check(const Request& request) {
    const Lesson lesson = valueOrThrow(readLesson(request.lesson));
    return request.other.empty() ? checkSolutions(lesson, request)
                                 : checkProject(lesson.pageWithTask(request.page), request);
}

} // namespace dg::cli
