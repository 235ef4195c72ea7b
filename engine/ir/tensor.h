#pragma once

#include "engine/ir/type.h"

#include <functional>
#include <span>

// Arrays of values: weights, inputs and results.
namespace dg {

/// A dense row-major array. Copies share their bytes, so a tensor is only edited by the code that has just made it.
class Tensor {
public:
    Tensor() = default;
    /// Filled with zeros.
    explicit Tensor(Type type);
    Tensor(Type type, std::vector<uint8_t> bytes);
    /// For a kernel that writes every element.
    static Tensor unfilled(Type type);
    /// Calls `load` on first use.
    static Tensor lazy(Type type, std::function<Tensor()> load);
    /// Converts each value to the type's dtype.
    static Tensor of(Type type, const std::vector<double>& values);
    static Tensor ofInts(DType dtype, const Ints& values);
    /// Standard normal values; the same on every platform for a given seed.
    static Tensor noise(Type type, uint32_t seed);

    explicit operator bool() const { return m_storage != nullptr; }
    const Type& type() const { return m_type; }
    DType dtype() const { return m_type.dtype; }
    const Shape& shape() const { return m_type.shape; }
    int64_t count() const { return m_type.count(); }

    std::span<const uint8_t> bytes() const;
    template <class T> std::span<const T> values() const {
        const auto raw = typedBytes(sizeof(T));
        return {reinterpret_cast<const T*>(raw.data()), raw.size() / sizeof(T)};
    }
    template <class T> std::span<T> edit() {
        const auto all = values<T>();
        return {const_cast<T*>(all.data()), all.size()};
    }
    uint8_t* editBytes() { return const_cast<uint8_t*>(bytes().data()); }
    std::vector<double> doubles() const;
    Ints ints() const;

    /// The same bytes under another type of equal size.
    Tensor retyped(Type type) const;
    Tensor reshaped(Shape shape) const { return retyped(m_type.withShape(std::move(shape))); }
    /// Converts as PyTorch does: floats round to nearest even, or truncate towards integers; integers wrap.
    Tensor to(DType dtype) const;

    /// What `make` gives, kept with these bytes until it is asked for with another key: weights in a kernel's layout.
    std::vector<Tensor> derived(const Ints& key, const std::function<std::vector<Tensor>()>& make) const;

    bool operator==(const Tensor& other) const;
    /// Equal for tensors that share their bytes. It loads nothing.
    const void* storageId() const { return m_storage.get(); }

private:
    struct Storage;
    std::span<const uint8_t> typedBytes(size_t elementSize) const;

    Type m_type;
    std::shared_ptr<Storage> m_storage;
};
using Tensors = std::vector<Tensor>;

} // namespace dg
