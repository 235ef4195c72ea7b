#include "engine/ir/type.h"

#include "engine/support/error.h"
#include "engine/support/limits.h"
#include "engine/support/text.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace dg {
namespace {

struct DTypeFacts {
    std::string_view name;
    int64_t size, lowest = 0, highest = 0;
};

constexpr DTypeFacts kFacts[] = {
    {"bool", 1, 0, 1},
    {"u8", 1, 0, UINT8_MAX},
    {"i8", 1, INT8_MIN, INT8_MAX},
    {"i16", 2, INT16_MIN, INT16_MAX},
    {"i32", 4, INT32_MIN, INT32_MAX},
    {"i48", 8, -(int64_t{1} << 47), (int64_t{1} << 47) - 1},
    {"i64", 8, INT64_MIN, INT64_MAX},
    {"f16", 2},
    {"bf16", 2},
    {"f32", 4},
    {"f64", 8},
    {"other", 1},
};

const DTypeFacts& factsOf(DType dtype) { return kFacts[static_cast<size_t>(dtype)]; }

} // namespace

int64_t sizeOf(DType dtype) { return factsOf(dtype).size; }
bool isFloat(DType dtype) { return dtype >= DType::F16 && dtype <= DType::F64; }
int64_t lowestOf(DType integer) { return factsOf(integer).lowest; }
int64_t highestOf(DType integer) { return factsOf(integer).highest; }
std::string toString(DType dtype) { return std::string(factsOf(dtype).name); }

std::optional<DType> dtypeNamed(std::string_view name) {
    const auto* found = std::ranges::find(kFacts, name, &DTypeFacts::name);
    if (found == std::end(kFacts)) return std::nullopt;
    return static_cast<DType>(found - kFacts);
}

int64_t elementCount(const Shape& shape) {
    if (std::ssize(shape) > kMaxRank) reject("a tensor has {} axes; the limit is {}", shape.size(), kMaxRank);
    int64_t extent = 1;
    bool empty = false;
    for (const int64_t size : shape) {
        if (size < 0) reject("shape {} has a size that is negative or unknown", toString(shape));
        if (size > limits::elements / extent)
            reject("shape {} has more than {} elements", toString(shape), limits::elements);
        extent *= std::max<int64_t>(size, 1);
        empty |= size == 0;
    }
    return empty ? 0 : extent;
}

bool isKnown(const Shape& shape) { return std::ranges::find(shape, kUnknownSize) == shape.end(); }

Ints contiguousStrides(const Shape& shape) {
    Ints strides(shape.size(), 1);
    for (auto axis = std::ssize(shape) - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];
    return strides;
}

int64_t normalAxis(int64_t axis, int64_t rank) {
    if (axis < -rank || axis >= rank) reject("axis {} does not exist in a tensor of rank {}", axis, rank);
    return axis < 0 ? axis + rank : axis;
}

std::string toString(const Ints& values) {
    return "[" + join(values, ",", [](int64_t value) { return std::to_string(value); }) + "]";
}

std::string shapeLabel(const Shape& shape) {
    if (shape.empty()) return "scalar";
    return join(shape, "×", [](int64_t size) { return size == kUnknownSize ? "?" : std::to_string(size); });
}

Quant Quant::perTensor(float scale, int64_t zeroPoint, DType dtype) {
    return {dtype, {scale}, {zeroPoint}, kPerTensor, lowestOf(dtype), highestOf(dtype)};
}

int Quant::bits() const { return std::bit_width(static_cast<uint64_t>(max) - static_cast<uint64_t>(min)); }

bool Quant::sameEncoding(const Quant& other) const {
    return dtype == other.dtype && axis == other.axis && scales == other.scales && zeroPoints == other.zeroPoints;
}

void Quant::check(const Shape& shape) const {
    if (dtype < DType::U8 || dtype > DType::I32) reject("codes cannot have type {}", toString(dtype));
    if (perChannel() && (axis < 0 || axis >= std::ssize(shape)))
        reject("scales run along axis {}, which shape {} lacks", axis, toString(shape));
    const int64_t needed = perChannel() ? shape[axis] : 1;
    if (needed == 0 || std::ssize(scales) != needed || zeroPoints.size() != scales.size())
        reject("found {} scales and {} zero points, expected {}", scales.size(), zeroPoints.size(), needed);
    if (min > max || min < lowestOf(dtype) || max > highestOf(dtype))
        reject("codes {}..{} do not fit {}", min, max, toString(dtype));
    for (const float value : scales)
        if (!(value > 0) || !std::isfinite(value)) reject("scale {} is not a positive number", value);
    for (const int64_t value : zeroPoints)
        if (value < lowestOf(dtype) || value > highestOf(dtype))
            reject("zero point {} does not fit {}", value, toString(dtype));
}

Quant biasQuantFor(const Quant& weight, float inputScale, int64_t rank) {
    Quant quant{
        DType::I32, weight.scales, Ints(weight.scales.size()), weight.perChannel() ? rank - 1 : Quant::kPerTensor,
        INT32_MIN,  INT32_MAX};
    for (float& scale : quant.scales) scale *= inputScale;
    return quant;
}

std::string quantLabel(const Quant& quant) {
    if (quant.perChannel()) return fmt::format("{} per channel", toString(quant.dtype));
    return fmt::format("{} s={:.3g} z={}", toString(quant.dtype), quant.scale(), quant.zeroPoint());
}

bool Type::operator==(const Type& other) const {
    const bool sameQuant = quant == other.quant || (quant && other.quant && quant->sameEncoding(*other.quant));
    return dtype == other.dtype && shape == other.shape && sameQuant;
}

std::string typeLabel(const Type& type) { return shapeLabel(type.shape) + " " + toString(type.dtype); }

std::string toString(const Type& type) { return toString(type.dtype) + toString(type.shape); }

} // namespace dg
