#pragma once

#include "engine/kernels/window.h"
#include "engine/targets/target.h"

// What Vela takes for an Ethos-U. Most TOSA that it would refuse is restated to fit, and rules keep the rest on the
// CPU.
namespace dg::arm {

/// The U65 has the limits of the U55.
enum class Ethos { None, U55, U85 };

constexpr int64_t kLongestAxis = 65536;
/// Where Vela would make more than this of one op, another form is worth its extra moves.
constexpr int64_t kMostOperations = 256;
/// The U55's. Lowering keeps within these on every target, where that costs nothing.
constexpr int64_t kLargestStride = 3, kTallestConvolution = 64, kTallestPool = 256;

/// Whether the U55 takes this pool only as several without padding.
bool poolsInPieces(const kernels::Window& window, bool averages);
/// For the U55, Vela transposes three axes at a time, and joins the others to them. The longest that it may so make.
int64_t longestJoinedAxis(const Shape& shape, const Ints& order);

std::map<const OpDef*, Rules> ethosRules(Ethos ethos);
std::vector<Remedy> u55Remedies();

Pass fitWindows(Ethos ethos);
Pass fitShapes(Ethos ethos);

} // namespace dg::arm
