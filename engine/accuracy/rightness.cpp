#include "engine/accuracy/rightness.h"

#include "engine/accuracy/first_loss.h"
#include "engine/accuracy/trace.h"
#include "engine/kernels/special_values.h"
#include "engine/simulate/carried_state.h"
#include "engine/support/text.h"

namespace dg {
namespace {

using enum Answer::Status;

/// Below the first, the error is a quarter of the signal. Between the two, whether it will do depends on the task.
constexpr double kLostDb = 12, kRightDb = 20;
constexpr double kLeastEqualShare = 0.9;
constexpr size_t kUsualSamples = 16, kMostSamples = 256, kSamplesToTrace = 2, kRepeatedCalls = 3;
constexpr int64_t kFewestForTopOne = 32;

/// What one output shows.
struct Judgement {
    Answer::Status status;
    std::string text;
    std::optional<BadPart> part = std::nullopt;
    /// In place of the one that the text suggests.
    std::string figure = {};
};

std::string describe(const Graph& model, const std::string& output, const BadPart& part) {
    const std::string state = part.error.isConstant() ? "has gone constant" : "has " + decibels(part.error.sqnrDb());
    if (part.joined)
        return fmt::format("the part of {} that {} takes from {} {}", output, model.node(part.joined->join).name,
                           model.node(part.joined->source).name, state);
    const std::string positions =
        part.count == 1 ? std::to_string(part.first) : fmt::format("{}:{}", part.first, part.first + part.count);
    const std::string slice =
        fmt::format("[{}{}]", join(Ints(part.axis), "", [](int64_t) { return ":, "; }), positions);
    if (std::ranges::count(model.outputs, part.sliced) > 0) return fmt::format("{}{} {}", output, slice, state);
    return fmt::format("the part of {} that is {}{} {}", output, model.producer(part.sliced).name, slice, state);
}

Judgement againstGate(const Graph& model, const std::string& name, const OutputError& error, double leastDb) {
    const double sqnrDb = error.sums().sqnrDb();
    if (sqnrDb < leastDb) return {No, fmt::format("{} has {:.2f} dB, but --min-sqnr is {:g}", name, sqnrDb, leastDb)};
    if (const auto part = error.lostPart(leastDb))
        return {No, fmt::format("{}, but --min-sqnr is {:g}", describe(model, name, *part), leastDb), part};
    return {Yes, fmt::format("{} has {}, and --min-sqnr is {:g}", name, decibels(sqnrDb), leastDb)};
}

Judgement againstGate(const TopOneLoss& topOne, double mostPoints) {
    const TopOneDrop drop = topOne.drop();
    const std::string points = fmt::format("{:.1f} points", std::fabs(drop.points));
    const char* change = drop.points < 0 ? "rises by" : (drop.isLabelled ? "falls by" : "falls by an estimated");
    Judgement judgement{drop.points > mostPoints ? No : Yes};
    judgement.text = fmt::format("top-1 accuracy {} {}, {} --max-top1-drop is {:g}", change, points,
                                 judgement.status == No ? "but" : "and", mostPoints);
    judgement.figure = (drop.points < 0 ? "+" : "−") + points;
    if (topOne.samples() >= kFewestForTopOne || (judgement.status == No && topOne.isLost())) return judgement;
    judgement.status = Unknown;
    judgement.text += fmt::format("; it takes at least {} samples to tell", kFewestForTopOne);
    return judgement;
}

/// The least noise reorders near ties, so a sorted output may differ everywhere and be as good.
bool followsSort(const Graph& model, Value output) {
    return std::ranges::any_of(std::span(model.nodes).first(output.node + 1), [](const Node& node) {
        return node.shortOpName() == "topk" || node.shortOpName().ends_with("sort");
    });
}

Judgement ofIntegers(const std::string& name, const OutputError& error) {
    const double share = error.equalShare(), count = static_cast<double>(std::max<int64_t>(error.elements(), 1));
    const double margin = 2 * std::sqrt(kLeastEqualShare * (1 - kLeastEqualShare) / count);
    const bool isLost = share + margin < kLeastEqualShare && (1 - share) * count > 1.5;
    const std::string text = fmt::format("{} of {} equals the float model's", percent(share), name);
    if (isLost) return {No, text};
    return {share >= kLeastEqualShare ? Yes : Unknown, text};
}

Judgement ofClasses(const TopOneLoss& topOne) {
    const double changed = static_cast<double>(topOne.changedPicks()) / static_cast<double>(topOne.samples());
    const std::string text =
        fmt::format("top-1 agreement with the float model is {}, an estimated loss of {:.1f} points",
                    percent(1 - changed), topOne.drop().estimated);
    if (topOne.isLost() && topOne.changedPicks() < 2)
        return {No, fmt::format("the class scores have {}", decibels(topOne.centredSqnrDb()))};
    if (topOne.isLost()) return {No, text};
    return topOne.isKept() ? Judgement{Yes, text} : Judgement{Unknown, text + ", which more samples must confirm"};
}

Judgement ofOutput(const Graph& model, size_t index, const OutputError& error, const AccuracyGoal& goal) {
    const std::string name = fmt::format("output_{}", index);
    const Value output = model.outputs[index];
    if (goal.maxTop1Drop && index == 0 && !error.hasGoneConstant()) {
        const Judgement picks = againstGate(error.topOne(), *goal.maxTop1Drop);
        if (!goal.minSqnrDb) return picks;
        const Judgement noise = againstGate(model, name, error, *goal.minSqnrDb);
        return noise.status == No ? noise : picks;
    }
    if (goal.minSqnrDb) return againstGate(model, name, error, *goal.minSqnrDb);
    if (!isFloat(model.type(output).dtype)) {
        Judgement judgement = ofIntegers(name, error);
        if (judgement.status == No && followsSort(model, output)) judgement.status = Unknown;
        return judgement;
    }
    const double sqnrDb = error.sums().sqnrDb();
    if (sqnrDb <= -kExactDb && error.sums().signal > 0)
        return {No, name + " differs from the float model's in its infinities"};
    if (error.hasGoneConstant()) return {No, name + " has gone constant"};
    if (error.topOne().isLost()) return ofClasses(error.topOne());
    if (const auto part = error.lostPart(std::nullopt)) return {No, describe(model, name, *part), part};
    if (error.topOne().isClassifier()) return ofClasses(error.topOne());

    const std::string text =
        sqnrDb >= kExactDb ? name + " equals the float model's" : fmt::format("{} has {}", name, decibels(sqnrDb));
    if (sqnrDb < kLostDb) return {No, text};
    return sqnrDb >= kRightDb ? Judgement{Yes, text}
                              : Judgement{Unknown, text + ", which is noisy; --min-sqnr says what your task needs"};
}

std::string figureOf(const Graph& model, size_t index, const OutputError& error, const Judgement& judgement) {
    if (!judgement.figure.empty()) return judgement.figure;
    if (judgement.part) return "Part of it is lost";
    if (!isFloat(model.type(model.outputs[index]).dtype)) return percent(error.equalShare()) + " equal";
    const TopOneLoss& topOne = error.topOne();
    if (judgement.text.starts_with("top-1"))
        return percent(1 - static_cast<double>(topOne.changedPicks()) / static_cast<double>(topOne.samples())) +
               " agree";
    return error.sums().sqnrDb() >= kExactDb ? "Equal to float" : decibels(error.sums().sqnrDb());
}

/// The output with the worst judgement.
std::pair<size_t, Judgement> worstJudgement(const Graph& model, const std::vector<OutputError>& outputs,
                                            const AccuracyGoal& goal) {
    std::pair<size_t, Judgement> worst{0, {Yes, "the model has no output"}};
    const auto rank = [&](size_t index, const Judgement& judgement) {
        const bool isGated = goal.maxTop1Drop && index == 0;
        return std::tuple(judgement.status != No, judgement.status == Yes, !isGated, outputs[index].sums().sqnrDb());
    };
    for (size_t i = 0; i < outputs.size(); ++i)
        if (Judgement judgement = ofOutput(model, i, outputs[i], goal);
            i == 0 || rank(i, judgement) < rank(worst.first, worst.second))
            worst = {i, std::move(judgement)};
    return worst;
}

Answer blaming(const Graph& model, const std::string& text, const Culprit& culprit) {
    if (culprit.origin < 0) return {No, text};
    return {No, text + " " + culprit.sentence, model.origin(culprit.origin).name, culprit.origin};
}

/// One that was held out counts too: the cures were chosen by it.
bool isCalibrationSample(const Compilation& compilation, const Tensors& inputs) {
    const auto& statistics = compilation.result().statistics;
    if (!statistics) return false;
    const size_t fingerprint = fingerprintOf(inputs);
    return statistics->fingerprints.contains(fingerprint) ||
           (compilation.cureChoice && compilation.cureChoice->heldOut.contains(fingerprint));
}

Rightness checkOn(const Compilation& compilation, DataSet samples, const AccuracyGoal& goal, const Job& job) {
    const bool isStateful = hasState(*compilation.model->graph);
    if (!goal.maxTop1Drop) samples.labels.reset();
    samples.spread = !isStateful && !samples.labels;
    SampleStream stream(*compilation.model, samples);
    const bool usesLabels = foldersAreClasses(stream, *compilation.model->graph);
    RightnessCheck check(compilation, goal);
    const RunnableStep inFloat(compilation.steps.front()->state), program(compilation.result());
    CarriedState floatState(*inFloat.state.graph), programState(*program.state.graph);
    const auto outputsOf = [&](const RunnableStep& step, CarriedState& state, const Sample& sample) {
        Tensors outputs;
        for (const EncodedTensor& output :
             encodedOutputs(step.state, state.run(step.executable, encodedInputs(step.state, sample.inputs), job)))
            outputs.push_back(output.real());
        return outputs;
    };
    std::vector<Sample> given;
    while (!check.isSettled()) {
        job.report("Checking the result", goal.isSet() ? stream.progress() : -1);
        std::vector<Sample> few = stream.nextFew(*compilation.upTo(Phase::Prepare).state.graph);
        // A lone sample is given again, since only a later call reads what the first has stored.
        if (isStateful && given.size() == 1 && few.empty()) few.assign(kRepeatedCalls, given.front());
        if (few.empty()) break;
        if (given.size() < 2) given.insert(given.end(), few.begin(), few.end());
        std::vector<std::pair<Tensors, Tensors>> results(few.size());
        forEachCall(isStateful, std::ssize(few), [&](int64_t i) {
            results[i] = within(few[i].name, [&] {
                return std::pair(outputsOf(inFloat, floatState, few[i]), outputsOf(program, programState, few[i]));
            });
        });
        // Sample by sample, so that the answer does not depend on the number of threads.
        for (size_t i = 0; i < few.size() && !check.isSettled(); ++i)
            within(few[i].name, [&] {
                check.add(few[i].inputs, results[i].first, results[i].second, usesLabels ? few[i].labels : Ints());
            });
    }
    if (given.empty()) reject("there are too few samples to hold any out");
    return check.withFigures(job);
}

void requireScoresFor(const AccuracyGoal& goal, const Graph& model) {
    if (goal.maxTop1Drop && (model.outputs.empty() || !OutputError(model, model.outputs.front()).hasScores()))
        rejectUsage("--max-top1-drop is for a model whose first output is a row of class scores. Give --min-sqnr");
}

} // namespace

RightnessCheck::RightnessCheck(const Compilation& compilation, const AccuracyGoal& goal)
    : m_compilation(compilation), m_goal(goal) {
    const Graph& model = *compilation.model->graph;
    requireRunnable(model);
    requireScoresFor(goal, model);
    for (const Value output : model.outputs) m_all.outputs.emplace_back(model, output);
    m_unseen = m_all;
}

void RightnessCheck::add(const Tensors& inputs, const Tensors& inFloat, const Tensors& inProgram, const Ints& labels) {
    const bool isUnseen = !isCalibrationSample(m_compilation, inputs);
    const auto addTo = [&](Evidence& evidence) {
        ++evidence.samples;
        for (size_t i = 0; i < inFloat.size(); ++i)
            evidence.outputs[i].add(inFloat[i], inProgram[i], i == 0 ? labels : Ints());
    };
    addTo(m_all);
    if (isUnseen) addTo(m_unseen);
    if (m_firstSamples.size() < kSamplesToTrace) m_firstSamples.push_back(inputs);
    for (size_t i = 0; i < inFloat.size() && !m_nan; ++i) {
        m_floatGivesNan = holdsNan(inFloat[i]);
        if (m_floatGivesNan || holdsNan(inProgram[i])) m_nan = {inputs, i};
    }
}

bool RightnessCheck::isSettled() const {
    if (m_nan || m_goal.isSet()) return m_nan.has_value();
    // A set may hold the calibration samples among others.
    const Evidence& evidence = m_unseen.samples > 0 ? m_unseen : m_all;
    const auto isClear = [&](const OutputError& output) {
        return output.topOne().isClassifier() ? output.topOne().isSettled() : evidence.samples >= kUsualSamples;
    };
    const bool mayMeetUnseen = m_unseen.samples == 0 && !m_compilation.recipe.evaluation.empty();
    return m_all.samples >= kMostSamples ||
           (!mayMeetUnseen && evidence.samples > 0 && std::ranges::all_of(evidence.outputs, isClear));
}

Answer RightnessCheck::nanAnswer(const Job& job) const {
    const Graph& model = *m_compilation.model->graph;
    const auto& [inputs, index] = *m_nan;
    Answer answer = blaming(model, fmt::format("output_{} holds NaN.", index),
                            firstNan(m_compilation, model.outputs[index], inputs, job));
    // Noise may lie outside what the model is defined for.
    if (m_floatGivesNan && m_compilation.model->exampleInputs.empty() && inputs == defaultInputs(*m_compilation.model))
        answer = {Unknown, "The float model gives NaN for noise. Give it samples."};
    return answer;
}

Answer RightnessCheck::answer(const Job& job) const {
    const Graph& model = *m_compilation.model->graph;
    if (m_nan) return nanAnswer(job);
    const bool hasUnseen = m_unseen.samples > 0;
    const auto answerFrom = [&](const Evidence& evidence, size_t index, const Judgement& judgement) {
        const std::string samples = counted(evidence.samples, hasUnseen ? "sample" : "calibration sample");
        Answer answer{judgement.status, fmt::format("On {}, {}.", samples, judgement.text)};
        if (answer.isNo())
            answer = blaming(model, answer.message,
                             firstBadLayer(m_compilation, model.outputs[index], judgement.part, m_firstSamples, job));
        if (index < evidence.outputs.size()) answer.figure = figureOf(model, index, evidence.outputs[index], judgement);
        answer.samples = samples;
        return answer;
    };
    for (const Evidence* evidence : {&m_all, &m_unseen}) {
        if (evidence->samples == 0) continue;
        if (const auto [index, judgement] = worstJudgement(model, evidence->outputs, m_goal); judgement.status == No)
            return answerFrom(*evidence, index, judgement);
    }
    const Evidence& evidence = hasUnseen ? m_unseen : m_all;
    const auto [index, judgement] = worstJudgement(model, evidence.outputs, m_goal);
    Answer answer = answerFrom(evidence, index, judgement);
    if (hasUnseen) return answer;
    answer.status = Unknown;
    answer.message += " Only other samples can show that it is right: give evaluation samples.";
    return answer;
}

Rightness RightnessCheck::withFigures(const Job& job) const {
    const Evidence& evidence = m_unseen.samples > 0 ? m_unseen : m_all;
    Rightness found{answer(job), evidence.samples, m_nan ? -kExactDb : kExactDb};
    for (const OutputError& output : evidence.outputs) {
        const std::optional<BadPart> part = output.lostPart(m_goal.minSqnrDb);
        found.sqnrDb = std::min({found.sqnrDb, output.sums().sqnrDb(), part ? part->error.sqnrDb() : kExactDb});
    }
    if (m_goal.maxTop1Drop) found.topOne = evidence.outputs.front().topOne().drop();
    return found;
}

DataSet evaluationSetOf(const Compilation& compilation) {
    const Recipe& recipe = compilation.recipe;
    if (!recipe.evaluation.empty()) return {recipe.evaluation, recipe.labels, recipe.images};
    return {.path = compilation.calibration,
            .labels = recipe.labels,
            .images = recipe.images,
            .part = recipe.holdsOut ? SamplePart::HeldOut : SamplePart::All};
}

bool foldersAreClasses(const SampleStream& stream, const Graph& model) {
    return stream.classes().empty() ||
           (!model.outputs.empty() && std::ssize(stream.classes()) == classCountOf(model.type(model.outputs.front())));
}

Rightness measureRightness(const Compilation& compilation, const AccuracyGoal& goal, const Job& job) {
    return checkOn(compilation, evaluationSetOf(compilation), goal, job);
}

Answer checkRightness(const Compilation& compilation, const AccuracyGoal& goal, const Job& job) {
    requireScoresFor(goal, *compilation.model->graph);
    const auto tryOn = [&](const DataSet& samples) {
        return catchRejection([&] { return checkOn(compilation, samples, goal, job).answer; });
    };
    const auto answer = tryOn(evaluationSetOf(compilation));
    if (answer) return *answer;
    // Evaluation samples that cannot be read must not let a wrong program through.
    const DataSet calibration{.path = compilation.calibration, .images = compilation.recipe.images};
    if (!compilation.recipe.evaluation.empty())
        if (const auto other = tryOn(calibration); other && other->isNo()) return *other;
    return {Unknown, fmt::format("It could not be checked: {}.", answer.error().what())};
}

} // namespace dg
