#pragma once

#include <fmt/core.h>
#include <tl/expected.hpp>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace dg {

/// Thrown inside the engine, and returned as a value from its entry points (see `attempt`).
class Error : public std::runtime_error {
public:
    enum class Kind { BadInput, BadRecipe, Cancelled };

    explicit Error(const std::string& message, Kind kind = Kind::BadInput)
        : std::runtime_error(message), m_kind(kind) {}
    Kind kind() const { return m_kind; }

private:
    Kind m_kind;
};

template <class T> using Result = tl::expected<T, Error>;

template <class... Args> [[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args> [[noreturn]] void rejectUsage(fmt::format_string<Args...> format, Args&&... args) {
    throw Error(fmt::format(format, std::forward<Args>(args)...), Error::Kind::BadRecipe);
}

/// States what our own code guarantees. A breach is reported as a bug rather than ending the user's session.
inline void ensure(bool holds, const char* guarantee) {
    if (!holds) throw std::logic_error(guarantee);
}

/// Runs `work`, and puts `place` before the message of any error.
template <class Work> auto within(std::string_view place, Work&& work) {
    try {
        return work();
    } catch (const Error& error) {
        throw Error(fmt::format("{}: {}", place, error.what()), error.kind());
    }
}

template <class Work> auto attempt(Work&& work) -> Result<decltype(work())> {
    try {
        return work();
    } catch (const Error& error) {
        return tl::unexpected(error);
    } catch (const std::bad_alloc&) {
        return tl::unexpected(Error("out of memory"));
    } catch (const std::exception& bug) {
        return tl::unexpected(Error(fmt::format("internal error, please report it: {}", bug.what())));
    }
}

template <class T> T valueOrThrow(Result<T> result) {
    if (!result) throw Error(result.error());
    return std::move(*result);
}

} // namespace dg
