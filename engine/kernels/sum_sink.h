#pragma once

#include "engine/kernels/integer_products.h"

// What the exact kernels do before and after their 32-bit sums.
namespace dg::kernels {

/// The bias, less what the input's zero point adds to each channel's sum. It has slack.
std::vector<int32_t> startsOf(const Tensor& bias, int64_t zeroPoint, const Tensor& weightSums);

/// Takes rows of sums into a result. The usual rescaling happens as they are written, and any other at the end.
class SumSink {
public:
    explicit SumSink(const Summed& wanted);

    const narrowing::Destination& destination() const { return m_destination; }
    Tensor finish() const;

private:
    const Summed& m_wanted;
    Tensor m_result;
    narrowing::Destination m_destination;
};

} // namespace dg::kernels
