#include "engine/data/preprocessing.h"
#include "engine/frontends/model.h"
#include "engine/support/text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dg {
namespace {

// Settings

/// Lists are often pasted from Python.
std::string withoutBrackets(std::string text) {
    std::erase_if(text, [](char c) { return std::string_view("()[]").find(c) != std::string_view::npos; });
    return text;
}

Ints sizeIn(const std::string& key, const std::string& text) {
    const auto size = catchRejection([&] { return parseShape(withoutBrackets(text)); });
    if (!size || size->size() > 2) rejectUsage("'{}' is '{}', but must be a size, such as 224 or 240x320", key, text);
    return *size;
}

Floats numbersIn(const std::string& key, const std::string& text) {
    std::string spaced = withoutBrackets(text);
    std::ranges::replace(spaced, ',', ' ');
    Floats numbers;
    for (const std::string& word : split(spaced, ' ')) numbers.push_back(parseNumber(word).value_or(NAN));
    const auto unusable = [&](double number) { return std::isnan(number) || (key == "std" && number <= 0); };
    if ((numbers.size() != 1 && numbers.size() != 3) || std::ranges::any_of(numbers, unusable))
        rejectUsage("'{}' is '{}', but must be one {}number or three, such as 0.5, 0.25, 0.5", key, text,
                    key == "std" ? "positive " : "");
    return numbers;
}

// Geometry

/// Rescales the rows, and transposes. The triangle filter widens when shrinking, so that every pixel counts.
Image resizedAndTurned(const Image& image, int64_t width) {
    const double step = static_cast<double>(image.width) / static_cast<double>(width), reach = std::max(step, 1.0);
    Image result(width, image.height);
    std::vector<float> weights;
    for (int64_t column = 0; column < width; ++column) {
        const double centre = (static_cast<double>(column) + 0.5) * step;
        const auto first = std::max<int64_t>(std::llround(centre - reach), 0),
                   end = std::min<int64_t>(std::llround(centre + reach), image.width);
        weights.clear();
        for (int64_t x = first; x < end; ++x)
            weights.push_back(
                static_cast<float>(std::max(1 - std::fabs(static_cast<double>(x) + 0.5 - centre) / reach, 0.0)));
        const float total = std::reduce(weights.begin(), weights.end());
        for (int64_t row = 0; row < image.height; ++row) {
            const uint8_t* source = image.pixel(row, first);
            float sums[Image::kChannels] = {};
            for (const float weight : weights)
                for (float& sum : sums) sum += weight * static_cast<float>(*source++);
            std::ranges::transform(sums, result.pixel(column, row),
                                   [&](float sum) { return static_cast<uint8_t>(sum / total + 0.5F); });
        }
    }
    return result;
}

Image resized(const Image& image, int64_t height, int64_t width) {
    return resizedAndTurned(resizedAndTurned(image, width), height);
}

/// To the smallest size of its own proportions that covers this one.
Image covering(const Image& image, int64_t height, int64_t width) {
    return height * image.width >= width * image.height ? resized(image, height, height * image.width / image.height)
                                                        : resized(image, width * image.height / image.width, width);
}

Image centre(const Image& image, int64_t height, int64_t width, const char* wanted) {
    if (height > image.height || width > image.width)
        reject("the image is {}×{} by then, but {} {}×{}. Change the image settings", image.height, image.width, wanted,
               height, width);
    const auto half = [](int64_t spare) { return std::llrint(static_cast<double>(spare) / 2); };
    Image result(height, width);
    for (int64_t row = 0; row < height; ++row)
        std::copy_n(image.pixel(half(image.height - height) + row, half(image.width - width)), width * Image::kChannels,
                    result.pixel(row, 0));
    return result;
}

/// ITU-R 601 luma, in Pillow's fixed point.
uint8_t grey(const uint8_t* rgb) {
    return static_cast<uint8_t>((rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >> 16);
}

struct ImageShape {
    int64_t channels, height, width;
    bool channelsLast;
};

ImageShape imageShapeOf(const Type& input) {
    const auto holdsColours = [&](int64_t axis) { return input.size(axis) == 1 || input.size(axis) == 3; };
    if ((input.rank() == 3 || input.rank() == 4) && (isFloat(input.dtype) || input.dtype == DType::U8)) {
        if (holdsColours(-3)) return {input.size(-3), input.size(-2), input.size(-1), false};
        if (holdsColours(-1)) return {input.size(-1), input.size(-3), input.size(-2), true};
    }
    reject("this is an image, but the model takes {}, which is not one of 1 or 3 channels", typeLabel(input));
}

} // namespace

Preprocessing::Preprocessing(const ImageSettings& settings) {
    for (const auto& [key, text] : settings) {
        if (key == "resize" || key == "crop") {
            (key == "resize" ? m_resize : m_crop) = sizeIn(key, text);
        } else if (key == "mean" || key == "std") {
            (key == "mean" ? m_mean : m_std) = numbersIn(key, text);
        } else if (key == "channels") {
            m_bgr = lowercase(text) == "bgr";
            if (!m_bgr && lowercase(text) != "rgb") rejectUsage("'channels' is '{}'; choose from rgb, bgr", text);
        } else {
            rejectUsage("'{}' is not an image setting; those are {}", key,
                        join(kImageSettings, ", ", [](const ImageSettingDef& def) { return def.key; }));
        }
    }
}

Image Preprocessing::fitted(Image image, int64_t height, int64_t width) const {
    if (m_resize.size() == 1) image = covering(image, m_resize[0], m_resize[0]);
    if (m_resize.size() == 2) image = resized(image, m_resize[0], m_resize[1]);
    if (!m_crop.empty()) image = centre(image, m_crop.front(), m_crop.back(), "the crop is");
    if (m_resize.empty()) image = covering(image, height, width);
    return centre(image, height, width, "the model takes");
}

Tensor Preprocessing::apply(Image image, const Type& input) const {
    const auto [channels, height, width, channelsLast] = imageShapeOf(input);
    if (channels < std::ssize(m_mean) || channels < std::ssize(m_std))
        rejectUsage("the mean or the std has 3 values, but the model takes grey images");
    const bool takesBytes = input.dtype == DType::U8;
    if (takesBytes && (m_mean != Floats{0} || m_std != Floats{1}))
        rejectUsage("the model takes bytes, so its images can have no mean or std");
    if (channels == 1)
        for (uint8_t* rgb = image.bytes.data(); rgb != std::to_address(image.bytes.end()); rgb += Image::kChannels)
            std::fill_n(rgb, Image::kChannels, grey(rgb));
    image = fitted(std::move(image), height, width);

    Tensor result(Type{DType::F32, {input.size(-3), input.size(-2), input.size(-1)}});
    const auto values = result.edit<float>();
    for (int64_t channel = 0; channel < channels; ++channel) {
        const auto mean = static_cast<float>(m_mean[channel % m_mean.size()]),
                   spread = static_cast<float>(m_std[channel % m_std.size()]);
        for (int64_t i = 0; i < height * width; ++i) {
            const float byte = image.pixel(0, i)[m_bgr ? 2 - channel : channel];
            values[channelsLast ? i * channels + channel : channel * height * width + i] =
                takesBytes ? byte : (byte / 255 - mean) / spread;
        }
    }
    return result.to(input.dtype);
}

} // namespace dg
