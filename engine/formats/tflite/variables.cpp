#include "engine/formats/tflite/variables.h"

#include "engine/kernels/movement.h"
#include "engine/ops/edge/edge.h"
#include "engine/ops/tflite/tflite.h"

namespace dg::tflite_wire {
namespace {

void expectAlike(const Type& held, const Type& wanted) {
    if (held.dtype != wanted.dtype || held.shape != wanted.shape)
        reject("its variable is both {} and {}", toString(held), toString(wanted));
}

} // namespace

Variables::Variable& Variables::variable(const std::string& name, const Type& type) {
    if (m_variables.contains(name)) return m_variables.at(name);
    if (type.dtype == DType::Other) reject("its variable's type is not supported");
    const double zero = type.quant && type.dtype == DType::I8 ? static_cast<double>(type.quant->zeroPoint()) : 0;
    const Tensor first = m_initial.contains(name)
                             ? m_initial.at(name)
                             : kernels::broadcast(Tensor::of({type.dtype, {}}, {zero}), type.shape);
    expectAlike(first.type(), type);
    const Value state = m_builder.named(m_builder.add(edge::kState, {}, {{"value", first.retyped(type)}}), name);
    return m_variables[name] = {state, state};
}

Value Variables::as(Value value, const Type& type) {
    expectAlike(m_builder.type(value), type);
    if (m_builder.type(value) == type) return value;
    return m_builder.named(
        m_builder.add(tfl::formForCodes(tfl::kReshape, type), {value}, {{"shape", type.shape}, {"quant", type.quant}}),
        "");
}

Value Variables::read(const std::string& name, const Type& type) { return as(variable(name, type).current, type); }

void Variables::write(const std::string& name, Value value) {
    Variable& written = variable(name, m_builder.type(value));
    written.current = as(value, m_builder.type(written.state));
}

void Variables::finish() {
    for (const auto& [name, each] : m_variables)
        if (each.current != each.state)
            m_builder.named(m_builder.add(edge::kStore, {each.state, each.current}), name + "/store");
}

} // namespace dg::tflite_wire
