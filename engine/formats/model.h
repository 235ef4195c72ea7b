#pragma once

#include "engine/ir/graph.h"
#include "engine/support/error.h"
#include "engine/support/files.h"

namespace dg {

/// A file that has been opened.
struct Model {
    Path path;
    /// "PyTorch 2.13.0 export", "TFLite"
    std::string format;
    GraphPtr graph;
    /// One for each input, or none.
    Tensors exampleInputs;
    std::vector<std::string> warnings;
    /// Why the model can be viewed but not compiled; empty if it can be.
    std::string obstacle;
};
using ModelPtr = std::shared_ptr<const Model>;

/// Goes by the file's contents, not its name. An error starts with the path, and names the cause and the cure.
Result<ModelPtr> openModel(const Path& path);

} // namespace dg
