// The carry chains that prime fields are made of, in plain C++. limbs_adx.h and limbs_arm64.h have
// the same interface.
#pragma once

#include "ct/mask.h"

namespace ecsm::inline ECSM_TARGET::limbs {

// t[0..n) += a. Returns the carry, 0 or 1.
template <int n>
ECSM_INLINE uint64_t Add(uint64_t* t, const uint64_t* a) {
  uint64_t carry = 0;
  ECSM_UNROLL
  for (int i = 0; i < n; ++i) {
    const Uint128 sum = Uint128{t[i]} + a[i] + carry;
    t[i] = static_cast<uint64_t>(sum);
    carry = static_cast<uint64_t>(sum >> 64);
  }
  return carry;
}

// t[0..n) -= a. Returns the borrow as all ones or zero.
template <int n>
ECSM_INLINE uint64_t Subtract(uint64_t* t, const uint64_t* a) {
  uint64_t borrow = 0;
  ECSM_UNROLL
  for (int i = 0; i < n; ++i) {
    const Uint128 difference = Uint128{t[i]} - a[i] - (borrow & 1);
    t[i] = static_cast<uint64_t>(difference);
    borrow = static_cast<uint64_t>(difference >> 64);
  }
  return Opaque(borrow);
}

// t[0..n) = (t + a) mod p, given t + a < 2p.
template <int n>
ECSM_INLINE void AddModulo(uint64_t* t, const uint64_t* a, const uint64_t* p) {
  const uint64_t carry = Add<n>(t, a);
  uint64_t reduced[n];
  ECSM_UNROLL
  for (int i = 0; i < n; ++i) reduced[i] = t[i];
  // A carry always comes with a borrow, and cancels it.
  const uint64_t keep = Opaque(Subtract<n>(reduced, p) + carry);
  ECSM_UNROLL
  for (int i = 0; i < n; ++i) t[i] = reduced[i] ^ ((t[i] ^ reduced[i]) & keep);
}

// t[0..n) += a * b. Returns the word that goes above them.
template <int n>
ECSM_INLINE uint64_t MulAddRow(uint64_t* t, const uint64_t* a, uint64_t b) {
  uint64_t carry = 0;
  ECSM_UNROLL
  for (int i = 0; i < n; ++i) {
    const Uint128 sum = Uint128{a[i]} * b + t[i] + carry;
    t[i] = static_cast<uint64_t>(sum);
    carry = static_cast<uint64_t>(sum >> 64);
  }
  return carry;
}

// t[0..n) = a * b. Returns the word that goes above them.
template <int n>
ECSM_INLINE uint64_t MulRow(uint64_t* t, const uint64_t* a, uint64_t b) {
  ECSM_UNROLL
  for (int i = 0; i < n; ++i) t[i] = 0;
  return MulAddRow<n>(t, a, b);
}

// t[0..2n) = 2t + the sum of a[i]^2 2^(128i), which must fit. In: t[0] = 0.
template <int n>
ECSM_INLINE void DoubleAndAddSquares(uint64_t* t, const uint64_t* a) {
  uint64_t squares[2 * n];
  ECSM_UNROLL
  for (int i = 0; i < n; ++i) {
    const Uint128 square = Uint128{a[i]} * a[i];
    squares[2 * i] = static_cast<uint64_t>(square);
    squares[2 * i + 1] = static_cast<uint64_t>(square >> 64);
  }
  ECSM_UNROLL
  for (int i = 2 * n - 1; i > 0; --i) t[i] = t[i] << 1 | t[i - 1] >> 63;
  t[0] <<= 1;
  Add<2 * n>(t, squares);
}

// One word of Montgomery reduction for the primes that have a shortcut; here none does.
template <typename Modulus>
struct MontgomeryShortcut;

}  // namespace ecsm::inline ECSM_TARGET::limbs
