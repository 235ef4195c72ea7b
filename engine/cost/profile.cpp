#include "engine/cost/profile.h"

#include "engine/support/text.h"

#include <cmath>

namespace dg {
namespace {

/// How far the true time may lie from a layer's figure, as factors. docs/time.md has the measurements behind them.
std::pair<double, double> spreadOf(const LayerCost& layer) {
    if (layer.basis == Basis::Unknown) return {0, INFINITY};
    const bool isOnNpu = layer.engine == Engine::Npu;
    constexpr double kMostOnNpu = 1.5;
    // A roofline is only a lower bound.
    if (layer.basis == Basis::Rough && isOnNpu && layer.terms.empty()) return {1, INFINITY};
    if (layer.basis == Basis::Rough) return {0.25, isOnNpu ? kMostOnNpu : 2};
    if (layer.basis != Basis::Estimate) return {1, 1};
    // A board's memory makes an instruction take more than a cycle.
    return isOnNpu ? std::pair(0.7, kMostOnNpu) : std::pair(0.8, 1.75);
}

std::string moduleAt(const std::string& module, size_t depth) {
    std::vector<std::string> parts = split(module, '.');
    parts.resize(std::min(parts.size(), depth));
    return join(parts, ".");
}

} // namespace

std::string MeasuredTime::unitName() const {
    return std::ranges::find(kTickUnits, unit, [](const auto& entry) { return entry.second; })->first;
}

void Profile::addUp() {
    for (LayerCost& layer : layers) {
        const bool isOnNpu = layer.engine == Engine::Npu;
        if (layer.basis != Basis::Unknown)
            layer.ms = layer.cycles / (isOnNpu ? hardware->npuMhz : hardware->cpuClockMhz()) / 1000;
        (isOnNpu ? npuCycles : cpuCycles) += layer.cycles;
        calls[layer.call].ms += layer.ms;
        const auto [below, above] = spreadOf(layer);
        leastMs += layer.ms * below;
        mostMs += std::isinf(above) ? above : layer.ms * above;
    }
    for (CallCost& call : calls) {
        call.startMs = knownMs;
        knownMs += call.ms;
    }
}

std::optional<double> Profile::ms() const { return basis() == Basis::Unknown ? std::nullopt : std::optional(knownMs); }

bool Profile::isBounded() const {
    return std::isfinite(mostMs) && std::ranges::none_of(layers, [](const LayerCost& layer) {
               return layer.engine == Engine::Npu && layer.basis == Basis::Rough;
           });
}

Basis Profile::basis() const {
    if (!hardware) return Basis::Unknown;
    return layers.empty() ? Basis::Estimate : std::ranges::min_element(layers, {}, &LayerCost::basis)->basis;
}

std::optional<double> Profile::macUse(const LayerCost& layer) const {
    if (layer.engine != Engine::Npu || layer.macs == 0 || layer.cycles == 0) return std::nullopt;
    return static_cast<double>(layer.macs) / layer.cycles / static_cast<double>(npuMacsPerCycle);
}

double Profile::msOf(Engine engine, Activity activity) const {
    double total = 0;
    for (const LayerCost& layer : layers) {
        if (layer.engine != engine || layer.cycles == 0) continue;
        const double reordering = layer.ms * layer.reorderingCycles / layer.cycles;
        if (layer.activity == activity) total += layer.ms - reordering;
        if (activity == Activity::Reordering) total += reordering;
    }
    return total;
}

std::vector<LayerCost> modulesOf(const Profile& profile, size_t depth) {
    std::map<std::pair<std::string, Engine>, LayerCost> byName;
    for (const LayerCost& layer : profile.layers) {
        const std::string name = moduleAt(layer.module, depth);
        const LayerCost first{.origin = layer.origin, .module = name, .engine = layer.engine, .basis = layer.basis};
        LayerCost& sum = byName.try_emplace({name, layer.engine}, first).first->second;
        sum.basis = std::min(sum.basis, layer.basis);
        sum.cycles += layer.cycles;
        sum.ms += layer.ms;
        sum.macs += layer.macs;
        sum.sramBytes = std::max(sum.sramBytes, layer.sramBytes);
    }
    std::vector<LayerCost> modules;
    for (const auto& entry : byName) modules.push_back(entry.second);
    std::ranges::stable_sort(modules, std::greater(), &LayerCost::ms);
    return modules;
}

} // namespace dg
