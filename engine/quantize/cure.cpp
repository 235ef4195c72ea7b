#include "engine/quantize/cure.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

#include <cfloat>
#include <cmath>

namespace dg {

std::optional<Observer> Observer::named(std::string_view text) {
    const auto words = split(text, ':');
    const auto number = [&](size_t i) { return i < words.size() ? parseNumber(words[i]).value_or(NAN) : NAN; };
    if (text == "histogram") return Observer{Kind::Histogram};
    if (text == "least-error") return Observer{Kind::LeastError};
    if (text == "minmax") return Observer{Kind::MinMax};
    if (text == "percentile") return Observer{Kind::Percentile};
    if (text.starts_with("percentile:")) {
        if (words.size() != 2 || !(number(1) > 50 && number(1) <= 100))
            rejectUsage("'{}' needs a number above 50 and up to 100, as in percentile:99.9", text);
        return Observer{Kind::Percentile, number(1)};
    }
    if (!text.starts_with("range")) return std::nullopt;
    if (words.size() != 3 || !(-FLT_MAX <= number(1) && number(1) < number(2) && number(2) <= FLT_MAX))
        rejectUsage("'{}' needs a lowest and a highest value, as in range:-1.5:4", text);
    return Observer{.kind = Kind::Typed, .typed = {static_cast<float>(number(1)), static_cast<float>(number(2))}};
}

Cure Cure::named(std::string_view text) {
    const std::string name = lowercase(text);
    const Cure cure{name == "float", name == "int16", name == "int4", name == "per-channel", Observer::named(name)};
    if (cure == Cure())
        rejectUsage(
            "there is no cure '{}'; choose from float, int16, int4, per-channel, minmax, histogram, least-error, "
            "percentile:P, range:MIN:MAX",
            text);
    return cure;
}

void Cure::add(const Cure& other) {
    inFloat |= other.inFloat;
    wide |= other.wide;
    narrow |= other.narrow;
    perChannel |= other.perChannel;
    if (!other.observer || other.position < position) return;
    observer = other.observer;
    position = other.position;
}

} // namespace dg
