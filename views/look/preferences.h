#pragma once

#include <QSettings>

// What stays on this computer, and not in a project.
namespace dg {

inline QSettings preferences() { return QSettings("Delegraph", "Delegraph"); }

} // namespace dg
