// The programs allocate with mimalloc. The C library's allocator returns each large tensor to the system, and its heap
// slows down as graphs come and go.
#include <mimalloc.h>

#include <new>

namespace {

/// Touching fresh memory in small pages is a third of the time of a compilation.
[[maybe_unused]] const bool kUsesLargePages = (mi_option_enable(mi_option_large_os_pages), true);

} // namespace

/// Debian's mimalloc is compiled as C, so its own `new` ends the program when memory runs out.
void* operator new(size_t size) {
    if (void* memory = mi_malloc(size)) return memory;
    throw std::bad_alloc();
}

void* operator new[](size_t size) { return operator new(size); }

// Not every build of mimalloc takes over the C library's `free`.
void operator delete(void* memory) noexcept { mi_free(memory); }
void operator delete[](void* memory) noexcept { mi_free(memory); }
void operator delete(void* memory, size_t) noexcept { mi_free(memory); }
void operator delete[](void* memory, size_t) noexcept { mi_free(memory); }
