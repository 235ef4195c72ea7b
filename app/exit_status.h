#pragma once

#include "engine/support/error.h"

// The exit statuses of both programs.
namespace dg {

constexpr int kDone = 0, kFailed = 1, kWrongUsage = 2, kCheckNotMet = 3;
/// EX_SOFTWARE of sysexits.h.
constexpr int kInternalError = 70;

inline int exitStatusFor(const Error& error) {
    switch (error.kind()) {
    case Error::Kind::Usage: return kWrongUsage;
    case Error::Kind::Bug: return kInternalError;
    default: return kFailed;
    }
}

} // namespace dg
