#include "engine/tune/remedy_offers.h"

#include "engine/accuracy/simulation.h"
#include "engine/data/samples.h"
#include "engine/simulate/interpreter.h"

#include <algorithm>

namespace dg {
namespace {

const GraphPtr& prepared(const Compilation& compilation) { return compilation.upTo(Phase::Prepare).state.graph; }

std::set<OriginId> originsOnCpu(const Compilation& compilation) {
    std::set<OriginId> origins;
    for (const Node* op : summarize(compilation).cpuOps) origins.insert(op->origins.begin(), op->origins.end());
    return origins;
}

/// Runs graphs on one input, and compares each with the float model.
class Judge {
public:
    Judge(const Model& model, const Job& job)
        : m_job(job), m_inputs(defaultInputs(model)), m_expected(run(*model.graph, m_inputs, {}, job)) {}

    double inFloat(const Compilation& compilation) const {
        const Tensors outputs = run(*prepared(compilation), m_inputs, {}, m_job);
        double worst = kExactDb;
        for (size_t i = 0; i < outputs.size(); ++i) worst = std::min(worst, sqnr(m_expected[i], outputs[i]));
        return worst;
    }

    double finished(const Compilation& compilation) const {
        return simulate(compilation, m_inputs, false, m_job).worstOutputDb();
    }

private:
    const Job& m_job;
    Tensors m_inputs, m_expected;
};

} // namespace

bool RemedyOffer::helps(const std::vector<const Node*>& ops) const {
    return !chosen && std::ranges::any_of(ops, [&](const Node* op) {
        return !op->origins.empty() && cures.contains(op->origins.front());
    });
}

Recipe withRemedy(const Compilation& compilation, const std::string& name, bool chosen) {
    Recipe recipe = compilation.recipe;
    recipe.remedies.clear();
    for (const Remedy& remedy : compilation.flow.remedies)
        if (remedy.pass.name == name ? chosen : compilation.recipe.chooses(remedy.pass.name))
            recipe.remedies.push_back(remedy.pass.name);
    return recipe;
}

std::vector<RemedyOffer> remedyOffers(const CompilationPtr& compilation, const Job& job) {
    std::vector<RemedyOffer> offers;
    std::optional<Judge> judge;
    double currentDb = 0;
    const Job quiet{job.withoutProgress()};
    for (const Remedy& remedy : compilation->flow.remedies) {
        const bool chosen = compilation->recipe.chooses(remedy.pass.name);
        PassLog log = chosen ? compilation->step(remedy.pass.name)->log : PassLog();
        if (!chosen) remedy.pass.run(prepared(*compilation), log);
        if (log.rewrites == 0) continue;
        job.report("Trying remedies", -1);
        const CompilationPtr other = valueOrThrow(
            compile(compilation->opened, withRemedy(*compilation, remedy.pass.name, !chosen), compilation, quiet));
        const Compilation &without = chosen ? *other : *compilation, &with = chosen ? *compilation : *other;
        RemedyOffer offer{remedy.pass.name, remedy.pass.summary, chosen, figuresOf(without.partitioning()),
                          figuresOf(with.partitioning())};
        if (!chosen && offer.with == offer.without) continue;
        std::ranges::set_difference(originsOnCpu(without), originsOnCpu(with),
                                    std::inserter(offer.cures, offer.cures.end()));
        if (!firstOpaque(*compilation->model->graph)) {
            if (!judge) currentDb = judge.emplace(*compilation->model, quiet).finished(*compilation);
            const double otherDb = judge->finished(*other);
            offer.check = {judge->inFloat(with), chosen ? otherDb : currentDb, chosen ? currentDb : otherDb};
        }
        offers.push_back(std::move(offer));
    }
    std::ranges::stable_sort(offers, {}, [](const RemedyOffer& offer) {
        return std::pair(offer.with.partitions - offer.without.partitions, offer.with.cpuOps - offer.without.cpuOps);
    });
    return offers;
}

} // namespace dg
