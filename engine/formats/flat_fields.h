#pragma once

#include "engine/ir/attrs.h"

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

/// `table` may be null, which gives the defaults. Each field is verified before it is read.
Attrs readFields(const void* table, flatbuffers::Verifier& verifier, const FlatFields& fields);

/// Rejects a value that 32 bits cannot hold.
std::vector<int32_t> narrowed(const Ints& values);

/// A flatbuffer vector's elements; none if it is absent.
template <class T, class Vector> std::vector<T> itemsOf(const Vector* vector) {
    std::vector<T> items;
    for (flatbuffers::uoffset_t i = 0; vector && i < vector->size(); ++i) items.emplace_back(vector->Get(i));
    return items;
}

inline std::vector<uint8_t> bytesOf(const flatbuffers::Vector<uint8_t>* vector) {
    return vector ? std::vector<uint8_t>(vector->data(), vector->data() + vector->size()) : std::vector<uint8_t>();
}

} // namespace dg
