#include "tests/support.h"

#include "engine/ir/text_form.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"

#include <set>

using namespace dg;
using namespace dg::test;

class TestIr : public QObject {
    Q_OBJECT
private slots:
    void everyStepPrintsAndParses() {
        const auto compilation = compiled(openModel(example("gelu_classifier")));
        for (const StepPtr& step : compilation->steps) {
            const std::string text = toText(*step->state.graph);
            COMPARE_TEXT(toText(parseGraph(text)), text);
        }
    }

    void oddNamesAndOpaqueNodesSurviveTheTextForm() {
        const std::string text = "%\"a \\22b\\22\\0a\" = input f32[2,-1]\n"
                                 "%y = opaque %\"a \\22b\\22\\0a\" op=\"acme.f\" why=\"no\" -> f32[2], i64[2]\n"
                                 "return %y:1 %y\n";
        const Graph graph = parseGraph(text);
        COMPARE_TEXT(graph.nodes[0].name, "a \"b\"\n");
        COMPARE_TEXT(toText(graph), text);
    }

    void parseErrorsNameTheLineAndCause() {
        const auto errorIn = [](const std::string& line) {
            return errorOf([&] { parseGraph("%x = input f32[2,3]\n" + line + "\nreturn %y"); });
        };
        COMPARE_TEXT(errorIn("%y = relu %z"), "line 2: %z is not defined");
        COMPARE_TEXT(errorIn("%y = frobnicate %x"), "line 2: 'frobnicate' is not a known op");
        COMPARE_TEXT(errorIn("%y = view_copy %x size=[4]"), "line 2: f32[2,3] cannot be viewed as [4]");
        COMPARE_TEXT(errorIn("%y = view_copy %x"), "line 2: attribute 'size' is missing");
        COMPARE_TEXT(errorIn("%y = relu %x slope=1"), "line 2: attribute 'slope' is not known");
        COMPARE_TEXT(errorIn("%y = relu %x -> f32[6]"), "line 2: the op gives f32[2,3], not f32[6]");
        VERIFY_CONTAINS(errorIn("%y = expand_copy %x size=[4000000000,2,3]"), "more than 4294967296 elements");
    }

    void verifierFindsEachKindOfDamage() {
        const auto errorAfter = [](void (*damage)(Graph&)) {
            Graph graph = parseGraph("%x = input f32[2]\n%a = relu %x\n%b = tanh %a\nreturn %b");
            damage(graph);
            return errorOf([&] { verify(graph); });
        };
        COMPARE_TEXT(errorAfter([](Graph&) {}), "");
        COMPARE_TEXT(errorAfter([](Graph& g) { g.nodes[1].inputs = {{2, 0}}; }),
                     "a: it uses a value that is not defined before it");
        COMPARE_TEXT(errorAfter([](Graph& g) { g.nodes[2].outputs[0].shape = {3}; }),
                     "b: its type is f32[3], but its op gives f32[2]");
        COMPARE_TEXT(errorAfter([](Graph& g) { g.nodes[2].name = "a"; }), "a: two nodes have this name");
        VERIFY_CONTAINS(errorAfter([](Graph& g) { g.outputs = {{2, 1}}; }), "not defined");
    }

    void newNodesAreNamedAfterTheirOrigin() {
        PassContext context;
        const GraphPtr graph = passes::decompose().run(share(parseGraph(R"(%x = input f32[2,3,4]
                                                                           %w = constant f32[5,4] noise 1
                                                                           %fc = linear %x %w
                                                                           return %fc)")),
                                                       context);
        for (const char* name : {"fc/view_copy#0", "fc/permute_copy#0", "fc/mm#0", "fc/view_copy#1"}) {
            QVERIFY2(graph->find(name), name);
            COMPARE_TEXT(graph->origin(graph->find(name)->origins.at(0)).name, "fc");
        }
    }

    void theOnlyNodeLeftOfAnOriginTakesItsName() {
        const auto compilation = compiled(fixtureModel("linear_relu"));
        QVERIFY(compilation->step("decompose")->state.graph->find("linear/addmm#0"));
        QVERIFY(compilation->partitioning().graph().find("linear")->is(edge::kAddmm));
    }

    void aChangeToAttributesLeavesTheirCopiesAlone() {
        Attrs first{{"dim", 1}}, second = first;
        const Attrs third = first;
        first.set("dim", 2);
        second.set("keepdim", true);
        QCOMPARE((Ints{first.integer("dim"), second.integer("dim"), third.integer("dim")}), (Ints{2, 1, 1}));
        QVERIFY(second.flag("keepdim") && !first.has("keepdim") && !third.has("keepdim"));
    }

    void opNamesAreUnique() {
        std::set<std::string_view> names;
        for (const OpDef* op : allOps()) QVERIFY2(names.insert(op->name).second, op->name.data());
    }

    void shortFloatsRoundToNearestEven() {
        const auto through = [](DType dtype, double value) { return Tensor::of({dtype, {}}, {value}).doubles()[0]; };
        QCOMPARE(through(DType::F16, 2049), 2048);
        QCOMPARE(through(DType::F16, 2051), 2052);
        QCOMPARE(through(DType::F16, 65519), 65504);
        QVERIFY(std::isinf(through(DType::F16, 65520)));
        QCOMPARE(through(DType::F16, -0x1.8p-24) * 0x1p24, -2);
        QCOMPARE(through(DType::BF16, 257), 256);
        QCOMPARE(through(DType::BF16, 259), 260);
    }
};

QTEST_GUILESS_MAIN(TestIr)
#include "test_ir.moc"
