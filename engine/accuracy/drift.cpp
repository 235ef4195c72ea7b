#include "engine/accuracy/drift.h"

namespace dg {
namespace {

void mergeOutputs(std::vector<ErrorSums>& sums, const std::vector<ErrorSums>& more) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i].merge(more[i]);
}

} // namespace

void Drift::add(const std::vector<ErrorSums>& call) {
    constexpr size_t kMostPoints = 512;
    if (m_calls == kMostPoints * m_callsPerPoint) {
        for (size_t i = 0; i < kMostPoints / 2; ++i) {
            mergeOutputs(m_points[2 * i], m_points[2 * i + 1]);
            m_points[i] = m_points[2 * i];
        }
        m_points.resize(kMostPoints / 2);
        m_callsPerPoint *= 2;
    }
    if (m_calls++ % m_callsPerPoint == 0) m_points.push_back(call);
    else mergeOutputs(m_points.back(), call);
}

Floats Drift::decibels() const {
    Floats worst(m_points.size(), kExactDb);
    for (size_t i = 0; i < worst.size(); ++i)
        for (const ErrorSums& output : m_points[i]) worst[i] = std::min(worst[i], output.sqnrDb());
    return worst;
}

} // namespace dg
