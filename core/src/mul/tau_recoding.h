// Scalars on a Koblitz curve as sums of powers of s (Solinas, 2000), where s is the Frobenius map
// if a = 1 and its negative if a = 0. Then s^2 = s - 2 on every curve.
#pragma once

#include <array>

#include "field/uint.h"
#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

// u + v s.
template <typename T>
struct TauPair {
  T u, v;
};

inline constexpr int kTauWidth = 5;
// s is 38 modulo s^6, and kTauDigits[j] is a smallest element that is 2j + 1 modulo s^6.
inline constexpr uint64_t kTauResidue = 38;
inline constexpr std::array<TauPair<int8_t>, 16> kTauDigits = {{
    {1, 0},
    {3, 0},
    {5, 0},
    {-5, 2},
    {-3, 2},
    {-1, 2},
    {1, 2},
    {1, -3},
    {3, -3},
    {5, -3},
    {-3, 4},
    {-3, -1},
    {-1, -1},
    {1, -1},
    {3, -1},
    {5, -1},
}};

template <typename C>
class TauRecoder {
  static constexpr int kDegree = C::Modulus::kDegree;
  static constexpr int kPrecision = kOrderBits<C> + 32;
  // Two's complement, with room for the root of the norm and a small factor.
  using Half = Uint<WordsFor(kDegree / 2 + 12)>;
  using Wide = Uint<WordsFor(kPrecision + kDegree / 2 + 12)>;

 public:
  // Enough for every scalar, by a bound on the norm.
  static constexpr int kDigitCount = (kDegree + (C::kA == 1 ? 2 : 1) + kTauWidth - 1) / kTauWidth;

  // Reduces k modulo delta, to an element whose u is odd and whose norm is below 2.001 times the
  // order. That acts as k only on the subgroup.
  explicit TauRecoder(const typename C::Int& scalar) {
    static constexpr Wide kG0 = ScaledQuotient(kDelta.u + kDelta.v);
    static constexpr Wide kG1 = ScaledQuotient(-kDelta.v);
    constexpr Half kD0 = Half::From(kDelta.u.words);
    constexpr Half kD1 = Half::From(kDelta.v.words);
    const Wide k = Wide::From(scalar.words);
    const Half q1 = ShiftSigned<Half>(k * kG1 + (Wide::Of(1) << (kPrecision - 1)), kPrecision);
    Half q0 = ShiftSigned<Half>(k * kG0, kPrecision);
    q0 = q0 + Half::Of((k[0] + q0[0] + 1) & 1);
    const Half q1d1 = q1 * kD1;
    rest_ = {Half::From(k.words) - q0 * kD0 + q1d1 + q1d1, -(q0 * kD1 + q1 * kD0 + q1d1)};
  }

  // The next digit of the regular form, in (-32, 32) and odd. `last` for digit kDigitCount - 1.
  ECSM_INLINE int64_t NextRegular(bool last) {
    const int64_t digit = Centred(Residue() + (last ? 0 : 1 << kTauWidth));
    Subtract(digit);
    // 1 / s^5 = (5 + s) / 32.
    const Half u4 = rest_.u << 2;
    const Half v2 = rest_.v << 1;
    rest_ = {ShiftSigned<Half>(u4 + rest_.u - v2, kTauWidth),
             ShiftSigned<Half>(rest_.u + v2 + (v2 << 1), kTauWidth)};
    return digit;
  }

  // The next digit of the non-adjacent form, which is 0 six times in seven.
  int64_t NextSparseVartime() {
    const int64_t digit = rest_.u[0] % 2 == 0 ? 0 : Centred(Residue());
    if (digit != 0) Subtract(digit);
    const Half half = ShiftSigned<Half>(rest_.u, 1);
    rest_ = {rest_.v + half, -half};
    return digit;
  }
  bool DoneVartime() const { return IsSetVartime(rest_.u.IsZero() & rest_.v.IsZero()); }

 private:
  // 1 + t + ... + t^(m - 1), t being the Frobenius map. Its norm is the order.
  static constexpr TauPair<Wide> kDelta = [] {
    TauPair<Wide> sum{};
    for (int i = 0; i < kDegree; ++i) {
      sum = {-(sum.v + sum.v), sum.u + sum.v};
      if (C::kA == 0) sum = {-sum.u, -sum.v};
      sum.u = sum.u + Wide::Of(1);
    }
    return sum;
  }();

  // About d 2^kPrecision / order.
  static consteval Wide ScaledQuotient(const Wide& d) {
    const bool negative = d.words.back() >> 63 != 0;
    const Wide order = Wide::From(C::kOrder.words);
    Wide remainder = negative ? -d : d;
    Wide quotient{};
    for (int i = kPrecision - 1; i >= 0; --i) {
      remainder = remainder + remainder;
      Wide less = remainder;
      if (less.Subtract(order) != 0) continue;
      remainder = less;
      quotient[i / 64] |= uint64_t{1} << i % 64;
    }
    return negative ? -quotient : quotient;
  }

  template <typename To, typename From>
  static ECSM_INLINE To ShiftSigned(const From& x, int count) {
    const uint64_t sign = Mask::FromSignBit(x.words.back()).bits();
    const auto word = [&](int i) ECSM_INLINE_LAMBDA { return i < From::kWordCount ? x[i] : sign; };
    To shifted;
    ECSM_UNROLL
    for (int i = 0; i < To::kWordCount; ++i) {
      const Uint128 both = Uint128{word(i + count / 64 + 1)} << 64 | word(i + count / 64);
      shifted[i] = static_cast<uint64_t>(both >> count % 64);
    }
    return shifted;
  }

  static ECSM_INLINE int64_t Centred(uint64_t residue) {
    return static_cast<int64_t>(residue << (63 - kTauWidth)) >> (63 - kTauWidth);
  }
  ECSM_INLINE uint64_t Residue() const { return rest_.u[0] + kTauResidue * rest_.v[0]; }

  // The table of digits fits two words, four signed bits to an entry, so a shift looks it up.
  ECSM_INLINE void Subtract(int64_t digit) {
    constexpr TauPair<uint64_t> kPacked = [] {
      TauPair<uint64_t> packed{};
      for (const TauPair<int8_t> entry : kTauDigits) {
        packed = {packed.u << 4 | (entry.u & 15), packed.v << 4 | (entry.v & 15)};
      }
      return packed;
    }();
    const int64_t sign = Opaque(digit >> 63);
    const int64_t shift = 4 * ((digit ^ sign) >> 1);
    const auto entry = [&](uint64_t packed) ECSM_INLINE_LAMBDA {
      const int64_t value = ((static_cast<int64_t>(packed << shift) >> 60) ^ sign) - sign;
      return ShiftSigned<Half>(Uint<1>::Of(value), 0);
    };
    rest_ = {rest_.u - entry(kPacked.u), rest_.v - entry(kPacked.v)};
  }

  TauPair<Half> rest_;
};

}  // namespace ecsm::inline ECSM_TARGET
