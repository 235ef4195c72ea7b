#pragma once

#include "engine/quantize/calibrate.h"
#include "engine/quantize/cure.h"
#include "engine/quantize/scheme.h"

// Decides which tensors are quantized, and which share a scale.
namespace dg {

/// Which of the scheme's encodings a tensor gets. `Centred` is an activation's with a zero point of 0, and `Exact`
/// is for a constant that the target takes in 32 bits.
enum class CodeKind { OfActivation, Centred, OfWeight, Exact };

/// Tensors that share one scale and zero point.
struct ScaleGroup {
    Values members;
    QuantPtr quant;
    CodeKind codes = CodeKind::OfActivation;
    /// A pattern gave it its scale.
    bool fixed = false;
    /// Of all the layers whose results it holds.
    Cure cure = {};
};

/// In place of an index into the groups, for a tensor that stays in float.
constexpr int kNoGroup = -1;

/// Where Q and DQ will go, and with which parameters.
struct Annotations {

    struct Plan {
        QuantPattern pattern;
        /// An index into `groups` for each operand and result. Weights and biases have none.
        std::vector<int> operands, results;
        /// The activation whose result stands for this op's, or -1.
        NodeId fused = -1;
        /// The group that holds its first result, after any fused activation, even if only a reader quantizes it.
        int layerGroup = kNoGroup;
        bool curedToFloat = false, hasNarrowWeights = false;
        /// It is cured to float for its infinities, not by the recipe.
        bool isUnbounded = false;
    };

    /// One for each node.
    std::vector<Plan> plans;
    std::vector<ScaleGroup> groups;

    /// Null where the result stays in float.
    QuantPtr resultQuant(Value value) const;
};

Annotations annotate(const Graph& graph, const QuantScheme& scheme, const Statistics& statistics,
                     const Observer& observer, const Cures& cures = {});

} // namespace dg
