// Replaces each op that has a Cortex-M kernel, with its DQ and Q, by that kernel.
#include "engine/kernels/movement.h"
#include "engine/kernels/quantize.h"
#include "engine/ops/cortex_m/cortex_m.h"
#include "engine/ops/edge/edge.h"
#include "engine/simulate/interpreter.h"
#include "engine/targets/cortex_m/cortex_m.h"
#include "engine/targets/cortex_m/scratch.h"

#include <cmath>
#include <numeric>

namespace dg::cortex_m {
namespace {

using kernels::kToChannelsFirst;
using kernels::kToChannelsLast;

/// A mantissa, and a shift to the left.
std::pair<int64_t, int64_t> encoded(double factor) {
    const auto [mantissa, shift] = kernels::Multiplier::forTflite(std::fabs(factor));
    return {factor < 0 ? -mantissa : mantissa, 31 - shift};
}

void setMultiplier(Attrs& attrs, std::string_view of, double factor) {
    const auto [mantissa, shift] = encoded(factor);
    attrs.set(fmt::format("{}multiplier", of), mantissa);
    attrs.set(fmt::format("{}shift", of), shift);
}

class Emitter {
public:
    Emitter(Rewriter& rw, const QuantizedOp& found, const CpuCore& core)
        : m_rw(rw), m_op(rw.producer(found.op->output())), m_activation(found.activation),
          m_result(*found.quantize->attrs.quant()), m_core(core) {}

    Value emit() {
        using namespace edge;
        if (m_op.op->has(Dequantizes)) return table(m_op.input(0), *m_op.attrs.quant(), nullptr);
        if (m_op.is(kConvolution)) return convolution();
        if (m_op.op->has(Weighted)) return linear();
        if (m_op.is(edge::kAdd) || m_op.is(kSub)) return sum();
        if (m_op.is(edge::kMul) || m_op.is(edge::kDiv)) return productOrQuotient();
        if (m_op.is(kBmm)) return batchMatmul();
        if (m_op.is(edge::kSoftmax)) return softmax();
        if (m_op.is(edge::kMaxPool)) return maxPool();
        if (const auto window = averagingWindow(m_rw.source(), m_rw.source().node(m_op.id))) return average(*window);
        if (m_op.is(edge::kPad)) return pad();
        if (runsOnCodes(m_op)) return onCodes();
        if (m_op.op->has(Clamps) && quant(0) == m_result) return clamp();
        return table(codes(0), quant(0), &m_op);
    }

private:
    Value codes(size_t operand) const { return m_rw.producer(m_op.input(operand)).input(0); }
    const Quant& quant(size_t operand) const { return *m_rw.producer(m_op.input(operand)).attrs.quant(); }
    const Tensor& constant(size_t operand) const { return *m_rw.constantOf(codes(operand)); }

    int64_t codeOf(double real) const {
        return kernels::quantize(Tensor::of({DType::F32, {1}}, {real}), m_result).ints()[0];
    }

    std::pair<int64_t, int64_t> boundsOf(const Node* clamp) const {
        const edge::Bounds bounds = clamp ? edge::clampBounds(*clamp) : edge::Bounds{-INFINITY, INFINITY};
        return {std::min(codeOf(bounds.min), codeOf(bounds.max)), codeOf(bounds.max)};
    }

    Attrs withBounds(Attrs attrs) const {
        const auto [low, high] = boundsOf(m_activation);
        return attrs.with("activation_min", low).with("activation_max", high);
    }

    // Layers

    std::pair<Ints, Ints> channelMultipliers(int64_t count) const {
        const auto at = edge::weightedOperands(m_op);
        std::pair<Ints, Ints> all;
        for (int64_t channel = 0; channel < count; ++channel) {
            const auto [mantissa, shift] =
                encoded(double{quant(at.input).scale()} * quant(at.weight).scale(channel) / m_result.scale());
            all.first.push_back(mantissa);
            all.second.push_back(shift);
        }
        return all;
    }

    Attrs layerAttrs() const {
        return withBounds({{"input_offset", -quant(edge::weightedOperands(m_op).input).zeroPoint()},
                           {"output_offset", m_result.zeroPoint()}});
    }

    /// Zeros if the op has none, since not every function of CMSIS-NN does without.
    Tensor bias() const {
        const auto at = edge::weightedOperands(m_op);
        return m_op.input(at.bias) ? constant(at.bias).reshaped({at.channels})
                                   : Tensor(Type{DType::I32, {at.channels}});
    }

    /// `weights` are OHWI.
    Value convolve(Value image, const Tensor& weights, const kernels::Window& window, bool isTransposed = false) {
        const Layer layer{m_rw.shape(image), weights.shape()[0], weights.shape()[3], window};
        if (!isTransposed && takesRowFunction(layer)) return convolveColumn(image, weights, window);
        const auto [mantissas, shifts] = channelMultipliers(layer.outputs);
        Values operands{image,
                        {},
                        m_rw.constant(bias()),
                        m_rw.constant(Tensor::ofInts(DType::I32, mantissas)),
                        m_rw.constant(Tensor::ofInts(DType::I32, shifts))};
        const Attrs attrs = layerAttrs()
                                .with("stride", window.stride)
                                .with("padding", window.padBefore)
                                .with("dilation", window.dilation);
        const bool isDepthwise = !isTransposed && layer.depth == 1 && layer.input[0] == 1;
        operands[1] = m_rw.constant(isDepthwise ? kernels::permute(weights, {3, 1, 2, 0}) : weights);
        if (isDepthwise)
            return m_rw.add(kDepthwiseConv, operands,
                            attrs.with("depth_multiplier", layer.outputs / layer.input[1])
                                .with("scratch", depthwiseScratch(layer, m_core)));
        if (!isTransposed) return m_rw.add(kConv, operands, attrs.with("scratch", convolutionScratch(layer, m_core)));
        const auto [scratch, copy] = transposedScratch(layer, m_core);
        return m_rw.add(kTransposeConv, operands,
                        attrs.with("output_padding", Ints{0, 0}).with("scratch", scratch).with("output_scratch", copy));
    }

    /// Stood on end, a row has the same bytes, and goes to the general function.
    Value convolveColumn(Value row, const Tensor& weights, kernels::Window window) {
        for (Ints* pair : {&window.kernel, &window.stride, &window.dilation, &window.padBefore, &window.padAfter})
            std::ranges::reverse(*pair);
        // A single pixel would be a row again. Its window has one tap across, which a dilation does not change.
        window.dilation[1] = 2;
        const Value column = edge::transpose(m_rw, row, 2, 3);
        return edge::transpose(m_rw, convolve(column, kernels::permute(weights, {0, 2, 1, 3}), window), 2, 3);
    }

    Value convolution() {
        const bool isTransposed = m_op.attrs.flag("transposed");
        const Tensor weights = kernels::permute(constant(1), isTransposed ? Ints{1, 2, 3, 0} : kToChannelsLast);
        return convolve(codes(0), weights, windowOf(m_op.attrs, weights.shape()), isTransposed);
    }

    /// With Helium the kernel wants each row's sum times the input's offset, with the bias added.
    Tensor kernelSums(const Tensor& weights, int64_t offset) const {
        Ints sums = bias().ints();
        auto rest = weights.values<int8_t>();
        for (int64_t& sum : sums) {
            sum += offset * std::reduce(rest.begin(), rest.begin() + weights.shape()[1], int64_t{0});
            rest = rest.subspan(weights.shape()[1]);
        }
        return Tensor::ofInts(DType::I32, sums);
    }

    Value linear() {
        const auto at = edge::weightedOperands(m_op);
        const Tensor weights =
            at.channelAxis == 0 ? constant(at.weight) : kernels::permute(constant(at.weight), {1, 0});
        if (quant(at.weight).perChannel()) return linearAsConvolution(codes(at.input), weights);
        const auto [mantissas, shifts] = channelMultipliers(1);
        const Attrs attrs = layerAttrs()
                                .with("filter_offset", int64_t{0})
                                .with("requantize_multipliers", mantissas)
                                .with("requantize_shifts", shifts);
        Values operands{codes(at.input), m_rw.constant(weights), {}, {}};
        if (m_core.hasHelium) operands[3] = m_rw.constant(kernelSums(weights, attrs.integer("input_offset")));
        else operands[2] = m_rw.constant(bias());
        return m_rw.add(kLinear, operands, attrs);
    }

    /// Only a convolution has a scale for each channel.
    Value linearAsConvolution(Value rows, const Tensor& weights) {
        const int64_t outputs = weights.shape()[0], depth = weights.shape()[1];
        const Value image = edge::permute(m_rw, edge::view(m_rw, rows, {1, m_rw.type(rows).count() / depth, 1, depth}),
                                          kToChannelsFirst);
        const Value result = convolve(image, weights.reshaped({outputs, 1, 1, depth}), {});
        return edge::view(m_rw, edge::permute(m_rw, result, kToChannelsLast), m_op.type().shape);
    }

    Value batchMatmul() {
        Attrs attrs{{"lhs_zero_point", -quant(0).zeroPoint()},
                    {"rhs_zero_point", -quant(1).zeroPoint()},
                    {"output_zero_point", m_result.zeroPoint()},
                    {"scratch", m_core.hasHelium ? 4 * m_op.type().size(2) : 0}};
        setMultiplier(attrs, "output_", double{quant(0).scale()} * quant(1).scale() / m_result.scale());
        const Value right = m_rw.constantOf(codes(1)) ? m_rw.constant(kernels::permute(constant(1), {0, 2, 1}))
                                                      : edge::transpose(m_rw, codes(1), 1, 2);
        return m_rw.add(kBatchMatmul, {codes(0), right}, attrs);
    }

    // Pools

    static Attrs poolAttrs(const kernels::Window& window) {
        return {{"kernel_size", window.kernel},
                {"stride", window.stride},
                {"padding", window.padBefore},
                {"ceil_mode", window.roundsUp}};
    }

    Value maxPool() {
        kernels::Window window = edge::poolWindow(m_op.attrs);
        Value image = codes(0);
        // The kernel has no ceil_mode, so the windows that overhang are filled with the lowest code.
        const auto overhang = [&](size_t axis) {
            return std::max<int64_t>(-window.leftOver(axis, m_rw.shape(image)[2 + axis]), 0);
        };
        if (const Ints after{0, 0, overhang(0), overhang(1)}; after != Ints(4))
            image = padImage(image, {Ints(4), after}, INT8_MIN);
        window.roundsUp = false;
        const Attrs attrs = withBounds(poolAttrs(window)).with("dilation", Ints{1, 1});
        return m_rw.add(
            kMaxPool, {image},
            attrs.with("input_zero_point", m_result.zeroPoint()).with("output_zero_point", m_result.zeroPoint()));
    }

    /// The kernel never counts its own padding.
    Value average(kernels::Window window) {
        Value image = codes(0);
        if (window.pads() && m_op.attrs.flag("count_include_pad")) {
            const Ints amounts{0, 0, window.padBefore[0], window.padBefore[1]};
            image = padImage(image, {amounts, amounts}, m_result.zeroPoint());
            window.padBefore = {0, 0};
        }
        Attrs attrs = poolAttrs(window).with("zero_point", m_result.zeroPoint());
        attrs.set("scratch", m_core.hasHelium ? 0 : 4 * m_rw.shape(image)[1]);
        // Only ExecuTorch's reference reads these.
        setMultiplier(attrs, "", std::clamp<double>(m_result.scale(), 0x1p-30, 0x1p20));
        return edge::view(m_rw, m_rw.add(kAvgPool, {image}, attrs), m_op.type().shape);
    }

    // Elementwise ops and moves

    Attrs zeroPoints() const {
        return {{"self_zero_point", quant(0).zeroPoint()},
                {"other_zero_point", quant(1).zeroPoint()},
                {"output_zero_point", m_result.zeroPoint()}};
    }

    Value sum() {
        const double first = quant(0).scale(),
                     second = quant(1).scale() * m_op.attrs.number("alpha") * (m_op.is(edge::kSub) ? -1 : 1);
        const double common = 2 * std::max(first, std::fabs(second));
        Attrs attrs = withBounds(zeroPoints());
        setMultiplier(attrs, "self_", first / common);
        setMultiplier(attrs, "other_", second / common);
        setMultiplier(attrs, "output_", std::ldexp(common / m_result.scale(), -kAddHeadroom));
        return m_rw.add(kAdd, {codes(0), codes(1)}, attrs);
    }

    Value productOrQuotient() {
        const double first = quant(0).scale(), second = quant(1).scale();
        Attrs attrs = zeroPoints();
        if (m_op.is(edge::kDiv))
            return m_rw.add(kDiv, {codes(0), codes(1)}, attrs.with("output_scale", first / second / m_result.scale()));
        setMultiplier(attrs, "output_", first * second / m_result.scale());
        return m_rw.add(kMul, {codes(0), codes(1)}, attrs);
    }

    Value softmax() {
        const int64_t rank = m_op.type().rank();
        const bool isOfChannels = normalAxis(m_op.attrs.integer("dim"), rank) != rank - 1;
        Attrs attrs{
            {"dim", rank - 1}, {"input_zero_point", quant(0).zeroPoint()}, {"output_zero_point", m_result.zeroPoint()}};
        constexpr int kFractionBits = 31 - kSoftmaxIntegerBits;
        setMultiplier(attrs, "input_",
                      std::clamp(std::ldexp(double{quant(0).scale()}, kFractionBits), 1.0, 0x1p30 - 1));
        const double reach =
            std::ldexp((1 << kSoftmaxIntegerBits) - 1, kFractionBits - static_cast<int>(attrs.integer("input_shift")));
        attrs.set("diff_min", -static_cast<int64_t>(reach));
        if (!isOfChannels) return m_rw.add(kSoftmax, {codes(0)}, attrs);
        return edge::permute(m_rw, m_rw.add(kSoftmax, {edge::permute(m_rw, codes(0), kToChannelsLast)}, attrs),
                             kToChannelsFirst);
    }

    Value padImage(Value image, const edge::Padding& amounts, int64_t fill) {
        return m_rw.add(kPad, {image},
                        {{"pre_pad", kernels::reordered(amounts.before, kToChannelsLast)},
                         {"post_pad", kernels::reordered(amounts.after, kToChannelsLast)},
                         {"pad_value", fill}});
    }

    Value pad() {
        const int64_t fill = codeOf(m_op.attrs.number("value"));
        const bool crops = std::ranges::any_of(m_op.attrs.ints("pad"), [](int64_t amount) { return amount < 0; });
        if (m_op.type().rank() == 4 && !crops) return padImage(codes(0), edge::padAmounts(m_op.attrs, 4), fill);
        return m_rw.add(edge::kPad, {codes(0)}, m_op.attrs.with("value", fill));
    }

    Value onCodes() {
        Values operands = m_op.inputs;
        for (size_t i = 0; i < operands.size(); ++i)
            if (operands[i] && isFloat(m_rw.type(operands[i]).dtype)) operands[i] = codes(i);
        return m_rw.add(*m_op.op, operands, m_op.attrs);
    }

    Value clamp() {
        const auto [low, high] = boundsOf(&m_op);
        return m_rw.add(edge::kClamp, {codes(0)}, {{"min", low}, {"max", high}});
    }

    /// `function` is null for a change of scale alone.
    Value table(Value operand, const Quant& from, const Node* function) {
        Ints all(256);
        std::iota(all.begin(), all.end(), INT8_MIN);
        Tensor values = kernels::dequantize(Tensor::ofInts(DType::I8, all), from);
        if (function) {
            Node alone = *function;
            alone.outputs = {values.type()};
            values = evaluate(alone, {values}).front();
        }
        return m_rw.add(kActivation, {operand, m_rw.constant(kernels::quantize(values, m_result))});
    }

    Rewriter& m_rw;
    const Node& m_op;
    const Node* m_activation;
    const Quant& m_result;
    const CpuCore& m_core;
};

void useKernel(const CpuCore& core, Rewriter& rw, const Node& node) {
    if (!node.is(edge::kQuantize)) return;
    const Node& quantize = rw.source().node(node.id);
    const Node& before = rw.source().producer(quantize.input(0));
    if (before.is(kInput) || before.is(kConstant)) return;
    const auto found = kernelOpBefore(rw.source(), rw.sourceUses(), quantize);
    if (!found) return rw.decline("{}", found.error().message);
    if (found->activation) rw.merging({found->op, found->activation});
    else rw.merging({found->op});
    const Value result = Emitter(rw, *found, core).emit();
    rw.edit(result).sourceTensor = node.sourceTensor;
    rw.replace(result);
}

} // namespace

Pass useKernels(const CpuCore& core) {
    return required(
        patternPass("use-cortex-m-kernels",
                    "Replaces each CPU op that CMSIS-NN has a kernel for, with its DQ and Q, by that int8 kernel. "
                    "An op that only moves values runs on the codes.",
                    {useKernel, core}));
}

} // namespace dg::cortex_m
