// Verification on a chain of doublings of half the length (Antipa, Brown, Gallant, Lambert, Struik
// and Vanstone, 2005; for EdDSA, Pornin, 2020). Everything is public.
//
// Euclid's algorithm gives a and b of half the length with a k = b modulo the group's order. If a
// has no factor in common with that order, u G + k Q = R exactly when (a u) G + b Q = a R. The
// generator's scalar is cut into short pieces, each for a stored power of G.
#pragma once

#include <array>

#include "field/euclid.h"
#include "field/prime_field.h"
#include "field/prime_sqrt.h"
#include "mul/naf.h"
#include "mul/partition.h"

namespace ecsm::inline ECSM_TARGET {

template <typename G>
struct HalfLength {
  using C = typename G::Constants;
  using Int = typename C::Int;

  // In: both below the order.
  static Int TimesModuloOrder(const Int& a, const Int& u) {
    return PrimeField<OrderOf<C>>::FromWords(a.words).MulAddPlain(u, {});
  }

  static Int BitsOf(const Int& k, int low, int high) { return (k ^ (k >> high << high)) >> low; }
};

// Whether u G + k q + r is the neutral point, on an Edwards curve of cofactor 8.
//
// Both points may have parts of small order. So the modulus is the order of the whole curve, and a
// is odd, as one of the two cofactors must be. It is also far below the subgroup's order. A chosen
// k can make b as long as itself, which only takes longer.
template <typename G>
bool SumIsNeutralVartime(const typename G::Constants::Int& u, const typename G::Constants::Int& k,
                         const typename G::Complete& q, const typename G::Complete& r) {
  using H = HalfLength<G>;
  using Table = std::array<typename G::Complete, 8>;
  constexpr int kWidth = 4;
  constexpr int kHalf = (kOrderBits<typename H::C> + 1) / 2;
  const auto tabulate = [](const typename G::Complete& p) {
    Table table;
    typename G::Complete step = table[0] = p;
    G::Double(step, 1);
    for (size_t j = 1; j < table.size(); ++j) G::Add(table[j] = table[j - 1], step);
    return table;
  };
  const auto [larger, smaller] = EuclidVartime(H::C::kOrder << 3, k, kHalf + 1);
  const auto& [b, a, negative] = smaller.cofactor[0] % 2 == 1 ? smaller : larger;
  const typename H::Int au = H::TimesModuloOrder(a, u);
  const Table of_q = tabulate(q);
  const Table of_r = tabulate(r);
  const typename G::Complete sum = SumOfTermsVartime<G>(
      0, GeneratorTerm<G, 0>(H::BitsOf(au, 0, kHalf)), GeneratorTerm<G, kHalf>(au >> kHalf),
      TermOf<G>(b, kWidth, of_q.data(), negative), TermOf<G>(a, kWidth, of_r.data()));
  return IsSetVartime(IsZero(sum.x) & IsZero(sum.y - sum.z) & ~IsZero(sum.z));
}

// x / z, or the neutral point if z is 0.
template <typename F>
struct Abscissa {
  F x, z;
};

template <typename G>
Abscissa<typename G::F> AbscissaOf(const typename G::Complete& p) {
  if constexpr (requires { G::Unpack(p); }) {
    const auto plain = G::Unpack(p);
    return {plain.x, plain.z};
  } else {
    return {p.x, p.z};
  }
}

// Of u G + k p, or u G - k p, what comes from bits [low, high) of k and of each third of u.
template <typename G>
ECSM_NOINLINE typename G::Complete MulAddPartVartime(const typename G::Constants::Int& u,
                                                     const typename G::Constants::Int& k,
                                                     const typename G::Affine& p, bool negative,
                                                     int low, int high) {
  using H = HalfLength<G>;
  constexpr int kWidth = 4;
  std::array<typename G::Affine, 16> multiples;
  G::OddMultiples(p, multiples, 1 << (kWidth - 1));
  constexpr int kThird = (kOrderBits<typename H::C> + 2) / 3;
  const auto third = [&](int i) { return H::BitsOf(u >> i * kThird, low, std::min(high, kThird)); };
  return SumOfTermsVartime<G>(
      low, GeneratorTerm<G, 0>(third(0)), GeneratorTerm<G, kThird>(third(1)),
      GeneratorTerm<G, 2 * kThird>(third(2)),
      TermOf<G>(H::BitsOf(k, low, high), kWidth, multiples.data(), negative));
}

// k times a point with a given x. If the curve has none, the result is no finite point's x.
template <typename G>
struct XOfMultiple {
  using C = typename G::Constants;
  using F = typename G::F;
  static constexpr bool kQuick = kFieldSize<C>[0] % 4 == 3;  // Else the root takes too long.
  // The part of the order's bits for a, if two threads are to finish together.
  static constexpr int kPercent = 51;

  static Abscissa<F> MulVartime(const typename C::Int& k, const F& x) {
    const std::optional<F> y = SqrtVartime(G::RightSide(x));
    return AbscissaOf<G>(y ? MulAddPartVartime<G>({}, k, G::Import(x, *y), false, 0, kOrderBits<C>)
                           : G::Neutral());
  }
};

// Whether u G + k q has this x, on a curve of prime order, by two threads or more. Share 0 computes
// the x of a R, which is the same for both points R. The others partition (a u) G + b q.
template <typename G>
bool SumHasXVartime(const typename G::Constants::Int& u, const typename G::Constants::Int& k,
                    const typename G::Affine& q, const typename G::F& x, Team& team) {
  using H = HalfLength<G>;
  constexpr int kBits = kOrderBits<typename H::C>;
  const int parts = SizeOf(team) - 1;
  // More parts can take a longer b, which leaves a shorter a.
  const int percent = 100 - XOfMultiple<G>::kPercent + (parts > 1 ? 6 : 0);
  const int length = std::max(kBits * percent / 100, 2 * parts);
  const Cuts cuts = BalancedCuts(length, parts, WindowMethod<G>::kPartRatio, 0.1);
  struct alignas(128) Part {
    typename G::Complete point;
  };
  std::array<Part, kMaxThreads - 1> sums;
  Abscissa<typename G::F> left;
  RunShares(team, [&](int i) {
    // Every share finds a and b for itself, which is quicker than waiting for them.
    const auto [b, a, negative] = EuclidVartime(H::C::kOrder, k, length).smaller;
    if (i == 0) {
      left = XOfMultiple<G>::MulVartime(a, x);
    } else {
      sums[i - 1].point =
          MulAddPartVartime<G>(H::TimesModuloOrder(a, u), b, q, negative, cuts[i - 1], cuts[i]);
    }
  });
  for (int i = 1; i < parts; ++i) G::Add(sums[0].point, sums[i].point);
  const auto right = AbscissaOf<G>(sums[0].point);
  return IsSetVartime(IsZero(left.x * right.z - right.x * left.z) & ~IsZero(left.z) &
                      ~IsZero(right.z));
}

}  // namespace ecsm::inline ECSM_TARGET
