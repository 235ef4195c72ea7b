#include "engine/kernels/movement.h"
#include "engine/targets/lowering.h"

namespace dg {
namespace {

void simplify(Rewriter& rw, const Node& node, const Dialect& dialect) {
    if (!node.is(*dialect.reshape) && !node.is(*dialect.transpose)) return;
    Value source = node.input(0);
    if (node.is(*dialect.transpose)) {
        Ints order = node.attrs.ints(dialect.orderAttr);
        if (const Node* inner = rw.producedBy(source, *dialect.transpose)) {
            order = kernels::reordered(inner->attrs.ints(dialect.orderAttr), order);
            source = inner->input(0);
            rw.merging({&node, inner});
        }
        if (!kernels::keepsMemoryOrder(rw.shape(source), order)) {
            if (source != node.input(0)) rw.replace(dialect.transposed(rw, source, order));
            return;
        }
    }

    const auto keepsScale = [&](const Node& reshape) {
        return rw.type(reshape.input(0)).withShape(reshape.type().shape) == reshape.type();
    };
    if (!keepsScale(node)) return;
    if (const Node* inner = rw.producedBy(source, *dialect.reshape); inner && keepsScale(*inner)) {
        source = inner->input(0);
        rw.merging({&node, inner});
    }
    if (node.is(*dialect.transpose) || source != node.input(0) || rw.shape(source) == node.type().shape)
        rw.replace(dialect.reshaped(rw, source, node.type().shape));
}

} // namespace

Pass simplifyMovement(const Dialect& dialect) {
    return patternPass("simplify-movement",
                       "Merges transposes that follow each other, and reshapes likewise. A transpose that only moves "
                       "axes of size 1 becomes a reshape, which costs nothing.",
                       [&dialect](Rewriter& rw, const Node& node) { simplify(rw, node, dialect); });
}

} // namespace dg
