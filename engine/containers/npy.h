#pragma once

#include "engine/containers/stored_array.h"

// NumPy's .npy and .npz files.
namespace dg {

struct NamedTensor {
    /// Empty when the file gives none.
    std::string name;
    Tensor tensor;
};
using NamedTensors = std::vector<NamedTensor>;

Tensor readNpy(ByteView bytes);
/// NumPy has no bf16, so that becomes f32.
Tensor inNumpyType(const Tensor& tensor);
/// For one of those types, and padded to a multiple of so many bytes.
Bytes npyHeader(const Type& type, size_t multiple);
Bytes writeNpy(const Tensor& tensor);
Bytes writeNpz(const NamedTensors& arrays);

/// The arrays of a `.npy`, a `.npz` or a file from `torch.save`, in the order they were saved.
StoredArrays arraysIn(const Path& path);
NamedTensors readArrays(const Path& path);

/// Named output_0, output_1, ...
NamedTensors asOutputs(const Tensors& tensors);

} // namespace dg
