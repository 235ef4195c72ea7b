#pragma once

#include "engine/support/error.h"

#include <memory>
#include <mutex>
#include <typeinfo>

// Work that a node need not repeat for each sample.
namespace dg {

/// What a kernel has worked out from its node's attributes and types, for the node's later runs. Never from values.
struct NodeMemo {
    std::mutex mutex;
    std::shared_ptr<const void> kept;
    const std::type_info* type = nullptr;
};

/// What `make` gives. With a memo, it is called only the first time.
template <class Make> auto remembered(NodeMemo* memo, const Make& make) {
    using Kept = const decltype(make());
    if (!memo) return std::shared_ptr<Kept>(new Kept(make()));
    const std::lock_guard lock(memo->mutex);
    if (!memo->kept) {
        memo->kept = std::shared_ptr<Kept>(new Kept(make()));
        memo->type = &typeid(Kept);
    }
    ensure(*memo->type == typeid(Kept), "a node remembers one thing");
    return std::static_pointer_cast<Kept>(memo->kept);
}

} // namespace dg
