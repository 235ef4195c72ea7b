#include "engine/passes/passes.h"

#include <algorithm>

namespace dg::passes {
namespace {

GraphPtr splitAndTidy(const std::vector<const OpDef*>& ops, const GraphPtr& graph, PassContext& context) {
    GraphPtr result = Rewriter::apply(graph, context.log, [&](Rewriter& rw, const Node& node) {
        if (std::ranges::count(ops, node.op) > 0) rw.replace(node.op->decompose(rw, node));
    });
    if (result == graph) return graph;
    PassContext unlogged;
    for (const Pass& pass : {foldConstants(), splitToSlices(), divisionAsProduct()})
        result = pass.run(result, unlogged);
    return result;
}

} // namespace

Pass splitEarly(std::string name, std::string summary, std::vector<const OpDef*> ops) {
    return {std::move(name), std::move(summary), {splitAndTidy, std::move(ops)}};
}

} // namespace dg::passes
