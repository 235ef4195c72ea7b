#pragma once

#include <functional>
#include <list>
#include <mutex>

// What must not outlive a program that is interrupted: its child processes and its temporary files.
namespace dg {

/// While it lives, `discardLeftovers` calls its function.
class Leftover {
public:
    explicit Leftover(std::function<void()> discard);
    Leftover(const Leftover&) = delete;
    Leftover& operator=(const Leftover&) = delete;
    ~Leftover();

private:
    std::list<std::function<void()>>::iterator m_entry;
};

/// While it is held, `discardLeftovers` waits: for steps that must happen together or not at all.
std::unique_lock<std::recursive_mutex> uninterrupted();

/// The newest first. The program must then end: any thread that would make or drop another one waits for ever.
void discardLeftovers();

} // namespace dg
