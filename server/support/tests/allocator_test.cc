#include "support/allocator.h"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <mimalloc.h>
#include <openssl/crypto.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <functional>
#include <thread>
#include <vector>

namespace ecsm::server {
namespace {

constexpr size_t kMiB = 1 << 20;
constexpr char kMark = 'S';

// Keeps the compiler from pairing an allocation with its release and dropping both.
template <typename T>
T* Used(T* block) {
  asm volatile("" : "+r"(block) : : "memory");
  return block;
}

// Whether eight marks in a row are at that address, which the kernel reads even after a release.
bool HoldsMarks(uintptr_t address, std::vector<char>& copy) {
  const iovec to = {copy.data(), copy.size()};
  const iovec from = {reinterpret_cast<void*>(address), copy.size()};  // NOLINT
  const ssize_t count = std::max<ssize_t>(process_vm_readv(getpid(), &to, 1, &from, 1, 0), 0);
  return std::search_n(copy.begin(), copy.begin() + count, 8, kMark) != copy.begin() + count;
}

size_t ResidentBytes() {
  size_t mapped = 0;
  size_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * getpagesize();
}

struct Way {
  const char* name;
  std::function<void*(size_t)> allocate;
  std::function<void(void*, size_t)> release;
};

const std::vector<Way>& Ways() {
  static constexpr std::align_val_t kWide{4096};
  const auto by_free = [](void* block, size_t) { free(block); };
  static const std::vector<Way> ways = {
      {"malloc", malloc, by_free},
      {"calloc", [](size_t size) { return calloc(size, 1); }, by_free},
      {"aligned_alloc", [](size_t size) { return aligned_alloc(256, size); }, by_free},
      {"realloc", malloc, [](void* block, size_t size) { free(Used(realloc(block, 3 * size))); }},
      {"realloc down", malloc, [](void* block, size_t) { free(Used(realloc(block, 1))); }},
      {"new", [](size_t size) { return operator new(size); },
       [](void* block, size_t) { operator delete(block); }},
      {"aligned new[]", [](size_t size) { return operator new[](size, kWide); },
       [](void* block, size_t) { operator delete[](block, kWide); }},
      {"OpenSSL", [](size_t size) { return OPENSSL_malloc(size); },
       [](void* block, size_t) { OPENSSL_free(block); }},
      {"another thread", malloc, [](void* block, size_t) { std::thread(free, block).join(); }},
  };
  return ways;
}

TEST(Allocator, WipesAndCountsEveryBlockHoweverItGoes) {
  for (const Way& way : Ways()) {
    for (const size_t size : {size_t{32}, size_t{1000}, kLargeBlock - 1, kLargeBlock, size_t{70001},
                              3 * kMiB, 9 * kMiB + 1}) {
      SCOPED_TRACE(testing::Message() << way.name << " of " << size);
      std::vector<char> copy(size);
      const size_t before = LargeBlockBytes();
      void* block = Used(way.allocate(size));
      const auto address = reinterpret_cast<uintptr_t>(block);
      EXPECT_GE(LargeBlockBytes() - before, size >= kLargeBlock ? size : 0);
      std::memset(block, kMark, size);
      ASSERT_TRUE(HoldsMarks(address, copy));
      way.release(Used(block), size);
      EXPECT_FALSE(HoldsMarks(address, copy));
      EXPECT_EQ(LargeBlockBytes(), before);
    }
  }
}

TEST(Allocator, IsTheOneThatLibrariesGet) {
  Dl_info ours{};
  ASSERT_NE(dladdr(reinterpret_cast<void*>(LargeBlockBytes), &ours), 0);
  for (const char* name :
       {"malloc", "calloc", "realloc", "reallocarray", "free", "memalign", "posix_memalign",
        "aligned_alloc", "valloc", "pvalloc", "malloc_usable_size", "_Znwm", "_Znam", "_ZdlPv",
        "_ZdlPvm", "_ZdaPv", "_ZdaPvm", "_ZnwmSt11align_val_t", "_ZdlPvmSt11align_val_t"}) {
    Dl_info found{};
    ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, name), &found), 0) << name;
    EXPECT_EQ(found.dli_fbase, ours.dli_fbase) << name << " is that of " << found.dli_fname;
  }
}

TEST(Allocator, RefusesAsTheStandardsSay) {
  const volatile size_t huge = SIZE_MAX / 2;
  const size_t before = LargeBlockBytes();
  errno = 0;
  EXPECT_EQ(Used(malloc(huge)), nullptr);
  EXPECT_EQ(errno, ENOMEM);
  EXPECT_EQ(Used(calloc(huge, 4)), nullptr);
  EXPECT_EQ(Used(reallocarray(nullptr, huge + 2, 2)), nullptr);
  EXPECT_THROW(Used(operator new(huge)), std::bad_alloc);
  EXPECT_EQ(Used(operator new(huge, std::nothrow)), nullptr);
  void* block = nullptr;
  EXPECT_EQ(posix_memalign(&block, 24, 1), EINVAL);
  EXPECT_EQ(LargeBlockBytes(), before);
}

TEST(Allocator, DoesNotMakeAnUnusedBlockResidentToWipeIt) {
  for (const size_t size : {kMiB, 32 * kMiB}) {
    std::vector<void*> blocks(128 * kMiB / size);
    for (void*& block : blocks) block = Used(malloc(size));
    const size_t before = ResidentBytes();
    for (void* block : blocks) {
      free(block);
      ASSERT_LT(ResidentBytes(), before + 8 * kMiB) << size;
    }
  }
}

TEST(Allocator, GivesMemoryBackAfterABurst) {
  ReturnFreeMemory();
  const size_t before = ResidentBytes();
  std::vector<std::vector<char>> burst(128 << 10, std::vector<char>(1000, kMark));
  ASSERT_GT(ResidentBytes(), before + 100 * kMiB);
  burst.clear();
  std::thread(ReturnFreeMemory).join();
  const size_t last_segment = mi_version() < 300 ? 32 * kMiB : 0;  // Which 2.x keeps for reuse.
  EXPECT_LT(ResidentBytes(), before + 20 * kMiB + last_segment);
}

}  // namespace
}  // namespace ecsm::server
