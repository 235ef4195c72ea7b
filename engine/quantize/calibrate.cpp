#include "engine/quantize/calibrate.h"

#include "engine/ir/op.h"
#include "engine/simulate/interpreter.h"

#include "engine/quantize/masks.h"
#include "engine/simulate/carried_state.h"

#include <algorithm>
#include <cmath>

namespace dg {
namespace {

Statistics observe(const Graph& graph, const std::set<Value>& maskable, const Tensors& sample, CarriedState* state,
                   const Job& job) {
    Statistics seen{.fingerprints = {fingerprintOf(sample)}};
    const auto record = [&](Value value, const Tensor& tensor) {
        const auto unmasked = maskable.contains(value) ? unmaskedEntries(tensor.values<float>()) : std::nullopt;
        if (unmasked) seen.masked.insert(value);
        seen.histograms.emplace(value, unmasked ? Histogram(*unmasked) : Histogram(tensor.values<float>()));
    };
    const auto watcher = [&](const Node& node, Tensors& results, int) {
        if (state) state->watch(node, results);
        for (int32_t i = 0; i < std::ssize(results) && !node.is(kConstant); ++i)
            if (results[i] && isFloat(results[i].dtype())) record(node.output(i), results[i].to(DType::F32));
    };
    run(graph, sample, watcher, job);
    return seen;
}

} // namespace

Statistics calibrate(const Graph& graph, SampleStream& samples, const Job& job) {
    const std::set<Value> maskable = maskableValues(graph);
    // State that starts at zero shows its range only in later calls.
    const bool isStateful = hasState(graph);
    CarriedState state;
    Statistics statistics;
    while (true) {
        job.report("Calibrating", samples.progress());
        const std::vector<Sample> batch = samples.nextFew(graph);
        if (batch.empty()) return statistics;

        std::vector<Statistics> observed(batch.size());
        forEachCall(isStateful, std::ssize(batch), [&](int64_t i) {
            observed[i] = within(batch[i].name, [&] {
                return observe(graph, maskable, batch[i].inputs, isStateful ? &state : nullptr, job);
            });
        });
        for (Statistics& seen : observed) {
            // The map takes over those that it lacks, without a copy, and leaves the others.
            statistics.histograms.merge(seen.histograms);
            for (const auto& [value, histogram] : seen.histograms) statistics.histograms[value].merge(histogram);
            statistics.masked.merge(seen.masked);
            statistics.fingerprints.merge(seen.fingerprints);
        }
        statistics.samples += batch.size();
    }
}

} // namespace dg
