#pragma once

#include "engine/data/images.h"
#include "engine/ir/attrs.h"

#include <map>

// From a decoded image to a model's input.
namespace dg {

/// As the user gave them, by key.
using ImageSettings = std::map<std::string, std::string>;

struct ImageSettingDef {
    const char *key, *label, *example;
};
constexpr ImageSettingDef kImageSettings[] = {{"resize", "Resize", "256, or 240x320"},
                                              {"crop", "Centre crop", "224"},
                                              {"mean", "Mean", "0.485, 0.456, 0.406"},
                                              {"std", "Std", "0.229, 0.224, 0.225"},
                                              {"channels", "Channel order", "rgb or bgr"}};

/// Turns images into a model's input, as torchvision's Resize, CenterCrop, ToTensor and Normalize do.
class Preprocessing {
public:
    /// Rejects an unknown key, or a value that cannot be used.
    explicit Preprocessing(const ImageSettings& settings);

    /// One entry of the batch. Rejects an input that is not an image's shape.
    Tensor apply(Image image, const Type& input) const;
    /// How many images one value of the input holds.
    static int64_t batchOf(const Type& input) { return input.rank() == 4 ? input.size(0) : 1; }

    const Ints& resize() const { return m_resize; }
    const Ints& crop() const { return m_crop; }
    const Floats& mean() const { return m_mean; }
    const Floats& deviation() const { return m_std; }
    bool isBgr() const { return m_bgr; }

private:
    Image fitted(Image image, int64_t height, int64_t width) const;

    /// Empty, one size, or a height and a width.
    Ints m_resize, m_crop;
    Floats m_mean{0}, m_std{1};
    bool m_bgr = false;
};

} // namespace dg
