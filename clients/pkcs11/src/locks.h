// The module's locks. `fork` waits for both, so that a child inherits nothing half done.
#pragma once

#include <sched.h>

#include <atomic>
#include <mutex>

namespace ecsm::pkcs11 {

// Guards all that sessions share. It is never held while waiting for a server.
inline constinit std::mutex state_mutex;

// Holds `fork` back while this thread is in OpenSSL, whose own locks would stay taken in the child.
// Any number of threads can have one. Its holder takes no other lock, and makes no second one.
class InOpenSsl {
 public:
  InOpenSsl() {
    const std::lock_guard lock(entrance_);
    ++inside_;
  }
  InOpenSsl(const InOpenSsl&) = delete;
  ~InOpenSsl() { --inside_; }

  static void KeepOut() {
    entrance_.lock();
    while (inside_ != 0) sched_yield();
  }
  static void LetIn() { entrance_.unlock(); }

 private:
  static inline constinit std::mutex entrance_;
  static inline constinit std::atomic<int> inside_ = 0;
};

}  // namespace ecsm::pkcs11
