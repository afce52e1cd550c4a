#include "common/tau_naf.h"

#include <cstdlib>

#include "field/uint.h"

namespace ecsm::studies {
namespace {

using Signed = Uint<5>;  // Two's complement, with room for half of 571 bits.

// s is 6 modulo s^5, and entry j is a small u + v s that is 2j + 1 modulo s^5.
constexpr uint64_t kResidueOfS = 6;
constexpr std::array<std::array<int, 2>, kMaxTablePoints> kDigitValues = {
    {{1, 0}, {-3, 1}, {-1, 1}, {1, 1}, {-3, 2}, {-1, 2}, {1, 2}, {1, -3}}};

Signed SignedOf(const mpz_class& x) {
  Signed words;
  WriteWords(x, words.words);
  return words;
}

Signed Extended(int64_t x) { return x < 0 ? -Signed::Of(-x) : Signed::Of(x); }

mpz_class RoundedQuotient(const mpz_class& a, const mpz_class& b) {
  mpz_class quotient = 2 * a + b;
  mpz_fdiv_q(quotient.get_mpz_t(), quotient.get_mpz_t(), b.get_mpz_t());
  return quotient >> 1;
}

}  // namespace

TauNaf::TauNaf(int degree, int a) : degree_(degree) {
  // The sum of t^i for i below the degree, where the Frobenius map t is s if a = 1, else -s.
  const int sign = a == 1 ? 1 : -1;
  for (int i = 0; i < degree; ++i) {
    const mpz_class sum = d0_ + d1_;
    d0_ = 1 - 2 * sign * d1_;
    d1_ = sign * sum;
  }
  norm_ = d0_ * d0_ + d0_ * d1_ + 2 * d1_ * d1_;
}

Digits TauNaf::Recode(const Number& k, int width) const {
  // u + v s = k modulo delta, which halves the number of digits.
  const mpz_class scalar = IntegerOf(k);
  const mpz_class q0 = RoundedQuotient(scalar * (d0_ + d1_), norm_);
  const mpz_class q1 = RoundedQuotient(-scalar * d1_, norm_);
  Signed u = SignedOf(scalar - q0 * d0_ + 2 * q1 * d1_);
  Signed v = SignedOf(-(q0 * d1_ + q1 * (d0_ + d1_)));

  Digits digits;
  digits.reserve(length());
  while (!IsSetVartime(u.IsZero() & v.IsZero())) {
    int64_t digit = 0;
    if (u[0] % 2 == 1) {
      digit = static_cast<int64_t>((u[0] + kResidueOfS * v[0]) << (64 - width)) >> (64 - width);
      const auto [du, dv] = kDigitValues[std::abs(digit) / 2];
      u = u - Extended(digit < 0 ? -du : du);
      v = v - Extended(digit < 0 ? -dv : dv);
    }
    digits.push_back(static_cast<int8_t>(digit));
    // (u + v s) / s = (v + u/2) - (u/2) s.
    Signed half = u >> 1;
    half.words.back() |= u.words.back() & uint64_t{1} << 63;
    u = v + half;
    v = -half;
  }
  return digits;
}

void TauNaf::Tabulate(const Group& group, std::span<Point> table) {
  // The point of `digit` is s times that of `shifted`, plus that of `added`.
  struct Step {
    int digit, shifted, added;
  };
  constexpr Step kSteps[] = {{5, 1, -1}, {3, 5, 5},  {7, 1, 1},    {9, 1, 3},
                             {11, 1, 5}, {13, 1, 7}, {15, -1, -11}};
  for (const Step step : std::span(kSteps).first(table.size() - 1)) {
    Point& entry = table[step.digit / 2];
    entry = group.Neutral();
    group.Add(entry, table[std::abs(step.shifted) / 2], step.shifted < 0);
    group.Shift(entry, entry, 1);
    group.Add(entry, table[std::abs(step.added) / 2], step.added < 0);
  }
}

}  // namespace ecsm::studies
