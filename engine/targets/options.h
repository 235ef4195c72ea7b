#pragma once

#include <map>
#include <string>
#include <vector>

namespace dg {

/// The parts of a compilation, in order.
enum class Phase { Import, Prepare, Calibrate, Quantize, Edge, Partition, Lower, Program, Export };

struct OptionDef {
    std::string key, label, help;
    /// The first is the default. Empty for free text.
    std::vector<std::string> choices;
    /// The first phase that reads it: a change reruns from there.
    Phase phase = Phase::Prepare;

    static OptionDef flag(std::string key, std::string label, std::string help, bool on, Phase phase);
    bool isFlag() const { return choices.size() == 2 && (choices[0] == "true" || choices[0] == "false"); }
    std::string fallback() const { return choices.empty() ? "" : choices.front(); }
};
using OptionDefs = std::vector<OptionDef>;
using OptionValues = std::map<std::string, std::string>;

/// A value for each of a target's options.
class Options {
public:
    /// Rejects an unknown key or value, and lists what is allowed.
    Options(OptionDefs schema, const OptionValues& given);

    /// Empty for an option that the target does not have.
    std::string text(const std::string& key) const;
    bool flag(const std::string& key) const { return text(key) == "true"; }
    const OptionValues& values() const { return m_values; }
    /// Equal for options that agree in all that `phase` is the first to read.
    std::string fingerprint(Phase phase) const;

private:
    OptionDefs m_schema;
    OptionValues m_values;
};

/// The options that the pipeline itself reads, for any target that quantizes.
OptionDefs quantizationOptions();

} // namespace dg
