#include "engine/targets/cortex_m/cortex_m.h"

#include "engine/ops/edge/edge.h"
#include "engine/passes/passes.h"
#include "engine/passes/remedies.h"
#include "engine/support/text.h"
#include "engine/targets/edges.h"

namespace dg::cortex_m {
namespace {

RuleBook sayWhichKernel() {
    return {.unsupported = [](const OpView& op) -> Refusal {
        const Check refusal = whyNoKernel(op);
        if (!refusal) return {"cortex-m-kernel", Level::Expressible, {"it runs in int8"}};
        return {"float-kernel", Level::Expressible, {"it runs in float: " + refusal->message, refusal->hint}};
    }};
}

Flow flowFor(const Options& options, const CpuCore& core, double usualMhz) {
    using namespace passes;
    const Pass splitProducts = splitEarly(
        "split-matmuls", "Restates a matmul as a batched product before calibration, since the kernel has only that.",
        {&edge::kMatmul});
    Flow flow{.prepare = {normalizeOps(), foldConstants(), splitProducts, splitToSlices(), dropNoOps(), foldViewPairs(),
                          foldBatchNorm(), addPoolBatches(), limitInfinities()},
              .quantization = quantScheme(),
              .quantizationSettings = QuantizationSettings::from(options),
              .edge = {quantizeBiases(),
                       decompose({&edge::kLinear, &edge::kSilu, &edge::kHardswish, &edge::kHardsigmoid}),
                       foldWeightMoves(), foldRequantize(), separateDequantizes()},
              .ruleBook = sayWhichKernel,
              .program = {centreLayerNorms()}};
    flow.hardware = Hardware::from(options, {.core = core, .cpuMhz = usualMhz});
    flow.remedies = edgeRemedies(nullptr);
    addKernels(flow);
    return flow;
}

} // namespace

void addKernels(Flow& flow) {
    flow.program.insert(flow.program.begin(), useKernels(flow.hardware->core));
    flow.plan.kernels = pte::KernelSet::CortexM;
    flow.whyNoCpuKernel = whyNoKernel;
    flow.script.differences.emplace_back("The option cpu_kernels=cortex-m");
}

std::vector<Target> targets() {
    constexpr std::pair<CpuCore, double> kUsualClocks[] = {
        {kCortexM4, 120}, {kCortexM7, 480}, {kCortexM33, 160}, {kCortexM55, 400}, {kCortexM85, 480}};
    std::vector<Target> all;
    for (const auto& [core, megahertz] : kUsualClocks) {
        OptionDefs options = quantizationOptions();
        std::ranges::copy(hardwareOptions(core.name, Engines::OneCpu), std::back_inserter(options));
        all.push_back({std::string(core.name),
                       fmt::format("Arm Cortex-M{}, with CMSIS-NN", core.name.substr(core.name.rfind('m') + 1)),
                       options,
                       [own = core, usual = megahertz](const Options& chosen) { return flowFor(chosen, own, usual); }});
    }
    return all;
}

} // namespace dg::cortex_m
