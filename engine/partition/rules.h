#pragma once

#include "engine/partition/op_view.h"

#include <map>

// How a target states which ops it takes, and the checks that several targets share.
namespace dg {

enum class Level {
    /// The user's own choice.
    Override,
    /// The target's IR cannot state the op.
    Expressible,
    /// It can be stated, but is past a limit of the hardware.
    Hardware,
    /// It could run, but not in the partition that it would get.
    Partition,
};
/// "override", "ir", "hardware", "partition"
std::string toString(Level level);

/// What a rule is about, where that tells how to find the cause of a refusal.
enum class Topic { Other, BeingFloat, Scales, DroppedPartition };

struct Finding {
    /// A clause with the numbers, such as "stride height is 4, allowed 1..3".
    std::string message;
    std::string hint = {};
    std::string found = {}, allowed = {};
};
using Check = std::optional<Finding>;

struct Refusal {
    std::string rule;
    Level level = Level::Expressible;
    Finding finding;
    Topic topic = Topic::Other;
    /// The vendor's compiler is known to refuse it, so forcing the op could never work.
    bool isFinal = false;
};
using Refusals = std::vector<Refusal>;

/// Whether only the hardware's limits hold an op back, and none of them is final.
bool canBeForced(const Refusals& refusals);

struct Rule {
    std::string id;
    Level level = Level::Expressible;
    std::function<Check(const OpView&)> check;
    Topic topic = Topic::Other;
    bool isFinal = false;
};
using Rules = std::vector<Rule>;

/// All that a target says about which ops it takes.
struct RuleBook {
    /// An op with no entry is unsupported.
    std::map<const OpDef*, Rules> ops;
    /// An op's own rules are checked even if one of these fails, so they must not assume a QDQ cluster.
    Rules everyOp;
    /// Says why an op has no entry.
    std::function<Refusal(const OpView&)> unsupported;
    /// The Q and DQ around an op that it refuses get verdicts of their own.
    bool convertsForTheCpu = false;
};

/// "`what` is `found`, allowed `allowed`".
Finding mismatch(std::string_view what, std::string found, std::string allowed, std::string hint = {});
Check atMost(std::string_view what, int64_t found, int64_t limit, std::string hint = {});
/// The first that failed.
Check firstOf(std::initializer_list<Check> checks);

/// Why an op is in no QDQ cluster; nothing if it is in one.
Check insideCluster(const OpView& op);
/// Every quantized operand has the result's dtype, scale and zero point.
Check sameParameters(const OpView& op);
/// The operand, if present, is a constant.
Check constantOperand(const OpView& op, size_t operand, std::string_view what);
/// For a weighted op: the weight and the bias are constants.
Check constantWeights(const OpView& op);
/// For a weighted op in a cluster: the bias is i32, with one value for each channel, at the accumulator's scale.
Check biasMatchesWeights(const OpView& op);
/// `alpha` and `beta`, where the op has them, are 1.
Check unitScaling(const OpView& op);
Check notEmpty(const OpView& op);
/// The output size of an adaptive pool divides its input size.
Check evenAdaptivePool(const OpView& op);
/// The factors of an upsampling take each size to a whole number, so that the sizes alone state it.
Check wholeResize(const OpView& op);
/// For an op that also returns indices.
Check onlyFirstResultUsed(const OpView& op);
/// For a Q or DQ that is part of no op's cluster, on an integer-only target.
Refusal boundaryRefusal(const OpView& op);
/// Fails for each op of a partition in which `isNoOp` holds for all.
Rule noOpPartition(std::function<bool(const OpView&)> isNoOp);

} // namespace dg
