#pragma once

#include "engine/ops/edge/edge.h"

// Lets a formula be written as arithmetic, in which each operator adds an edge op.
namespace dg::arm {

struct Term {
    Term apply(const OpDef& op) const { return {builder, builder->add(op, {value})}; }
    Term apply(const OpDef& op, const Term& other) const { return {builder, builder->add(op, {value, other.value})}; }
    /// Of this term's type.
    Term number(double real) const { return {builder, builder->scalar(real, builder->type(value).dtype)}; }

    Term operator-() const { return apply(edge::kNeg); }
    Term operator+(const Term& other) const { return apply(edge::kAdd, other); }
    Term operator-(const Term& other) const { return apply(edge::kSub, other); }
    Term operator*(const Term& other) const { return apply(edge::kMul, other); }
    Term operator/(const Term& other) const { return *this * other.apply(edge::kReciprocal); }
    Term operator+(double real) const { return *this + number(real); }
    Term operator-(double real) const { return *this - number(real); }
    Term operator*(double real) const { return *this * number(real); }

    Term above(double real) const { return apply(edge::kGreater, number(real)); }
    Term below(double real) const { return apply(edge::kLess, number(real)); }
    Term equals(double real) const { return apply(edge::kEqual, number(real)); }
    /// For a condition.
    Term picks(const Term& ifTrue, const Term& ifFalse) const {
        return {builder, builder->add(edge::kWhere, {value, ifTrue.value, ifFalse.value})};
    }

    Builder* builder;
    Value value;
};

} // namespace dg::arm
