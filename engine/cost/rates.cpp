#include "engine/cost/rates.h"

#include <unordered_map>

namespace dg {

std::optional<double> costOf(const Terms& terms) {
    static const std::unordered_map<std::string_view, double> rates{
#include "engine/cost/cpu_rates.inc"
#include "engine/cost/ethos_rates.inc"
    };
    double cost = 0;
    for (const auto& [name, amount] : terms) {
        const auto rate = rates.find(name);
        if (rate == rates.end()) return std::nullopt;
        cost += rate->second * amount;
    }
    return cost;
}

} // namespace dg
