#pragma once

#include "engine/containers/stored_array.h"
#include "engine/frontends/model.h"

#include <optional>

// Samples that are stored as arrays.
namespace dg {

/// The samples in one file of arrays, raw bytes or sound, read one at a time. Arrays go to inputs by name, or else by
/// position. An array may be one sample, one without its batch axis, or a stack of samples. State may be given once.
class ArraySamples {
public:
    ArraySamples(const Model& model, const Path& file);

    int64_t count() const { return m_count; }
    Tensors next();
    /// What the file holds beside the inputs: one array, or one for each sample.
    const StoredArrays& labels() const { return m_labels; }

private:
    void openNextGroup();

    GraphPtr m_graph;
    /// Each has an array for each input.
    std::vector<StoredArrays> m_groups;
    StoredArrays m_labels;
    std::vector<ByteStream> m_streams;
    /// For each input whose array holds one sample among several, that sample.
    Tensors m_repeated;
    size_t m_opened = 0;
    int64_t m_count = 0, m_leftInGroup = 0;
};

/// The shapes of the first array for each input.
std::vector<Shape> arrayShapesIn(const Graph& graph, const Signature& signature, const Path& file);

/// Class numbers, from those or from one-hot rows.
Ints labelsIn(const StoredArray& array);

} // namespace dg
