// Multiplication on a Koblitz curve, where a few squarings take the place of a doubling. It uses
// the complete formulas throughout, which are the cheapest here.
#pragma once

#include <array>

#include "mul/tau_recoding.h"
#include "mul/tau_table.h"
#include "mul/window.h"

namespace ecsm::inline ECSM_TARGET {

// Also a method for MulPartition.
template <typename G>
class TauMethod {
  using C = typename G::Constants;
  using F = typename G::F;
  using Lanes = typename F::Lanes;
  using Complete = typename G::Complete;

 public:
  static constexpr int kLength = TauRecoder<C>::kDigitCount;
  static constexpr double kPartRatio = 0.92;
  static constexpr double kFixedBaseCost = 0.55;

  // Each thread recodes as much as it needs.
  struct Scalar {
    template <typename Function>
    explicit Scalar(const Function& scalar_of) {
      for (int lane = 0; lane < Lanes::kCount; ++lane) {
        values[lane] = C::Int::From(scalar_of(lane));
      }
    }
    std::array<typename C::Int, Lanes::kCount> values;
  };

  // A point, and room for the threads that share its table.
  struct Shared {
    explicit Shared(const typename G::Fast& p) : point(p) {}
    typename G::Fast point;
    mutable typename TauTable<G>::Exchange exchange;
  };

  static ECSM_NOINLINE Complete Mul(const Scalar& k, const typename G::Fast& p) {
    Digits digits;
    Recode(k, kLength, digits);
    return Sum(digits, TauTable<G>(p), 0, kLength);
  }

  // Digits [low, high) of k times p.
  static ECSM_NOINLINE Complete MulPart(const Scalar& k, const Shared& p, int share, int low,
                                        int high) {
    Digits digits;
    const TauTable<G> table(p.point, p.exchange, share, [&] { Recode(k, high, digits); });
    return Sum(digits, table, low, high);
  }

  // The width-6 tau-NAF.
  static Complete MulVartime(const typename C::Int& k, const typename G::Fast& p) {
    std::array<int8_t, kLength * kTauWidth + 16> digits;
    int length = 0;
    for (TauRecoder<C> recoder(k); !recoder.DoneVartime();) {
      digits[length++] = static_cast<int8_t>(recoder.NextSparseVartime());
    }
    const TauTable<G> table(p);
    Complete sum = G::Neutral();
    int pending = 0;
    for (int i = length - 1; i >= 0; --i, ++pending) {
      if (digits[i] == 0) continue;
      ApplyTau<G>(sum, pending);
      pending = 0;
      G::AddLeavingT(sum, table.At(digits[i]));
    }
    ApplyTau<G>(sum, 0);  // The lowest digit is never 0, so only T is due.
    return sum;
  }

 private:
  using Digits = std::array<std::array<int8_t, kLength>, Lanes::kCount>;

  // The lowest `count` digits.
  static ECSM_NOINLINE void Recode(const Scalar& k, int count, Digits& digits) {
    for (int lane = 0; lane < Lanes::kCount; ++lane) {
      TauRecoder<C> recoder(k.values[lane]);
      for (int i = 0; i < count; ++i) {
        digits[lane][i] = static_cast<int8_t>(recoder.NextRegular(i == kLength - 1));
      }
    }
  }

  static ECSM_NOINLINE Complete Sum(const Digits& digits, const TauTable<G>& table, int low,
                                    int high) {
    const auto term = [&](int i) ECSM_NOINLINE {
      const auto digit = Lanes::Gather([&](int lane) { return int64_t{digits[lane][i]}; });
      const auto negative = Lanes::Mask::FromSignBit(digit);
      return SignedLookup<G, Complete>(table.entries(), {(digit ^ negative.bits()) >> 1, negative});
    };
    Complete sum = term(high - 1);
    for (int i = high - 2; i >= low; --i) {
      ApplyTau<G>(sum, kTauWidth);
      G::AddLeavingT(sum, term(i));
    }
    // An even number of squarings changes no sign.
    const int shift = low * kTauWidth;
    for (F* coordinate : {&sum.x, &sum.z, &sum.s}) {
      *coordinate = SquareTimes(*coordinate, shift - shift % 2);
    }
    ApplyTau<G>(sum, shift % 2);
    return sum;
  }
};

}  // namespace ecsm::inline ECSM_TARGET
