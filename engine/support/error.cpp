#include "engine/support/error.h"

#include <filesystem>

namespace dg {
namespace {

constexpr std::string_view kApology = "internal error. The fault is Delegraph's, not your model's; please report it: ";

} // namespace

Error::Error(const std::string& cause, Kind kind, std::string node)
    : std::runtime_error(kind == Kind::Bug ? std::string(kApology) + cause : cause), m_kind(kind),
      m_node(std::move(node)) {}

std::string_view Error::cause() const {
    return std::string_view(what()).substr(m_kind == Kind::Bug ? kApology.size() : 0);
}

void throwError(Error::Kind kind, fmt::string_view format, fmt::format_args arguments) {
    throw Error(fmt::vformat(format, arguments), kind);
}

Error currentError() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return Error("out of memory");
    } catch (const std::filesystem::filesystem_error& error) {
        return Error(error.what());
    } catch (const std::exception& unexpected) {
        return Error(unexpected.what(), Error::Kind::Bug);
    }
}

} // namespace dg
