#include "tests/support.h"

#include "engine/diagram/diagram_layout.h"
#include "engine/support/process.h"

#include <random>

using namespace dg;
using namespace dg::layout;
using namespace dg::test;

class TestLayout : public QObject {
    Q_OBJECT

    /// Frames are runs of consecutive boxes, so no path leaves one and comes back.
    static Problem randomProblem(uint32_t seed) {
        std::mt19937 random(seed);
        Problem problem;
        int frame = kNoFrame;
        for (int box = 0; box < 70; ++box) {
            if (const auto dice = random() % 10; dice == 0) {
                problem.frames.push_back({std::exchange(frame, problem.frames.size()), 120});
            } else if (dice < 3 && frame != kNoFrame) {
                frame = problem.frames[frame].parent;
            }
            problem.boxes.push_back({{64.0 * (1 + random() % 4), 20.0 + random() % 40}, frame});
            for (int arrows = box == 0 ? 0 : random() % 3 + (seed % 2); arrows > 0; --arrows)
                problem.arrows.push_back({box - 1 - static_cast<int>(random() % std::min(box, random() % 8 ? 3 : 60)),
                                          box, static_cast<int>(random() % 2)});
        }
        return problem;
    }

    static bool overlap(const Rect& a, const Rect& b) {
        return a.x < b.right() && b.x < a.right() && a.y < b.bottom() && b.y < a.bottom();
    }
    static bool holds(const Rect& outer, const Rect& inner) {
        return outer.x <= inner.x && outer.y <= inner.y && outer.right() >= inner.right() &&
               outer.bottom() >= inner.bottom();
    }

    static void check(const Problem& problem, const Placement& placed) {
        for (size_t box = 0; box < placed.boxes.size(); ++box) {
            const Rect& rect = placed.boxes[box];
            QVERIFY(holds(placed.bounds, rect));
            for (size_t other = 0; other < box; ++other) QVERIFY(!overlap(rect, placed.boxes[other]));
            std::vector<bool> inside(placed.frames.size());
            for (int frame = problem.boxes[box].frame; frame != kNoFrame; frame = problem.frames[frame].parent)
                inside[frame] = true;
            for (size_t frame = 0; frame < inside.size(); ++frame)
                QVERIFY(inside[frame] ? holds(placed.frames[frame], rect) : !overlap(placed.frames[frame], rect));
        }
        for (size_t arrow = 0; arrow < placed.arrows.size(); ++arrow) {
            const Route& route = placed.arrows[arrow];
            const Rect &from = placed.boxes[problem.arrows[arrow].from], &to = placed.boxes[problem.arrows[arrow].to];
            QVERIFY(route.front().y == from.bottom() && route.back().y == to.y && route.back().x > to.x &&
                    route.back().x < to.right());
            for (size_t i = 1; i < route.size(); ++i) {
                const Point a = route[i - 1], b = route[i];
                QVERIFY(b.y >= a.y);
                for (const Rect& rect : placed.boxes)
                    QVERIFY(!overlap({std::min(a.x, b.x), a.y, std::fabs(a.x - b.x), b.y - a.y}, rect));
            }
        }
    }

private slots:
    void nothingOverlapsAndNoArrowCrossesABox() {
        RowSolver solver(program("delegraph-layout"));
        for (uint32_t seed = 0; seed < 25; ++seed) check(randomProblem(seed), place(randomProblem(seed), solver));
        QVERIFY(solver.solvedCount() > 25);
    }

    /// The main path is that of the ops named `main`, which every other path passes by or through.
    void hardShapesStayTidyAndKeepAStraightMainPath_data() {
        QTest::addColumn<std::string>("text");
        std::string dense = "%main0 = input f32[1,1]\n", all = "%main0";
        for (int i = 1; i <= 24; ++i) {
            dense += fmt::format("%cat{0} = cat {1} dim=1\n%main{0} = sum %cat{0} dim=[1] keepdim=true\n", i, all);
            all += fmt::format(" %main{}", i);
        }
        QTest::newRow("DenseNet") << dense + "return %main24";

        std::string unet = "%main0 = input f32[1,8]\n";
        for (int i = 1; i <= 40; ++i)
            unet += i > 20 && i % 5 == 0 ? fmt::format("%main{} = add %main{} %main{}\n", i, i - 1, 41 - i)
                                         : fmt::format("%main{} = tanh %main{}\n", i, i - 1);
        QTest::newRow("U-Net") << unet + "return %main40";

        std::string masked = "%main0 = input f32[1,8]\n%mask = input f32[1,8]\n",
                    interleaved = "%main0 = input f32[1,8]\n";
        for (int i = 1; i <= 12; ++i) {
            masked += fmt::format("%q{0} = tanh %main{1}\n%k{0} = sigmoid %main{1}\n%s{0} = add %q{0} %k{0}\n"
                                  "%m{0} = add %s{0} %mask\n%main{0} = add %m{0} %main{1}\n",
                                  i, i - 1);
            interleaved += fmt::format("%a{0} = tanh %main{1}\n%cpu{0} = sin %a{0}\n%b{0} = sigmoid %main{1}\n"
                                       "%main{0} = add %b{0} %cpu{0}\n",
                                       i, i - 1);
        }
        QTest::newRow("a mask for each layer") << masked + "return %main12";
        QTest::newRow("interleaved partitions") << interleaved + "return %main12";
    }

    void hardShapesStayTidyAndKeepAStraightMainPath() {
        QFETCH(std::string, text);
        constexpr double kWidth = 288;
        RowSolver solver(program("delegraph-layout"));
        const auto compilation = compiled(modelOf(text));
        for (const char* step : {"import", "partition"}) {
            const Diagram diagram = diagramAt(*compilation, step);
            const Problem problem = problemOf(
                diagram, [](const Diagram::Box&) { return Size{kWidth, 40}; },
                [](const std::string&) { return 100.0; });
            const Placement placed = place(problem, solver);
            check(problem, placed);
            std::vector<double> columns;
            for (size_t i = 0; i < diagram.boxes.size(); ++i)
                if (diagram.boxes[i].name.starts_with("main") && !diagram.boxes[i].isPill())
                    columns.push_back(placed.boxes[i].x);
            const auto [left, right] = std::ranges::minmax(columns);
            QVERIFY2(right - left < kWidth / 2, fmt::format("{}: {}", step, right - left).c_str());
        }
    }

    void aFailingOrMissingWorkerStillGivesALayout() {
        for (const char* worker : {"false", "/no/such/program"}) {
            RowSolver solver(worker);
            check(randomProblem(1), place(randomProblem(1), solver));
            QCOMPARE(solver.solvedCount(), 0);
        }
    }

    void repeatedBlocksShareOneRunAndDoNotDrift() {
        Problem chain{.boxes = {{{200, 40}}}};
        for (int box = 1; box <= 3000; ++box) {
            chain.boxes.push_back({{200, 40}});
            chain.arrows.push_back({box - 1, box});
            if (box % 3 == 0) chain.arrows.push_back({box - 3, box});
        }
        RowSolver solver(program("delegraph-layout"));
        QVERIFY(place(chain, solver).bounds.width < 300);
        QCOMPARE(solver.solvedCount(), 1);
    }

    void aChildProcessEndsAtItsDeadlineOrWhenCancelled() {
        using namespace std::chrono_literals;
        QVERIFY(runProcess({"sleep", "600"}, "", 20ms).ending == ProcessResult::Ending::TimedOut);
        COMPARE_TEXT(runProcess({"cat"}, "a; $(b)", 60s).output, "a; $(b)");
        const Job cancelled{[] { return true; }};
        COMPARE_TEXT(errorOf([&] { runProcess({"sleep", "600"}, "", 600s, cancelled); }), "cancelled");
    }
};

QTEST_GUILESS_MAIN(TestLayout)
#include "test_layout.moc"
