#include "tests/support.h"

#include "engine/diagram/diagram_layout.h"
#include "engine/diagram/strip.h"
#include "engine/session/session.h"
#include "tests/random_graph.h"

using namespace dg;
using namespace dg::test;

class TestFolds : public QObject {
    Q_OBJECT

    static layout::Placement placed(const Diagram& diagram, const Path& worker) {
        layout::RowSolver solver(worker);
        const auto sizeOf = [](const Diagram::Box&) { return layout::Size{100, 40}; };
        return layout::place(layout::problemOf(diagram, sizeOf, [](const std::string&) { return 50.0; }), solver);
    }

    /// Boxes come in running order, so a fold that a path left and came back to would show as an arrow upwards.
    static void verifyFolded(const Diagram& diagram) {
        for (const Diagram::Arrow& arrow : diagram.arrows) QVERIFY(arrow.from < arrow.to);
        int ops = 0;
        for (const Node& node : diagram.graph->nodes) ops += isCompute(node) && diagram.hides(node) ? 1 : 0;
        for (const Diagram::Box& box : diagram.boxes) ops -= box.ops;
        QCOMPARE(ops, 0);
        QCOMPARE(runningOrder(diagram.whole()).size(), diagram.whole().boxes.size());
    }

private slots:
    void eachStepOfRandomGraphsFoldsAndUnfolds() {
        for (uint32_t seed = 0; seed < 25; ++seed) {
            const CompilationPtr compilation =
                compiled(modelOf(randomGraph(seed)), {.target = seed % 2 ? "imxrt700" : "ethos-u55-128"});
            for (const StepPtr& step : compilation->steps) {
                Folding folding{.expandAll = seed % 3 == 0, .rows = 4.0 + seed % 5};
                for (int depth = 0; depth < 3; ++depth) {
                    const Diagram diagram = diagramOf(step, folding);
                    verifyFolded(diagram);
                    for (const Diagram::Box& box : diagram.boxes) folding.opened[box.fold] = true;
                }
                folding.unfoldsAll = true;
                const Diagram open = diagramOf(step, folding);
                QCOMPARE(open.boxes.size(), open.whole().boxes.size());
            }
        }
    }

    void likeBlocksAreOneBox() {
        std::string text = "%y0 = input f32[1,8]\n";
        for (int i = 0; i < 40; ++i) text += fmt::format("%y{} = {} %y{}\n", i + 1, i % 2 ? "neg" : "tanh", i);
        Graph graph = *modelOf(text + "return %y40")->graph;
        Origins origins;
        for (Node& node : graph.nodes) {
            node.origins = {static_cast<OriginId>(origins.size())};
            origins.push_back({.name = node.name, .module = fmt::format("blocks.{}", (node.id - 1) / 4)});
        }
        graph.origins = shared(std::move(origins));
        const StepPtr step = importStep(shared(Model{.graph = share(std::move(graph))}));
        const Diagram diagram = diagramOf(step, {.rows = 7});
        QCOMPARE(diagram.boxes.size(), 3);
        COMPARE_TEXT(diagram.boxes[1].title + ": " + diagram.boxes[1].detail, "blocks: 10 like blocks · 40 ops");

        const Diagram revealing = diagramOf(step, {.rows = 7, .revealed = {{"y6"}}});
        COMPARE_TEXT(join(revealing.frames, " ", [](const Diagram::Frame& frame) { return frame.title; }),
                     "blocks blocks.1");
    }

    void theStripHasEachLayerOnItsSide() {
        const SessionPtr session = Session::open(example("gelu_classifier"), {});
        const Diagram diagram = session->diagramAt(kPartitionStep);
        const Profile profile = session->profile({});
        const Strip strip = stripOf(diagram, figuresOf(diagram, &profile, nullptr), Measure::Time);
        QCOMPARE(strip.partitions.size(), 2);
        for (size_t index = 0; const Strip::Bar& bar : strip.bars) {
            QCOMPARE(bar.isOnNpu, std::ranges::any_of(strip.partitions, [&](const Strip::Partition& each) {
                         return each.first <= index && index < each.end;
                     }));
            QCOMPARE(bar.reason.empty(), bar.key.name != "gelu");
            ++index;
        }
        QVERIFY(!stripOf(diagram, figuresOf(diagram, &profile, nullptr), Measure::Error).isKnown);
    }

    void aLayoutWithoutGraphvizSaysSo() {
        const Diagram diagram = diagramAt(*compiled(openModel(example("keyword_spotter"))), kPartitionStep);
        COMPARE_TEXT(placed(diagram, program("delegraph-layout")).caveat, "");
        VERIFY_CONTAINS(placed(diagram, "absent").caveat, "delegraph-layout is missing");
    }
};

QTEST_GUILESS_MAIN(TestFolds)
#include "test_folds.moc"
