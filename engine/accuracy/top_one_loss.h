#pragma once

#include "engine/ir/tensor.h"

#include <optional>
#include <set>

// What quantization costs a classifier, without labels.
namespace dg {

/// Zero unless the type is a row of scores for each entry of a batch.
int64_t classCountOf(const Type& scores);

/// How far top-1 accuracy falls, in points.
struct TopOneDrop {
    /// By the labels if there are any, and else `estimated`.
    double points = 0;
    double standardError = 0;
    bool isLabelled = false;
    double estimated = 0;
};

/// Estimates, without labels, how much top-1 accuracy a program loses against the float model.
///
/// Plain agreement overstates it, since most picks that change were near ties. So a changed pick counts by how much
/// less likely the float model finds it: 1 - p(program's pick) / p(own pick).
class TopOneLoss {
public:
    explicit TopOneLoss(int64_t classes) : m_classes(classes) {}

    /// `labels` has one for each row, or none.
    void add(const Tensor& inFloat, const Tensor& inProgram, const Ints& labels = {});

    /// Whether the float model picks classes at all. A row may also be an embedding, or a few measures.
    bool isClassifier() const;
    /// More than noise would explain, or likely so if the samples are too few to be sure.
    bool isLost() const;
    bool isKept() const;
    /// Whether more samples would hardly change the answer.
    bool isSettled() const;

    int64_t classes() const { return m_classes; }
    int64_t samples() const { return m_loss.count; }
    int64_t changedPicks() const { return m_changedPicks; }
    /// As a share. It runs high; see `drop`.
    double estimate() const { return m_loss.mean(); }
    TopOneDrop drop() const;
    /// Of the rows less their means, which a softmax does not see.
    double centredSqnrDb() const;

private:
    struct Mean {
        void add(double value);
        double mean() const { return count == 0 ? 0 : sum / static_cast<double>(count); }
        /// `leastDeviation` guards against samples that happen to be alike.
        double standardError(double leastDeviation) const;

        int64_t count = 0;
        double sum = 0, squares = 0;
    };

    void addRow(std::span<const double> inFloat, std::span<const double> inProgram, std::optional<int64_t> label);
    bool hasHarmlessNoise() const;

    int64_t m_classes, m_changedPicks = 0, m_ties = 0;
    Mean m_loss;
    /// The loss runs high, and p(own pick) - p(program's pick) low, since trained models are right more often than
    /// their scores say. What labels show lies near the mean of the two.
    Mean m_drop, m_labelledDrop;
    /// The share of probability that moves. Each sample adds to it, so it is steady where changed picks are rare.
    Mean m_shift;
    Mean m_confidence;
    double m_signal = 0, m_noise = 0;
    std::set<int64_t> m_picks;
};

} // namespace dg
