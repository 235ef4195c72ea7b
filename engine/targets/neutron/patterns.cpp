#include "engine/targets/neutron/emitters.h"
#include "engine/targets/neutron/neutron.h"

#include "engine/ops/tflite.h"

namespace dg::neutron {
namespace {

QuantPattern patternOf(const Graph&, const Node& node) {
    using namespace edge;
    static const auto patterns = [] {
        const QuantPtr unit = share(Quant::perTensor(1.0F / 256, -128)),
                       signedUnit = share(Quant::perTensor(1.0F / 128, 0));
        std::map<const OpDef*, QuantPattern> table{{&kConvolution, {Role::Weighted, nullptr, true}},
                                                   {&kCat, {Role::SharesAll}},
                                                   {&kSoftmax, {Role::Observed, unit}},
                                                   {&kSigmoid, {Role::Observed, unit}},
                                                   {&kTanh, {Role::Observed, signedUnit}}};
        for (const OpDef* op : {&kLinear, &kAddmm, &kMm}) table[op] = {Role::Weighted};
        for (const OpDef* op : {&kAdd, &kSub, &kMul}) table[op] = {Role::Observed};
        for (const OpDef* op :
             {&kMean, &kAvgPool, &kAdaptiveAvgPool, &kMaxPool, &kView, &kPermute, &kSlice, &kPad, &kClone})
            table[op] = {Role::FollowsInput};
        return table;
    }();
    if (node.op->has(Clamps)) return {reluFor(clampBounds(node)) ? Role::Observed : Role::FollowsInput};
    const auto found = patterns.find(node.op);
    return found == patterns.end() ? QuantPattern{} : found->second;
}

/// Only activations that clip. Before a sigmoid or a tanh the layer keeps its own range, or it would be cut to theirs.
bool fuses(const Node& weighted, const Node& activation) {
    if (!activation.op->has(Clamps) || (weighted.is(edge::kLinear) && weighted.type().rank() > 2)) return false;
    const OpDef* relu = reluFor(edge::clampBounds(activation));
    return relu == &tfl::kRelu || relu == &tfl::kRelu6;
}

} // namespace

QuantScheme quantScheme() {
    return {.activations = {DType::I8, -128, 127, false, 0x1p-12F},
            .weights = {DType::I8, -127, 127, true, 0x1p-23F},
            .patternOf = patternOf,
            .fuses = fuses};
}

} // namespace dg::neutron
