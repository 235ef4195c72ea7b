#include "engine/ops/edge/edge.h"
#include "engine/support/text.h"
#include "engine/targets/arm/arm.h"

namespace dg::arm {
namespace {

/// ExecuTorch wants one type for an elementwise op's operands. A step of 1/128 holds each 8-bit code exactly.
void widenNarrowOperands(Rewriter& rw, const Node& node) {
    if (!node.op->has(Elementwise)) return;
    const auto quantOf = [&](Value operand, DType dtype) {
        const Node* dq = operand ? rw.producedBy(operand, Dequantizes) : nullptr;
        return dq && dq->attrs.quant()->dtype == dtype && !dq->attrs.quant()->perChannel() ? dq->attrs.quant()
                                                                                           : nullptr;
    };
    const auto wide =
        std::ranges::find_if(node.inputs, [&](Value input) { return quantOf(input, DType::I16) != nullptr; });
    if (wide == node.inputs.end()) return;
    Values operands = node.inputs;
    for (Value& operand : operands) {
        const QuantPtr narrow = quantOf(operand, DType::I8);
        if (!narrow) continue;
        Quant finer = *quantOf(*wide, DType::I16);
        finer.scales = {narrow->scale() / 128};
        const QuantPtr quant = std::make_shared<const Quant>(std::move(finer));
        operand = edge::dequantize(rw, edge::quantize(rw, operand, quant), quant);
    }
    if (operands != node.inputs) rw.replace(rw.repeat(node, operands));
}

/// ExecuTorch lowers no quantized mean. A sum has the same codes, at a scale as many times larger as it has terms.
void quantizeSumInstead(Rewriter& rw, const Node& mean, const QuantPtr& quant) {
    const int64_t terms = rw.type(mean.input(0)).count() / mean.type().count();
    Quant coarser = *quant;
    for (float& scale : coarser.scales) scale *= static_cast<float>(terms);
    const Value sum = rw.add(edge::kSum, mean.inputs, mean.attrs);
    rw.replace(edge::quantize(rw, sum, std::make_shared<const Quant>(std::move(coarser))));
}

/// ExecuTorch takes it for granted that a pool keeps its operand's scale, so the change gets a step of its own.
void rescaleAfter(Rewriter& rw, const Node& pool, const QuantPtr& quant) {
    const Node* operand = rw.producedBy(pool.input(0), Dequantizes);
    if (!operand || operand->attrs.quant()->sameEncoding(*quant)) return;
    const QuantPtr same = operand->attrs.quant();
    rw.replace(edge::quantize(rw, edge::dequantize(rw, edge::quantize(rw, pool.output(), same), same), quant));
}

/// Until late, ExecuTorch believes that a layer's codes are as wide as its operand's. A rescale tells it otherwise.
void stateNewWidth(Rewriter& rw, const Node& last, const QuantPtr& quant) {
    const Node* fused = last.inputs.size() == 1 ? rw.producedBy(last.input(0), Weighted) : nullptr;
    const Node& layer = fused ? *fused : last;
    if (!layer.op->has(Weighted)) return;
    const Node* operand = rw.producedBy(layer.input(edge::weightedOperands(layer).input), Dequantizes);
    if (!operand || operand->attrs.quant()->dtype == quant->dtype) return;
    // One that changed nothing would be dropped, so it gives up the highest code.
    Quant other = *quant;
    --other.max;
    const Value restored = edge::dequantize(rw, edge::quantize(rw, last.output(), quant), quant);
    rw.replace(edge::quantize(rw, restored, std::make_shared<const Quant>(std::move(other))));
}

void restateForExecuTorch(Rewriter& rw, const Node& node) {
    if (!node.op->has(Quantizes)) return widenNarrowOperands(rw, node);
    const Node source = rw.producer(node.input(0));
    if (source.is(edge::kMean) && rw.producedBy(source.input(0), Dequantizes))
        quantizeSumInstead(rw, source, node.attrs.quant());
    else if (source.is(edge::kAvgPool) || source.is(edge::kAdaptiveAvgPool))
        rescaleAfter(rw, source, node.attrs.quant());
    else stateNewWidth(rw, source, node.attrs.quant());
}

} // namespace

ExecuTorchScript script(std::string_view backend, std::string_view specArguments, const Settings& settings) {
    const bool isTosa = backend == "TOSA";
    const std::string module = lowercase(backend);
    const std::string code = fmt::format(R"(def compile_spec():
    from executorch.backends.arm.{0}.compile_spec import {2}CompileSpec

    return {2}CompileSpec({3})


def backend(program):
    from executorch.backends.arm.{0}.partitioner import {1}Partitioner
    from torch.fx.passes.operator_support import create_op_support

    check = create_op_support(lambda _, node: not stays_on_cpu(node))
    return None, {1}Partitioner(compile_spec(), additional_checks=[check])
)",
                                         module, backend, isTosa ? "Tosa" : backend, specArguments);
    ExecuTorchScript result{.code = code, .restate = restateForExecuTorch};
    if (settings.spec.integers && !settings.castsIntToFloat)
        result.differences.emplace_back("ExecuTorch also delegates casts from integers to f32, if the model has any");
    return result;
}

ExecuTorchScript ethosScript(const VelaSettings& velaSettings, const Settings& settings) {
    // The names of a user's own sections are any text, which must not become code.
    if (!velaSettings.ini.empty()) {
        ExecuTorchScript result = script("EthosU", fmt::format(R"("{}")", velaSettings.accelerator()), settings);
        result.differences.emplace_back(
            "the option vela_ini, with its system and memory mode, optimise and arena_bytes");
        return result;
    }
    std::string arguments = fmt::format(R"("{}", "{}", "{}")", velaSettings.accelerator(), velaSettings.systemConfig,
                                        velaSettings.memoryMode);
    if (const std::vector<std::string> flags = velaSettings.schedulingFlags(); !flags.empty())
        arguments += fmt::format(R"(, extra_flags=["{}"])", join(flags, R"(", ")"));
    return script("EthosU", arguments, settings);
}

} // namespace dg::arm
