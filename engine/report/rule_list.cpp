#include "engine/report/reference.h"
#include "engine/report/target_families.h"
#include "engine/support/text.h"

namespace dg {
namespace {

/// Targets share a rule's name, so its meaning stands once, here. A refusal gives the figures of its own case.
const std::map<std::string, const char*>& ruleMeanings() {
    static const std::map<std::string, const char*> meanings{
        {"adaptive-pool-size",
         "An adaptive pool's output size must divide its input size, so that all its windows are alike."},
        {"bmm-operands", "A batched product needs two different tensors, each with a zero point of 0."},
        {"boundary", "The NPU takes and gives integers, so the first Q and the last DQ run on the CPU. The option "
                     "`integer_io` leaves them to your firmware."},
        {"broadcast", "One operand must have as many elements as the result."},
        {"cast", "TOSA lists the pairs of types that CAST takes, and this is none of them. Cast in two steps, or "
                 "outside the model."},
        {"clamp-bounds",
         "A clamp needs a finite bound. Unless it is a kind of ReLU, its input and result must share a scale."},
        {"code-type", "The op's tensors must all have 8-bit codes, or all 16-bit ones."},
        {"constant-weights",
         "Weights, biases and slopes must be constants, since they are packed when the model is compiled."},
        {"control-flow", "A `torch.cond` chooses while the model runs, which no NPU can. Compute both branches, and "
                         "use `torch.where`."},
        {"conv-filter-size", "The kernel's area times the input channels, rounded up to 8, may be at most 65,535."},
        {"conv-form",
         "A transposed convolution may have no dilation, and on Neutron only one group. In TOSA its padding must be "
         "smaller than its kernel, and any kernel, stride or padding may be at most 8,192."},
        {"conv-window", "A kernel, stride or dilation may be at most 4,096."},
        {"cortex-m-kernel", "This is no fault: the chip has no NPU, and CMSIS-NN runs the op in int8."},
        {"cpu-target", "The target `cpu` has no NPU."},
        {"dropped", "You have dropped the op's partition. Take that override back to delegate it."},
        {"dtype", "TOSA has no tensors of this type, such as 64-bit integers or floats. Use a narrower one."},
        {"empty-tensor", "No tensor on the NPU may have an axis of size 0."},
        {"encoding", "An activation must have one scale, and be int8, or int16 with a zero point of 0. Codes do not "
                     "mix with plain integers."},
        {"ethos-channels",
         "Vela takes at most 65,536 channels in a convolution or pool, or elements along a summed or searched axis."},
        {"ethos-weight-sum", "A channel's weights, without their signs, may sum to at most 127 × 65,536, or the "
                             "accumulator could overflow."},
        {"extension", "The type needs a TOSA extension, such as `+int16` or `+bf16`, that the target lacks."},
        {"fixed-result",
         "TFLite fixes the scale and zero point after a softmax, sigmoid or tanh. No cure may change them."},
        {"float-kernel",
         "CMSIS-NN has no int8 kernel for the op in this form, so it runs in float, which is far slower."},
        {"hardswish-scales", "The input's scale must be under 128 times the result's."},
        {"int8", "Every activation must be int8 with one scale, and use all the codes."},
        {"lone-clamp",
         "A clamp that cuts nothing would be alone in its partition, and leave NXP's converter an empty graph."},
        {"lone-mean",
         "A mean over axes of size 1 would be alone in its partition, and leave NXP's converter an empty graph."},
        {"lone-permute",
         "A permute of a constant would be alone in its partition, and leave NXP's converter an empty graph."},
        {"lone-resize",
         "A resize that keeps the size would be alone in its partition, and leave NXP's converter an empty graph."},
        {"mixed-types", "TOSA does not promote types. Cast the operands to one type first."},
        {"negative-padding", "Padding may not crop. Use a slice."},
        {"no-op-partition", "A partition that only reshapes or copies would cost a call and gain nothing. It joins the "
                            "NPU once a neighbour does."},
        {"one-op-per-cluster",
         "Each op needs a QDQ cluster of its own, which the pass `isolate-trailing-ops` gives it."},
        {"opaque-op",
         "Delegraph does not know the op, so it can draw it but not run it. [Cut it off](models.md#cutting)."},
        {"operator-dtype", "The TOSA operator does not take this type."},
        {"pad-mode", "Padding must be constant, or a reflection."},
        {"pinned", "You have kept the op on the CPU. Take that override back to delegate it."},
        {"pool-form", "A pool needs a batch axis. Neutron takes no `ceil_mode`, dilation, divisor or uncounted "
                      "padding. TOSA takes a kernel, stride and padding of at most 8,192."},
        {"pool-indices", "The NPU gives a max pool's values, but not their indices."},
        {"pool-window", "An average pool's kernel, and any pool's stride, may be at most 4,096."},
        {"profile", "Floats need TOSA's FP profile, and integers its INT profile. An Ethos-U has only INT, so an op "
                    "that was left in float stays on the CPU: look at its cause."},
        {"quantized",
         "The op must have a DQ before it and a Q after it. It has none if no pattern of the quantizer covers it, or "
         "if it was split up after calibration. A [remedy](tuning.md#remedies) often helps."},
        {"rank", "A tensor may have at most 6 axes, and for some of Neutron's ops 5."},
        {"repeated-index", "TOSA's SCATTER writes to each place at most once, and takes no mask."},
        {"requantize", "A DQ and a Q in a row only change a scale, which this target does on the CPU."},
        {"resize-factor", "An image may grow by a factor of 1, 2, 4 or 8."},
        {"resize-ratio", "The two sizes alone must state the resize. TOSA also bounds the image and the ratio, and "
                         "must pick the pixels that PyTorch picks."},
        {"same-parameters", "An op that only moves or picks codes needs one scale and zero point on all sides."},
        {"slice-step", "A slice must have a step of 1."},
        {"softmax-axis", "A softmax must run along the last axis, or an image's channels."},
        {"softmax-size", "A softmax may have at most 2,040 values along its axis, 4,096 rows and 524,288 elements."},
        {"state", "State is read and stored by the CPU, between the NPU's calls."},
        {"sum-size", "The sum of so many codes might not fit 32 bits."},
        {"tensor-size", "A tensor, or its 32-bit intermediate, must be smaller than 2 GiB."},
        {"transposed-window", "A transposed convolution needs a stride of at most 2 and at most its kernel, padding "
                              "that is smaller than the kernel, and more than one channel."},
        {"u55-argmax", "An `argmax` must be in int8, along an axis of at most 127."},
        {"u55-cast", "The U55 has no cast from 32-bit integers, or from or to bool."},
        {"u55-dtype", "The U55 has no bool tensors, and lacks this op for this type."},
        {"u55-kernel", "A convolution's kernel may have an area of at most 4,096, and a pool's of 65,536."},
        {"u55-matmul", "A product of two tensors must be in int8, and the second one's axes may be at most 65,536."},
        {"u55-op", "The U55 lacks the op. The U85 has it."},
        {"u55-padding", "The pool's padding cuts more than 256 windows in different ways. Pad in an op of its own."},
        {"u55-resize", "An image may grow by 2, 4 or 8, the same on both axes."},
        {"u55-stride", "A convolution's stride may be over 3 only with no padding and no dilation."},
        {"unit-scaling", "The op's `alpha` and `beta` must be 1."},
        {"unsupported-op", "The target has no such operator. Try a [remedy](tuning.md#remedies), use other ops, or "
                           "move it to an end of the model, where it splits nothing."},
        {"weight-encoding", "Weights must be constant int8, with one scale or one for each output channel. A bias must "
                            "be int32, at the input's scale times the weight's."}};
    return meanings;
}

struct RuleUse {
    std::set<size_t> families;
    std::set<std::string> levels, ops;
    bool isOfEveryOp = false, canBeForced = false;
};

std::map<std::string, RuleUse> ruleUses() {
    std::map<std::string, RuleUse> uses;
    for (size_t index = 0; const TargetFamily& family : targetFamilies()) {
        const auto add = [&](const Rule& rule) -> RuleUse& {
            ensure(ruleMeanings().contains(rule.id), "each rule has a meaning in the reference");
            RuleUse& use = uses[rule.id];
            use.families.insert(index);
            use.levels.insert(toString(rule.level));
            use.canBeForced |= rule.level == Level::Hardware && !rule.isFinal;
            return use;
        };
        const RuleBook book = family.flow.ruleBook();
        for (const Rule& rule : book.everyOp) add(rule).isOfEveryOp = true;
        for (const auto& [op, rules] : book.ops)
            for (const Rule& rule : rules) add(rule).ops.insert(fmt::format("`{}`", shortName(op->name)));
        ++index;
    }
    return uses;
}

} // namespace

std::string ruleList() {
    std::string text = R"(# Rules

An op stays on the CPU when it breaks a rule. Its reason ends with that rule's name, which in the window is a link to this page.
`delegraph-cli reference rules` prints the page, with the targets, levels and ops that the partitioner uses.

| Level | The question |
|---|---|
| `ir` | Can the target's file format state the op at all? |
| `hardware` | Is it within the chip's limits? Some of these can be [forced](tuning.md#overrides) |
| `partition` | Is it worth a call, among the neighbours that it would get? |
)";
    const auto uses = ruleUses();
    for (const auto& [id, meaning] : ruleMeanings()) {
        text += fmt::format("\n## {}\n\n{}\n", id, meaning);
        if (!uses.contains(id)) continue;
        const RuleUse& use = uses.at(id);
        text +=
            fmt::format("\n*{} · {}{}* · {}\n", familyNames(use.families), join(use.levels, ", "),
                        use.canBeForced ? ", can be forced" : "", use.isOfEveryOp ? "every op" : join(use.ops, ", "));
    }
    return text;
}

} // namespace dg
