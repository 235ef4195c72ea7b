#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

// Histograms of activations, and the ranges that are chosen from them.
namespace dg {

struct Range {
    float min = 0, max = 0;

    bool operator==(const Range&) const = default;
};

/// Of those that are finite. Nothing if there are none.
std::optional<Range> finiteRangeOf(std::span<const float> values);

/// The finite values that a tensor took, in equal bins between the smallest and the largest.
class Histogram {
public:
    static constexpr int kBins = 2048;

    Histogram() = default;
    explicit Histogram(std::span<const float> values);
    /// Of a few distinct values, which are finite.
    Histogram(std::span<const float> values, std::span<const int64_t> counts);

    bool empty() const { return m_filledCounts.empty(); }
    Range range() const { return m_range; }

    /// Whether there were also infinities or NaN.
    bool leftOutAny() const { return m_leftOutAny; }
    /// Widens the range if needed, sharing each old bin between the new ones that it overlaps.
    void merge(const Histogram& other);
    /// Trims the tails while that lowers the squared error of `levels` even steps, as PyTorch's histogram observer
    /// does.
    Range trimmedRange(int64_t levels) const;
    /// The range with the least squared error of all. Unlike that search, it knows that zeros are exact.
    Range leastErrorRange(int64_t levels) const;
    /// Leaves out up to 100 - `percentile` percent of the values at each end.
    Range percentileRange(double percentile) const;
    /// The counts in `bins` equal bins over a range that holds its own. `bins` divides kBins.
    std::vector<float> countsOver(Range range, int bins) const;

private:
    /// One for each bin.
    std::vector<float> allCounts() const;
    void setCounts(const std::vector<float>& counts);
    void spreadInto(std::vector<float>& counts, Range range) const;

    Range m_range;
    /// A bit for each bin that is not empty. Only those are stored, since a small tensor fills few.
    std::array<uint64_t, kBins / 64> m_filled{};
    std::vector<float> m_filledCounts;
    bool m_leftOutAny = false;
};

} // namespace dg
