#include "engine/support/leftovers.h"

namespace dg {
namespace {

std::recursive_mutex registryMutex;
std::list<std::function<void()>> registry;

} // namespace

std::unique_lock<std::recursive_mutex> uninterrupted() { return std::unique_lock(registryMutex); }

Leftover::Leftover(std::function<void()> discard) {
    const auto lock = uninterrupted();
    m_entry = registry.insert(registry.begin(), std::move(discard));
}

Leftover::~Leftover() {
    const auto lock = uninterrupted();
    registry.erase(m_entry);
}

void discardLeftovers() {
    uninterrupted().release();
    for (const auto& discard : registry) discard();
}

} // namespace dg
