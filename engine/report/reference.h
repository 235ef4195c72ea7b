#pragma once

#include <string>

// The pages of the manual that are printed from the compiler's own tables, as Markdown.
namespace dg {

/// Every known op, and what each kind of target does with it.
std::string operatorList();
std::string passList();
/// Each rule has a heading of its own name, for a reason to link to.
std::string ruleList();
std::string optionList();

} // namespace dg
