#include "engine/ops/edge/edge.h"
#include "engine/passes/remedies.h"

namespace dg::passes {
namespace {

constexpr int64_t kMostCopies = 32;

void restateUpsampling(const TakesFactors& takesFactors, Rewriter& rw, const Node& upsample) {
    if (!upsample.is(edge::kUpsampleNearest)) return;
    const Shape from = rw.shape(upsample.input(0)), to = upsample.type().shape;
    const int64_t down = to[2] / from[2], across = to[3] / from[3];
    const bool whole =
        upsample.attrs.has("output_size")
            ? to[2] % from[2] == 0 && to[3] % from[3] == 0
            : upsample.attrs.floats("scale_factors") == Floats{static_cast<double>(down), static_cast<double>(across)};
    if (!whole || std::max(down, across) > kMostCopies)
        return rw.decline("its factors are not whole numbers up to {}", kMostCopies);
    if (takesFactors(down, across)) return;
    const auto copied = [&](Value value, int64_t run, int64_t times) {
        const Value rows = edge::view(rw, value, {from[0] * from[1], -1, run});
        return times == 1 ? rows : rw.add(edge::kCat, Values(times, rows), {{"dim", 2}});
    };
    rw.replace(edge::view(rw, copied(copied(upsample.input(0), 1, across), to[3], down), to));
}

} // namespace

Pass upsampleByCopies(TakesFactors takesFactors) {
    return patternPass(
        "upsample-by-copies",
        "Restates nearest upsampling by a factor that the NPU lacks as two cats. One repeats each pixel, and the other "
        "each row.",
        {restateUpsampling, takesFactors});
}

} // namespace dg::passes
