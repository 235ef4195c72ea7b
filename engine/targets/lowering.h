#pragma once

#include "engine/partition/rules.h"
#include "engine/passes/pass.h"

// What turning edge ops into a target's ops has in common: walking clusters, layouts, and constants.
namespace dg {

/// How an op set moves data.
struct Dialect {
    const OpDef *reshape, *transpose;
    /// The name of the transpose's permutation.
    std::string_view orderAttr;
    /// Whether tensors carry their scales. If so, a reshape also states its result's.
    bool scalesInTypes;

    /// Return their operand when they would change nothing.
    Value reshaped(Builder& builder, Value value, const Shape& shape) const;
    Value transposed(Builder& builder, Value value, const Ints& order) const;

    bool operator==(const Dialect&) const = default;
};

class Lowering;

/// One row of a target's table. A row cannot be made without an emitter, so what is delegated can always be lowered.
class Support {
public:
    /// Gives the op's first result, in the op's layout.
    using Emit = Value (&)(Lowering&, const OpView&);

    Support(const OpDef& op, Emit emitter, Rules rules = {}) : op(&op), rules(std::move(rules)), m_emit(&emitter) {}
    Value lower(Lowering& lowering, const OpView& view) const { return m_emit(lowering, view); }

    const OpDef* op;
    Rules rules;

private:
    Value (*m_emit)(Lowering&, const OpView&);
};
using SupportTable = std::vector<Support>;

std::map<const OpDef*, Rules> rulesOf(const SupportTable& table);

/// The graph that emitters add to.
class Lowering : public Builder {
public:
    static Graph lower(const GraphPtr& partition, const SupportTable& table, const Dialect& dialect);

    /// In the op's layout. For an elementwise op, also raised to the result's rank.
    Value operand(const OpView& op, size_t index);
    /// In the given layout; a transpose is added if it is held in the other.
    Value operand(const OpView& op, size_t index, bool channelsLast);
    bool holdsChannelsLast(const OpView& op, size_t index) const;
    /// A constant operand with its axes reordered, and with its scales if the dialect keeps them.
    Tensor constantOperand(const OpView& op, size_t index, const Ints& order) const;

    Value reshaped(Value value, const Shape& shape) { return m_dialect.reshaped(*this, value, shape); }
    Value transposed(Value value, const Ints& order) { return m_dialect.transposed(*this, value, order); }

private:
    /// A value of the partition, in each layout that has been asked for.
    struct LoweredValue {
        Value plain, channelsLast;
        bool madeChannelsLast = false;
    };

    Lowering(const AnalyzedGraph& analyzed, const Dialect& dialect);
    Value lowered(Value source, bool channelsLast);

    const AnalyzedGraph& m_analyzed;
    const Dialect& m_dialect;
    std::map<Value, LoweredValue> m_lowered;
};

/// Per-axis values, and an axis, in the op's layout.
Ints inLayout(const OpView& op, const Ints& values);
int64_t axisInLayout(int64_t axis, int64_t rank, bool channelsLast);

/// The amounts before and after each axis in turn, as both formats state padding.
Ints interleaved(const Ints& before, const Ints& after);

struct Reduction {
    Value operand;
    /// Sorted, and in the operand's layout.
    Ints axes;
};
/// For mean, sum and amax. Stays channels-last when dropping the axes leaves the rest in their order.
Reduction reductionOperand(Lowering& lowering, const OpView& op);

/// Merges chains of transposes and of reshapes, and restates as a reshape a transpose that moves no bytes.
Pass simplifyMovement(const Dialect& dialect);

} // namespace dg
