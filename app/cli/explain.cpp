// The command explain: the whole compilation, or the answer to a question about one step.
#include "app/cli/command_support.h"
#include "engine/report/reports.h"
#include "engine/support/text.h"

namespace dg::cli {
namespace {

const Node& nodeNamed(const Diagram& diagram, const std::string& name) {
    const Node* node = NodeKey::named(name, *diagram.graph).in(*diagram.graph);
    if (!node) rejectUsage("there is no node '{}' after the step {}; --find searches", name, diagram.step->name);
    return *node;
}

std::string boxesText(const Diagram& diagram, const std::vector<int>& boxes) {
    Table table{{"Node", "Op", "Shape", "Runs on"}};
    for (const int index : boxes) {
        const Diagram::Box& box = diagram.boxes[index];
        const char* refusedOrUndecided = box.reason.empty() ? "" : "CPU";
        table.rows.push_back({box.name, box.title, shapeLabel(diagram.graph->node(box.node).type().shape),
                              box.accepted ? "NPU" : refusedOrUndecided});
    }
    return tableText(table);
}

std::string traceText(const Diagram& diagram, const std::string& name, Diagram::Direction direction) {
    return boxesText(diagram, diagram.trace(diagram.boxOf[nodeNamed(diagram, name).id], direction));
}

std::string aboutRange(const Session& session, const Node& node, const Request& request) {
    const std::optional<Observer> observer = Observer::named("range:" + request.range);
    if (!observer) rejectUsage("--range takes MIN:MAX, such as 0:2.5, and not '{}'", request.range);
    const LayerValues values = session.layerValues(NodeKey::of(node));
    return fmt::format("{}, on {}\n", printable(values.layer), counted(values.samples, "calibration sample")) +
           sectionsText({tryRange(values, observer->typed, request.bits).facts()});
}

std::string aboutOneNode(const Session& session, const Diagram& diagram, const Request& request) {
    const Node& node = nodeNamed(diagram, request.node);
    if (!request.range.empty()) return aboutRange(session, node, request);
    std::optional<TensorValues> values;
    std::optional<WorkedElement> worked;
    const auto ran = catchRejection([&] {
        values = session.valuesOf(diagram, node);
        worked = session.workElement(NodeKey::of(node).origin, request.element);
    });
    if (!ran && request.element) throw Error(ran.error());
    if (request.element && !worked) rejectUsage("{} is not a quantized convolution or add on the NPU", node.name);
    if (!ran) tell("note", {ran.error().what()});
    return nodeText(*session.findings(), diagram, node, values, worked);
}

bool asksAboutOneStep(const Request& request) {
    return !(request.step + request.node + request.find + request.inputsOf + request.outputsOf).empty();
}

std::string aboutOneStep(const Session& session, const Request& request) {
    const Diagram diagram = session.diagramAt(request.step.empty() ? kPartitionStep : request.step);
    if (!request.node.empty()) return aboutOneNode(session, diagram, request);
    if (!request.find.empty()) return boxesText(diagram, diagram.search(request.find));
    if (!request.inputsOf.empty()) return traceText(diagram, request.inputsOf, Diagram::Direction::Inputs);
    if (!request.outputsOf.empty()) return traceText(diagram, request.outputsOf, Diagram::Direction::Outputs);
    return request.diff ? diffText(diagram.changes) : session.textOf(*diagram.step->state.graph);
}

std::string effectOfOverrides(const Session& session) {
    const auto isOfModel = [](const Override& each) {
        return each.list == &Recipe::cures && curesWholeModel(each.item);
    };
    if (std::ranges::all_of(overridesOf(session.recipe()), isOfModel)) return {};
    const Figures plain = session.figuresUnder(withoutOverrides(session.recipe()));
    const std::string change = changeText(plain.placement, session.findings()->placement);
    return fmt::format("\nWith the overrides: {}\n",
                       change.empty() ? "as many partitions and CPU ops as without" : change);
}

void printMemory(const Findings& findings, const VendorRun& vendor) {
    if (!findings.deployment) throw Error(findings.deployment.error());
    const Compilation& compilation = *findings.compilation;
    print("\n" + memoryText(findings.profileWith(vendor)->memory, compilation.result()));
    tell("no .pte", findings.deployment->obstacles);
}

} // namespace

int explain(const Request& request) {
    const SessionPtr session = compiledSession(request);
    if (request.steps || asksAboutOneStep(request)) {
        print(request.steps ? stepsText(*session->compilation()) : aboutOneStep(*session, request));
        return checkGates(*session, request);
    }
    const Findings& findings = *session->findings();
    const VendorRun vendor = vendorRunIfNeeded(*session, request);
    const Assessment assessment = assessed(*session, request, session->rightness(request.goal), vendor);
    const auto tried = request.remedies ? offersFor(*session, request, vendor) : std::vector<RemedyOffer>();
    const std::vector<RemedyOffer>* offers = request.remedies ? &tried : nullptr;
    if (request.json) {
        print(reportJson(findings, assessment, {.vendor = vendor, .offers = offers}));
        return checkGates(*session, request, assessment);
    }
    print(explanationText(findings) + effectOfOverrides(*session) + vendorText(vendor));
    if (request.memory) printMemory(findings, vendor);
    if (offers) print(offers->empty() ? "\nNo remedy applies.\n" : "\n" + tableText(remedyTable(*offers)));
    print("\n" + assessmentText(assessment));
    return checkGates(*session, request, assessment);
}

} // namespace dg::cli
