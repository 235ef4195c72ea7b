#include "engine/passes/remedies.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/registry.h"
#include "engine/passes/passes.h"
#include "engine/targets/neutron/neutron.h"

#include <bit>

namespace dg::neutron {
namespace {

QuantScheme schemeWithoutGaps(PatternSettings settings) {
    settings.keepsGaps = false;
    return quantScheme(settings);
}

/// The graph stays as it is. What changes is the scheme, and this counts the ops for which that matters.
GraphPtr countMissingPatterns(const PatternSettings& settings, const GraphPtr& graph, PassContext& context) {
    const auto usual = quantScheme(settings).patternsOf(*graph),
               complete = schemeWithoutGaps(settings).patternsOf(*graph);
    for (size_t i = 0; i < usual.size(); ++i)
        if (usual[i].role != complete[i].role || !usual[i].whyOperandsAreMissed.empty()) ++context.log.rewrites;
    return graph;
}

bool takesUpsampling(int64_t height, int64_t width) {
    const auto takes = [](int64_t factor) { return factor <= 8 && std::has_single_bit(static_cast<uint64_t>(factor)); };
    return takes(height) && takes(width);
}

Remedy missingPatterns(const PatternSettings& settings) {
    return {{"missing-patterns",
             "Quantizes +=, chunk and the other spellings that NXP's quantizer has no pattern for, as their usual "
             "forms are. Every cat also gets one scale.",
             {countMissingPatterns, settings}},
            [=](Flow& flow) { flow.quantization = schemeWithoutGaps(settings); }};
}

} // namespace

std::vector<Remedy> remedies(const PatternSettings& patterns) {
    using namespace passes;
    std::vector<const OpDef*> recurrent{&edge::kGru};
    for (const char* name : {"lstm.input", "rnn_tanh.input", "rnn_relu.input", "lstm_cell.default", "gru_cell.default"})
        recurrent.push_back(findOp(fmt::format("aten.{}", name)));
    return {
        {batchNormAsConvolution()},
        {splitEarly("hardsigmoid", "Builds hardsigmoid from an add, a ReLU6 and a product. The NPU has all three.",
                    {&edge::kHardsigmoid})},
        {splitEarly(
            "silu",
            "Splits SiLU into a sigmoid and a product before calibration. Both then get scales, and the NPU has both.",
            {&edge::kSilu})},
        {splitEarly(
            "unroll-recurrent",
            "Unrolls a GRU or LSTM over time before calibration. Each gate then gets a scale, and can be delegated.",
            recurrent)},
        {geluAsSigmoid()},
        {splitNorms()},
        {splitAttention()},
        {selectAsSlice()},
        {restateCeilPools()},
        {restateLargePools({.stride = INT64_MAX, .kernel = kLargestWindow})},
        {upsampleByCopies(takesUpsampling)},
        missingPatterns(patterns)};
}

} // namespace dg::neutron
