#pragma once

namespace dg {

/// Of both programs.
constexpr int kDone = 0, kFailed = 1, kWrongUsage = 2, kCheckNotMet = 3;

} // namespace dg
