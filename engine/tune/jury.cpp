#include "engine/tune/jury.h"

#include "engine/accuracy/trace.h"
#include "engine/simulate/carried_state.h"

namespace dg {
namespace {

/// One sample in four is held out, up to a limit, if that leaves at least two.
constexpr size_t kHoldOutEvery = 4, kFewestSamples = 2 * kHoldOutEvery;
constexpr int64_t kMostJudgedBytes = 256 << 20;

} // namespace

Jury::Jury(const Compilation& plain, const JurySettings& settings, const Job& job)
    : m_model(plain.model->graph), m_settings(settings), m_isStateful(hasState(*m_model)),
      m_runsInTurn(m_isStateful || hasLargeTensors(*plain.upTo(Phase::Prepare).state.graph)) {
    SampleSource source = plain.calibrationSamples();
    source.decoded = m_choice.decoded = {m_decoded};
    SampleStream stream = source.open(/*spread=*/!m_isStateful);
    std::vector<Tensors> first, others;
    size_t count = 0;
    for (auto few = stream.nextFew(*m_model); !few.empty() && !isFull(); few = stream.nextFew(*m_model)) {
        job.checkCancelled();
        for (const Sample& sample : few) {
            if (first.size() < kFewestSamples) first.push_back(sample.inputs);
            const bool isItsTurn = ++count % kHoldOutEvery == 0 || m_isStateful;
            if (isItsTurn && !isFull()) m_inputs.push_back(sample.inputs);
            else if (others.size() < settings.leastSamples) others.push_back(sample.inputs);
        }
    }
    if (m_isStateful) {
        m_choice.caveat = "The model has state, so no sample could be held out: the cures were judged on those "
                          "that they came from.";
    } else if (count < kFewestSamples || !holdOut(first)) {
        m_inputs = first;
        m_choice.caveat =
            fmt::format("Too few samples to hold some out: the cures were judged on the {} that they came from, and "
                        "no weights were fitted. Give at least {} different ones, and better 100.",
                        first.size(), kFewestSamples);
    } else {
        for (const Tensors& inputs : others)
            if (m_inputs.size() < settings.leastSamples && !isFull()) m_inputs.push_back(inputs);
    }
    m_choice.judgedOn = m_inputs.size();
    m_expected = outputsOf(plain.steps.front()->state, job);
}

double Jury::decibelsOf(const Compilation& compilation, const Job& job) const {
    const std::vector<Tensors> found = outputsOf(compilation.result(), job);
    double worst = kExactDb;
    for (size_t index = 0; index < m_model->outputs.size(); ++index) {
        OutputError error(*m_model, m_model->outputs[index]);
        for (size_t i = 0; i < found.size(); ++i) error.add(m_expected[i][index], found[i][index]);
        const bool isCentred = m_settings.centresScores && error.topOne().isClassifier();
        worst = std::min(worst, isCentred ? error.topOne().centredSqnrDb() : error.sums().sqnrDb());
        const auto part = error.lostPart(kExactDb);
        if (part && !isMoment(*part)) worst = std::min(worst, part->error.sqnrDb());
    }
    return worst;
}

/// A few positions in time or space, whose errors vary too much to compare programs by.
bool Jury::isMoment(const BadPart& part) const {
    constexpr int64_t kMostChannels = 256;
    return !part.joined && m_model->type(part.sliced).shape[part.axis] > kMostChannels;
}

bool Jury::isFull() const {
    int64_t bytes = 0;
    for (const NodeId input : m_model->inputs) bytes += m_model->node(input).type().byteCount();
    for (const Value output : m_model->outputs)
        bytes += isKnown(m_model->type(output).shape) ? 2 * m_model->type(output).byteCount() : 0;
    return m_inputs.size() == m_settings.mostSamples ||
           (m_inputs.size() > 1 && std::ssize(m_inputs) * bytes > kMostJudgedBytes);
}

/// False if the samples are copies, so that too few would be left.
bool Jury::holdOut(const std::vector<Tensors>& first) {
    std::set<size_t> heldOut;
    for (const Tensors& inputs : m_inputs) heldOut.insert(fingerprintOf(inputs));
    const auto isLeft = [&](const Tensors& inputs) { return !heldOut.contains(fingerprintOf(inputs)); };
    if (std::ranges::count_if(first, isLeft) < std::ssize(first) / 2) return false;
    m_choice.heldOut = std::move(heldOut);
    return true;
}

std::vector<Tensors> Jury::outputsOf(const State& state, const Job& job) const {
    const Executable executable(*state.graph);
    CarriedState carried(*state.graph);
    std::vector<Tensors> outputs(m_inputs.size());
    forEachCall(m_runsInTurn, std::ssize(m_inputs), [&](int64_t i) {
        const Tensors results = carried.run(executable, encodedInputs(state, m_inputs[i]), job);
        for (const EncodedTensor& output : encodedOutputs(state, results)) outputs[i].push_back(output.real());
    });
    return outputs;
}

} // namespace dg
