// An instant estimate of Vela's figures. Each operation takes as long as the slowest of the MAC array, the output stage
// and the memory. `./dev fit ethos` fits a factor for each kind of operation.
#include "engine/ops/tosa/tosa.h"
#include "engine/support/text.h"
#include "engine/targets/arm/vela.h"

#include <array>
#include <cmath>

namespace dg::arm {
namespace {

/// The results that the MAC array works on at once. For each it multiplies eight pairs in a cycle.
struct Microblock {
    int64_t height, width, depth;
};

Microblock microblockOf(int64_t macs) {
    if (macs <= 32) return {1, 1, 4};
    if (macs <= 128) return {1, macs / 64, 8};
    return macs == 256 ? Microblock{2, 2, 8} : Microblock{2, std::max<int64_t>(macs / 512, 2), macs == 512 ? 16 : 32};
}

/// Vela compresses weights to about their entropy, which a sample of them shows.
double bitsPerWeight(const Tensor& weights) {
    constexpr int64_t kSample = 2048;
    const ByteView codes = weights.bytes();
    std::array<int, 256> counts{};
    double sampled = 0, bits = 0;
    for (size_t i = 0; i < codes.size(); i += (codes.size() / kSample) | 1, ++sampled) ++counts[codes[i]];
    for (const int count : counts)
        if (count > 0) bits -= count / sampled * std::log2(count / sampled);
    return std::min(bits + 0.4, 8.2);
}

double real(int64_t count) { return static_cast<double>(count); }

/// As the NPU sees any tensor.
struct Image {
    explicit Image(const Type& type)
        : depth(type.rank() > 0 ? type.size(-1) : 1), width(type.rank() > 1 ? type.size(-2) : 1),
          height(type.count() / std::max<int64_t>(depth * width, 1)) {}

    /// With the depth filled up to whole bricks.
    double elements(int64_t brick) const { return real(height * width * roundUp(depth, brick)); }

    int64_t depth, width, height;
};

class Estimator {
public:
    Estimator(const Graph& graph, const VelaSettings& settings)
        : m_graph(graph), m_uses(graph), m_settings(settings), m_isU85(settings.family == "85"),
          m_block(microblockOf(settings.macs)), m_slowness(128 / real(settings.macs)) {}

    PartitionEstimate run() {
        for (const Node& node : m_graph.nodes) {
            if (isCompute(node) && !isFree(node)) add(node);
            else if (node.is(tosa::kTable) && operandBytes(node) > 1) emit(node, {});
        }
        addLiveMemory(m_graph, [&](const Node& node) { return isStored(node); }, m_estimate);
        constexpr int64_t kCommandBytes = 250;
        m_estimate.payloadBytes += kCommandBytes * std::ssize(m_estimate.cost.operators);
        if (m_settings.memoryMode == "Sram_Only") m_estimate.memory.weightBytes = m_estimate.payloadBytes;
        return std::move(m_estimate);
    }

private:
    static bool isWeighted(const Node& node) {
        return node.is(tosa::kConv) || node.is(tosa::kDepthwiseConv) || node.is(tosa::kTransposeConv);
    }
    static bool isActivation(const Node& node) { return node.is(tosa::kClamp) || node.is(tosa::kTable); }

    /// The hardware's tables give 16 bits. Vela computes all 23 of TOSA's with a row of elementwise operations.
    bool interpolates(const Node& node) const {
        if (!node.is(tosa::kTable) || node.type().dtype != DType::I32) return false;
        const Node* user = m_uses.onlyUser(node.output());
        return !user || !user->is(tosa::kRescale) || user->type().dtype != DType::I16;
    }

    /// The output stage of the operation before it does its work.
    bool isFusedBehind(const Node& node) const {
        const bool transposes = m_isU85 && node.is(tosa::kTranspose) && node.type().rank() <= 4;
        if (!node.is(tosa::kRescale) && !isActivation(node) && !transposes) return false;
        const Node* before = &m_graph.producer(node.input(0));
        while (!transposes && isView(*before) && m_uses.of(before->output()).size() == 1)
            before = &m_graph.producer(before->input(0));
        if (!isCompute(*before) || before->op->has(MovesData) || before->is(tosa::kMatmul) ||
            m_uses.of(before->output()).size() > 1)
            return false;
        if (node.is(tosa::kRescale)) return sizeOf(before->type().dtype) >= 4 || before->is(tosa::kAvgPool);
        if (node.is(tosa::kTable)) return !before->is(tosa::kTable) && !interpolates(node);
        return true;
    }

    /// Writing its result with another axis innermost keeps an operation to small blocks.
    bool writesTransposed(const Node& node) const {
        const Node* user = m_uses.onlyUser(node.output());
        if (!user || !isFusedBehind(*user)) return false;
        return user->is(tosa::kTranspose) ? user->attrs.ints("perms").back() != user->type().rank() - 1
                                          : writesTransposed(*user);
    }

    /// An operation widens its own operands, and reads a slice where it lies.
    bool isFusedAhead(const Node& node) const {
        const auto allUsers = [&](auto test) {
            return std::ranges::all_of(m_uses.of(node.output()),
                                       [&](NodeId id) { return id != Uses::kReturned && test(m_graph.node(id)); });
        };
        if (node.is(tosa::kSlice)) return allUsers([](const Node& user) { return !user.op->has(MovesData); });
        return node.is(tosa::kRescale) && node.type().dtype == DType::I32 && allUsers([](const Node& user) {
                   return user.is(tosa::kAdd) || user.is(tosa::kSub) || user.is(tosa::kMul) ||
                          user.is(tosa::kReduceSum);
               });
    }

    /// A reshape is a copy where its operand is also read in its own shape, or its result is sliced.
    bool isView(const Node& node) const {
        const auto slices = [&](NodeId id) { return id != Uses::kReturned && m_graph.node(id).is(tosa::kSlice); };
        return node.is(tosa::kReshape) && m_uses.of(node.input(0)).size() == 1 &&
               std::ranges::none_of(m_uses.of(node.output()), slices);
    }

    /// The U85 runs an elementwise operation on the results of the one before, as they come.
    bool isChained(const Node& node) const {
        return m_isU85 && std::ranges::any_of(node.inputs, [&](Value operand) {
                   while (isFusedAhead(m_graph.producer(operand))) operand = m_graph.producer(operand).input(0);
                   const Node& before = m_graph.producer(operand);
                   return isCompute(before) && !before.op->has(MovesData) && !before.is(tosa::kTable) &&
                          before.type().count() == node.type().count() && m_uses.of(operand).size() == 1;
               });
    }

    bool isFree(const Node& node) const { return isView(node) || isFusedBehind(node) || isFusedAhead(node); }

    bool isStored(const Node& node) const {
        const Node* user = m_uses.onlyUser(node.output());
        return !isView(node) && !isFusedAhead(node) && !(user && isFusedBehind(*user));
    }

    /// Of what is written once all that is fused behind the node has run.
    int64_t resultBytes(const Node& node) const {
        const Node* user = m_uses.onlyUser(node.output());
        return user && isFusedBehind(*user) ? resultBytes(*user) : sizeOf(node.type().dtype);
    }

    int64_t operandBytes(const Node& node) const {
        const Node& before = m_graph.producer(node.input(0));
        return isFusedAhead(before) ? operandBytes(before) : sizeOf(before.type().dtype);
    }

    /// The cycles that the array takes for `steps` on each microblock. It is not kept busy by a few positions.
    double arrayCycles(const Image& result, int64_t steps, int64_t fewestPositions) const {
        const int64_t along = divideUp(result.height, m_block.height) * divideUp(result.width, m_block.width);
        const int64_t across = divideUp(result.height, m_block.width) * divideUp(result.width, m_block.height);
        const int64_t inRows = result.height * divideUp(result.width, m_block.height * m_block.width);
        const int64_t positions = m_isU85 ? std::min({along, across, inRows}) : along;
        if (m_settings.macs == 32) fewestPositions = std::min<int64_t>(fewestPositions, 4);
        return real(std::max(positions, fewestPositions) * divideUp(result.depth, m_block.depth) * steps);
    }

    /// With operands of `bytes` each, which take as many turns.
    double convolutionCycles(Image result, int64_t taps, int64_t inputs, int64_t bytes) const {
        // Vela goes through the kernel first where that leaves fewer multipliers idle, and on the U85 nearly always.
        const bool isKernelFirst =
            m_isU85 ? taps > 1 || inputs * bytes <= 32
                    : inputs <= 8 || taps * roundUp(inputs, 32) >= roundUp(taps, 4) * roundUp(inputs, 8);
        if (m_isU85 && inputs <= 2) return arrayCycles(result, divideUp(taps, 4) * 2 * bytes, 8);
        if (isKernelFirst)
            return arrayCycles(result, roundUp(taps, 4) * (inputs <= 8 ? 1 : 2 * divideUp(inputs, 16)) * bytes, 8);
        if (!m_isU85) return arrayCycles(result, taps * 4 * divideUp(inputs, 32) * bytes, 8);
        result.depth = roundUp(result.depth, 16);
        return arrayCycles(result, divideUp(inputs, 8) * bytes, 4 * bytes);
    }

    /// Vela splits a convolution whose stride or dilation the hardware lacks. Each piece reads all the weights again.
    static int64_t piecesOf(const Node& node, Image& result) {
        if (node.is(tosa::kTransposeConv)) return 1;
        const Ints stride = node.attrs.pair("stride"), dilation = node.attrs.pair("dilation");
        int64_t pieces = 1;
        for (const size_t axis : {0, 1}) {
            int64_t& length = axis == 0 ? result.height : result.width;
            if (stride[axis] > kLargestStride) pieces *= std::exchange(length, 1);
            else if (dilation[axis] > 2) pieces *= std::min(dilation[axis], length);
        }
        return pieces;
    }

    double encodedBytes(const Node& layer) const {
        constexpr double kBytesPerChannel = 10;
        const Node& weights = m_graph.producer(layer.input(1));
        const double bits = weights.is(kConstant) ? bitsPerWeight(weights.attrs.tensor("value")) : 8;
        return real(weights.type().count()) * bits / 8 + kBytesPerChannel * real(layer.type().size(-1));
    }

    /// For each element. The U55's output stage is the same from 64 MACs to 256, and the U65 with 512 has two.
    double cyclesToWrite() const {
        if (m_isU85) return m_slowness / 2;
        return m_settings.macs == 32 ? 2 : (m_settings.macs == 512 ? 0.5 : 1);
    }

    void addWeighted(const Node& node) {
        const Type& weights = m_graph.type(node.input(1));
        const int64_t perOutput = weights.count() / node.type().size(-1);
        const bool isDepthwise = node.is(tosa::kDepthwiseConv);
        const int64_t taps = isDepthwise ? perOutput : weights.size(1) * weights.size(2);
        Image result(node.type());
        const int64_t pieces = piecesOf(node, result), width = operandBytes(node);
        const double multiplying = isDepthwise ? arrayCycles(result, roundUp(taps, 4) * width, 8)
                                               : convolutionCycles(result, taps, weights.size(3), width);
        const double writing = result.elements(8) * cyclesToWrite();
        const double computing = std::max(multiplying, writing);

        const double bytes = encodedBytes(node);
        m_estimate.payloadBytes += std::llround(bytes);
        const double sramBytesPerCycle = m_isU85 ? 24 : 6;
        const double fetching =
            bytes / (m_settings.memoryMode == "Sram_Only" ? sramBytesPerCycle : m_settings.system.slowBytesPerCycle);

        const char* kind = isDepthwise ? "depthwise" : (taps == 1 ? "pointwise" : "convolution");
        if (node.is(tosa::kTransposeConv)) kind = "transposed convolution";
        else if (pieces > 1 && result.height * result.width == 1) kind = "pieces";
        else if (writesTransposed(node)) kind = result.height == 1 ? "transposing row" : "transposing";
        else if (fetching > computing) kind = "weights";
        const double traffic = real(m_graph.type(node.input(0)).count() + node.type().count()) / sramBytesPerCycle;
        const char* variant = width > 1 ? " of 16 bits" : (m_settings.macs > 256 ? " on a large array" : "");
        emit(node,
             {{fmt::format("{}{}", kind, variant), std::max(real(pieces) * std::max(computing, fetching), traffic)}},
             node.type().count() * perOutput);
        // These turn on the blocks that Vela picks: a transposed row takes from 7 to 60 times the array's cycles.
        const bool transposesRow = result.height == 1 && result.width > 1 && writesTransposed(node);
        const bool hasWidePieces = pieces > 1 && result.height * result.width > 1;
        m_estimate.cost.operators.back().isRough = transposesRow || hasWidePieces || (m_isU85 && width > 1);
    }

    /// The U55, and the U85 beyond four axes, swap two neighbouring axes at a time.
    void addTranspose(const Node& node) {
        const Type& input = m_graph.type(node.input(0));
        Ints order = node.attrs.ints("perms");
        std::erase_if(order, [&](int64_t axis) { return input.size(axis) == 1; });
        int64_t swaps = 0, shortest = 16;
        for (auto axis = order.begin(); axis != order.end(); ++axis) {
            swaps += std::count_if(axis, order.end(), [&](int64_t later) { return later < *axis; });
            shortest = std::min(shortest, std::max<int64_t>(input.size(*axis), 4));
        }
        if (swaps == 0) emit(node, {});
        else if (order.size() > 3)
            emitScaled(node, "long transpose", real(input.byteCount() * swaps) * 16 / real(shortest));
        else
            emitScaled(node, std::ranges::max(order) == order.back() ? "transpose of rows" : "transpose",
                       m_isU85 ? Image(node.type()).elements(16) : real(input.byteCount() * swaps));
    }

    /// A part that nothing else reads is written in its place.
    void addConcat(const Node& node) {
        for (const Value part : node.inputs) {
            const Node& source = m_graph.producer(part);
            const bool isInPlace = isCompute(source) && !source.op->has(MovesData) && m_uses.of(part).size() == 1;
            if (!isInPlace) emitScaled(node, "concat", Image(source.type()).elements(m_isU85 ? 16 : 8));
        }
    }

    void addMatmul(const Node& node) {
        const int64_t depth = m_graph.type(node.input(0)).size(-1), macs = node.type().count() * depth;
        if (!m_isU85) return emitScaled(node, "matmul", real(node.type().count() * roundUp(depth, 16)), macs);
        emit(node, {{"matmul", convolutionCycles(Image(node.type()), 1, depth, operandBytes(node))}}, macs);
    }

    std::string elementwiseKind(const Node& node) const {
        if (node.is(tosa::kTable)) return interpolates(node) ? "interpolation" : "table";
        const bool isWide = std::max(operandBytes(node), resultBytes(node)) >= 4;
        const bool isBinary = node.inputs.size() == 2;
        const char* kind = node.is(tosa::kMul) ? "multiply" : (isBinary ? "add" : "unary");
        return fmt::format("{}{}", isWide ? "wide " : (isBinary && isChained(node) ? "chained " : ""), kind);
    }

    void add(const Node& node) {
        const Image result(node.type());
        const double elements = result.elements(m_isU85 ? 16 : 8), width = real(operandBytes(node));
        if (isWeighted(node)) {
            addWeighted(node);
        } else if (node.is(tosa::kMatmul)) {
            addMatmul(node);
        } else if (node.is(tosa::kTranspose)) {
            addTranspose(node);
        } else if (node.is(tosa::kAvgPool) || node.is(tosa::kMaxPool)) {
            const double cycles = arrayCycles(result, std::max<int64_t>(elementCount(node.attrs.ints("kernel")), 4), 1);
            // By Vela's count, the smallest array takes a quarter of the others' time for each step.
            const double pace = m_settings.macs == 32 ? 0.25 : 1;
            emit(node, {{result.height * result.width == 1 ? "global pool" : "pool", cycles * width * pace}});
        } else if (node.shortOpName().starts_with("REDUCE_") || node.is(tosa::kArgmax)) {
            emitScaled(node, node.is(tosa::kReduceSum) ? "sum" : "extreme", real(m_graph.type(node.input(0)).count()));
        } else if (node.is(tosa::kResize)) {
            emitScaled(node, node.attrs.integer("mode") == tosa::kBilinear ? "bilinear" : "nearest", elements);
        } else if (node.is(tosa::kConcat)) {
            addConcat(node);
        } else if (node.is(tosa::kScatter)) {
            emitScaled(node, "gather", real(m_graph.type(node.input(2)).count()) * std::sqrt(width));
        } else if (node.op->has(MovesData) || node.is(tosa::kPad) || node.is(tosa::kGather)) {
            emitScaled(node, lowercase(node.shortOpName()), elements * std::sqrt(width));
        } else {
            emitScaled(node, writesTransposed(node) ? "transpose" : elementwiseKind(node), elements);
        }
    }

    /// For work of which one part gets faster with more MACs, and another is bound by the memory.
    void emitScaled(const Node& node, const std::string& kind, double amount, int64_t macs = 0) {
        emit(node, {{kind, amount * m_slowness / 2}, {kind + " in memory", amount / 2}}, macs);
    }

    /// A table must be loaded first. One for 16 bits is eight times as large, and takes time even where it is fused.
    std::string overheadKind(const Node& node) const {
        if (isWeighted(node)) return m_isU85 || m_settings.memoryMode == "Sram_Only" ? "weighted" : "fetching";
        if (!node.is(tosa::kTable)) return node.op->has(MovesData) ? "moving" : "elementwise";
        if (isFusedBehind(node)) return "fused wide table";
        return operandBytes(node) > 1 ? "wide table" : "table";
    }

    void emit(const Node& node, Terms terms, int64_t macs = 0) {
        terms.emplace_back(overheadKind(node) + " operation", 1);
        for (auto& term : terms) term.first.insert(0, m_isU85 ? "u85 " : "u55 ");
        m_estimate.cost.operators.push_back({.node = node.name, .terms = std::move(terms), .macs = macs});
    }

    const Graph& m_graph;
    Uses m_uses;
    const VelaSettings& m_settings;
    bool m_isU85;
    Microblock m_block;
    /// Against an NPU with 128 MACs.
    double m_slowness;
    PartitionEstimate m_estimate;
};

} // namespace

NpuModel ethosModel(const VelaSettings& settings) {
    // It was fitted for performance, on Arm's own systems. It knows nothing of a DRAM's latency.
    const bool isMemoryAsFitted =
        settings.memoryMode == "Sram_Only" || (settings.family == "55" && settings.memoryMode == "Shared_Sram");
    // Larger arrays wait on small layers in ways that it does not follow.
    const bool isAsFitted =
        settings.ini.empty() && isMemoryAsFitted && settings.schedulingFlags().empty() && settings.macs <= 512;
    return {.basis = isAsFitted ? Basis::Estimate : Basis::Rough,
            .macsPerCycle = settings.macs,
            .estimate = [=](const Graph& lowered) { return Estimator(lowered, settings).run(); }};
}

} // namespace dg::arm
