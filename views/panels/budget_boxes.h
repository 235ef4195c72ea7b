#pragma once

#include "views/document/document.h"

// Fields that show and edit the recipe's budgets.
namespace dg {

QWidget* makeTimeBudget(Document& document, const char* name);
/// `budget` is that of the SRAM or of the flash.
QWidget* makeMemoryBudget(Document& document, const char* name, int64_t Recipe::* budget);

} // namespace dg
