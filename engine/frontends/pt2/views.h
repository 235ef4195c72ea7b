#pragma once

#include "engine/ir/builder.h"

#include <unordered_map>

// Turns writes through views into ops without side effects.
namespace dg::pt2 {

/// The value of each of a program's tensors. In PyTorch a view shares memory with its base, so a write to one is
/// carried up to the base, and each other view is then taken afresh when it is next read.
class TensorValues {
public:
    explicit TensorValues(Builder& builder) : m_builder(builder) {}

    void define(const std::string& name, Value value) { m_entries[name] = {.value = value}; }
    /// `name` must be a result of an op on `base`.
    void markAsView(const std::string& name, const std::string& base);
    /// Another name for the same tensor, as the result of an in-place op is.
    void defineAsSame(const std::string& name, const std::string& tensor);

    Value read(const std::string& name);
    void write(const std::string& name, Value value);
    /// The tensor that owns the memory.
    const std::string& rootOf(const std::string& name) const;

private:
    struct Entry {
        Value value;
        std::string base = {};
        /// The result that first made the view; none if it is its base under another name.
        Value view = {};
        /// What the base held when `value` was taken.
        Value takenFrom = {};
    };

    Value writtenBack(const Entry& entry, Value value);

    Builder& m_builder;
    std::unordered_map<std::string, Entry> m_entries;
};

} // namespace dg::pt2
