#pragma once

#include "engine/ir/tensor.h"

#include <variant>

// A node's attributes.
namespace dg {

struct Graph;
using GraphPtr = std::shared_ptr<const Graph>;
using Floats = std::vector<double>;

/// `std::monostate` is Python's None.
using AttrValue =
    std::variant<std::monostate, bool, int64_t, double, std::string, Ints, Floats, DType, QuantPtr, Tensor, GraphPtr>;

struct Attr {
    std::string name;
    AttrValue value;
};

/// A node's named settings, in order. They may come from a file, so each getter rejects a value of the wrong kind.
/// Copies share them until one is changed, since every step has its own copy of each node.
class Attrs {
public:
    Attrs() = default;
    Attrs(std::initializer_list<Attr> attrs);

    const AttrValue* find(std::string_view name) const;
    /// Whether it is there and not None.
    bool has(std::string_view name) const;
    void set(std::string_view name, AttrValue value);
    Attrs with(std::string_view name, AttrValue value) const;

    bool flag(std::string_view name) const;
    int64_t integer(std::string_view name) const;
    double number(std::string_view name) const;
    const std::string& text(std::string_view name) const;
    /// A single integer counts as a list of one.
    Ints ints(std::string_view name) const;
    /// Height and width; a single value stands for both.
    Ints pair(std::string_view name) const;
    Floats floats(std::string_view name) const;
    DType dtype(std::string_view name) const;
    const QuantPtr& quant(std::string_view name = "quant") const;
    const Tensor& tensor(std::string_view name) const;
    const GraphPtr& graph(std::string_view name) const;

    const Attr* begin() const { return m_attrs ? m_attrs->data() : nullptr; }
    const Attr* end() const { return m_attrs ? m_attrs->data() + m_attrs->size() : nullptr; }

private:
    template <class T> const T& get(std::string_view name, const char* kind) const;
    template <class T> const T* getIf(std::string_view name) const { return std::get_if<T>(find(name)); }

    std::shared_ptr<std::vector<Attr>> m_attrs;
};

} // namespace dg
