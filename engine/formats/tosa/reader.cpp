#include "engine/formats/artifact_builder.h"
#include "engine/formats/tosa/operators.h"
#include "engine/formats/tosa/tosa.h"
#include "engine/support/error.h"

#include <tosa_generated.h>

#include <algorithm>
#include <unordered_map>

namespace dg {
namespace {

using namespace tosa_wire;
using flatbuffers::GetStringView;

template <class Vector> std::vector<std::string> namesIn(const Vector* vector) {
    std::vector<std::string> names;
    for (const auto* name : itemsOf<const flatbuffers::String*>(vector)) names.push_back(name->str());
    return names;
}

Type typeOf(const TensorEntry& entry) {
    const auto* row = std::ranges::find(kTypeRows, entry.type(), &TypeRow::code);
    Type type{row == std::end(kTypeRows) ? DType::Other : row->dtype, itemsOf<int64_t>(entry.shape())};
    if (entry.type() == kInt4Code) type.dtype = DType::I8;
    elementCount(type.shape);
    return type;
}

Bytes unpackedInt4(const Bytes& packed) {
    Bytes codes;
    for (const uint8_t pair : packed)
        codes.insert(codes.end(), {static_cast<uint8_t>(static_cast<int8_t>(pair << 4) >> 4),
                                   static_cast<uint8_t>(static_cast<int8_t>(pair) >> 4)});
    return codes;
}

class Reader {
public:
    Reader(const Block& block, flatbuffers::Verifier& verifier) : m_block(block), m_verifier(verifier) {
        const auto tensors = itemsOf<const TensorEntry*>(block.tensors());
        const auto shapes = itemsOf<const ShapeEntry*>(block.shapes());
        m_named.reserve(tensors.size() + shapes.size());
        for (const auto* entry : tensors) m_named[GetStringView(entry->name())].tensor = entry;
        for (const auto* entry : shapes) m_named[GetStringView(entry->name())].shape = entry;
    }

    Graph read() {
        for (const std::string& name : namesIn(m_block.inputs())) define(name, m_builder.input("", named(name).type()));
        for (const auto* entry : itemsOf<const OperatorEntry*>(m_block.operators())) {
            if (entry->code() == kConstCode || entry->code() == kConstShapeCode) continue;
            add(*entry);
        }
        Values outputs;
        for (const std::string& name : namesIn(m_block.outputs())) outputs.push_back(valueOf(name));
        return m_builder.finish(outputs);
    }

private:
    /// A tensor or a shape, and its node once it has one.
    struct Named {
        const TensorEntry* tensor = nullptr;
        const ShapeEntry* shape = nullptr;
        Value value;

        Type type() const { return shape ? Type{DType::I64, {shape->length()}} : typeOf(*tensor); }
    };

    Named& named(std::string_view name) {
        const auto found = m_named.find(name);
        if (found == m_named.end()) reject("tensor '{}' does not exist", name);
        return found->second;
    }

    Tensor constant(const std::string& name) {
        const Named& entry = named(name);
        return within(name, [&] {
            Bytes bytes = bytesOf(entry.shape ? entry.shape->data() : entry.tensor->data());
            if (!entry.shape && entry.tensor->type() == kInt4Code) bytes = unpackedInt4(bytes);
            return tensorOf(entry.type(), std::move(bytes));
        });
    }

    Value define(const std::string& name, Value value) { return named(name).value = m_builder.named(value, name); }

    Value valueOf(const std::string& name) {
        const Named& entry = named(name);
        if (entry.value) return entry.value;
        return define(name, entry.type().dtype != DType::Other
                                ? m_builder.constant(constant(name))
                                : m_builder.opaque("tosa.CONST", "its type is not supported", {}, {entry.type()})[0]);
    }

    void add(const OperatorEntry& entry) {
        const auto outputs = namesIn(entry.outputs());
        Types declared;
        for (const std::string& name : outputs) declared.push_back(named(name).type());
        const auto known = catchRejection([&] { return addOperator(entry, declared.empty() ? Type() : declared[0]); });
        if (known && outputs.size() == 1) {
            define(outputs[0], *known);
            return;
        }
        Values inputs;
        for (const std::string& name : namesIn(entry.inputs())) inputs.push_back(valueOf(name));
        const Values results =
            m_builder.opaque("tosa." + operatorName(entry.code()),
                             known ? "it has too many results" : known.error().what(), inputs, declared);
        if (outputs.empty()) m_builder.named(results[0], "");
        else define(outputs[0], results[0]);
        for (size_t i = 1; i < outputs.size(); ++i) named(outputs[i]).value = results[i];
    }

    Attrs attrsOf(const OperatorEntry& entry, const OperatorRow& row, const Type& declared) {
        Attrs attrs;
        for (const Attr& field : readFields(entry.attributes(), m_verifier, row.fields)) {
            if (std::ranges::count(kElementFields, field.name) > 0) {
                const Ints& bytes = std::get<Ints>(field.value);
                attrs.set(field.name, numberIn(tensorOf({declared.dtype, {}}, {bytes.begin(), bytes.end()})));
            } else if (field.name != kAccumulatorField) {
                attrs.set(field.name, field.value);
            }
        }
        return attrs;
    }

    Value addOperator(const OperatorEntry& entry, const Type& declared) {
        const auto row = std::ranges::find(operatorRows(), entry.code(), &OperatorRow::code);
        if (row == operatorRows().end()) reject("Delegraph does not know this operator");
        auto names = namesIn(entry.inputs());
        if (names.size() <= row->attrOperands.size()) reject("it has only {} operands", names.size());

        Attrs attrs = attrsOf(entry, *row, declared);
        for (auto operand = row->attrOperands.rbegin(); operand != row->attrOperands.rend(); ++operand) {
            if (const Value given = named(names.back()).value; given && !m_builder.constantOf(given))
                reject("its {} is not a constant", operand->attr);
            setFromOperand(attrs, *operand, constant(names.back()));
            names.pop_back();
        }
        Values inputs;
        for (const std::string& name : names) inputs.push_back(valueOf(name));
        return addDeclared(m_builder, *row->op, inputs, attrs, declared);
    }

    const Block& m_block;
    flatbuffers::Verifier& m_verifier;
    std::unordered_map<std::string_view, Named> m_named;
    ArtifactBuilder m_builder;
};

const Block& mainBlock(ByteView bytes, flatbuffers::Verifier& verifier) {
    if (!VerifyFileBuffer(verifier)) reject("the TOSA file is cut short or damaged. Export or copy it again");
    const File& file = *GetFile(bytes.data());
    if (const int major = file.version() ? file.version()->major_number() : -1; major != 1)
        reject("the file has TOSA version {}, and only version 1 can be read", major);
    return entryAt(entryAt(file.regions(), 0, "region").blocks(), 0, "block");
}

} // namespace

Graph readTosa(ByteView bytes) {
    flatbuffers::Verifier verifier = verifierFor(bytes);
    return Reader(mainBlock(bytes, verifier), verifier).read();
}

std::vector<std::string> tosaResultNames(ByteView bytes) {
    flatbuffers::Verifier verifier = verifierFor(bytes);
    std::vector<std::string> names;
    for (const auto* entry : itemsOf<const OperatorEntry*>(mainBlock(bytes, verifier).operators())) {
        const std::vector<std::string> results = namesIn(entry->outputs());
        names.push_back(results.empty() ? "" : results.front());
    }
    return names;
}

} // namespace dg
