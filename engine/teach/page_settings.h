#pragma once

#include "engine/teach/lesson.h"

// The JSON in a page's lesson block.
namespace dg {

/// Sets the page's scene, and the kind of its exercise with the answer's scene.
void readPageSettings(std::string_view text, const Path& folder, Lesson::Page& page);

} // namespace dg
