#include "views/canvas/theme.h"

namespace dg {
namespace {

QColor hue(int degrees, bool dark) { return QColor::fromHsl(degrees, dark ? 140 : 165, dark ? 150 : 100); }

} // namespace

Theme::Theme(const QPalette& palette)
    : dark(palette.color(QPalette::Base).lightness() < 128),
      background(mix(palette.color(QPalette::Base), palette.color(QPalette::Text), dark ? 0 : 0.015)),
      card(mix(palette.color(QPalette::Base), Qt::white, dark ? 0.07 : 1)), text(palette.color(QPalette::Text)),
      faintText(wash(text, 0.6)), outline(wash(text, 0.26)), wire(wash(text, 0.48)),
      selection(dark ? 0x6ea8ff : 0x2563eb), match(dark ? 0xeab308 : 0xfacc15), cpu(dark ? 0xf59e4b : 0xc2590a),
      danger(dark ? 0xf87171 : 0xc62828), added(dark ? 0x4ade80 : 0x15803d), shared(dark ? 0xc4a1ff : 0x7c3aed) {}

QColor Theme::mix(const QColor& base, const QColor& colour, double amount) {
    const auto channel = [&](int from, int to) { return qRound(from + (to - from) * amount); };
    return {channel(base.red(), colour.red()), channel(base.green(), colour.green()),
            channel(base.blue(), colour.blue())};
}

QColor Theme::partition(int id) const {
    // Orange is kept for the CPU.
    constexpr int kHues[] = {168, 222, 275, 128, 195, 318};
    return hue(kHues[std::max(id, 0) % std::size(kHues)], dark);
}

QColor Theme::kind(Diagram::Kind kind) const {
    using enum Diagram::Kind;
    switch (kind) {
    case Weighted: return hue(218, dark);
    case Activation: return hue(335, dark);
    case Arithmetic: return hue(270, dark);
    case Pooling: return hue(150, dark);
    case Movement: return hue(48, dark);
    default: return wire;
    }
}

QColor Theme::error(double sqnrDb) const { return hue(qRound(std::clamp((sqnrDb - 10) / 30, 0.0, 1.0) * 135), dark); }

QColor Theme::heat(double share) const {
    const double warmth = std::sqrt(std::clamp(share, 0.0, 1.0));
    return mix(faintText, hue(qRound(45 * (1 - warmth)), dark), std::min(2.5 * warmth, 1.0));
}

} // namespace dg
