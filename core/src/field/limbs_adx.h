// The carry chains of limbs_portable.h, which states their contracts, with MULX, ADCX and ADOX.
//
// Each chain is one asm statement, since flags do not survive between two. Its words are separate
// operands, so the compiler keeps them in registers from one chain to the next.
#pragma once

#include "ct/mask.h"
#include "field/each_word.h"
#include "field/moduli.h"

// clang-format off
#define ECSM_TERM_SHORT(i, _) [a##i] "rme"(a[i]),
#define ECSM_TERM_LONG(i, _) [a##i] "m"(a[i]),
#define ECSM_FACTOR_SHORT(i, _) [a##i] "rm"(a[i]),
#define ECSM_FACTOR_LONG ECSM_TERM_LONG
#define ECSM_ADD(i, _) ECSM_LINK(i, "addq", "adcq", "%[a" #i "], %[t" #i "]")

namespace ecsm::inline ECSM_TARGET::limbs {

// Makes the inputs of a long chain share one base register.
template <int n>
ECSM_INLINE void PinIfLong(const uint64_t*& a) {
  if constexpr (n > 6) asm("" : "+r"(a));
}

template <int n>
ECSM_INLINE uint64_t Add(uint64_t* t, const uint64_t* a) {
  PinIfLong<n>(a);
  bool carry;
#define ECSM_CHAIN(EACH, SIZE) \
  asm(EACH(ECSM_ADD) : EACH(ECSM_T_INOUT) "=@ccc"(carry) : EACH(ECSM_TERM_##SIZE) "i"(0))
  ECSM_UP_TO_9(n, ECSM_CHAIN)
#undef ECSM_CHAIN
  return carry;
}

template <int n>
ECSM_INLINE uint64_t Subtract(uint64_t* t, const uint64_t* a) {
  PinIfLong<n>(a);
  uint64_t borrow;
#define ECSM_STEP(i, _) ECSM_LINK(i, "subq", "sbbq", "%[a" #i "], %[t" #i "]")
#define ECSM_CHAIN(EACH, SIZE)                     \
  asm(EACH(ECSM_STEP) "sbbq %[borrow], %[borrow]"  \
      : EACH(ECSM_T_INOUT) [borrow] "=r"(borrow) : EACH(ECSM_TERM_##SIZE) "i"(0) : "cc")
  ECSM_UP_TO_9(n, ECSM_CHAIN)
#undef ECSM_CHAIN
#undef ECSM_STEP
  return borrow;
}

template <int n>
ECSM_INLINE void AddModulo(uint64_t* t, const uint64_t* a, const uint64_t* p) {
  static_assert(n <= 6, "two copies of t must fit the registers");
  uint64_t carry = 0;
#define ECSM_CHAIN(EACH, SIZE)               \
  asm(EACH(ECSM_ADD) "adcq $0, %[carry]"     \
      : EACH(ECSM_T_INOUT) [carry] "+r"(carry) : EACH(ECSM_TERM_##SIZE) "i"(0) : "cc")
  ECSM_UP_TO_6(n, ECSM_CHAIN)
#undef ECSM_CHAIN

  uint64_t r[n];
#define ECSM_TRY(i, _) \
  "movq %[t" #i "], %[r" #i "]\n" ECSM_LINK(i, "subq", "sbbq", "%[p" #i "], %[r" #i "]")
#define ECSM_UNDO(i, _) "cmovcq %[t" #i "], %[r" #i "]\n"
#define ECSM_OUT(i, _) [r##i] "=&r"(r[i]),
#define ECSM_IN(i, _) [t##i] "r"(t[i]), [p##i] "me"(p[i]),
#define ECSM_CHAIN(EACH, SIZE)                              \
  asm(EACH(ECSM_TRY) "sbbq $0, %[carry]\n" EACH(ECSM_UNDO)  \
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

// The low halves of the products go in on the carry flag, the high halves on the overflow flag.
template <int n>
ECSM_INLINE uint64_t MulAddRow(uint64_t* t, const uint64_t* a, uint64_t b) {
  PinIfLong<n>(a);
  uint64_t low;
  uint64_t high;
  if constexpr (n == 1) {  // One chain will do.
    asm("mulxq %[a], %[low], %[high]\n addq %[low], %[t]\n adcq $0, %[high]"
        : [t] "+r"(t[0]), [low] "=&r"(low), [high] "=&r"(high) : [a] "rm"(a[0]), "d"(b) : "cc");
    return high;
  }
#define ECSM_STEP(i, _)                                \
  ".if " #i "\n adoxq %[high], %[t" #i "]\n.endif\n"   \
  "mulxq %[a" #i "], %[low], %[high]\n"                \
  "adcxq %[low], %[t" #i "]\n"
#define ECSM_CHAIN(EACH, SIZE)                                                  \
  asm("xorl %k[low], %k[low]\n" EACH(ECSM_STEP)                                 \
      "movl $0, %k[low]\n adoxq %[low], %[high]\n adcq %[low], %[high]"         \
      : EACH(ECSM_T_INOUT) [low] "=&r"(low), [high] "=&r"(high)                 \
      : EACH(ECSM_FACTOR_##SIZE) "d"(b) : "cc")
  ECSM_UP_TO_9(n, ECSM_CHAIN)
#undef ECSM_CHAIN
#undef ECSM_STEP
  return high;
}

template <int n>
ECSM_INLINE uint64_t MulRow(uint64_t* t, const uint64_t* a, uint64_t b) {
  PinIfLong<n>(a);
  uint64_t low;
  uint64_t high[n];
#define ECSM_STEP(i, previous)                                             \
  ".if " #i " == 0\n mulxq %[a0], %[first], %[h0]\n.else\n"                \
  "mulxq %[a" #i "], %[low], %[h" #i "]\n"                                 \
  ECSM_LINK(previous, "addq", "adcq", "%[low], %[h" #previous "]")         \
  ".if " #i " == %c[last]\n adcq $0, %[h" #i "]\n.endif\n.endif\n"
#define ECSM_OUT(i, _) [h##i] "=&r"(high[i]),
#define ECSM_CHAIN(EACH, SIZE)                                                 \
  asm(EACH(ECSM_STEP) : EACH(ECSM_OUT) [first] "=&r"(t[0]), [low] "=&r"(low)   \
      : EACH(ECSM_FACTOR_##SIZE) "d"(b), [last] "i"(n - 1) : "cc")
  ECSM_UP_TO_9(n, ECSM_CHAIN)
#undef ECSM_CHAIN
#undef ECSM_OUT
#undef ECSM_STEP
  ECSM_UNROLL
  for (int i = 1; i < n; ++i) t[i] = high[i - 1];
  return high[n - 1];
}

// The doubling runs on the carry flag and the squares go in on the overflow flag. A long number
// goes three words at a time: the low word of a square is at most 2^64 - 4, so it has room for both
// carries from below.
template <int n, bool kFirst = true>
ECSM_INLINE void DoubleAndAddSquares(uint64_t* t, const uint64_t* a, uint64_t carries = 0) {
  uint64_t low;
  uint64_t high;
#define ECSM_STEP(i, _)                                                     \
  "movq %[a" #i "], %%rdx\n mulxq %%rdx, %[low], %[high]\n"                 \
  ".if " #i " == 0 && %c[later]\n leaq (%[low], %[carries]), %[low]\n.endif\n" \
  "adcxq %[e" #i "], %[e" #i "]\n adoxq %[low], %[e" #i "]\n"               \
  "adcxq %[o" #i "], %[o" #i "]\n adoxq %[high], %[o" #i "]\n"
#define ECSM_OUT(i, _) [e##i] "+&r"(t[2 * (i)]), [o##i] "+&r"(t[2 * (i) + 1]),
  if constexpr (kFirst && n <= 4) {
#define ECSM_CHAIN(EACH, SIZE)                                     \
    asm("xorl %k[low], %k[low]\n" EACH(ECSM_STEP)                  \
        : EACH(ECSM_OUT) [low] "=&r"(low), [high] "=&r"(high)      \
        : EACH(ECSM_FACTOR_SHORT) [later] "i"(0), [carries] "i"(0) : "rdx", "cc")
    ECSM_UP_TO_4(n, ECSM_CHAIN)
#undef ECSM_CHAIN
  } else {
#define ECSM_CHAIN(EACH)                                                                      \
    asm("xorl %k[low], %k[low]\n" EACH(ECSM_STEP)                                             \
        ".if %c[more]\n seto %b[carries]\n adcq $0, %[carries]\n.endif"                       \
        : EACH(ECSM_OUT) [low] "=&r"(low), [high] "=&r"(high), [carries] "+&r"(carries)       \
        : EACH(ECSM_FACTOR_LONG) [later] "i"(kFirst ? 0 : 1), [more] "i"(n > 3 ? 1 : 0)       \
        : "rdx", "cc")
    if constexpr (n == 1) { ECSM_CHAIN(ECSM_EACH1); }
    if constexpr (n == 2) { ECSM_CHAIN(ECSM_EACH2); }
    if constexpr (n >= 3) { ECSM_CHAIN(ECSM_EACH3); }
#undef ECSM_CHAIN
    if constexpr (n > 3) DoubleAndAddSquares<n - 3, false>(t + 6, a + 3, carries);
  }
#undef ECSM_OUT
#undef ECSM_STEP
}

// Step(t) adds the multiple m p that clears t[0], and returns the word that goes above t.
template <typename Modulus>
struct MontgomeryShortcut;

// m = t[0], and m p = m 2^96 + m p[3] 2^192 - m.
template <>
struct MontgomeryShortcut<P256Prime> {
  static ECSM_INLINE uint64_t Step(uint64_t* t) {
    static constexpr uint64_t kShift = uint64_t{1} << 32;
    uint64_t low;
    uint64_t high;
    asm("mulxq %[shift], %[low], %[high]\n"
        "addq %[low], %[t1]\n adcq %[high], %[t2]\n"
        "mulxq %[p3], %[low], %[high]\n"
        "adcq %[low], %[t3]\n adcq $0, %[high]"
        : [t1] "+&r"(t[1]), [t2] "+&r"(t[2]), [t3] "+&r"(t[3]), [low] "=&r"(low), [high] "=&r"(high)
        : "d"(t[0]), [shift] "m"(kShift), [p3] "m"(P256Prime::kValue[3]) : "cc");
    return high;
  }
};

}  // namespace ecsm::inline ECSM_TARGET::limbs
// clang-format on
