#pragma once

#include "engine/teach/task.h"

#include <variant>

// Lessons: pages of text, each with a recipe, a place to look, and perhaps something to do.
namespace dg {

/// What the window shows beside a page.
struct LessonScene {
    /// The lesson's project, with the page's entries on top.
    Project project;
    std::string step;
    /// By a node's name, or by that of the imported op that it came from.
    std::vector<std::string> selection = {};
    /// Tabs to bring forward, by their titles.
    std::vector<std::string> tabs = {};
    bool opensClusters = false, simulates = false;
};

/// A choice to make before the answer is shown.
struct Prediction {
    std::vector<std::string> choices;
    size_t right = 0;
};

/// A layer to pick out in the graph.
struct Hunt {
    std::string node;
};

struct Exercise {
    std::variant<Prediction, Hunt, Task> kind;
    /// These two are Markdown.
    std::vector<std::string> hints = {};
    std::string answer = {};
    /// For a task, its recipe is the solution.
    LessonScene answerScene = {};
};

/// A Markdown file, with the project of the same name beside it. docs/lessons.md has the format.
struct Lesson {
    struct Page {
        std::string title, markdown;
        LessonScene scene;
        std::optional<Exercise> exercise = std::nullopt;

        /// Null unless that is its exercise.
        const Task* task() const { return exercise ? std::get_if<Task>(&exercise->kind) : nullptr; }
    };

    /// `page` is a number from 1 or a title, and may be empty if the lesson has only one task.
    const Page& pageWithTask(const std::string& page) const;

    std::string title, summary;
    std::vector<Page> pages;
};

Result<Lesson> readLesson(const Path& path);
/// Paths in the text start at `folder`.
Lesson parseLesson(std::string_view text, const Project& project, const Path& folder);
/// By its extension.
bool isLessonFile(const Path& path);
/// In the order of their names.
std::vector<Path> lessonsIn(const Path& folder);

} // namespace dg
