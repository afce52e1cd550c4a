// The places where data becomes secret, stops being secret, and is destroyed.
#pragma once

#include <cstddef>

#include "ct/target.h"
#include "ecsm/bytes.h"

namespace ecsm {

// These do nothing. They are weak symbols, so that a constant-time checker can replace them at link
// time and follow secrets through the very objects that ship.
void MarkSecret(const void* data, size_t size);
void MarkPublic(const void* data, size_t size);

// Zeroes the stack below the caller, where finished callees have left their temporaries.
void WipeStack(size_t size);

inline namespace ECSM_TARGET {

// A T that is wiped when it goes out of scope.
template <typename T>
struct Wiped : T {
  Wiped() = default;
  Wiped(const T& value) : T(value) {}  // NOLINT(google-explicit-constructor)
  Wiped(const Wiped&) = delete;
  Wiped& operator=(const Wiped&) = delete;
  ~Wiped() { Wipe(static_cast<T*>(this), sizeof(T)); }
};

}  // namespace ECSM_TARGET
}  // namespace ecsm
