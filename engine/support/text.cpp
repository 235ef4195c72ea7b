#include "engine/support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace dg {

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> pieces;
    while (!text.empty()) {
        const size_t end = std::min(text.find(separator), text.size());
        if (end > 0) pieces.emplace_back(text.substr(0, end));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return pieces;
}

std::string lowercase(std::string_view text) {
    std::string lower(text);
    for (char& c : lower)
        if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
    return lower;
}

std::optional<double> parseNumber(std::string_view text) {
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size() && std::isfinite(number) ? std::optional(number)
                                                                                             : std::nullopt;
}

std::string counted(size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

namespace {

/// The number, and its SI prefix.
std::pair<std::string, std::string> inThousands(int64_t count) {
    if (count < 1000) return {std::to_string(count), ""};
    double value = static_cast<double>(count) / 1000;
    const char* prefix = "kMGTPE";
    for (; value >= 999.5; ++prefix) value /= 1000;
    return {fmt::format("{:.3g}", value), {*prefix}};
}

} // namespace

std::string roughCount(int64_t count) {
    const auto [number, prefix] = inThousands(count);
    return number + prefix;
}

std::string byteSize(int64_t bytes) {
    const auto [number, prefix] = inThousands(bytes);
    return fmt::format("{} {}B", number, prefix);
}

std::string printable(std::string_view text) {
    std::string clean(text);
    std::ranges::replace_if(clean, [](unsigned char c) { return c < 0x20 || c == 0x7f; }, ' ');
    return clean;
}

std::string asMarkup(std::string_view text) {
    std::string markup;
    for (const char c : printable(text))
        markup += std::string_view("<>&\"'").find(c) == std::string_view::npos ? std::string{c}
                                                                               : fmt::format("&#{};", int{c});
    return markup;
}

std::string capitalized(std::string text) {
    if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
    return text;
}

} // namespace dg
