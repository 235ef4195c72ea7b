#include "engine/kernels/matrix_unit.h"

#include "engine/support/error.h"

#if defined(__x86_64__) && defined(__linux__)
#include <asm/prctl.h>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace dg::kernels::matrix_unit {
namespace {

constexpr int64_t kColumns = 16, kPanel = 2 * kColumns, kPanelPitch = 4 * kPanel;

/// Eight registers of 16 rows of 64 bytes: 0 to 3 for sums, 4 and 5 for the left, 6 and 7 for the right.
struct alignas(64) Registers {
    uint8_t palette = 1, reserved[15] = {};
    uint16_t bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
    uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
};
constexpr Registers kRegisters;

bool allowed = true;

template <bool twoHigh>
[[gnu::target("amx-tile,amx-int8")]] void multiplyTile(const uint8_t* left, const int8_t* panel, tiles::Sizes sizes,
                                                       const int32_t* start, int32_t* sums) {
    // GCC's intrinsics do not say that they touch memory.
    asm volatile("" ::: "memory");
    _tile_loadd(0, start, 0);
    _tile_loadd(1, start + kColumns, 0);
    if (twoHigh) {
        _tile_loadd(2, start, 0);
        _tile_loadd(3, start + kColumns, 0);
    }
    for (int64_t k = 0; k < sizes.depth; k += kDepth, panel += kDepth * kPanel) {
        _tile_loadd(4, left + k, sizes.depth);
        _tile_loadd(6, panel, kPanelPitch);
        _tile_dpbusd(0, 4, 6);
        _tile_loadd(7, panel + kPanelPitch / 2, kPanelPitch);
        _tile_dpbusd(1, 4, 7);
        if (!twoHigh) continue;
        _tile_loadd(5, left + kRows * sizes.depth + k, sizes.depth);
        _tile_dpbusd(2, 5, 6);
        _tile_dpbusd(3, 5, 7);
    }
    const int64_t pitch = 4 * sizes.columns;
    _tile_stored(0, sums, pitch);
    _tile_stored(1, sums + kColumns, pitch);
    if (twoHigh) {
        _tile_stored(2, sums + kRows * sizes.columns, pitch);
        _tile_stored(3, sums + kRows * sizes.columns + kColumns, pitch);
    }
}

[[gnu::target("amx-tile")]] void takeRegisters() { _tile_loadconfig(&kRegisters); }
[[gnu::target("amx-tile")]] void releaseRegisters() { _tile_release(); }

} // namespace

bool isAvailable() {
    // Linux saves these registers only for a process that has asked.
    constexpr int kTileData = 18;
    static const bool isGranted =
        __builtin_cpu_supports("amx-int8") && syscall(SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, kTileData) == 0;
    return allowed && isGranted && tiles::codePanel() == kPanel;
}

void allow(bool isAllowed) { allowed = isAllowed; }

void multiply(const uint8_t* left, const int8_t* panels, tiles::Sizes sizes, const int32_t* start, int32_t* sums) {
    takeRegisters();
    for (int64_t column = 0; column < sizes.columns; column += kPanel)
        for (int64_t row = 0; row < sizes.rows; row += 2 * kRows)
            (sizes.rows - row > kRows ? multiplyTile<true> : multiplyTile<false>)(left + row * sizes.depth,
                                                                                  panels + column * sizes.depth, sizes,
                                                                                  start + column,
                                                                                  sums + row * sizes.columns + column);
    releaseRegisters();
}

} // namespace dg::kernels::matrix_unit
#else
namespace dg::kernels::matrix_unit {

bool isAvailable() { return false; }
void allow(bool) {}
void multiply(const uint8_t*, const int8_t*, tiles::Sizes, const int32_t*, int32_t*) {
    ensure(false, "there is a matrix unit");
}

} // namespace dg::kernels::matrix_unit
#endif
