// A fixed number of slots, each allocated at its first use. Look-ups take no lock.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

namespace ecsm::server {

template <typename T>
class LazyTable {
 public:
  explicit LazyTable(size_t size) : slots_(size) {}
  LazyTable(const LazyTable&) = delete;
  LazyTable& operator=(const LazyTable&) = delete;
  ~LazyTable() {
    for (std::atomic<T*>& slot : slots_) delete slot.load();
  }

  // Null if the entry is not there yet.
  T* Find(size_t index) const { return slots_[index].load(std::memory_order_acquire); }

  // Makes the entry from `args` if it is not there yet.
  template <typename... Args>
  T& Get(size_t index, const Args&... args) {
    T* entry = Find(index);
    if (entry != nullptr) return *entry;
    auto made = std::make_unique<T>(args...);
    return slots_[index].compare_exchange_strong(entry, made.get()) ? *made.release() : *entry;
  }

  // Calls visit(index, entry) for the entries that exist.
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (const T* entry = Find(i)) visit(i, *entry);
    }
  }

 private:
  std::vector<std::atomic<T*>> slots_;
};

}  // namespace ecsm::server
