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

/// Calls `work(name)` with each instruction set of this machine in use, in turn.
void forEachInstructionSet(const std::function<void(const std::string&)>& work);

} // namespace dg::kernels::tiles
