#pragma once

#include "engine/ir/signature.h"
#include "engine/ir/warning.h"
#include "engine/program/delegate.h"
#include "engine/program/memory_use.h"
#include "engine/support/error.h"
#include "engine/support/files.h"

#include <map>

// One method of a module, at fixed shapes: what is viewed, run and compiled.
namespace dg {

/// By the input's name.
using InputShapes = std::map<std::string, Shape>;

struct DelegateFacts {
    std::string backend;
    int64_t bytes = 0;
    /// What its payload's header says, and its compile specs.
    KeyValues header, specs;
};

/// A buffer that the model updates, and that lasts from one call to the next.
struct StateBuffer {
    std::string name;
    Type type;
};

struct Model;
using ModelPtr = std::shared_ptr<const Model>;

/// What was cut off before a model, which turns the samples of the whole into its own.
struct FrontEnd {
    using Call = std::function<Tensors(const Tensors&)>;

    ModelPtr whole;
    /// The samples must then come one by one, in order.
    bool hasState = false;
    /// For one sequence of samples.
    std::function<Call()> start;
};

/// How sound files are cut into samples.
struct AudioSettings {
    int64_t rate = 16'000;
    /// From one frame's start to the next; 0 for a frame's length.
    int64_t hop = 0;
};

struct Model {
    /// The one whose inputs the samples are.
    const Model& sampled() const { return frontEnd ? *frontEnd->whole : *this; }

    Path path;
    /// "PyTorch 2.13.0 export", "TFLite"
    std::string format;
    GraphPtr graph;
    Signature signature;
    std::vector<StateBuffer> state;
    /// One for each input, or none.
    Tensors exampleInputs;
    Warnings warnings;
    /// Why the model can be viewed but not compiled; empty if it can be. Only an artifact can still be run.
    std::string obstacle;
    /// The inputs whose shape can be changed, and the shapes that were given in place of the stored ones.
    std::vector<std::string> dynamicInputs;
    InputShapes givenShapes;
    std::optional<FrontEnd> frontEnd;
    AudioSettings audio;

    /// It was compiled already, so it can only be viewed and run.
    bool isArtifact = false;
    /// Its name in the module. Empty for the only program of an archive.
    std::string method;
    std::vector<DelegateFacts> delegates;
    std::shared_ptr<const MemoryUse> memory;
};

/// From "1x3x32x32", "1×3×32×32" or "1,3,32,32".
Shape parseShape(std::string_view text);

} // namespace dg
