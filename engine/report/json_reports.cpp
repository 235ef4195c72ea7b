#include "engine/cost/deployment.h"
#include "engine/ir/text_form.h"
#include "engine/kernels/movement.h"
#include "engine/report/json.h"
#include "engine/report/reports.h"

namespace dg {
namespace {

Json typeJson(const Type& type) {
    Json json{{"dtype", toString(type.dtype)}, {"shape", type.shape}};
    if (type.quant) json.update({{"scale", type.quant->scale()}, {"zero_point", type.quant->zeroPoint()}});
    return json;
}

void addInputsAndOutputs(Json& json, const Graph& graph, const passes::Boundary& boundary, const Signature& signature) {
    const auto add = [](Json& list, const std::string& name, Type type, const std::vector<QuantPtr>& quants) {
        if (!quants.empty()) type.quant = quants[list.size()];
        list.push_back({{"name", name}});
        list.back().update(typeJson(type));
        list.back()["dim_order"] = kernels::identityOrder(type.rank());
    };
    Json inputs = Json::array(), outputs = Json::array();
    for (const NodeId id : graph.inputs) {
        const Node& input = graph.node(id);
        add(inputs, input.name, input.type(), boundary.inputs);
        if (const Ints order = dimOrderOf(signature, input.name); !order.empty()) inputs.back()["dim_order"] = order;
    }
    for (const Value output : graph.outputs)
        add(outputs, fmt::format("output_{}", outputs.size()), graph.type(output), boundary.outputs);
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
            {"without", figuresJson(blocker.without)}};
}

Json offerJson(const RemedyOffer& offer) {
    Json json{{"name", offer.name},
              {"chosen", offer.chosen},
              {"without", figuresJson(offer.without)},
              {"with", figuresJson(offer.with)}};
    if (!offer.check) return json;
    json["without"]["sqnr_db"] = offer.check->withoutDb;
    json["with"]["sqnr_db"] = offer.check->withDb;
    json["float_sqnr_db"] = offer.check->floatDb;
    return json;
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
            {"scratch_bytes", memory.scratchBytes ? Json(*memory.scratchBytes) : Json()},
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

} // namespace

std::string modelJson(const Model& model) {
    const ModelFacts facts = factsOf(model);
    Json json{{"format", kReportFormat}, {"kind", model.format}};
    addInputsAndOutputs(json, *model.graph, {}, model.signature);
    json["ops"] = facts.opCounts;
    json["opaque"] = listOf(facts.opaqueNodes, [](const Node* node) {
        return Json{{"node", node->name}, {"op", node->opName()}, {"message", node->attrs.text("why")}};
    });
    json["weights"] = facts.weights;
    json["weight_bytes"] = facts.weightBytes;
    json["dynamic_inputs"] = model.dynamicInputs;
    json["has_example_input"] = !model.exampleInputs.empty();
    json["warnings"] = messagesOf(model.warnings);
    if (!model.methods.empty()) json.update({{"method", model.method}, {"methods", model.methods}});
    if (model.memory)
        json.update({{"delegates", listOf(model.delegates, delegateJson)}, {"memory", memoryJson(*model.memory)}});
    return printed(json);
}

std::string tablesJson(const std::vector<std::pair<std::string, Table>>& tables) {
    Json json{{"format", kReportFormat}};
    for (const auto& [key, table] : tables) json[key] = {{"columns", table.columns}, {"rows", table.rows}};
    return printed(json);
}

std::string reportJson(const Compilation& compilation, const Assessment& assessment, const Simulation* simulation,
                       const VendorRun& vendor, const std::vector<RemedyOffer>* offers, std::string_view programFile) {
    const Causes causes(compilation);
    const Summary summary = summarize(compilation);
    const Partitioning& partitioning = compilation.partitioning();
    const State& result = compilation.result();
    Json json{{"format", kReportFormat}, {"target", compilation.target.name}, {"options", compilation.options}};
    json["assessment"] = assessmentJson(assessment);
    int id = 0;
    json["partitions"] = listOf(summary.partitions, [&](const PartitionSummary& partition) {
        return partitionJson(partitioning.graph(), partition, id++);
    });
    for (size_t i = 0; i < vendor.partitions.size(); ++i) {
        Json& partition = json["partitions"][i];
        partition["vendor_file"] = vendor.partitions[i].output.fileName;
        partition["vendor"] = {{"tool", vendor.program}, {"version", vendor.version}};
        for (const VendorFigure& figure : vendor.partitions[i].figures)
            partition["vendor"][figure.key] = std::llround(figure.value);
    }
    json["cpu"] = listOf(summary.cpuOps, [&](const Node* node) { return cpuJson(partitioning, causes, *node); });
    json["forced"] = listOf(partitioning.forced, [&](const auto& op) {
        return Json{{"node", partitioning.graph().node(op.first).name}, {"reasons", listOf(op.second, refusalJson)}};
    });
    json["blockers"] = listOf(blockersOf(compilation, causes), blockerJson);
    if (offers) json["remedies"] = listOf(*offers, offerJson);
    json["boundary_bytes"] = figuresOf(partitioning).boundaryBytes;
    json["macs"] = {{"delegated", summary.delegatedMacs}, {"total", summary.totalMacs}};
    if (result.statistics) json["calibration_samples"] = result.statistics->samples;
    json["warnings"] = messagesOf(compilation.warnings());
    if (simulation) std::ranges::copy(messagesOf(simulation->warnings), std::back_inserter(json["warnings"]));
    addInputsAndOutputs(json, *result.graph, result.boundary, compilation.model->signature);
    if (!programFile.empty()) json["program"] = programFile;
    if (auto plan = catchRejection([&] { return deploymentOf(compilation); })) {
        plan->memory.scratchBytes = vendor.scratchBytes();
        json["without_kernel"] = plan->obstacles;
        json["memory"] = memoryJson(plan->memory);
        if (compilation.recipe.memoryBudget > 0)
            json["memory"].update(
                {{"budget_bytes", compilation.recipe.memoryBudget},
                 {"fits", assessment.fits.status == Answer::Status::Unknown ? Json() : Json(assessment.fits.isYes())}});
    }
    if (simulation) {
        for (size_t i = 0; i < simulation->outputs.size(); ++i)
            json["outputs"][i]["sqnr_db"] = simulation->outputSqnrDb[i];
        json["layers"] = listOf(simulation->layers, [](const LayerError& layer) {
            return Json{{"node", layer.node}, {"sqnr_db", layer.sqnrDb}};
        });
    }
    return printed(json);
}

} // namespace dg
