#pragma once

#include <QString>

// The terms of the manual's glossary, as tooltips.
namespace dg {

/// Empty if there is no such term.
QString meaningOf(const QString& term);

} // namespace dg
