#include "engine/accuracy/scale_warnings.h"
#include "engine/accuracy/error_sums.h"
#include "engine/accuracy/trace.h"
#include "engine/ops/edge/edge.h"
#include "engine/support/text.h"

#include <algorithm>
#include <cmath>

namespace dg {
namespace {

constexpr double kHarmlessClipping = 0.01;
/// A tensor that fills less of its range than this has lost three bits.
constexpr double kLeastUse = 1.0 / 8;

void addWastedScales(const State& annotated, Warnings& warnings) {
    const auto& histograms = annotated.statistics->histograms;
    for (const ScaleGroup& group : annotated.annotations->groups) {
        Values measured = group.members;
        std::erase_if(measured, [&](Value member) { return !histograms.contains(member); });
        if (measured.size() < 2 || group.fixed || group.quant->dtype != DType::I8) continue;
        const auto width = [&](Value member) {
            const Range range = histograms.at(member).range();
            return std::max(range.max, 0.0F) - std::min(range.min, 0.0F);
        };
        const auto [narrowest, widest] = std::ranges::minmax(measured, {}, width);
        const float codes = width(narrowest) / group.quant->scale();
        if (width(narrowest) == 0 || codes >= 256 * kLeastUse || width(narrowest) > width(widest) / 2) continue;
        warnings.push_back(Warning::at(
            annotated.graph->producer(narrowest), Warning::Kind::SharedScale,
            fmt::format("Its values span {:.0f} of 256 codes, because it shares its scale with {}, "
                        "whose range is {:.0f} times as wide.",
                        std::ceil(codes), annotated.graph->producer(widest).name, width(widest) / width(narrowest))));
    }
}

void addSaturatedBiases(const AnalyzedGraph& analyzed, bool scalesAreOurs, Warnings& warnings) {
    // Our own quantizer stops at half the range, and raises the weights' scale instead.
    const double largest = 0.999 * (scalesAreOurs ? 0x1p30 : 0x1p31);
    for (const Node& node : analyzed.graph->nodes) {
        if (!node.op->has(Weighted)) continue;
        const Tensor* bias = OpView{analyzed, node}.constant(edge::weightedOperands(node).bias);
        if (!bias || bias->dtype() != DType::I32) continue;
        const size_t full =
            std::ranges::count_if(bias->doubles(), [&](double code) { return std::fabs(code) >= largest; });
        if (full == 0) continue;
        warnings.push_back(Warning::at(
            node, Warning::Kind::Bias,
            fmt::format(
                "The bias saturates its 32 bits in {} of {}, as the weights or the input are tiny beside it. {}", full,
                counted(bias->count(), "channel"),
                scalesAreOurs ? "Those weights were given coarser steps to make room." : "It has probably been cut.")));
    }
}

} // namespace

Warnings warningsAboutScales(const Compilation& compilation) {
    Warnings warnings;
    const Step* annotated = compilation.step(StepKind::Annotate);
    if (annotated) {
        const auto earlier = std::ssize(compilation.upTo(Phase::Prepare).state.warnings);
        warnings.assign(annotated->state.warnings.begin() + earlier, annotated->state.warnings.end());
        // Reports list all of these as being about calibration, the idle cures too.
        for (Warning& warning : warnings) warning.kind = Warning::Kind::Calibration;
        addWastedScales(annotated->state, warnings);
    }
    addSaturatedBiases(*compilation.partitioning().analyzed, annotated != nullptr, warnings);
    return warnings;
}

std::optional<std::string> clippingMessage(double share, const Quant& quant, bool isInput) {
    if (!(share > kHarmlessClipping)) return std::nullopt;
    return fmt::format("{} of {} values are clipped to its range, {:.4g} to {:.4g}.{}", percent(share),
                       isInput ? "this input's" : "its", rangeOf(quant).min, rangeOf(quant).max,
                       isInput ? " The calibration samples are not like these." : "");
}

} // namespace dg
