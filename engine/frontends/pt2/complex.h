#pragma once

#include "engine/frontends/pt2/program.h"

// No target has complex numbers, so each complex tensor becomes two real ones.
namespace dg::pt2 {

/// What the names of the two end in.
constexpr const char *kRealPart = "/real", *kImaginaryPart = "/imag";

/// A complex output becomes pairs along a new last axis, as with `torch.view_as_real`, and gets a warning.
Program withoutComplexNumbers(Program program, Warnings& warnings);

} // namespace dg::pt2
