#pragma once

#include "engine/partition/rules.h"
#include "engine/passes/pass.h"
#include "engine/program/delegate.h"
#include "engine/quantize/scheme.h"
#include "engine/support/files.h"
#include "engine/targets/hardware.h"
#include "engine/targets/vendor_tool.h"

// How a target describes itself to the pipeline, and the list of targets.
namespace dg {

/// The file that a lowered partition becomes.
struct ArtifactFormat {
    /// "TFLite", "tflite"
    std::string name, extension;
    Bytes (*write)(const Graph&) = nullptr;
    Graph (*read)(ByteView) = nullptr;
    /// Takes the place of `write` where a cure asks for 4-bit weights.
    Bytes (*writeWithInt4)(const Graph&) = nullptr;

    bool operator==(const ArtifactFormat&) const = default;
};

/// How a partition goes into an ExecuTorch program.
struct Delegation {
    Backend backend;
    /// From the vendor's file, or else the artifact. Without this, that file is the payload.
    std::function<Bytes(const Graph& partition, ByteView file)> payload = nullptr;
    /// Where the user must run the vendor's converter: how its files' names end.
    std::string convertedSuffix = {};
};

struct Flow;

bool isEdgeRemedy(std::string_view name);

/// A rewrite that delegates more than ExecuTorch does. Once chosen, it runs last before calibration.
struct Remedy {
    Pass pass;
    /// For one that also changes a later part of the flow.
    std::function<void(Flow&)> adjust = nullptr;

    /// It changes how the firmware passes inputs or outputs. It then has only `adjust`, and `all` leaves it out.
    bool isAtEdges() const { return isEdgeRemedy(pass.name); }
};

/// The target's part of an exported Python script.
struct ExecuTorchScript {
    /// Defines `backend(program)`, which gives the edge passes and the partitioner.
    std::string code;
    std::vector<std::string> differences = {};
    /// Puts a delegated node into a form that the backend can lower. May be null.
    void (*restate)(Rewriter&, const Node&) = nullptr;
};

/// All that the pipeline needs to know of a target, under given options.
struct Flow {
    Passes prepare;
    /// Takes its place under the cure `integer-norms`. Empty if the target has no such forms.
    Passes prepareWithIntegerNorms = {};
    /// Absent when the model stays in float.
    std::optional<QuantScheme> quantization;
    QuantizationSettings quantizationSettings = {};
    Passes edge;
    /// Makes the rules, so that their settings can be in a step's key.
    BoundFunction<RuleBook()> ruleBook;
    /// Run on each partition.
    Passes lower;
    /// Run on the program, once its partitions are lowered.
    Passes borders = {};
    /// Run on each partition again.
    Passes fit = {};
    ArtifactFormat artifact;
    /// Run on what stays on the CPU.
    Passes program;
    /// What the user must still do with the exported files.
    std::string nextStep;
    std::optional<VendorTool> vendorTool;
    /// Added to the warning when no op is delegated.
    std::string whyNothingFits = "Each op says why.";
    std::vector<Remedy> remedies = {};
    ExecuTorchScript script = {};
    Delegation delegation = {};
    pte::PlanSettings plan = {};
    /// Where the CPU has integer kernels: why an op of the partitioned graph gets none. Nothing if it gets one.
    std::function<Check(const OpView&)> whyNoCpuKernel = nullptr;
    /// Absent for a target that is no particular chip, whose times are unknown.
    std::optional<Hardware> hardware = std::nullopt;
    NpuModel npuModel = {};
    /// The options under which the vendor's tool takes the least memory, unless they are set already.
    OptionValues forLeastMemory = {};
    /// Each way to set the vendor's tool that is worth trying when the NPU may take this much SRAM.
    std::function<std::vector<VendorSetting>(int64_t bytes)> settingsWithin = nullptr;

    bool hasNpu() const { return artifact.write != nullptr; }
};

struct Target {
    /// "imxrt700", "NXP i.MX RT700 (Neutron)"
    std::string name, title;
    OptionDefs options;
    std::function<Flow(const Options&)> flow;
};

/// The usual targets, for lists and menus. The first is the default.
const std::vector<Target>& listedTargets();

/// One of each family: those that differ only in size give the same partitions.
std::vector<std::string> typicalTargets();
/// In any letter case. Rejects an unknown name, and lists the known ones.
Target findTarget(std::string_view name);

} // namespace dg
