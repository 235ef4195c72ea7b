#include "engine/cost/vendor.h"

#include "engine/support/process.h"
#include "engine/support/text.h"

#include <regex>

namespace dg {
namespace {

using enum ProcessResult::Ending;

Error vendorError(const std::string& cause) { return Error(cause, Error::Kind::Vendor); }

/// The end of what it printed, which is where tools say what went wrong.
std::string endOfOutput(const ProcessResult& result) {
    constexpr size_t kLines = 8, kLength = 1500;
    const auto lines = split(result.output + "\n" + result.errors, '\n');
    const std::string text = join(std::span(lines).last(std::min(lines.size(), kLines)), " | ");
    return text.empty() ? "it printed nothing" : text.substr(text.size() - std::min(text.size(), kLength));
}

std::string versionIn(const std::string& output) {
    std::smatch match;
    const std::string head = output.substr(0, 1000);
    return std::regex_search(head, match, std::regex(R"(\d+(\.\d+)+)")) ? match.str() : "unknown version";
}

VendorRun::Partition runOn(const Artifact& artifact, const VendorTool& tool, const std::string& program,
                           const ToolSettings& settings, const Job& job) {
    const TemporaryFolder folder;
    const Path input = folder.path() / artifact.fileName;
    writeFile(input, artifact.bytes);
    std::vector<std::string> arguments = tool.arguments(input);
    arguments.insert(arguments.begin(), program);
    const ProcessResult result = runProcess(arguments, "", settings.deadline, job);

    const std::string name = input.stem().string() + tool.outputSuffix;
    if (result.ending == TimedOut)
        throw vendorError(fmt::format("{} did not finish {} within {:g} s", tool.name, artifact.fileName,
                                      std::chrono::duration<double>(settings.deadline).count()));
    if (result.ending != Succeeded || !std::filesystem::exists(folder.path() / name))
        throw vendorError(fmt::format("{} failed on {}: {}", tool.name, artifact.fileName, endOfOutput(result)));
    return {{name, readFile(folder.path() / name)},
            tool.figures ? tool.figures(folder.path()) : std::vector<VendorFigure>()};
}

} // namespace

std::string VendorRun::Partition::figuresText() const {
    return figures.empty() ? fmt::format("{}, {}", output.fileName, byteSize(std::ssize(output.bytes)))
                           : join(figures, ", ", [](const VendorFigure& figure) { return figure.text; });
}

std::optional<int64_t> VendorRun::scratchBytes() const {
    std::optional<int64_t> most = convertedScratchBytes;
    for (const Partition& partition : partitions)
        for (const VendorFigure& figure : partition.figures)
            if (figure.key == "scratch_bytes") most = std::max(most.value_or(0), static_cast<int64_t>(figure.value));
    return most;
}

VendorRun runVendorTool(const Compilation& compilation, const ToolSettings& settings, const Job& job) {
    VendorRun run;
    if (settings.use == ToolSettings::Use::Skipped || !compilation.flow.vendorTool ||
        compilation.result().artifacts->empty())
        return run;
    compilation.requireRealRanges();
    const VendorTool& tool = *compilation.flow.vendorTool;
    const auto& artifacts = *compilation.result().artifacts;
    const bool located = settings.paths.contains(tool.program);
    const std::string program = located ? settings.paths.at(tool.program).string() : tool.program;
    run.program = tool.program;

    const ProcessResult version = runProcess({program, "--version"}, "", settings.deadline, job);
    if (version.ending == NotStarted) {
        run.missing = fmt::format("{} was not found ({}), so there are no {} files. Install it with: {}", tool.name,
                                  located ? fmt::format("{}: {}", program, version.errors)
                                          : fmt::format("no '{}' on PATH", program),
                                  "*" + tool.outputSuffix, tool.installCommand);
        if (settings.use == ToolSettings::Use::Required) throw vendorError(run.missing);
        return run;
    }
    run.version = versionIn(version.output);
    for (const Artifact& artifact : artifacts) {
        job.report(fmt::format("Running {} on {}", tool.program, artifact.fileName),
                   static_cast<double>(run.partitions.size()) / static_cast<double>(artifacts.size()));
        run.partitions.push_back(runOn(artifact, tool, program, settings, job));
    }
    return run;
}

} // namespace dg
