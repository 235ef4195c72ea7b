#include "engine/passes/pass.h"

#include "engine/quantize/calibrate.h"

namespace dg {
namespace {

GraphPtr applyOnce(const Pattern& pattern, const GraphPtr& graph, PassContext& context) {
    return Rewriter::apply(graph, context.log, pattern);
}

GraphPtr applyRepeatedly(const Pattern& pattern, const GraphPtr& graph, PassContext& context) {
    return Rewriter::applyRepeatedly(graph, context.log, pattern);
}

} // namespace

SampleStream PassContext::samples() const {
    ensure(m_samples != nullptr, "a pass that reads samples is made by readingSamples");
    return m_samples->open();
}

Statistics PassContext::statisticsOf(const Graph& graph) {
    SampleStream stream = samples();
    Statistics statistics = calibrate(graph, stream, job);
    warnings.insert(warnings.end(), stream.warnings().begin(), stream.warnings().end());
    return statistics;
}

Pass patternPass(std::string name, std::string summary, Pattern pattern, std::vector<const OpDef*> restates) {
    return {std::move(name), std::move(summary), {applyOnce, std::move(pattern)}, std::move(restates)};
}

Pass repeatedPatternPass(std::string name, std::string summary, Pattern pattern, std::vector<const OpDef*> restates) {
    return {std::move(name), std::move(summary), {applyRepeatedly, std::move(pattern)}, std::move(restates)};
}

Pass required(Pass pass) {
    pass.optional = false;
    return pass;
}

Pass readingSamples(Pass pass) {
    pass.readsSamples = true;
    return pass;
}

} // namespace dg
