// The scalar cut into parts, one to a thread (Wu, 2017; Gunner, 2017), with uneven parts.
#pragma once

#include <algorithm>
#include <array>

#include "mul/fixed_base.h"
#include "mul/shares.h"
#include "mul/window.h"

namespace ecsm::inline ECSM_TARGET {

// Part i is [cuts[i], cuts[i + 1]).
using Cuts = std::array<int, kMaxThreads + 1>;

// Cuts [0, length) so that all threads finish together. In units of the time for one place, a part
// costs its own length, and (1 - ratio) for each place below it that it must shift across. Part 0
// also has other work, worth `burden` times the whole length.
inline Cuts BalancedCuts(int length, int parts, double ratio, double burden = 0) {
  // With a common time t, end[0] = t - burden and end[i] = t + ratio end[i - 1]: linear in t.
  std::array<double, kMaxThreads> slope{1};
  std::array<double, kMaxThreads> offset{-burden * length};
  for (int i = 1; i < parts; ++i) {
    slope[i] = 1 + ratio * slope[i - 1];
    offset[i] = ratio * offset[i - 1];
  }
  const double t = (length - offset[parts - 1]) / slope[parts - 1];
  constexpr int kShortest = 2;
  Cuts cuts{};
  for (int i = 1; i < parts; ++i) {
    cuts[i] = std::clamp(static_cast<int>(slope[i - 1] * t + offset[i - 1]) + 1,
                         cuts[i - 1] + kShortest, length - (parts - i) * kShortest);
  }
  cuts[parts] = length;
  return cuts;
}

// k p by the method M, which multiplies a run of a scalar's digits. Share 0 also calls
// extra(its part), which takes `burden` of the time that M takes for a whole scalar.
template <typename G, typename M, typename Point, typename Extra>
typename G::Complete MulPartition(const typename M::Scalar& k, const Point& p, Team& team,
                                  double burden, const Extra& extra) {
  const Cuts cuts = BalancedCuts(M::kLength, SizeOf(team), M::kPartRatio, burden);
  return SumShares<G>(team, kEveryShare, [&](int i, typename G::Complete& part) {
    part = M::MulPart(k, p, i, cuts[i], cuts[i + 1]);
    if (i == 0) extra(part);
  });
}

// The window method, as MulPartition wants it.
template <typename G>
struct WindowMethod {
  using Scalar = ScalarIn<G>;
  static constexpr int kLength = Scalar::kBits;
  // The cost of a bit's share of the additions, over that plus a doubling.
  static constexpr double kPartRatio = 0.28;
  // The time of a fixed-base sum, over that of a whole multiplication.
  static constexpr double kFixedBaseCost = 0.17;

  static typename G::Complete MulPart(const Scalar& k, const typename G::Affine& p, int /*share*/,
                                      int low, int high) {
    return MulWindow<G>(k, p, low, high);
  }
};

// k times the generator: an equal run of table rows to each thread.
template <typename G>
typename G::Complete MulGeneratorPartition(const ScalarIn<G>& k, Team& team) {
  const GeneratorTable<G>& table = TableOfGenerator<G>();
  const Cuts cuts = BalancedCuts(table.kRows, SizeOf(team), 1);
  return SumShares<G>(team, kEveryShare, [&](int i, typename G::Complete& part) {
    part = table.Mul(k, cuts[i], cuts[i + 1]);
  });
}

}  // namespace ecsm::inline ECSM_TARGET
