#include "engine/export/artifacts.h"

#include "engine/accuracy/rightness.h"
#include "engine/cost/assembly.h"
#include "engine/report/reports.h"
#include "engine/support/leftovers.h"
#include "engine/support/text.h"

#include <nlohmann/json.hpp>

namespace dg {
namespace {

constexpr const char* kReport = "report.json";

nlohmann::json earlierReport(const Path& folder) {
    const auto bytes = catchRejection([&] { return readFile(folder / kReport); });
    const auto report = nlohmann::json::parse(bytes.value_or(Bytes()), nullptr, /*allow_exceptions=*/false);
    return report.contains("partitions") ? report : nlohmann::json{{"partitions", nlohmann::json::array()}};
}

/// Only files that the folder's report lists as ours: the user may keep their own beside them.
std::vector<Path> filesListedIn(const nlohmann::json& report, const Path& folder) {
    std::vector<Path> files;
    if (report.contains("program") && report["program"] == kProgramFile) files.push_back(folder / kProgramFile);
    for (const auto& partition : report["partitions"]) {
        for (const char* key : {"file", "vendor_file"}) {
            if (!partition.contains(key) || !partition[key].is_string()) continue;
            const Path name = partition[key].get<std::string>();
            if (name == name.filename() && name.string().starts_with("partition_")) files.push_back(folder / name);
        }
    }
    return files;
}

/// Scales from images that lack their normalization clip every real input, and the same images would not show it.
void requireNormalization(const Compilation& compilation) {
    const ImageSettings& images = compilation.recipe.images;
    const Tensors& examples = compilation.model->exampleInputs;
    if (!compilation.result().statistics || compilation.calibration.empty() || images.contains("mean") ||
        images.contains("std"))
        return;
    if (examples.size() != 1 || !isFloat(examples.front().dtype())) return;
    const auto isImage = [](const Path& file) { return sampleKindOf(file) == SampleKind::Image; };
    if (std::ranges::none_of(SampleFiles(compilation.calibration).files, isImage)) return;
    const auto [lowest, highest] = std::ranges::minmax(examples.front().doubles());
    if (lowest < 0 || highest > 1)
        rejectUsage(
            "the images are read as values from 0 to 1, but the model's example input runs from {:.3g} to {:.3g}. Give "
            "the training's --image mean=… and std=…, or --image std=1 if it had none",
            lowest, highest);
}

/// A .pte may go where the user turns the folder to another target's files, but not because a step is missing this
/// time.
void refuseToLoseProgram(const Compilation& compilation, const Path& folder, const nlohmann::json& earlier,
                         const Export& made, const Program& program) {
    const bool hadProgram = earlier.contains("program") && std::filesystem::exists(folder / kProgramFile);
    const bool lacksTool = compilation.flow.vendorTool && made.vendor.partitions.empty();
    const bool keepsTarget = earlier.contains("target") && earlier["target"] == compilation.target.name;
    if (!hadProgram || program.missing.empty() || (!lacksTool && !keepsTarget)) return;
    reject("nothing was written, because {} would be lost. {} {}To go on without it, remove it, or export to another "
           "folder",
           (folder / kProgramFile).string(), program.missing,
           made.vendor.missing.empty() ? "" : made.vendor.missing + ". ");
}

void addNotes(const Compilation& compilation, const ExportSettings& settings, const Program& program, Export& made) {
    if (const size_t forced = compilation.partitioning().forced.size(); forced > 0)
        made.notes.push_back(fmt::format("These files hold {} forced past the hardware's limits; {} lists them.",
                                         counted(forced, "op"), kReport));
    std::ranges::copy(made.vendor.notes(), std::back_inserter(made.notes));
    if (!compilation.partitioning().partitions.empty() && !compilation.flow.nextStep.empty() &&
        settings.converted.empty())
        made.notes.push_back(compilation.flow.nextStep);
    if (!program.missing.empty()) made.notes.push_back(program.missing);
}

void writeFiles(const Findings& findings, const Path& folder, const Program& program, Export& made, const Job& job) {
    const Compilation& compilation = *findings.compilation;
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) reject("cannot make the folder {}: {}", folder.string(), error.message());
    const nlohmann::json earlier = earlierReport(folder);
    refuseToLoseProgram(compilation, folder, earlier, made, program);

    FileTransaction transaction;
    const auto write = [&](std::string_view name, ByteView bytes) {
        transaction.write(made.files.emplace_back(folder / name), bytes);
    };
    if (const auto& artifacts = compilation.result().artifacts)
        for (const Artifact& artifact : *artifacts) write(artifact.fileName, artifact.bytes);
    for (const VendorRun::Partition& partition : made.vendor.partitions)
        write(partition.output.fileName, partition.output.bytes);
    if (program.missing.empty()) write(kProgramFile, program.bytes);
    const ReportExtras extras{.vendor = made.vendor, .programFile = program.missing.empty() ? kProgramFile : ""};
    write(kReport, asBytes(reportJson(findings, made.assessment, extras)));
    job.checkCancelled();

    const auto lock = uninterrupted();
    transaction.commit();
    for (const Path& file : filesListedIn(earlier, folder))
        if (std::ranges::count(made.files, file) == 0 && std::filesystem::remove(file, error))
            made.notes.push_back(
                fmt::format("Removed {}, which belonged to the earlier export.", file.filename().string()));
}

} // namespace

bool lacksSamples(const Compilation& compilation) {
    return compilation.result().statistics && compilation.calibration.empty() &&
           !compilation.recipe.calibratesOnExample;
}

void requireUsableScales(const Compilation& compilation) {
    compilation.requireRealRanges();
    if (lacksSamples(compilation))
        rejectUsage("a quantized export needs samples to choose its scales from. Give --calibration PATH, or "
                    "--calibration example to make do with {}",
                    compilation.model->exampleInputs.empty() ? "noise" : "the model's one example input");
    requireNormalization(compilation);
}

bool mayExport(const Compilation& compilation, const Answer& right, const ExportSettings& settings) {
    const bool passes = settings.goal.isSet() ? right.isYes() : !right.isNo();
    return passes || settings.acceptsLoss || compilation.recipe.acceptsLoss;
}

Export exportArtifacts(const Findings& findings, const Path& folder, const ExportSettings& settings, const Job& job) {
    const Compilation& compilation = *findings.compilation;
    requireUsableScales(compilation);
    const Answer right = settings.right ? *settings.right : checkRightness(compilation, settings.goal, job);
    if (!mayExport(compilation, right, settings)) return Export{assess(findings, right)};

    Export made{.vendor = runVendorTool(compilation, settings.tools, job)};
    const Program program = assembleProgram(compilation, findings.deployment, made.vendor, settings.converted);
    if (!program.missing.empty() && (settings.needsProgram || !settings.converted.empty()))
        throw Error(program.missing);
    made.vendor.convertedMemory = program.npu;
    if (program.missing.empty()) made.vendor.programBytes = std::ssize(program.bytes);
    made.assessment = assess(findings, right, made.vendor);
    addNotes(compilation, settings, program, made);
    writeFiles(findings, folder, program, made, job);
    return made;
}

} // namespace dg
