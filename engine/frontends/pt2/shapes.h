#pragma once

#include "engine/frontends/model.h"

#include <nlohmann/json_fwd.hpp>

// Fixes the symbolic sizes of a program that was exported with dynamic shapes.
namespace dg::pt2 {

/// The user's inputs that have a symbolic size.
std::vector<std::string> dynamicInputs(const nlohmann::json& program);
/// Restates the example's value of every symbolic size for these shapes. Rejects one that the export does not allow.
void applyShapes(nlohmann::json& program, const InputShapes& shapes);

} // namespace dg::pt2
