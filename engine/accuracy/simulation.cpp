#include "engine/accuracy/simulation.h"
#include "engine/accuracy/rightness.h"
#include "engine/accuracy/scale_warnings.h"
#include "engine/accuracy/trace.h"

namespace dg {

Simulation simulate(const Compilation& compilation, const Tensors& inputs, const SimulationSettings& settings,
                    const Job& job) {
    const Graph& model = *compilation.model->graph;
    job.report("Running the float model", 0);
    const Trace expected(compilation.steps.front()->state, inputs, Trace::Keeps::Layers, job);

    job.report("Simulating", 0.5);
    Simulation simulation;
    const auto keep = [&](const Node& node, const Tensors& results, int partition) {
        if (partition >= 0 && !node.is(kConstant))
            simulation.tensors.push_back({fmt::format("partition_{}/{}", partition, node.name), results.front()});
    };
    const Trace found(compilation.result(), inputs, Trace::Keeps::Layers, job,
                      settings.keepsTensors ? Watcher(keep) : nullptr);

    Tensors inFloat, inProgram;
    for (size_t i = 0; i < found.outputs.size(); ++i) {
        inFloat.push_back(expected.outputs[i].stored);
        inProgram.push_back(found.outputs[i].real());
        simulation.outputs.push_back(found.outputs[i].stored);
        simulation.outputSqnrDb.push_back(ErrorSums::ofOutput(inFloat[i], inProgram[i]).sqnrDb());
    }
    RightnessCheck check(compilation, settings.goal);
    check.add(inputs, inFloat, inProgram);
    simulation.right = check.answer(job);
    for (const auto& [origin, held] : found.layers)
        if (expected.layers.contains(origin))
            simulation.layers.push_back(
                {model.origin(origin).name, origin,
                 sqnr(referenceFor(compilation, expected.layers.at(origin), held), held.real())});
    for (size_t i = 0; i < inputs.size(); ++i) {
        const Node& input = model.node(model.inputs[i]);
        const auto held = found.layers.find(input.sourceTensor.origin);
        if (held == found.layers.end() || !held->second.sourceTensor.quant) continue;
        const Quant& quant = *held->second.sourceTensor.quant;
        const double share = static_cast<double>(clippedCount(inputs[i].to(DType::F32).values<float>(), quant)) /
                             static_cast<double>(inputs[i].count());
        if (const auto message = clippingMessage(share, quant, /*isInput=*/true))
            simulation.warnings.push_back(
                Warning::at(input, Warning::Kind::Clipped, fmt::format("{}: {}", input.name, *message)));
    }
    return simulation;
}

Simulation simulateSequence(const Compilation& compilation, const Path& samples, const AccuracyGoal& goal,
                            const std::function<void(const Tensors&)>& onOutputs, const Job& job) {
    const Accuracy accuracy =
        evaluate(compilation, {.path = samples, .images = compilation.recipe.images}, job, goal, onOutputs);
    Simulation simulation{.outputs = accuracy.firstOutputs, .right = accuracy.right, .drift = accuracy.drift};
    for (const ThreeWayError& output : accuracy.outputs) simulation.outputSqnrDb.push_back(output.total.sqnrDb());
    for (const LayerAccuracy& layer : accuracy.layers)
        simulation.layers.push_back({layer.node, layer.origin, layer.total.sqnrDb()});
    std::ranges::copy_if(accuracy.warnings, std::back_inserter(simulation.warnings), [](const Warning& warning) {
        return warning.kind == Warning::Kind::Clipped || warning.kind == Warning::Kind::Data;
    });
    return simulation;
}

} // namespace dg
