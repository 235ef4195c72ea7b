#pragma once

#include "engine/formats/pte/payloads.h"
#include "engine/ir/signature.h"
#include "engine/ir/warning.h"
#include "engine/program/memory_use.h"
#include "engine/support/error.h"
#include "engine/support/files.h"

#include <map>

namespace dg {

/// By the input's name.
using InputShapes = std::map<std::string, Shape>;

struct DelegateFacts {
    std::string backend;
    int64_t bytes = 0;
    /// What its payload's header says, and its compile specs.
    KeyValues header, specs;
};

/// A file that has been opened.
struct Model {
    Path path;
    /// "PyTorch 2.13.0 export", "TFLite"
    std::string format;
    GraphPtr graph;
    Signature signature;
    /// One for each input, or none.
    Tensors exampleInputs;
    Warnings warnings;
    /// Why the model can be viewed but not compiled; empty if it can be. Only an artifact can still be run.
    std::string obstacle;
    /// The inputs whose shape can be changed, and how to read the file again with other shapes.
    std::vector<std::string> dynamicInputs;
    std::function<Model(const InputShapes&)> reread;

    /// It was compiled already, so it can only be viewed and run.
    bool isArtifact = false;
    /// For a .pte, or an archive of several programs: the one that `graph` is of, and all of them.
    std::string method;
    std::vector<std::string> methods;
    std::vector<DelegateFacts> delegates;
    std::shared_ptr<const MemoryUse> memory;
};
using ModelPtr = std::shared_ptr<const Model>;

/// Goes by the file's contents, not its name. An error starts with the path, and names the cause and the cure.
Result<ModelPtr> openModel(const Path& path, const std::string& method = {});
/// The model itself if `shapes` is empty. Rejects a shape that its export does not allow.
ModelPtr resized(const ModelPtr& model, const InputShapes& shapes);
/// From "1x3x32x32", "1×3×32×32" or "1,3,32,32".
Shape parseShape(std::string_view text);

} // namespace dg
