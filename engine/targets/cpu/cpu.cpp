#include "engine/targets/cpu/cpu.h"
#include "engine/passes/passes.h"
#include "engine/targets/arm/arm.h"

namespace dg::cpu {
namespace {

RuleBook refuseEveryOp() {
    return {.unsupported = [](const OpView&) {
        return Refusal{"cpu-target", Level::Expressible, {"this target has no NPU"}};
    }};
}

Flow flowFor(const Options& options) {
    using namespace passes;
    Flow flow{.prepare = {normalizeOps(), dropNoOps(), foldConstants(), foldBatchNorm()},
              .quantizationSettings = QuantizationSettings::from(options),
              .edge = {quantizeBiases(), decompose(), foldWeightMoves(), foldRequantize()},
              .ruleBook = refuseEveryOp,
              .program = {centreLayerNorms()}};
    flow.hardware = Hardware::from(options, {.cpuMhz = 400});
    if (options.flag("quantize")) {
        flow.prepare.push_back(limitInfinities());
        flow.quantization = arm::quantScheme(
            {.spec = {.integers = true}, .perChannelWeights = options.text("weights") == "per-channel"});
    }
    return flow;
}

} // namespace

Target target() {
    OptionDefs options{
        OptionDef::flag(
            "quantize", "Quantize",
            "Store weights and activations as int8, as Arm's targets do. The kernels still compute in float.",
            /*on=*/false),
        {"weights",
         "Weight scales",
         "One scale for each output channel, or one for the whole tensor.",
         {"per-channel", "per-tensor"}}};
    std::ranges::copy(quantizationOptions(), std::back_inserter(options));
    std::ranges::copy(hardwareOptions("cpu", Engines::AnyCpu), std::back_inserter(options));
    return {"cpu", "CPU only", options, flowFor};
}

} // namespace dg::cpu
