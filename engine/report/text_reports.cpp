#include "engine/cost/summary.h"
#include "engine/report/accuracy_tables.h"
#include "engine/report/memory_tables.h"
#include "engine/report/reports.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {
namespace {

/// Lines that hold a model's names, which must not break out of their line.
class Lines {
public:
    template <class... Args> void add(fmt::format_string<Args...> format, Args&&... args) {
        m_text += printable(fmt::format(format, std::forward<Args>(args)...)) + '\n';
    }
    void blank() { m_text += '\n'; }
    const std::string& text() const { return m_text; }

private:
    std::string m_text;
};

void addReasons(Lines& out, const Partitioning& partitioning, const Causes& causes, const Node& op) {
    for (const Refusal& refusal : partitioning.refusals[op.id]) {
        out.add("  - {} [{}]", refusal.finding.message, refusal.rule);
        if (!refusal.finding.hint.empty()) out.add("    {}", refusal.finding.hint);
    }
    if (const auto cause = causes.of(op)) out.add("  cause: {}", cause->message);
}

} // namespace

ModelFacts factsOf(const Model& model) {
    ModelFacts facts;
    for (const Node& node : model.graph->nodes) {
        if (node.is(kConstant)) {
            facts.weights += node.type().count();
            facts.weightBytes += node.type().byteCount();
        } else if (!node.is(kInput)) {
            ++facts.opCounts[model.graph->origin(node.origins.front()).op];
        }
        if (node.is(kOpaque)) facts.opaqueNodes.push_back(&node);
    }
    return facts;
}

std::string modelText(const Module& module, const Model& model) {
    const Graph& graph = *model.graph;
    const ModelFacts facts = factsOf(model);
    Lines out;
    out.add("{}: {}", model.path.filename().string(), model.format);
    if (!model.method.empty()) out.add("method {}, of {}", model.method, join(module.methods(), ", "));
    out.add("{} weights in {}; {} example input", facts.weights, byteSize(facts.weightBytes),
            model.exampleInputs.empty() ? "no" : "an");
    out.blank();
    for (const NodeId input : graph.inputs)
        out.add("input   {}  {}", graph.node(input).name, typeLabel(graph.node(input).type()));
    for (size_t i = 0; i < graph.outputs.size(); ++i)
        out.add("output  output_{}  {}", i, typeLabel(graph.type(graph.outputs[i])));
    for (const StateBuffer& buffer : model.state) out.add("state   {}  {}", buffer.name, typeLabel(buffer.type));
    out.blank();
    for (const auto& [op, count] : facts.opCounts) out.add("{:6}  {}", count, op);
    if (!facts.opaqueNodes.empty()) out.blank();
    for (const Node* node : facts.opaqueNodes)
        out.add("{} ({}) cannot be run: {}", node->name, node->opName(), node->attrs.text("why"));
    for (size_t index = 0; const DelegateFacts& delegate : model.delegates) {
        out.blank();
        out.add("Delegate {}: {}, {}", index++, delegate.backend, byteSize(delegate.bytes));
        for (const KeyValues* facts : {&delegate.header, &delegate.specs})
            for (const auto& [key, value] : *facts) out.add("  {:26} {}", key, value);
    }
    return out.text() + (model.memory ? "\n" + memoryText(*model.memory, {.graph = model.graph}) : "");
}

std::string memoryText(const MemoryUse& memory, const State& program) {
    constexpr size_t kLargestShown = 8;
    return fmt::format("{}\n\n{}\n{}\nKernels to link: {}\n", headlineOf(memory),
                       tableText(blockTable(memory, kLargestShown)),
                       tableText(boundaryTable(program, memory.dimOrders)),
                       memory.kernels.empty() ? "none" : printable(kernelListOf(memory)));
}

std::string explanationText(const Findings& findings) {
    const Compilation& compilation = *findings.compilation;
    const Summary& summary = findings.summary;
    const Partitioning& partitioning = compilation.partitioning();
    Lines out;
    const Causes& causes = findings.causes;
    out.add("{}: {}", compilation.target.name, summary.headline());
    for (size_t id = 0; id < summary.partitions.size(); ++id) {
        const PartitionSummary& partition = summary.partitions[id];
        out.blank();
        out.add("Partition {}: {}, {} MACs, {}", id, counted(partition.ops.size(), "op"), roughCount(partition.macs),
                byteSize(std::ssize(partition.artifact->bytes)));
        if (!partition.ops.empty()) out.add("  from {} to {}", partition.ops.front()->name, partition.ops.back()->name);
        out.add("  takes {}; gives {}", join(partition.inputs, ", ", typeLabel),
                join(partition.outputs, ", ", typeLabel));
    }
    for (const Node* node : summary.cpuOps) {
        const auto& whyNoKernel = compilation.flow.whyNoCpuKernel;
        const Check refusal = whyNoKernel ? whyNoKernel({*partitioning.analyzed, *node}) : Check();
        // With no NPU, only an op in float is worth a word.
        if (whyNoKernel && !summary.hasNpu && !refusal) continue;
        out.blank();
        out.add("CPU: {} ({})", node->name, node->opName());
        if (const std::string place = whereFrom(partitioning.graph(), *node); !place.empty()) out.add("  in {}", place);
        addReasons(out, partitioning, causes, *node);
        if (whyNoKernel && summary.hasNpu) out.add("  it runs in {}", refusal ? "float: " + refusal->message : "int8");
    }
    return out.text() + (findings.blockers.empty() ? "" : "\n" + tableText(blockerTable(findings, {})));
}

std::string nodeText(const Findings& findings, const Diagram& diagram, const Node& node,
                     const std::optional<TensorValues>& values, const std::optional<WorkedElement>& worked) {
    const Compilation& compilation = *findings.compilation;
    const Partitioning& partitioning = compilation.partitioning();
    const Causes& causes = findings.causes;
    Lines out;
    out.add("{} ({})", node.name, node.opName());
    if (const Node* op = judgedOp(compilation, diagram, node)) {
        const int id = partitioning.partitionOf[op->id];
        out.add("{}", id == Partitioning::kCpu ? "On the CPU" : fmt::format("On the NPU, in partition {}", id));
        addReasons(out, partitioning, causes, *op);
    }
    auto sections = detailsOf(diagram, node, causes.scaleOf(*diagram.graph, node));
    if (values) sections.emplace_back(values->facts).rows.emplace_back("histogram", values->bars());
    if (worked) sections.push_back(worked->working);
    if (worked && worked->window) sections.push_back(worked->window->rowsOf(worked->window->strongestChannel()));
    return out.text() + sectionsText(sections);
}

std::string sectionsText(const std::vector<DetailSection>& sections) {
    Lines out;
    for (const DetailSection& section : sections) {
        out.blank();
        out.add("{}", section.title);
        for (const auto& [key, value] : section.rows) out.add("  {:16} {}", key, join(split(value, '\n'), " · "));
    }
    return out.text();
}

std::string vendorText(const VendorRun& vendor) {
    Lines out;
    for (size_t id = 0; id < vendor.partitions.size(); ++id)
        out.add("Partition {}, from {} {}: {}", id, vendor.program, vendor.version,
                vendor.partitions[id].figuresText());
    return out.text();
}

std::string stepsText(const Compilation& compilation) {
    Lines out;
    for (const StepPtr& step : compilation.steps) {
        out.add("{:10} {:28} {:18} {:7.1f} ms{}", phaseTitle(step->phase), step->name,
                step->skipped ? "skipped" : step->outcome, step->seconds * 1000, step->optional ? "  optional" : "");
        for (const NearMiss& miss : step->log.nearMisses)
            out.add("{:12} declined at {}: {}", "", miss.node, miss.reason);
    }
    return out.text();
}

std::string simulationText(const Simulation& simulation) {
    Lines out;
    out.add("Signal-to-noise ratio against the float model");
    for (const LayerError& layer : simulation.layers) out.add("  {:>9}  {}", decibels(layer.sqnrDb), layer.node);
    for (size_t i = 0; i < simulation.outputs.size(); ++i)
        out.add("output_{} ({}): {}", i, typeLabel(simulation.outputs[i].type()), decibels(simulation.outputSqnrDb[i]));
    if (simulation.drift.calls() > 1) out.add("{}", driftText(simulation.drift));
    return out.text();
}

} // namespace dg
