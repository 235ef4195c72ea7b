#include "tests/support.h"

#include "engine/ir/text_form.h"
#include "engine/kernels/movement.h"
#include "engine/simulate/interpreter.h"
#include "tests/random_graph.h"

using namespace dg;
using namespace dg::test;

/// Compiling runs the verifier after each step, and extracting the partitions fails on a cycle.
class TestRandom : public QObject {
    Q_OBJECT

    /// How many codes one op's simulated result may be from its Q/DQ form's, given the same operands.
    static constexpr int64_t kMostSteps = 2;

    static const Graph& prepared(const Compilation& compilation) {
        return *(*(std::ranges::find_if(compilation.steps,
                                        [](const StepPtr& step) { return step->phase > Phase::Prepare; }) -
                   1))
                    ->state.graph;
    }

    /// Runs the Q/DQ graph, and goes on from the simulated codes wherever there are some.
    static std::pair<int64_t, std::string> worstOp(const Compilation& compilation) {
        const Tensors& inputs = compilation.model->exampleInputs;
        std::map<OriginId, Tensor> simulatedCodes;
        const Tensors outputs =
            run(*compilation.result().graph, inputs, [&](const Node& node, const Tensors& results, int) {
                if (node.sourceTensor.quant && node.sourceTensor)
                    simulatedCodes[node.sourceTensor.origin] =
                        node.sourceTensor.channelsLast ? kernels::permute(results[0], kernels::kToChannelsFirst)
                                                       : results[0];
            });
        const Graph& graph = compilation.partitioning().graph();
        std::vector<Tensors> values(graph.nodes.size());
        std::pair<int64_t, std::string> worst;
        for (size_t i = 0; i < inputs.size(); ++i) values[graph.inputs[i]] = {inputs[i]};
        for (const Node& node : graph.nodes) {
            if (node.is(kInput)) continue;
            Tensors operands;
            for (const Value input : node.inputs)
                operands.push_back(input ? values[input.node][input.index] : Tensor());
            Tensor& result = (values[node.id] = evaluate(node, operands)).front();
            if (!node.op->has(Quantizes) || !simulatedCodes.contains(node.sourceTensor.origin)) continue;
            const Ints expected = result.ints(), actual = simulatedCodes[node.sourceTensor.origin].ints();
            for (size_t i = 0; i < expected.size(); ++i)
                if (const int64_t steps = std::abs(expected[i] - actual.at(i)); steps > worst.first)
                    worst = {steps, node.name};
            result = simulatedCodes[node.sourceTensor.origin].retyped(result.type());
        }
        for (size_t i = 0; i < outputs.size(); ++i)
            if (relativeError({outputs[i]}, {values[graph.outputs[i].node][graph.outputs[i].index]}) > 0.02)
                worst = {INT64_MAX, fmt::format("output {}", i)};
        return worst;
    }

private slots:
    void everyTargetKeepsTheResult_data() {
        QTest::addColumn<uint32_t>("seed");
        const int count =
            qEnvironmentVariableIsSet("DELEGRAPH_SEEDS") ? qEnvironmentVariableIntValue("DELEGRAPH_SEEDS") : 150;
        for (int seed = 0; seed < count; ++seed) QTest::addRow("%d", seed) << static_cast<uint32_t>(seed);
    }

    void everyTargetKeepsTheResult() {
        QFETCH(uint32_t, seed);
        const ModelPtr model = modelOf(randomGraph(seed));
        const Tensors expected = run(*model->graph, model->exampleInputs);
        for (const char* target : {"imxrt700", "ethos-u55-128", "ethos-u85-128", "vgf", "tosa-1.0+fp", "cpu"}) {
            const auto compilation = compiled(model, {.target = target});
            const bool quantizes = compilation->flow.quantization.has_value();
            for (const StepPtr& step : compilation->steps)
                if (step->log.rewrites > 0 && (!quantizes || step->phase == Phase::Prepare))
                    QVERIFY2(relativeError(run(*step->state.graph, model->exampleInputs), expected) < 1e-4,
                             fmt::format("{}: {}", target, step->name).c_str());
            if (!quantizes) continue;
            // Read back from text, each part of a split op is an origin of its own, and so can be compared.
            const auto [steps, node] = worstOp(*compiled(modelOf(toText(prepared(*compilation))), {.target = target}));
            QVERIFY2(steps <= kMostSteps, fmt::format("{}: {} is {} steps off", target, node, steps).c_str());
        }
    }
};

QTEST_GUILESS_MAIN(TestRandom)
#include "test_random.moc"
