#pragma once

#include "engine/accuracy/error_sums.h"
#include "engine/ir/attrs.h"

// How the error of a model with state develops from call to call.
namespace dg {

/// A long sequence takes no more memory than a short one: each point then stands for several calls.
class Drift {
public:
    /// One for each output.
    void add(const std::vector<ErrorSums>& call);

    size_t calls() const { return m_calls; }
    size_t callsPerPoint() const { return m_callsPerPoint; }
    /// Of the worst output at each point.
    Floats decibels() const;

private:
    std::vector<std::vector<ErrorSums>> m_points;
    size_t m_calls = 0, m_callsPerPoint = 1;
};

} // namespace dg
