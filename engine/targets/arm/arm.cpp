#include "engine/targets/arm/arm.h"

#include "engine/formats/tosa/tosa.h"
#include "engine/ops/edge/edge.h"
#include "engine/support/error.h"

#include <algorithm>

namespace dg::arm {
namespace {

std::vector<std::string> withFirst(std::vector<std::string> choices, const std::string& first) {
    std::ranges::stable_partition(choices, [&](const std::string& choice) { return choice == first; });
    return choices;
}

OptionDefs optionsFor(const Spec& spec, const char* activations) {
    if (!spec.integers) return {};
    OptionDefs options{
        OptionDef::flag("quantize", "Quantize",
                        "Turn the float model into an integer one. Without this, float ops need the FP profile.", true,
                        Phase::Prepare),
        {"activations", "Activations", "int16 (16x8) is more accurate, and takes twice the memory and more time.",
         withFirst({"int8", "int16"}, activations), Phase::Quantize},
        {"weights",
         "Weight scales",
         "One scale for each output channel, or one for the whole tensor.",
         {"per-channel", "per-tensor"},
         Phase::Quantize}};
    // With both profiles, integer_io also decides whether the outer Q and DQ are delegated.
    for (const OptionDef& common : quantizationOptions())
        options.emplace_back(common).phase = std::min(common.phase, Phase::Partition);
    options.push_back(OptionDef::flag(
        "int_to_float_casts", "Delegate integer-to-float casts",
        "As ExecuTorch 1.5 does: the result gets scale 1, so values beyond the codes' range are clipped.", false,
        Phase::Quantize));
    return options;
}

Pass lowerToTosa() {
    return required(
        {"lower-to-tosa",
         "Turns each op into TOSA operators. TOSA tensors carry no scales, so each change of scale becomes "
         "a RESCALE, sums and products are done in int32, and functions become a TABLE. Images become channels-last.",
         [](const GraphPtr& partition, PassLog& log) {
             ++log.rewrites;
             return share(Lowering::lower(partition, supportTable(), kTosa));
         }});
}

Flow flowFor(const Spec& spec, const Options& options) {
    using namespace passes;
    const bool quantizes = options.flag("quantize");
    if (quantizes && options.text("activations") == "int16" && !spec.int16)
        rejectUsage("activations=int16 needs the int16 extension: use the target {}+int16", spec.name());

    const auto obstacle = [=](const Builder& b, const Node& node) {
        const Check limit =
            spec.u55 && node.is(edge::kConvolution3d) ? u55Volume(node.attrs, b.shape(node.input(1))) : Check();
        return limit ? limit->message : "";
    };
    // An integer function is one table, however many ops its formula has.
    Flow flow{.prepare = {normalizeOps(), foldConstants(), splitComposites(quantizes || !spec.floats, obstacle),
                          splitToSlices(), dropNoOps(), foldViewPairs(), foldBatchNorm(), batchNormAsConvolution(),
                          addPoolBatches(), splitMeans()},
              .edge = {quantizeBiases(), foldWeightMoves(), foldRequantize(), separateDequantizes()},
              .rules = ruleBook(spec, options),
              .lower = {lowerToTosa(), foldConstantRescales(), simplifyMovement(kTosa), separateOutputs()},
              .artifact = {"TOSA", "tosa", writeTosa, readTosa}};
    // Splitting leaves constant expressions, such as the reciprocal of a divisor.
    flow.prepare.insert(flow.prepare.begin() + 3, foldConstants())->name = "fold-new-constants";
    if (spec.u55) flow.remedies = u55Remedies();
    flow.script = script("TOSA", fmt::format(R"("{}")", upstreamName(spec)), options);
    flow.delegation = tosaDelegation(spec, options);
    if (quantizes) {
        flow.prepare.insert(flow.prepare.end(), {limitInfinities(), narrowIndices()});
        flow.quantization = quantScheme(spec, options);
    } else if (!spec.floats) {
        flow.whyNothingFits = "This target computes only with integers, and quantization is off. Set quantize=true.";
    }
    return flow;
}

struct EthosFamily {
    std::string name;
    Ints sizes;
    std::vector<std::string> systemConfigs;
    std::string memoryMode;
};

Target ethosTarget(const EthosFamily& family, int64_t size) {
    const Spec spec{.integers = true, .int16 = true, .u55 = family.name != "85"};
    const std::string name = fmt::format("ethos-u{}-{}", family.name, size);
    OptionDefs options = optionsFor(spec, "int8");
    options.push_back({"system_config", "System",
                       "The clock and the memories that Vela assumes, from its Arm/vela.ini.", family.systemConfigs,
                       Phase::Export});
    options.push_back({"memory_mode", "Memory mode", "Where Vela keeps the weights and the activations.",
                       withFirst({"Sram_Only", "Shared_Sram", "Dedicated_Sram", "Dedicated_Sram_256KB",
                                  "Dedicated_Sram_384KB", "Dedicated_Sram_512KB"},
                                 family.memoryMode),
                       Phase::Export});
    return {name, fmt::format("Arm Ethos-U{}, {} MACs", family.name, size), options, [=](const Options& chosen) {
                Flow flow = flowFor(spec, chosen);
                flow.vendorTool = vela(name, chosen);
                flow.delegation = ethosDelegation(spec, name, chosen);
                flow.script = script(
                    "EthosU",
                    fmt::format(R"("{}", "{}", "{}")", name, chosen.text("system_config"), chosen.text("memory_mode")),
                    chosen);
                return flow;
            }};
}

Target vgfTarget() {
    const Spec spec{.integers = true, .floats = true, .int16 = true};
    return {"vgf", "Arm VGF, for Vulkan ML", optionsFor(spec, "int8"), [=](const Options& chosen) {
                Flow flow = flowFor(spec, chosen);
                flow.vendorTool = modelConverter();
                flow.delegation = vgfDelegation(chosen);
                flow.script = script("Vgf", "", chosen);
                return flow;
            }};
}

} // namespace

Target tosaTarget(const Spec& spec) {
    const char* profiles = spec.integers && spec.floats ? "integer and float profiles"
                                                        : (spec.integers ? "integer profile" : "float profile");
    return {spec.name(),
            fmt::format("TOSA 1.0, {}{}{}{}", profiles, spec.bf16 ? ", bf16" : "", spec.int16 ? ", 16x8" : "",
                        spec.u55 ? ", U55 subset" : ""),
            optionsFor(spec, spec.int16 && !spec.u55 ? "int16" : "int8"),
            [=](const Options& chosen) { return flowFor(spec, chosen); }};
}

std::vector<Target> targets() {
    const EthosFamily families[] = {
        {"55", {32, 64, 128, 256}, {"Ethos_U55_High_End_Embedded", "Ethos_U55_Deep_Embedded"}, "Shared_Sram"},
        {"65",
         {256, 512},
         {"Ethos_U65_High_End", "Ethos_U65_Embedded", "Ethos_U65_Mid_End", "Ethos_U65_Client_Server"},
         "Dedicated_Sram_384KB"},
        {"85",
         {128, 256, 512, 1024, 2048},
         {"Ethos_U85_SYS_DRAM_Mid", "Ethos_U85_SYS_DRAM_Low", "Ethos_U85_SYS_DRAM_High", "Ethos_U85_SYS_Flash_Low",
          "Ethos_U85_SYS_Flash_High"},
         "Sram_Only"}};
    std::vector<Target> all;
    for (const EthosFamily& family : families)
        for (const int64_t size : family.sizes) all.push_back(ethosTarget(family, size));
    all.push_back(vgfTarget());
    for (const char* parts : {"+fp", "+fp+bf16", "+int", "+int+int16", "+int+fp"})
        all.push_back(tosaTarget(Spec::parse(std::string("tosa-1.0") + parts)));
    return all;
}

} // namespace dg::arm
