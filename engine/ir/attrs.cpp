#include "engine/ir/attrs.h"

#include "engine/support/error.h"

#include <algorithm>

namespace dg {

Attrs::Attrs(std::initializer_list<Attr> attrs) : m_attrs(std::make_shared<std::vector<Attr>>(attrs)) {}

const AttrValue* Attrs::find(std::string_view name) const {
    const Attr* found = std::ranges::find(*this, name, &Attr::name);
    return found == end() ? nullptr : &found->value;
}

bool Attrs::has(std::string_view name) const { return find(name) && !getIf<std::monostate>(name); }

void Attrs::set(std::string_view name, AttrValue value) {
    if (m_attrs.use_count() != 1) m_attrs = std::make_shared<std::vector<Attr>>(begin(), end());
    const auto found = std::ranges::find(*m_attrs, name, &Attr::name);
    if (found == m_attrs->end()) m_attrs->push_back({std::string(name), std::move(value)});
    else found->value = std::move(value);
}

Attrs Attrs::with(std::string_view name, AttrValue value) const {
    Attrs changed = *this;
    changed.set(name, std::move(value));
    return changed;
}

template <class T> const T& Attrs::get(std::string_view name, const char* kind) const {
    const T* value = getIf<T>(name);
    if (!value) reject("'{}' must be {}", name, kind);
    return *value;
}

bool Attrs::flag(std::string_view name) const { return get<bool>(name, "true or false"); }
int64_t Attrs::integer(std::string_view name) const { return get<int64_t>(name, "an integer"); }
const std::string& Attrs::text(std::string_view name) const { return get<std::string>(name, "text"); }
DType Attrs::dtype(std::string_view name) const { return get<DType>(name, "a dtype"); }
const QuantPtr& Attrs::quant(std::string_view name) const { return get<QuantPtr>(name, "a scale and zero point"); }
const Tensor& Attrs::tensor(std::string_view name) const { return get<Tensor>(name, "a tensor"); }
const GraphPtr& Attrs::graph(std::string_view name) const { return get<GraphPtr>(name, "a graph"); }

double Attrs::number(std::string_view name) const {
    if (const auto* whole = getIf<int64_t>(name)) return static_cast<double>(*whole);
    if (const auto* flag = getIf<bool>(name)) return *flag;
    return get<double>(name, "a number");
}

Ints Attrs::ints(std::string_view name) const {
    if (const auto* single = getIf<int64_t>(name)) return {*single};
    return get<Ints>(name, "a list of integers");
}

Ints Attrs::pair(std::string_view name) const {
    const Ints values = ints(name);
    if (values.empty() || values.size() > 2) reject("'{}' must hold 1 or 2 values, found {}", name, values.size());
    return {values.front(), values.back()};
}

Floats Attrs::floats(std::string_view name) const {
    if (const auto* whole = getIf<Ints>(name)) return {whole->begin(), whole->end()};
    return get<Floats>(name, "a list of numbers");
}

} // namespace dg
