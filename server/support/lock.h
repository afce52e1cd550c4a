// Locks that Clang can check. Shared state names its mutex with ABSL_GUARDED_BY.
#pragma once

#include "absl/base/config.h"
#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

// Abseil's library is built without ThreadSanitizer, which must be told what a mutex orders.
#ifdef ABSL_HAVE_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#define ECSM_TELL_SANITIZER(event, mu) __tsan_##event(&(mu))
// Under the sanitizer its header also leaves this to the library, whose release build lacks it.
#if ABSL_LTS_RELEASE_VERSION >= 20240116
inline void absl::Mutex::Dtor() {}
#endif
#else
#define ECSM_TELL_SANITIZER(event, mu)
#endif

namespace ecsm::server {

// For the benchmark that times how long locks are held. It is set before any thread starts.
inline void (*lock_watcher)(const absl::Mutex& mu, bool acquired) = nullptr;

// Abseil has renamed these two, and Debian's has only the old names.
inline void Acquire(absl::Mutex& mu) ABSL_EXCLUSIVE_LOCK_FUNCTION(mu) {
#if ABSL_LTS_RELEASE_VERSION >= 20250814
  mu.lock();
#else
  mu.Lock();
#endif
  ECSM_TELL_SANITIZER(acquire, mu);
  if (lock_watcher != nullptr) [[unlikely]] {
    lock_watcher(mu, true);
  }
}

inline void Relinquish(absl::Mutex& mu) ABSL_UNLOCK_FUNCTION(mu) {
  if (lock_watcher != nullptr) [[unlikely]] {
    lock_watcher(mu, false);
  }
  ECSM_TELL_SANITIZER(release, mu);
#if ABSL_LTS_RELEASE_VERSION >= 20250814
  mu.unlock();
#else
  mu.Unlock();
#endif
}

// Holds a mutex to the end of the scope.
class ABSL_SCOPED_LOCKABLE Lock {
 public:
  explicit Lock(absl::Mutex& mu) ABSL_EXCLUSIVE_LOCK_FUNCTION(mu) : mu_(mu) { Acquire(mu); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() ABSL_UNLOCK_FUNCTION() { Relinquish(mu_); }

 private:
  absl::Mutex& mu_;
};

// Holds a mutex to the end of the scope, beside other readers.
class ABSL_SCOPED_LOCKABLE ReaderLock {
 public:
  explicit ReaderLock(absl::Mutex& mu) ABSL_SHARED_LOCK_FUNCTION(mu) : mu_(mu) {
#if ABSL_LTS_RELEASE_VERSION >= 20250814
    mu.lock_shared();
#else
    mu.ReaderLock();
#endif
    ECSM_TELL_SANITIZER(acquire, mu);
  }
  ReaderLock(const ReaderLock&) = delete;
  ReaderLock& operator=(const ReaderLock&) = delete;
  ~ReaderLock() ABSL_UNLOCK_FUNCTION() {
    ECSM_TELL_SANITIZER(release, mu_);
#if ABSL_LTS_RELEASE_VERSION >= 20250814
    mu_.unlock_shared();
#else
    mu_.ReaderUnlock();
#endif
  }

 private:
  absl::Mutex& mu_;
};

}  // namespace ecsm::server
