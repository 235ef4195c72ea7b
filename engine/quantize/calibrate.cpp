#include "engine/quantize/calibrate.h"

#include "engine/ir/op.h"
#include "engine/simulate/interpreter.h"
#include "engine/support/parallel.h"

#include <algorithm>
#include <cmath>

namespace dg {
namespace {

using Histograms = std::map<Value, Histogram>;

Histograms observe(const Graph& graph, const Tensors& sample, const Job& job) {
    Histograms histograms;
    const auto watcher = [&](const Node& node, const Tensors& results, int) {
        for (int32_t i = 0; i < std::ssize(results) && !node.is(kConstant); ++i)
            if (results[i] && isFloat(results[i].dtype()))
                histograms.emplace(node.output(i), Histogram(results[i].to(DType::F32).values<float>()));
    };
    run(graph, sample, watcher, job);
    return histograms;
}

} // namespace

Statistics calibrate(const Graph& graph, SampleStream& samples, const Job& job) {
    Statistics statistics;
    while (true) {
        job.report("Calibrating", samples.progress());
        const std::vector<Sample> batch = samples.nextFew();
        if (batch.empty()) return statistics;

        std::vector<Histograms> observed(batch.size());
        parallelFor(std::ssize(batch), [&](int64_t i) {
            observed[i] = within(batch[i].name, [&] { return observe(graph, batch[i].inputs, job); });
        });
        for (Histograms& histograms : observed) {
            // The map takes over those that it lacks, without a copy, and leaves the others.
            statistics.histograms.merge(histograms);
            for (const auto& [value, histogram] : histograms) statistics.histograms[value].merge(histogram);
        }
        statistics.samples += batch.size();
    }
}

} // namespace dg
