#pragma once

#include <fmt/core.h>
#include <tl/expected.hpp>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

// How work fails. The engine throws `Error`, and each border (a command, a job, a call of the library) turns it into a
// value with `attempt`.
namespace dg {

class Error : public std::runtime_error {
public:
    /// Whose fault it is. Exit statuses and banners follow from this.
    enum class Kind {
        /// A file cannot be used, or the machine has no room for it.
        Input,
        /// A flag, or an entry of the recipe, is wrong.
        Usage,
        /// A vendor's tool is missing or has failed.
        Vendor,
        Cancelled,
        /// Our own code broke one of its guarantees.
        Bug,
    };

    explicit Error(const std::string& cause, Kind kind = Kind::Input, std::string node = {});

    Kind kind() const { return m_kind; }
    /// The op whose pinning to the CPU would get past the error. Mostly empty.
    const std::string& node() const { return m_node; }
    /// The message, without the apology that a bug's starts with.
    std::string_view cause() const;
    /// Whether it says no to what the user gave, so that work on other things may go on.
    bool isRejection() const { return m_kind == Kind::Input || m_kind == Kind::Usage; }

private:
    Kind m_kind;
    std::string m_node;
};

template <class T> using Result = tl::expected<T, Error>;

[[noreturn]] void throwError(Error::Kind kind, fmt::string_view format, fmt::format_args arguments);

template <class... Args> [[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
    throwError(Error::Kind::Input, format, fmt::make_format_args(args...));
}

template <class... Args> [[noreturn]] void rejectUsage(fmt::format_string<Args...> format, Args&&... args) {
    throwError(Error::Kind::Usage, format, fmt::make_format_args(args...));
}

/// States what our own code guarantees. A breach is reported as a bug, and does not end the program.
inline void ensure(bool holds, const char* guarantee) {
    if (!holds) throwError(Error::Kind::Bug, "it should hold that {}", fmt::make_format_args(guarantee));
}

/// Runs `work`, and puts `place` before the cause of any error.
template <class Work> auto within(std::string_view place, Work&& work) {
    try {
        return work();
    } catch (const Error& error) {
        const std::string_view cause = error.cause();
        throwError(error.kind(), "{}: {}", fmt::make_format_args(place, cause));
    }
}

/// Runs a check of something that our own code has made. If that is rejected, the fault is ours.
template <class Work> auto checkOwnWork(Work&& work) {
    try {
        return work();
    } catch (const Error& error) {
        if (!error.isRejection()) throw;
        throw Error(std::string(error.cause()), Error::Kind::Bug);
    }
}

/// The exception that is being handled. One that the engine did not throw on purpose is a bug.
Error currentError();

template <class Work> auto resultOf(Work&& work) -> Result<decltype(work())> {
    if constexpr (std::is_void_v<decltype(work())>) {
        work();
        return {};
    } else {
        return work();
    }
}

/// For a border: any failure becomes a value.
template <class Work> auto attempt(Work&& work) -> Result<decltype(work())> {
    try {
        return resultOf(work);
    } catch (const std::exception&) {
        return tl::unexpected(currentError());
    }
}

/// For work that the engine can do without. Only a rejection becomes a value, so a bug is never taken for bad input.
template <class Work> auto catchRejection(Work&& work) -> Result<decltype(work())> {
    try {
        return resultOf(work);
    } catch (const Error& error) {
        if (!error.isRejection()) throw;
        return tl::unexpected(error);
    }
}

template <class T> T valueOrThrow(Result<T> result) {
    if (!result) throw Error(result.error());
    return std::move(*result);
}

} // namespace dg
