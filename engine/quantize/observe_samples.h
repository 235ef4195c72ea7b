#pragma once

#include "engine/data/samples.h"
#include "engine/ir/op.h"
#include "engine/simulate/carried_state.h"
#include "engine/simulate/interpreter.h"

// Runs a float graph on samples, to measure its activations.
namespace dg {

/// Calls `record(seen, value, tensor)` for each float activation, which it may replace, with a `Seen` for each sample.
/// The samples run side by side, but `merge(seen, sample)` gets them in order, so the thread count changes nothing. For
/// a model with state they are consecutive calls, since state that starts at zero shows its range only later.
template <class Seen, class Record, class Merge>
void observeSamples(const Graph& graph, SampleStream& samples, const Job& job, const std::string& activity,
                    const Record& record, const Merge& merge) {
    const Executable executable(graph, Executable::Runs::Many, Executable::Obstacles::Around);
    const bool isStateful = hasState(graph);
    CarriedState state(graph);
    while (true) {
        job.report(activity, samples.progress());
        const std::vector<Sample> batch = samples.nextFew(graph);
        if (batch.empty()) return;

        std::vector<Seen> seen(batch.size());
        forEachCall(isStateful, std::ssize(batch), [&](int64_t i) {
            const auto watcher = [&](const Node& node, Tensors& results, int partition) {
                state.watch(node, results, partition);
                for (int32_t index = 0; index < std::ssize(results) && !node.is(kConstant); ++index)
                    if (results[index] && isFloat(results[index].dtype()))
                        record(seen[i], node.output(index), results[index]);
            };
            within(batch[i].name, [&] { run(executable, batch[i].inputs, watcher, job); });
        });
        for (size_t i = 0; i < batch.size(); ++i) merge(seen[i], batch[i]);
    }
}

} // namespace dg
