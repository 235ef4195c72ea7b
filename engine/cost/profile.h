#pragma once

#include "engine/cost/figures.h"
#include "engine/cost/vendor.h"
#include "engine/program/plan.h"

// The time and the memory of one inference, on the user's own layers.
namespace dg {

enum class Engine { Npu, Cpu };

/// What time goes to.
enum class Activity { Computing, Converting, Reordering, Calling };

/// On the NPU, all the operators of a partition that came from one of the model's ops. On the CPU, one step.
struct LayerCost {
    /// Empty for cycles that the vendor's tool puts on no operator.
    std::string node;
    OriginId origin = -1;
    std::string op, module;
    Engine engine = Engine::Cpu;
    Activity activity = Activity::Computing;
    Basis basis = Basis::Unknown;
    double cycles = 0, ms = 0;
    /// The part of those cycles that an NPU spends on transposes which the model does not ask for.
    double reorderingCycles = 0;
    int64_t macs = 0;
    /// All that is in use while it runs: on the CPU of the arena, on the NPU of the scratch.
    int64_t sramBytes = 0;
    /// The step of the program that it belongs to.
    size_t call = 0;
    /// From a board. For a delegate's call it includes the layers inside.
    std::optional<double> measuredMs = std::nullopt;
    /// What an estimate was made from.
    Terms terms = {};
};

/// One step of the program.
struct CallCost {
    std::string node;
    Engine engine = Engine::Cpu;
    double startMs = 0, ms = 0;
    std::optional<double> measuredMs = std::nullopt;
};

struct SramPeak {
    /// Of the arena, or of the NPU's scratch.
    Engine engine = Engine::Cpu;
    std::string layer;
    OriginId origin = -1;
    int64_t bytes = 0;
    /// The largest first.
    std::vector<LiveTensor> tensors;
};

/// An ETDump does not say what its clock counts.
enum class TickUnit { Nanoseconds, Microseconds, Milliseconds, Cycles };
inline const std::map<std::string, TickUnit> kTickUnits{{"ns", TickUnit::Nanoseconds},
                                                        {"us", TickUnit::Microseconds},
                                                        {"ms", TickUnit::Milliseconds},
                                                        {"cycles", TickUnit::Cycles}};

/// From a board.
struct MeasuredTime {
    double ms = 0;
    size_t runs = 0;
    TickUnit unit = TickUnit::Nanoseconds;

    /// Its key in `kTickUnits`.
    std::string unitName() const;
};

struct Profile {
    /// Works out the layers' milliseconds, the calls' times and the totals.
    void addUp();

    /// Absent if the time of any layer is unknown.
    std::optional<double> ms() const;
    /// Whether `mostMs` can be relied on. A rough layer on the NPU may take many times its figure.
    bool isBounded() const;
    /// That of the least certain layer.
    Basis basis() const;
    /// The vendor's where the NPU's figures are, although the CPU's are always estimates.
    Basis mainBasis() const { return ms() && !vendor.empty() ? Basis::Vendor : basis(); }
    /// The share of the NPU's multipliers that a layer keeps busy; absent where that means nothing.
    std::optional<double> macUse(const LayerCost& layer) const;
    double msOf(Engine engine, Activity activity) const;
    CostFigures figures() const { return {ms(), npuCycles, cpuCycles, mainBasis(), sramBytes, flashBytes}; }

    /// Absent for a target that is no particular chip.
    std::optional<Hardware> hardware;
    int64_t npuMacsPerCycle = 0;
    /// "Vela", where any figure is the vendor's.
    std::string vendor;

    /// In running order.
    std::vector<LayerCost> layers;
    std::vector<CallCost> calls;
    double npuCycles = 0, cpuCycles = 0;
    /// Of the layers whose time is known, and the range that the models' errors leave for the whole.
    double knownMs = 0, leastMs = 0, mostMs = 0;
    std::optional<MeasuredTime> measured;

    /// The arena, with what the vendor's files ask for if they are there.
    MemoryUse memory;
    /// What the two budgets bound. Each is an estimate unless it is marked as known.
    int64_t sramBytes = 0, flashBytes = 0;
    bool isSramKnown = false, isFlashKnown = false;
    std::vector<SramPeak> peaks;
};

/// With the vendor's figures where the run has them, and our own estimates elsewhere.
Profile profileOf(const Compilation& compilation, const pte::Plan& plan, const VendorRun& vendor = {});
/// Assembles the .pte for its size, if that can be done with these files.
void measureFlash(Profile& profile, const Compilation& compilation, const pte::Plan& plan, const VendorRun& vendor);

/// Of a user's own TFLite file, from the vendor's tool. The time of what that leaves to the CPU is unknown.
Profile profileOfTflite(const Model& model, const Flow& flow, const ToolSettings& settings, const Job& job,
                        VendorCache& cache);

/// The layers summed by their modules, down to this depth. The slowest come first.
std::vector<LayerCost> modulesOf(const Profile& profile, size_t depth);

} // namespace dg
