#pragma once

#include "engine/formats/samples.h"
#include "engine/quantize/histogram.h"
#include "engine/support/job.h"

#include <map>

namespace dg {

/// What each float activation of a graph held, over all samples.
struct Statistics {
    std::map<Value, Histogram> histograms;
    /// Zero when the graph could not be run, so that every range is a placeholder.
    size_t samples = 0;
};

/// Runs one sample on each thread and merges in sample order, so the result does not depend on the thread count.
Statistics calibrate(const Graph& graph, SampleStream& samples, const Job& job = {});

} // namespace dg
