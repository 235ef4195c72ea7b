#pragma once

#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

/// Delegraph's engine, as it is installed. A program written against this header keeps working in later releases.
namespace delegraph {

/// What every function here throws. Its message names the cause, as the command line would.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// An entry of the recipe is wrong.
class UsageError : public Error {
public:
    using Error::Error;
};

/// A vendor's tool has failed.
class VendorError : public Error {
public:
    using Error::Error;
};

/// The fault is Delegraph's, and not that of the model or the recipe.
class InternalError : public Error {
public:
    using Error::Error;
};

/// "0.1.0"
std::string version();
/// The names that `delegraph-cli targets` lists.
std::vector<std::string> targets();

struct Reason {
    std::string rule, message;
};

struct CpuOp {
    /// "gelu", "aten.gelu.default"
    std::string node, op;
    /// Every rule that it broke.
    std::vector<Reason> reasons;
};

/// What `exportTo` throws for a program that is not right. The recipe's "accept_loss": true exports it all the same.
class NotRight : public Error {
public:
    using Error::Error;
};

struct Answer {
    /// What was not measured is unknown.
    enum class Status { Unknown, Yes, No };

    Status status = Status::Unknown;
    std::string message;
    /// The layer to look at; may be empty.
    std::string node;
};

/// Is it right, is it fast enough, and does it fit?
struct Assessment {
    Answer right, fast, fits;
};

struct Warning {
    /// Such as "calibration", "pin" or "clipped". The notes of an export have "export".
    std::string kind;
    std::string message;
    /// May be empty.
    std::string node;
};

/// A model, compiled with one recipe. It never changes, is cheap to copy, and may be used from several threads.
class Compilation {
public:
    /// `file` is a .pt2 or a project. `recipe` is a JSON object with entries of a recipe file, such as
    /// {"target": "ethos-u55-128"}; they replace the project's, and their paths start at the working folder.
    explicit Compilation(const std::filesystem::path& file, std::string_view recipe = "{}");
    /// With these entries replaced. Only the steps that they affect run again.
    Compilation with(std::string_view recipe) const;

    /// The names of each partition's ops, in running order. This and the next leave out Q and DQ.
    std::vector<std::vector<std::string>> partitions() const;
    std::vector<CpuOp> cpuOps() const;
    /// What the command line prints after "warning:" for this model and recipe.
    std::vector<std::string> warnings() const;
    std::vector<Warning> warningDetails() const;
    /// The first call runs the program on a few samples. The next two functions hold it too.
    Assessment assessment() const;
    /// What `delegraph-cli explain` prints, and what it prints with --json.
    std::string explanation() const;
    std::string report() const;

    /// Runs the exported bytes on a file with one sample, and writes output_0, output_1, ... to a .npz file.
    /// Gives each output's signal-to-noise ratio against the float model, in dB.
    std::vector<double> simulate(const std::filesystem::path& input, const std::filesystem::path& output) const;
    /// Also adds those about this input to `warnings`.
    std::vector<double> simulate(const std::filesystem::path& input, const std::filesystem::path& output,
                                 std::vector<Warning>& warnings) const;
    /// Writes what `delegraph-cli compile` does, all or none, and gives the files. It runs the target's vendor tool if
    /// that is on PATH. A quantized model needs the recipe's "calibration": samples, or the word "example".
    std::vector<std::filesystem::path> exportTo(const std::filesystem::path& folder) const;
    /// Also adds to `warnings` what the user should know or do next, such as why there is no .pte.
    std::vector<std::filesystem::path> exportTo(const std::filesystem::path& folder,
                                                std::vector<Warning>& warnings) const;

private:
    struct Parts;
    std::shared_ptr<const Parts> m_parts;
};

} // namespace delegraph
