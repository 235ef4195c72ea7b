#pragma once

#include "engine/pipeline/compilation.h"

#include <unordered_map>

// Why an op was refused, and who decided a scale.
namespace dg {

/// What came before a refusal.
struct Cause {
    std::string message;
    /// The op to blame, in the graph that was annotated; it may be the refused op itself.
    const Node* root = nullptr;
    /// Whether a cure of the recipe is to blame.
    bool cured = false;
};

/// Who decided a tensor's scale.
struct ScaleProvenance {
    std::string decidedBy;
    /// The tensors that have this one scale, and the ops that make them share it. Ops of several operands come first.
    std::vector<const Node*> members, sharedThrough;
};

/// Traces verdicts and scales back to the quantizer's decisions. It points into the compilation.
class Causes {
public:
    explicit Causes(const Compilation& compilation);

    /// For a refused node of the partitioned graph.
    std::optional<Cause> of(const Node& node) const;
    /// For a node of any step; nothing if its result is not quantized.
    std::optional<ScaleProvenance> scaleOf(const Graph& graph, const Node& node) const;

private:
    const Node* annotated(const Node& node) const;
    std::optional<Cause> leftInFloat(const Node& op) const;
    int groupOf(const Node& node) const;
    ScaleProvenance provenanceOf(int group) const;

    const Compilation& m_compilation;
    /// Null if nothing was calibrated.
    const State* m_annotated = nullptr;
    std::unordered_map<std::string_view, const Node*> m_byName;
    std::unordered_map<OriginId, const Node*> m_byOrigin;
    /// For each annotated node that is in float, the op without a pattern that it follows.
    std::vector<const Node*> m_floatRoots;
};

} // namespace dg
