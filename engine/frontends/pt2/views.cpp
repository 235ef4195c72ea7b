#include "engine/frontends/pt2/views.h"

#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/support/error.h"

namespace dg::pt2 {

void TensorValues::markAsView(const std::string& name, const std::string& base) {
    if (name == rootOf(base) || !m_entries.at(name).base.empty()) reject("'{}' is defined twice", name);
    const Value value = m_entries.at(name).value;
    m_entries[name] = {value, base, value, read(base)};
}

void TensorValues::defineAsSame(const std::string& name, const std::string& tensor) {
    if (m_entries.contains(name)) reject("'{}' is defined twice", name);
    const Value value = read(tensor);
    // Skipping other names of the tensor keeps a long run of in-place ops from nesting.
    const Entry& same = m_entries.at(tensor);
    m_entries[name] = {value, same.base.empty() || same.view ? tensor : same.base, {}, value};
}

const std::string& TensorValues::rootOf(const std::string& name) const {
    auto entry = m_entries.find(name);
    if (entry == m_entries.end()) reject("the graph uses '{}' before it is defined", name);
    while (!entry->second.base.empty()) entry = m_entries.find(entry->second.base);
    return entry->first;
}

Value TensorValues::read(const std::string& name) {
    if (!m_entries.contains(name)) reject("the graph uses '{}' before it is defined", name);
    std::vector<Entry*> chain{&m_entries.at(name)};
    while (!chain.back()->base.empty()) chain.push_back(&m_entries.at(chain.back()->base));
    for (size_t i = chain.size() - 1; i > 0; --i) {
        const Value base = chain[i]->value;
        Entry& entry = *chain[i - 1];
        if (entry.takenFrom == base) continue;
        entry.takenFrom = base;
        entry.value = base;
        if (!entry.view) continue;
        const Node& view = m_builder.producer(entry.view);
        Values inputs = view.inputs;
        inputs[0] = base;
        entry.value = m_builder.addAll(*view.op, inputs, view.attrs)[entry.view.index];
    }
    return chain.front()->value;
}

/// The base's value, with the part that the view covers replaced.
Value TensorValues::writtenBack(const Entry& entry, Value value) {
    if (!entry.view) return value;
    const Node& view = m_builder.producer(entry.view);
    Operands operands{view.attrs, {}};
    for (const Value input : view.inputs) operands.types.push_back(&m_builder.type(input));
    const Graph edgeForm = expand(*view.op, operands);
    const Value result = edgeForm.outputs[entry.view.index], base = entry.takenFrom;
    const Node& move = edgeForm.producer(result);

    if (move.is(edge::kSlice)) return m_builder.add(edge::kSliceScatter, {base, value}, move.attrs);
    if (move.is(edge::kSelect)) return m_builder.add(edge::kSelectScatter, {base, value}, move.attrs);
    if (move.is(edge::kPermute))
        return edge::permute(m_builder, value,
                             kernels::inverseOrder(kernels::checkedOrder(move.attrs.ints("dims"), move.type().rank())));
    if (move.is(edge::kSplit)) {
        const int64_t axis = move.attrs.integer("dim");
        int64_t start = 0;
        for (int32_t part = 0; part < result.index; ++part) start += move.outputs[part].size(axis);
        return m_builder.add(edge::kSliceScatter, {base, value},
                             {{"dim", axis}, {"start", start}, {"end", start + m_builder.type(value).size(axis)}});
    }
    if (move.is(edge::kStrided)) {
        const Type type = m_builder.type(base);
        const Value places =
            edge::generated(m_builder, {DType::I64, type.shape}, [](int64_t i) { return static_cast<double>(i); });
        const Value written =
            m_builder.add(edge::kIndexPut, {edge::view(m_builder, base, {type.count()}),
                                            m_builder.add(edge::kStrided, {places}, move.attrs), value});
        return edge::view(m_builder, written, type.shape);
    }
    if (m_builder.type(value).count() != m_builder.type(base).count())
        reject("an in-place op writes to an expanded tensor");
    return edge::view(m_builder, value, m_builder.shape(base));
}

void TensorValues::write(const std::string& name, Value value) {
    read(name);
    Entry* entry = &m_entries.at(name);
    for (; !entry->base.empty(); entry = &m_entries.at(entry->base)) {
        entry->value = value;
        entry->takenFrom = value = writtenBack(*entry, value);
    }
    entry->value = value;
}

} // namespace dg::pt2
