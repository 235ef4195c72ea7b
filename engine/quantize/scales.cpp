#include "engine/quantize/scales.h"

#include "engine/ops/edge/edge.h"
#include "engine/quantize/equalized.h"
#include "engine/quantize/masks.h"
#include "engine/support/parallel.h"

#include <algorithm>

namespace dg {
namespace {

/// A constant of zeros must not coarsen the sum that it is added to.
constexpr float kZeroConstantScale = 0x1p-24F;
/// Accumulators overflow if they are rescaled by much more.
constexpr float kLargestRescaling = 256;
/// Sixteen bits can spare two for inputs that go further than the samples did.
constexpr float kHeadroom = 4;
constexpr Encoding kExactCodes{.dtype = DType::I32, .min = -(1 << 22), .max = 1 << 22, .symmetric = true};

class ScaleChooser {
public:
    ScaleChooser(const Graph& graph, const QuantScheme& scheme, const Statistics& statistics, const Observer& observer)
        : m_graph(graph), m_scheme(scheme), m_statistics(statistics), m_observer(observer),
          m_maskFloors(maskFloors(graph, statistics)) {
        for (const Node& node : graph.nodes)
            if (boundsChannels(graph, node)) m_channelBounds.insert(node.input(1));
        for (const Value output : graph.outputs)
            m_returned.insert(restoresChannels(graph, graph.producer(output)) ? graph.producer(output).input(0)
                                                                              : output);
    }

    void choose(ScaleGroup& group) const {
        if (group.quant) return;
        const Encoding encoding = encodingOf(group);
        Quant quant = encoding.fit(rangeOf(group));
        if (wantsHeadroom(group) && quant.scale() < encoding.fallbackScale)
            quant.scales = {std::min(kHeadroom * quant.scale(), encoding.fallbackScale)};
        group.quant = share(std::move(quant));
    }

    /// A result may be as quiet as it likes, but not far finer than anything that its operands can express.
    void limitRescaling(const Node& node, Annotations& annotations) const {
        const Annotations::Plan& plan = annotations.plans[node.id];
        if (plan.layerGroup == kNoGroup || (plan.pattern.role != Role::Observed && plan.pattern.role != Role::Weighted))
            return;
        ScaleGroup& result = annotations.groups[plan.layerGroup];
        const float scale = result.quant->scale(), usual = encodingOf(result).fallbackScale;
        if (result.fixed || scale >= usual) return;
        const float least = std::min(usual, stepOf(node, annotations) / kLargestRescaling);
        if (scale >= least) return;
        Quant coarser = *result.quant;
        coarser.scales = {least};
        result.quant = share(std::move(coarser));
    }

private:
    /// A constant is known exactly, so there is no reason to clip any of it.
    bool isConstant(const ScaleGroup& group) const {
        return std::ranges::all_of(group.members, [&](Value member) { return m_graph.producer(member).is(kConstant); });
    }

    Observer observerOf(const ScaleGroup& group) const { return group.cure.observer.value_or(m_observer); }

    bool wantsHeadroom(const ScaleGroup& group) const {
        const Observer::Kind kind = observerOf(group).kind;
        const bool meantToClip = kind == Observer::Kind::Percentile || kind == Observer::Kind::Typed;
        return encodingOf(group).dtype == DType::I16 && !meantToClip && !isConstant(group);
    }

    Encoding encodingOf(const ScaleGroup& group) const {
        if (group.codes == CodeKind::Exact) return kExactCodes;
        Encoding encoding = group.codes == CodeKind::OfWeight ? m_scheme.weights : m_scheme.activations;
        encoding.symmetric |= group.codes == CodeKind::Centred;
        if (group.cure.wide && m_scheme.wideActivations) encoding = *m_scheme.wideActivations;
        if (isConstant(group)) encoding.fallbackScale = kZeroConstantScale;
        return encoding;
    }

    Histogram histogramOfConstant(Value value) const {
        const Tensor tensor = m_graph.producer(value).attrs.tensor("value").to(DType::F32);
        const auto unmasked = m_maskFloors.contains(value) ? unmaskedEntries(tensor.values<float>()) : std::nullopt;
        return unmasked ? Histogram(*unmasked) : Histogram(tensor.values<float>());
    }

    Range observed(const Histogram& seen, const Observer& observer, const ScaleGroup& group) const {
        const Encoding encoding = encodingOf(group);
        const int64_t levels = int64_t{1} << (8 * sizeOf(encoding.dtype));
        // An output's largest values are the ones that are acted on.
        const auto isReturned = [&](Value member) { return m_returned.contains(member); };
        switch (observer.kind) {
        case Observer::Kind::Percentile: return seen.percentileRange(observer.percentile);
        case Observer::Kind::Histogram: return seen.trimmedRange(levels);
        case Observer::Kind::LeastError:
            return std::ranges::any_of(group.members, isReturned) || encoding.symmetric ? seen.range()
                                                                                        : seen.leastErrorRange(levels);
        default: return seen.range();
        }
    }

    Range rangeOf(const ScaleGroup& group) const {
        const Observer observer = observerOf(group);
        if (observer.kind == Observer::Kind::Typed) return observer.typed;
        const auto isKnown = [&](Value member) {
            return m_statistics.histograms.contains(member) || m_graph.producer(member).is(kConstant);
        };
        if (!std::ranges::all_of(group.members, isKnown)) return {-1, 1};
        Histogram seen;
        for (const Value member : group.members)
            if (!m_channelBounds.contains(member))
                seen.merge(m_graph.producer(member).is(kConstant) ? histogramOfConstant(member)
                                                                  : m_statistics.histograms.at(member));

        Range range =
            isConstant(group) || group.codes == CodeKind::OfWeight ? seen.range() : observed(seen, observer, group);
        for (const Value member : group.members)
            if (m_maskFloors.contains(member)) range.min = std::min(range.min, m_maskFloors.at(member));
        return range;
    }

    /// What one unit of the op's accumulator stands for. Zero for a table or a norm, which have none.
    float stepOf(const Node& node, const Annotations& annotations) const {
        using namespace edge;
        const bool isLinear = node.op->has(Clamps) || node.is(kLeakyRelu) || node.is(kHardswish);
        if (node.op->has(Elementwise) && node.inputs.size() == 1 && !isLinear) return 0;
        if (node.is(kSoftmax) || node.is(kLayerNorm) || node.is(kRmsNorm)) return 0;
        const Annotations::Plan& plan = annotations.plans[node.id];
        const bool multiplies = node.op->has(Weighted) || node.is(kMul) || node.is(kBmm);
        float step = multiplies ? 1 : 0;
        for (const int group : plan.operands) {
            if (group == kNoGroup) continue;
            const float scale = annotations.groups[group].quant->scale();
            step = multiplies ? step * scale : std::max(step, scale);
        }
        if (plan.pattern.role == Role::Weighted)
            step *=
                m_scheme.weights.fit(histogramOfConstant(node.input(weightedOperands(node).weight)).range()).scale();
        return step;
    }

    const Graph& m_graph;
    const QuantScheme& m_scheme;
    const Statistics& m_statistics;
    const Observer& m_observer;
    std::map<Value, float> m_maskFloors;
    std::set<Value> m_returned, m_channelBounds;
};

} // namespace

void chooseScales(Annotations& annotations, const Graph& graph, const QuantScheme& scheme, const Statistics& statistics,
                  const Observer& observer) {
    const ScaleChooser chooser(graph, scheme, statistics, observer);
    parallelFor(std::ssize(annotations.groups), [&](int64_t i) { chooser.choose(annotations.groups[i]); });
    for (const Node& node : graph.nodes) chooser.limitRescaling(node, annotations);
}

} // namespace dg
