#include "app/usage_files.h"

#include "engine/support/text.h"
#include "engine/targets/target.h"

namespace dg {
namespace {

using Options = std::vector<const CLI::Option*>;

constexpr std::string_view kRecipeGroup = "Recipe";

std::vector<const CLI::App*> commandsOf(const CLI::App& program) {
    return program.get_subcommands([](const CLI::App*) { return true; });
}

Options shownOptions(const CLI::App& command) {
    return command.get_options([](const CLI::Option* option) { return !option->get_group().empty(); });
}

std::string roff(std::string_view text) {
    std::string escaped = "\\&";
    for (const char c : text) escaped += c == '-' ? "\\-" : c == '\\' ? "\\e" : c == '\'' ? "\\(aq" : std::string(1, c);
    return escaped;
}

/// Without what a validator has added, such as ":NONNEGATIVE".
std::string valueName(const CLI::Option& option) {
    const std::string name = option.get_type_name();
    return name.find('|') == std::string::npos ? name.substr(0, name.find(':')) : name;
}

/// Either those of the recipe, or the others.
std::string optionEntries(const CLI::App& command, bool ofRecipe) {
    std::string text;
    for (const CLI::Option* option : shownOptions(command)) {
        if ((option->get_group() == kRecipeGroup) != ofRecipe || option == command.get_help_ptr()) continue;

        const bool takesValue = option->nonpositional() && option->get_items_expected_max() > 0;
        text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(option->get_name()),
                            roff(takesValue ? valueName(*option) : ""), roff(option->get_description()));
    }
    return text;
}

std::string flagsOf(const CLI::App& command) {
    Options flags = shownOptions(command);
    std::erase_if(flags, [](const CLI::Option* option) { return !option->nonpositional(); });
    return join(flags, " ", [](const CLI::Option* option) { return option->get_name(); });
}

} // namespace

std::string manPage(const CLI::App& program) {
    const auto commands = commandsOf(program);
    const std::string name = roff(program.get_name());
    std::string page =
        fmt::format(".TH {0} 1 \"\" \"Delegraph {1}\"\n.SH NAME\n{0} \\- {2}\n.SH SYNOPSIS\n.B {0}\n{3} [FLAGS]\n",
                    name, DELEGRAPH_VERSION, roff(program.get_description()), commands.empty() ? "[FILE]" : "COMMAND");
    page += ".SH OPTIONS\n" + optionEntries(program, /*ofRecipe=*/false) + (commands.empty() ? "" : ".SH COMMANDS\n");
    std::string recipe = optionEntries(program, /*ofRecipe=*/true);
    for (const CLI::App* command : commands) {
        const std::string own = optionEntries(*command, /*ofRecipe=*/true);
        page +=
            fmt::format(".SS {}\n{}.{}\n{}", command->get_name(), roff(command->get_description()),
                        own.empty() ? "" : " It takes the recipe flags.", optionEntries(*command, /*ofRecipe=*/false));
        if (!own.empty()) recipe = own;
    }
    return page + ".SH RECIPE FLAGS\n" + recipe + R"(.SH EXIT STATUS
0 when done, 1 for bad input or a failure, 2 for wrong usage, and 3 when a requested check is not met, or a program
is not exported because it is not right.
.SH ENVIRONMENT
.TP
.B DELEGRAPH_THREADS
The number of threads, which does not change any result.
.SH SEE ALSO
.BR delegraph (1),
.BR delegraph\-cli (1),
and the manual in
.IR share/doc/delegraph .
)";
}

std::string bashCompletion(const CLI::App& program) {
    const auto commands = commandsOf(program);
    const auto nameOf = [](const CLI::App* command) { return command->get_name(); };
    const auto caseOf = [](const CLI::App* command) {
        return fmt::format("        {}) words='{}' ;;\n", command->get_name(), flagsOf(*command));
    };
    return fmt::format(
        R"sh(_{program}() {{
    local current=${{COMP_WORDS[COMP_CWORD]}} words=
    if [[ ${{COMP_WORDS[COMP_CWORD - 1]}} == @(--target|targets) ]]; then
        words='{targets}'
    elif [[ $current == -* ]]; then
        case ${{COMP_WORDS[1]}} in
{cases}        *) words='{flags}' ;;
        esac
    elif ((COMP_CWORD == 1)); then
        words='{commands}'
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}}
complete -o default -F _{program} {program}
)sh",
        fmt::arg("program", program.get_name()), fmt::arg("flags", flagsOf(program)),
        fmt::arg("targets", join(listedTargets(), " ", [](const Target& target) { return target.name; })),
        fmt::arg("cases", join(commands, "", caseOf)), fmt::arg("commands", join(commands, " ", nameOf)));
}

} // namespace dg
