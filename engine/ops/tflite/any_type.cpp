// The operators that only other converters write, and that need no arithmetic on codes.
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/ops/tflite/tflite.h"

#include <algorithm>

namespace dg::tfl {
namespace {

OpDef inEdgeOps(std::string_view name, const char* schema, OpDef::Decompose parts) {
    return {.name = name, .schema = schema, .traits = StaysWhole, .decompose = std::move(parts)};
}

int64_t statedAxis(const Node& node, int64_t rank) {
    const Ints axis = node.attrs.ints("axis");
    if (axis.size() != 1) reject("it needs one axis");
    return normalAxis(axis.front(), rank);
}

/// As a slice in Python. A bound that is masked is left out.
Value steppedAlong(Builder& b, Value value, int64_t axis, std::optional<int64_t> begin, std::optional<int64_t> end,
                   int64_t step) {
    if (step == 0) reject("a stride is 0");
    if (step < 0) {
        // Position i is -1 - i after the flip.
        const auto mirrored = [](std::optional<int64_t> at) { return at ? std::optional(-1 - *at) : at; };
        return steppedAlong(b, b.add(edge::kFlip, {value}, {{"dims", Ints{axis}}}), axis, mirrored(begin),
                            mirrored(end), -step);
    }
    return b.add(edge::kSlice, {value},
                 {{"dim", axis}, {"start", begin.value_or(0)}, {"end", end.value_or(INT32_MAX)}, {"step", step}});
}

Values stridedSlice(Builder& b, const Node& node) {
    const Ints begin = node.attrs.ints("begin"), end = node.attrs.ints("end"), strides = node.attrs.ints("strides");
    if (begin.size() != end.size() || begin.size() != strides.size() || begin.size() > 31)
        reject("its bounds and strides differ in number");
    Value value = node.input(0);
    for (int64_t i = 0, axis = 0; i < std::ssize(begin); ++i) {
        const auto has = [&](const char* mask) { return (node.attrs.integer(mask) >> i & 1) != 0; };
        const auto bound = [&](const char* mask, int64_t at) { return has(mask) ? std::nullopt : std::optional(at); };
        if (has("ellipsis_mask")) {
            const int added = std::popcount(static_cast<uint32_t>(node.attrs.integer("new_axis_mask")) >> (i + 1));
            axis = b.type(value).rank() - (std::ssize(begin) - i - 1 - added);
        } else if (has("new_axis_mask")) {
            Shape shape = b.shape(value);
            shape.insert(shape.begin() + normalAxis(axis++, std::ssize(shape) + 1), 1);
            value = edge::view(b, value, shape);
        } else if (has("shrink_axis_mask")) {
            value =
                b.add(edge::kSelect, {value}, {{"dim", axis}, {"index", bound("begin_mask", begin[i]).value_or(0)}});
        } else {
            value =
                steppedAlong(b, value, axis++, bound("begin_mask", begin[i]), bound("end_mask", end[i]), strides[i]);
        }
    }
    return {value};
}

/// One size may be -1, for the rest.
Values splitInto(Builder& b, const Node& node, Ints sizes) {
    const int64_t axis = statedAxis(node, b.type(node.input(0)).rank());
    int64_t rest = b.shape(node.input(0))[axis];
    for (const int64_t size : sizes) rest -= std::max<int64_t>(size, 0);
    std::ranges::replace(sizes, -1, rest);
    return b.addAll(edge::kSplit, node.inputs, {{"split_sizes", sizes}, {"dim", axis}});
}

Values splitEvenly(Builder& b, const Node& node) {
    const int64_t count = node.attrs.integer("num_splits"),
                  size = b.shape(node.input(0))[statedAxis(node, b.type(node.input(0)).rank())];
    if (count < 1 || count > size) reject("an axis of {} cannot be split in {}", size, count);
    return splitInto(b, node, Ints(count, size / count));
}

Values unpacked(Builder& b, const Node& node) {
    const int64_t axis = statedAxis(node, b.type(node.input(0)).rank());
    if (b.shape(node.input(0))[axis] == 0) reject("it has nothing to unpack");
    Values parts;
    for (int64_t i = 0; i < b.shape(node.input(0))[axis]; ++i)
        parts.push_back(b.add(edge::kSelect, node.inputs, {{"dim", axis}, {"index", i}}));
    return parts;
}

Values packed(Builder& b, const Node& node) {
    const Type first = b.type(node.input(0));
    const int64_t axis = statedAxis(node, first.rank() + 1);
    Shape shape = first.shape;
    shape.insert(shape.begin() + axis, 1);
    Values parts;
    for (const Value part : node.inputs) parts.push_back(edge::view(b, part, shape));
    return first.quant ? b.addAll(formForCodes(kConcatenation, first), parts, {{"axis", axis}})
                       : b.addAll(edge::kCat, parts, {{"dim", axis}});
}

Values picked(Builder& b, const Node& node) {
    Shape shape = b.shape(node.input(0));
    const int64_t axis = statedAxis(node, std::ssize(shape));
    const Shape indices = b.shape(node.input(1));
    shape.insert(shape.erase(shape.begin() + axis), indices.begin(), indices.end());
    return {edge::view(
        b, b.add(edge::kIndexSelect, {node.input(0), edge::view(b, node.input(1), {-1})}, {{"dim", axis}}), shape)};
}

OpDef::Decompose onNumbers(const OpDef& op) {
    return [&op](Builder& b, const Node& node) {
        if (b.type(node.input(0)).quant) reject("it is run only on floats and plain integers");
        if (&op == &edge::kDiv && !isFloat(b.type(node.input(0)).dtype))
            return b.addAll(edge::kRoundedDiv, node.inputs, {{"rounding_mode", std::string("trunc")}});
        return b.addAll(op, node.inputs, node.attrs);
    };
}

Values largestAt(Builder& b, const Node& node) {
    const Value at = b.add(edge::kArgmax, node.inputs, {{"dim", statedAxis(node, b.type(node.input(0)).rank())}});
    return b.addAll(edge::kCast, {at}, {{"dtype", node.attrs.dtype("dtype")}});
}

} // namespace

const OpDef kStridedSlice =
    inEdgeOps("tfl.STRIDED_SLICE",
              "input | begin end strides begin_mask=0 end_mask=0 ellipsis_mask=0 new_axis_mask=0 shrink_axis_mask=0",
              stridedSlice);
const OpDef kSplit = inEdgeOps("tfl.SPLIT", "input | axis num_splits", splitEvenly);
const OpDef kSplitV = inEdgeOps("tfl.SPLIT_V", "input | sizes axis", [](Builder& b, const Node& node) {
    return splitInto(b, node, node.attrs.ints("sizes"));
});
const OpDef kUnpack = inEdgeOps("tfl.UNPACK", "input | axis", unpacked);
const OpDef kPack = inEdgeOps("tfl.PACK", "inputs* | axis", packed);
const OpDef kGather = inEdgeOps("tfl.GATHER", "input indices | axis", picked);
const OpDef kArgMax = inEdgeOps("tfl.ARG_MAX", "input | axis dtype", largestAt);
const OpDef kCast{"tfl.CAST", "input | dtype", Elementwise,
                  [](const Operands& in) { return Types{{in.attrs.dtype("dtype"), in[0].shape}}; },
                  [](const Call& call) { return Tensors{call[0].to(call.type().dtype).retyped(call.type())}; }};
const OpDef kDiv = inEdgeOps("tfl.DIV", "a b", onNumbers(edge::kDiv));
const OpDef kSqrt = inEdgeOps("tfl.SQRT", "input", onNumbers(edge::kSqrt));
const OpDef kNeg = inEdgeOps("tfl.NEG", "input", onNumbers(edge::kNeg));

} // namespace dg::tfl

dg::ops::OpList dg::ops::tfliteForeignOps() {
    using namespace tfl;
    return {&kStridedSlice, &kSplit, &kSplitV, &kUnpack, &kPack, &kGather, &kArgMax,
            &kCast,         &kDiv,   &kSqrt,   &kNeg,    &kLstm, &kSvdf};
}
