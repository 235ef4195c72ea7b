#include "engine/cures/least_squares.h"

#include "engine/kernels/elementwise.h"
#include "engine/kernels/float_products.h"
#include "engine/kernels/tiles.h"
#include "engine/support/rounding.h"

#include <cmath>
#include <numeric>

namespace dg::cures {
namespace {

/// Weights are fitted this many at a time, which keeps the work linear in a layer's depth.
constexpr int64_t kLargestBlock = 384;

/// How strongly weights are held to their values, against the inputs' mean energy. It grows with the number of weights
/// for each position, since few positions can be fitted by chance.
struct Damping {
    double at(double weightsPerPosition) const { return least + slope * weightsPerPosition; }

    double least, slope;
};
/// The shortfall is mostly noise, while rounding errors are known exactly.
constexpr Damping kFittingDamping{0.3, 5}, kRoundingDamping{0.01, 0.1};

/// The lower triangle L, such that L × Lᵀ is `products` with `damping` added to its diagonal.
std::vector<float> choleskyFactor(const Tensor& products, double damping) {
    const int64_t size = products.shape()[0];
    std::vector<double> factor = products.doubles();
    for (int64_t i = 0; i < size; ++i) {
        double* row = &factor[i * size];
        for (int64_t j = 0; j <= i; ++j) {
            const double rest = row[j] - std::transform_reduce(row, row + j, &factor[j * size], 0.0);
            row[j] = j < i ? rest / factor[j * size + j] : std::sqrt(std::max(rest, 0.0) + damping);
        }
    }
    return {factor.begin(), factor.end()};
}

double meanEnergyOf(const Tensor& products) {
    const int64_t size = products.shape()[0];
    double energy = 0;
    for (int64_t i = 0; i < size; ++i) energy += products.values<float>()[i * size + i];
    return std::max(energy / static_cast<double>(size), 1e-30);
}

/// Turns `row`, from the last entry back, into the d that has d × L = `row`. `settle(j, wanted)` gives the value that
/// entry j really takes, for which the entries before it then make up.
template <class Settle> void substituteBack(std::span<const float> factor, std::span<float> row, Settle settle) {
    const int64_t size = std::ssize(row);
    for (int64_t j = size - 1; j >= 0; --j) {
        const float* ofFactor = &factor[j * size];
        const float settled = row[j] = settle(j, row[j] / ofFactor[j]);
        for (int64_t i = 0; i < j; ++i) row[i] -= settled * ofFactor[i];
    }
}

/// Turns `row` into the d that has d × L × Lᵀ = `row`.
void solve(std::span<const float> factor, std::span<float> row) {
    const int64_t size = std::ssize(row);
    for (int64_t j = 0; j < size; ++j)
        row[j] = (row[j] - kernels::tiles::dot(&factor[j * size], row.data(), j)) / factor[j * size + j];
    substituteBack(factor, row, [](int64_t, float wanted) { return wanted; });
}

/// Puts each weight on the grid, and hands its error on to those that the inputs correlate it with.
void roundRow(std::span<const float> factor, std::span<float> weights, const WeightGrid& grid, int64_t row) {
    std::vector<float> errors(weights.size());
    substituteBack(factor, errors, [&](int64_t j, float change) {
        const float ideal = weights[j];
        weights[j] = grid.nearest(row, ideal + change);
        return weights[j] - ideal;
    });
}

} // namespace

float WeightGrid::nearest(int64_t row, float weight) const {
    return std::clamp(std::nearbyint(weight / steps[row]), -largestCode, largestCode) * steps[row];
}

Tensor compensatedWeights(const Tensor& weights, const Tensor& inputs, Tensor shortfall, const WeightGrid& grid) {
    const int64_t outputs = weights.shape()[0], depth = weights.shape()[1], positions = inputs.shape()[1];
    const int64_t blocks = divideUp(depth, kLargestBlock);
    Tensors parts;
    for (int64_t block = 0; block < blocks; ++block) {
        const int64_t first = depth * block / blocks, size = depth * (block + 1) / blocks - first;
        const Tensor ofBlock = kernels::slice(inputs, 0, first, size),
                     trained = kernels::slice(weights, 1, first, size);
        const Tensor products = kernels::multiplyByTransposed(ofBlock, ofBlock);
        const double energy = meanEnergyOf(products),
                     perPosition = static_cast<double>(depth) / static_cast<double>(positions);
        const std::vector<float> forFitting = choleskyFactor(products, energy * kFittingDamping.at(perPosition)),
                                 forRounding = choleskyFactor(products, energy * kRoundingDamping.at(perPosition));
        Tensor& rounded = parts.emplace_back(kernels::multiplyByTransposed(shortfall, ofBlock));
        parallelRanges(outputs, size * size / 8, [&](int64_t begin, int64_t end) {
            for (int64_t row = begin; row < end; ++row) {
                const auto ofRow = rounded.edit<float>().subspan(row * size, size);
                solve(forFitting, ofRow);
                std::ranges::transform(ofRow, trained.values<float>().subspan(row * size, size), ofRow.begin(),
                                       std::plus());
                roundRow(forRounding, ofRow, grid, row);
            }
        });
        if (block + 1 == blocks) break;
        const Tensor change = kernels::zip<float>(rounded, trained, trained.type(), std::minus());
        shortfall =
            kernels::zip<float>(shortfall, kernels::multiplyMatrices(change, ofBlock), shortfall.type(), std::minus());
    }
    return kernels::concat(parts, 1, weights.type());
}

} // namespace dg::cures
