#pragma once

#include "engine/frontends/model.h"

// A model without its front end or its post-processing.
namespace dg {

/// What the ops of `startAt` read becomes the inputs, and what those of `stopAt` give the outputs. Either may be empty.
/// Each is a pin, so a module's ops count as one.
Model cutOut(const ModelPtr& whole, const std::vector<std::string>& startAt, const std::vector<std::string>& stopAt);

} // namespace dg
