#pragma once

// A clean end when the program is interrupted.
namespace dg {

/// From now on Ctrl-C, a hang-up or a request to terminate first ends the child processes and removes the temporary
/// files. Call it before any thread is started.
void endCleanlyOnSignals();

} // namespace dg
