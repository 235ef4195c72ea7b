#include "engine/accuracy/top_one_loss.h"

#include "engine/accuracy/error_sums.h"
#include "engine/support/error.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dg {
namespace {

using Row = std::span<const double>;

/// The estimate runs about two points above the loss that labels show, so this is a true loss of about five.
constexpr double kLargestLoss = 0.065;
/// For the mean of the loss and the shift, which decides while the loss alone is within its error of the limit.
constexpr double kLargestBlend = 0.13, kHarmlessShift = 0.1;
/// Of one sample's loss, near the limit.
constexpr double kUsualDeviation = 0.2;
constexpr int64_t kFewestSamples = 8, kSamplesToSettle = 32;
constexpr double kNoiseDb = 3, kHarmlessDb = 18, kClearDb = 30;

double sumOf(Row row) { return std::reduce(row.begin(), row.end()); }

bool holdsProbabilities(Row row) { return std::ranges::min(row) >= 0 && std::fabs(sumOf(row) - 1) < 0.01; }

std::vector<double> softmax(Row row) {
    std::vector<double> shares(row.size());
    const double top = std::ranges::max(row);
    std::ranges::transform(row, shares.begin(), [=](double score) { return std::exp(score - top); });
    const double sum = sumOf(shares);
    for (double& share : shares) share /= sum;
    return shares;
}

} // namespace

int64_t classCountOf(const Type& scores) {
    if (scores.rank() == 0 || !isFloat(scores.dtype) || !isKnown(scores.shape)) return 0;
    const int64_t classes = scores.count() / std::max<int64_t>(scores.rank() == 1 ? 1 : scores.size(0), 1);
    return classes > 1 && std::ranges::count(scores.shape, classes) > 0 ? classes : 0;
}

void TopOneLoss::Mean::add(double value) {
    ++count;
    sum += value;
    squares += value * value;
}

double TopOneLoss::Mean::standardError(double leastDeviation) const {
    const auto n = static_cast<double>(count);
    return std::sqrt(std::max(squares / n - mean() * mean(), leastDeviation * leastDeviation) / n);
}

void TopOneLoss::add(const Tensor& inFloat, const Tensor& inProgram, const Ints& labels) {
    const std::vector<double> expected = inFloat.doubles(), found = inProgram.doubles();
    const auto isFinite = [](double value) { return std::isfinite(value); };
    if (m_classes == 0 || !std::ranges::all_of(expected, isFinite) || !std::ranges::all_of(found, isFinite)) return;
    const size_t rows = expected.size() / m_classes;
    for (size_t row = 0; row < rows; ++row)
        addRow(Row(expected).subspan(row * m_classes, m_classes), Row(found).subspan(row * m_classes, m_classes),
               labels.size() == rows ? std::optional(labels[row]) : std::nullopt);
}

void TopOneLoss::addRow(Row inFloat, Row inProgram, std::optional<int64_t> label) {
    if (label >= m_classes) reject("its label is {}, but the model's classes are 0 to {}", *label, m_classes - 1);
    const bool isNormalized = holdsProbabilities(inFloat);
    const std::vector<double> expected = isNormalized ? std::vector(inFloat.begin(), inFloat.end()) : softmax(inFloat),
                              found =
                                  isNormalized ? std::vector(inProgram.begin(), inProgram.end()) : softmax(inProgram);
    const auto own = std::ranges::max_element(inFloat) - inFloat.begin(),
               picked = std::ranges::max_element(inProgram) - inProgram.begin();
    m_changedPicks += own == picked ? 0 : 1;
    m_ties += own != picked && inProgram[own] == inProgram[picked] ? 1 : 0;
    m_picks.insert(own);
    m_loss.add(1 - expected[picked] / expected[own]);
    if (label) m_labelledDrop.add((own == label ? 1 : 0) - (picked == label ? 1 : 0));
    m_confidence.add(expected[own]);
    m_drop.add((1 - expected[picked] / expected[own] + expected[own] - expected[picked]) / 2);

    const double floatMean = sumOf(inFloat) / static_cast<double>(m_classes),
                 programMean = sumOf(inProgram) / static_cast<double>(m_classes);
    double moved = 0;
    for (int64_t i = 0; i < m_classes; ++i) {
        // Codes round the long tail of a softmax to zero, which changes no pick.
        if (!isNormalized || std::max(expected[i], found[i]) > 0.01) moved += std::fabs(expected[i] - found[i]);
        m_signal += std::pow(inFloat[i] - floatMean, 2);
        m_noise += std::pow(inFloat[i] - floatMean - (inProgram[i] - programMean), 2);
    }
    m_shift.add(moved / 2);
}

TopOneDrop TopOneLoss::drop() const {
    if (samples() == 0) return {};
    const bool isLabelled = m_labelledDrop.count == samples();
    const Mean& drop = isLabelled ? m_labelledDrop : m_drop;
    // In this order, 2 of 100 samples are exactly 2 points.
    const double points = 100 * drop.sum / static_cast<double>(drop.count);
    return {points, 100 * drop.standardError(0), isLabelled, 100 * m_drop.mean()};
}

double TopOneLoss::centredSqnrDb() const { return decibelsOf(m_signal, m_noise); }

bool TopOneLoss::isClassifier() const {
    constexpr int64_t kMostMeasures = 16;
    if (samples() == 0) return false;
    const double chance = 1 / static_cast<double>(m_classes);
    return m_confidence.mean() >= chance + (1 - chance) / 4 && (m_classes > kMostMeasures || m_picks.size() > 1);
}

/// Then the picks that change were all but ties, unless the top scores are clipped to one code.
bool TopOneLoss::hasHarmlessNoise() const { return centredSqnrDb() >= kHarmlessDb && m_ties * 20 <= samples(); }

bool TopOneLoss::isLost() const {
    if (samples() == 0 || hasHarmlessNoise()) return false;
    if (isClassifier() && centredSqnrDb() < kNoiseDb) return true;
    if (m_changedPicks < 2) return false;
    const double margin = 2 * m_loss.standardError(kUsualDeviation);
    if (std::fabs(estimate() - kLargestLoss) > margin) return estimate() > kLargestLoss;
    return estimate() > kLargestLoss / 2 && (estimate() + m_shift.mean()) / 2 > kLargestBlend;
}

bool TopOneLoss::isKept() const {
    if (samples() == 0 || isLost()) return false;
    if (hasHarmlessNoise() && centredSqnrDb() >= kClearDb) return true;
    const bool isClearlyBelow =
        estimate() + 2 * m_loss.standardError(0) < kLargestLoss && samples() >= kSamplesToSettle;
    return samples() >= kFewestSamples && estimate() < kLargestLoss &&
           (isClearlyBelow || m_shift.mean() < kHarmlessShift);
}

bool TopOneLoss::isSettled() const {
    if (samples() < kFewestSamples) return false;
    const double error = m_loss.standardError(kUsualDeviation);
    if (estimate() - 4 * error > kLargestLoss || (isKept() && centredSqnrDb() >= kClearDb)) return true;
    const bool barelyMoves = m_shift.mean() + 2 * m_shift.standardError(0) < kHarmlessShift;
    return samples() >= kSamplesToSettle && isKept() && (barelyMoves || estimate() + 3 * error < kLargestLoss);
}

} // namespace dg
