#include "engine/cost/vendor.h"

#include "engine/cost/culprit.h"
#include "engine/support/process.h"
#include "engine/support/text.h"

#include <regex>
#include <utility>

namespace dg {
namespace {

using enum ProcessResult::Ending;

Error vendorError(const std::string& cause) { return Error(cause, Error::Kind::Vendor); }

/// The end of what it printed, which is where tools say what went wrong.
std::string endOfOutput(const ProcessResult& result) {
    constexpr size_t kLines = 8, kLength = 1500;
    const auto lines = split(result.output + "\n" + result.errors, '\n');
    const bool isTraceback = result.errors.find("Traceback (most recent call last)") != std::string::npos;
    const std::string text = join(std::span(lines).last(std::min(lines.size(), isTraceback ? 1 : kLines)), " | ");
    return text.empty() ? "it printed nothing" : text.substr(text.size() - std::min(text.size(), kLength));
}

/// The converter lists the versions of its libraries after its own.
std::string versionIn(const std::string& output) {
    std::smatch match;
    const std::string head = output.substr(0, std::min<size_t>(output.find("dependencies"), 1000));
    return std::regex_search(head, match, std::regex(R"(\d+(\.\d+)+)")) ? match.str() : "unknown version";
}

class ToolRunner {
public:
    ToolRunner(const Compilation& compilation, std::string program, const ToolSettings& settings, const Job& job)
        : m_compilation(compilation), m_tool(*compilation.flow.vendorTool), m_program(std::move(program)),
          m_settings(settings), m_job(job) {}

    VendorRun::Partition compile(size_t partition) const {
        const Artifact& artifact = m_compilation.result().artifacts->at(partition);
        const TemporaryFolder folder;
        const ProcessResult result = run(artifact, folder.path());
        if (result.ending == TimedOut)
            throw vendorError(fmt::format("{} did not finish {} within {:g} s", m_tool.name, artifact.fileName,
                                          std::chrono::duration<double>(m_settings.deadline).count()));
        if (result.ending != Succeeded) throw failure(partition, result);

        const Path output = outputFor(artifact, folder.path());
        return within(output.filename().string(), [&] {
            return VendorRun::Partition{
                {output.filename(), m_tool.loadable ? m_tool.loadable(readFile(output)) : readFile(output)},
                m_tool.report ? m_tool.report(output, result.output) : VendorReport()};
        });
    }

private:
    Path outputFor(const Artifact& artifact, const Path& folder) const {
        return folder / (Path(artifact.fileName).stem().string() + m_tool.outputSuffix);
    }

    /// A run that writes no file has failed.
    ProcessResult run(const Artifact& artifact, const Path& folder) const {
        writeFile(folder / artifact.fileName, artifact.bytes);
        std::vector<std::string> arguments = m_tool.arguments(folder / artifact.fileName);
        arguments.insert(arguments.begin(), m_program);
        if (m_settings.flags.contains(m_tool.program))
            std::ranges::copy(m_settings.flags.at(m_tool.program), std::back_inserter(arguments));
        ProcessResult result = runProcess(arguments, "", m_settings.deadline, m_job);
        if (result.ending == Succeeded && !std::filesystem::exists(outputFor(artifact, folder))) result.ending = Failed;
        return result;
    }

    Error failure(size_t partition, const ProcessResult& result) const {
        const std::string& file = m_compilation.result().artifacts->at(partition).fileName;
        const std::string message = fmt::format("{} failed on {}: {}", m_tool.name, file, endOfOutput(result));
        m_job.report(fmt::format("Looking for the op that {} refuses", m_tool.program), 0);
        const auto takes = [&](const Graph& graph) {
            const TemporaryFolder folder;
            return run({file, m_compilation.flow.artifact.write(graph)}, folder.path()).ending == Succeeded;
        };
        if (!takes(m_tool.trivialGraph())) return vendorError(message);
        for (const Node& node : m_compilation.result().graph->nodes) {
            if (!node.is(kDelegate) || std::cmp_not_equal(node.attrs.integer("partition"), partition)) continue;
            if (const Origin* culprit = firstRefusedOp(*node.attrs.graph("body"), takes))
                return Error(fmt::format("{0}. It fails from the op {1} ({2}) on. Pin that to the CPU, with --cpu {1}",
                                         message, culprit->name, culprit->op),
                             Error::Kind::Vendor, culprit->name);
        }
        return vendorError(message);
    }

    const Compilation& m_compilation;
    const VendorTool& m_tool;
    std::string m_program;
    const ToolSettings& m_settings;
    const Job& m_job;
};

} // namespace

std::string VendorRun::Partition::figuresText() const {
    return report.figures.empty() ? fmt::format("{}, {}", output.fileName, byteSize(std::ssize(output.bytes)))
                                  : join(report.figures, ", ", [](const VendorFigure& figure) { return figure.text; });
}

std::optional<NpuMemory> VendorRun::npuMemory() const {
    if (partitions.empty()) return convertedMemory;
    NpuMemory all;
    for (const Partition& partition : partitions) {
        if (!partition.report.memory) return std::nullopt;
        all.include(*partition.report.memory);
    }
    return all;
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
    if (std::ranges::count(tool.knownVersions, run.version) == 0)
        run.versionWarning = fmt::format(
            "This is {} {}. Delegraph was checked with {}; another version may refuse more, or compile otherwise.",
            tool.program, run.version, join(tool.knownVersions, " and "));
    const ToolRunner runner(compilation, program, settings, job);
    for (const Artifact& artifact : artifacts) {
        job.report(fmt::format("Running {} on {}", tool.program, artifact.fileName),
                   static_cast<double>(run.partitions.size()) / static_cast<double>(artifacts.size()));
        run.partitions.push_back(runner.compile(run.partitions.size()));
    }
    return run;
}

} // namespace dg
