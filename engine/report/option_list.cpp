#include "engine/report/reference.h"
#include "engine/report/target_families.h"
#include "engine/support/text.h"

namespace dg {
namespace {

std::string valuesText(const OptionDef& option) {
    if (option.choices.empty()) return "Text";
    const auto quoted = [](const std::string& choice) { return choice.empty() ? "none" : "`" + choice + "`"; };
    return join(option.choices, ", ", quoted) + (option.takesOthers ? ", …" : "");
}

} // namespace

std::string optionList() {
    struct Row {
        std::string values, help;
        auto operator<=>(const Row&) const = default;
    };
    std::map<std::string, std::map<Row, std::set<size_t>>> options;
    for (size_t index = 0; const TargetFamily& family : targetFamilies()) {
        for (const OptionDef& option : family.target.options)
            options[option.key][{valuesText(option), option.help}].insert(index);
        ++index;
    }
    std::string text = R"(# Options

`delegraph-cli reference options` prints this page from the targets' own tables, and `delegraph-cli targets NAME` one target's
part. Set an option with `--set KEY=VALUE`, or in the window's Options tab. The first value is the default.

| Option | Targets | Values | Meaning |
|---|---|---|---|
)";
    for (const auto& [key, rows] : options)
        for (const auto& [row, families] : rows)
            text += fmt::format("| `{}` | {} | {} | {} |\n", key, familyNames(families), row.values, row.help);
    return text;
}

} // namespace dg
