#include "views/look/theme.h"

namespace dg {
namespace {

QColor hue(int degrees, bool dark) { return QColor::fromHsl(degrees, dark ? 140 : 130, dark ? 160 : 112); }

} // namespace

Theme::Theme(const QPalette& palette)
    : dark(palette.color(QPalette::Base).lightness() < 128), background(dark ? 0x191c24 : 0xf6f7fa),
      card(palette.color(QPalette::Base)), text(palette.color(QPalette::Text)), faintText(wash(text, 0.68)),
      outline(wash(text, 0.17)), wire(wash(text, 0.5)), selection(dark ? 0x6ea8ff : 0x2b5fd9),
      match(dark ? 0xeab308 : 0xfacc15), npu(dark ? 0x3cc4b0 : 0x0b8577), cpu(dark ? 0xf59e4b : 0xb85c08),
      danger(dark ? 0xf87171 : 0xc93035), added(dark ? 0x4ade80 : 0x15803d), shared(dark ? 0xc4a1ff : 0x7c3aed),
      gutter(dark ? 0x101218 : 0xeaedf2) {}

QColor Theme::mix(const QColor& base, const QColor& colour, double amount) {
    const auto channel = [&](int from, int to) { return qRound(from + (to - from) * amount); };
    return {channel(base.red(), colour.red()), channel(base.green(), colour.green()),
            channel(base.blue(), colour.blue())};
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
