#include "engine/targets/cpu/cpu.h"
#include "engine/targets/arm/arm.h"

namespace dg::cpu {
namespace {

Flow flowFor(const Options& options) {
    using namespace passes;
    const auto unsupported = [](const OpView&) {
        return Refusal{"cpu-target", Level::Expressible, {"this target has no NPU"}};
    };
    Flow flow{.prepare = {normalizeOps(), dropNoOps(), foldConstants(), foldBatchNorm()},
              .edge = {quantizeBiases(), decompose(), foldWeightMoves(), foldRequantize()},
              .rules = {.unsupported = unsupported}};
    if (options.flag("quantize")) {
        flow.prepare.push_back(limitInfinities());
        flow.quantization = arm::quantScheme({.integers = true}, options);
    }
    return flow;
}

} // namespace

Target target() {
    OptionDefs options{
        OptionDef::flag(
            "quantize", "Quantize",
            "Store weights and activations as int8, as Arm's targets do. The kernels still compute in float.", false,
            Phase::Prepare),
        {"weights",
         "Weight scales",
         "One scale for each output channel, or one for the whole tensor.",
         {"per-channel", "per-tensor"},
         Phase::Quantize}};
    std::ranges::copy(quantizationOptions(), std::back_inserter(options));
    return {"cpu", "CPU only", options, flowFor};
}

} // namespace dg::cpu
