// The method of Gallant, Lambert and Vanstone (2001) on a curve with a = 0, where lambda (x, y) is
// (beta x, y): k = k0 + k1 lambda, and two scalars of half the length share their doublings.
//
// Tables keep a common Z in place of an inversion. Their entries are affine points of the curve
// y^2 = x^3 + b Z^6, on which the fast formulas work unchanged, since b is not in them.
#pragma once

#include <array>

#include "mul/naf.h"
#include "mul/window.h"

namespace ecsm::inline ECSM_TARGET {

// The halves that a call takes on, [first, last): both, or one to each of two threads.
struct Halves {
  int first = 0;
  int last = 2;
};

struct HalfScalar {
  using Int = Uint<3>;
  static constexpr int kBits = 130;
  // OddScalar reads an even number as itself less this, which serves for the negative halves.
  static constexpr Int kOrder = (Int::Of(1) << kBits) - Int::Of(1);

  Mask IsNegative() const { return Mask::FromSignBit(value[2]); }
  Int Magnitude() const { return Select(IsNegative(), -value, value); }
  Int ForOddScalar() const { return Select(IsNegative(), value + kOrder, value); }

  Int value;  // Odd, in two's complement, and less than 2^kBits from zero.
};

// Subtracts from (k, 0) the nearby point c1 (a1, -b1) + c2 (a2, a1) of the lattice. The parities of
// c1 and c2 are chosen to make both halves odd, which puts each within about 2 of its exact value,
// and so the halves within about 2 (a1 + a2) < 2^129.4 of zero.
template <typename C>
ECSM_NOINLINE std::array<HalfScalar, 2> SplitScalar(const typename C::Int& k) {
  static_assert(C::kA1[0] % 2 == 1 && C::kB1[0] % 2 == 1 && C::kA2[0] % 2 == 0);
  using Wide = Uint<8>;
  using Short = HalfScalar::Int;
  const auto quotient = [&](const typename C::Int& ratio, uint64_t parity) {
    const Wide product = Wide::From(k.words) * Wide::From(ratio.words);
    return Short{{(product[6] & ~uint64_t{1}) | (parity & 1), product[7], 0}};
  };
  const Short c1 = quotient(C::kA1OverOrder, ~k[0]);
  const Short c2 = quotient(C::kB1OverOrder, k[0]);
  constexpr Short kA1 = Short::From(C::kA1.words);
  constexpr Short kB1 = Short::From(C::kB1.words);
  constexpr Short kA2 = Short::From(C::kA2.words);
  return {{{Short::From(k.words) - c1 * kA1 - c2 * kA2}, {c1 * kB1 - c2 * kA1}}};
}

template <typename G>
ECSM_NOINLINE typename G::F TimesBeta(const typename G::F& x) {
  static constexpr auto kBeta = G::F::Constant(G::Constants::kBeta);
  return x * kBeta;
}

// scalar_of(lane) times p, by signed windows on the halves.
//
// An addition meets equal or opposite points only if the partial scalars, less or plus its digit,
// are a point of the lattice. They are never both zero, and every other point has a coordinate
// above 2^127, which only the last digits can reach.
template <typename G, typename Function>
ECSM_NOINLINE typename G::Complete MulEndomorphism(const Function& scalar_of,
                                                   const typename G::Affine& p, Halves halves) {
  using C = typename G::Constants;
  using Lanes = typename G::F::Lanes;
  using Affine = typename G::Affine;
  constexpr int kWidth = 5;
  static_assert(HalfScalar::kBits % kWidth == 0);

  std::array<HalfScalar::Int, Lanes::kCount> parts[2];
  for (int lane = 0; lane < Lanes::kCount; ++lane) {
    const auto split = SplitScalar<C>(C::Int::From(scalar_of(lane)));
    for (int half = 0; half < 2; ++half) parts[half][lane] = split[half].ForOddScalar();
  }
  const auto recode = [&](int half) ECSM_NOINLINE {
    return OddScalar<HalfScalar, Lanes>([&](int lane) -> const auto& { return parts[half][lane]; });
  };
  const std::array k = {recode(0), recode(1)};

  std::array<Affine, 1 << (kWidth - 1)> multiples;
  const typename G::F z = G::template OddMultiples<true>(p, multiples);
  const auto term = [&](int half, int position) ECSM_NOINLINE {
    Affine entry = SignedLookup<G, Affine>(multiples, k[half].At(position, kWidth));
    if (half == 1) entry.x = TimesBeta<G>(entry.x);
    return entry;
  };

  constexpr int kTop = HalfScalar::kBits - kWidth;
  typename G::Fast sum = G::Lift(term(halves.first, kTop));
  for (int position = kTop; position > 0; position -= kWidth) {
    for (int half = halves.first + (position == kTop ? 1 : 0); half < halves.last; ++half) {
      G::Add(sum, term(half, position));
    }
    G::Double(sum, kWidth);
  }
  sum.z = sum.z * z;
  typename G::Complete total = G::ToComplete(sum);
  for (int half = halves.first; half < halves.last; ++half) {
    const Affine last = term(half, 0);
    G::Add(total, G::ToComplete(typename G::Fast{last.x, last.y, z}));
  }
  return total;
}

// u1 G + u2 Q, by the non-adjacent forms of the four halves on one chain of doublings.
template <typename G>
typename G::Complete MulAddEndomorphismVartime(const typename G::Constants::Int& u1,
                                               const typename G::Constants::Int& u2,
                                               const typename G::Affine& q, Halves halves) {
  using F = typename G::F;
  using Affine = typename G::Affine;
  using HalfNaf = Naf<HalfScalar::kBits>;
  constexpr int kGeneratorNafWidth = 11;
  constexpr int kKeyNafWidth = 4;
  static const auto kGeneratorMultiples = [] {
    std::array<Affine, 1 << (kGeneratorNafWidth - 1)> multiples;
    G::OddMultiples(Generator<G>(), multiples);
    return multiples;
  }();
  const auto times = [](const F& a, const F& b) ECSM_NOINLINE -> F { return a * b; };

  std::array<Affine, 16> key_multiples[2];
  constexpr size_t kKeyEntries = 1 << (kKeyNafWidth - 1);
  const F z = G::template OddMultiples<true>(q, key_multiples[0], kKeyEntries);
  for (size_t j = 0; j < kKeyEntries; ++j) {
    key_multiples[1][j] = {TimesBeta<G>(key_multiples[0][j].x), key_multiples[0][j].y};
  }
  // These take a multiple of G to the curve of that table, and for the second half times lambda.
  const F zz = times(z, z);
  const F x_scale[2] = {zz, TimesBeta<G>(zz)};
  const F y_scale = times(zz, z);

  const auto split1 = SplitScalar<typename G::Constants>(u1);
  const auto split2 = SplitScalar<typename G::Constants>(u2);
  HalfNaf naf1[2] = {};
  HalfNaf naf2[2] = {};
  for (int half = halves.first; half < halves.last; ++half) {
    naf1[half] = HalfNaf::RecodeVartime(split1[half].Magnitude(), kGeneratorNafWidth);
    naf2[half] = HalfNaf::RecodeVartime(split2[half].Magnitude(), kKeyNafWidth);
  }

  PublicSum<G> sum;
  const auto index_of = [](int digit) { return (digit < 0 ? -digit : digit) / 2; };
  int doublings = 0;
  for (int i = HalfScalar::kBits; i >= 0; --i, ++doublings) {
    const int any = naf1[0].digits[i] | naf1[1].digits[i] | naf2[0].digits[i] | naf2[1].digits[i];
    if (i > 0 && any == 0) continue;
    sum.DoubleVartime(doublings);
    doublings = 0;
    for (int half = 0; half < 2; ++half) {
      if (const int digit = naf1[half].digits[i]) {
        const Affine& entry = kGeneratorMultiples[index_of(digit)];
        sum.AddVartime(Affine{times(entry.x, x_scale[half]), times(entry.y, y_scale)},
                       (digit < 0) != IsSetVartime(split1[half].IsNegative()));
      }
      if (const int digit = naf2[half].digits[i]) {
        sum.AddVartime(key_multiples[half][index_of(digit)],
                       (digit < 0) != IsSetVartime(split2[half].IsNegative()));
      }
    }
  }
  const typename G::Complete scaled = sum.TotalVartime();
  return {times(scaled.x, z), scaled.y, times(scaled.z, y_scale)};
}

}  // namespace ecsm::inline ECSM_TARGET
