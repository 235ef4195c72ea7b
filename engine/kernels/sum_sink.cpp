#include "engine/kernels/sum_sink.h"

#include "engine/kernels/vectorized.h"

namespace dg::kernels {
namespace {

DG_VECTORIZED void subtractMultiples(std::span<const int32_t> values, int32_t factor, int32_t* __restrict from) {
    for (size_t i = 0; i < values.size(); ++i) from[i] -= factor * values[i];
}

} // namespace

std::vector<int32_t> startsOf(const Tensor& bias, int64_t zeroPoint, const Tensor& weightSums) {
    const auto sums = weightSums.values<int32_t>();
    std::vector<int32_t> starts(sums.size() + tiles::kSlack);
    if (bias) {
        const Tensor narrow = bias.to(DType::I32);
        const auto given = narrow.values<int32_t>();
        if (given.size() == 1) std::ranges::fill(starts, given.front());
        else std::ranges::copy(given, starts.begin());
    }
    subtractMultiples(sums, static_cast<int32_t>(zeroPoint), starts.data());
    return starts;
}

Summed::Summed(Type given, std::optional<Rescaling> how) : type(std::move(given)), then(std::move(how)) {
    if (then && type.count() > 0) narrower = Narrower::of(*then, type.dtype, type.shape.back());
}

SumSink::SumSink(const Summed& wanted)
    : m_wanted(wanted), m_result(Tensor::unfilled(wanted.narrower ? wanted.type : Type{DType::I32, wanted.type.shape})),
      m_destination{m_result.editBytes(), wanted.type.shape.back(), sizeOf(m_result.dtype()),
                    wanted.narrower ? wanted.narrower->factors() : narrowing::Factors{}} {}

Tensor SumSink::finish() const {
    if (m_wanted.narrower) return m_result;
    return m_wanted.then ? rescale(m_result, *m_wanted.then, m_wanted.type) : m_result.to(m_wanted.type.dtype);
}

} // namespace dg::kernels
