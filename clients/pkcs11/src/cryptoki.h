// The PKCS#11 header, and how a call fails.
#pragma once

#include <p11-kit/pkcs11.h>

#include <chrono>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/text.h"

// From PKCS#11 3.0. Debian 12's header lacks them.
#ifndef CKK_EC_MONTGOMERY
#define CKK_EC_MONTGOMERY 0x41UL
#define CKM_EC_MONTGOMERY_KEY_PAIR_GEN 0x1056UL
#define CKF_EC_F_2M (1UL << 21)
#endif

namespace ecsm::pkcs11 {

using server::SecretString;
using Clock = std::chrono::steady_clock;
using Deadline = Clock::time_point;

inline constexpr CK_VERSION kCryptokiVersion = {2, 40};

// Ends a call. Its entry point returns the code and logs the cause, which holds no secret.
class Failure : public std::runtime_error {
 public:
  Failure(CK_RV code, const std::string& cause) : runtime_error(cause), code_(code) {}
  CK_RV code() const { return code_; }

 private:
  CK_RV code_;
};

inline void Require(bool condition, CK_RV code, const char* cause) {
  if (!condition) throw Failure(code, cause);
}

// What a caller's pointer points to.
template <typename T>
T& Given(T* pointer) {
  Require(pointer != nullptr, CKR_ARGUMENTS_BAD, "a pointer is null");
  return *pointer;
}

inline std::string_view GivenBytes(const void* data, CK_ULONG size) {
  Require(data != nullptr || size == 0, CKR_ARGUMENTS_BAD, "a pointer is null");
  return {static_cast<const char*>(data), size};
}

// The convention for results of varying size: tells the caller the size, and returns whether to
// write the result. A caller without a buffer only wants the size.
inline bool HasRoom(const void* buffer, CK_ULONG* size, size_t needed) {
  const bool fits = buffer == nullptr || Given(size) >= needed;
  Given(size) = needed;
  Require(fits, CKR_BUFFER_TOO_SMALL, "the buffer is too small");
  return buffer != nullptr;
}

}  // namespace ecsm::pkcs11
