#include "engine/formats/vgf/vgf.h"
#include "engine/ops/tosa/tosa.h"
#include "engine/support/text.h"
#include "engine/targets/arm/arm.h"

namespace dg::arm {
namespace {

/// Those that follow the output's format in each backend.
void addCommonSpecs(KeyValues& specs, const Settings& settings) {
    if (settings.spec.u55 && settings.quantizes)
        specs.emplace_back("transform_pipeline_config",
                           R"({"softmax": "STABLE", "leaky_relu": "DECOMPOSE", "quantize_inf": {"neg_inf": -256.0, )"
                           R"("pos_inf": 255.0}, "sdpa_safe_softmax_guard": "PRESERVE"})");
    specs.emplace_back("preserve_io_quantization",
                       settings.spec.floats && settings.quantization.integerIo ? "True" : "False");
}

} // namespace

Graph trivialTosa() {
    Builder builder;
    const Value input = builder.input("input", {DType::I8, {1, 4, 4, 16}});
    return builder.finish({builder.add(tosa::kMaxPool, {input}, {{"kernel", Ints{2, 2}}})});
}

std::string upstreamName(const Spec& spec) {
    return fmt::format("TOSA-1.0{}{}{}{}{}{}", spec.integers ? "+INT" : "", spec.floats ? "+FP" : "",
                       spec.bf16 ? "+bf16" : "", spec.int16 ? "+int16" : "", spec.int4 ? "+int4" : "",
                       spec.u55 ? "+u55" : "");
}

Delegation tosaDelegation(const Settings& settings) {
    KeyValues specs{{"tosa_spec", upstreamName(settings.spec)}, {"output_format", "tosa"}};
    addCommonSpecs(specs, settings);
    return {{std::string(kTosaBackend), specs}};
}

Delegation ethosDelegation(const Settings& settings, const VelaSettings& velaSettings) {
    KeyValues specs{{"tosa_spec", settings.spec.u55 ? "TOSA-1.0+INT+int16+int4+u55" : "TOSA-1.0+INT+int16+int4+cf"},
                    {"compile_flags", join(velaSettings.flags("raw", velaSettings.ini.filename()), " ")},
                    {"output_format", "vela"}};
    addCommonSpecs(specs, settings);
    specs.emplace_back("target", velaSettings.accelerator());
    return {{std::string(kEthosBackend), specs}, ethosPayload};
}

Delegation vgfDelegation(const Settings& settings) {
    KeyValues specs{{"tosa_spec", "TOSA-1.0+FP+INT+int4+int16"}, {"output_format", "vgf"}};
    addCommonSpecs(specs, settings);
    specs.emplace_back("tosa_sw_dev_mode", "True");
    return {{std::string(kVgfBackend), specs}};
}

VendorTool modelConverter() {
    const auto arguments = [](const Path& input) -> std::vector<std::string> {
        return {"-i", input, "-o", Path(input).replace_extension(".vgf")};
    };
    return {.name = "The model converter",
            .program = "model-converter",
            .installCommand = "pip install ai-ml-sdk-model-converter==0.11.0",
            .knownVersions = {"0.10.0", "0.11.0"},
            .outputSuffix = ".vgf",
            .arguments = arguments,
            .trivialGraph = trivialTosa,
            .loadable = inExecuTorchsVgfFormat};
}

} // namespace dg::arm
