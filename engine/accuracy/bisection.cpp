#include "engine/accuracy/bisection.h"
#include "engine/accuracy/error_sums.h"
#include "engine/accuracy/trace.h"

#include <algorithm>

namespace dg {
namespace {

constexpr double kFloatToleranceDb = 60, kShortFloatToleranceDb = 25, kTwiceTheNoiseDb = 6;
/// A model that brings its own scales has no float form to measure its noise against.
constexpr double kOwnScalesToleranceDb = 15;

double worstOutputDb(const Trace& expected, const Trace& found) {
    double worst = kExactDb;
    for (size_t i = 0; i < found.outputs.size(); ++i)
        worst = std::min(worst, sqnr(expected.outputs[i].real(), found.outputs[i].real()));
    return worst;
}

OriginId firstChanged(const Trace& before, const Trace& after, double toleranceDb) {
    for (const auto& [origin, held] : after.layers)
        if (before.layers.contains(origin) &&
            sqnr(before.layers.at(origin).unequalized(), held.unequalized()) < toleranceDb)
            return origin;
    return -1;
}

double firstToleranceFor(const Graph& model) {
    if (std::ranges::any_of(model.nodes, isQdq)) return kOwnScalesToleranceDb;
    const auto isShort = [](const Node& node) {
        return !node.outputs.empty() && (node.type().dtype == DType::F16 || node.type().dtype == DType::BF16);
    };
    return std::ranges::any_of(model.nodes, isShort) ? kShortFloatToleranceDb : kFloatToleranceDb;
}

} // namespace

const StepEffect* Bisection::culprit() const {
    const auto found = std::ranges::find_if(steps, &StepEffect::isBeyondTolerance);
    return found == steps.end() ? nullptr : &*found;
}

Bisection bisect(const Compilation& compilation, const DataSet& data, std::optional<double> toleranceDb,
                 const Job& job) {
    const Sample sample = SampleStream(*compilation.model, {.path = data.path, .images = data.images}).next().value();
    const Graph& model = *compilation.model->graph;
    const Trace inFloat(compilation.steps.front()->state, sample.inputs, Trace::Keeps::Layers, job);
    Bisection result{sample.name};
    Trace before = inFloat;
    double usualDb = firstToleranceFor(model);
    for (size_t i = 1; i < compilation.steps.size(); ++i) {
        const Step& step = *compilation.steps[i];
        if (step.state.graph == compilation.steps[i - 1]->state.graph) continue;
        job.report("Running each step", static_cast<double>(i) / static_cast<double>(compilation.steps.size()));
        Trace after = within(step.name, [&] { return Trace(step.state, sample.inputs, Trace::Keeps::Layers, job); });
        StepEffect effect{step.name, worstOutputDb(before, after), worstOutputDb(inFloat, after), toleranceDb};
        if (step.phase == Phase::Quantize) usualDb = std::min(usualDb, effect.againstStepBeforeDb - kTwiceTheNoiseDb);
        else if (!toleranceDb) effect.toleranceDb = usualDb;
        if (effect.isBeyondTolerance() && !result.culprit())
            result.origin = firstChanged(before, after, *effect.toleranceDb);
        result.steps.push_back(effect);
        before = std::move(after);
    }
    if (result.origin >= 0) result.node = model.origin(result.origin).name;
    return result;
}

} // namespace dg
