#pragma once

#include "engine/pipeline/compilation.h"
#include "engine/simulate/carried_state.h"

// Runs any step's graph, and keeps its results in a form that can be compared with another step's.
namespace dg {

/// A node's result, as a step's graph holds it.
struct EncodedTensor {
    Tensor stored;
    SourceTensor sourceTensor;

    /// The values that its codes stand for, in the imported graph's order. Equalized channels stay amplified.
    Tensor real() const;
    /// The same, with that undone.
    Tensor unequalized() const;
    /// As stored, but in the order of `real`.
    Tensor ordered() const;
};

/// The float model's inputs, as a step's graph takes them; and what its results stand for.
Tensors encodedInputs(const State& state, Tensors inputs);
std::vector<EncodedTensor> encodedOutputs(const State& state, const Tensors& results);

/// One run of any step's graph, with what lets it be compared with a run of another.
struct Trace {
    enum class Keeps { Outputs, Layers };

    /// `inputs` are those of the float model, even when the graph takes codes.
    Trace(const State& state, const Tensors& inputs, Keeps keeps, const Job& job, const Watcher& watcher = nullptr);

    std::vector<EncodedTensor> outputs;
    /// By the imported node. A layer that was fused into a later one has no result of its own.
    std::map<OriginId, EncodedTensor> layers;
};

/// The node of a step's graph, or of a delegate in it, that holds each layer. The last counts, if there are several.
using Holders = std::map<OriginId, const Node*>;
Holders holdersOf(const Graph& graph);

/// A step that many samples will go through.
struct RunnableStep {
    explicit RunnableStep(const State& given) : state(given), executable(*given.graph) {}

    const State& state;
    Executable executable;
};

/// A run that goes only as far as the layer that is asked for, so that several can be compared in little memory.
class LayerStream {
public:
    /// Only the layers in `wanted` are kept, each until it is taken.
    LayerStream(const RunnableStep& step, CarriedState& carried, const Tensors& inputs, const Holders& wanted,
                const Job& job);
    LayerStream(const LayerStream&) = delete;

    EncodedTensor take(OriginId layer);
    /// Runs the rest, and gives the outputs.
    std::vector<EncodedTensor> finish();

private:
    const State& m_state;
    std::map<OriginId, EncodedTensor> m_ready;
    Interpreter m_interpreter;
};

/// What the program's layer should hold: the float model's values, equalized as the program's are. Masked entries, and
/// values that the next op discards, saturate by design.
Tensor referenceFor(const Compilation& compilation, const EncodedTensor& inFloat, const EncodedTensor& inProgram);

/// Whether the node's first result stands for an imported node's float result.
bool holdsLayer(const Node& node);

/// The real values that a per-tensor encoding can hold.
Range rangeOf(const Quant& quant);
/// How many values are more than half a step outside it.
int64_t clippedCount(std::span<const float> real, const Quant& quant);

} // namespace dg
