#include "engine/report/target_families.h"

#include "engine/support/text.h"

namespace dg {

const std::vector<TargetFamily>& targetFamilies() {
    static const auto families = [] {
        std::vector<TargetFamily> all;
        for (const auto& [family, name] : {std::pair("Neutron", "imxrt700"),
                                           {"U55", "ethos-u55-128"},
                                           {"U65", "ethos-u65-256"},
                                           {"U85", "ethos-u85-128"},
                                           {"VGF", "vgf"},
                                           {"TOSA", "tosa-1.0+int+fp+int16+int4"},
                                           {"Cortex-M", "cortex-m55"},
                                           {"CPU", "cpu"}}) {
            const Target target = findTarget(name);
            all.push_back({family, target, target.flow(Options(target.options, {}))});
        }
        return all;
    }();
    return families;
}

std::string familyNames(const std::set<size_t>& families) {
    if (families.size() == targetFamilies().size()) return "All";
    return join(families, ", ", [](size_t index) { return targetFamilies()[index].name; });
}

} // namespace dg
