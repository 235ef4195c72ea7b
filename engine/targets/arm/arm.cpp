#include "engine/targets/arm/arm.h"

#include "engine/formats/tosa/tosa.h"
#include "engine/ops/edge/edge.h"
#include "engine/passes/integer_norms.h"
#include "engine/passes/passes.h"
#include "engine/passes/split_composites.h"
#include "engine/support/error.h"
#include "engine/targets/cortex_m/cortex_m.h"
#include "engine/targets/edges.h"

#include <algorithm>

namespace dg::arm {
namespace {

OptionDefs optionsFor(const Spec& spec, const char* activations) {
    if (!spec.integers) return {};
    OptionDefs options{
        OptionDef::flag("quantize", "Quantize",
                        "Turn the float model into an integer one. Without this, float ops need the FP profile.",
                        /*on=*/true),
        {"activations", "Activations",
         "int16 (16x8) is more accurate, and takes twice the memory and more time. It needs the int16 extension.",
         spec.int16 ? withFirst({"int8", "int16"}, activations) : std::vector<std::string>{"int8"}},
        {"weights",
         "Weight scales",
         "One scale for each output channel, or one for the whole tensor.",
         {"per-channel", "per-tensor"}}};
    if (spec.int4)
        options.push_back(
            {"weight_bits",
             "Weight bits",
             "4-bit weights take half the room. They need int8 activations, and usually the cure round-weights.",
             {"8", "4"}});
    std::ranges::copy(quantizationOptions(), std::back_inserter(options));
    options.push_back(OptionDef::flag(
        "int_to_float_casts", "Delegate integer-to-float casts",
        "As ExecuTorch 1.5 does: the result gets scale 1, so values beyond the codes' range are clipped.",
        /*on=*/false));
    return options;
}

Pass lowerToTosa() {
    return required(
        {"lower-to-tosa",
         "Turns each op into TOSA operators. TOSA tensors carry no scales, so each change of scale becomes "
         "a RESCALE, sums and products are done in int32, and functions become a TABLE. Images become channels-last.",
         [](const GraphPtr& partition, PassContext& context) {
             ++context.log.rewrites;
             return share(Lowering::lower(partition, supportTable(), kTosa));
         }});
}

enum class Norms { Split, Whole };

Passes preparation(const Settings& settings, Norms norms) {
    using namespace passes;
    // An integer function is one table, however many ops its formula has.
    const SplitSettings splitting{.keepsFunctions = settings.quantizes || !settings.spec.floats,
                                  .keepsNorms = norms == Norms::Whole};
    // Splitting leaves constant expressions, such as the reciprocal of a divisor.
    Pass foldNewConstants = foldConstants();
    foldNewConstants.name = "fold-new-constants";

    Passes prepare{normalizeOps(),
                   foldConstants(),
                   splitComposites(splitting),
                   restateForTosa(settings.spec, settings.quantizes),
                   foldNewConstants,
                   splitToSlices(),
                   dropNoOps(),
                   foldViewPairs(),
                   foldBatchNorm(),
                   batchNormAsConvolution(),
                   addPoolBatches(),
                   splitMeans()};
    if (norms == Norms::Whole) prepare.push_back(integerNorms());
    if (settings.quantizes) prepare.insert(prepare.end(), {limitInfinities(), narrowIndices()});
    return prepare;
}

Passes loweringFor(Ethos ethos) {
    Passes lower{lowerToTosa(), foldConstantRescales()};
    if (ethos != Ethos::None) lower.push_back(fitWindows(ethos));
    lower.push_back(simplifyMovement(kTosa));
    return lower;
}

Flow flowFor(const Settings& settings, Ethos ethos) {
    using namespace passes;
    const Spec& spec = settings.spec;
    const RuleSettings rules{.spec = spec,
                             .ethos = ethos,
                             .quantizes = settings.quantizes,
                             .castsIntToFloat = settings.castsIntToFloat,
                             .integerIo = settings.quantization.integerIo};
    Flow flow{.prepare = preparation(settings, Norms::Split),
              .quantizationSettings = settings.quantization,
              .edge = {quantizeBiases(), foldWeightMoves(), foldRequantize(), separateDequantizes()},
              .ruleBook = {ruleBook, rules},
              .lower = loweringFor(ethos),
              .fit = ethos == Ethos::None ? Passes{separateOutputs()} : Passes{fitShapes(ethos), separateOutputs()},
              .artifact = {"TOSA", "tosa", settings.narrowWeights ? writeTosaWithInt4 : writeTosa, readTosa,
                           writeTosaWithInt4},
              .program = {centreLayerNorms()}};
    if (spec.u55) flow.remedies = u55Remedies();
    flow.script = script("TOSA", fmt::format(R"("{}")", upstreamName(spec)), settings);
    flow.delegation = tosaDelegation(settings);
    if (settings.quantizes) {
        flow.quantization = quantScheme(settings);
        flow.prepareWithIntegerNorms = preparation(settings, Norms::Whole);
    } else if (!spec.floats) {
        flow.whyNothingFits = "This target computes only with integers, and quantization is off. Set quantize=true.";
    }
    return flow;
}

Flow ethosFlow(const Settings& settings, const VelaSettings& velaSettings, const Hardware& hardware) {
    Flow flow = flowFor(settings, settings.spec.u55 ? Ethos::U55 : Ethos::U85);
    flow.vendorTool = vela(velaSettings);
    flow.delegation = ethosDelegation(settings, velaSettings);
    flow.plan.kernels = pte::KernelSet::CortexMConversions;
    flow.hardware = hardware;
    flow.npuModel = ethosModel(velaSettings);
    if (!velaSettings.optimisesSize) flow.forLeastMemory = {{"optimise", "size"}};
    flow.settingsWithin = [=](int64_t bytes) { return velaSettings.waysToKeepWithin(bytes); };
    flow.script = ethosScript(velaSettings, settings);
    if (!settings.quantizes) return flow;
    std::ranges::copy(edgeRemedies(&kTosa), std::back_inserter(flow.remedies));
    if (!settings.wideActivations) flow.remedies.push_back(unsignedEdges(useUnsignedEdges()));
    return flow;
}

Flow vgfFlow(const Settings& settings) {
    Flow flow = flowFor(settings, Ethos::None);
    flow.vendorTool = modelConverter();
    flow.delegation = vgfDelegation(settings);
    flow.script = script("Vgf", "", settings);
    return flow;
}

/// Each Ethos-U has it, but its spec's name in messages does without.
Spec withInt4(Spec spec) {
    spec.int4 = true;
    return spec;
}

Target ethosTarget(const EthosFamily& family, int64_t size) {
    const Spec spec{.integers = true, .int16 = true, .u55 = family.name != "85"};
    const std::string name = fmt::format("ethos-u{}-{}", family.name, size);
    OptionDefs options = optionsFor(withInt4(spec), "int8");
    std::ranges::copy(velaOptions(family), std::back_inserter(options));
    options.push_back({"cpu_kernels",
                       "CPU kernels",
                       "cortex-m runs what stays on the CPU in int8, with CMSIS-NN, where that has a kernel for it.",
                       {"portable", "cortex-m"}});
    std::ranges::copy(hardwareOptions(name, Engines::Npu), std::back_inserter(options));
    return {name, fmt::format("Arm Ethos-U{}, {} MACs", family.name, size), options, [=](const Options& chosen) {
                const VelaSettings velaSettings = VelaSettings::from(family, size, chosen);
                const Hardware usual{.core = family.name == "85" ? kCortexM85 : kCortexM55,
                                     .npuMhz = velaSettings.system.megahertz};
                Flow flow = ethosFlow(Settings::from(spec, chosen), velaSettings, Hardware::from(chosen, usual));
                if (chosen.text("cpu_kernels") == "cortex-m") cortex_m::addKernels(flow);
                return flow;
            }};
}

Target vgfTarget() {
    const Spec spec{.integers = true, .floats = true, .int16 = true};
    return {"vgf", "Arm VGF, for Vulkan ML", optionsFor(spec, "int8"),
            [=](const Options& chosen) { return vgfFlow(Settings::from(spec, chosen)); }};
}

} // namespace

Settings Settings::from(const Spec& spec, const Options& options) {
    if (!spec.integers) return {.spec = spec};
    const bool wideActivations = options.text("activations") == "int16";
    const bool narrowWeights = options.has("weight_bits") && options.text("weight_bits") == "4";
    if (wideActivations && narrowWeights)
        rejectUsage("TOSA has 4-bit weights only for int8 activations. Set activations=int8, or weight_bits=8");
    return {.spec = spec,
            .quantizes = options.flag("quantize"),
            .wideActivations = wideActivations,
            .narrowWeights = narrowWeights,
            .hasInt4 = options.has("weight_bits"),
            .perChannelWeights = options.text("weights") == "per-channel",
            .castsIntToFloat = options.flag("int_to_float_casts"),
            .quantization = QuantizationSettings::from(options)};
}

Target tosaTarget(const Spec& spec) {
    const char* profiles = spec.integers && spec.floats ? "integer and float profiles"
                                                        : (spec.integers ? "integer profile" : "float profile");
    return {spec.name(),
            fmt::format("TOSA 1.0, {}{}{}{}", profiles, spec.bf16 ? ", bf16" : "", spec.int16 ? ", 16x8" : "",
                        spec.u55 ? ", U55 subset" : ""),
            optionsFor(spec, spec.int16 && !spec.u55 ? "int16" : "int8"), [=](const Options& chosen) {
                return flowFor(Settings::from(spec, chosen), spec.u55 ? Ethos::U55 : Ethos::None);
            }};
}

std::vector<Target> targets() {
    std::vector<Target> all;
    for (const EthosFamily& family : ethosFamilies())
        for (const int64_t size : family.sizes) all.push_back(ethosTarget(family, size));
    all.push_back(vgfTarget());
    for (const char* parts : {"+fp", "+fp+bf16", "+int", "+int+int16", "+int+fp"})
        all.push_back(tosaTarget(Spec::parse(std::string("tosa-1.0") + parts)));
    return all;
}

} // namespace dg::arm
