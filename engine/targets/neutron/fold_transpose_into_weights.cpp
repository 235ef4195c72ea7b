#include "engine/kernels/movement.h"
#include "engine/ops/tflite/tflite.h"
#include "engine/targets/neutron/neutron.h"

namespace dg::neutron {
namespace {

void fold(Rewriter& rw, const Node& layer) {
    const Node* flatten = layer.is(tfl::kFullyConnected) ? rw.producedBy(layer.input(0), tfl::kReshape) : nullptr;
    const Node* transpose = flatten ? rw.producedBy(flatten->input(0), tfl::kTranspose) : nullptr;
    if (!transpose) return;
    const Ints order = transpose->attrs.ints("perm");
    if (order.empty() || order[0] != 0 || transpose->type().size(0) != flatten->type().size(0))
        return rw.decline("{} does not keep the rows of the batch apart", transpose->name);

    const Tensor& weight = *rw.constantOf(layer.input(1));
    Shape unflattened = transpose->type().shape;
    unflattened[0] = weight.shape()[0];
    const Tensor moved =
        kernels::permute(weight.reshaped(unflattened), kernels::inverseOrder(order)).retyped(weight.type());

    rw.merging({flatten});
    const Value rows = rw.add(tfl::kReshape, {transpose->input(0)}, flatten->attrs);
    rw.merging({&layer});
    rw.replace(rw.repeat(layer, {rows, rw.constant(moved), layer.input(2)}));
}

} // namespace

Pass foldTransposeIntoWeights() {
    return patternPass("fold-transpose-into-weights",
                       "Where an image is transposed back only to be flattened for a fully connected layer, reorders "
                       "that layer's weights instead. The transpose then goes.",
                       fold);
}

} // namespace dg::neutron
