#include "engine/formats/artifact_builder.h"
#include "engine/formats/tflite/operators.h"
#include "engine/formats/tflite/sizes.h"
#include "engine/formats/tflite/tflite.h"
#include "engine/formats/tflite/variables.h"
#include "engine/ops/tflite/tflite.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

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
                                               !isFloat(type.dtype) && type.dtype != DType::Other &&
                                               type.dtype != DType::I64) {
        Quant quant = Quant::perTensor(1, 0, type.dtype);
        quant.scales = itemsOf<float>(scales->scales());
        quant.zeroPoints = itemsOf<int64_t>(scales->zero_points());
        // Old converters give a bias the axis of its weights.
        if (quant.scales.size() > 1) quant.axis = type.rank() == 1 ? 0 : scales->axis();
        quant.check(type.shape);
        type.quant = share(std::move(quant));
    }
    return type;
}

constexpr int kCustomCode = 32, kSqueezeCode = 43, kExpandDimsCode = 70, kReshapeCode = 22;
constexpr int kCallOnceCode = 129, kHandleCode = 142, kReadCode = 143, kAssignCode = 144;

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
    Reader(const File& file, flatbuffers::Verifier& verifier, int64_t subgraph = 0)
        : m_file(file), m_graph(entryAt(file.subgraphs(), subgraph, "subgraph")), m_verifier(verifier),
          m_values(flatbuffers::VectorLength(m_graph.tensors())), m_names(m_values.size()) {}

    Graph read() {
        for (const int index : itemsOf<int>(m_graph.inputs()))
            define(index, m_builder.input("", typeOf(tensor(index))));
        for (const auto* entry : itemsOf<const OperatorEntry*>(m_graph.operators())) add(*entry);
        Values outputs;
        for (const int index : itemsOf<int>(m_graph.outputs())) outputs.push_back(valueOf(index));
        m_variables.finish();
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
        const bool isNamed = !m_builder.producer(value).name.empty();
        m_values[index] = isNamed ? value : m_builder.named(value, nameOf(index));
        m_names[index] = m_builder.producer(value).name;
    }

    Value valueOf(int index) {
        const TensorEntry& entry = tensor(index);
        if (entry.is_variable() && !m_values[index]) return m_variables.read(variableAt(index), typeOf(entry));
        if (!m_values[index]) {
            const Buffer& buffer = entryAt(m_file.buffers(), entry.buffer(), "buffer");
            const Type type = within(nameOf(index), [&] { return typeOf(entry); });
            const auto data = catchRejection([&] { return Tensor(type, bytesOf(buffer.data())); });
            define(index, data ? m_builder.constant(*data)
                               : m_builder.opaque("tfl.TENSOR", "it is sparse, or stored outside the flatbuffer", {},
                                                  {type})[0]);
        }
        return m_values[index];
    }

    /// Several may have one name.
    std::string variableAt(int index) const { return fmt::format("{}@{}", nameOf(index), index); }

    const OperatorKind& kindOf(const OperatorEntry& entry) const {
        return entryAt(m_file.kinds(), entry.kind(), "operator code");
    }
    int codeOf(const OperatorEntry& entry) const {
        return std::max<int>(kindOf(entry).code(), kindOf(entry).short_code());
    }

    static int onlyResultOf(const OperatorEntry& entry) {
        if (flatbuffers::VectorLength(entry.outputs()) != 1) reject("it needs one result");
        return entry.outputs()->Get(0);
    }

    void addHandle(const OperatorEntry& entry) {
        const Ints name = readFields(entry.options(), m_verifier, {{"name", 1, FlatField::Kind::Bytes}}).ints("name");
        m_handles[onlyResultOf(entry)] = {name.begin(), name.end()};
    }

    /// The variable that the first operand stands for. `operands` is how many the operator has.
    const std::string& handleOf(const OperatorEntry& entry, size_t operands) const {
        const auto inputs = itemsOf<int>(entry.inputs());
        if (inputs.size() != operands || !m_handles.contains(inputs[0])) reject("its variable is not known");
        return m_handles.at(inputs[0]);
    }

    /// For the subgraph that runs once, before the first call.
    void initialize(Variables& variables) {
        for (const auto* entry : itemsOf<const OperatorEntry*>(m_graph.operators())) {
            if (codeOf(*entry) == kHandleCode) {
                addHandle(*entry);
                continue;
            }
            const std::string& name = handleOf(*entry, 2);
            const Tensor* value =
                codeOf(*entry) == kAssignCode ? m_builder.constantOf(valueOf(entry->inputs()->Get(1))) : nullptr;
            if (!value) reject("it does more than give variables their constants");
            variables.initialize(name, *value);
        }
    }

    /// Gives false for any other operator.
    bool addVariableOperator(const OperatorEntry& entry) {
        switch (codeOf(entry)) {
        case kHandleCode: addHandle(entry); break;
        case kCallOnceCode:
            Reader(m_file, m_verifier, readFields(entry.options(), m_verifier, {{"subgraph"}}).integer("subgraph"))
                .initialize(m_variables);
            break;
        case kReadCode: {
            const int result = onlyResultOf(entry);
            define(result, m_variables.read(handleOf(entry, 1), typeOf(tensor(result))));
            break;
        }
        case kAssignCode: {
            const std::string& name = handleOf(entry, 2);
            m_variables.write(name, valueOf(entry.inputs()->Get(1)));
            break;
        }
        default: return false;
        }
        return true;
    }

    void add(const OperatorEntry& entry) {
        const auto isDone = catchRejection([&] { return addVariableOperator(entry); });
        if (isDone && *isDone) return;
        const int code = codeOf(entry);
        const auto outputs = itemsOf<int>(entry.outputs());
        Values inputs;
        for (const int index : itemsOf<int>(entry.inputs()))
            inputs.push_back(index < 0 || m_handles.contains(index) ? Value{} : valueOf(index));
        Types declared;
        for (const int index : outputs)
            declared.push_back(within(nameOf(index), [&] { return typeOf(tensor(index)); }));
        const auto known = catchRejection([&] {
            if (!isDone) throw isDone.error();
            if (outputs.empty()) reject("Delegraph does not know this operator");
            const bool isOpen = std::ranges::count(itemsOf<int>(tensor(outputs[0]).signature()), -1) > 0;
            const auto sizes =
                outputs.size() == 1 ? foldedSizes(m_builder, operatorName(code), inputs, declared[0]) : std::nullopt;
            return sizes ? Values{m_builder.constant(*sizes)} : addOperator(code, entry, inputs, declared, isOpen);
        });
        const std::string name =
            code == kCustomCode ? flatbuffers::GetString(kindOf(entry).custom_name()) : operatorName(code);
        const Values results = known ? *known : m_builder.opaque("tfl." + name, known.error().what(), inputs, declared);
        if (outputs.empty()) m_builder.named(results[0], lowercase(name));
        for (size_t i = 0; i < outputs.size(); ++i) define(outputs[i], results[i]);
    }

    /// Gives the results that the file has.
    Values withStateWritten(const OperatorEntry& entry, const OpDef& op, Values results) {
        const Ints states = tfl::stateOperandsOf(op);
        for (size_t i = 0; i < states.size(); ++i)
            if (const int index = entry.inputs()->Get(states[i]); tensor(index).is_variable())
                m_variables.write(variableAt(index), results[i + 1]);
        results.resize(results.size() - states.size());
        return results;
    }

    /// With `isOpen`, some sizes of the declared types are placeholders.
    Values addOperator(int code, const OperatorEntry& entry, Values inputs, Types allDeclared, bool isOpen) {
        const Type declared = allDeclared.front();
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
        const auto takes = [&](const char* setting) {
            return std::ranges::count(row->op->schema.settings, setting, &Schema::Setting::name) > 0;
        };
        if (declared.quant && takes("quant")) attrs.set("quant", declared.quant);
        if (takes("dtype")) attrs.set("dtype", declared.dtype);
        if (const auto inner = itemsOf<int>(entry.intermediates()); takes("hidden") && declared.quant && !inner.empty())
            if (const QuantPtr quant = typeOf(tensor(inner.back())).quant) attrs.set("hidden", quant);

        const bool isPlain = declared.dtype == DType::I8 && declared.quant && !attrs.has("padding") &&
                             !attrs.has("activation") && !attrs.has("result_shape") && !attrs.has("asymmetric");
        const OpDef* general = isPlain ? nullptr : tfl::generalFormOf(*row->op);
        const Values results = withStateWritten(
            entry, *row->op,
            m_builder.addAll(general ? *general : tfl::formForCodes(*row->op, declared), inputs, attrs));
        if (results.size() != allDeclared.size())
            reject("the file gives it {} results, and not {}", allDeclared.size(), results.size());
        for (size_t i = 0; i < results.size(); ++i) {
            const Type& found = m_builder.type(results[i]);
            if (isOpen && found.rank() == allDeclared[i].rank()) allDeclared[i].shape = found.shape;
            if (found != allDeclared[i])
                reject("the file gives its result as {}, but {} gives {} or another scale", toString(allDeclared[i]),
                       row->op->name, toString(found));
        }
        return results;
    }

    const File& m_file;
    const Subgraph& m_graph;
    flatbuffers::Verifier& m_verifier;
    Values m_values;
    std::vector<std::string> m_names;
    ArtifactBuilder m_builder;
    Variables m_variables{m_builder};
    /// The names of variables, by the tensors that stand for them.
    std::map<int, std::string> m_handles;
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
