#include "app/desktop/main_window.h"
#include "app/recipe_flags.h"
#include "app/signals.h"

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <QApplication>
#include <QBuffer>
#include <QTimer>

using namespace dg;

namespace {

int screenshotWhenSettled(MainWindow& window, const Path& path) {
    int status = kDone;
    QObject::connect(&window.document(), &Document::announced, [&](const Message& message) {
        if (message.kind == Message::Kind::Error) status = reportError(Error(message.text.toStdString()));
    });
    QTimer poll;
    QObject::connect(&poll, &QTimer::timeout, [&] {
        if (window.isSettled()) QApplication::exit();
    });
    poll.start(10);
    QApplication::exec();

    QApplication::processEvents();
    QBuffer png;
    window.grab().save(&png, "PNG");
    const auto saved = attempt([&] { writeFile(path, asBytes({png.data().data(), static_cast<size_t>(png.size())})); });
    return saved ? status : reportError(saved.error());
}

} // namespace

int main(int argc, char** argv) {
    endCleanlyOnSignals();
    CLI::App arguments("Shows what a PyTorch model does on a small NPU.", "delegraph");
    RecipeFlags flags;
    std::string file, recipeFile, screenshot;
    arguments.add_option("FILE", file, "A .pt2, .pte, .tflite, .tosa or .vgf file, a project, or a lesson");
    arguments.add_option("RECIPE", recipeFile, "A saved recipe; the same as --recipe");
    arguments.add_option("--screenshot", screenshot, "Wait until all is drawn, save the window and exit")
        ->type_name("OUT.png");
    const std::map<std::string, Appearance> appearances{{"light", Appearance::Light}, {"dark", Appearance::Dark}};
    std::string appearance;
    std::pair<int, int> size;
    arguments.add_option("--appearance", appearance, "In place of the usual one")->check(CLI::IsMember(appearances));
    arguments.add_option("--size", size, "Of the window, in pixels")
        ->delimiter('x')
        ->check(CLI::Range(300, 10'000))
        ->type_name("1366x768");
    flags.addTo(arguments);
    if (const auto status = parseArguments(arguments, argc, argv)) return *status;
    if (!recipeFile.empty()) flags.file = recipeFile;
    const Result<Project> project = flags.project(file);
    if (!project) return reportError(project.error());

    if (!qEnvironmentVariableIsSet("DISPLAY") && !qEnvironmentVariableIsSet("WAYLAND_DISPLAY") &&
        !qEnvironmentVariableIsSet("QT_QPA_PLATFORM")) {
        if (screenshot.empty())
            return reportError(Error("there is no display to open a window on. Use --screenshot, or delegraph-cli"));
        qputenv("QT_QPA_PLATFORM", "offscreen");
    }
    int programOnly = 1;
    const QApplication application(programOnly, argv);
    // Qt adopts the user's locale, which would make the C library misread "0.5".
    std::setlocale(LC_NUMERIC, "C");
    QApplication::setDesktopFileName("delegraph");
    QApplication::setApplicationVersion(DELEGRAPH_VERSION);
    MainWindow window;
    if (screenshot.empty()) window.restoreLayout();
    if (!appearance.empty()) window.setAppearance(appearances.at(appearance));
    if (size.first > 0) window.resize(size.first, size.second);
    window.show();
    if (file.empty()) window.document().setRecipe(project->recipe, {});
    else if (isLessonFile(file)) QTimer::singleShot(0, &window, [&] { window.openLesson(file); });
    else if (!screenshot.empty()) window.document().open(project->model, project->recipe);
    else window.project().open(*project, isProjectFile(file) ? file : "");
    return screenshot.empty() ? QApplication::exec() : screenshotWhenSettled(window, screenshot);
}
