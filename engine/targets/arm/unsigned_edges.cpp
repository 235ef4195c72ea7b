// TOSA has no unsigned tensors. A RESCALE may read or write the bytes of a signed one as unsigned.
#include "engine/ops/tosa/tosa.h"
#include "engine/targets/arm/arm.h"
#include "engine/targets/arm/building_blocks.h"
#include "engine/targets/edges.h"

namespace dg::arm {
namespace {

bool isSignedByte(const Node& conversion) { return conversion.attrs.quant()->dtype == DType::I8; }

QuantPtr unsignedLike(const Node& conversion) {
    Quant quant = *conversion.attrs.quant();
    quant.dtype = DType::U8;
    for (int64_t* code : {&quant.zeroPoints.front(), &quant.min, &quant.max}) *code += 128;
    return share(std::move(quant));
}

/// `side` is "input" or "output". A zero point of 128 is stored as its byte.
Value rescaledAtEdge(Builder& body, Value value, const std::string& side) {
    const Value result = rescale(body, value, {1}, 0, DType::I8, 0);
    Attrs& attrs = body.edit(result).attrs;
    attrs.set(side + "_unsigned", true);
    attrs.set(side + "_zp", int64_t{INT8_MIN});
    return result;
}

GraphPtr withUnsignedEdges(const Graph& old, const std::vector<bool>& inputs, const std::vector<bool>& outputs) {
    Builder body(old.origins);
    Values copies;
    for (Node node : old.nodes) {
        body.setOrigins(node.origins);
        for (Value& operand : node.inputs) operand = copies[operand.node];
        const bool isUnsigned = node.is(kInput) && inputs[std::ranges::find(old.inputs, node.id) - old.inputs.begin()];
        if (isUnsigned) node.sourceTensor = {};
        copies.push_back(body.append(std::move(node)).output());
        if (isUnsigned) copies.back() = rescaledAtEdge(body, copies.back(), "input");
    }
    Values results;
    for (const Value output : old.outputs) {
        body.setOrigins(old.producer(output).origins);
        results.push_back(outputs[results.size()] ? rescaledAtEdge(body, copies[output.node], "output")
                                                  : copies[output.node]);
    }
    return share(body.finish(results));
}

/// The operand again, from unsigned codes.
Value unsignedOperand(Rewriter& rw, Value operand) {
    const Node* permute = rw.producedBy(operand, edge::kPermute);
    const Node& quantize = rw.producer(permute ? permute->input(0) : operand);
    rw.merging({&quantize});
    const Value codes = edge::quantize(rw, quantize.input(0), unsignedLike(quantize));
    rw.edit(codes).sourceTensor = quantize.sourceTensor;
    rw.edit(codes).sourceTensor.quant = rw.producer(codes).attrs.quant();
    return rw.add(edge::kReinterpret, {permute ? rw.add(edge::kPermute, {codes}, permute->attrs) : codes},
                  {{"dtype", DType::I8}});
}

void makeUnsigned(Rewriter& rw, const Node& node) {
    const Graph& program = rw.source();
    if (node.is(edge::kDequantize) && isSignedByte(node)) {
        const Node* permute = rw.producedBy(node.input(0), edge::kPermute);
        const Value given = permute ? program.node(permute->id).input(0) : program.node(node.id).input(0);
        if (!program.producer(given).is(kDelegate) || outputAfter(rw.sourceUses(), given) != &program.node(node.id))
            return;
        const Value codes = rw.add(edge::kReinterpret, node.inputs, {{"dtype", DType::U8}});
        Node changed = node;
        changed.attrs.set("quant", unsignedLike(node));
        return rw.replace(rw.repeat(changed, {codes}));
    }
    if (!node.is(kDelegate)) return;
    Values operands = node.inputs;
    std::vector<bool> inputs, outputs;
    for (const Value operand : program.node(node.id).inputs) {
        inputs.push_back(program.type(operand).dtype == DType::I8 && inputBehind(program, rw.sourceUses(), operand));
        if (Value& own = operands[inputs.size() - 1]; inputs.back()) own = unsignedOperand(rw, own);
    }
    for (const Value result : node.results())
        outputs.push_back(program.type(result).dtype == DType::I8 && outputAfter(rw.sourceUses(), result));
    if (std::ranges::count(inputs, true) + std::ranges::count(outputs, true) == 0) return;
    Node changed = node;
    changed.attrs.set("body", withUnsignedEdges(*node.attrs.graph("body"), inputs, outputs));
    rw.replace(rw.repeat(changed, operands));
}

} // namespace

Pass useUnsignedEdges() {
    return required(patternPass(
        "unsigned-edges", "Has the partitions read the model's inputs, and write its outputs, as codes from 0 to 255.",
        makeUnsigned));
}

} // namespace dg::arm
