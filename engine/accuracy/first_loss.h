#pragma once

#include "engine/accuracy/output_error.h"
#include "engine/pipeline/compilation.h"

// Which layer is to blame for an output that is not right.
namespace dg {

struct Culprit {
    /// -1 if no layer can be named.
    OriginId origin = -1;
    /// "The first bad layer is conv2d_1 (blocks.0.conv), at 4.2 dB."
    std::string sentence;
};

/// The first layer on the way to `output`, or to its `part`, that has lost its signal on these samples.
Culprit firstBadLayer(const Compilation& compilation, Value output, const std::optional<BadPart>& part,
                      const std::vector<Tensors>& samples, const Job& job);

/// The layer at which the output's NaN starts, in the float model if that has it too.
Culprit firstNan(const Compilation& compilation, Value output, const Tensors& sample, const Job& job);

} // namespace dg
