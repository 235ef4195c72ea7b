#pragma once

#include "engine/quantize/cure.h"

#include <map>
#include <string>
#include <vector>

// The options that a user sets with `--set`: their schema, and their checked values.
namespace dg {

struct OptionDef {
    std::string key, label, help;
    /// The first is the default. Empty for free text.
    std::vector<std::string> choices = {};
    /// The choices are only the usual values.
    bool takesOthers = false;
    /// It changes the time or the memory, and no output.
    bool keepsResult = false;

    static OptionDef flag(std::string key, std::string label, std::string help, bool on);
    bool isFlag() const { return choices.size() == 2 && (choices[0] == "true" || choices[0] == "false"); }
    std::string fallback() const { return choices.empty() ? "" : choices.front(); }
};
using OptionDefs = std::vector<OptionDef>;
/// For choices whose default depends on the target.
std::vector<std::string> withFirst(std::vector<std::string> choices, const std::string& first);
using OptionValues = std::map<std::string, std::string>;

/// Its value is a path, which a recipe's file holds relative to itself.
inline bool namesFile(std::string_view option) { return option == "vela_ini"; }

/// A value for each of a target's options.
class Options {
public:
    /// Rejects an unknown key or value, and lists what is allowed.
    Options(const OptionDefs& schema, const OptionValues& given);

    /// The target must have the option. Targets call these once, to fill their typed settings.
    std::string text(const std::string& key) const;
    bool flag(const std::string& key) const { return text(key) == "true"; }
    bool has(const std::string& key) const { return m_values.contains(key); }
    const OptionValues& values() const { return m_values; }

private:
    OptionValues m_values;
};

/// The options that the pipeline itself reads, for any target that quantizes.
OptionDefs quantizationOptions();

/// Those options, parsed.
struct QuantizationSettings {
    static QuantizationSettings from(const Options& options);

    Observer observer;
    bool integerIo = false;
};

} // namespace dg
