#include "engine/support/process.h"

#include "engine/support/files.h"
#include "engine/support/leftovers.h"

#include <csignal>
#include <fcntl.h>
#include <fstream>
#include <spawn.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace dg {

ProcessResult runProcess(const std::vector<std::string>& arguments, std::string_view input,
                         std::chrono::milliseconds deadline, const Job& job) {
    using enum ProcessResult::Ending;
    using Clock = std::chrono::steady_clock;

    // Files instead of pipes: neither side can block the other.
    const TemporaryFolder folder;
    const Path in = folder.path() / "in", out = folder.path() / "out", err = folder.path() / "err";
    // On a full disk the child gets too little, and fails like any other.
    std::ofstream(in, std::ios::binary) << input;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, in.c_str(), O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);

    // Its own process group, so that a launcher script is killed together with the tool it started.
    posix_spawnattr_t settings;
    posix_spawnattr_init(&settings);
    posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    sigset_t noneBlocked;
    sigemptyset(&noneBlocked);
    posix_spawnattr_setsigmask(&settings, &noneBlocked);

    std::vector<char*> argv(arguments.size() + 1);
    for (size_t i = 0; i < arguments.size(); ++i) argv[i] = const_cast<char*>(arguments[i].c_str());
    pid_t child = 0;
    auto lock = uninterrupted();
    const int failure = posix_spawnp(&child, argv[0], &files, &settings, argv.data(), environ);
    posix_spawnattr_destroy(&settings);
    posix_spawn_file_actions_destroy(&files);
    if (failure != 0) return {NotStarted, "", std::generic_category().message(failure)};
    // Ctrl-C does not reach another process group.
    const Leftover running([child] {
        kill(-child, SIGKILL);
        waitpid(child, nullptr, 0);
    });
    lock.unlock();

    const auto end = Clock::now() + deadline;
    int status = -1;
    bool killed = false;
    while (waitpid(child, &status, killed ? 0 : WNOHANG) == 0) {
        killed = job.isCancelled() || Clock::now() > end;
        if (killed) kill(-child, SIGKILL);
        else std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    job.checkCancelled();
    const auto ending = status == 0 ? Succeeded : (killed ? TimedOut : Failed);
    return {ending, std::string(asText(readFile(out))), std::string(asText(readFile(err)))};
}

} // namespace dg
