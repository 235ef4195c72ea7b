// Puts the figures of the CPU's model, the NPU's model and the vendor's tool on the user's layers.
#include "engine/cost/assembly.h"
#include "engine/cost/cpu_cost.h"
#include "engine/cost/profile.h"
#include "engine/cost/rates.h"
#include "engine/formats/tflite/tflite.h"
#include "engine/ir/nodes_by_name.h"

#include <cmath>
#include <numeric>

namespace dg {
namespace {

LayerCost layerOf(const Graph& graph, const Node& node, Engine engine) {
    LayerCost layer{.node = node.name, .op = std::string(node.shortOpName()), .engine = engine};
    if (node.origins.empty()) return layer;
    layer.origin = node.origins.front();
    const Origin& origin = graph.origin(layer.origin);
    layer.module = origin.module;
    if (engine == Engine::Npu) std::tie(layer.node, layer.op) = std::pair(origin.name, shortName(origin.op));
    return layer;
}

/// A transpose that only brings another op's operand or result into the layout that it needs.
bool changesLayout(const Graph& graph, const Node& node) {
    const std::string_view op = node.shortOpName();
    if ((op != "TRANSPOSE" && op != "permute_copy") || node.origins.empty()) return false;
    const std::string_view source = shortName(graph.origin(node.origins.front()).op);
    return !source.starts_with("permute") && !source.starts_with("transpose") && source != "t" && source != "TRANSPOSE";
}

void addTerms(Terms& sum, const Terms& more) {
    for (const auto& [name, amount] : more) {
        const auto known = std::ranges::find(sum, name, &Terms::value_type::first);
        if (known == sum.end()) sum.emplace_back(name, amount);
        else known->second += amount;
    }
}

double cyclesOf(const OperatorCost& cost) {
    double cycles = cost.cycles;
    // A kind of operation that no fitting model has is taken at face value, and makes its layer rough.
    for (const auto& term : cost.terms) cycles += costOf({term}).value_or(term.second);
    return cycles;
}

void keepPeak(Profile& profile, const LayerCost& layer, std::vector<LiveTensor> tensors) {
    const auto known = std::ranges::find(profile.peaks, layer.engine, &SramPeak::engine);
    if (layer.sramBytes <= (known == profile.peaks.end() ? 0 : known->bytes)) return;
    std::ranges::stable_sort(tensors, std::greater(), &LiveTensor::bytes);
    (known == profile.peaks.end() ? profile.peaks.emplace_back() : *known) = {layer.engine, layer.node, layer.origin,
                                                                              layer.sramBytes, std::move(tensors)};
}

/// Adds a layer for each op of the model that has an operator in the partition.
void addPartition(Profile& profile, const Graph& lowered, const PartitionCost& cost, Basis basis, size_t call) {
    const auto byName = nodesByName(lowered);
    std::vector<LayerCost> layers;
    std::map<OriginId, size_t> positions;
    const auto layerFor = [&](const LayerCost& empty) -> LayerCost& {
        const auto [position, isNew] = positions.try_emplace(empty.origin, layers.size());
        if (isNew) layers.emplace_back(empty).basis = basis;
        return layers[position->second];
    };
    const LayerCost unnamed{.engine = Engine::Npu};
    for (const OperatorCost& each : cost.operators) {
        const auto found = byName.find(each.node);
        const Node* node = found == byName.end() ? nullptr : found->second;
        LayerCost& layer = layerFor(node ? layerOf(lowered, *node, Engine::Npu) : unnamed);
        const double cycles = std::round(cyclesOf(each));
        layer.cycles += cycles;
        if (node && changesLayout(lowered, *node)) layer.reorderingCycles += cycles;
        layer.macs += each.macs;
        layer.sramBytes = std::max(layer.sramBytes, each.sramBytes);
        addTerms(layer.terms, each.terms);
        if (each.isRough || !costOf(each.terms)) layer.basis = std::min(basis, Basis::Rough);
    }
    if (cost.otherCycles != 0) layerFor(unnamed).cycles += cost.otherCycles;
    if (!layers.empty())
        keepPeak(profile, *std::ranges::max_element(layers, {}, &LayerCost::sramBytes), cost.peakTensors);
    for (LayerCost& layer : layers) {
        layer.call = call;
        profile.layers.push_back(std::move(layer));
    }
}

PartitionEstimate withoutFigures(const Graph& lowered) {
    PartitionEstimate estimate;
    for (const Node& node : lowered.nodes) {
        if (isCompute(node)) estimate.cost.operators.push_back({node.name});
        if (node.is(kConstant)) estimate.payloadBytes += node.type().byteCount();
    }
    return estimate;
}

void useVendorsClock(Profile& profile, const VendorRun& vendor) {
    if (profile.hardware && !vendor.partitions.empty() && vendor.partitions.front().report.npuMhz > 0)
        profile.hardware = profile.hardware->assuming(vendor.partitions.front().report.npuMhz);
}

class Profiler {
public:
    Profiler(const Compilation& compilation, const pte::Plan& plan, const VendorRun& vendor)
        : m_flow(compilation.flow), m_plan(plan), m_vendor(vendor), m_liveBytes(plan.memory.steps + 1) {
        for (const MemoryBlock& block : plan.memory.blocks) {
            m_liveBytes[block.first] += aligned(block.size);
            m_liveBytes[block.last + 1] -= aligned(block.size);
        }
        std::partial_sum(m_liveBytes.begin(), m_liveBytes.end(), m_liveBytes.begin());
    }

    Profile run() {
        m_profile.hardware = m_flow.hardware;
        m_profile.npuMacsPerCycle = m_flow.npuModel.macsPerCycle;
        useVendorsClock(m_profile, m_vendor);
        for (size_t step = 0; step < m_plan.method.steps.size(); ++step) addStep(step);
        m_profile.addUp();
        addMemory();
        return std::move(m_profile);
    }

private:
    Activity activityOf(size_t step, const Node& node) const {
        if (m_plan.roleOfStep[step] == pte::StepRole::Reorders) return Activity::Reordering;
        if (m_plan.roleOfStep[step] == pte::StepRole::Copies) return Activity::Computing;
        if (node.is(kDelegate)) return Activity::Calling;
        if (isQdq(node)) return Activity::Converting;
        return changesLayout(*m_plan.program, node) ? Activity::Reordering : Activity::Computing;
    }

    void addStep(size_t step) {
        const Node& node = m_plan.program->node(m_plan.nodeOfStep[step]);
        LayerCost layer = layerOf(*m_plan.program, node, Engine::Cpu);
        layer.activity = activityOf(step, node);
        if (m_plan.roleOfStep[step] == pte::StepRole::Computes) {
            layer.macs = workOf(*m_plan.program, node).macs;
        } else {
            layer.op = layer.activity == Activity::Reordering ? "reorder" : "copy";
            layer.node += "/" + layer.op;
        }
        if (layer.activity == Activity::Calling)
            layer = {.node = node.name, .op = "call", .activity = Activity::Calling};
        if (m_flow.hardware) {
            StepCost cost = cpuCostOf(m_plan, step, m_flow.hardware->core);
            std::tie(layer.basis, layer.cycles) = std::pair(cost.basis, std::round(cost.instructions));
            layer.terms = std::move(cost.terms);
        }
        layer.sramBytes = m_liveBytes[step];
        layer.call = step;
        const bool callsNpu = layer.activity == Activity::Calling;
        m_profile.calls.push_back({layer.node, callsNpu ? Engine::Npu : Engine::Cpu});
        m_profile.layers.push_back(std::move(layer));
        if (callsNpu) addDelegate(node, step);
    }

    void addDelegate(const Node& call, size_t step) {
        const Graph& lowered = *call.attrs.graph("body");
        const NpuModel& model = m_flow.npuModel;
        const PartitionEstimate estimate = model.estimate ? model.estimate(lowered) : withoutFigures(lowered);
        m_estimatedMemory.include(estimate.memory);
        m_payloadBytes += estimate.payloadBytes;
        const size_t index = call.attrs.integer("partition");
        if (index < m_vendor.partitions.size() && m_vendor.partitions[index].report.cost) {
            m_profile.vendor = m_flow.vendorTool->name;
            addPartition(m_profile, lowered, *m_vendor.partitions[index].report.cost, Basis::Vendor, step);
        } else {
            addPartition(m_profile, lowered, estimate.cost, model.basis, step);
        }
    }

    void addArenaPeak() {
        const auto liveOnCpu = [](const LayerCost& layer) {
            return layer.engine == Engine::Cpu ? layer.sramBytes : -1;
        };
        const LayerCost& peak = *std::ranges::max_element(m_profile.layers, {}, liveOnCpu);
        std::vector<LiveTensor> tensors;
        for (const MemoryBlock& block : m_plan.memory.blocks)
            if (std::cmp_less_equal(block.first, peak.call) && std::cmp_less_equal(peak.call, block.last))
                tensors.push_back({block.name, block.size});
        keepPeak(m_profile, peak, tensors);
    }

    void addMemory() {
        if (!m_profile.layers.empty()) addArenaPeak();
        MemoryUse& memory = m_profile.memory = m_plan.memory;
        memory.npu = m_vendor.npuMemory().value_or(m_estimatedMemory);
        m_profile.sramBytes = memory.neededBytes();
        memory.npu = m_vendor.npuMemory();
        m_profile.isSramKnown = memory.npu || m_plan.method.delegates.empty();

        constexpr int64_t kHeaderBytes = 600, kBytesPerSlot = 45;
        m_profile.flashBytes = m_vendor.programBytes.value_or(memory.constantBytes + m_payloadBytes + kHeaderBytes +
                                                              kBytesPerSlot * std::ssize(m_plan.method.table));
        m_profile.isFlashKnown = m_vendor.programBytes.has_value();
    }

    const Flow& m_flow;
    const pte::Plan& m_plan;
    const VendorRun& m_vendor;
    Ints m_liveBytes;
    NpuMemory m_estimatedMemory;
    int64_t m_payloadBytes = 0;
    Profile m_profile;
};

/// Vela lists only what it puts on the NPU, and passes over operators that change no bytes. What it leaves to the CPU
/// is what its own file still has.
void addOperatorsLeftToCpu(Profile& profile, const Graph& compiled) {
    for (const Node& node : compiled.nodes) {
        if (!isCompute(node) || node.inputs.empty() || node.opName() == "tfl.ethos-u") continue;
        LayerCost layer{.node = node.name, .op = std::string(node.shortOpName()), .call = profile.calls.size()};
        profile.calls.push_back({node.name});
        profile.layers.push_back(std::move(layer));
    }
}

} // namespace

Profile profileOf(const Compilation& compilation, const pte::Plan& plan, const VendorRun& vendor) {
    return Profiler(compilation, plan, vendor).run();
}

void measureFlash(Profile& profile, const Compilation& compilation, const pte::Plan& plan, const VendorRun& vendor) {
    if (profile.isFlashKnown) return;
    const std::optional<int64_t> bytes = programBytes(compilation, plan, vendor);
    profile.isFlashKnown = bytes.has_value();
    profile.flashBytes = bytes.value_or(profile.flashBytes);
}

Profile profileOfTflite(const Model& model, const Flow& flow, const ToolSettings& settings, const Job& job,
                        VendorCache& cache) {
    if (model.format != "TFLite")
        reject("this {} file is already compiled; profile the .pt2 that it came from", model.format);
    if (!flow.vendorTool || !flow.vendorTool->forTflite)
        rejectUsage("a .tflite is profiled by Vela, so choose an Ethos-U, as in --target ethos-u55-128");
    if (settings.use == ToolSettings::Use::Skipped) rejectUsage("a .tflite is profiled by Vela, which is skipped");
    ToolSettings insisting = settings;
    insisting.use = ToolSettings::Use::Required;
    const VendorRun vendor =
        runVendorTool(flow.vendorTool->forTflite(), {"model.tflite", readFile(model.path)}, insisting, job, &cache);
    const auto& [output, report] = vendor.partitions.front();
    if (!report.cost) throw Error(flow.vendorTool->name + " gave no figures", Error::Kind::Vendor);

    Profile profile{.hardware = flow.hardware,
                    .npuMacsPerCycle = flow.npuModel.macsPerCycle,
                    .vendor = flow.vendorTool->name,
                    .calls = {{"ethos-u", Engine::Npu}},
                    .memory = {.npu = report.memory},
                    .flashBytes = std::ssize(output.bytes),
                    .isSramKnown = true,
                    .isFlashKnown = true};
    profile.sramBytes = profile.memory.neededBytes();
    useVendorsClock(profile, vendor);
    addPartition(profile, *model.graph, *report.cost, Basis::Vendor, 0);
    addOperatorsLeftToCpu(profile, readTflite(output.bytes));
    profile.addUp();
    return profile;
}

} // namespace dg
