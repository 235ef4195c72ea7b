#pragma once

#include "engine/support/limits.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// Element types, shapes and quantization parameters.
namespace dg {

/// I48 is TOSA's wide accumulator, held in 64 bits. Other stands for types that can be shown but not computed with.
enum class DType : uint8_t { Bool, U8, I8, I16, I32, I48, I64, F16, BF16, F32, F64, Other };

int64_t sizeOf(DType dtype);
bool isFloat(DType dtype);
int64_t lowestOf(DType integer);
int64_t highestOf(DType integer);
std::string toString(DType dtype);
std::optional<DType> dtypeNamed(std::string_view name);

using Ints = std::vector<int64_t>;
using Shape = Ints;

/// A size that depends on the data.
constexpr int64_t kUnknownSize = -1;
using limits::kMaxElements, limits::kMaxRank;

/// Rejects negative sizes, and shapes past the limits.
int64_t elementCount(const Shape& shape);
bool isKnown(const Shape& shape);
Ints contiguousStrides(const Shape& shape);
/// Resolves an axis that may count from the end.
int64_t normalAxis(int64_t axis, int64_t rank);
/// "[1,3,8]"
std::string toString(const Ints& values);
/// "1×3×8"
std::string shapeLabel(const Shape& shape);

/// real = scale * (code - zero point), for the whole tensor or for each channel along `axis`.
struct Quant {
    static constexpr int64_t kPerTensor = -1;

    DType dtype = DType::I8;
    std::vector<float> scales;
    Ints zeroPoints;
    int64_t axis = kPerTensor;
    int64_t min = -128, max = 127;

    static Quant perTensor(float scale, int64_t zeroPoint, DType dtype = DType::I8);

    bool perChannel() const { return axis != kPerTensor; }
    /// How many bits its codes need, which may be fewer than its dtype has: 4 for codes from -7 to 7.
    int bits() const;
    float scale(size_t channel = 0) const { return scales[perChannel() ? channel : 0]; }
    int64_t zeroPoint() const { return zeroPoints.front(); }
    /// Whether equal codes mean equal values: the type, scales and zero points all agree.
    bool sameEncoding(const Quant& other) const;
    /// Rejects parameters that are unusable, or do not fit a tensor of this shape.
    void check(const Shape& shape) const;

    bool operator==(const Quant&) const = default;
};
using QuantPtr = std::shared_ptr<const Quant>;

inline QuantPtr share(Quant quant) { return std::make_shared<const Quant>(std::move(quant)); }
/// A bias is held as the accumulator is: in i32, at the input's scale times the weight's, along its last axis.
Quant biasQuantFor(const Quant& weight, float inputScale, int64_t rank);
/// "i8 s=0.0235 z=-128"
std::string quantLabel(const Quant& quant);

struct Type {
    DType dtype = DType::F32;
    Shape shape;
    /// Only in op sets that keep scales in their tensors, as TFLite does.
    QuantPtr quant = nullptr;

    int64_t rank() const { return std::ssize(shape); }
    int64_t count() const { return elementCount(shape); }
    int64_t byteCount() const { return count() * sizeOf(dtype); }
    int64_t size(int64_t axis) const { return shape[normalAxis(axis, rank())]; }
    Type withShape(Shape other) const { return {dtype, std::move(other), quant}; }

    bool operator==(const Type& other) const;
};
using Types = std::vector<Type>;

/// "f32[1,3,8]"
std::string toString(const Type& type);
/// "1×3×8 f32"
std::string typeLabel(const Type& type);

} // namespace dg
