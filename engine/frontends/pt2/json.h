#pragma once

#include "engine/support/error.h"

#include <nlohmann/json.hpp>

// Checked access to the JSON of an exported program.
namespace dg::pt2 {

using Json = nlohmann::json;

/// The library would convert a real number too, whatever its size.
inline int64_t integerIn(const Json& value) {
    if (!value.is_number_integer())
        reject("the exported program is damaged: an integer is expected. Export the model again");
    return value.get<int64_t>();
}

} // namespace dg::pt2
