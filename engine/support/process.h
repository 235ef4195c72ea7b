#pragma once

#include "engine/support/job.h"

#include <chrono>
#include <string>
#include <vector>

// Child processes.
namespace dg {

struct ProcessResult {
    enum class Ending { Succeeded, Failed, TimedOut, NotStarted };
    Ending ending = Ending::NotStarted;
    std::string output, errors;
};

/// Runs a program from an argument list, with no shell. It is killed at the deadline, or when the job is cancelled.
ProcessResult runProcess(const std::vector<std::string>& arguments, std::string_view input,
                         std::chrono::milliseconds deadline, const Job& job = {});

} // namespace dg
