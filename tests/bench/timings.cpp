// Delegraph's side of ./dev bench. Each command prints its figures on one line: seconds, then any others.
#include "app/desktop/main_window.h"
#include "engine/cost/deployment.h"
#include "engine/simulate/interpreter.h"
#include "tests/bench/peak.h"

#include <QApplication>
#include <QElapsedTimer>
#include <QScrollBar>
#include <QTimer>
#include <sys/resource.h>

using namespace dg;

namespace {

using Numbers = std::vector<double>;

double secondsOf(const std::function<void()>& work) {
    QElapsedTimer timer;
    timer.start();
    work();
    return static_cast<double>(timer.nsecsElapsed()) / 1e9;
}

double medianSecondsOf(int count, const std::function<void(int)>& work) {
    Numbers seconds;
    for (int i = 0; i < count; ++i) seconds.push_back(secondsOf([&] { work(i); }));
    std::ranges::sort(seconds);
    return seconds[seconds.size() / 2];
}

double peakMegabytes() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<double>(usage.ru_maxrss) * 1024 / 1e6;
}

void waitUntil(const std::function<bool()>& done) {
    while (!done()) QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
}

/// The real window, at 1366x768.
struct Window {
    Window() {
        QObject::connect(&document, &Document::announced, [](const Message& message) {
            if (message.kind == Message::Kind::Error) qFatal("%s", qPrintable(message.text));
        });
        window.resize(1366, 768);
        window.show();
        QCoreApplication::processEvents();
    }

    void settle() const {
        waitUntil([this] { return window.isSettled(); });
    }

    void openAndSettle(const Path& file, const Recipe& recipe) {
        document.open(file, recipe);
        settle();
    }

    void drawWhen(const std::function<bool(const Diagram&)>& wanted) {
        waitUntil([&] { return canvas.scene() && wanted(canvas.scene()->diagram()); });
        window.repaint();
    }

    MainWindow window;
    Document& document = window.document();
    Canvas& canvas = *window.findChild<Canvas*>();
};

Numbers inference(const Path& file, const Recipe&) {
    const ModelPtr model = Session::open(file, {})->model();
    const Tensors inputs = defaultInputs(*model);
    const Executable executable(*model->graph);
    return {medianSecondsOf(41, [&](int) { run(executable, inputs); })};
}

/// A few inferences for each line that it reads, so that a peer can take turns with it.
Numbers takingTurns(const Path& file, const Recipe&) {
    const ModelPtr model = Session::open(file, {})->model();
    const Tensors inputs = defaultInputs(*model);
    const Executable executable(*model->graph);
    while (std::getchar() != EOF) {
        fmt::print("{}\n", medianSecondsOf(15, [&](int) { run(executable, inputs); }));
        std::fflush(stdout);
    }
    return {};
}

/// What an export adds to a compilation, to see that it is right.
Numbers checking(const Path& file, const Recipe& recipe) {
    const SessionPtr session = Session::open(file, recipe);
    session->compilation();
    return {secondsOf([&] { session->rightness(); })};
}

/// For each sample: what an evaluation takes, and what the float model, the Q/DQ graph and the program take alone.
Numbers evaluating(const Path& file, const Recipe& recipe) {
    const SessionPtr session = Session::open(file, recipe);
    const Compilation& compilation = *session->compilation();
    const Tensors inputs = defaultInputs(*compilation.model);
    double inferences = 0;
    for (const GraphPtr& graph :
         {compilation.model->graph, compilation.upTo(Phase::Quantize).state.graph, compilation.result().graph}) {
        const Executable executable(*graph);
        inferences += medianSecondsOf(41, [&](int) { run(executable, inputs); });
    }
    size_t samples = 0;
    const double seconds = secondsOf([&] { samples = session->evaluate().samples; });
    return {seconds / static_cast<double>(samples), inferences};
}

Numbers firstDrawing(const Path& file, const Recipe& recipe) {
    Window shown;
    return {secondsOf([&] {
                shown.document.open(file, recipe);
                shown.drawWhen([](const Diagram&) { return true; });
            }),
            peakMegabytes()};
}

/// The slower of a pin and an option. Neither has been compiled before.
Numbers retuning(const Path& file, const Recipe& plain) {
    Window shown;
    shown.openAndSettle(file, plain);
    Recipe pinned = plain, withOption = plain;
    pinned.cpu = {"conv2d_20"};
    withOption.options = {{plain.target == "imxrt700" ? "allow_no_op_partitions" : "int_to_float_casts", "true"}};
    double slowest = 0;
    for (const Recipe& recipe : {pinned, plain, withOption}) {
        const StepPtr before = shown.canvas.scene()->diagram().step;
        slowest = std::max(slowest, secondsOf([&] {
                               shown.document.setRecipe(recipe, {});
                               shown.drawWhen([&](const Diagram& diagram) { return diagram.step != before; });
                           }));
        shown.settle();
    }
    return {slowest};
}

/// The slowest of unfolding the largest fold three times over, and folding each again.
Numbers folding(const Path& file, const Recipe& recipe) {
    Window shown;
    shown.openAndSettle(file, recipe);
    StepBrowser& browser = shown.document.browser();
    double slowest = 0;
    std::vector<std::string> keys;
    for (int turn = 0; turn < 6; ++turn) {
        const ScenePtr scene = shown.canvas.scene();
        const Diagram& diagram = scene->diagram();
        slowest = std::max(slowest, secondsOf([&] {
                               if (turn < 3) {
                                   const auto largest = std::ranges::max_element(diagram.boxes, {}, &Diagram::Box::ops);
                                   keys.push_back(largest->fold);
                                   browser.unfold(diagram, static_cast<int>(largest - diagram.boxes.begin()));
                               } else {
                                   const auto frame =
                                       std::ranges::find(diagram.frames, keys[5 - turn], &Diagram::Frame::fold);
                                   browser.fold(diagram, static_cast<int>(frame - diagram.frames.begin()));
                               }
                               shown.drawWhen([&](const Diagram& drawn) { return &drawn != &diagram; });
                           }));
        shown.settle();
    }
    return {slowest};
}

/// What the estimate of time and memory adds to each retune.
Numbers estimating(const Path& file, const Recipe& recipe) {
    const CompilationPtr compilation = Session::open(file, recipe)->compilation();
    return {secondsOf([&] { profileOf(*compilation, deploymentOf(*compilation)); })};
}

Numbers loadCompileAndLayOut(const Path& file, const Recipe& recipe) {
    const Path worker = (QCoreApplication::applicationDirPath() + "/delegraph-layout").toStdString();
    SessionPtr session;
    ScenePtr scene;
    return {secondsOf([&] {
                session = Session::open(file, recipe, {worker});
                const auto diagram = std::make_shared<const Diagram>(session->diagramAt(kPartitionStep));
                scene = std::make_shared<const Scene>(diagram, SceneStyle(QFont()), *session, Job());
            }),
            peakMegabytes()};
}

/// A frame while panning at 100%, while panning at 20%, and of the full overview.
Numbers frames(const Path& file, const Recipe& recipe) {
    Window shown;
    shown.document.worksAhead = false;
    shown.openAndSettle(file, recipe);
    shown.window.findChild<QAction*>("unfoldAll")->trigger();
    shown.settle();
    QScrollBar& bar = *shown.canvas.verticalScrollBar();
    const auto pan = [&](int frame) {
        bar.setValue(bar.maximum() / 2 + frame * 37);
        shown.canvas.viewport()->repaint();
        QCoreApplication::processEvents();
    };
    Numbers figures{medianSecondsOf(61, pan)};
    shown.canvas.zoomBy(0.2);
    figures.push_back(medianSecondsOf(61, pan));
    shown.canvas.fitAll();
    figures.push_back(medianSecondsOf(21, pan));
    return figures;
}

/// In seconds.
double longestStallIn(const std::function<void()>& work) {
    QElapsedTimer sinceTick;
    int64_t longest = 0;
    QTimer tick;
    tick.setTimerType(Qt::PreciseTimer);
    QObject::connect(&tick, &QTimer::timeout, [&] { longest = std::max<int64_t>(longest, sinceTick.restart()); });
    tick.start(1);
    sinceTick.start();
    work();
    const QDeadlineTimer lastPaint(200);
    waitUntil([&] { return lastPaint.hasExpired(); });
    return static_cast<double>(longest) / 1000;
}

Numbers longestStall(const Path& file, const Recipe& recipe) {
    Window shown;
    return {longestStallIn([&] {
        shown.openAndSettle(file, recipe);
        shown.document.runs().simulate({});
        shown.settle();
    })};
}

/// With the plot on show, a point applied halfway, and the search then cancelled.
Numbers tuningStall(const Path& file, const Recipe& recipe) {
    Window shown;
    shown.openAndSettle(file, recipe);
    shown.window.findChild<QAction*>("tune")->trigger();
    TuningRun& tuner = shown.document.tuner();
    const auto searchFor = [&](std::chrono::seconds time) {
        const QDeadlineTimer end(time);
        waitUntil([&] { return (end.hasExpired() && tuner.tuning()) || !tuner.job().isRunning(); });
    };
    return {longestStallIn([&] {
        tuner.start({.goal = {.minSqnrDb = 20}, .seconds = 600});
        searchFor(std::chrono::seconds(20));
        tuner.apply(tuner.tuning()->best());
        searchFor(std::chrono::seconds(20));
        tuner.job().cancel();
        shown.settle();
    })};
}

} // namespace

int main(int argc, char** argv) {
    const std::map<std::string, Numbers (*)(const Path&, const Recipe&)> commands = {
        {"inference", inference}, {"evaluate", evaluating},        {"check", checking}, {"open", firstDrawing},
        {"retune", retuning},     {"scale", loadCompileAndLayOut}, {"frames", frames},  {"stall", longestStall},
        {"turns", takingTurns},   {"estimate", estimating},        {"fold", folding},   {"tune", tuningStall}};
    if (argc == 2 && argv[1] == std::string_view("peak")) {
        for (const double rate : kernelRates()) fmt::print("{} ", rate);
        return 0;
    }
    if (argc < 3 || !commands.contains(argv[1]))
        qFatal("usage: delegraph-timings COMMAND FILE [TARGET [SAMPLES]], or peak");
    Recipe recipe;
    if (argc > 3) recipe.target = argv[3];
    if (argc > 4) recipe.calibration = argv[4];
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    for (const double figure : commands.at(argv[1])(argv[2], recipe)) fmt::print("{} ", figure);
}
