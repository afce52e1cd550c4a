// Constant-time modular inversion by divsteps (Bernstein and Yang, "Fast constant-time gcd
// computation and modular inversion", 2019), in the variant that starts from delta = 1/2.
#pragma once

#include <array>

#include "field/uint.h"
#include "field/wide_word.h"

namespace ecsm::inline ECSM_TARGET {
namespace safegcd {

inline constexpr int kLimbBits = 60;
inline constexpr int64_t kLimbMask = (int64_t{1} << kLimbBits) - 1;

// After s steps, 2^s f' = u f + v g and 2^s g' = q f + r g, with |u| + |v| and |q| + |r| <= 2^s.
struct Transition {
  int64_t u, v, q, r;
};

// zeta is -(delta + 1/2).
ECSM_INLINE void Step(int64_t& zeta, int64_t& f, int64_t& g) {
#if defined(__ADX__)
  // What an odd g would give is worked out first, which shortens the chain from step to step.
  int64_t odd_g = -f;
  int64_t odd_f = f;
  int64_t odd_zeta = -2 - zeta;
  const int64_t less = zeta - 1;
  asm("testq %[zeta], %[zeta]\n"
      "cmovnsq %[f], %[odd_g]\n cmovnsq %[less], %[odd_zeta]\n cmovsq %[g], %[odd_f]\n"
      "addq %[g], %[odd_g]\n"
      "testb $1, %b[g]\n"
      "cmovzq %[g], %[odd_g]\n cmovzq %[less], %[odd_zeta]\n cmovzq %[f], %[odd_f]"
      : [odd_g] "+&r"(odd_g), [odd_f] "+&r"(odd_f), [odd_zeta] "+&r"(odd_zeta)
      : [zeta] "r"(zeta), [less] "r"(less), [f] "r"(f), [g] "r"(g)
      : "cc");
  f = odd_f;
  g = odd_g >> 1;
  zeta = odd_zeta;
#elif defined(ECSM_ARM64)
  // After CCMP, "mi" says that g is odd and zeta negative, which is when f and g swap.
  int64_t addend;
  asm("tst %[g], #1\n csel %[addend], %[f], xzr, ne\n ccmp %[zeta], #0, #0, ne\n"
      "cneg %[addend], %[addend], mi\n csel %[f], %[g], %[f], mi\n cinv %[zeta], %[zeta], mi"
      : [addend] "=&r"(addend), [f] "+&r"(f), [zeta] "+&r"(zeta)
      : [g] "r"(g)
      : "cc");
  g = (g + addend) >> 1;
  --zeta;
#else
  const int64_t positive = Opaque(zeta >> 63);
  const int64_t odd = Opaque(-(g & 1));
  const int64_t swap = positive & odd;
  const int64_t addend = ((f ^ positive) - positive) & odd;
  f ^= (f ^ g) & swap;
  g = (g + addend) >> 1;
  zeta = (zeta ^ swap) - 1;
#endif
}

// Twenty divsteps, which only the low 20 bits of f and g decide.
//
// A whole row shares one word: 20 bits of f, then 22 each of u and v, both scaled to start at 2^20.
// Every step is linear and every halving exact, so the three fields never disturb each other.
ECSM_INLINE Transition TwentySteps(int64_t& zeta, uint64_t f_low, uint64_t g_low) {
  int64_t f = (static_cast<int64_t>(f_low << 44) >> 44) + (int64_t{1} << 40);
  int64_t g = (static_cast<int64_t>(g_low << 44) >> 44) + (int64_t{1} << 62);
#pragma GCC unroll 10
  for (int step = 0; step < 20; ++step) Step(zeta, f, g);
  const auto high = [](int64_t row) { return (row + (int64_t{1} << 41)) >> 42; };
  const auto middle = [](int64_t row) { return ((row + (int64_t{1} << 19)) << 22) >> 42; };
  return {middle(f), high(f), middle(g), high(g)};
}

ECSM_INLINE Transition SixtySteps(int64_t& zeta, uint64_t f, uint64_t g) {
  Transition total{1, 0, 0, 1};
  for (int round = 0; round < 3; ++round) {
    const Transition t = TwentySteps(zeta, f, g);
    const uint64_t next_f = (t.u * f + t.v * g) >> 20;
    g = (t.q * f + t.r * g) >> 20;
    f = next_f;
    total = {t.u * total.u + t.v * total.q, t.u * total.v + t.v * total.r,
             t.q * total.u + t.r * total.q, t.q * total.v + t.r * total.r};
  }
  return total;
}

// Limbs in [0, 2^60), except the top one, which carries the sign.
template <int kLimbs>
using Signed = std::array<int64_t, kLimbs>;

template <int kLimbs, int kWords>
constexpr Signed<kLimbs> ToSigned(const Uint<kWords>& x) {
  Signed<kLimbs> limbs{};
  ECSM_UNROLL
  for (int i = 0; i < kLimbs; ++i)
    limbs[i] = static_cast<int64_t>(x.Bits(i * kLimbBits, kLimbBits));
  return limbs;
}

// (u a + v b + m modulus) / 2^60, or the same without m. The division must be exact.
template <bool kWithModulus, size_t kLimbs>
ECSM_INLINE Signed<kLimbs> Combine(int64_t u, const std::array<int64_t, kLimbs>& a, int64_t v,
                                   const std::array<int64_t, kLimbs>& b, int64_t m,
                                   const std::array<int64_t, kLimbs>& modulus) {
  Signed<kLimbs> result;
  WideWord sum{};
  ECSM_UNROLL
  for (size_t i = 0; i < kLimbs; ++i) {
    WideWord column = WideWord::Product(u, a[i]) + WideWord::Product(v, b[i]);
    if constexpr (kWithModulus) column = column + WideWord::Product(m, modulus[i]);
    sum = i == 0 ? column : sum + column;
    if (i > 0) result[i - 1] = static_cast<int64_t>(sum.low) & kLimbMask;
    sum = sum >> kLimbBits;
  }
  result[kLimbs - 1] = static_cast<int64_t>(sum.low);
  return result;
}

}  // namespace safegcd

// 1 / x modulo the odd prime Modulus::kValue, for x below it; 0 for 0.
template <typename Modulus, int kWords>
ECSM_NOINLINE Uint<kWords> InvertModulo(const Uint<kWords>& x) {
  using namespace safegcd;  // NOLINT(google-build-using-namespace)
  constexpr int kBits = Modulus::kValue.BitLengthVartime();
  constexpr int kLimbs = (kBits + kLimbBits - 1) / kLimbBits;
  constexpr int kSteps = (45907 * kBits + 30179) / 19929;  // Proved enough for g to reach 0.
  constexpr Signed<kLimbs> kModulus = ToSigned<kLimbs>(Modulus::kValue);
  constexpr uint64_t kInverse = InverseModWord(Modulus::kValue[0]);

  // Throughout, d x = f and e x = g modulo p, and d and e lie in (-2p, p).
  Signed<kLimbs> f = kModulus;
  Signed<kLimbs> g = ToSigned<kLimbs>(x);
  Signed<kLimbs> d{};
  Signed<kLimbs> e{1};
  int64_t zeta = -1;

  // Adds p to whichever of d and e is negative, which leaves the combination within 2^60 p of 0,
  // then subtracts the multiple of p, below 2^60 p, that clears its low limb.
  const auto combine_modulo = [&](int64_t u, int64_t v) ECSM_INLINE_LAMBDA {
    const int64_t lift = (u & Opaque(d.back() >> 63)) + (v & Opaque(e.back() >> 63));
    const uint64_t low = static_cast<uint64_t>(u) * d[0] + static_cast<uint64_t>(v) * e[0];
    const auto clear = static_cast<int64_t>((kInverse * low + lift) & kLimbMask);
    return Combine<true>(u, d, v, e, lift - clear, kModulus);
  };

  for (int done = 0; done < kSteps; done += kLimbBits) {
    const Transition t = SixtySteps(zeta, f[0], g[0]);
    const Signed<kLimbs> next_f = Combine<false>(t.u, f, t.v, g, 0, kModulus);
    g = Combine<false>(t.q, f, t.r, g, 0, kModulus);
    f = next_f;
    const Signed<kLimbs> next_d = combine_modulo(t.u, t.v);
    e = combine_modulo(t.q, t.r);
    d = next_d;
  }

  // Now f is 1 or -1, so the inverse is f d, which 2p more puts in (0, 4p).
  using Wide = Uint<kWords + 1>;
  constexpr Wide kP = Wide::From(Modulus::kValue.words);
  Wide inverse = Wide::Of(d.back()) - (Wide::Of(static_cast<uint64_t>(d.back()) >> 63) << 64);
  ECSM_UNROLL
  for (int i = kLimbs - 2; i >= 0; --i) {
    inverse = inverse << kLimbBits;
    inverse[0] |= d[i];
  }
  inverse = Select(Mask::FromSignBit(f.back()), -inverse, inverse) + (kP << 1);
  return Uint<kWords>::From(inverse.ReducedOnce(kP << 1).ReducedOnce(kP).words);
}

}  // namespace ecsm::inline ECSM_TARGET
