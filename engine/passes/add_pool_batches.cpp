#include "engine/ops/edge/edge.h"
#include "engine/passes/pass.h"

namespace dg::passes {
namespace {

void addBatch(Rewriter& rw, const Node& pool) {
    if (!pool.op->has(Spatial) || pool.type().rank() != 3) return;
    const Shape image = rw.shape(pool.input(0));
    Values results =
        rw.addAll(*pool.op, {edge::view(rw, pool.input(0), {1, image[0], image[1], image[2]})}, pool.attrs);
    for (Value& result : results) result = edge::view(rw, result, pool.type().shape);
    rw.replace(results);
}

} // namespace

Pass addPoolBatches() {
    return patternPass("add-pool-batches",
                       "Gives a batch axis of 1 to a pool whose image has none. The NPU's pools take four axes.",
                       addBatch);
}

} // namespace dg::passes
