// Two ways to choose among the tuner's own edits that it must not lose to. Each writes the best recipe that it finds.
#include "engine/formats/open_module.h"
#include "engine/search/ranking.h"

#include <chrono>
#include <random>

using namespace dg;

namespace {

using Kind = RecipeEdit::Kind;
using Clock = std::chrono::steady_clock;

/// Without integer edges, which the tuner takes only to meet a budget.
std::vector<EditId> foundationEdits(const Trials& trials) {
    std::vector<EditId> edits;
    for (const Kind kind : {Kind::Remedy, Kind::Precision, Kind::ModelCure, Kind::SkippedCure})
        std::ranges::copy(trials.editsOfKind(kind), std::back_inserter(edits));
    return edits;
}

Edits withSubset(Edits edits, const std::vector<EditId>& among, uint64_t bits) {
    for (size_t i = 0; i < among.size(); ++i)
        if ((bits >> i & 1) != 0) edits.insert(among[i]);
    return edits;
}

void tryEveryCombination(Trials& trials) {
    const std::vector<EditId> global = foundationEdits(trials);
    for (uint64_t outer = 0; outer >> global.size() == 0; ++outer) {
        const Edits foundation = withSubset({}, global, outer);
        const bool skipsNothing = trials.catalogue().holds(foundation, Kind::SkippedCure) &&
                                  !trials.catalogue().holds(foundation, Kind::ModelCure);
        if (skipsNothing || !trials.estimate(foundation, {}).estimate) continue;
        const std::vector<EditId> local = trials.localEditsFor(foundation, {});
        if (local.size() > 16) reject("{} edits of layers are too many to try in every combination", local.size());
        for (uint64_t inner = 0; inner >> local.size() == 0; ++inner)
            trials.estimate(withSubset(foundation, local, inner), {});
    }
}

/// A foundation takes seconds, so each gets several sets of local edits, from sparse to dense.
void tryAtRandom(Trials& trials, Clock::time_point deadline) {
    constexpr int kSetsEach = 16;
    std::mt19937 random(1);
    const auto share = [&] { return std::uniform_real_distribution()(random); };
    while (Clock::now() < deadline) {
        Edits foundation;
        for (const EditId edit : foundationEdits(trials))
            if (share() < 0.5) foundation.insert(edit);
        for (int set = 0; set < kSetsEach && Clock::now() < deadline && trials.estimate(foundation, {}).estimate;
             ++set) {
            std::map<Kind, double> densities{{Kind::Layout, 0.5}};
            Edits edits = foundation;
            for (const EditId edit : trials.localEditsFor(foundation, {}))
                if (share() < densities.try_emplace(trials.catalogue()[edit].kind, std::pow(share(), 4)).first->second)
                    edits.insert(edit);
            trials.estimate(edits, {});
        }
    }
}

/// Confirms the trials from the fastest on, until no other can be faster by the vendor's tool, or the time is up.
const Trial* fastestThatHolds(Trials& trials, double leastDb, Clock::time_point deadline) {
    // Our estimate of an NPU's cycles is good to 15%, and the jury's SQNR to far less than this.
    constexpr double kNpuError = 0.15, kHopelessDb = 6;
    std::vector<const Trial*> order;
    for (const Trial& trial : trials.all())
        if (trial.estimate && trial.estimate->sqnrDb() > leastDb - kHopelessDb) order.push_back(&trial);
    std::ranges::stable_sort(order, {}, [](const Trial* trial) { return trial->estimate->time; });
    const Trial* best = nullptr;
    for (const Trial* trial : order) {
        const CostFigures& figures = trial->figures;
        const bool hasVendor = best && best->price->figures.basis == Basis::Vendor;
        const double doubt = hasVendor ? kNpuError * figures.npuCycles / (figures.npuCycles + figures.cpuCycles) : 0;
        if (best && (Clock::now() > deadline || (1 - doubt) * trial->estimate->time >= best->price->amounts.time))
            continue;
        trials.checkAccuracy(*trial, {});
        if (!trial->rightness->answer.isYes()) continue;
        trials.price(*trial, {});
        if (trial->price && (!best || trial->price->amounts.time < best->price->amounts.time)) best = trial;
    }
    return best;
}

void run(const std::vector<std::string>& words) {
    const Project project = valueOrThrow(readProject(words[0]));
    const double leastDb = std::stod(words[1]);
    const ToolSettings tools{.use = words[2] == "skip" ? ToolSettings::Use::Skipped : ToolSettings::Use::IfFound};
    const auto start = Clock::now();
    Evaluator evaluator(openModule(project.model), std::make_shared<StepCache>());
    Trials trials(evaluator, {project.recipe, stampOfSamples(project.recipe.calibration)}, {.minSqnrDb = leastDb},
                  tools, {});

    auto deadline = Clock::time_point::max();
    if (words.size() == 4) {
        tryEveryCombination(trials);
    } else {
        const std::chrono::milliseconds allowed(std::llround(1000 * std::stod(words[4])));
        deadline = start + allowed;
        tryAtRandom(trials, start + 2 * allowed / 3);
    }
    if (const Trial* best = fastestThatHolds(trials, leastDb, deadline))
        saveProject(words[3], {project.model, trials.recipeOf(*best)});
    fmt::print("{}\n", trials.all().size());
}

} // namespace

int main(int argc, char** argv) {
    const auto result = attempt([&] {
        if (argc != 5 && argc != 6)
            reject("usage: tuning-rivals PROJECT MIN_SQNR auto|skip OUT.json [SECONDS, to search at random]");
        run({argv + 1, argv + argc});
    });
    if (!result) fmt::print(stderr, "{}\n", result.error().what());
    return result ? 0 : 1;
}
