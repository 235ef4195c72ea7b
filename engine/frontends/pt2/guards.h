#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

// The conditions on sizes that held when a model was traced, which an archive states in Python:
// "(L['x'].size()[2] % 2) == 0". They are parsed as arithmetic, and never run.
namespace dg::pt2 {

/// `L['batch']['image'].size()[2]`
struct SizeReference {
    /// {"batch", "image"}
    std::vector<std::string> path;
    /// "size", "stride" or "storage_offset"; empty for an argument that is a number itself.
    std::string property;
    size_t axis = 0;
};

using SizeLookup = std::function<std::optional<double>(const SizeReference&)>;

/// Nothing if the guard has a form or a reference that is not known.
std::optional<bool> guardHolds(std::string_view guard, const SizeLookup& lookUp);

} // namespace dg::pt2
