// Every entry to the heap, on top of mimalloc. A program's own definitions come before those of its
// libraries. That matters for Debian's mimalloc, which also defines them, and does not wipe.
#include "support/allocator.h"

#include <malloc.h>
#include <mimalloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

namespace ecsm::server {
namespace {

// A cache line of its own, since every thread writes it.
struct alignas(64) {
  std::atomic<size_t> bytes = 0;
} large_blocks;

// mimalloc never rounds a request up to twice its size, except to align it.
void* Counted(void* block, size_t asked = kLargeBlock) {
  if (asked < kLargeBlock / 2) [[likely]] {
    return block;
  }
  const size_t size = mi_usable_size(block);
  if (size >= kLargeBlock) large_blocks.bytes.fetch_add(size, std::memory_order_relaxed);
  return block;
}

void* OrNoMemory(void* block) {
  if (block == nullptr) errno = ENOMEM;
  return block;
}

void* Allocate(size_t size) { return Counted(OrNoMemory(mi_malloc(size)), size); }

void* Allocate(size_t size, std::align_val_t alignment) {
  return Counted(OrNoMemory(mi_malloc_aligned(size, static_cast<size_t>(alignment))));
}

// Writing to a page that was never used would make it resident. Reading it does not.
void WipeUsedPages(char* begin, char* end) {
  constexpr size_t kPage = 4096;  // Or a part of a larger one.
  using Lane = uint64_t __attribute__((vector_size(16), may_alias));
  while (begin != end) {
    const size_t size =
        std::min<size_t>(end - begin, kPage - reinterpret_cast<uintptr_t>(begin) % kPage);
    bool used = true;
    if (size == kPage) {
      // Public: all of the page is read, and one that holds a secret is never blank.
      const Lane* lanes = reinterpret_cast<const Lane*>(begin);
      Lane any = {};
      for (size_t i = 0; i < kPage / sizeof(Lane); i += 4) {
        any |= (lanes[i] | lanes[i + 1]) | (lanes[i + 2] | lanes[i + 3]);
      }
      used = (any[0] | any[1]) != 0;
    }
    if (used) std::memset(begin, 0, size);
    begin += size;
  }
}

__attribute__((noinline)) void WipeLarge(char* block, size_t size) {
  // Beyond this, even reading the pages costs too much if the block was only reserved.
  constexpr size_t kLargestToRead = 8 << 20;
  large_blocks.bytes.fetch_sub(size, std::memory_order_relaxed);
  if (size > kLargestToRead) {
    const size_t page = getpagesize();
    char* first = block + -reinterpret_cast<uintptr_t>(block) % page;
    char* last = first + (block + size - first) / page * page;
    if (madvise(first, last - first, MADV_DONTNEED) == 0) {
      WipeUsedPages(block, first);
      WipeUsedPages(last, block + size);
      return;
    }
  }
  WipeUsedPages(block, block + size);
}

void Free(void* block) {
  if (block == nullptr) return;
  const size_t size = mi_usable_size(block);
  if (size < kLargeBlock) [[likely]] {
    std::memset(block, 0, size);
  } else {
    WipeLarge(static_cast<char*>(block), size);
  }
  asm volatile("" : : "r"(block) : "memory");
  mi_free(block);
}

void* Reallocate(void* block, size_t size) {
  if (block == nullptr) return Allocate(size);
  if (size == 0) {  // As glibc does.
    Free(block);
    return nullptr;
  }
  const size_t old_size = mi_usable_size(block);
  if (size <= old_size && size >= old_size / 2) return block;
  void* moved = Allocate(size);
  if (moved == nullptr) return nullptr;
  std::memcpy(moved, block, std::min(size, old_size));
  Free(block);
  return moved;
}

template <typename... Alignment>
void* New(size_t size, Alignment... alignment) {
  while (true) {
    if (void* block = Allocate(size, alignment...)) return block;
    const std::new_handler handler = std::get_new_handler();
    if (handler == nullptr) throw std::bad_alloc();
    handler();
  }
}

// With huge pages, each thread's first few blocks would hold 2 MiB. This runs before the libraries'
// constructors, which allocate.
void AvoidHugePages(int /*argc*/, char** /*argv*/, char** /*environment*/) {
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
#if MI_MALLOC_VERSION >= 30400
  mi_option_disable(mi_option_allow_thp);
#endif
}
__attribute__((section(".preinit_array"), used)) auto* avoid_huge_pages = AvoidHugePages;

}  // namespace

size_t LargeBlockBytes() { return large_blocks.bytes.load(std::memory_order_relaxed); }

void ReturnFreeMemory() {
  mi_thread_init();  // On a thread that has never allocated, collecting does nothing.
  mi_collect(/*force=*/true);
}

}  // namespace ecsm::server

using ecsm::server::Allocate;
using ecsm::server::Free;
using ecsm::server::New;
using std::align_val_t;
using std::nothrow_t;

// What glibc's manual lists under "Replacing malloc", and reallocarray.
extern "C" {

void* malloc(size_t size) noexcept { return Allocate(size); }
void free(void* block) noexcept { Free(block); }
void* realloc(void* block, size_t size) noexcept { return ecsm::server::Reallocate(block, size); }
size_t malloc_usable_size(void* block) noexcept { return mi_usable_size(block); }

void* calloc(size_t count, size_t size) noexcept {
  return ecsm::server::Counted(ecsm::server::OrNoMemory(mi_calloc(count, size)), count * size);
}

void* reallocarray(void* block, size_t count, size_t size) noexcept {
  size_t total = 0;
  if (__builtin_mul_overflow(count, size, &total)) return ecsm::server::OrNoMemory(nullptr);
  return ecsm::server::Reallocate(block, total);
}

void* memalign(size_t alignment, size_t size) noexcept {
  return Allocate(size, align_val_t{std::bit_ceil(alignment)});
}
void* aligned_alloc(size_t alignment, size_t size) noexcept { return memalign(alignment, size); }
void* valloc(size_t size) noexcept { return memalign(getpagesize(), size); }
void* pvalloc(size_t size) noexcept { return ecsm::server::Counted(mi_pvalloc(size)); }

int posix_memalign(void** result, size_t alignment, size_t size) noexcept {
  if (!std::has_single_bit(alignment) || alignment < sizeof(void*)) return EINVAL;
  void* block = memalign(alignment, size);
  if (block == nullptr) return ENOMEM;
  *result = block;
  return 0;
}

}  // extern "C"

void* operator new(size_t size) { return New(size); }
void* operator new[](size_t size) { return New(size); }
void* operator new(size_t size, align_val_t to) { return New(size, to); }
void* operator new[](size_t size, align_val_t to) { return New(size, to); }
void* operator new(size_t size, const nothrow_t&) noexcept { return Allocate(size); }
void* operator new[](size_t size, const nothrow_t&) noexcept { return Allocate(size); }
void* operator new(size_t size, align_val_t to, const nothrow_t&) noexcept {
  return Allocate(size, to);
}
void* operator new[](size_t size, align_val_t to, const nothrow_t&) noexcept {
  return Allocate(size, to);
}

void operator delete(void* block) noexcept { Free(block); }
void operator delete[](void* block) noexcept { Free(block); }
void operator delete(void* block, size_t) noexcept { Free(block); }
void operator delete[](void* block, size_t) noexcept { Free(block); }
void operator delete(void* block, align_val_t) noexcept { Free(block); }
void operator delete[](void* block, align_val_t) noexcept { Free(block); }
void operator delete(void* block, size_t, align_val_t) noexcept { Free(block); }
void operator delete[](void* block, size_t, align_val_t) noexcept { Free(block); }
void operator delete(void* block, const nothrow_t&) noexcept { Free(block); }
void operator delete[](void* block, const nothrow_t&) noexcept { Free(block); }
void operator delete(void* block, align_val_t, const nothrow_t&) noexcept { Free(block); }
void operator delete[](void* block, align_val_t, const nothrow_t&) noexcept { Free(block); }
