#include "engine/passes/remedies.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/registry.h"
#include "engine/targets/neutron/neutron.h"

#include <bit>

namespace dg::neutron {
namespace {

Remedy missingPatterns(const Options& options) {
    const QuantScheme usual = quantScheme(options), complete = quantScheme(options, false);
    const auto count = [=](const GraphPtr& graph, PassLog& log) {
        const auto before = usual.patternsOf(*graph), after = complete.patternsOf(*graph);
        for (size_t i = 0; i < before.size(); ++i)
            log.rewrites += before[i].role != after[i].role || !before[i].whyOperandsAreMissed.empty() ? 1 : 0;
        return graph;
    };
    return {{"missing-patterns",
             "Quantizes +=, chunk and the other spellings that NXP's quantizer has no pattern for, as their usual "
             "forms are. Every cat also gets one scale.",
             count},
            [=](Flow& flow) { flow.quantization = complete; }};
}

} // namespace

std::vector<Remedy> remedies(const Options& options) {
    using namespace passes;
    std::vector<const OpDef*> recurrent{&edge::kGru};
    for (const char* name : {"lstm.input", "rnn_tanh.input", "rnn_relu.input", "lstm_cell.default", "gru_cell.default"})
        recurrent.push_back(findOp(fmt::format("aten.{}", name)));
    const auto takes = [](int64_t factor) { return factor <= 8 && std::has_single_bit(static_cast<uint64_t>(factor)); };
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
        {selectAsSlice()},
        {restateCeilPools()},
        {restateLargePools({.stride = INT64_MAX, .kernel = kLargestWindow})},
        {upsampleByCopies([=](int64_t height, int64_t width) { return takes(height) && takes(width); })},
        missingPatterns(options)};
}

} // namespace dg::neutron
