#pragma once

#include "engine/support/error.h"

#include <functional>

// What long work needs from its caller: a way to be stopped, and a place to report progress.
namespace dg {

struct Job {
    /// Both may be empty, and may be called from several threads.
    std::function<bool()> wantsToStop = nullptr;
    std::function<void(const std::string& activity, double fraction)> onProgress = nullptr;

    bool isCancelled() const { return wantsToStop && wantsToStop(); }

    void checkCancelled() const {
        if (isCancelled()) throw Error("cancelled", Error::Kind::Cancelled);
    }

    /// `fraction` is negative while it is unknown.
    void report(const std::string& activity, double fraction) const {
        checkCancelled();
        if (onProgress) onProgress(activity, fraction);
    }

    /// For a part of the work whose own progress would hide that of the whole.
    Job withoutProgress() const { return {wantsToStop}; }
};

} // namespace dg
