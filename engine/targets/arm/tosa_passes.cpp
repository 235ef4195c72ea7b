#include "engine/ops/tosa/tosa.h"
#include "engine/simulate/interpreter.h"
#include "engine/targets/arm/arm.h"
#include "engine/targets/arm/emitters.h"

#include <set>

namespace dg::arm {
namespace {

void splitMean(Rewriter& rw, const Node& mean) {
    if (!mean.is(edge::kMean) || isImageMean(mean) || mean.type().count() == 0) return;
    const int64_t count = rw.type(mean.input(0)).count() / mean.type().count();
    if (count > kLongestAxis)
        return rw.decline("it reduces over {} elements, and a sum may cover {}", count, kLongestAxis);
    const Value sum = rw.add(edge::kSum, mean.inputs, mean.attrs);
    rw.replace(rw.add(edge::kMul, {sum, rw.scalar(1 / static_cast<double>(count), mean.type().dtype)}));
}

void foldRescale(Rewriter& rw, const Node& node) {
    if (!node.is(tosa::kRescale) || !rw.constantOf(node.input(0))) return;
    if (const int64_t count = node.type().count(); count > 1)
        return rw.decline("its {} constants would take more room", count);
    rw.replace(rw.constant(evaluate(node, {*rw.constantOf(node.input(0))}).front()));
}

GraphPtr withOwnOutputs(const GraphPtr& graph, PassContext& context) {
    Builder builder(graph->origins);
    for (const Node& node : graph->nodes) builder.append(node);
    Values outputs = graph->outputs;
    std::set<Value> returned;
    for (Value& output : outputs) {
        if (isCompute(graph->producer(output)) && returned.insert(output).second) continue;
        builder.setOrigins(graph->producer(output).origins);
        output = builder.add(tosa::kIdentity, {output});
        ++context.log.rewrites;
    }
    return outputs == graph->outputs ? graph : share(builder.finish(outputs));
}

} // namespace

Pass splitMeans() {
    return patternPass(
        "split-means",
        "Restates a mean as a sum times a constant, since TOSA has no mean. A mean over a whole image stays, "
        "to become an average pool.",
        splitMean);
}

Pass foldConstantRescales() {
    return patternPass("fold-constant-rescales",
                       "Stores a single constant at the scale that it is used at, so that the NPU need not rescale it.",
                       foldRescale);
}

Pass separateOutputs() {
    return required({"separate-outputs",
                     "Copies an output that is also an input, a constant or another output. A runtime gives each "
                     "output a buffer of its own.",
                     withOwnOutputs});
}

} // namespace dg::arm
