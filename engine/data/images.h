#pragma once

#include "engine/support/files.h"

// Decodes PNG and JPEG files.
namespace dg {

/// Rows of red, green and blue bytes.
struct Image {
    static constexpr int64_t kChannels = 3;
    static constexpr int64_t kMaxPixels = int64_t{1} << 28;

    /// Black. Rejects one that is past the limit.
    Image(int64_t height, int64_t width);

    uint8_t* pixel(int64_t row, int64_t column) { return &bytes[(row * width + column) * kChannels]; }
    const uint8_t* pixel(int64_t row, int64_t column) const { return &bytes[(row * width + column) * kChannels]; }

    int64_t height, width;
    Bytes bytes;
};

/// A PNG or a JPEG, by its contents, turned upright as its EXIF data says. Alpha is dropped.
Image readImage(ByteView file);

} // namespace dg
