#pragma once

#include "engine/ir/graph.h"

// What defines an op: its schema, traits, type inference, kernel, decomposition and work.
namespace dg {

class Builder;
struct NodeMemo;

/// An op's operands and attributes, under PyTorch's names, written as "input weight bias? | stride=[1] groups=1".
/// `?` marks an optional operand, and `*` a list. An attribute with no default is required.
struct Schema {
    struct Operand {
        std::string name;
        bool optional = false, list = false;
    };
    struct Setting {
        std::string name;
        std::optional<AttrValue> fallback;
    };

    Schema(const char* text = "");
    /// The name of the operand at `index`.
    std::string_view operandName(size_t index) const;
    /// Adds the defaults and orders the attributes. Rejects one that is missing or unknown.
    Attrs complete(const Attrs& given) const;

    std::vector<Operand> operands;
    std::vector<Setting> settings;
};

/// What shape inference sees.
struct Operands {
    const Attrs& attrs;
    std::vector<const Type*> types;

    size_t size() const { return types.size(); }
    bool has(size_t index) const { return index < types.size() && types[index]; }
    const Type& operator[](size_t index) const;
    /// The operand, which must have this rank.
    const Type& ranked(size_t index, int64_t rank) const;
};

/// What a kernel sees. Inference has accepted these operands.
struct Call {
    const Attrs& attrs;
    const Tensors& inputs;
    const Types& outputs;
    /// When false, results after the first may be left empty.
    bool wantsAllResults = true;
    /// Null unless the node will run again.
    NodeMemo* memo = nullptr;

    bool has(size_t index) const { return index < inputs.size() && inputs[index]; }
    const Tensor& operator[](size_t index) const { return inputs[index]; }
    const Type& type() const { return outputs.front(); }
};

/// Passes ask for these instead of listing ops.
enum Trait : uint32_t {
    /// Each result element depends only on the same position of the broadcast operands.
    Elementwise = 1 << 0,
    /// Only rearranges elements, so it works on codes as well as on floats.
    MovesData = 1 << 1,
    /// Limits values to a range; see `clampBounds`.
    Clamps = 1 << 2,
    /// Slides over the last two axes of an image, which NPUs want channels-last.
    Spatial = 1 << 3,
    /// Multiplies by weights; see `weightedOperands`.
    Weighted = 1 << 4,
    Quantizes = 1 << 5,
    Dequantizes = 1 << 6,
    /// In PyTorch the result may share memory with the first operand.
    MayShareMemory = 1 << 7,
    /// Another name or form of an edge op, replaced before any other pass runs.
    Alias = 1 << 8,
    /// Stays in the graph even if nothing uses its result.
    HasEffect = 1 << 9,
    /// Its decomposition only defines its result, and no pass applies it.
    StaysWhole = 1 << 10,
    /// Gives bools from two numbers.
    Compares = 1 << 11,
    /// Only its kernel knows the shape of its result.
    SizedByData = 1 << 12,
};

/// What one run of a node takes, for the cost models.
struct Work {
    /// Multiply-accumulates.
    int64_t macs = 0;
};

struct OpDef {
    using Infer = std::function<Types(const Operands&)>;
    using Eval = std::function<Tensors(const Call&)>;
    using Decompose = std::function<Values(Builder&, const Node&)>;

    std::string_view name;
    Schema schema;
    uint32_t traits = 0;
    /// Also the op's verifier. A composite may leave this and `eval` out: they then follow from `decompose`.
    Infer infer = nullptr;
    Eval eval = nullptr;
    Decompose decompose = nullptr;
    /// Left out by an op that multiplies no tensors. See `workOf`.
    Work (*work)(const Graph&, const Node&) = nullptr;

    bool has(Trait trait) const { return (traits & trait) != 0; }
    bool splits() const { return decompose && !has(StaysWhole); }
};

extern const OpDef kInput, kConstant;
/// An op that we cannot compile. It keeps its name (`op`), its declared types and the reason (`why`). If only its
/// shapes are unknown, `runs_as` names the op that can still run it, whose attributes it then has too.
extern const OpDef kOpaque;
/// Calls the graph `body`, which is partition number `partition`.
extern const OpDef kDelegate;

inline bool isQdq(const Node& node) { return node.op->has(Quantizes) || node.op->has(Dequantizes); }
/// Whether users would count the node as an op: inputs, constants, Q and DQ are only plumbing.
inline bool isCompute(const Node& node) { return !node.is(kInput) && !node.is(kConstant) && !isQdq(node); }

inline Work workOf(const Graph& graph, const Node& node) { return node.op->work ? node.op->work(graph, node) : Work(); }

Types inferTypes(const OpDef& op, const Operands& operands);
/// The types that a graph returns. Rejects operands that it does not take.
Types resultsOfCalling(const Graph& body, const Operands& operands);
/// A composite's decomposition as a graph of its own, with one input for each operand that is present.
Graph expand(const OpDef& op, const Operands& operands);

} // namespace dg
