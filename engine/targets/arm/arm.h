#pragma once

#include "engine/formats/pte/payloads.h"
#include "engine/targets/arm/spec.h"
#include "engine/targets/arm/vela.h"
#include "engine/targets/lowering.h"
#include "engine/targets/target.h"

// Arm's targets, which all go through TOSA 1.0. Patterns are those of the Arm backend in ExecuTorch 1.5.
namespace dg::arm {

/// A target's options, parsed. A spec without integers has no options, and gets these values.
struct Settings {
    static Settings from(const Spec& spec, const Options& options);

    Spec spec;
    bool quantizes = false, wideActivations = false, narrowWeights = false, hasInt4 = false, perChannelWeights = true,
         castsIntToFloat = false;
    QuantizationSettings quantization = {};
};

/// The part of the settings that the rules depend on.
struct RuleSettings {
    Spec spec;
    Ethos ethos = Ethos::None;
    bool quantizes = false, castsIntToFloat = false, integerIo = false;

    bool operator==(const RuleSettings&) const = default;
};

/// The usual specs, every Ethos-U size, and VGF.
std::vector<Target> targets();
/// The target for any spec string.
Target tosaTarget(const Spec& spec);

QuantScheme quantScheme(const Settings& settings);
/// Each op's rules and emitter, for any spec.
const SupportTable& supportTable();
RuleBook ruleBook(const RuleSettings& settings);

/// `backend` is "TOSA", "EthosU" or "Vgf", as in ExecuTorch's class names. `specArguments` is Python.
ExecuTorchScript script(std::string_view backend, std::string_view specArguments, const Settings& settings);
ExecuTorchScript ethosScript(const VelaSettings& velaSettings, const Settings& settings);

Pass restateForTosa(const Spec& spec, bool quantizes);
Pass splitMeans();
Pass foldConstantRescales();
Pass separateOutputs();
Pass useUnsignedEdges();

/// A graph that each of Arm's tools takes.
Graph trivialTosa();
VendorTool modelConverter();

/// ExecuTorch's backends, with the compile specs that it would store.
Delegation tosaDelegation(const Settings& settings);
Delegation ethosDelegation(const Settings& settings, const VelaSettings& velaSettings);
Delegation vgfDelegation(const Settings& settings);
/// "TOSA-1.0+INT+int16"
std::string upstreamName(const Spec& spec);

extern const Dialect kTosa;

} // namespace dg::arm
