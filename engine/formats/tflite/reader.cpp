#include "engine/formats/artifact_builder.h"
#include "engine/formats/tflite/operators.h"
#include "engine/formats/tflite/sizes.h"
#include "engine/formats/tflite/tflite.h"
#include "engine/ops/tflite/tflite.h"
#include "engine/support/error.h"

#include <tflite_generated.h>

#include <algorithm>

namespace dg {
namespace {

using namespace tflite_wire;

Type typeOf(const TensorEntry& entry) {
    const auto* row = std::ranges::find(kTypeRows, entry.type(), &TypeRow::code);
    Type type{row == std::end(kTypeRows) ? DType::Other : row->dtype, itemsOf<int64_t>(entry.shape())};
    elementCount(type.shape);
    if (const Scales* scales = entry.scales(); scales && flatbuffers::VectorLength(scales->scales()) > 0 &&
                                               !isFloat(type.dtype) && type.dtype != DType::Other) {
        Quant quant = Quant::perTensor(1, 0, type.dtype);
        quant.scales = itemsOf<float>(scales->scales());
        quant.zeroPoints = itemsOf<int64_t>(scales->zero_points());
        if (quant.scales.size() > 1) quant.axis = scales->axis();
        quant.check(type.shape);
        type.quant = share(std::move(quant));
    }
    return type;
}

constexpr int kCustomCode = 32, kSqueezeCode = 43, kExpandDimsCode = 70, kReshapeCode = 22;

Shape withLastSizeOf(const Shape& source, Shape shape) {
    if (!source.empty() && !shape.empty()) shape.back() = source.back();
    return shape;
}

/// Turns the options that our own files never set into the attributes of an op's general form.
Attrs generalized(const Attrs& options, const Type& input, const Type& result) {
    constexpr const char* kActivations[] = {"NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT"};
    // Whole factors pick the same pixels with or without half-pixel centres.
    const auto isWhole = [&](int64_t axis) {
        return input.size(axis) > 0 && result.size(axis) % input.size(axis) == 0;
    };
    const bool picksAlike =
        !options.find("align_corners") && options.find("half_pixel_centers") && isWhole(1) && isWhole(2);
    Attrs attrs;
    for (const auto& [name, value] : options) {
        if (name == "padding") attrs.set(name, std::string("SAME"));
        else if (name == "fused activation")
            attrs.set("activation",
                      std::string(kActivations[std::min<size_t>(options.integer(name), std::size(kActivations) - 1)]));
        else if (name == "keep_num_dims") attrs.set("result_shape", withLastSizeOf(result.shape, input.shape));
        else if (name != "half_pixel_centers" || !picksAlike) attrs.set(name, value);
    }
    return attrs;
}

class Reader {
public:
    Reader(const File& file, flatbuffers::Verifier& verifier)
        : m_file(file), m_graph(entryAt(file.subgraphs(), 0, "subgraph")), m_verifier(verifier),
          m_values(flatbuffers::VectorLength(m_graph.tensors())), m_names(m_values.size()) {}

    Graph read() {
        for (const int index : itemsOf<int>(m_graph.inputs()))
            define(index, m_builder.input("", typeOf(tensor(index))));
        for (const auto* entry : itemsOf<const OperatorEntry*>(m_graph.operators())) add(*entry);
        Values outputs;
        for (const int index : itemsOf<int>(m_graph.outputs())) outputs.push_back(valueOf(index));
        return m_builder.finish(outputs);
    }

    std::vector<std::string> resultNames() {
        read();
        std::vector<std::string> names;
        for (const auto* entry : itemsOf<const OperatorEntry*>(m_graph.operators())) {
            const auto outputs = itemsOf<int>(entry->outputs());
            names.push_back(outputs.empty() ? "" : m_names[outputs[0]]);
        }
        return names;
    }

private:
    const TensorEntry& tensor(int index) const { return entryAt(m_graph.tensors(), index, "tensor"); }
    std::string nameOf(int index) const { return flatbuffers::GetString(tensor(index).name()); }

    void define(int index, Value value) {
        m_values[index] = m_builder.named(value, nameOf(index));
        m_names[index] = m_builder.producer(value).name;
    }

    Value valueOf(int index) {
        const TensorEntry& entry = tensor(index);
        if (!m_values[index]) {
            const Buffer& buffer = entryAt(m_file.buffers(), entry.buffer(), "buffer");
            const Type type = within(nameOf(index), [&] { return typeOf(entry); });
            const auto data = catchRejection([&] { return Tensor(type, bytesOf(buffer.data())); });
            define(index,
                   data ? m_builder.constant(*data)
                        : m_builder.opaque("tfl.TENSOR", "it is a variable, sparse, or stored outside the flatbuffer",
                                           {}, {type})[0]);
        }
        return m_values[index];
    }

    void add(const OperatorEntry& entry) {
        const OperatorKind& kind = entryAt(m_file.kinds(), entry.kind(), "operator code");
        const int code = std::max<int>(kind.code(), kind.short_code());
        const auto outputs = itemsOf<int>(entry.outputs());
        if (outputs.empty()) return;
        Values inputs;
        for (const int index : itemsOf<int>(entry.inputs())) inputs.push_back(index < 0 ? Value{} : valueOf(index));
        Types declared;
        for (const int index : outputs)
            declared.push_back(within(nameOf(index), [&] { return typeOf(tensor(index)); }));
        const bool isOpen = std::ranges::count(itemsOf<int>(tensor(outputs[0]).signature()), -1) > 0;
        const auto known = catchRejection([&] {
            const auto sizes = foldedSizes(m_builder, operatorName(code), inputs, declared[0]);
            return sizes ? m_builder.constant(*sizes) : addOperator(code, entry, inputs, declared[0], isOpen);
        });
        if (known && outputs.size() == 1) return define(outputs[0], *known);
        const std::string name = code == kCustomCode ? flatbuffers::GetString(kind.custom_name()) : operatorName(code);
        const Values results =
            m_builder.opaque("tfl." + name, known ? "it has too many results" : known.error().what(), inputs, declared);
        define(outputs[0], results[0]);
        for (size_t i = 1; i < outputs.size(); ++i) m_values[outputs[i]] = results[i];
    }

    /// With `isOpen`, some sizes of `declared` are placeholders.
    Value addOperator(int code, const OperatorEntry& entry, Values inputs, Type declared, bool isOpen) {
        const bool reshapes = code == kReshapeCode || code == kSqueezeCode || code == kExpandDimsCode;
        const auto row = std::ranges::find(operatorRows(), reshapes ? kReshapeCode : code, &OperatorRow::code);
        if (row == operatorRows().end()) reject("Delegraph does not know this operator");
        if (inputs.empty() || !inputs.front()) reject("it has no operand");

        Attrs attrs = generalized(readFields(entry.options(), m_verifier, row->options), m_builder.type(inputs.front()),
                                  declared);
        for (const std::string_view attr : row->listOperands) {
            const bool given = std::ssize(inputs) > row->firstList;
            const Tensor* list = given ? m_builder.constantOf(inputs[row->firstList]) : nullptr;
            const bool givesShape = code == kReshapeCode || attr == "output_shape";
            // The file states the result's shape, even where no operand does.
            const bool isResultShape = (reshapes || givesShape || (attr == "size" && row->op == &tfl::kSlice)) &&
                                       !(isOpen && list && givesShape);
            if (!list && !isResultShape) reject("its '{}' is not a constant", attr);
            attrs.set(attr, isResultShape ? declared.shape : list->ints());
            if (given) inputs.erase(inputs.begin() + row->firstList);
        }
        if (declared.quant && std::ranges::count(row->op->schema.settings, "quant", &Schema::Setting::name) > 0)
            attrs.set("quant", declared.quant);

        const bool isPlain =
            !isFloat(declared.dtype) && !attrs.has("padding") && !attrs.has("activation") && !attrs.has("result_shape");
        const OpDef* general = isPlain ? nullptr : tfl::generalFormOf(*row->op);
        const Value result = m_builder.add(general ? *general : *row->op, inputs, attrs);
        if (isOpen && m_builder.type(result).rank() == declared.rank()) declared.shape = m_builder.shape(result);
        if (m_builder.type(result) != declared)
            reject("the file gives its result as {}, but {} gives {} or another scale", toString(declared),
                   row->op->name, toString(m_builder.type(result)));
        return result;
    }

    const File& m_file;
    const Subgraph& m_graph;
    flatbuffers::Verifier& m_verifier;
    Values m_values;
    std::vector<std::string> m_names;
    ArtifactBuilder m_builder;
};

const File& verifiedFile(ByteView bytes, flatbuffers::Verifier& verifier) {
    if (!VerifyFileBuffer(verifier)) reject("the TFLite file is cut short or damaged. Export or copy it again");
    return *GetFile(bytes.data());
}

} // namespace

Graph readTflite(ByteView bytes) {
    flatbuffers::Verifier verifier = verifierFor(bytes);
    return Reader(verifiedFile(bytes, verifier), verifier).read();
}

std::vector<std::string> tfliteResultNames(ByteView bytes) {
    flatbuffers::Verifier verifier = verifierFor(bytes);
    return Reader(verifiedFile(bytes, verifier), verifier).resultNames();
}

} // namespace dg
