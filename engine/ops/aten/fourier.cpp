// Fourier transforms as products with a constant basis, which an NPU has, and arithmetic on complex numbers. The reader
// of .pt2 files splits each complex tensor into two real ones, and calls these ops' `complex` overloads.
#include "engine/kernels/movement.h"
#include "engine/ops/composite.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/families.h"
#include "engine/ops/precision.h"
#include "engine/support/error.h"

#include <cmath>
#include <numbers>

namespace dg::edge {
namespace {

/// A real number has no `imag`.
struct Complex {
    Value real, imag;

    Values parts() const { return {real, imag}; }
    template <class Change> Complex each(Change change) const { return {change(real), imag ? change(imag) : Value{}}; }
};

Complex complexAt(const Node& node, size_t first) { return {node.input(first), node.input(first + 1)}; }

/// Either may be absent, which stands for zero.
Value combined(Builder& b, const OpDef& addOrSub, Value left, Value right) {
    if (left && right) return b.add(addOrSub, {left, right});
    return left || !right ? left : (&addOrSub == &kAdd ? right : b.add(kNeg, {right}));
}

/// `times` is any product of real tensors.
template <class Times> Complex productBy(Builder& b, Complex x, Complex y, Times times) {
    const auto term = [&](Value left, Value right) { return left && right ? times(left, right) : Value{}; };
    return {combined(b, kSub, term(x.real, y.real), term(x.imag, y.imag)),
            combined(b, kAdd, term(x.real, y.imag), term(x.imag, y.real))};
}

Complex product(Builder& b, Complex x, Complex y, const OpDef& op = kMul) {
    return productBy(b, x, y, [&](Value left, Value right) { return b.add(op, {left, right}); });
}

Complex conjugate(Builder& b, Complex z) { return {z.real, combined(b, kSub, {}, z.imag)}; }

Value squaredSize(Builder& b, Complex z) {
    return combined(b, kAdd, b.add(kMul, {z.real, z.real}), z.imag ? b.add(kMul, {z.imag, z.imag}) : Value{});
}

/// With both parts there, and of one shape.
Values filledOut(Builder& b, Complex z) {
    const Type type = b.type(z.real);
    if (!z.imag) z.imag = b.scalar(0, type.dtype);
    const Shape shape = kernels::broadcastShape(type.shape, b.shape(z.imag));
    return z.each([&](Value part) { return b.shape(part) == shape ? part : b.add(kExpand, {part}, {{"size", shape}}); })
        .parts();
}

// Transforms

/// A longer basis would take more memory than a small device has in all.
constexpr int64_t kLongestDirect = 1024, kLongestPrime = 4096;
constexpr double kForward = -1, kInverse = 1;

/// Row r and column c hold `gain(r, c)` times e to the `direction` 2 pi i r c / period.
Complex basisOf(Builder& b, DType dtype, const Shape& shape, int64_t period, double direction,
                const std::function<double(int64_t, int64_t)>& gain) {
    const auto part = [&](double quarters) {
        return generated(b, {dtype, shape}, [=](int64_t i) {
            const int64_t row = i / shape[1], column = i % shape[1];
            const double turns =
                direction * static_cast<double>(row * column % period) / static_cast<double>(period) - quarters / 4;
            // So that what is zero in theory, such as the first bin's imaginary part, is zero.
            const bool isZero = std::fmod(std::fabs(turns), 0.5) == 0.25;
            return isZero ? 0 : gain(row, column) * std::cos(2 * std::numbers::pi * turns);
        });
    };
    return {part(0), part(1)};
}

/// The first `bins` of each row's transform over `period` values, of which those past its end are zero.
Complex transformRows(Builder& b, Complex rows, int64_t period, int64_t bins, double direction, double gain) {
    const Type type = b.type(rows.real);
    const auto even = [=](int64_t, int64_t) { return gain; };
    auto high = static_cast<int64_t>(std::sqrt(period));
    while (period % high != 0) --high;
    if (period > kLongestPrime && high == 1)
        reject("a transform of the prime length {} is too long; the limit is {}", period, kLongestPrime);
    if (period <= kLongestDirect || high == 1)
        return product(b, rows, basisOf(b, type.dtype, {bins, type.size(1)}, period, direction, even), kLinear);

    // Cooley and Tukey's split into two shorter ones.
    const int64_t low = period / high, count = type.size(0);
    const auto swapped = [&](Complex z, int64_t first, int64_t second, const Shape& shape) {
        return z.each(
            [&](Value part) { return view(b, transpose(b, view(b, part, {count, first, second}), 1, 2), shape); });
    };
    rows = rows.each([&](Value part) {
        return type.size(1) == period ? part : b.add(kPad, {part}, {{"pad", Ints{0, period - type.size(1)}}});
    });
    Complex z = transformRows(b, swapped(rows, high, low, {count * low, high}), high, high, direction, 1);
    z = product(b, z.each([&](Value part) { return view(b, part, {count, low, high}); }),
                basisOf(b, type.dtype, {low, high}, period, direction, even));
    z = transformRows(b, swapped(z, low, high, {count * high, low}), low, low, direction, 1);
    return swapped(z, high, low, {count, period}).each([&](Value part) { return slice(b, part, 1, 0, bins); });
}

/// All bins but the first and the middle one stand for their mirror images too.
double mirrorsOf(int64_t bin, int64_t period) { return bin == 0 || 2 * bin == period ? 1 : 2; }

/// The real rows whose first bins these are.
Value restoreRows(Builder& b, Complex bins, int64_t period, double gain) {
    const Type type = b.type(bins.real);
    if (period > kLongestDirect) {
        const Value mirrors =
            generated(b, {type.dtype, {type.size(1)}}, [=](int64_t bin) { return mirrorsOf(bin, period); });
        return transformRows(b, product(b, bins, {mirrors, {}}), period, period, kInverse, gain).real;
    }
    const auto weight = [=](int64_t, int64_t bin) { return gain * mirrorsOf(bin, period); };
    return product(b, bins, basisOf(b, type.dtype, {period, type.size(1)}, period, kInverse, weight), kLinear).real;
}

enum class Spectrum { Whole, HalfOfReal, RealFromHalf };

Complex transformAlong(Builder& b, Complex z, int64_t axis, int64_t period, Spectrum kind, double direction,
                       double power) {
    if (period < 1) reject("a transform needs at least one value");
    const int64_t half = period / 2 + 1;
    const int64_t taken = std::min(b.type(z.real).size(axis), kind == Spectrum::RealFromHalf ? half : period);
    z = z.each([&](Value part) { return transpose(b, slice(b, asFloat(b, part), axis, 0, taken), axis, -1); });
    Shape shape = b.shape(z.real);
    z = z.each([&](Value part) { return view(b, part, {elementCount({shape.begin(), shape.end() - 1}), taken}); });
    shape.back() = kind == Spectrum::HalfOfReal ? half : period;
    const double gain = std::pow(period, -power);
    z = kind == Spectrum::RealFromHalf ? Complex{restoreRows(b, z, period, gain), {}}
                                       : transformRows(b, z, period, shape.back(), direction, gain);
    return z.each([&](Value part) { return transpose(b, view(b, part, shape), axis, -1); });
}

/// The power of the length that the result is divided by.
double normalizationOf(const Attrs& attrs, double direction) {
    if (attrs.has("normalization")) return static_cast<double>(attrs.integer("normalization")) / 2;
    const std::string norm = attrs.has("norm") ? attrs.text("norm") : "backward";
    if (norm == "ortho") return 0.5;
    return (norm == "forward") == (direction == kForward) ? 1 : 0;
}

/// Only along the last of its axes is the spectrum of that kind.
Decompose transform(Spectrum usual, double usualDirection) {
    return [=](Builder& b, const Node& node) {
        const Attrs& attrs = node.attrs;
        const Spectrum kind = attrs.has("onesided") && !attrs.flag("onesided") ? Spectrum::Whole : usual;
        const double direction = attrs.has("forward") && !attrs.flag("forward") ? kInverse : usualDirection;
        const Shape shape = b.shape(node.input(0));
        Ints periods = attrs.has("s") ? attrs.ints("s") : (attrs.has("n") ? attrs.ints("n") : Ints());
        Ints axes = attrs.has("dim")
                        ? attrs.ints("dim")
                        : kernels::identityOrder(periods.empty() ? std::ssize(shape) : std::ssize(periods));
        for (int64_t& axis : axes)
            axis = normalAxis(attrs.has("dim") ? axis : axis - std::ssize(axes), std::ssize(shape));
        periods.resize(axes.size(), -1);
        if (attrs.has("last_dim_size") && !axes.empty()) periods.back() = attrs.integer("last_dim_size");

        Complex z = complexAt(node, 0);
        for (size_t step = 0; step < axes.size(); ++step) {
            const size_t i = kind == Spectrum::RealFromHalf ? step : axes.size() - 1 - step;
            const Spectrum own = i + 1 == axes.size() ? kind : Spectrum::Whole;
            const int64_t whole = own == Spectrum::RealFromHalf ? 2 * (shape[axes[i]] - 1) : shape[axes[i]];
            z = transformAlong(b, z, axes[i], periods[i] < 0 ? whole : periods[i], own, direction,
                               normalizationOf(attrs, direction));
        }
        return kind == Spectrum::RealFromHalf ? Values{z.real} : filledOut(b, z);
    };
}

/// The settings of a short-time transform.
struct Frames {
    Frames(Builder& b, const Node& node, Value given, DType dtype) : length(node.attrs.integer("n_fft")) {
        if (length < 1 || length > kLongestPrime) reject("n_fft is {}; the limit is {}", length, kLongestPrime);
        hop = node.attrs.has("hop_length") ? node.attrs.integer("hop_length") : length / 4;
        const int64_t width = node.attrs.has("win_length") ? node.attrs.integer("win_length") : length;
        window = given ? castTo(b, given, dtype) : generated(b, {dtype, {width}}, [](int64_t) { return 1; });
        const int64_t before = (length - width) / 2;
        if (width != length) window = b.add(kPad, {window}, {{"pad", Ints{before, length - width - before}}});
        gain = node.attrs.flag("normalized") ? 1 / std::sqrt(length) : 1;
    }

    /// As the weights of a convolution over one line.
    Complex windowed(Builder& b, Complex basis) const {
        return basis.each([&](Value part) { return view(b, b.add(kMul, {part, window}), {-1, 1, 1, length}); });
    }

    int64_t length, hop;
    Value window;
    double gain;
};

Values shortTimeTransform(Builder& b, const Node& node) {
    const Type type = b.type(node.input(0));
    if (node.attrs.has("align_to_window") && node.attrs.flag("align_to_window"))
        reject("align_to_window is not supported");
    const Frames frames(b, node, node.input(2), type.dtype);
    const bool isHalf = node.attrs.has("onesided") ? node.attrs.flag("onesided") : !node.input(1);
    const int64_t bins = isHalf ? frames.length / 2 + 1 : frames.length;
    const auto even = [gain = frames.gain](int64_t, int64_t) { return gain; };
    const Complex weights =
        frames.windowed(b, basisOf(b, type.dtype, {bins, frames.length}, frames.length, kForward, even));
    const Complex lines = complexAt(node, 0).each([&](Value part) { return view(b, part, {-1, 1, 1, type.size(-1)}); });
    return productBy(b, lines, weights,
                     [&](Value line, Value weight) {
                         const Value spectra = b.add(kConvolution, {line, weight}, {{"stride", Ints{1, frames.hop}}});
                         return view(b, spectra, type.rank() == 1 ? Shape{bins, -1} : Shape{type.size(0), bins, -1});
                     })
        .parts();
}

Values inverseShortTimeTransform(Builder& b, const Node& node) {
    const Type type = b.type(node.input(0));
    const Frames frames(b, node, node.input(2), type.dtype);
    const int64_t length = frames.length, bins = type.size(-2), count = type.size(-1);
    if (bins != length / 2 + 1) reject("only one-sided spectra are supported");
    const Attrs overlap{{"stride", Ints{1, frames.hop}}, {"transposed", true}};
    const auto weight = [=, gain = frames.gain](int64_t bin, int64_t) {
        return mirrorsOf(bin, length) / gain / static_cast<double>(length);
    };
    const Complex spectra = complexAt(node, 0).each([&](Value part) { return view(b, part, {-1, bins, 1, count}); });
    const Value sums =
        productBy(b, spectra, frames.windowed(b, basisOf(b, type.dtype, {bins, length}, length, kInverse, weight)),
                  [&](Value spectrum, Value weights) { return b.add(kConvolution, {spectrum, weights}, overlap); })
            .real;
    const Value ones = generated(b, {type.dtype, {1, 1, 1, count}}, [](int64_t) { return 1; });
    const Value envelope = b.add(kConvolution, {ones, frames.windowed(b, {frames.window, {}}).real}, overlap);

    const int64_t first = node.attrs.flag("center") ? length / 2 : 0, whole = b.type(sums).size(3);
    const int64_t wanted = node.attrs.has("length") ? node.attrs.integer("length") : whole - 2 * first,
                  kept = std::min(wanted, whole - first);
    Value signal =
        b.add(kMul, {slice(b, sums, 3, first, kept), b.add(kReciprocal, {slice(b, envelope, 3, first, kept)})});
    if (kept < wanted) signal = b.add(kPad, {signal}, {{"pad", Ints{0, wanted - kept}}});
    return {view(b, signal, type.rank() == 2 ? Shape{wanted} : Shape{type.size(0), wanted})};
}

Values asPairs(Builder& b, Values parts) {
    Shape shape = b.shape(parts[0]);
    shape.push_back(1);
    return b.addAll(kCat, {view(b, parts[0], shape), view(b, parts[1], shape)}, {{"dim", int64_t{-1}}});
}

Decompose shiftedSpectrum(int64_t direction) {
    return [=](Builder& b, const Node& node) {
        Value x = node.input(0);
        for (const int64_t axis :
             node.attrs.has("dim") ? node.attrs.ints("dim") : kernels::identityOrder(b.type(x).rank())) {
            const int64_t size = b.type(x).size(axis), first = (size + (direction > 0 ? 1 : 0)) / 2;
            x = b.add(kCat, {slice(b, x, axis, first, size - first), slice(b, x, axis, 0, first)}, {{"dim", axis}});
        }
        return Values{x};
    };
}

// Arithmetic

Decompose complexSum(const OpDef& op) {
    return [&op](Builder& b, const Node& node) {
        const double alpha = node.attrs.number("alpha");
        const Complex x = complexAt(node, 0), y = complexAt(node, 2).each([&](Value part) {
            return alpha == 1 ? part : withScalar(b, kMul, part, alpha);
        });
        return filledOut(b, {combined(b, op, x.real, y.real), combined(b, op, x.imag, y.imag)});
    };
}

Decompose complexProduct(const OpDef& op) {
    return [&op](Builder& b, const Node& node) {
        return filledOut(b, product(b, complexAt(node, 0), complexAt(node, 2), op));
    };
}

Values complexQuotient(Builder& b, const Node& node) {
    const Complex x = complexAt(node, 0), y = complexAt(node, 2);
    const Value divisor = y.imag ? squaredSize(b, y) : y.real;
    return filledOut(b, (y.imag ? product(b, x, conjugate(b, y)) : x).each([&](Value part) {
        return b.add(kDiv, {part, divisor});
    }));
}

Values fromPolar(Builder& b, Value size, Value angle) {
    return {b.add(kMul, {size, b.add(kCos, {angle})}), b.add(kMul, {size, b.add(kSin, {angle})})};
}

Values complexCast(Builder& b, const Node& node) {
    const Complex z = complexAt(node, 0);
    if (node.attrs.has("dtype") && node.attrs.dtype("dtype") != DType::Other)
        return {castTo(b, z.real, node.attrs.dtype("dtype"))};
    return filledOut(b, z.each([&](Value part) { return asFloat(b, part); }));
}

constexpr const char *kOneAxis = "self self_imag? | n=none dim=-1 norm=none",
                     *kTwoAxes = "self self_imag? | s=none dim=[-2,-1] norm=none",
                     *kAllAxes = "self self_imag? | s=none dim=none norm=none", *kOneNumber = "self self_imag",
                     *kTwoNumbers = "self self_imag? other other_imag?",
                     *kScaledSum = "self self_imag? other other_imag? | alpha=1",
                     *kShortTime = "self self_imag? window? | n_fft hop_length=none win_length=none normalized=false "
                                   "onesided=none return_complex=none align_to_window=none";

const OpDef kFourierRows[] = {
    composite("aten.fft_fft.complex", kOneAxis, transform(Spectrum::Whole, kForward)),
    composite("aten.fft_fft2.complex", kTwoAxes, transform(Spectrum::Whole, kForward)),
    composite("aten.fft_fftn.complex", kAllAxes, transform(Spectrum::Whole, kForward)),
    composite("aten.fft_ifft.complex", kOneAxis, transform(Spectrum::Whole, kInverse)),
    composite("aten.fft_ifft2.complex", kTwoAxes, transform(Spectrum::Whole, kInverse)),
    composite("aten.fft_ifftn.complex", kAllAxes, transform(Spectrum::Whole, kInverse)),
    composite("aten.fft_rfft.complex", kOneAxis, transform(Spectrum::HalfOfReal, kForward)),
    composite("aten.fft_rfft2.complex", kTwoAxes, transform(Spectrum::HalfOfReal, kForward)),
    composite("aten.fft_rfftn.complex", kAllAxes, transform(Spectrum::HalfOfReal, kForward)),
    composite("aten.fft_irfft.complex", kOneAxis, transform(Spectrum::RealFromHalf, kInverse)),
    composite("aten.fft_irfft2.complex", kTwoAxes, transform(Spectrum::RealFromHalf, kInverse)),
    composite("aten.fft_irfftn.complex", kAllAxes, transform(Spectrum::RealFromHalf, kInverse)),
    composite("aten._fft_r2c.complex", "self | dim normalization onesided", transform(Spectrum::HalfOfReal, kForward)),
    composite("aten._fft_c2r.complex", "self self_imag | dim normalization last_dim_size",
              transform(Spectrum::RealFromHalf, kInverse)),
    composite("aten._fft_c2c.complex", "self self_imag | dim normalization forward",
              transform(Spectrum::Whole, kForward)),
    composite("aten.stft.complex", kShortTime, shortTimeTransform),
    composite("aten.stft.default", kShortTime,
              [](Builder& b, const Node& node) { return asPairs(b, shortTimeTransform(b, node)); }),
    composite("aten.istft.complex",
              "self self_imag window? | n_fft hop_length=none win_length=none center=true normalized=false "
              "onesided=none length=none return_complex=false",
              inverseShortTimeTransform),
    composite("aten.fft_fftshift.default", "self | dim=none", shiftedSpectrum(1)),
    composite("aten.fft_ifftshift.default", "self | dim=none", shiftedSpectrum(-1)),
    alias("aten.view_as_real.complex", kOneNumber,
          [](Builder& b, const Node& node) { return asPairs(b, node.inputs); }),
    alias("aten.view_as_complex.complex", "self",
          [](Builder& b, const Node& node) {
              const auto part = [&](int64_t index) {
                  return b.add(kSelect, node.inputs, {{"dim", int64_t{-1}}, {"index", index}});
              };
              return Values{part(0), part(1)};
          }),
    alias("aten.real.complex", kOneNumber, [](Builder&, const Node& node) { return Values{node.input(0)}; }),
    alias("aten.imag.complex", kOneNumber, [](Builder&, const Node& node) { return Values{node.input(1)}; }),
    alias("aten.complex.complex", "real imag",
          [](Builder& b, const Node& node) { return filledOut(b, complexAt(node, 0)); }),
    alias("aten._to_copy.complex", "self self_imag? | dtype=none", complexCast),
    alias("aten.to.complex", "self self_imag? | dtype=none copy=false", complexCast),
    composite("aten.conj.complex", kOneNumber,
              [](Builder& b, const Node& node) { return conjugate(b, complexAt(node, 0)).parts(); }),
    composite("aten._conj.complex", kOneNumber,
              [](Builder& b, const Node& node) { return conjugate(b, complexAt(node, 0)).parts(); }),
    composite("aten.abs.complex", kOneNumber,
              [](Builder& b, const Node& node) { return b.addAll(kSqrt, {squaredSize(b, complexAt(node, 0))}); }),
    composite("aten.angle.complex", kOneNumber,
              [](Builder& b, const Node& node) { return b.addAll(kAtan2, {node.input(1), node.input(0)}); }),
    composite("aten.polar.complex", "abs angle",
              [](Builder& b, const Node& node) { return fromPolar(b, node.input(0), node.input(1)); }),
    composite("aten.exp.complex", kOneNumber,
              [](Builder& b, const Node& node) { return fromPolar(b, b.add(kExp, {node.input(0)}), node.input(1)); }),
    composite("aten.add.complex", kScaledSum, complexSum(kAdd)),
    composite("aten.sub.complex", kScaledSum, complexSum(kSub)),
    composite("aten.mul.complex", kTwoNumbers, complexProduct(kMul)),
    composite("aten.matmul.complex", kTwoNumbers, complexProduct(kMatmul)),
    composite("aten.div.complex", kTwoNumbers, complexQuotient),
};

} // namespace
} // namespace dg::edge

dg::ops::OpList dg::ops::fourierOps() { return listOf(edge::kFourierRows); }
