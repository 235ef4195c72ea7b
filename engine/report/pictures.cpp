#include "engine/report/documents.h"
#include "engine/support/text.h"

#include <cmath>

namespace dg {
namespace {

struct Colours {
    const char *line, *fill;
};
constexpr Colours kCpu{"#c2590a", "#fbf0e7"}, kPlain{"#9aa0a6", "#ffffff"}, kPill{"#9aa0a6", "#f1f2f3"};

Colours coloursOf(int partition) {
    constexpr Colours kPartitions[] = {{"#23a58b", "#ebf7f5"}, {"#234aa5", "#ebeff7"}, {"#6f23a5", "#f2ebf7"}};
    return partition < 0 ? Colours{kPlain.line, "#f8f9fa"} : kPartitions[partition % std::ssize(kPartitions)];
}

Colours coloursOf(const Diagram::Box& box) {
    if (box.isPill()) return kPill;
    return box.reason.empty() ? Colours{coloursOf(box.partition).line, kPlain.fill} : kCpu;
}

/// Graphviz reads backslash escapes and HTML entities in a label.
std::string dotText(std::string_view text) {
    std::string result;
    for (const char c : printable(text))
        result += c == '&' ? "&amp;" : (c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c});
    return result;
}

void addDotFrame(const Diagram& diagram, int frame, const std::vector<std::string>& contents, std::string& dot) {
    dot += contents[frame + 1];
    for (int inner = frame + 1; inner < std::ssize(diagram.frames); ++inner) {
        if (diagram.frames[inner].parent != frame) continue;
        const Colours colours = coloursOf(diagram.frames[inner].partition);
        dot += fmt::format("subgraph cluster_{} {{\nlabel=\"{}\" color=\"{}\" bgcolor=\"{}\"\n", inner,
                           dotText(diagram.frames[inner].title), colours.line, colours.fill);
        addDotFrame(diagram, inner, contents, dot);
        dot += "}\n";
    }
}

constexpr double kLetterWidth = 6.6, kLineHeight = 15;
constexpr size_t kLongestLine = 64;

std::vector<std::string> linesOf(const Diagram::Box& box) {
    if (box.isPill()) return {box.title + " " + box.pillText()};
    std::vector<std::string> lines{box.name == box.title || box.name.empty() ? box.title : box.title + " · " + box.name,
                                   box.detail, box.reason.empty() ? "" : "CPU: " + box.reason};
    std::erase(lines, "");
    return lines;
}

std::string shortened(std::string line) {
    if (line.size() <= kLongestLine) return line;
    size_t end = kLongestLine - 1;
    while ((line[end] & 0xc0) == 0x80 && end > 0) --end;
    return line.substr(0, end) + "…";
}

std::string svgRect(const layout::Rect& rect, double radius, Colours colours) {
    return fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" rx="{}" stroke="{}" fill="{}"/>)",
                       rect.x, rect.y, rect.width, rect.height, radius, colours.line, colours.fill);
}

std::string svgText(double x, double y, std::string_view text, const char* colour, bool bold = false) {
    return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" fill="{}"{}>{}</text>)", x, y, colour,
                       bold ? R"( font-weight="600")" : "", asMarkup(text));
}

std::string svgArrow(const layout::Route& route) {
    std::string path = fmt::format("M{:.1f} {:.1f}", route[0].x, route[0].y);
    for (size_t i = 1; i < route.size(); ++i)
        path += fmt::format("C{0:.1f} {1:.1f} {2:.1f} {1:.1f} {2:.1f} {3:.1f}", route[i - 1].x,
                            (route[i - 1].y + route[i].y) / 2, route[i].x, route[i].y);
    return fmt::format(R"(<path d="{}m-3.5 -6l3.5 6l3.5 -6" fill="none" stroke="#80868b"/>)", path);
}

std::string svgLoop(const layout::Route& route) {
    const double back = route[2].x > route[3].x ? 6 : -6;
    return fmt::format(
        R"(<path d="M{0:.1f} {1:.1f}H{2:.1f}V{3:.1f}H{4:.1f}" fill="none" stroke="#80868b" stroke-dasharray="5 3"/>)"
        R"(<path d="M{4:.1f} {3:.1f}l{5} -3.5v7z" fill="#80868b"/>)",
        route[0].x, route[0].y, route[1].x, route[3].y, route[3].x, back);
}

} // namespace

std::string diagramDot(const Diagram& diagram) {
    std::vector<std::string> contents(diagram.frames.size() + 1);
    for (size_t i = 0; i < diagram.boxes.size(); ++i) {
        const Diagram::Box& box = diagram.boxes[i];
        contents[box.frame + 1] +=
            fmt::format("n{} [label=\"{}\" color=\"{}\" fillcolor=\"{}\"]\n", i, join(linesOf(box), "\\n", dotText),
                        coloursOf(box).line, coloursOf(box).fill);
    }
    std::string dot = "digraph {\nfontname=\"sans-serif\"\nnode [shape=box style=\"rounded,filled\" "
                      "fontname=\"sans-serif\" fontsize=11]\n"
                      "edge [fontname=\"sans-serif\" fontsize=9 color=\"#80868b\"]\n";
    addDotFrame(diagram, -1, contents, dot);
    for (const Diagram::Arrow& arrow : diagram.arrows)
        dot += fmt::format("n{} -> n{} [label=\" {}\"]\n", arrow.from, arrow.to, dotText(arrow.label));
    for (const Diagram::Arrow& loop : diagram.loops)
        dot +=
            fmt::format("n{} -> n{} [label=\" {}\" style=dashed constraint=false]\n", loop.from, loop.to, loop.label);
    return dot + "}\n";
}

std::string diagramSvg(const Diagram& diagram, layout::RowSolver& solver, const Job& job) {
    const auto widthOf = [](const std::string& text) {
        return kLetterWidth * static_cast<double>(shortened(text).size()) + 24;
    };
    const auto sizeOf = [&](const Diagram::Box& box) {
        const auto lines = linesOf(box);
        double width = box.isPill() ? 96 : 288;
        for (const std::string& line : lines) width = std::max(width, std::ceil(widthOf(line) / 32) * 32);
        return layout::Size{width, kLineHeight * static_cast<double>(lines.size()) + 10};
    };
    const layout::Placement placed = layout::place(layout::problemOf(diagram, sizeOf, widthOf), solver, job);
    const layout::Rect all{placed.bounds.x - 16, placed.bounds.y - 16, placed.bounds.width + 32,
                           placed.bounds.height + (placed.caveat.empty() ? 32 : 48)};
    std::string svg = fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="{0:.0f} {1:.0f} {2:.0f} {3:.0f}" width="{2:.0f}" height="{3:.0f}" font-family="sans-serif" font-size="11">)",
        all.x, all.y, all.width, all.height);
    svg += svgRect(all, 0, {"none", kPlain.fill}) + "\n";
    for (size_t i = 0; i < diagram.frames.size(); ++i) {
        const Colours colours = coloursOf(diagram.frames[i].partition);
        svg += svgRect(placed.frames[i], 12, colours) +
               svgText(placed.frames[i].x + 12, placed.frames[i].y + 17, shortened(diagram.frames[i].title),
                       colours.line, true) +
               "\n";
    }
    for (const layout::Route& loop : placed.loops) svg += svgLoop(loop) + "\n";
    std::vector<bool> labelled(diagram.boxes.size());
    for (size_t i = 0; i < diagram.arrows.size(); ++i) {
        const layout::Route& route = placed.arrows[i];
        svg += svgArrow(route) +
               (labelled[diagram.arrows[i].from]
                    ? ""
                    : svgText(route[0].x + 9, route[0].y + 15, diagram.arrows[i].label, "#5f6368")) +
               "\n";
        labelled[diagram.arrows[i].from] = true;
    }
    for (size_t i = 0; i < diagram.boxes.size(); ++i) {
        const Diagram::Box& box = diagram.boxes[i];
        const auto lines = linesOf(box);
        svg += "<g><title>" + join(lines, "\n", asMarkup) + "</title>" +
               svgRect(placed.boxes[i], box.isPill() ? 12 : 6, coloursOf(box));
        for (size_t k = 0; k < lines.size(); ++k) {
            const bool isReason = !box.reason.empty() && k + 1 == lines.size();
            svg += svgText(placed.boxes[i].x + 12, placed.boxes[i].y + 16 + kLineHeight * static_cast<double>(k),
                           shortened(lines[k]), isReason ? kCpu.line : (k == 0 ? "#202124" : "#5f6368"),
                           k == 0 && !box.isPill());
        }
        svg += "</g>\n";
    }
    if (!placed.caveat.empty()) svg += svgText(all.x + 4, all.bottom() - 8, placed.caveat, kCpu.line);
    return svg + "</svg>\n";
}

} // namespace dg
