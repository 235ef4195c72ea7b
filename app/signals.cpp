#include "app/signals.h"

#include "engine/support/leftovers.h"

#include <atomic>
#include <csignal>
#include <thread>

namespace dg {
namespace {

std::atomic<bool> takesStopRequests = false, wasAskedToStop = false;

} // namespace

StopRequests::StopRequests() { takesStopRequests = true; }
StopRequests::~StopRequests() { takesStopRequests = false; }
bool StopRequests::wasAsked() const { return wasAskedToStop; }

void endCleanlyOnSignals() {
    sigset_t ending;
    sigemptyset(&ending);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        // As under nohup.
        struct sigaction inherited{};
        sigaction(signal, nullptr, &inherited);
        if (inherited.sa_handler != SIG_IGN) sigaddset(&ending, signal);
    }
    pthread_sigmask(SIG_BLOCK, &ending, nullptr);
    std::thread([ending] {
        int signal = 0;
        sigwait(&ending, &signal);
        if (takesStopRequests && signal != SIGHUP) {
            wasAskedToStop = true;
            sigwait(&ending, &signal);
        }
        discardLeftovers();
        // Dying of the signal tells a calling script to stop too.
        pthread_sigmask(SIG_UNBLOCK, &ending, nullptr);
        std::raise(signal);
    }).detach();
}

} // namespace dg
