#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

// The innermost loops, compiled for several instruction sets. The best that the machine has is chosen at run time.
namespace dg::kernels::tiles {

/// The columns of one panel of the right-hand matrix, which is stored panel after panel. They follow the vector width.
int64_t floatPanel();
int64_t codePanel();
constexpr int64_t kWidestPanel = 48;
/// The rows that `multiplyCodes` takes at a time.
constexpr int64_t kCodeRows = 6;
/// How many elements past its end a loop may touch, where it says that it needs slack.
constexpr int64_t kSlack = 64;

template <class T> struct Matrix {
    T* first;
    int64_t pitch;

    T* row(int64_t index) const { return first + index * pitch; }
};

struct Sizes {
    int64_t rows, depth, columns;
};

/// result = left × panels + `start[row]`. Without `start`, the product is added to the result.
/// A panel is [depth][floatPanel].
void multiplyFloats(Matrix<const float> left, const float* panels, Sizes sizes, const float* start,
                    Matrix<float> result);
float dot(const float* a, const float* b, int64_t count);
/// result[i] = start + Σ weights[t] × source[offsets[t] + i]. The source and the result need slack.
void weighRuns(const float* source, std::span<const int64_t> offsets, const float* weights, float start, int64_t count,
               float* result);

/// sums = left × panels + `start[column]`, wrapping. A panel is [depth / n][codePanel][n], where n codes fill 32 bits.
/// The sizes are multiples of kCodeRows, n and codePanel.
void multiplyCodes(const int16_t* left, const int16_t* panels, Sizes sizes, const int32_t* start, int32_t* sums);
/// Twice as fast, but only for a machine that `multipliesBytes`.
void multiplyCodes(const uint8_t* left, const int8_t* panels, Sizes sizes, const int32_t* start, int32_t* sums);
bool multipliesBytes();

template <class Code> struct Pixels {
    const Code* first;
    int64_t count, step, channels;
};
/// sums[p][c] = start[c] + Σ weights[t][c] × pixel p's code at `offsets[t] + c`, wrapping. A weight is in the low half
/// of its word, and the high half is zero.
void weighChannels(Pixels<int8_t> pixels, std::span<const int64_t> offsets, const int32_t* weights,
                   const int32_t* start, int32_t* sums);
void weighChannels(Pixels<int16_t> pixels, std::span<const int64_t> offsets, const int32_t* weights,
                   const int32_t* start, int32_t* sums);

/// Calls `work(name)` with each instruction set of this machine in use, in turn.
void forEachInstructionSet(const std::function<void(const std::string&)>& work);

} // namespace dg::kernels::tiles
