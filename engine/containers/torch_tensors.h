#pragma once

#include "engine/containers/npy.h"
#include "engine/containers/zip.h"

// Tensors as PyTorch stores them: a view into a raw member of an archive.
namespace dg {

/// Reads the member on first use, but checks now that it is there.
Tensor storedTensor(const ZipPtr& archive, const std::string& member, const Type& type, const Ints& strides,
                    int64_t offset);

/// Every tensor in an archive from `torch.save`, in order. Those in a dict are named by their key.
StoredArrays arraysInTorchSave(const ZipPtr& archive);
/// The same, each read on first use.
NamedTensors readTorchSave(const ZipPtr& archive);

} // namespace dg
