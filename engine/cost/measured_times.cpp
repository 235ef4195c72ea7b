#include "engine/cost/measured_times.h"

#include "engine/formats/etdump/etdump.h"
#include "engine/support/text.h"

#include <numeric>

namespace dg {
namespace {

/// As a dump names it: "add.out", or "a delegate".
std::string callName(const pte::Method& method, const pte::Step& step) {
    if (step.kind == pte::Step::Kind::Delegate) return "a delegate";
    const std::string& kernel = method.kernels.at(step.index);
    return kernel.substr(kernel.rfind(':') + 1);
}

[[noreturn]] void rejectOtherProgram(const std::string& difference) {
    reject("the ETDump is from another program: {}. Give the recipe that the .pte was exported with", difference);
}

/// For each step, its ticks in each run.
std::vector<std::vector<uint64_t>> ticksByStep(const pte::Method& method, const std::vector<TimedStep>& timed) {
    const auto count = static_cast<size_t>(std::ranges::max(timed, {}, &TimedStep::step).step) + 1;
    if (count != method.steps.size())
        rejectOtherProgram(fmt::format("it has {}, and this one {}", counted(count, "step"), method.steps.size()));
    std::vector<std::vector<uint64_t>> ticks(count);
    for (const TimedStep& each : timed) {
        const pte::Step& step = method.steps[each.step];
        const bool isOfKind = each.isDelegate == (step.kind == pte::Step::Kind::Delegate);
        const bool isNamed = !each.isDelegate && !each.kernel.empty();
        if (!isOfKind || (isNamed && each.kernel != callName(method, step)))
            rejectOtherProgram(fmt::format("its step {} calls {}, and this one's {}", each.step,
                                           each.isDelegate ? "a delegate" : (isNamed ? each.kernel : "a kernel"),
                                           callName(method, step)));
        ticks[each.step].push_back(each.ticks);
    }
    for (size_t step = 0; step < count; ++step)
        if (ticks[step].empty()) reject("the ETDump is incomplete: it has no time for step {}", step);
    return ticks;
}

double millisecondsPerTick(TickUnit unit, const std::optional<Hardware>& hardware) {
    switch (unit) {
    case TickUnit::Nanoseconds: return 1e-6;
    case TickUnit::Microseconds: return 1e-3;
    case TickUnit::Milliseconds: return 1;
    default:
        if (!hardware) rejectUsage("this target has no clock, so cycles cannot be turned into time");
        return 1e-3 / hardware->cpuClockMhz();
    }
}

} // namespace

void addMeasuredTimes(Profile& profile, const Flow& flow, const pte::Plan& plan, const Etdump& dump) {
    if (!plan.obstacles.empty())
        reject("no .pte can be written for this recipe, so the ETDump is from another program");
    auto ticks = within(dump.path.string(), [&] { return ticksByStep(plan.method, readEtdump(readFile(dump.path))); });
    const TickUnit usual = flow.plan.kernels == pte::KernelSet::Portable ? TickUnit::Nanoseconds : TickUnit::Cycles;
    const TickUnit unit = dump.unit.value_or(usual);
    const double scale = millisecondsPerTick(unit, profile.hardware);

    profile.measured = {.runs = ticks.front().size(), .unit = unit};
    for (size_t step = 0; std::vector<uint64_t> & runs : ticks) {
        std::ranges::sort(runs);
        const double median = std::midpoint<double>(runs[(runs.size() - 1) / 2], runs[runs.size() / 2]);
        profile.calls[step++].measuredMs = median * scale;
        profile.measured->ms += median * scale;
    }
    for (LayerCost& layer : profile.layers)
        if (layer.engine == Engine::Cpu) layer.measuredMs = profile.calls[layer.call].measuredMs;
}

} // namespace dg
