#pragma once

#include "engine/targets/target.h"

#include <set>

// One target of each family, for the pages of the reference.
namespace dg {

struct TargetFamily {
    std::string name;
    Target target;
    Flow flow;
};

const std::vector<TargetFamily>& targetFamilies();
/// "Neutron, U55", or "All", for indices into those.
std::string familyNames(const std::set<size_t>& families);

} // namespace dg
