#include "engine/teach/lesson.h"

#include "engine/pipeline/compilation.h"
#include "engine/support/limits.h"
#include "engine/support/text.h"
#include "engine/teach/page_settings.h"

#include <sstream>

namespace dg {
namespace {

constexpr std::string_view kFence = "```", kByteOrderMark = "\xEF\xBB\xBF", kEmptyBox = "[ ] ", kTickedBox = "[x] ";

std::vector<std::string> linesOf(std::string_view text) {
    if (std::ssize(text) > limits::kSettingsBytes) reject("a lesson may be at most {} bytes", limits::kSettingsBytes);
    if (text.find('\0') != std::string_view::npos)
        reject("this is not text in UTF-8. Save the lesson in that encoding");
    if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
    std::vector<std::string> lines;
    std::istringstream stream{std::string(text)};
    for (std::string line; std::getline(stream, line);) lines.push_back(line.erase(line.find_last_not_of(" \t\r") + 1));
    return lines;
}

/// A list of boxes to tick, of which one is ticked.
Prediction takeChoices(std::string& markdown) {
    Prediction prediction;
    size_t ticked = 0;
    bool inCode = false, inChoice = false;
    for (const std::string& line : linesOf(std::exchange(markdown, {}))) {
        inCode ^= line.starts_with(kFence);
        const bool isItem = !inCode && (line.starts_with("- ") || line.starts_with("* "));
        const std::string box = isItem ? lowercase(line.substr(2, kEmptyBox.size())) : "";
        if (box == kTickedBox) std::tie(prediction.right, ticked) = std::pair(prediction.choices.size(), ticked + 1);
        const bool isChoice = box == kTickedBox || box == kEmptyBox;
        inChoice = isChoice || (inChoice && line.starts_with(' '));
        if (isChoice) prediction.choices.push_back(line.substr(2 + box.size()));
        else if (inChoice) prediction.choices.back() += line.substr(line.find_first_not_of(' ') - 1);
        else markdown += line + "\n";
    }
    if (prediction.choices.size() < 2 || ticked != 1)
        reject("a prediction needs choices that start with '- [ ]', and one right one that starts with '- [x]'");
    if (std::ssize(prediction.choices) > limits::kLessonChoices)
        reject("a prediction may have at most {} choices", limits::kLessonChoices);
    return prediction;
}

/// Moves what the learner must not see at first out of the page's text.
void takeExercise(Lesson::Page& page) {
    Exercise& exercise = *page.exercise;
    std::string* part = &page.markdown;
    bool inCode = false;
    for (const std::string& line : linesOf(std::exchange(page.markdown, {}))) {
        inCode ^= line.starts_with(kFence);
        const std::string heading = inCode ? "" : lowercase(line);
        if (heading.starts_with("### hint")) part = &exercise.hints.emplace_back();
        else if (heading.starts_with("### answer") || heading.starts_with("### solution")) part = &exercise.answer;
        else *part += line + "\n";
    }
    if (std::holds_alternative<Prediction>(exercise.kind)) exercise.kind = takeChoices(page.markdown);
}

} // namespace

Lesson parseLesson(std::string_view text, const Project& project, const Path& folder) {
    Lesson lesson;
    std::optional<std::string> settings;
    bool inCode = false;
    for (const std::string& line : linesOf(text)) {
        if (settings && line != kFence) {
            *settings += line + "\n";
        } else if (settings) {
            if (lesson.pages.empty()) reject("a lesson block must follow a page's ## heading");
            Lesson::Page& page = lesson.pages.back();
            within(page.title, [&] { readPageSettings(*std::exchange(settings, std::nullopt), folder, page); });
        } else if (!inCode && line == "```lesson") {
            settings.emplace();
        } else if (!inCode && line.starts_with("## ")) {
            if (std::ssize(lesson.pages) == limits::kLessonPages)
                reject("a lesson may have at most {} pages", limits::kLessonPages);
            lesson.pages.push_back({.title = line.substr(3), .scene = {project, std::string(kPartitionStep)}});
        } else if (!lesson.pages.empty()) {
            inCode ^= line.starts_with(kFence);
            lesson.pages.back().markdown += line + "\n";
        } else if (line.starts_with("# ")) {
            lesson.title = line.substr(2);
        } else if (!line.empty()) {
            lesson.summary += (lesson.summary.empty() ? "" : " ") + line;
        }
    }
    if (settings) reject("a lesson block does not end with {}", kFence);
    if (lesson.title.empty() || lesson.pages.empty())
        reject("a lesson needs a # title, and a ## heading for each page");
    for (Lesson::Page& page : lesson.pages) {
        if (page.scene.project.model.empty()) reject("{}: the lesson's recipe names no model", page.title);
        if (page.exercise) within(page.title, [&] { takeExercise(page); });
    }
    return lesson;
}

const Lesson::Page& Lesson::pageWithTask(const std::string& page) const {
    std::vector<const Page*> found;
    std::vector<std::string> tasks;
    for (size_t number = 1; const Page& each : pages) {
        const bool isMeant = page.empty() || page == std::to_string(number) || page == each.title;
        if (each.task() && isMeant) found.push_back(&each);
        if (each.task()) tasks.push_back(fmt::format("{} ({})", number, each.title));
        ++number;
    }
    if (tasks.empty()) rejectUsage("the lesson has no task");
    if (found.size() != 1) rejectUsage("give --page for one of the lesson's tasks: {}", join(tasks, ", "));
    return *found.front();
}

Result<Lesson> readLesson(const Path& path) {
    return attempt([&] {
        return within(path.string(), [&] {
            const Bytes text = readFile(path, limits::kSettingsBytes + 1);
            const Project project = within("a lesson needs a project of the same name", [&] {
                return valueOrThrow(readProject(Path(path).replace_extension(".json")));
            });
            return parseLesson(asText(text), project, path.parent_path());
        });
    });
}

bool isLessonFile(const Path& path) { return lowercase(path.extension().string()) == ".md"; }

std::vector<Path> lessonsIn(const Path& folder) {
    std::vector<Path> files;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(folder, ignored))
        if (isLessonFile(entry.path())) files.push_back(entry.path());
    std::ranges::sort(files);
    return files;
}

} // namespace dg
