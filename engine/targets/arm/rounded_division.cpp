#include "engine/targets/arm/rounded_division.h"

namespace dg::arm {
namespace {

Term nearestWhole(const Term& x) { return (x + 0.5).apply(edge::kFloor); }

/// A product with the reciprocal can fall just short of a whole quotient, so this rounds to the nearest first. What
/// that leaves over tells whether it was one too many.
Term flooredQuotient(const Term& a, const Term& b) {
    const Term inverse = b.apply(edge::kReciprocal), nearest = nearestWhole(a * inverse);
    return nearest + ((a - nearest * b) * inverse).apply(edge::kFloor);
}

/// Two halves of twelve bits, whose products are exact.
std::pair<Term, Term> halvesOf(const Term& x) {
    const Term spread = x * 4097, high = spread - (spread - x);
    return {high, x - high};
}

/// a - n × b, without the product's rounding error.
Term leftOver(const Term& a, const Term& n, const Term& b) {
    const auto [nHigh, nLow] = halvesOf(n);
    const auto [bHigh, bLow] = halvesOf(b);
    const Term product = n * b, error = nHigh * bHigh - product + nHigh * bLow + nLow * bHigh + nLow * bLow;
    return n.equals(0).picks(a, a - product - error);
}

} // namespace

Term quickly(Division division, const Term& a, const Term& b) {
    using namespace edge;
    if (division == Division::Remainder) return a - flooredQuotient(a, b) * b;
    if (division == Division::Floor) return flooredQuotient(a, b);
    return flooredQuotient(a.apply(kAbs), b.apply(kAbs)) * a.apply(kSign) * b.apply(kSign);
}

Term exactly(Division division, const Term& a, const Term& b) {
    using namespace edge;
    const Term inverse = b.apply(kReciprocal), rough = a * inverse;
    if (division == Division::Trunc) {
        const Term refined = rough + leftOver(a, rough, b) * inverse;
        const Term quotient = refined.apply(kEqual, refined).picks(refined, rough);
        return quotient.apply(kAbs).apply(kFloor) * quotient.apply(kSign);
    }
    // Each round takes 22 bits off the quotient.
    constexpr int kRounds = 3;
    Term rest = a;
    for (int round = 0; round < kRounds; ++round) rest = leftOver(rest, nearestWhole(rest * inverse), b);
    const Term wraps = (rest.apply(kSign) * b.apply(kSign)).below(0);
    if (division == Division::Remainder) return wraps.picks(rest + b, rest);
    const Term nearest = nearestWhole((a - rest) * inverse);
    return b.equals(0).picks(rough, wraps.picks(nearest - 1, nearest));
}

} // namespace dg::arm
