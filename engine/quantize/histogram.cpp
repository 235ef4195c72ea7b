#include "engine/quantize/histogram.h"

#include "engine/kernels/vectorized.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <ranges>

namespace dg {
namespace {

constexpr int kBins = Histogram::kBins;

/// Floats compare as these integers do, and integer minima vectorize. The mapping is its own inverse.
int32_t ordered(int32_t bits) { return bits ^ ((bits >> 31) & INT32_MAX); }

/// NaN, if there is any, comes out as one of the ends.
DG_VECTORIZED Range extremes(const float* values, size_t count) {
    int32_t lowest = INT32_MAX, highest = INT32_MIN;
    for (size_t i = 0; i < count; ++i) {
        const int32_t key = ordered(std::bit_cast<int32_t>(values[i]));
        lowest = std::min(lowest, key);
        highest = std::max(highest, key);
    }
    return {std::bit_cast<float>(ordered(lowest)), std::bit_cast<float>(ordered(highest))};
}

/// Each bin has several tallies, because runs of one value (zeros after a ReLU) would otherwise wait on each other.
constexpr uint32_t kTallies = 4;

DG_VECTORIZED void findTallies(const float* values, uint32_t count, float min, float perBin, uint16_t* tallies) {
    // Halved, so that the widest range of floats cannot overflow.
    for (uint32_t i = 0; i < count; ++i)
        tallies[i] = static_cast<uint16_t>(
            std::min(static_cast<int32_t>((values[i] / 2 - min / 2) * perBin), kBins - 1) * kTallies + i % kTallies);
}

/// Reads sixteen places ahead, so that no load has to wait for the address of a store.
void raise(uint32_t* tallies, std::span<const uint16_t> places) {
    for (; places.size() >= 16; places = places.subspan(16)) {
        uint64_t words[4];
        std::memcpy(words, places.data(), sizeof words);
#pragma GCC unroll 16
        for (int i = 0; i < 16; ++i) ++tallies[(words[i / 4] >> (i % 4 * 16)) & 0xFFFF];
    }
    for (const uint16_t place : places) ++tallies[place];
}

/// Of 64 counts.
DG_VECTORIZED uint64_t nonZeroBits(const float* counts) {
    uint64_t bits = 0;
    for (uint64_t i = 0; i < 64; ++i) bits |= static_cast<uint64_t>(counts[i] != 0) << i;
    return bits;
}

void forEachBit(std::span<const uint64_t> words, auto visit) {
    for (size_t word = 0; word < words.size(); ++word)
        for (uint64_t bits = words[word]; bits != 0; bits &= bits - 1) visit(word * 64 + std::countr_zero(bits));
}

/// In units of bins, taking values as even within each bin.
double squaredError(const std::vector<float>& counts, int first, int last, int64_t levels) {
    const double step = static_cast<double>(last - first + 1) / static_cast<double>(levels), perStep = 1 / step;
    // Three times the squared error of all positions up to x: whole steps, then the part of the step that x is in.
    const auto integral = [&](int x) {
        const auto level = static_cast<double>(std::clamp<int64_t>(static_cast<int64_t>(x * perStep), 0, levels - 1));
        const double offCentre = x - (level + 0.5) * step;
        return level * step * step * step / 4 + offCentre * offCentre * offCentre;
    };
    double error = 0, below = integral(-first);
    for (int bin = 0; bin < kBins; ++bin) {
        const double above = integral(bin + 1 - first);
        error += counts[bin] * (above - below);
        below = above;
    }
    return error;
}

/// For each number of bins that are cut off at one end: the squared error of their values, in units of bins.
template <class Bins> std::vector<double> clippingErrors(Bins counts) {
    std::vector<double> errors;
    double count = 0, distances = 0, squares = 0;
    for (int bin = 0; bin < kBins; ++bin) {
        errors.push_back(squares);
        squares += 2 * distances + count + counts[bin] / 3.0;
        distances += count + counts[bin] / 2.0;
        count += counts[bin];
    }
    return errors;
}

/// Bins for each half of a unit.
float binDensity(Range range) {
    const float halfWidth = range.max / 2 - range.min / 2;
    return halfWidth > 1e-30F ? kBins / halfWidth : 0;
}

bool isFinite(Range range) { return std::isfinite(range.min) && std::isfinite(range.max); }

std::vector<float> finiteOnes(std::span<const float> values) {
    std::vector<float> finite;
    std::ranges::copy_if(values, std::back_inserter(finite), [](float value) { return std::isfinite(value); });
    return finite;
}

} // namespace

std::optional<Range> finiteRangeOf(std::span<const float> values) {
    if (values.empty()) return {};
    const Range range = extremes(values.data(), values.size());
    return isFinite(range) ? range : finiteRangeOf(finiteOnes(values));
}

Histogram::Histogram(std::span<const float> values) {
    if (values.empty()) return;
    m_range = extremes(values.data(), values.size());
    if (!isFinite(m_range)) {
        *this = Histogram(finiteOnes(values));
        m_leftOutAny = true;
        return;
    }

    constexpr size_t kChunk = 1024;
    std::vector<uint32_t> tallies(kTallies * kBins);
    std::array<uint16_t, kChunk> places{};
    const float perBin = binDensity(m_range);
    for (size_t first = 0; first < values.size(); first += kChunk) {
        const size_t count = std::min(kChunk, values.size() - first);
        findTallies(&values[first], count, m_range.min, perBin, places.data());
        raise(tallies.data(), std::span(places).first(count));
    }
    std::vector<float> counts(kBins);
    for (size_t bin = 0; bin < kBins; ++bin)
        counts[bin] = static_cast<float>(
            std::accumulate(&tallies[bin * kTallies], &tallies[bin * kTallies] + kTallies, int64_t{0}));
    setCounts(counts);
}

Histogram::Histogram(std::span<const float> values, std::span<const int64_t> counts) {
    if (values.empty()) return;
    m_range = extremes(values.data(), values.size());
    std::vector<uint16_t> places(values.size());
    findTallies(values.data(), values.size(), m_range.min, binDensity(m_range), places.data());
    std::vector<float> byBin(kBins);
    for (size_t i = 0; i < values.size(); ++i) byBin[places[i] / kTallies] += static_cast<float>(counts[i]);
    setCounts(byBin);
}

void Histogram::setCounts(const std::vector<float>& counts) {
    size_t filled = 0;
    for (size_t word = 0; word < m_filled.size(); ++word) {
        m_filled[word] = nonZeroBits(&counts[word * 64]);
        filled += std::popcount(m_filled[word]);
    }
    m_filledCounts.resize(filled);
    forEachBit(m_filled, [&, next = m_filledCounts.begin()](size_t bin) mutable { *next++ = counts[bin]; });
}

std::vector<float> Histogram::allCounts() const {
    std::vector<float> counts(kBins);
    forEachBit(m_filled, [&, next = m_filledCounts.begin()](size_t bin) mutable { counts[bin] = *next++; });
    return counts;
}

void Histogram::spreadInto(std::vector<float>& counts, Range range) const {
    auto next = m_filledCounts.begin();
    if (range == m_range) return forEachBit(m_filled, [&](size_t bin) { counts[bin] += *next++; });
    const double width = double{range.max} - range.min;
    const double step = width > 0 ? (double{m_range.max} - m_range.min) / width : 1;
    const double start = width > 0 ? (double{m_range.min} - range.min) / width * kBins : 0;
    forEachBit(m_filled, [&](size_t bin) {
        const float own = *next++;
        const double begin = start + static_cast<double>(bin) * step;
        const int target = std::min(static_cast<int>(begin), kBins - 1);
        const double overhang = target + 1 < kBins ? begin + step - (target + 1) : 0;
        const float spilled = overhang > 0 ? own * static_cast<float>(overhang / step) : 0;
        counts[target] += own - spilled;
        if (overhang > 0) counts[target + 1] += spilled;
    });
}

void Histogram::merge(const Histogram& other) {
    m_leftOutAny |= other.m_leftOutAny;
    if (empty()) {
        m_range = other.m_range;
        setCounts(other.allCounts());
    } else if (!other.empty()) {
        const Range both{std::min(m_range.min, other.m_range.min), std::max(m_range.max, other.m_range.max)};
        std::vector<float> counts(kBins);
        spreadInto(counts, both);
        other.spreadInto(counts, both);
        m_range = both;
        setCounts(counts);
    }
}

std::vector<float> Histogram::countsOver(Range range, int bins) const {
    std::vector<float> fine(kBins), coarse(bins);
    if (!empty()) spreadInto(fine, range);
    for (int bin = 0; bin < kBins; ++bin) coarse[bin / (kBins / bins)] += fine[bin];
    return coarse;
}

Range Histogram::percentileRange(double percentile) const {
    const std::vector<float> counts = allCounts();
    const double tail = std::reduce(counts.begin(), counts.end(), 0.0) * (100 - percentile) / 100;
    const auto cutFrom = [&](auto bin, auto end) {
        const auto start = bin;
        for (double cut = 0; bin != end && (cut += *bin) <= tail;) ++bin;
        return static_cast<float>((double{m_range.max} - m_range.min) * static_cast<double>(bin - start) / kBins);
    };
    return {m_range.min + cutFrom(counts.begin(), counts.end()), m_range.max - cutFrom(counts.rbegin(), counts.rend())};
}

Range Histogram::trimmedRange(int64_t levels) const {
    if (empty() || m_range.min == m_range.max) return m_range;
    const std::vector<float> counts = allCounts();
    std::vector<double> upTo(kBins);
    std::inclusive_scan(counts.begin(), counts.end(), upTo.begin(), std::plus(), 0.0);

    constexpr int kQuantiles = 100'000;
    const double perQuantile = upTo.back() / kQuantiles;
    int first = 0, last = kBins - 1, cutBelow = 0, cutAbove = 0;
    double leastError = INFINITY;
    while (cutBelow + cutAbove < kQuantiles) {
        // Of the two tails, give up the next quantile of the one that frees more bins.
        int nextFirst = first, nextLast = last;
        while (nextFirst < last && upTo[nextFirst] < (cutBelow + 1) * perQuantile) ++nextFirst;
        while (nextLast > first && upTo[nextLast] > (kQuantiles - cutAbove - 1) * perQuantile) --nextLast;
        if (nextFirst - first > last - nextLast) {
            nextLast = last;
            ++cutBelow;
        } else {
            nextFirst = first;
            ++cutAbove;
        }
        if (nextFirst == first && nextLast == last) continue;
        const double error = squaredError(counts, nextFirst, nextLast, levels);
        if (error > leastError) break;
        leastError = error;
        first = nextFirst;
        last = nextLast;
    }
    const double binWidth = (double{m_range.max} - m_range.min) / kBins;
    return {static_cast<float>(m_range.min + binWidth * first),
            static_cast<float>(m_range.min + binWidth * (last + 1))};
}

Range Histogram::leastErrorRange(int64_t levels) const {
    if (empty() || m_range.min == m_range.max) return m_range;
    std::vector<float> counts = allCounts();
    const double width = (double{m_range.max} - m_range.min) / kBins, zeroAt = -m_range.min / width;
    const int zeroBin = static_cast<int>(std::clamp<double>(zeroAt, 0, kBins - 1));
    const std::vector<double> ofLowest = clippingErrors(counts.begin()), ofHighest = clippingErrors(counts.rbegin());
    // A spike there is the zeros of a ReLU.
    if (zeroAt >= 0 && zeroAt <= kBins)
        counts[zeroBin] = std::min(counts[zeroBin], counts[zeroBin + (zeroBin + 1 < kBins ? 1 : -1)]);
    const double rounded = std::reduce(counts.begin(), counts.end(), 0.0);
    const auto errorOf = [&](int below, int above) {
        const double step = (std::max<double>(kBins - above, zeroAt) - std::min<double>(below, zeroAt)) /
                            static_cast<double>(levels - 1);
        return rounded * step * step / 12 + ofLowest[below] + ofHighest[above];
    };
    // The error is convex in the two cuts, so taking turns finds its least.
    int below = 0, above = 0;
    for (int round = 0; round < 3; ++round) {
        below = std::ranges::min(std::views::iota(0, zeroBin + 1), {}, [&](int cut) { return errorOf(cut, above); });
        above =
            std::ranges::min(std::views::iota(0, kBins - zeroBin), {}, [&](int cut) { return errorOf(below, cut); });
    }
    return {static_cast<float>(m_range.min + width * below), static_cast<float>(m_range.max - width * above)};
}

} // namespace dg
