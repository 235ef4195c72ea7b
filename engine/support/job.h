#pragma once

#include "engine/support/error.h"

#include <functional>
#include <stop_token>

namespace dg {

/// What long work needs from its caller: a way to be stopped, and a place to report progress.
struct Job {
    std::stop_token stop;
    std::function<void(const std::string& activity, double fraction)> onProgress;

    void checkCancelled() const {
        if (stop.stop_requested()) throw Error("cancelled", Error::Kind::Cancelled);
    }

    void report(const std::string& activity, double fraction) const {
        checkCancelled();
        if (onProgress) onProgress(activity, fraction);
    }
};

} // namespace dg
