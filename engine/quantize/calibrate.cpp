#include "engine/quantize/calibrate.h"

#include "engine/quantize/masks.h"
#include "engine/quantize/observe_samples.h"

namespace dg {

Statistics calibrate(const Graph& graph, SampleStream& samples, const Job& job, const KeptRanges& kept) {
    const std::set<Value> maskable = maskableValues(graph);
    const auto record = [&](Statistics& seen, Value value, Tensor& result) {
        Tensor real = result.to(DType::F32);
        const auto unmasked = maskable.contains(value) ? unmaskedEntries(real.values<float>()) : std::nullopt;
        if (unmasked) seen.masked.insert(value);
        // Its views share its scale, so they must not see the discarded values either.
        else if (kept.contains(value))
            result = real = withinKeptRange(real, kept.at(value), graph.producer(value).sourceTensor);
        seen.histograms.emplace(value, unmasked ? Histogram(*unmasked) : Histogram(real.values<float>()));
    };
    Statistics statistics{.isPartial = firstOpaque(graph) != nullptr};
    const auto merge = [&](Statistics& seen, const Sample& sample) {
        // The map takes over those that it lacks, without a copy, and leaves the others.
        statistics.histograms.merge(seen.histograms);
        for (const auto& [value, histogram] : seen.histograms) statistics.histograms[value].merge(histogram);
        statistics.masked.merge(seen.masked);
        statistics.fingerprints.insert(fingerprintOf(sample.inputs));
        ++statistics.samples;
    };
    observeSamples<Statistics>(graph, samples, job, "Calibrating", record, merge);
    return statistics;
}

} // namespace dg
