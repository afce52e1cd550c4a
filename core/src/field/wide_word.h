// A signed sum of products, 128 bits wide. It wraps, so only its final value has to fit.
#pragma once

#include "ct/mask.h"

namespace ecsm::inline ECSM_TARGET {

// Two words and not an Int128, which GCC keeps moving between pairs of registers.
struct WideWord {
#if defined(__ADX__)
  // The factors are signed.
  static ECSM_INLINE WideWord Product(uint64_t a, const uint64_t& b) {
    WideWord product;
    asm("imulq %3" : "=a"(product.low), "=d"(product.high) : "0"(a), "rm"(b) : "cc");
    return product;
  }
  friend ECSM_INLINE WideWord operator+(WideWord a, const WideWord& b) {
    asm("addq %2, %0\n adcq %3, %1"
        : "+&r"(a.low), "+r"(a.high)
        : "rme"(b.low), "rme"(b.high)
        : "cc");
    return a;
  }
  friend ECSM_INLINE WideWord operator-(WideWord a, const WideWord& b) {
    asm("subq %2, %0\n sbbq %3, %1"
        : "+&r"(a.low), "+r"(a.high)
        : "rme"(b.low), "rme"(b.high)
        : "cc");
    return a;
  }
#else
  static ECSM_INLINE WideWord Product(uint64_t a, uint64_t b) {
    return Of(static_cast<Uint128>(Int128{static_cast<int64_t>(a)} * static_cast<int64_t>(b)));
  }
  friend ECSM_INLINE WideWord operator+(const WideWord& a, const WideWord& b) {
    return Of(a.Whole() + b.Whole());
  }
  friend ECSM_INLINE WideWord operator-(const WideWord& a, const WideWord& b) {
    return Of(a.Whole() - b.Whole());
  }
  static ECSM_INLINE WideWord Of(Uint128 x) {
    return {static_cast<uint64_t>(x), static_cast<uint64_t>(x >> 64)};
  }
  ECSM_INLINE Uint128 Whole() const { return Uint128{high} << 64 | low; }
#endif

  // In: 0 < bits < 64. The barrier keeps out SHRD, which is microcoded on AMD.
  friend ECSM_INLINE WideWord operator>>(const WideWord& a, int bits) {
    return {Opaque(a.low >> bits) + (a.high << (64 - bits)),
            static_cast<uint64_t>(static_cast<int64_t>(a.high) >> bits)};
  }

  uint64_t low;
  uint64_t high;
};

}  // namespace ecsm::inline ECSM_TARGET
