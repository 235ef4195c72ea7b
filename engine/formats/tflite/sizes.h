#pragma once

#include "engine/ir/builder.h"

#include <optional>

// Folds the shape arithmetic that converters leave in a TFLite file.
namespace dg::tflite_wire {

/// A model with an open batch size computes its shapes at run time. With the inputs' sizes fixed, these are constants:
/// gives the result of such an operator, or nothing if it is not one.
std::optional<Tensor> foldedSizes(const Builder& b, std::string_view operatorName, const Values& inputs,
                                  const Type& declared);

} // namespace dg::tflite_wire
