#pragma once

#include "engine/containers/stored_array.h"
#include "engine/frontends/model.h"

// WAV and FLAC files, cut into a model's frames.
namespace dg {

/// An array for each input: the frames, read as they are needed, and zeros for any input that is state. The end of a
/// sound that fills no frame is left out, unless it is all that there is: then silence fills it.
StoredArrays framesIn(const Path& file, const Model& model);

} // namespace dg
