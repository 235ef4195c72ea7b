#include "engine/cost/vendor.h"

#include "engine/cost/culprit.h"
#include "engine/cost/vendor_cache.h"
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

/// Changes when a file that an argument names does, as in --config=board.ini.
std::string stampOf(const std::string& argument) {
    std::error_code error;
    const auto time = std::filesystem::last_write_time(argument.substr(argument.find('=') + 1), error);
    return error ? argument : fmt::format("{}@{}", argument, time.time_since_epoch().count());
}

class ToolRunner {
public:
    /// Adds what is known of the cause to the message about a file, by its number, that the tool has failed on.
    using Explain = std::function<Error(const std::string& message, size_t file)>;

    ToolRunner(const VendorTool& tool, const ToolSettings& settings, const Job& job, VendorCache* cache)
        : m_tool(tool), m_settings(settings), m_job(job), m_cache(cache ? *cache : m_unshared),
          m_isLocated(settings.paths.contains(tool.program)),
          m_program(m_isLocated ? settings.paths.at(tool.program).string() : tool.program) {}

    VendorRun compileAll(std::span<const Artifact> files, const Explain& explain) {
        VendorRun run = identify();
        if (!run.missing.empty() && m_settings.use == ToolSettings::Use::Required) throw vendorError(run.missing);
        if (!run.missing.empty()) return run;
        for (size_t index = 0; const Artifact& file : files) {
            m_job.report(fmt::format("Running {} on {}", m_tool.program, file.fileName),
                         static_cast<double>(index) / static_cast<double>(files.size()));
            const std::string key = join(commandFor(file.fileName), "\n", stampOf);
            run.partitions.push_back(m_cache.get(file, key, [&] { return compile(file, index, explain); }));
            ++index;
        }
        return run;
    }

    bool takes(const Artifact& file) const {
        const TemporaryFolder folder;
        return run(file, folder.path()).ending == Succeeded;
    }

private:
    VendorRun identify() {
        VendorRun run{.program = m_tool.program};
        if (!m_cache.versionOf(m_program)) {
            const ProcessResult asked = runProcess({m_program, "--version"}, "", m_settings.deadline, m_job);
            if (asked.ending == NotStarted) {
                run.missing =
                    fmt::format("{} was not found ({}), so there are no {} files. Install it with: {}", m_tool.name,
                                m_isLocated ? fmt::format("{}: {}", m_program, asked.errors)
                                            : fmt::format("no '{}' on PATH", m_program),
                                "*" + m_tool.outputSuffix, m_tool.installCommand);
                return run;
            }
            m_cache.setVersion(m_program, versionIn(asked.output));
        }
        run.version = *m_cache.versionOf(m_program);
        if (std::ranges::count(m_tool.knownVersions, run.version) == 0)
            run.versionWarning = fmt::format(
                "This is {} {}. Delegraph was checked with {}; another version may refuse more, or compile otherwise.",
                m_tool.program, run.version, join(m_tool.knownVersions, " and "));
        return run;
    }

    VendorRun::Partition compile(const Artifact& file, size_t index, const Explain& explain) const {
        const TemporaryFolder folder;
        const ProcessResult result = run(file, folder.path());
        if (result.ending == TimedOut)
            throw vendorError(fmt::format("{} did not finish {} within {:g} s", m_tool.name, file.fileName,
                                          std::chrono::duration<double>(m_settings.deadline).count()));
        if (result.ending != Succeeded)
            throw explain(fmt::format("{} failed on {}: {}", m_tool.name, file.fileName, endOfOutput(result)), index);

        const Path output = outputFor(file, folder.path());
        return within(output.filename().string(), [&] {
            return VendorRun::Partition{
                {output.filename(), m_tool.loadable ? m_tool.loadable(readFile(output)) : readFile(output)},
                m_tool.report ? m_tool.report(folder.path() / file.fileName, output, result.output) : VendorReport()};
        });
    }

    Path outputFor(const Artifact& file, const Path& folder) const {
        return folder / (Path(file.fileName).stem().string() + m_tool.outputSuffix);
    }

    std::vector<std::string> commandFor(const Path& input) const {
        std::vector<std::string> arguments = m_tool.arguments(input);
        arguments.insert(arguments.begin(), m_program);
        if (m_settings.flags.contains(m_tool.program))
            std::ranges::copy(m_settings.flags.at(m_tool.program), std::back_inserter(arguments));
        return arguments;
    }

    /// A run that writes no file has failed.
    ProcessResult run(const Artifact& file, const Path& folder) const {
        writeFile(folder / file.fileName, file.bytes);
        ProcessResult result = runProcess(commandFor(folder / file.fileName), "", m_settings.deadline, m_job);
        if (result.ending == Succeeded && !std::filesystem::exists(outputFor(file, folder))) result.ending = Failed;
        return result;
    }

    const VendorTool& m_tool;
    const ToolSettings& m_settings;
    const Job& m_job;
    VendorCache m_unshared;
    VendorCache& m_cache;
    bool m_isLocated;
    std::string m_program;
};

Error withCulprit(const std::string& message, const Compilation& compilation, size_t partition,
                  const ToolRunner& runner) {
    const std::string& file = compilation.result().artifacts->at(partition).fileName;
    const auto takes = [&](const Graph& graph) { return runner.takes({file, compilation.flow.artifact.write(graph)}); };
    if (!takes(compilation.flow.vendorTool->trivialGraph())) return vendorError(message);
    for (const Node& node : compilation.result().graph->nodes) {
        if (!node.is(kDelegate) || std::cmp_not_equal(node.attrs.integer("partition"), partition)) continue;
        if (const Origin* culprit = firstRefusedOp(*node.attrs.graph("body"), takes))
            return Error(fmt::format("{0}. It fails from the op {1} ({2}) on. Pin that to the CPU, with --cpu {1}",
                                     message, culprit->name, culprit->op),
                         Error::Kind::Vendor, culprit->name);
    }
    return vendorError(message);
}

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

std::vector<std::string> VendorRun::notes() const {
    std::vector<std::string> all{missing, versionWarning};
    for (const Partition& partition : partitions) all.push_back(partition.report.caveat);
    std::erase(all, "");
    return all;
}

VendorRun runVendorTool(const Compilation& compilation, const ToolSettings& settings, const Job& job,
                        VendorCache* cache) {
    if (settings.use == ToolSettings::Use::Skipped || !compilation.flow.vendorTool ||
        compilation.result().artifacts->empty())
        return {};
    compilation.requireRealRanges();
    ToolRunner runner(*compilation.flow.vendorTool, settings, job, cache);
    return runner.compileAll(*compilation.result().artifacts, [&](const std::string& message, size_t partition) {
        job.report(fmt::format("Looking for the op that {} refuses", compilation.flow.vendorTool->program), 0);
        return withCulprit(message, compilation, partition, runner);
    });
}

VendorRun runVendorTool(const VendorTool& tool, const Artifact& file, const ToolSettings& settings, const Job& job,
                        VendorCache* cache) {
    return ToolRunner(tool, settings, job, cache).compileAll({&file, 1}, [](const std::string& message, size_t) {
        return vendorError(message);
    });
}

} // namespace dg
