#pragma once

// Compiles a function once for each instruction set, and picks one when the program starts.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define DG_VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define DG_VECTORIZED
#endif
