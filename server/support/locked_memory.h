// Memory for keys that stay: kept out of swap and out of core dumps, and wiped when it is freed.
// Once RLIMIT_MEMLOCK is used up, further blocks are the same except that they can be swapped out.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace ecsm::server {

inline constexpr size_t kMaxLockedBlock = 512;
inline constexpr size_t kLockedAlignment = 16;

// Zeroed. A block takes its size, rounded up to the alignment. Pages are reused but not given back.
void* AllocateLocked(size_t size);
void FreeLocked(void* block);

struct LockedDeleter {
  template <typename T>
  void operator()(T* object) const {
    object->~T();
    FreeLocked(const_cast<std::remove_const_t<T>*>(object));
  }
};

// Only the object itself is locked, not what it points to.
template <typename T>
using Locked = std::unique_ptr<T, LockedDeleter>;

template <typename T, typename... Arguments>
Locked<T> MakeLocked(Arguments&&... arguments) {
  static_assert(sizeof(T) <= kMaxLockedBlock && alignof(T) <= kLockedAlignment);
  std::unique_ptr<void, decltype(&FreeLocked)> block(AllocateLocked(sizeof(T)), FreeLocked);
  new (block.get()) T(std::forward<Arguments>(arguments)...);
  return Locked<T>(static_cast<T*>(block.release()));
}

// The bytes in the blocks that are in use.
struct LockedMemoryUse {
  size_t locked = 0;
  size_t unlocked = 0;  // Beyond the limit.
};
LockedMemoryUse LockedMemoryInUse();

}  // namespace ecsm::server
