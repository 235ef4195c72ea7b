// Interpolation that no NPU here has an op for: bicubic, exact-nearest and antialiased resizing, and sampling on a
// grid.

#include "engine/kernels/elementwise.h"
#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/support/error.h"

#include <cmath>

namespace dg::edge {
namespace {

enum class Filter { Linear, Nearest, Cubic };
enum class Outside { Zeros, Border, Reflection };

struct Tap {
    int64_t position;
    float weight;
};
using Taps = std::vector<Tap>;

/// Keys' kernel. PyTorch has this slope, but where it smooths.
float cubicWeight(float distance, float slope = -0.75F) {
    const float x = std::fabs(distance);
    return x <= 1 ? ((slope + 2) * x - (slope + 3)) * x * x + 1 : slope * (((x - 5) * x + 8) * x - 4);
}

Taps tapsAround(float at, Filter filter) {
    if (filter == Filter::Nearest) return {{std::llrint(at), 1}};
    const int64_t below = std::llrint(std::floor(at));
    const float past = at - std::floor(at);
    if (filter == Filter::Linear) return {{below, 1 - past}, {below + 1, past}};
    return {{below - 1, cubicWeight(past + 1)},
            {below, cubicWeight(past)},
            {below + 1, cubicWeight(1 - past)},
            {below + 2, cubicWeight(2 - past)}};
}

/// `tapsAt(sample, y, x)` gives the rows and the columns that one pixel of the result is made of.
Tensors sampled(const Call& call, const auto& tapsAt) {
    const Tensor image = call[0].to(DType::F32);
    const Shape &from = image.shape(), &to = call.type().shape;
    Tensor result(Type{DType::F32, to});
    const auto in = image.values<float>();
    const auto out = result.edit<float>();
    for (int64_t sample = 0; sample < to[0]; ++sample) {
        for (int64_t pixel = 0; pixel < to[2] * to[3]; ++pixel) {
            const auto [rows, columns] = tapsAt(sample, pixel / to[3], pixel % to[3]);
            for (int64_t plane = sample * to[1]; plane < (sample + 1) * to[1]; ++plane)
                for (const Tap& row : rows)
                    for (const Tap& column : columns)
                        out[plane * to[2] * to[3] + pixel] +=
                            row.weight * column.weight *
                            in[(plane * from[2] + row.position) * from[3] + column.position];
        }
    }
    return {kernels::storedAs(result, call.type())};
}

OpDef resizeOp(std::string_view name, const char* schema, Filter filter) {
    const auto eval = [=](const Call& call) {
        const bool alignsCorners = call.attrs.has("align_corners") && call.attrs.flag("align_corners");
        const auto along = [&](int64_t axis, int64_t index) {
            const float step = resizeStep(call.attrs, axis, call[0].shape()[axis], call.type().shape[axis]),
                        centre = (static_cast<float>(index) + 0.5F) * step;
            const float at = alignsCorners ? static_cast<float>(index) * step : centre - 0.5F;
            Taps taps = tapsAround(filter == Filter::Nearest ? std::floor(centre) : at, filter);
            for (Tap& tap : taps) tap.position = std::clamp<int64_t>(tap.position, 0, call[0].shape()[axis] - 1);
            return taps;
        };
        return sampled(call, [&](int64_t, int64_t y, int64_t x) { return std::pair(along(2, y), along(3, x)); });
    };
    return {name, schema, 0, [](const Operands& in) { return kUpsampleNearest.infer(in); }, eval};
}

/// One axis of the image under a grid, whose coordinates run from -1 to 1.
struct GridAxis {
    float last;
    Filter filter;
    Outside outside;
    bool alignsCorners;

    float brought(float at) const {
        if (outside == Outside::Zeros) return std::clamp(at, -4.0F, last + 4);
        if (const float margin = alignsCorners ? 0 : 0.5F, width = last + 2 * margin;
            outside == Outside::Reflection && width > 0)
            at = width - std::fabs(std::fmod(std::fabs(at + margin), 2 * width) - width) - margin;
        return std::clamp(at, 0.0F, last);
    }

    Taps tapsAt(float coordinate) const {
        const float at = alignsCorners ? (coordinate + 1) / 2 * last : ((coordinate + 1) * (last + 1) - 1) / 2;
        if (!(std::fabs(at) < 1e9F)) reject("the grid holds {}", coordinate);
        Taps taps = tapsAround(filter == Filter::Cubic ? at : brought(at), filter);
        if (filter == Filter::Cubic)
            for (Tap& tap : taps) tap.position = std::llrint(brought(static_cast<float>(tap.position)));
        std::erase_if(taps,
                      [&](const Tap& tap) { return tap.position < 0 || static_cast<float>(tap.position) > last; });
        return taps;
    }
};

Types inferGrid(const Operands& in) {
    const Shape &image = in.ranked(0, 4).shape, &grid = in.ranked(1, 4).shape;
    ops::expectShape(in, 1, {image[0], grid[1], grid[2], 2});
    if (in[0].count() == 0) reject("the image is empty");
    for (const char* mode : {"interpolation_mode", "padding_mode"})
        if (in.attrs.integer(mode) < 0 || in.attrs.integer(mode) > 2)
            reject("{} {} is not known", mode, in.attrs.integer(mode));
    return {ops::floatOperand(in, 0).withShape({image[0], image[1], grid[1], grid[2]})};
}

Tensors evalGrid(const Call& call) {
    const Tensor grid = call[1].to(DType::F32);
    const auto axis = [&](size_t index) {
        return GridAxis{static_cast<float>(call[0].shape()[index] - 1),
                        static_cast<Filter>(call.attrs.integer("interpolation_mode")),
                        static_cast<Outside>(call.attrs.integer("padding_mode")), call.attrs.flag("align_corners")};
    };
    return sampled(call, [&, down = axis(2), across = axis(3)](int64_t sample, int64_t y, int64_t x) {
        const float* point = &grid.values<float>()[2 * ((sample * grid.shape()[1] + y) * grid.shape()[2] + x)];
        return std::pair(down.tapsAt(point[1]), across.tapsAt(point[0]));
    });
}

/// A row for each pixel of the result. When it shrinks, the filter widens to cover all the pixels between two.
Tensor smoothingWeights(int64_t from, int64_t to, float step, Filter filter) {
    const float width = std::max(step, 1.0F), reach = (filter == Filter::Cubic ? 2.0F : 1.0F) * width;
    Tensor weights(Type{DType::F32, {to, from}});
    for (int64_t i = 0; i < to; ++i) {
        const auto row = weights.edit<float>().subspan(i * from, from);
        const float centre = step * (static_cast<float>(i) + 0.5F);
        float sum = 0;
        for (int64_t j = 0; j < from; ++j) {
            const float distance = std::fabs(static_cast<float>(j) + 0.5F - centre);
            if (distance < reach)
                sum += row[j] = filter == Filter::Cubic ? cubicWeight(distance / width, -0.5F) : 1 - distance / width;
        }
        for (float& weight : row) weight /= sum == 0 ? 1 : sum;
    }
    return weights;
}

/// A matrix product along each axis, which an NPU has.
Decompose antialiased(Filter filter) {
    return [=](Builder& b, const Node& node) {
        const Type given = b.type(node.input(0));
        const Types result = kUpsampleNearest.infer({node.attrs, {&given}});
        if (!isFloat(given.dtype)) reject("it smooths only floats");
        Value image = node.input(0);
        for (const int64_t axis : {3, 2}) {
            const int64_t from = given.size(axis), to = result[0].size(axis);
            if (from == to) continue;
            const float step = resizeStep(node.attrs, axis, from, to);
            const Type type{given.dtype, {to, from}};
            const Value weights =
                b.constant(Tensor::lazy(type, [=] { return smoothingWeights(from, to, step, filter).to(type.dtype); }));
            image = transpose(b, b.add(kLinear, {transpose(b, image, axis, 3), weights}), axis, 3);
        }
        return Values{image};
    };
}

constexpr const char* kSmoothingSchema = "input | output_size=none align_corners=false scale_factors=none";
constexpr const char* kGridSchema = "input grid | interpolation_mode padding_mode align_corners";

const OpDef kSamplingRows[] = {
    resizeOp("aten.upsample_bicubic2d.vec", "input | output_size=none align_corners=false scale_factors=none",
             Filter::Cubic),
    resizeOp("aten._upsample_nearest_exact2d.vec", "input | output_size=none scale_factors=none", Filter::Nearest),
    composite("aten._upsample_bilinear2d_aa.vec", kSmoothingSchema, antialiased(Filter::Linear)),
    composite("aten._upsample_bicubic2d_aa.vec", kSmoothingSchema, antialiased(Filter::Cubic)),
    composite("aten._upsample_bilinear2d_aa.default", "self | output_size align_corners scales_h=none scales_w=none",
              antialiased(Filter::Linear)),
    composite("aten._upsample_bicubic2d_aa.default", "self | output_size align_corners scales_h=none scales_w=none",
              antialiased(Filter::Cubic)),
    {"aten.grid_sampler.default", kGridSchema, 0, inferGrid, evalGrid},
    {"aten.grid_sampler_2d.default", kGridSchema, 0, inferGrid, evalGrid},
};

} // namespace
} // namespace dg::edge

dg::ops::OpList dg::ops::samplingOps() { return listOf(edge::kSamplingRows); }
