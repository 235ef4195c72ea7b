#pragma once

#include "engine/ir/op.h"

// Every op that Delegraph knows.
namespace dg {

const std::vector<const OpDef*>& allOps();

/// By full name, such as "aten.mean.dim".
const OpDef* findOp(std::string_view name);

/// Parses the text form. Ops may also go by their short name, which means the edge op where there are several.
Graph parseGraph(std::string_view text);

} // namespace dg
