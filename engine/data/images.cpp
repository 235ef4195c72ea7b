#include "engine/data/images.h"
#include "engine/support/error.h"

#include <csetjmp>
#include <cstdio>
#include <libexif/exif-data.h>
#include <png.h>

// libjpeg's headers need those above, and this order.
#include <jpeglib.h>

#include <jerror.h>

#include <algorithm>
#include <memory>

namespace dg {
namespace {

/// From a JPEG file, or from an EXIF block with its header. 1 is upright.
int orientationIn(ByteView bytes) {
    const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
        exif_data_new_from_data(bytes.data(), static_cast<unsigned>(bytes.size())), exif_data_unref);
    const ExifEntry* entry = exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    return entry && entry->size >= 2 ? exif_get_short(entry->data, exif_data_get_byte_order(exif.get())) : 1;
}

Image upright(Image stored, int orientation) {
    if (orientation < 2 || orientation > 8) return stored;
    const bool turned = orientation >= 5;
    const bool fromBottom = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    const bool fromRight = orientation == 2 || orientation == 3 || orientation >= 7;
    Image image(turned ? stored.width : stored.height, turned ? stored.height : stored.width);
    for (int64_t row = 0; row < image.height; ++row) {
        for (int64_t column = 0; column < image.width; ++column) {
            const int64_t y = turned ? column : row, x = turned ? row : column;
            std::copy_n(stored.pixel(fromBottom ? stored.height - 1 - y : y, fromRight ? stored.width - 1 - x : x),
                        Image::kChannels, image.pixel(row, column));
        }
    }
    return image;
}

/// Through libjpeg itself, since TurboJPEG tells only of a file's first warning.
class JpegReader {
public:
    explicit JpegReader(ByteView file) : m_file(file) {
        m_jpeg.err = jpeg_std_error(&m_errors);
        m_jpeg.client_data = this;
        m_errors.error_exit = fail;
        m_errors.emit_message = failIfDamaged;
    }
    JpegReader(const JpegReader&) = delete;
    JpegReader& operator=(const JpegReader&) = delete;
    ~JpegReader() { jpeg_destroy_decompress(&m_jpeg); }

    Image read() {
        guarded([&] {
            jpeg_create_decompress(&m_jpeg);
            jpeg_mem_src(&m_jpeg, m_file.data(), m_file.size());
            jpeg_read_header(&m_jpeg, TRUE);
        });
        Image image(m_jpeg.image_height, m_jpeg.image_width);
        const bool isInk = m_jpeg.out_color_space == JCS_CMYK;
        if (!isInk) m_jpeg.out_color_space = JCS_RGB;
        m_jpeg.progress = &m_progress;
        Bytes inks(image.width * kInks);
        guarded([&] {
            jpeg_start_decompress(&m_jpeg);
            for (int64_t row = 0; row < image.height; ++row) {
                JSAMPROW into = isInk ? inks.data() : image.pixel(row, 0);
                jpeg_read_scanlines(&m_jpeg, &into, 1);
                if (isInk) convertInks(inks, image.pixel(row, 0));
            }
        });
        return upright(std::move(image), orientationIn(m_file));
    }

private:
    static constexpr size_t kInks = 4;
    /// Each scan of a progressive file costs a pass over the image, and real files have about ten.
    static constexpr int kMostScans = 500;

    /// As Pillow does. The file stores each ink inverted.
    static void convertInks(ByteView inks, uint8_t* rgb) {
        for (size_t pixel = 0; pixel < inks.size(); pixel += kInks) {
            const int white = inks[pixel + 3];
            for (const int colour : inks.subspan(pixel, 3))
                *rgb++ = static_cast<uint8_t>(white - ((255 - colour) * white + 127) / 255);
        }
    }

    /// An error jumps out of `calls`, so that must own nothing.
    void guarded(const auto& calls) {
        if (setjmp(m_escape) != 0) reject("the JPEG cannot be read: {}", m_message);
        calls();
    }

    static void fail(j_common_ptr jpeg) {
        auto& reader = *static_cast<JpegReader*>(jpeg->client_data);
        jpeg->err->format_message(jpeg, reader.m_message);
        std::longjmp(reader.m_escape, 1);
    }

    /// Other warnings are about markers and metadata, and leave the pixels whole.
    static void failIfDamaged(j_common_ptr jpeg, int level) {
        const int code = jpeg->err->msg_code;
        const bool lacksScans =
            code == JWRN_JPEG_EOF && static_cast<JpegReader*>(jpeg->client_data)->m_jpeg.progressive_mode;
        const bool lacksPixels = code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_ARITH_BAD_CODE ||
                                 code == JWRN_MUST_RESYNC;
        if (level < 0 && (lacksScans || lacksPixels)) fail(jpeg);
    }

    static void limitScans(j_common_ptr jpeg) {
        auto& reader = *static_cast<JpegReader*>(jpeg->client_data);
        if (reader.m_jpeg.input_scan_number <= kMostScans) return;
        std::snprintf(reader.m_message, sizeof reader.m_message, "it has more than %d scans", kMostScans);
        std::longjmp(reader.m_escape, 1);
    }

    ByteView m_file;
    jpeg_decompress_struct m_jpeg{};
    jpeg_error_mgr m_errors{};
    jpeg_progress_mgr m_progress{limitScans};
    std::jmp_buf m_escape{};
    char m_message[JMSG_LENGTH_MAX] = {};
};

/// libpng's simple interface corrects gamma, which PyTorch's loaders do not.
class PngReader {
public:
    explicit PngReader(ByteView file) : m_unread(file) { png_set_read_fn(m_png, this, supply); }
    PngReader(const PngReader&) = delete;
    PngReader& operator=(const PngReader&) = delete;
    ~PngReader() { png_destroy_read_struct(&m_png, &m_info, nullptr); }

    Image read() {
        guarded([&] {
            png_read_info(m_png, m_info);
            png_set_expand(m_png);
            png_set_strip_16(m_png);
            png_set_strip_alpha(m_png);
            png_set_gray_to_rgb(m_png);
            png_set_interlace_handling(m_png);
            png_read_update_info(m_png, m_info);
        });
        Image image(png_get_image_height(m_png, m_info), png_get_image_width(m_png, m_info));
        std::vector<png_bytep> rows;
        for (int64_t row = 0; row < image.height; ++row) rows.push_back(image.pixel(row, 0));
        guarded([&] {
            png_read_image(m_png, rows.data());
            png_read_end(m_png, m_info);
        });
        png_uint_32 size = 0;
        png_bytep data = nullptr;
        if (png_get_eXIf_1(m_png, m_info, &size, &data) == 0) return image;
        return upright(std::move(image),
                       orientationIn(asBytes(std::string("Exif\0\0", 6).append(asText({data, size})))));
    }

private:
    /// An error jumps out of `calls`, so that must own nothing.
    void guarded(const auto& calls) {
        if (setjmp(png_jmpbuf(m_png)) != 0) reject("the PNG cannot be read: {}", m_error);
        calls();
    }

    static void fail(png_structp png, const char* message) {
        static_cast<PngReader*>(png_get_error_ptr(png))->m_error = message;
        png_longjmp(png, 1);
    }

    static void supply(png_structp png, png_bytep into, size_t count) {
        ByteView& unread = static_cast<PngReader*>(png_get_io_ptr(png))->m_unread;
        if (count > unread.size()) png_error(png, "it is cut short");
        std::copy_n(unread.begin(), count, into);
        unread = unread.subspan(count);
    }

    ByteView m_unread;
    std::string m_error;
    png_structp m_png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, const char*) {});
    png_infop m_info = png_create_info_struct(m_png);
};

} // namespace

Image::Image(int64_t height, int64_t width) : height(height), width(width) {
    if (height < 1 || width < 1 || height > kMaxPixels / width)
        reject("an image of {}×{} is outside the limit of 1 to {} pixels", height, width, kMaxPixels);
    bytes.resize(height * width * kChannels);
}

Image readImage(ByteView file) {
    if (asText(file).starts_with("\x89PNG")) return PngReader(file).read();
    if (asText(file).starts_with("\xff\xd8")) return JpegReader(file).read();
    reject("{}", file.empty() ? "the file is empty" : "this is neither a PNG nor a JPEG, whatever its name says");
}

} // namespace dg
