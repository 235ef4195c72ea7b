#pragma once

// The sets that Highway compiles a file for. Tiles need vectors of a known size.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#define HWY_WANT_AVX3_DL

#define DG_UNROLLED _Pragma("GCC unroll 8")
