#include "engine/targets/target.h"

#include "engine/support/error.h"
#include "engine/support/text.h"
#include "engine/targets/arm/arm.h"
#include "engine/targets/cortex_m/cortex_m.h"
#include "engine/targets/cpu/cpu.h"
#include "engine/targets/neutron/neutron.h"

#include <algorithm>

namespace dg {

const std::vector<Target>& listedTargets() {
    static const auto targets = [] {
        std::vector<Target> all{neutron::imxrt700()};
        std::ranges::copy(arm::targets(), std::back_inserter(all));
        std::ranges::copy(cortex_m::targets(), std::back_inserter(all));
        all.push_back(cpu::target());
        return all;
    }();
    return targets;
}

std::vector<std::string> typicalTargets() {
    return {"imxrt700",     "ethos-u55-128",      "ethos-u65-256", "ethos-u85-128", "vgf",
            "tosa-1.0+int", "tosa-1.0+int+int16", "tosa-1.0+fp",   "cortex-m55"};
}

Target findTarget(std::string_view name) {
    const auto& targets = listedTargets();
    const auto found = std::ranges::find(targets, lowercase(name), &Target::name);
    if (found != targets.end()) return *found;
    if (lowercase(name).starts_with("tosa")) return arm::tosaTarget(arm::Spec::parse(lowercase(name)));
    rejectUsage("there is no target '{}'; choose from {}", name,
                join(targets, ", ", [](const Target& target) { return target.name; }));
}

} // namespace dg
