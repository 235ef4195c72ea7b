#pragma once

#include "engine/formats/artifact_builder.h"

#include <map>

// TFLite's state, as the nodes that the interpreter carries from one call to the next.
namespace dg::tflite_wire {

/// A variable is known by its name. It holds codes as they are, whatever scale a reader or a writer states.
class Variables {
public:
    explicit Variables(ArtifactBuilder& builder) : m_builder(builder) {}

    /// What it holds before the first call. Otherwise that is zero.
    void initialize(const std::string& name, Tensor value) { m_initial[name] = std::move(value); }
    Value read(const std::string& name, const Type& type);
    void write(const std::string& name, Value value);
    /// Stores the last value of each.
    void finish();

private:
    struct Variable {
        Value state, current;
    };

    Variable& variable(const std::string& name, const Type& type);
    Value as(Value value, const Type& type);

    ArtifactBuilder& m_builder;
    std::map<std::string, Tensor> m_initial;
    std::map<std::string, Variable> m_variables;
};

} // namespace dg::tflite_wire
