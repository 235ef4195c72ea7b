#include "engine/cost/assembly.h"
#include "engine/formats/pte/pte.h"
#include "engine/support/text.h"

namespace dg {
namespace {

Program missing(const std::string& why) { return {{}, fmt::format("There is no {}: {}", kProgramFile, why)}; }

} // namespace

Program assembleProgram(const Compilation& compilation, Result<pte::Plan> plan, const VendorRun& vendor,
                        const Path& converted) {
    const Delegation& delegation = compilation.flow.delegation;
    if (!converted.empty() && delegation.convertedSuffix.empty())
        rejectUsage("the target {} takes no converted files", compilation.target.name);
    if (!plan) return missing(fmt::format("{}.", plan.error().what()));
    if (!plan->obstacles.empty())
        return missing(fmt::format("{}. Replace such ops in the model.", join(plan->obstacles, "; ")));

    NpuMemory npu;
    for (const Node& node : compilation.result().graph->nodes) {
        if (!node.is(kDelegate)) continue;
        const size_t index = node.attrs.integer("partition");
        Artifact file = compilation.result().artifacts->at(index);
        if (compilation.flow.vendorTool) {
            if (vendor.partitions.empty())
                return missing(fmt::format("it needs the files that {} writes.", compilation.flow.vendorTool->program));
            file = vendor.partitions.at(index).output;
        } else if (!delegation.convertedSuffix.empty()) {
            if (converted.empty())
                return missing(fmt::format("it needs the converted files. Name them partition_N{}, and export again "
                                           "with their folder (--converted).",
                                           delegation.convertedSuffix));
            file.fileName = converted / (Path(file.fileName).stem().string() + delegation.convertedSuffix);
            file.bytes = within(file.fileName, [&] { return readFile(file.fileName); });
        }
        Bytes payload = file.bytes;
        if (delegation.payload)
            payload = within(file.fileName, [&] { return delegation.payload(*node.attrs.graph("body"), file.bytes); });
        plan->method.delegates.at(index) = {delegation.backend, std::move(payload)};
        if (!converted.empty()) npu.include({neutronScratchBytes(file.bytes)});
    }
    return {pte::write({&plan->method, 1}), {}, converted.empty() ? std::nullopt : std::optional(npu)};
}

std::optional<int64_t> programBytes(const Compilation& compilation, const Result<pte::Plan>& plan,
                                    const VendorRun& vendor) {
    const auto program = catchRejection([&] { return assembleProgram(compilation, plan, vendor); });
    return program && program->missing.empty() ? std::optional(std::ssize(program->bytes)) : std::nullopt;
}

} // namespace dg
