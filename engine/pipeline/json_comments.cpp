#include "engine/pipeline/json_comments.h"

#include "engine/support/text.h"

#include <algorithm>
#include <map>
#include <utility>

namespace dg {
namespace {

/// The keys that lead to an entry, and for a list's item its text.
using Place = std::vector<std::string_view>;
/// No key can be these, as keys keep their quotes.
const Place kTop{}, kBottom{"bottom"};

struct Comment {
    std::string_view text;
    Place place;
    /// It ends its entry's line.
    bool isBeside = false;
};

/// The JSON library drops comments as it parses, so they are found here, in text that it has accepted.
class Outline {
public:
    explicit Outline(std::string_view text) : m_text(text) {
        for (size_t at = 0; at < text.size();) at = scan(at);
        attachWaitingTo(kBottom);
    }

    std::map<Place, size_t> lines;
    std::vector<Comment> comments;

private:
    size_t scan(size_t at) {
        const char c = m_text[at];
        if (c == '"') return scanString(at);
        if (c == '/') return scanComment(at);
        if (c == '\n') ++m_line;
        if (c == ',') m_wantsEntry = true;
        if (c == '{' || c == '[') {
            if (m_levels.empty()) attachWaitingTo(kTop);
            m_levels.emplace_back();
            m_wantsEntry = true;
        }
        if (c == '}' || c == ']') m_levels.pop_back();
        return at + 1;
    }

    size_t scanString(size_t start) {
        size_t end = start + 1;
        while (m_text[end] != '"') end += m_text[end] == '\\' ? 2 : 1;
        if (!std::exchange(m_wantsEntry, false)) return end + 1;
        m_levels.back() = m_text.substr(start, end + 1 - start);
        m_latest = m_levels;
        m_latestLine = m_line;
        lines.emplace(m_latest, m_line);
        attachWaitingTo(m_latest);
        return end + 1;
    }

    size_t scanComment(size_t start) {
        const bool isBlock = m_text[start + 1] == '*';
        const size_t end =
            isBlock ? m_text.find("*/", start + 2) + 2 : std::min(m_text.find_first_of("\r\n", start), m_text.size());
        const std::string_view text = m_text.substr(start, end - start);
        if (m_latestLine == m_line) comments.push_back({text, m_latest, true});
        else m_waiting.push_back(text);
        m_line += std::ranges::count(text, '\n');
        return end;
    }

    void attachWaitingTo(const Place& place) {
        for (const std::string_view text : std::exchange(m_waiting, {})) comments.push_back({text, place});
    }

    std::string_view m_text;
    /// The present entry of each open object or list.
    Place m_levels;
    bool m_wantsEntry = false;
    size_t m_line = 0, m_latestLine = std::string::npos;
    Place m_latest;
    std::vector<std::string_view> m_waiting;
};

} // namespace

std::string withCommentsOf(std::string_view old, std::string_view text) {
    std::vector<std::string> lines = split(text, '\n'), above(lines.size() + 1);
    std::map<Place, size_t> lineOf = Outline(text).lines;
    lineOf[kTop] = 0;
    lineOf[kBottom] = lines.size();
    std::vector<bool> endsInComment(lines.size());
    Outline earlier(old);
    for (Comment& comment : earlier.comments) {
        for (; !lineOf.contains(comment.place); comment.place.pop_back()) comment.isBeside = false;
        const size_t line = lineOf.at(comment.place);
        if (comment.isBeside && !endsInComment[line]) {
            lines[line].append(" ").append(comment.text);
            endsInComment[line] = true;
        } else {
            const size_t indent = line < lines.size() ? lines[line].find_first_not_of(' ') : 0;
            above[line].append(indent, ' ').append(comment.text).append("\n");
        }
    }
    std::string result;
    for (size_t line = 0; line < lines.size(); ++line) result += above[line] + lines[line] + "\n";
    return result + above.back();
}

} // namespace dg
