#pragma once

#include "engine/containers/wire_bytes.h"
#include "engine/ir/op.h"
#include "engine/support/error.h"

#include <flatbuffers/flatbuffers.h>

// Operator options are small flatbuffer tables. Describing them as data lets one row serve the writer and the reader.
namespace dg {

struct FlatField {
    enum class Kind { Flag, Byte, Int, Float, Ints, Bytes };

    std::string_view attr;
    int slot = 0;
    Kind kind = Kind::Int;
    /// The schema's default.
    int fallback = 0;
    /// When set, the field has this one value and is not an attribute.
    std::optional<int> fixed = std::nullopt;
};
using FlatFields = std::vector<FlatField>;

flatbuffers::uoffset_t writeFields(flatbuffers::FlatBufferBuilder& builder, const FlatFields& fields,
                                   const Attrs& attrs);

/// `table` may be null, which gives the defaults. Each field is verified before it is read. A fixed field is left out
/// if it has its value.
Attrs readFields(const void* table, flatbuffers::Verifier& verifier, const FlatFields& fields);

/// Enough room to write the graph without growing the buffer. Rejects one that a flatbuffer cannot hold.
size_t flatbufferRoomFor(const Graph& graph);
flatbuffers::Verifier verifierFor(std::span<const uint8_t> bytes);

template <class T>
const T& entryAt(const flatbuffers::Vector<flatbuffers::Offset<T>>* table, int64_t index, const char* what) {
    if (!table || index < 0 || index >= table->size()) reject("{} {} does not exist", what, index);
    return *table->Get(index);
}

/// Rejects a value that 32 bits cannot hold.
std::vector<int32_t> narrowed(const Ints& values);

/// The verifier does not check that wide numbers are aligned.
template <class Item> auto itemAt(const flatbuffers::Vector<Item>& vector, flatbuffers::uoffset_t index) {
    if constexpr (std::is_arithmetic_v<Item>)
        return numberAt<Item>({vector.Data() + index * sizeof(Item), sizeof(Item)}, 0);
    else return vector.Get(index);
}

/// A flatbuffer vector's elements; none if it is absent.
template <class T, class Vector> std::vector<T> itemsOf(const Vector* vector) {
    std::vector<T> items;
    for (flatbuffers::uoffset_t i = 0; vector && i < vector->size(); ++i) items.emplace_back(itemAt(*vector, i));
    return items;
}

inline std::vector<uint8_t> bytesOf(const flatbuffers::Vector<uint8_t>* vector) {
    return vector ? std::vector<uint8_t>(vector->data(), vector->data() + vector->size()) : std::vector<uint8_t>();
}

} // namespace dg
