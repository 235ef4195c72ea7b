#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

// For tables of the nodes' names. Entries and their hashes lie in one array, so a lookup in a large graph misses the
// cache once. An insertion moves other entries.
namespace dg {

template <class Key> using FlatSet = tsl::robin_set<Key, std::hash<Key>, std::equal_to<>, std::allocator<Key>, true>;

template <class Key, class T>
using FlatMap = tsl::robin_map<Key, T, std::hash<Key>, std::equal_to<>, std::allocator<std::pair<Key, T>>, true>;

} // namespace dg
