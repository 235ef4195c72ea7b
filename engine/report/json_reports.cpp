#include "engine/ir/text_form.h"
#include "engine/kernels/movement.h"
#include "engine/report/json.h"
#include "engine/report/memory_tables.h"
#include "engine/report/reports.h"

namespace dg {
namespace {

Json typeJson(const Type& type) {
    Json json{{"dtype", toString(type.dtype)}, {"shape", type.shape}};
    if (type.quant) json.update({{"scale", type.quant->scale()}, {"zero_point", type.quant->zeroPoint()}});
    return json;
}

void addInputsAndOutputs(Json& json, const Graph& graph, const passes::Boundary& boundary, const Signature& signature,
                         const DimOrders& orders) {
    const auto add = [](Json& list, const std::string& name, Type type, const std::vector<QuantPtr>& quants,
                        const Ints& order) {
        if (!quants.empty()) type.quant = quants[list.size()];
        list.push_back({{"name", name}});
        list.back().update(typeJson(type));
        list.back()["dim_order"] = order.empty() ? kernels::identityOrder(type.rank()) : order;
    };
    Json inputs = Json::array(), outputs = Json::array();
    for (const NodeId id : graph.inputs)
        add(inputs, graph.node(id).name, graph.node(id).type(), boundary.inputs, orders.ofInput(inputs.size()));
    for (const Value output : graph.outputs)
        add(outputs, fmt::format("output_{}", outputs.size()), graph.type(output), boundary.outputs,
            orders.ofOutput(outputs.size()));
    json["inputs"] = inputs;
    json["outputs"] = outputs;
    for (size_t position = 0; position < signature.size(); ++position)
        if (const ModelArgument& argument = signature[position]; argument.fixed)
            json["fixed_arguments"].push_back(
                {{"name", argument.name}, {"position", position}, {"value", toText(*argument.fixed)}});
}

Json refusalJson(const Refusal& refusal) {
    const Finding& finding = refusal.finding;
    Json json{{"rule", refusal.rule}, {"level", toString(refusal.level)}, {"message", finding.message}};
    if (!finding.found.empty()) json.update({{"found", finding.found}, {"allowed", finding.allowed}});
    if (!finding.hint.empty()) json["hint"] = finding.hint;
    return json;
}

Json originsJson(const Graph& graph, const std::vector<const Node*>& nodes) {
    std::vector<OriginId> ids;
    for (const Node* node : nodes) ids.insert(ids.end(), node->origins.begin(), node->origins.end());
    std::ranges::sort(ids);
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    return listOf(ids, [&](OriginId id) { return graph.origin(id).name; });
}

Json blockerJson(const Blocker& blocker) {
    return {{"op", blocker.op},
            {"rule", blocker.rule},
            {"message", blocker.message},
            {"nodes", listOf(blocker.nodes, [](const Node* node) { return node->name; })},
            {"cpu_ms", orNull(blocker.cpuMs)},
            {"without", figuresJson(blocker.without)}};
}

Json cpuJson(const Partitioning& partitioning, const Causes& causes, const Node& node) {
    const auto cause = causes.of(node);
    const Graph& graph = partitioning.graph();
    const Origin origin = node.origins.empty() ? Origin() : graph.origin(node.origins.front());
    return {{"node", node.name},
            {"op", node.opName()},
            {"origins", originsJson(graph, {&node})},
            {"module", origin.module},
            {"source", origin.source},
            {"reasons", listOf(partitioning.refusals[node.id], refusalJson)},
            {"cause", cause ? Json(cause->message) : Json()}};
}

Json memoryJson(const MemoryUse& memory) {
    return {{"arena_bytes", memory.arenaBytes},
            {"peak_live_bytes", memory.peakLiveBytes()},
            {"constant_bytes", memory.constantBytes},
            {"scratch_bytes", memory.npu ? Json(memory.npu->scratchBytes) : Json()},
            {"fast_scratch_bytes", memory.npu ? Json(memory.npu->fastScratchBytes) : Json()},
            {"sram_weight_bytes", memory.npu ? Json(memory.sramWeightBytes()) : Json()},
            {"kernels", memory.kernels},
            {"select_ops_list", kernelListOf(memory)},
            {"tensors", listOf(memory.blocks, [](const MemoryBlock& block) {
                 return Json{{"node", block.name},
                             {"offset", block.offset},
                             {"bytes", block.size},
                             {"first", block.first},
                             {"last", block.last}};
             })}};
}

Json delegateJson(const DelegateFacts& delegate) {
    const auto objectOf = [](const KeyValues& facts) {
        Json json = Json::object();
        for (const auto& [key, value] : facts) json[key] = value;
        return json;
    };
    return {{"backend", delegate.backend},
            {"bytes", delegate.bytes},
            {"header", objectOf(delegate.header)},
            {"specs", objectOf(delegate.specs)}};
}

Json partitionJson(const Graph& graph, const PartitionSummary& partition, int id) {
    return {{"id", id},
            {"nodes", listOf(partition.ops, [](const Node* node) { return node->name; })},
            {"origins", originsJson(graph, partition.ops)},
            {"macs", partition.macs},
            {"file", partition.artifact->fileName},
            {"bytes", partition.artifact->bytes.size()},
            {"inputs", listOf(partition.inputs, typeJson)},
            {"outputs", listOf(partition.outputs, typeJson)}};
}

void addPlacement(Json& json, const Findings& findings, const VendorRun& vendor) {
    const Partitioning& partitioning = findings.compilation->partitioning();
    int id = 0;
    json["partitions"] = listOf(findings.summary.partitions, [&](const PartitionSummary& partition) {
        return partitionJson(partitioning.graph(), partition, id++);
    });
    for (size_t i = 0; i < vendor.partitions.size(); ++i) {
        Json& partition = json["partitions"][i];
        partition["vendor_file"] = vendor.partitions[i].output.fileName;
        partition["vendor"] = {{"tool", vendor.program}, {"version", vendor.version}};
        for (const VendorFigure& figure : vendor.partitions[i].report.figures)
            partition["vendor"][figure.key] = std::llround(figure.value);
    }
    json["cpu"] = listOf(findings.summary.cpuOps,
                         [&](const Node* node) { return cpuJson(partitioning, findings.causes, *node); });
    json["forced"] = listOf(partitioning.forced, [&](const auto& op) {
        return Json{{"node", partitioning.graph().node(op.first).name}, {"reasons", listOf(op.second, refusalJson)}};
    });
    json["blockers"] = listOf(findings.blockers, blockerJson);
}

void addCost(Json& json, const Findings& findings, const VendorRun& vendor) {
    const Result<Profile> profile = findings.profileWith(vendor);
    if (!profile) return;
    json["cost"] = totalsJson(*profile);
    json["without_kernel"] = findings.deployment->obstacles;
    json["memory"] = memoryJson(profile->memory);
    const int64_t budget = findings.compilation->recipe.memoryBudget;
    if (budget == 0) return;
    const bool isOver = overBudget(profile->memory, budget).has_value();
    json["memory"]["budget_bytes"] = budget;
    json["memory"]["fits"] = isOver || profile->isSramKnown ? Json(!isOver) : Json();
}

void addSimulation(Json& json, const Simulation& simulation) {
    for (const Warning& warning : simulation.warnings) json["warnings"].push_back(warning.message);
    for (size_t i = 0; i < simulation.outputs.size(); ++i) json["outputs"][i]["sqnr_db"] = simulation.outputSqnrDb[i];
    addDrift(json, simulation.drift);
    json["layers"] = listOf(simulation.layers, [](const LayerError& layer) {
        return Json{{"node", layer.node}, {"sqnr_db", layer.sqnrDb}};
    });
}

} // namespace

std::string modelJson(const Module& module, const Model& model) {
    const ModelFacts facts = factsOf(model);
    Json json{{"format", kReportFormat}, {"kind", model.format}};
    addInputsAndOutputs(json, *model.graph, {}, model.signature,
                        model.memory ? model.memory->dimOrders : DimOrders::of(model.signature));
    json["state"] = listOf(model.state, [](const StateBuffer& buffer) {
        Json entry{{"name", buffer.name}};
        entry.update(typeJson(buffer.type));
        return entry;
    });
    json["ops"] = facts.opCounts;
    json["opaque"] = listOf(facts.opaqueNodes, [](const Node* node) {
        return Json{{"node", node->name}, {"op", node->opName()}, {"message", node->attrs.text("why")}};
    });
    json["weights"] = facts.weights;
    json["weight_bytes"] = facts.weightBytes;
    json["dynamic_inputs"] = model.dynamicInputs;
    json["has_example_input"] = !model.exampleInputs.empty();
    json["warnings"] = messagesOf(model.warnings);
    if (!model.method.empty()) json.update({{"method", model.method}, {"methods", module.methods()}});
    if (model.memory)
        json.update({{"delegates", listOf(model.delegates, delegateJson)}, {"memory", memoryJson(*model.memory)}});
    return printed(json);
}

std::string tablesJson(const std::vector<std::pair<std::string, Table>>& tables) {
    Json json{{"format", kReportFormat}};
    for (const auto& [key, table] : tables) json[key] = {{"columns", table.columns}, {"rows", table.rows}};
    return printed(json);
}

std::string reportJson(const Findings& findings, const Assessment& assessment, const ReportExtras& extras) {
    const Compilation& compilation = *findings.compilation;
    const State& result = compilation.result();
    const Signature& signature = compilation.model->signature;
    Json json{{"format", kReportFormat}, {"target", compilation.target.name}, {"options", compilation.options}};
    for (const auto& [key, value] : compilation.options)
        if (namesFile(key)) json["options"][key] = Path(value).filename().string();
    json["assessment"] = assessmentJson(assessment);
    addCure(json, compilation);
    addPlacement(json, findings, extras.vendor);
    if (extras.offers) json["remedies"] = listOf(*extras.offers, offerJson);
    json["boundary_bytes"] = findings.placement.boundaryBytes;
    json["macs"] = {{"delegated", findings.placement.delegatedMacs}, {"total", findings.placement.totalMacs}};
    if (result.statistics)
        json["calibration_samples"] = result.statistics->samples + compilation.calibrationSamples().leftOut.size();
    json["warnings"] = messagesOf(compilation.warnings());
    addInputsAndOutputs(json, *result.graph, result.boundary, signature,
                        findings.deployment ? findings.deployment->memory.dimOrders : DimOrders::of(signature));
    if (!extras.programFile.empty()) json["program"] = extras.programFile;
    addCost(json, findings, extras.vendor);
    if (extras.simulation) addSimulation(json, *extras.simulation);
    return printed(json);
}

} // namespace dg
