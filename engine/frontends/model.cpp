#include "engine/frontends/model.h"

#include <regex>

namespace dg {

Shape parseShape(std::string_view text) {
    // The standard library's matcher recurses for each character.
    constexpr size_t kLongest = 256;
    const std::string given(text);
    const std::regex sizes(R"(\s*[1-9]\d{0,8}(\s*(x|X|×|,)\s*[1-9]\d{0,8})*\s*)");
    if (given.size() > kLongest || !std::regex_match(given, sizes))
        rejectUsage("'{}' is not a shape, such as 1x3x224x224", given);
    Shape shape;
    const std::regex digits(R"(\d+)");
    for (auto size = std::sregex_iterator(given.begin(), given.end(), digits); size != std::sregex_iterator(); ++size)
        shape.push_back(std::stoll(size->str()));
    return shape;
}

} // namespace dg
