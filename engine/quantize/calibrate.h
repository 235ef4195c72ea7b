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
    /// Zero when the graph could not be run, so that every range is a placeholder.
    size_t samples = 0;
};

/// Values outside a tensor's kept range count as being at its bound.
Statistics calibrate(const Graph& graph, SampleStream& samples, const Job& job = {}, const KeptRanges& kept = {});

} // namespace dg
