#include "engine/targets/neutron/neutron.h"

#include "engine/formats/tflite/tflite.h"
#include "engine/ops/edge/edge.h"
#include "engine/passes/passes.h"
#include "engine/targets/edges.h"

#include <algorithm>

namespace dg::neutron {
namespace {

Pass lowerToTflite() {
    return required({"lower-to-tflite",
                     "Turns each QDQ cluster into int8 TFLite operators, whose tensors carry the scales. Images become "
                     "channels-last, with a transpose where such a region ends.",
                     [](const GraphPtr& partition, PassContext& context) {
                         ++context.log.rewrites;
                         return share(Lowering::lower(partition, supportTable(), kTflite));
                     }});
}

/// These change nothing before NXP's converter.
OptionDefs converterOptions() {
    return {OptionDef::flag("fetch_constants_to_sram", "Fetch constants to SRAM",
                            "For NXP's converter: copy weights to SRAM before use.", /*on=*/false),
            OptionDef::flag("dump_kernel_selection_code", "Select kernels",
                            "For NXP's converter: write code that links only the kernels in use.", /*on=*/false),
            OptionDef::flag("use_profiling", "Profiling", "For NXP's converter: add counters to the microcode.",
                            /*on=*/false)};
}

std::string conversionAdvice(const Options& options) {
    return fmt::format(
        "To get Neutron microcode, give each .tflite file to the converter in NXP's eIQ Neutron SDK, set as ExecuTorch "
        "sets it: target imxrt700, minNumOpsPerGraph=1, excludeGraphPasses=HoistSliceAboveTranspose,MergeTranspose, "
        "fetchConstantsToSRAM={}, dumpKernelSelectionCode={}, useProfiling={}.",
        options.text("fetch_constants_to_sram"), options.text("dump_kernel_selection_code"),
        options.text("use_profiling"));
}

/// NXP's partitioner finds a spec by its position, so all are there, in its order.
Backend backendFor(const Options& options) {
    Backend backend{std::string(kNeutronBackend),
                    {{"output_format", "tflite"},
                     {"compile_flags", ""},
                     {"target", "imxrt700"},
                     {"intermediates_dir", "None"},
                     {"operators_not_to_delegate", ""}}};
    for (const char* key : {"use_neutron_for_format_conversion", "fetch_constants_to_sram",
                            "dump_kernel_selection_code", "use_profiling"})
        backend.specs.emplace_back(key, options.flag(key) ? "True" : "False");
    return backend;
}

Flow flowFor(const Options& options) {
    using namespace passes;
    const PatternSettings patterns{.preservesOps = options.flag("preserve_ops")};
    const RuleSettings rules{.allowsNoOpPartitions = options.flag("allow_no_op_partitions")};
    Flow flow{
        .prepare = {normalizeOps(), dropNoOps(), foldConstants(), foldViewPairs(), foldBatchNorm(), addPoolBatches(),
                    splitGroupedConvolutions(), splitToSlices(), splitGruLayers(), fuseLinearAndAdd(),
                    moveActivationsBeforeCat(isFusable), divisionAsProduct(), limitInfinities()},
        .quantization = quantScheme(patterns),
        .quantizationSettings = QuantizationSettings::from(options),
        .edge = {quantizeBiases(), patterns.preservesOps ? decompose({&edge::kHardswish, &edge::kPrelu}) : decompose(),
                 foldWeightMoves(), isolateLeadingViews(), isolateTrailingOps(), foldRequantize(),
                 separateDequantizes()},
        .ruleBook = {ruleBook, rules},
        .lower = {lowerToTflite(), simplifyMovement(kTflite), foldTransposeIntoWeights(), stampPartition()},
        .artifact = {"TFLite", "tflite", writeTflite, readTflite},
        .program = {dropCpuQdq(), centreLayerNorms()},
        .nextStep = conversionAdvice(options)};
    flow.remedies = remedies(patterns);
    flow.script = script(options);
    flow.hardware = Hardware::from(options, {.core = kCortexM33, .npuMhz = 325});
    flow.npuModel = roofline();
    flow.delegation = {backendFor(options), neutronPayload, "_converted.tflite"};
    const bool transposesOnNpu = options.flag("use_neutron_for_format_conversion");
    if (!transposesOnNpu) flow.borders = {hoistLayoutChanges(kTflite, Borders::All)};
    std::ranges::copy(edgeRemedies(transposesOnNpu ? &kTflite : nullptr), std::back_inserter(flow.remedies));
    return flow;
}

} // namespace

Target imxrt700() {
    OptionDefs options = quantizationOptions();
    options.push_back(OptionDef::flag("allow_no_op_partitions", "Allow no-op partitions",
                                      "Delegate a partition even if it only reshapes or copies its data.",
                                      /*on=*/false));
    options.push_back(OptionDef::flag("preserve_ops", "Keep hardswish, prelu and pads whole",
                                      "Neutron has operators for these. Once decomposed, they stay on the CPU.",
                                      /*on=*/true));
    options.push_back(OptionDef::flag("use_neutron_for_format_conversion", "Transpose on the NPU",
                                      "Otherwise the CPU turns images to channels-last and back.", /*on=*/true));
    std::ranges::copy(converterOptions(), std::back_inserter(options));
    std::ranges::copy(hardwareOptions("imxrt700", Engines::Npu), std::back_inserter(options));
    return {"imxrt700", "NXP i.MX RT700 (Neutron)", options, flowFor};
}

} // namespace dg::neutron
