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
    if (choice == option.choices.end() && option.takesOthers) return given;
    if (choice == option.choices.end())
        rejectUsage("option '{}' cannot be '{}'; choose from {}", option.key, given, join(option.choices, ", "));
    return *choice;
}

} // namespace

OptionDef OptionDef::flag(std::string key, std::string label, std::string help, bool on) {
    return {std::move(key), std::move(label), std::move(help), {on ? "true" : "false", on ? "false" : "true"}};
}

std::vector<std::string> withFirst(std::vector<std::string> choices, const std::string& first) {
    std::ranges::stable_partition(choices, [&](const std::string& choice) { return choice == first; });
    return choices;
}

Options::Options(const OptionDefs& schema, const OptionValues& given) {
    for (const OptionDef& option : schema)
        m_values[option.key] = given.contains(option.key) ? chosen(option, given.at(option.key)) : option.fallback();
    for (const auto& entry : given)
        if (!m_values.contains(entry.first))
            rejectUsage("this target has no option '{}'; it has {}", entry.first,
                        schema.empty() ? "none"
                                       : join(schema, ", ", [](const OptionDef& option) { return option.key; }));
}

std::string Options::text(const std::string& key) const {
    ensure(m_values.contains(key), "a target reads only its own options");
    return m_values.at(key);
}

OptionDefs quantizationOptions() {
    return {{"observer",
             "Activation ranges",
             "How a range is chosen from the calibration data. histogram clips rare values when that lowers the error; "
             "minmax keeps them all; percentile clips the outer 0.01% at each end.",
             {"histogram", "minmax", "percentile"}},
            OptionDef::flag("integer_io", "Integer inputs and outputs",
                            "The program takes and returns codes, so its first Q and last DQ go.", /*on=*/false)};
}

QuantizationSettings QuantizationSettings::from(const Options& options) {
    return {.observer = Observer::named(options.text("observer")).value(), .integerIo = options.flag("integer_io")};
}

} // namespace dg
