#pragma once

#include "engine/ir/tensor.h"

#include <map>
#include <mutex>

// Images as the model takes them, kept for work that goes over one set several times.
namespace dg {

/// For one model and one set of samples. Threads may share it.
class DecodedImages {
public:
    /// What `decode` gave the first time for these files, as long as there was room for it.
    Tensor get(const std::string& files, const std::function<Tensor()>& decode);

private:
    std::mutex m_mutex;
    std::map<std::string, Tensor> m_images;
    int64_t m_bytes = 0;
};

/// It changes no sample, so it is no part of a cache's key, and does not keep the images alive.
struct DecodedImagesRef : std::weak_ptr<DecodedImages> {
    bool operator==(const DecodedImagesRef&) const { return true; }
};

} // namespace dg
