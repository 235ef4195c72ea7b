#pragma once

#include "engine/support/files.h"

#include <deque>
#include <string>

// Python's pickle format, read as data. Nothing in it is executed.
namespace dg {

/// A pickle read as data: a call is recorded, never made. Objects may refer to each other in cycles.
class Pickle {
public:
    struct Object {
        enum class Kind { Other, Integer, Text, List, Dict, Global, Call };
        Kind kind = Kind::Other;
        int64_t integer = 0;
        /// For a Global, "module.name".
        std::string text;
        /// A Dict holds keys and values in turn. A Call holds the callee, its arguments, and any items set on it.
        std::vector<const Object*> items;

        const Object& at(size_t index) const;
    };

    explicit Pickle(ByteView bytes);
    Pickle(const Pickle&) = delete;
    Pickle& operator=(const Pickle&) = delete;

    const Object& root() const { return *m_root; }

private:
    std::deque<Object> m_objects;
    const Object* m_root = nullptr;
};

} // namespace dg
