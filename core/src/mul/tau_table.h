// The multiples of a point on a Koblitz curve that the digits of tau_recoding.h stand for. They are
// as public as the point.
#pragma once

#include <array>
#include <atomic>

#include "mul/tau_recoding.h"

namespace ecsm::inline ECSM_TARGET {

// p = s^count p, for a few squarings. It does not read p's T.
template <typename G>
ECSM_NOINLINE void ApplyTau(typename G::Complete& p, int count) {
  SquareEach(p.x, p.z, p.s, count);
  p.t = p.x * p.z;
  if (G::Constants::kA == 0 && count % 2 == 1) p.s = p.s + p.t;
}

// Entry j is kTauDigits[j] times the point.
template <typename G>
class TauTable {
  using Complete = typename G::Complete;
  using Entries = std::array<Complete, kTauDigits.size()>;

 public:
  // Where the first two threads of a team leave a half each.
  struct Exchange {
    struct alignas(128) Half {
      Entries entries;
      alignas(128) std::atomic<bool> ready = false;
    };
    std::array<Half, 2> halves;
  };

  explicit TauTable(const typename G::Fast& p) {
    entries_[0] = G::ToComplete(p);
    Build([](const Step& /*step*/) { return true; });
  }

  // Builds a half, calls other_work(), and takes the other half from the exchange. No thread waits:
  // if that half is not there yet, this builds it too.
  TauTable(const typename G::Fast& p, Exchange& exchange, int share, const auto& other_work) {
    const auto is_own = [&](const Step& step) { return (step.halves >> share % 2 & 1) != 0; };
    entries_[0] = G::ToComplete(p);
    Build(is_own);
    if (share < 2) {
      typename Exchange::Half& own = exchange.halves[share];
      for (const Step& step : kSteps) {
        if (step.halves == 1 << share) own.entries[step.digit / 2] = entries_[step.digit / 2];
      }
      own.ready.store(true, std::memory_order_release);
    }
    other_work();
    const typename Exchange::Half& other = exchange.halves[1 - share % 2];
    if (other.ready.load(std::memory_order_acquire)) {
      for (const Step& step : kSteps) {
        if (!is_own(step)) entries_[step.digit / 2] = other.entries[step.digit / 2];
      }
    } else {
      Build([&](const Step& step) { return !is_own(step); });
    }
  }

  const Entries& entries() const { return entries_; }

  // For a public digit.
  Complete At(int digit) const {
    Complete entry = entries_[(digit < 0 ? -digit : digit) / 2];
    if (digit < 0) Negate(entry);
    return entry;
  }

 private:
  // Entry `digit` is s times entry `shifted`, plus entry `added`. `halves` has a bit for each half
  // that holds the entry; a half needs nothing from the other.
  struct Step {
    int8_t digit, shifted, added, halves;
  };
  static constexpr Step kSteps[] = {
      {25, -1, -1, 3},  {9, -25, -1, 3}, {3, -9, 25, 1},   {7, -25, -3, 1}, {11, -25, 1, 2},
      {5, -11, -25, 2}, {13, 1, -25, 2}, {15, -1, -11, 2}, {17, -1, -9, 1}, {19, -1, -7, 1},
      {21, 1, -17, 1},  {23, -1, -3, 1}, {27, 1, -11, 2},  {29, 1, -9, 2},  {31, 1, -7, 1}};

  static void Negate(Complete& p) { p.s = p.s + p.t; }

  ECSM_NOINLINE void Build(const auto& wanted) {
    Complete shifted_point = entries_[0];  // Most steps start from it.
    ApplyTau<G>(shifted_point, 1);
    for (const Step& step : kSteps) {
      if (!wanted(step)) continue;
      Complete& entry = entries_[step.digit / 2];
      if (step.shifted == 1 || step.shifted == -1) {
        entry = shifted_point;
        if (step.shifted < 0) Negate(entry);
      } else {
        entry = At(step.shifted);
        ApplyTau<G>(entry, 1);
      }
      G::Add(entry, At(step.added));
    }
  }

  Entries entries_;
};

}  // namespace ecsm::inline ECSM_TARGET
