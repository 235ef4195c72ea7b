#include "engine/targets/arm/spec.h"

#include "engine/support/error.h"
#include "engine/support/text.h"

#include <algorithm>
#include <span>

namespace dg::arm {
namespace {

struct Part {
    std::string_view name;
    bool Spec::* member;
};
constexpr Part kParts[] = {{"int", &Spec::integers}, {"fp", &Spec::floats}, {"bf16", &Spec::bf16},
                           {"int16", &Spec::int16},  {"int4", &Spec::int4}, {"u55", &Spec::u55}};
/// Parts of ExecuTorch's spec strings that change nothing for the ops that we lower.
constexpr std::string_view kIdleParts[] = {"cf", "var", "8k"};

/// `kind` is "profile" or "extension".
MissingFeature needs(const Spec& spec, std::string_view subject, std::string_view part, const char* kind) {
    return {kind, fmt::format("{} needs the {} {}, which {} lacks", subject, part, kind, spec.name())};
}

bool isTosaType(DType dtype) {
    return dtype != DType::U8 && dtype != DType::I64 && dtype != DType::F64 && dtype != DType::Other;
}

} // namespace

Spec Spec::parse(std::string_view text) {
    const auto words = split(text, '+');
    if (words.at(0) != "tosa-1.0" && words[0] != "tosa-1.0.0")
        rejectUsage("'{}' is not supported; the TOSA version must be 1.0", text);
    Spec spec;
    for (const std::string& word : std::span(words).subspan(1)) {
        if (const auto* part = std::ranges::find(kParts, word, &Part::name); part != std::end(kParts))
            spec.*part->member = true;
        else if (std::ranges::count(kIdleParts, word) == 0)
            rejectUsage("'+{}' is not supported; add any of +int, +fp, +bf16, +int16, +int4 and +u55", word);
    }
    if (!spec.integers && !spec.floats) rejectUsage("'{}' has no profile; add +int, +fp or both", text);
    if (spec.bf16 && !spec.floats) rejectUsage("+bf16 needs +fp");
    if ((spec.int16 || spec.u55) && !spec.integers) rejectUsage("+int16 and +u55 need +int");
    if (spec.u55 && spec.floats) rejectUsage("+u55 cannot have +fp");
    return spec;
}

std::string Spec::name() const {
    std::string text = "tosa-1.0";
    for (const Part& part : kParts)
        if (this->*part.member) text += fmt::format("+{}", part.name);
    return text;
}

std::optional<MissingFeature> missingFor(const Spec& spec, DType dtype) {
    const std::string name = toString(dtype);
    if (!isTosaType(dtype)) return MissingFeature{"dtype", fmt::format("TOSA 1.0 has no {} tensors", name)};
    if (isFloat(dtype) && !spec.floats) return needs(spec, name, "FP", "profile");
    if (dtype == DType::BF16 && !spec.bf16) return needs(spec, name, "bf16", "extension");
    if (dtype == DType::Bool && spec.u55) return MissingFeature{"u55-dtype", "the U55 has no bool tensors"};
    if ((dtype == DType::I8 || dtype == DType::I16) && !spec.integers) return needs(spec, name, "INT", "profile");
    return std::nullopt;
}

std::optional<MissingFeature> missingForCast(const Spec& spec, DType from, DType to) {
    const std::string cast = fmt::format("a cast from {} to {}", toString(from), toString(to));
    for (const DType dtype : {from, to})
        if (!isTosaType(dtype)) return missingFor(spec, dtype);
    const bool anyFloat = isFloat(from) || isFloat(to), anyBf16 = from == DType::BF16 || to == DType::BF16;
    if (spec.u55 && from != to && (from == DType::I32 || from == DType::Bool || to == DType::Bool))
        return MissingFeature{
            "u55-cast", fmt::format("the U55 cannot do {}: it has none from i32 or bool, and none to bool", cast)};
    if (anyFloat && !spec.floats) return needs(spec, cast, "FP", "profile");
    if (anyBf16 && !spec.bf16) return needs(spec, cast, "bf16", "extension");
    if (from == to) return from == DType::Bool ? missingFor(spec, from) : std::nullopt;

    const bool boolAndShortFloat =
        anyFloat && (from == DType::Bool || to == DType::Bool) && from != DType::F32 && to != DType::F32;
    if (boolAndShortFloat || (anyBf16 && (from == DType::F16 || to == DType::F16)))
        return MissingFeature{"cast", fmt::format("TOSA 1.0 cannot do {}", cast)};
    if ((!anyFloat || from == DType::Bool) && !spec.integers) return needs(spec, cast, "INT", "profile");
    return std::nullopt;
}

} // namespace dg::arm
