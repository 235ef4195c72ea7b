#pragma once

#include <QCoreApplication>
#include <QDir>

// The files that are installed with the window.
namespace dg {

inline QString besideProgram(const QString& relative) {
    return QDir::cleanPath(QCoreApplication::applicationDirPath() + "/" + relative);
}

inline QString resource(const QString& name) { return besideProgram("../share/delegraph/" + name); }
inline QString manualPage(const QString& name) { return besideProgram("../share/doc/delegraph/" + name); }

} // namespace dg
