#pragma once

#include "engine/ir/type.h"

// TOSA's profiles and extensions.
namespace dg::arm {

/// What a TOSA 1.0 implementation has.
struct Spec {
    bool integers = false, floats = false, bf16 = false, int16 = false, int4 = false;
    /// The subset of the Ethos-U55 and U65.
    bool u55 = false;

    /// From "tosa-1.0+int+int16", with the parts in any order. Rejects a part that is unknown or lacks its profile.
    static Spec parse(std::string_view text);
    std::string name() const;

    bool operator==(const Spec&) const = default;
};

/// Why something is not allowed, as a rule's name and a clause.
struct MissingFeature {
    std::string rule, message;
};

/// What the spec lacks to compute with this type.
std::optional<MissingFeature> missingFor(const Spec& spec, DType dtype);
std::optional<MissingFeature> missingForCast(const Spec& spec, DType from, DType to);

} // namespace dg::arm
