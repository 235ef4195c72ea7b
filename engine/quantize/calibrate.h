#pragma once

#include "engine/data/samples.h"
#include "engine/quantize/kept_ranges.h"
#include "engine/support/job.h"

#include <map>
#include <set>

// Measures each activation's range on the calibration samples.
namespace dg {

/// What each float activation of a graph held, over all samples.
struct Statistics {
    std::map<Value, Histogram> histograms;
    /// The tensors that held masked entries, which their histograms leave out.
    std::set<Value> masked;
    /// Of each sample. How the program does on these says little about others.
    std::set<size_t> fingerprints;
    size_t samples = 0;
    /// The graph has an op that cannot be compiled. What depends on one that cannot be run has no histogram.
    bool isPartial = false;
};

/// Values outside a tensor's kept range count as being at its bound.
Statistics calibrate(const Graph& graph, SampleStream& samples, const Job& job = {}, const KeptRanges& kept = {});

} // namespace dg
