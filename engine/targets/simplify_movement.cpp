#include "engine/kernels/movement.h"
#include "engine/targets/lowering.h"

#include <algorithm>

namespace dg {
namespace {

/// NPUs transpose up to this many axes directly, and more only slowly.
constexpr size_t kNativeRank = 4;

struct Transposition {
    Shape shape;
    Ints order;
};

/// The same move on as few axes as possible: those of size 1 go, and neighbours that stay neighbours are joined.
Transposition condensed(const Shape& shape, Ints order) {
    std::erase_if(order, [&](int64_t axis) { return shape[axis] == 1; });
    Ints sorted = order, firsts;
    std::ranges::sort(sorted);
    std::map<int64_t, int64_t> sizeOfRun;
    for (size_t i = 0; i < order.size(); ++i) {
        const bool continues =
            i > 0 && std::ranges::find(sorted, order[i - 1]) + 1 == std::ranges::find(sorted, order[i]);
        if (!continues) sizeOfRun[firsts.emplace_back(order[i])] = 1;
        sizeOfRun[firsts.back()] *= shape[order[i]];
    }
    Transposition result;
    for (const auto& run : sizeOfRun) result.shape.push_back(run.second);
    for (const int64_t first : firsts) result.order.push_back(std::distance(sizeOfRun.begin(), sizeOfRun.find(first)));
    return result;
}

bool keepsScale(const Rewriter& rw, const Node& move) {
    return rw.type(move.input(0)).withShape(move.type().shape) == move.type();
}

/// What `value` was before any reshape.
Value unreshaped(const Rewriter& rw, Value value, const Dialect& dialect) {
    const Node* reshape = rw.producedBy(value, *dialect.reshape);
    return reshape && keepsScale(rw, *reshape) ? reshape->input(0) : value;
}

void simplifyReshape(Rewriter& rw, const Node& node, const Dialect& dialect) {
    const Value source = unreshaped(rw, node.input(0), dialect);
    if (!keepsScale(rw, node) || (source == node.input(0) && rw.shape(source) != node.type().shape)) return;
    if (source != node.input(0)) rw.merging({&node, &rw.producer(node.input(0))});
    rw.replace(dialect.reshaped(rw, source, node.type().shape));
}

void simplifyTranspose(Rewriter& rw, const Node& node, const Dialect& dialect) {
    Value source = node.input(0);
    Ints order = node.attrs.ints(dialect.orderAttr);
    if (const Node* inner = rw.producedBy(source, *dialect.transpose)) {
        order = kernels::reordered(inner->attrs.ints(dialect.orderAttr), order);
        source = inner->input(0);
        rw.merging({&node, inner});
    }
    const Transposition least = condensed(rw.shape(source), order);
    if (least.order.size() <= 1) {
        rw.replace(dialect.reshaped(rw, unreshaped(rw, source, dialect), node.type().shape));
    } else if (order.size() > kNativeRank && least.order.size() < order.size()) {
        const Value compact = dialect.reshaped(rw, unreshaped(rw, source, dialect), least.shape);
        rw.replace(dialect.reshaped(rw, dialect.transposed(rw, compact, least.order), node.type().shape));
    } else if (source != node.input(0)) {
        rw.replace(dialect.transposed(rw, source, order));
    }
}

void simplifyReshapeOrTranspose(const Dialect& dialect, Rewriter& rw, const Node& node) {
    if (node.is(*dialect.reshape)) simplifyReshape(rw, node, dialect);
    if (node.is(*dialect.transpose)) simplifyTranspose(rw, node, dialect);
}

} // namespace

Pass simplifyMovement(const Dialect& dialect) {
    return patternPass(
        "simplify-movement",
        "Merges transposes that follow each other, and reshapes likewise. A transpose that only moves axes of size 1 "
        "becomes a reshape, which costs nothing, and one of many axes is restated on fewer.",
        {simplifyReshapeOrTranspose, dialect});
}

} // namespace dg
