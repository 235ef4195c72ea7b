#include "engine/accuracy/output_error.h"

#include <algorithm>

namespace dg {
namespace {

/// Fewer values than this may be quiet by chance.
constexpr int64_t kFewestValues = 8, kManyValues = 32;
/// A longer axis runs over time or space, where single samples have quiet stretches.
constexpr int64_t kMostChannels = 256, kSamplesForPositions = 4, kLongestAxis = 1 << 16;
/// A part is lost if it is below the first figure, and worse than the whole output by the second.
constexpr double kLostPartDb = 20, kPartGapDb = 12;
constexpr double kLostSliceDb = 10, kSliceGapDb = 15, kShortSliceGapDb = 20;

} // namespace

void PartError::add(float expected, float found) {
    if (!std::isfinite(expected) || !std::isfinite(found)) return;
    ++count;
    nonZero += expected != 0 ? 1 : 0;
    signal += double{expected} * expected;
    noise += (double{expected} - found) * (double{expected} - found);
    lowestExpected = std::min(lowestExpected, expected);
    highestExpected = std::max(highestExpected, expected);
    lowestFound = std::min(lowestFound, found);
    highestFound = std::max(highestFound, found);
}

OutputError::OutputError(const Graph& model, Value output)
    : m_parts(std::make_shared<const OutputParts>(partsOf(model, output))),
      m_topOne(classCountOf(model.type(unflattened(model, output))) > 0 ? classCountOf(model.type(output)) : 0),
      m_joined(m_parts->parts.size()) {
    addAxesOf(model, output);
    if (const Value source = unflattened(model, output); source != output) addAxesOf(model, source);
}

void OutputError::addAxesOf(const Graph& model, Value sliced) {
    const Type& type = model.type(sliced);
    // Among very many classes, some are quiet in any few samples.
    if (!isFloat(type.dtype) || classCountOf(type) > kMostChannels) return;
    const Ints strides = contiguousStrides(type.shape);
    for (int64_t axis = 0; axis < type.rank(); ++axis)
        if (const int64_t size = type.shape[axis]; size > 1 && size <= kLongestAxis)
            m_axes.push_back({sliced, axis, strides[axis], std::vector<PartError>(size)});
}

void OutputError::add(const Tensor& inFloat, const Tensor& inProgram, const Ints& labels) {
    ++m_samples;
    m_sums.merge(ErrorSums::ofOutput(inFloat, inProgram));
    m_topOne.add(inFloat, inProgram, labels);
    const Tensor expectedTensor = inFloat.to(DType::F32), foundTensor = inProgram.to(DType::F32);
    const auto expected = expectedTensor.values<float>(), found = foundTensor.values<float>();
    if (m_samples == 1) {
        m_firstExpected = expectedTensor;
        m_firstFound = foundTensor;
    }
    m_expectedChange = std::max(m_expectedChange, ErrorSums(m_firstExpected, expectedTensor).largestError);
    m_foundChange = std::max(m_foundChange, ErrorSums(m_firstFound, foundTensor).largestError);
    for (size_t i = 0; i < expected.size(); ++i) {
        m_whole.add(expected[i], found[i]);
        m_equal += expected[i] == found[i] ? 1 : 0;
        if (!m_joined.empty()) m_joined[m_parts->partAt[i]].add(expected[i], found[i]);
    }
    for (Axis& axis : m_axes)
        for (size_t i = 0; i < expected.size();)
            for (PartError& slice : axis.slices)
                for (const size_t end = i + axis.stride; i < end; ++i) slice.add(expected[i], found[i]);
}

double OutputError::equalShare() const {
    return m_whole.count == 0 ? 1 : static_cast<double>(m_equal) / static_cast<double>(m_whole.count);
}

bool OutputError::holdsProbabilities() const {
    return m_whole.lowestExpected >= 0 && m_whole.highestExpected <= 1 && m_whole.highestExpected > 0.25F;
}

/// An unlikely class among probabilities, or a channel that a ReLU has all but shut.
bool OutputError::isNegligible(const PartError& part) const {
    const bool barelyVaries = part.highestExpected - part.lowestExpected < 0.05F;
    const bool isNearItsValue = part.noise < 0.05 * 0.05 * static_cast<double>(part.count);
    return (holdsProbabilities() && barelyVaries && isNearItsValue) || part.nonZero < kFewestValues ||
           part.nonZero * 4 < part.count;
}

bool OutputError::hasGoneConstant(const PartError& part) const {
    const float magnitude = std::max(std::fabs(part.lowestExpected), std::fabs(part.highestExpected));
    const float leastVariation = &part == &m_whole ? 1e-3F : 0.25F;
    return part.isConstant() && part.highestExpected - part.lowestExpected > leastVariation * magnitude &&
           !isNegligible(part);
}

bool OutputError::ignoresItsInput() const {
    const double magnitude = std::max(std::fabs(m_whole.lowestExpected), std::fabs(m_whole.highestExpected));
    const double leastChange = holdsProbabilities() ? 0.05 : 0.02 * magnitude;
    return m_samples >= kSamplesForPositions && m_foundChange == 0 && m_expectedChange > leastChange;
}

bool OutputError::hasGoneConstant() const { return hasGoneConstant(m_whole) || ignoresItsInput(); }

bool OutputError::isLostSlice(const PartError& slice, const Axis& axis) const {
    if (isNegligible(slice) || (std::ssize(axis.slices) > kMostChannels && m_samples < kSamplesForPositions))
        return false;
    const double gap = slice.count >= kManyValues ? kSliceGapDb : kShortSliceGapDb;
    return hasGoneConstant(slice) || slice.sqnrDb() < std::min(kLostSliceDb, m_whole.sqnrDb() - gap);
}

std::optional<BadPart> OutputError::lostPart(std::optional<double> leastDb) const {
    std::optional<BadPart> worst;
    const auto consider = [&](const BadPart& part) {
        const double sqnrDb = part.error.sqnrDb();
        if (sqnrDb < leastDb.value_or(kExactDb) && (!worst || sqnrDb < worst->error.sqnrDb())) worst = part;
    };
    for (size_t i = 0; i < m_joined.size(); ++i) {
        const PartError& part = m_joined[i];
        const bool isLost =
            hasGoneConstant(part) || part.sqnrDb() < std::min(kLostPartDb, m_whole.sqnrDb() - kPartGapDb);
        if ((isLost || leastDb) && !isNegligible(part)) consider({part, m_parts->parts[i]});
    }
    if (worst) return worst;

    for (const Axis& axis : m_axes) {
        const std::vector<PartError>& slices = axis.slices;
        const auto isLost = [&](const PartError& slice) { return isLostSlice(slice, axis); };
        for (auto run = slices.begin(); (run = std::find_if(run, slices.end(), isLost)) != slices.end();) {
            const auto end = std::find_if_not(run, slices.end(), isLost);
            consider({std::ranges::min(std::span(run, end), {}, &PartError::sqnrDb), std::nullopt, axis.sliced,
                      axis.index, run - slices.begin(), end - run});
            run = end;
        }
    }
    return worst;
}

} // namespace dg
