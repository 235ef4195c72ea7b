// Ops on lines and volumes, as ops on images.

#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

namespace dg::edge {
namespace {

Value asImage(Builder& b, Value line) {
    Shape shape = b.shape(line);
    if (shape.size() != 3) reject("the input is {}, expected rank 3", toString(b.type(line)));
    shape.insert(shape.begin() + 2, 1);
    return view(b, line, shape);
}

Decompose onImage(const OpDef& op, Attrs fixed = {}) {
    return batched(3, [&op, fixed = std::move(fixed)](Builder& b, const Node& node) {
        Values inputs = node.inputs;
        for (size_t i = 0; i < std::min<size_t>(inputs.size(), 2); ++i) inputs[i] = asImage(b, inputs[i]);
        Attrs attrs = fixed;
        for (const Attr& attr : node.attrs) {
            const auto* list = std::get_if<Ints>(&attr.value);
            attrs.set(attr.name, list && list->size() == 1 ? Ints{attr.name.ends_with("padding") ? 0 : 1, list->front()}
                                                           : attr.value);
            if (const auto* factors = std::get_if<Floats>(&attr.value); factors && factors->size() == 1)
                attrs.set(attr.name, Floats{1, factors->front()});
        }
        const bool isGlobalPool = &op == &kAdaptiveAvgPool && attrs.pair("output_size") == Ints{1, 1};
        Values results = isGlobalPool ? Values{keepingAxes(b, kMean, inputs[0], {2, 3})} : b.addAll(op, inputs, attrs);
        if (&op == &kMaxPool) results.resize(1);
        for (Value& image : results) image = view(b, image, {b.shape(image)[0], b.shape(image)[1], b.shape(image)[3]});
        return results;
    });
}

/// Pools each slice, and then along the depth.
Decompose onVolume(const OpDef& op) {
    return batched(5, [&op](Builder& b, const Node& node) {
        const Shape x = b.shape(node.input(0));
        if (x.size() != 5) reject("the input is {}, expected rank 5", toString(x));
        Attrs across = node.attrs, down = node.attrs;
        for (const Attr& attr : node.attrs) {
            if (const auto* list = std::get_if<Ints>(&attr.value); !list || list->empty()) continue;
            const Ints sizes = alongVolume(node.attrs, attr.name);
            across.set(attr.name, Ints{sizes[1], sizes[2]});
            down.set(attr.name, Ints{sizes[0], attr.name == "padding" ? 0 : 1});
        }
        const Values slices = b.addAll(op, {view(b, node.input(0), {x[0], x[1] * x[2], x[3], x[4]})}, across);
        const int64_t height = b.shape(slices[0])[2], width = b.shape(slices[0])[3];
        if (down.has("output_size")) down.set("output_size", Ints{down.ints("output_size")[0], height * width});
        if (down.has("divisor_override")) down.set("divisor_override", 1);
        Values results = b.addAll(op, {view(b, slices[0], {x[0], x[1], x[2], height * width})}, down);
        if (results.size() > 1) {
            const Value winner = view(b, results[1], {x[0], x[1], -1});
            const Value depth = withScalar(b, kFloorDivide, winner, static_cast<double>(height * width));
            const Value inSlice = b.add(kGather, {view(b, slices[1], {x[0], x[1], -1}), winner}, {{"dim", 2}});
            results[1] = b.add(kAdd, {inSlice, depth}, {{"alpha", x[3] * x[4]}});
        }
        for (Value& result : results) result = view(b, result, {x[0], x[1], -1, height, width});
        return results;
    });
}

const OpDef kConvPoolRows[] = {
    alias("aten.conv1d.default", "input weight bias? | stride=[1] padding=[0] dilation=[1] groups=1",
          onImage(kConvolution)),
    alias("aten.convolution.1d", "input weight bias? | stride padding dilation transposed output_padding groups",
          onImage(kConvolution)),
    alias("aten.conv_transpose1d.default",
          "input weight bias? | stride=[1] padding=[0] output_padding=[0] groups=1 dilation=[1]",
          onImage(kConvolution, {{"transposed", true}})),
    alias("aten.max_pool1d.default", "self | kernel_size stride=[] padding=[0] dilation=[1] ceil_mode=false",
          onImage(kMaxPool)),
    alias("aten.avg_pool1d.default", "self | kernel_size stride=[] padding=[0] ceil_mode=false count_include_pad=true",
          onImage(kAvgPool)),
    alias("aten.adaptive_avg_pool1d.default", "self | output_size", onImage(kAdaptiveAvgPool)),
    alias("aten.conv1d.padding", R"(input weight bias? | stride=[1] padding="valid" dilation=[1] groups=1)",
          onImage(kPaddedConvolution)),
    alias("aten.adaptive_max_pool1d.default", "self | output_size", onImage(kAdaptiveMaxPool)),
    alias("aten.upsample_nearest1d.vec", "input | output_size=none scale_factors=none", onImage(kUpsampleNearest)),
    alias("aten.upsample_linear1d.vec", "input | output_size=none align_corners=false scale_factors=none",
          onImage(kUpsampleBilinear)),
    undivided("aten.avg_pool3d.default",
              "self | kernel_size stride=[] padding=[0] ceil_mode=false count_include_pad=true divisor_override=none",
              onVolume(kAvgPool)),
    undivided("aten.max_pool3d.default", "self | kernel_size stride=[] padding=[0] dilation=[1] ceil_mode=false",
              onVolume(kMaxPool)),
    undivided("aten.max_pool3d_with_indices.default",
              "self | kernel_size stride=[] padding=[0] dilation=[1] ceil_mode=false", onVolume(kMaxPool)),
    undivided("aten.adaptive_avg_pool3d.default", "self | output_size", onVolume(kAdaptiveAvgPool)),
    undivided("aten._adaptive_avg_pool3d.default", "self | output_size", onVolume(kAdaptiveAvgPool)),
};

} // namespace

Decompose batched(int64_t rank, Decompose decompose) {
    return [rank, decompose = std::move(decompose)](Builder& b, const Node& node) {
        Shape shape = b.shape(node.input(0));
        if (std::ssize(shape) != rank - 1) return decompose(b, node);
        shape.insert(shape.begin(), 1);
        Node raised = node;
        raised.inputs[0] = view(b, node.input(0), shape);
        Values results = decompose(b, raised);
        for (Value& result : results) result = view(b, result, {b.shape(result).begin() + 1, b.shape(result).end()});
        return results;
    };
}
} // namespace dg::edge

dg::ops::OpList dg::ops::convPool1d3dOps() { return listOf(edge::kConvPoolRows, {&edge::kTransposedConvolution3d}); }
