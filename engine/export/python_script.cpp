#include "engine/accuracy/rightness.h"
#include "engine/export/rewrite.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {
namespace {

/// Everything from a model or a recipe passes through here, so it stays text.
std::string pythonLiteral(std::string_view text) { return fmt::format("{:?}", text); }

std::string pythonList(const std::vector<std::string>& items) {
    const auto line = [](const std::string& item) { return "    " + pythonLiteral(item) + ",\n"; };
    return items.empty() ? "[]" : "[\n" + join(items, "", line) + "]";
}

std::vector<std::string> pinnedNodes(const Partitioning& partitioning, const std::vector<std::string>& names) {
    std::vector<std::string> pinned;
    for (const Node& node : partitioning.graph().nodes)
        if (isCompute(node) && std::ranges::count(partitioning.refusals[node.id], Level::Override, &Refusal::level) > 0)
            pinned.push_back(names[node.id]);
    return pinned;
}

constexpr const char* kScriptHead =
    R"("""Lowers a model with ExecuTorch 1.5 as it was tuned in Delegraph. Give a path to also write the .pte there."""

import sys
from pathlib import Path

import torch
import torch.ao.quantization.fx._decomposed  # Registers the Q and DQ ops.
from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower

HERE = Path(__file__).parent
)";

constexpr const char* kScriptPins = R"(found_on_cpu = set()


def stays_on_cpu(node):
    origin = node.meta.get("custom", {}).get("origin")
    if origin in ON_CPU and node.op == "call_function" and "quantized_decomposed" not in str(node.target):
        found_on_cpu.add(origin)
        return True
    return False


)";

constexpr const char* kScriptTail = R"(

def lower():
    program = torch.export.load(HERE / MODEL)
    for node in program.graph.nodes:
        # This mark survives decomposition.
        node.meta.setdefault("custom", {})["origin"] = node.name
    passes, partitioner = backend(program)
    config = EdgeCompileConfig(_check_ir_validity=False)
    return to_edge_transform_and_lower(program, passes, [partitioner], compile_config=config)


if __name__ == "__main__":
    manager = lower()
    for note in NOT_EXPRESSED:
        print(f"Not expressed: {note!r}")
    for name in sorted(set(ON_CPU) - found_on_cpu):
        print(f"Not kept on the CPU, as ExecuTorch removed it or lost its mark: {name!r}")
    calls = [node.target.__name__ for node in manager.exported_program().graph.nodes if node.op == "call_function"]
    print("Partitions:", calls.count("executorch_call_delegate"))
    print("On the CPU:", *(name for name in calls if "." in name and not name.startswith("quantized_decomposed")))
    if len(sys.argv) > 1:
        if WHY_NO_PTE:
            sys.exit(f"No .pte is written: {WHY_NO_PTE!r}")
        Path(sys.argv[1]).write_bytes(manager.to_executorch().buffer)
)";

} // namespace

Export exportScript(const Findings& findings, const Path& file, const ExportSettings& settings, const Job& job) {
    const Compilation& compilation = *findings.compilation;
    const ExecuTorchScript& backend = compilation.flow.script;
    if (backend.code.empty())
        rejectUsage("the target {} delegates nothing, so there is nothing to script", compilation.target.name);
    const Path model = Path(file).replace_filename(file.stem().string() + "_rewritten.pt2");
    if (std::error_code absent; std::filesystem::equivalent(model, compilation.model->path, absent))
        rejectUsage("the script's model would replace {}. Give the script another name", model.string());

    const pt2::WrittenProgram written = rewrittenProgram(compilation);
    const Answer right = settings.right ? *settings.right : checkRightness(compilation, settings.goal, job);
    Export made{.assessment = assess(findings, right), .files = {file, model}, .notes = backend.differences};
    std::ranges::copy(written.losses, std::back_inserter(made.notes));
    std::string whyNoPte = mayExport(compilation, right, settings) ? "" : right.message;
    if (const auto scales = catchRejection([&] { requireUsableScales(compilation); }); !scales)
        whyNoPte = scales.error().what();

    const std::string constants = fmt::format("MODEL = {}\nON_CPU = {}\nNOT_EXPRESSED = {}\nWHY_NO_PTE = {}\n",
                                              pythonLiteral(model.filename().string()),
                                              pythonList(pinnedNodes(compilation.partitioning(), written.names)),
                                              pythonList(made.notes), pythonLiteral(whyNoPte));
    if (!whyNoPte.empty()) made.notes.push_back("A .pte, which the script will not write: " + whyNoPte);
    FileTransaction files;
    files.write(model, written.archive);
    files.write(file, asBytes(kScriptHead + constants + kScriptPins + backend.code + kScriptTail));
    files.commit();
    return made;
}

} // namespace dg
