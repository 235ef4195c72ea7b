// The programs allocate with mimalloc. The C library's allocator returns each large tensor to the system, and its heap
// slows down as graphs come and go.
#include <mimalloc.h>

#include <algorithm>
#include <new>

namespace {

/// Touching fresh memory in small pages is a third of the time of a compilation.
[[maybe_unused]] const bool kUsesLargePages = (mi_option_enable(mi_option_large_os_pages), true);

/// Large pages are never given back, so large blocks that come and go would leave lasting holes in mimalloc's segments.
/// One of over 16 MiB gets a mapping of its own instead, and the part of it that is not touched takes no memory.
size_t roomFor(size_t size) { return size > (8 << 20) ? std::max<size_t>(size, 17 << 20) : size; }

} // namespace

/// Debian's mimalloc is compiled as C, so its own `new` ends the program when memory runs out.
void* operator new(size_t size) {
    if (void* memory = mi_malloc(roomFor(size))) return memory;
    throw std::bad_alloc();
}

void* operator new[](size_t size) { return operator new(size); }

// Not every build of mimalloc takes over the C library's `free`.
void operator delete(void* memory) noexcept { mi_free(memory); }
void operator delete[](void* memory) noexcept { mi_free(memory); }
void operator delete(void* memory, size_t) noexcept { mi_free(memory); }
void operator delete[](void* memory, size_t) noexcept { mi_free(memory); }
