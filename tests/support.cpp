#include "tests/support.h"

#include "engine/data/samples.h"
#include "engine/ir/text_form.h"
#include "engine/ops/registry.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/text.h"

#include <set>

namespace dg::test {
namespace {

Tensors noiseFor(const Graph& graph) {
    Tensors inputs;
    for (const NodeId input : graph.inputs) {
        const Type& type = graph.node(input).type();
        Floats values = Tensor::noise({DType::F32, type.shape}, input).doubles();
        for (double& value : values) value *= isFloat(type.dtype) ? 1 : 30;
        inputs.push_back(Tensor::of(type, values));
    }
    return inputs;
}

} // namespace

Path sourceFolder() { return qEnvironmentVariable("DELEGRAPH_SOURCE", ".").toStdString(); }
Path fixture(const std::string& relative) { return sourceFolder() / "tests/fixtures" / relative; }
Path example(const std::string& name) { return sourceFolder() / "resources/examples" / (name + ".pt2"); }
Path program(const std::string& name) { return Path(QCoreApplication::applicationDirPath().toStdString()) / name; }

void addRowsFor(const std::string& folder, const std::string& extension, const std::string& prefix) {
    QTest::addColumn<std::string>("name");
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(fixture(folder)))
        if (entry.path().extension() == extension && entry.path().stem().string().starts_with(prefix))
            names.insert(entry.path().stem());
    QVERIFY(!names.empty());
    for (const std::string& name : names) QTest::newRow(name.c_str()) << name;
}

ModelPtr openModel(const Path& path, const std::string& method) { return openModule(path)->model(method); }

ModulePtr moduleOf(const ModelPtr& model) {
    return std::make_shared<const Module>(model->path, Names(),
                                          [model](const std::string&, const InputShapes&) { return *model; });
}

ModelPtr modelOf(std::string_view text) {
    const GraphPtr graph = share(parseGraph(text));
    return std::make_shared<const Model>(Model{.graph = graph, .exampleInputs = noiseFor(*graph)});
}

ModelPtr fixtureModel(const std::string& name) { return openModel(fixture("models/" + name + ".pt2")); }
CompilationPtr compiled(const ModelPtr& model, const Recipe& recipe, const CompileSettings& settings) {
    StepCache cache;
    return compile(*moduleOf(model), recipe, cache, {}, settings);
}
Simulation simulated(const Compilation& compilation) {
    return simulate(compilation, defaultInputs(*compilation.model));
}

std::string errorOf(const std::function<void()>& work) {
    const auto result = attempt([&] { work(); });
    return result ? "" : result.error().what();
}

double relativeError(const Tensors& actual, const Tensors& expected) {
    if (actual.size() != expected.size()) return INFINITY;
    double worst = 0;
    for (size_t i = 0; i < actual.size(); ++i) {
        if (actual[i].shape() != expected[i].shape()) return INFINITY;
        const Floats a = actual[i].doubles(), b = expected[i].doubles();
        double difference = 0, magnitude = 1e-30;
        for (size_t k = 0; k < a.size(); ++k) {
            if (!std::isfinite(a[k]) || !std::isfinite(b[k])) {
                if (a[k] != b[k]) return INFINITY;
                continue;
            }
            difference = std::max(difference, std::fabs(a[k] - b[k]));
            magnitude = std::max(magnitude, std::fabs(b[k]));
        }
        worst = std::max(worst, difference / magnitude);
    }
    return worst;
}

std::string opsOf(const Graph& graph) {
    Names names;
    for (const Node& node : graph.nodes) {
        if (isQdq(node)) names.emplace_back(node.op->has(Quantizes) ? "Q" : "DQ");
        else if (isCompute(node)) names.emplace_back(node.shortOpName());
    }
    return join(names, " ");
}

const Graph& bodyOf(const Compilation& compilation, int partition) {
    const Node* call = compilation.result().graph->find(fmt::format("partition#{}", partition));
    if (!call) reject("there is no partition {}", partition);
    return *call->attrs.graph("body");
}

std::string brokenRules(const Compilation& compilation, const std::string& name) {
    const Node* node = compilation.partitioning().graph().find(name);
    if (!node) reject("there is no node {}", name);
    return join(compilation.partitioning().refusals[node->id], " ",
                [](const Refusal& refusal) { return refusal.rule; });
}

void expectRewrite(const Pass& pass, std::string_view before, std::string_view after) {
    const GraphPtr source = share(parseGraph(before));
    PassContext context;
    const GraphPtr result = pass.run(source, context);
    verify(*result);
    COMPARE_TEXT(toText(*result, TextStyle::Canonical), toText(parseGraph(after), TextStyle::Canonical));
    QVERIFY(relativeError(run(*result, noiseFor(*source)), run(*source, noiseFor(*source))) < 1e-5);
}

void expectDecline(const Pass& pass, std::string_view text, const std::string& reason) {
    const GraphPtr source = share(parseGraph(text));
    PassContext context;
    QVERIFY(pass.run(source, context) == source);
    QCOMPARE(context.log.nearMisses.size(), 1);
    VERIFY_CONTAINS(context.log.nearMisses[0].reason, reason);
}

} // namespace dg::test
