#include "engine/tune/auto_cure.h"

#include "engine/cost/deployment.h"
#include "engine/support/text.h"
#include "engine/targets/edges.h"
#include "engine/tune/jury.h"

#include <cmath>

namespace dg {
namespace {

using enum ModelCure;

/// A smaller gain may be chance. A cure that adds ops must gain more.
constexpr double kLeastGainDb = 0.1, kLeastGainForOpsDb = 0.3;

bool equalizesNothing(const CompilationPtr& trial) {
    return trial && trial->step(nameOf(EqualizeChannels))->log.rewrites == 0;
}

/// Keeps the best compilation so far, which starts as the plain one.
class CureSearch {
public:
    CureSearch(const Module& module, const CompilationPtr& plain, StepCache& cache, const Job& job)
        : m_module(module), m_cache(cache), m_job(job), m_plain(plain), m_jury(*plain, {}, job), m_best(plain),
          m_choice(m_jury.choice()) {
        m_choice.plainDb = m_choice.curedDb = m_jury.decibelsOf(*plain, job);
    }

    CureChoice run() {
        // Where a model has collapsed, one cure alone gains nothing. So they are tried together, and then left out.
        ModelCures cures = curesOfNorms();
        cures.insert({EqualizeChannels, TrimRanges});
        const bool isIdle = equalizesNothing(attempt(cures, kLeastGainDb));
        cures.erase(EqualizeChannels);
        if (!isIdle) attempt(cures, m_choice.cures.empty() ? kLeastGainDb : -kLeastGainForOpsDb);
        if (m_choice.cures.empty() && cures.size() > 1) attempt({TrimRanges}, kLeastGainDb);

        for (const ModelCure fitting : {RoundWeights, CorrectBiases}) {
            if (m_choice.heldOut.empty() || m_choice.cures.contains(RoundWeights)) break;
            cures = m_choice.cures;
            cures.insert(fitting);
            attempt(cures, kLeastGainDb);
        }
        m_cache.forgetTrials();
        // The user's compilation will want these steps.
        addCost(*compileWith(m_choice.cures, StepCache::Purpose::Recipe, m_job));
        return m_choice;
    }

private:
    void addCost(const Compilation& cured) {
        const std::optional<CostFigures> before = costOf(*m_plain), after = costOf(cured);
        if (!before || !after || before->ms.value_or(0) == 0 || !after->ms) return;
        m_choice.timeFactor = *after->ms / *before->ms;
        m_choice.sramFactor = static_cast<double>(after->sramBytes) / static_cast<double>(before->sramBytes);
    }

    /// Those that find anything to change. They need no samples.
    ModelCures curesOfNorms() const {
        ModelCures cures{IntegerNorms, RotateStreams};
        const auto prepared = catchRejection(
            [&] { return compileWith(cures, StepCache::Purpose::Trial, m_job.withoutProgress(), Phase::Cure); });
        std::erase_if(cures, [&](ModelCure cure) {
            const Step* step = prepared ? (*prepared)->step(nameOf(cure)) : nullptr;
            return !step || step->log.rewrites == 0;
        });
        return cures;
    }

    CompilationPtr compileWith(const ModelCures& cures, StepCache::Purpose purpose, const Job& job,
                               Phase lastPhase = Phase::Program) const {
        CureChoice choice = m_choice;
        choice.cures = cures;
        return compile(m_module, m_plain->recipe, m_cache, job,
                       {.purpose = purpose,
                        .lastPhase = lastPhase,
                        .calibrationStamp = m_plain->calibrationStamp,
                        .cureChoice = shared(choice)});
    }

    /// Takes these cures if they gain that much on the best so far, and something on none. Null if they do not compile.
    CompilationPtr attempt(const ModelCures& cures, double leastGainDb) {
        const Job job{m_job.wantsToStop, [this](const std::string& activity, double fraction) {
                          m_job.report(fmt::format("{}, trial {}: {}", kCuringActivity, m_trials, lowercase(activity)),
                                       fraction);
                      }};
        // Each trial has its own copy of the weights.
        if (m_trials++ > 0) m_cache.forgetTrials();
        const auto trial = catchRejection([&] { return compileWith(cures, StepCache::Purpose::Trial, job); });
        if (!trial) return nullptr;
        if (placementOf((*trial)->partitioning()).cpuOps > placementOf(m_plain->partitioning()).cpuOps) return *trial;
        const double decibels = catchRejection([&] { return m_jury.decibelsOf(**trial, job); }).value_or(-kExactDb);
        if (decibels >= m_choice.curedDb + leastGainDb && decibels >= m_choice.plainDb + kLeastGainDb) {
            m_best = *trial;
            m_choice.cures = cures;
            m_choice.curedDb = decibels;
        }
        return *trial;
    }

    const Module& m_module;
    StepCache& m_cache;
    const Job& m_job;
    CompilationPtr m_plain;
    Jury m_jury;
    /// Held so that the cache keeps its steps.
    CompilationPtr m_best;
    CureChoice m_choice;
    int m_trials = 0;
};

std::string costSentence(const CureChoice& choice) {
    if (choice.timeFactor == 0) return {};
    const auto change = [](double factor) {
        const double points = std::round(100 * (factor - 1));
        return points == 0 ? "as much" : fmt::format("{}% {}", std::fabs(points), points > 0 ? "more" : "less");
    };
    return fmt::format(" By estimate it takes {} time, and {} SRAM.", change(choice.timeFactor),
                       change(choice.sramFactor));
}

bool hasScalesFromSamples(const Compilation& compilation) {
    return compilation.result().statistics && !compilation.result().statistics->isPartial;
}

} // namespace

bool isCurable(const Compilation& compilation) { return hasScalesFromSamples(compilation) && !compilation.cureChoice; }

bool curesByDefault(const Compilation& compilation) {
    const Recipe& recipe = compilation.recipe;
    return recipe.cures.empty() && hasScalesFromSamples(compilation) &&
           (!compilation.calibration.empty() || recipe.calibratesOnExample);
}

std::vector<std::string> cureStepsOf(const Compilation& compilation) {
    std::vector<std::string> names;
    for (const ModelCure cure : compilation.cures)
        if (!compilation.step(nameOf(cure))->skipped) names.push_back(nameOf(cure));
    return names;
}

std::string cureSentence(const Compilation& compilation) {
    if (!compilation.step(StepKind::Annotate)) return {};
    const std::vector<std::string> steps = cureStepsOf(compilation);
    const CureChoicePtr& choice = compilation.cureChoice;
    if (!choice) return steps.empty() ? "none. The model is quantized as in ExecuTorch." : join(steps, ", ") + ".";

    const std::string samples = counted(choice->judgedOn, choice->heldOut.empty() ? "sample" : "held-out sample");
    if (choice->cures.empty())
        return fmt::format("auto, which kept none. No cure raised the {} on {}.", decibels(choice->plainDb), samples);
    if (steps.size() < choice->cures.size())
        return fmt::format("auto, less the skipped steps: {}.", steps.empty() ? "none" : join(steps, ", "));
    return fmt::format("auto, which chose {}. On {}, {} became {}.{}", join(steps, ", "), samples,
                       decibels(choice->plainDb), decibels(choice->curedDb), costSentence(*choice));
}

Recipe recipeToCure(Recipe recipe) {
    std::erase_if(recipe.skippedPasses, [](const std::string& pass) { return modelCureNamed(pass).has_value(); });
    std::erase_if(recipe.remedies, keepsScales);
    for (const OptionDef& option : findTarget(recipe.target).options)
        if (option.keepsResult) recipe.options.erase(option.key);
    return {.target = recipe.target,
            .calibration = recipe.calibration,
            .options = recipe.options,
            .skippedPasses = recipe.skippedPasses,
            .remedies = recipe.remedies,
            .shapes = recipe.shapes,
            .cures = {kAutoCure},
            .images = recipe.images,
            .calibratesOnExample = recipe.calibratesOnExample,
            .holdsOut = recipe.holdsOut,
            .method = recipe.method,
            .startAt = recipe.startAt,
            .stopAt = recipe.stopAt,
            .isSequence = recipe.isSequence,
            .feedback = recipe.feedback,
            .audio = recipe.audio};
}

CureChoicePtr chooseCures(const Module& module, const Recipe& recipe, size_t calibrationStamp, StepCache& cache,
                          const Job& job) {
    const CompilationPtr plain = compile(module, recipe, cache, job, {.calibrationStamp = calibrationStamp});
    if (!hasScalesFromSamples(*plain)) return nullptr;
    job.report(std::string(kCuringActivity), -1);
    return shared(CureSearch(module, plain, cache, job).run());
}

} // namespace dg
