#pragma once

// A clean end when the program is interrupted.
namespace dg {

/// From now on Ctrl-C, a hang-up or a request to terminate first ends the child processes and removes the temporary
/// files. Call it before any thread is started.
void endCleanlyOnSignals();

/// While one exists, the first interrupt or termination only asks the work to stop. A second ends the program.
class StopRequests {
public:
    StopRequests();
    ~StopRequests();
    StopRequests(const StopRequests&) = delete;
    StopRequests& operator=(const StopRequests&) = delete;

    bool wasAsked() const;
};

} // namespace dg
