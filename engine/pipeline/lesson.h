#pragma once

#include "engine/pipeline/recipe.h"

// Lessons: pages of text, each with a recipe and a place to look.
namespace dg {

/// A Markdown file, with the project of the same name beside it. docs/lessons.md has the format.
struct Lesson {
    struct Page {
        std::string title, markdown;
        /// The lesson's project, with this page's entries on top.
        Project project;
        std::string step;
        /// By a node's name, or by that of the imported op that it came from.
        std::vector<std::string> selection;
        bool opensClusters = false, simulates = false;
    };

    std::string title, summary;
    std::vector<Page> pages;
};

Result<Lesson> readLesson(const Path& path);
/// By its extension.
bool isLessonFile(const Path& path);
/// In the order of their names.
std::vector<Path> lessonsIn(const Path& folder);

} // namespace dg
