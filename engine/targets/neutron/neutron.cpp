#include "engine/targets/neutron/neutron.h"

#include "engine/formats/tflite.h"

namespace dg::neutron {
namespace {

Pass lowerToTflite() {
    return required({"lower-to-tflite",
                     "Turns each QDQ cluster into int8 TFLite operators, whose tensors carry the scales. Images become "
                     "channels-last, with a transpose where such a region ends.",
                     [](const GraphPtr& partition, PassLog& log) {
                         ++log.rewrites;
                         return share(Lowering::lower(partition, supportTable(), kTflite));
                     }});
}

Flow flow(const Options& options) {
    using namespace passes;
    return {.prepare = {normalizeOps(), dropNoOps(), foldConstants(), foldViewPairs(), foldBatchNorm(), splitToSlices(),
                        splitGruLayers(), limitInfinities()},
            .quantization = quantScheme(),
            .edge = {quantizeBiases(), decompose(), foldWeightMoves(), isolateLeadingViews(), isolateTrailingOps(),
                     foldRequantize(), separateDequantizes()},
            .rules = ruleBook(options),
            .lower = {lowerToTflite(), simplifyMovement(kTflite), foldTransposeIntoWeights()},
            .artifact = {"TFLite", "tflite", writeTflite, readTflite},
            .program = {dropCpuQdq()},
            .nextStep = "To get Neutron microcode, give each .tflite file to the converter in NXP's eIQ Neutron SDK."};
}

} // namespace

Target imxrt700() {
    OptionDefs options = quantizationOptions();
    options.push_back(OptionDef::flag("allow_no_op_partitions", "Allow no-op partitions",
                                      "Delegate a partition even if it only reshapes or copies its data.", false,
                                      Phase::Partition));
    return {"imxrt700", "NXP i.MX RT700 (Neutron)", options, flow};
}

} // namespace dg::neutron
