#include "engine/targets/options.h"

#include "engine/support/error.h"
#include "engine/support/text.h"

#include <algorithm>

namespace dg {
namespace {

std::string chosen(const OptionDef& option, const std::string& given) {
    if (option.choices.empty()) return given;
    const std::string lower = lowercase(given);
    if (option.isFlag() && (lower == "1" || lower == "on" || lower == "yes")) return "true";
    if (option.isFlag() && (lower == "0" || lower == "off" || lower == "no")) return "false";
    const auto choice = std::ranges::find(option.choices, lower, lowercase);
    if (choice == option.choices.end())
        rejectUsage("option '{}' cannot be '{}'; choose from {}", option.key, given, join(option.choices, ", "));
    return *choice;
}

} // namespace

OptionDef OptionDef::flag(std::string key, std::string label, std::string help, bool on, Phase phase) {
    return {std::move(key), std::move(label), std::move(help), {on ? "true" : "false", on ? "false" : "true"}, phase};
}

Options::Options(OptionDefs schema, const OptionValues& given) : m_schema(std::move(schema)) {
    for (const OptionDef& option : m_schema)
        m_values[option.key] = given.contains(option.key) ? chosen(option, given.at(option.key)) : option.fallback();
    for (const auto& entry : given)
        if (!m_values.contains(entry.first))
            rejectUsage("this target has no option '{}'; it has {}", entry.first,
                        m_schema.empty() ? "none"
                                         : join(m_schema, ", ", [](const OptionDef& option) { return option.key; }));
}

std::string Options::text(const std::string& key) const { return m_values.contains(key) ? m_values.at(key) : ""; }

std::string Options::fingerprint(Phase phase) const {
    return join(m_schema, "\n", [&](const OptionDef& option) { return option.phase == phase ? text(option.key) : ""; });
}

OptionDefs quantizationOptions() {
    return {{"observer",
             "Activation ranges",
             "How a range is chosen from the calibration data. histogram clips rare values when that lowers the error; "
             "minmax keeps them all; percentile clips the outer 0.01% at each end.",
             {"histogram", "minmax", "percentile"},
             Phase::Quantize},
            OptionDef::flag("integer_io", "Integer inputs and outputs",
                            "The program takes and returns codes, so its first Q and last DQ go.", false,
                            Phase::Program)};
}

} // namespace dg
