#pragma once

#include <QString>

// What the window tells the user, in the banner and under Messages.
namespace dg {

inline QString qt(std::string_view text) { return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size())); }

struct Message {
    enum class Kind { Note, Warning, Error };

    Kind kind = Kind::Note;
    QString text;
    /// An op to offer a pin for.
    std::string node = {};
};

} // namespace dg
