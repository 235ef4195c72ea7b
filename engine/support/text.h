#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Small helpers for text that people read.
namespace dg {

template <class Range, class Print> std::string join(const Range& items, std::string_view separator, Print print) {
    std::string text;
    bool first = true;
    for (const auto& item : items) {
        if (!first) text += separator;
        text += print(item);
        first = false;
    }
    return text;
}

template <class Range> std::string join(const Range& items, std::string_view separator) {
    return join(items, separator, [](const auto& item) { return item; });
}

/// The non-empty pieces between separators.
std::vector<std::string> split(std::string_view text, char separator);
std::string lowercase(std::string_view text);
/// With its first letter in upper case.
std::string capitalized(std::string text);
/// Nothing unless the whole text is a finite number.
std::optional<double> parseNumber(std::string_view text);
/// "1 partition", "2 partitions".
std::string counted(size_t count, std::string_view noun);
/// "3.4 MB"
std::string byteSize(int64_t bytes);
/// "301M"
std::string roughCount(int64_t count);
/// Replaces control characters, so that a model's names cannot start a line or steer a terminal.
std::string printable(std::string_view text);
/// Printable, and escaped for HTML and XML.
std::string asMarkup(std::string_view text);

} // namespace dg
