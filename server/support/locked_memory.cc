#include "support/locked_memory.h"

#include <openssl/crypto.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdint>

#include "support/lock.h"

namespace ecsm::server {
namespace {

// Opens each page. The rest of the page is blocks of one size.
struct alignas(kLockedAlignment) PageHeader {
  size_t block_size;
  bool locked;
};

struct FreeBlock {
  FreeBlock* next;
};

class LockedPool {
 public:
  void* Take(size_t block_size) {
    const Lock lock(mu_);
    if (FreeList(block_size, true) == nullptr && FreeList(block_size, false) == nullptr) {
      AddPage(block_size);
    }
    const bool locked = FreeList(block_size, true) != nullptr;
    FreeBlock*& list = FreeList(block_size, locked);
    FreeBlock* block = list;
    list = std::exchange(block->next, nullptr);
    (locked ? use_.locked : use_.unlocked) += block_size;
    return block;
  }

  void Give(void* block) {
    const auto* page = reinterpret_cast<const PageHeader*>(
        static_cast<char*>(block) - reinterpret_cast<uintptr_t>(block) % page_size_);
    OPENSSL_cleanse(block, page->block_size);
    const Lock lock(mu_);
    Push(*page, block);
    (page->locked ? use_.locked : use_.unlocked) -= page->block_size;
  }

  LockedMemoryUse use() {
    const Lock lock(mu_);
    return use_;
  }

 private:
  FreeBlock*& FreeList(size_t block_size, bool locked) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    return free_[block_size / kLockedAlignment][locked ? 1 : 0];
  }

  void Push(const PageHeader& page, void* block) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    FreeBlock*& list = FreeList(page.block_size, page.locked);
    list = new (block) FreeBlock{list};
  }

  void AddPage(size_t block_size) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    // Pages are cut from longer runs, since a process may have only so many mappings.
    if (next_page_ == run_end_) {
      const size_t size = 256 * page_size_;
      void* run = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (run == MAP_FAILED) throw std::bad_alloc();
      madvise(run, size, MADV_DONTDUMP);
      next_page_ = static_cast<char*>(run);
      run_end_ = next_page_ + size;
    }
    char* start = std::exchange(next_page_, next_page_ + page_size_);
    const bool locked = mlock(start, page_size_) == 0;
    const auto* page = new (start) PageHeader{block_size, locked};
    for (size_t at = sizeof(PageHeader); at + block_size <= page_size_; at += block_size) {
      Push(*page, start + at);
    }
  }

  const size_t page_size_ = getpagesize();
  absl::Mutex mu_;
  std::array<std::array<FreeBlock*, 2>, kMaxLockedBlock / kLockedAlignment + 1> free_
      ABSL_GUARDED_BY(mu_) = {};
  char* next_page_ ABSL_GUARDED_BY(mu_) = nullptr;
  char* run_end_ ABSL_GUARDED_BY(mu_) = nullptr;
  LockedMemoryUse use_ ABSL_GUARDED_BY(mu_);
};

// Never destroyed, since a static object may hold a key to the last.
LockedPool& TheLockedPool() {
  static LockedPool& pool = *new LockedPool;
  return pool;
}

}  // namespace

void* AllocateLocked(size_t size) {
  if (size == 0 || size > kMaxLockedBlock) throw std::bad_alloc();
  return TheLockedPool().Take(size + -size % kLockedAlignment);
}

void FreeLocked(void* block) { TheLockedPool().Give(block); }

LockedMemoryUse LockedMemoryInUse() { return TheLockedPool().use(); }

}  // namespace ecsm::server
