// The carry chains of limbs_portable.h, which states their contracts, for ARM64.
//
// Each chain is one asm statement, since flags do not survive between two. MUL and UMULH leave the
// flags alone, so the products stay in C++, where the compiler can schedule them.
#pragma once

#include "ct/mask.h"
#include "field/each_word.h"
#include "field/moduli.h"

// clang-format off
// "rZ" lets a word that is known to be zero take the zero register.
#define ECSM_TERM(i, _) [a##i] "rZ"(a[i]),
#define ECSM_ADD(i, _) ECSM_LINK(i, "adds", "adcs", "%[t" #i "], %[t" #i "], %x[a" #i "]")
#define ECSM_SUBTRACT(i, _) ECSM_LINK(i, "subs", "sbcs", "%[t" #i "], %[t" #i "], %x[a" #i "]")

namespace ecsm::inline ECSM_TARGET::limbs {

// t[0..n) += a. Returns `top` plus the carry.
template <int n>
ECSM_INLINE uint64_t AddBelow(uint64_t top, uint64_t* t, const uint64_t* a) {
  uint64_t sum;
#define ECSM_CHAIN(EACH, SIZE)                      \
  asm(EACH(ECSM_ADD) "adc %[sum], %x[top], xzr"     \
      : EACH(ECSM_T_INOUT) [sum] "=r"(sum) : EACH(ECSM_TERM) [top] "rZ"(top) : "cc")
  ECSM_UP_TO_9(n, ECSM_CHAIN)
#undef ECSM_CHAIN
  return sum;
}

// Here and in Subtract the flag is the output, so a caller that ignores it pays nothing.
template <int n>
ECSM_INLINE uint64_t Add(uint64_t* t, const uint64_t* a) {
  uint64_t carry;
#define ECSM_CHAIN(EACH, SIZE) \
  asm(EACH(ECSM_ADD) : EACH(ECSM_T_INOUT) "=@cccs"(carry) : EACH(ECSM_TERM) "i"(0))
  ECSM_UP_TO_9(n, ECSM_CHAIN)
#undef ECSM_CHAIN
  return carry;
}

template <int n>
ECSM_INLINE uint64_t Subtract(uint64_t* t, const uint64_t* a) {
  uint64_t borrow;
#define ECSM_CHAIN(EACH, SIZE) \
  asm(EACH(ECSM_SUBTRACT) : EACH(ECSM_T_INOUT) "=@cccc"(borrow) : EACH(ECSM_TERM) "i"(0))
  ECSM_UP_TO_9(n, ECSM_CHAIN)
#undef ECSM_CHAIN
  return Opaque(-borrow);
}

// t[0..4) += a, or -= a. Returns `worth` if that wraps around, else 0.
template <bool kSubtract>
ECSM_INLINE uint64_t Accumulate(uint64_t* t, const uint64_t* a, uint64_t worth) {
  uint64_t wrapped;
#define ECSM_CHAIN(STEP, wraps)                                    \
  asm(ECSM_EACH4(STEP) "csel %[wrapped], %[worth], xzr, " wraps    \
      : ECSM_EACH4(ECSM_T_INOUT) [wrapped] "=r"(wrapped)           \
      : ECSM_EACH4(ECSM_TERM) [worth] "r"(worth) : "cc")
  if constexpr (kSubtract) { ECSM_CHAIN(ECSM_SUBTRACT, "cc"); } else { ECSM_CHAIN(ECSM_ADD, "cs"); }
#undef ECSM_CHAIN
  return wrapped;
}

template <int n>
ECSM_INLINE void AddModulo(uint64_t* t, const uint64_t* a, const uint64_t* p) {
  static_assert(n <= 6, "two copies of t and one of p must fit the registers");
  uint64_t carry = AddBelow<n>(0, t, a);
  uint64_t r[n];
#define ECSM_TRY(i, _) ECSM_LINK(i, "subs", "sbcs", "%[r" #i "], %[t" #i "], %x[p" #i "]")
#define ECSM_UNDO(i, _) "csel %[r" #i "], %[t" #i "], %[r" #i "], cc\n"
#define ECSM_OUT(i, _) [r##i] "=&r"(r[i]),
#define ECSM_IN(i, _) [t##i] "r"(t[i]), [p##i] "rZ"(p[i]),
#define ECSM_CHAIN(EACH, SIZE)                                       \
  asm(EACH(ECSM_TRY) "sbcs %[carry], %[carry], xzr\n" EACH(ECSM_UNDO) \
      : EACH(ECSM_OUT) [carry] "+&r"(carry) : EACH(ECSM_IN) "i"(0) : "cc")
  ECSM_UP_TO_6(n, ECSM_CHAIN)
#undef ECSM_CHAIN
#undef ECSM_IN
#undef ECSM_OUT
#undef ECSM_UNDO
#undef ECSM_TRY
  ECSM_UNROLL
  for (int i = 0; i < n; ++i) t[i] = r[i];
}

// UMULH. A product of 128 bits would tie its halves to a pair of registers.
ECSM_INLINE uint64_t HighHalf(uint64_t a, uint64_t b) {
  return static_cast<uint64_t>(Uint128{a} * b >> 64);
}

// t[1..n) += the high halves of a[0..n-1) times b. Returns `top` plus the carry.
template <int n>
ECSM_INLINE uint64_t AddHighHalves(uint64_t top, uint64_t* t, const uint64_t* a, uint64_t b) {
  if constexpr (n == 1) {
    return top;
  } else {
    uint64_t high[n - 1];
    ECSM_UNROLL
    for (int i = 0; i < n - 1; ++i) high[i] = HighHalf(a[i], b);
    return AddBelow<n - 1>(top, t + 1, high);
  }
}

// The low halves of the products go in by one chain, and the high halves by another.
template <int n>
ECSM_INLINE uint64_t MulAddRow(uint64_t* t, const uint64_t* a, uint64_t b) {
  uint64_t low[n];
  ECSM_UNROLL
  for (int i = 0; i < n; ++i) low[i] = a[i] * b;
  return AddHighHalves<n>(AddBelow<n>(HighHalf(a[n - 1], b), t, low), t, a, b);
}

template <int n>
ECSM_INLINE uint64_t MulRow(uint64_t* t, const uint64_t* a, uint64_t b) {
  ECSM_UNROLL
  for (int i = 0; i < n; ++i) t[i] = a[i] * b;
  return AddHighHalves<n>(HighHalf(a[n - 1], b), t, a, b);
}

// t[0..2n) += the squares and a carry. A long number goes four words at a time: the low word of a
// square is at most 2^64 - 4, so it has room for the carry from below. In, if kFirst: t[0] = 0.
template <int n, bool kFirst>
ECSM_INLINE void AddSquares(uint64_t* t, const uint64_t* a, uint64_t carry) {
  constexpr int kPart = n < 4 ? n : 4;
  uint64_t squares[2 * kPart];
  ECSM_UNROLL
  for (int i = 0; i < kPart; ++i) {
    squares[2 * i] = a[i] * a[i];
    squares[2 * i + 1] = HighHalf(a[i], a[i]);
  }
  squares[0] += carry;
  if constexpr (kFirst) {
    t[0] = squares[0];
    carry = Add<2 * kPart - 1>(t + 1, squares + 1);
  } else {
    carry = Add<2 * kPart>(t, squares);
  }
  if constexpr (n > kPart) AddSquares<n - kPart, false>(t + 2 * kPart, a + kPart, carry);
}

// t[0..n] *= 2. A chain, since EXTR would take the multiplier's turn on Neoverse cores.
template <int n>
ECSM_INLINE void Double(uint64_t* t) {
#define ECSM_STEP(i, _) ECSM_LINK(i, "adds", "adcs", "%[t" #i "], %[t" #i "], %[t" #i "]")
#define ECSM_CHAIN(EACH, SIZE) \
  asm(EACH(ECSM_STEP) "adc %[top], %[top], %[top]" : EACH(ECSM_T_INOUT) [top] "+r"(t[n]) : : "cc")
  ECSM_UP_TO_9(n, ECSM_CHAIN)
#undef ECSM_CHAIN
#undef ECSM_STEP
}

template <int n>
ECSM_INLINE void DoubleAndAddSquares(uint64_t* t, const uint64_t* a) {
  constexpr int kChain = n <= 5 ? 2 * n - 2 : 9;
  ECSM_UNROLL
  for (int i = 2 * n - 1; i > kChain + 1; --i) t[i] = t[i] << 1 | t[i - 1] >> 63;
  Double<kChain>(t + 1);
  AddSquares<n, true>(t, a, 0);
}

// Step(t) adds the multiple m p that clears t[0], and returns the word that goes above t.
template <typename Modulus>
struct MontgomeryShortcut;

// m = t[0], and m p = m 2^96 + m p[3] 2^192 - m. With p[3] = 2^64 - 2^32 + 1 that takes only shifts.
template <>
struct MontgomeryShortcut<P256Prime> {
  static ECSM_INLINE uint64_t Step(uint64_t* t) {
    const uint64_t m = t[0];
    uint64_t multiple[3] = {m << 32, m >> 32};
    uint64_t top;
    asm("subs %0, %2, %3\n sbc %1, %2, %4"
        : "=&r"(multiple[2]), "=r"(top) : "r"(m), "r"(multiple[0]), "r"(multiple[1]) : "cc");
    return AddBelow<3>(top, t + 1, multiple);
  }
};

}  // namespace ecsm::inline ECSM_TARGET::limbs
// clang-format on
