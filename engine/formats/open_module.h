#pragma once

#include "engine/frontends/module.h"

// Opens any file that Delegraph reads: a .pt2, .pte, .tflite or .tosa.
namespace dg {

/// Goes by the file's contents, not its name. An error starts with the path, and names the cause and the cure.
ModulePtr openModule(const Path& path);

} // namespace dg
