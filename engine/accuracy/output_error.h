#pragma once

#include "engine/accuracy/error_sums.h"
#include "engine/accuracy/output_parts.h"
#include "engine/accuracy/top_one_loss.h"

#include <cmath>

// The evidence about one output that decides whether a program is right.
namespace dg {

/// Some of an output's elements, over all samples.
struct PartError {
    void add(float expected, float found);
    double sqnrDb() const { return decibelsOf(signal, noise); }
    bool isConstant() const { return lowestFound == highestFound; }

    int64_t count = 0, nonZero = 0;
    double signal = 0, noise = 0;
    float lowestExpected = INFINITY, highestExpected = -INFINITY, lowestFound = INFINITY, highestFound = -INFINITY;
};

/// A part of an output that is worse than it may be.
struct BadPart {
    PartError error;
    /// One of the joined parts; or else a run of slices along an axis of `sliced`.
    std::optional<OutputParts::Part> joined = std::nullopt;
    /// The output, or what it is flattened from.
    Value sliced = {};
    int64_t axis = 0, first = 0, count = 0;
};

/// One output of the program against the float model's: as a whole, and in each of its parts and slices.
class OutputError {
public:
    OutputError(const Graph& model, Value output);

    void add(const Tensor& inFloat, const Tensor& inProgram, const Ints& labels = {});

    const ErrorSums& sums() const { return m_sums; }
    const TopOneLoss& topOne() const { return m_topOne; }
    /// Whether it is a row of scores for each entry of a batch.
    bool hasScores() const { return m_topOne.classes() > 0; }
    /// For integers and bools.
    double equalShare() const;
    int64_t elements() const { return m_whole.count; }
    /// The program gives one value, or one result whatever the sample, where the float model gives many.
    bool hasGoneConstant() const;
    /// The worst part that has lost its signal. With `leastDb`, one is lost only below that, and a joined one always.
    std::optional<BadPart> lostPart(std::optional<double> leastDb) const;

private:
    /// An axis that is looked at, with the error at each position along it.
    struct Axis {
        Value sliced;
        int64_t index, stride;
        std::vector<PartError> slices;
    };

    void addAxesOf(const Graph& model, Value sliced);
    bool hasGoneConstant(const PartError& part) const;
    bool ignoresItsInput() const;
    bool holdsProbabilities() const;
    bool isNegligible(const PartError& part) const;
    bool isLostSlice(const PartError& slice, const Axis& axis) const;

    std::shared_ptr<const OutputParts> m_parts;
    ErrorSums m_sums;
    TopOneLoss m_topOne;
    PartError m_whole;
    std::vector<PartError> m_joined;
    std::vector<Axis> m_axes;
    int64_t m_samples = 0, m_equal = 0;
    /// The first sample's results, and the most that a later sample's differ from them.
    Tensor m_firstExpected, m_firstFound;
    double m_expectedChange = 0, m_foundChange = 0;
};

} // namespace dg
