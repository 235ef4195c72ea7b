#pragma once

#include "engine/ir/builder.h"
#include "engine/support/flat_tables.h"

// What the readers of TFLite and TOSA files share.
namespace dg {

/// Builds the graph of an artifact file, in which each node is its own origin.
class ArtifactBuilder : public Builder {
public:
    ArtifactBuilder() { m_origins = m_table; }

    /// Names the node of `value`. A name that is empty or taken gets a number.
    Value named(Value value, const std::string& name) {
        Node& node = edit(value);
        node.name = name;
        for (int k = node.id; node.name.empty() || !m_names.insert(node.name).second; ++k)
            node.name = name + "#" + std::to_string(k);
        node.origins = {static_cast<OriginId>(m_table->size())};
        m_table->push_back({.name = node.name, .op = std::string(node.opName())});
        return value;
    }

    /// For an operator that cannot be run. One with no result is there for its effect, and gets an empty one.
    Values opaque(const std::string& op, const std::string& why, Values inputs, Types outputs) {
        std::erase(inputs, Value{});
        Attrs attrs{{"op", op}, {"why", why}};
        if (outputs.empty()) {
            attrs.set("has_effect", true);
            outputs = {{DType::U8, {0}}};
        }
        return append({.op = &kOpaque, .inputs = std::move(inputs), .attrs = attrs, .outputs = std::move(outputs)})
            .results();
    }

private:
    std::shared_ptr<Origins> m_table = std::make_shared<Origins>();
    FlatSet<std::string> m_names;
};

} // namespace dg
