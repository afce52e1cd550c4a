// Multiplication on a Koblitz curve, where a few squarings take the place of a doubling. It uses
// the complete formulas throughout, which are the cheapest here.
#pragma once

#include <array>

#include "mul/tau_recoding.h"
#include "mul/window.h"

namespace ecsm::inline ECSM_TARGET {

// Also a method for MulPartition.
template <typename G>
class TauMethod {
  using C = typename G::Constants;
  using F = typename G::F;
  using Lanes = typename F::Lanes;
  using Complete = typename G::Complete;
  using Table = std::array<Complete, kTauDigits.size()>;

 public:
  static constexpr int kLength = TauRecoder<C>::kDigitCount;
  static constexpr double kPartRatio = 0.94;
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

  // A point as SEC 1 writes it. The Frobenius map is cheapest in this form.
  struct Plain {
    F x, y;
  };

  // Digits [low, high) of k times p.
  static ECSM_NOINLINE Complete MulPart(const Scalar& k, Plain p, int low = 0, int high = kLength) {
    int8_t digits[Lanes::kCount][kLength];
    for (int lane = 0; lane < Lanes::kCount; ++lane) Recode(k.values[lane], high, digits[lane]);
    p = {SquareTimes(p.x, low * kTauWidth), SquareTimes(p.y, low * kTauWidth)};
    if (FlipsSign(low * kTauWidth)) p.y = p.y + p.x;
    const Table table = Tabulate(G::ToComplete(G::ImportFast(p.x, p.y)));
    const auto term = [&](int i) ECSM_NOINLINE {
      const auto digit = Lanes::Gather([&](int lane) { return int64_t{digits[lane][i]}; });
      const auto negative = Lanes::Mask::FromSignBit(digit);
      return SignedLookup<G, Complete>(table, {(digit ^ negative.bits()) >> 1, negative});
    };

    Complete sum = term(high - 1);
    for (int i = high - 2; i >= low; --i) {
      ApplyTau(sum, kTauWidth);
      G::Add(sum, term(i));
    }
    return sum;
  }

  // The width-6 tau-NAF.
  static Complete MulVartime(const typename C::Int& k, const typename G::Fast& p) {
    std::array<int8_t, kLength * kTauWidth + 16> digits;
    int length = 0;
    for (TauRecoder<C> recoder(k); !recoder.DoneVartime();) {
      digits[length++] = static_cast<int8_t>(recoder.NextSparseVartime());
    }
    const Table table = Tabulate(G::ToComplete(p));
    Complete sum = G::Neutral();
    int pending = 0;
    for (int i = length - 1; i >= 0; --i, ++pending) {
      if (digits[i] == 0) continue;
      ApplyTau(sum, pending);
      pending = 0;
      G::Add(sum, Entry(table, digits[i]));
    }
    return sum;  // The lowest digit is never 0.
  }

 private:
  static typename Lanes::Mask Always() { return Lanes::Mask::IsZero(typename Lanes::Word{}); }
  static constexpr bool FlipsSign(int count) { return C::kA == 0 && count % 2 == 1; }

  static ECSM_NOINLINE void Recode(const typename C::Int& k, int count, int8_t* digits) {
    TauRecoder<C> recoder(k);
    for (int i = 0; i < count; ++i) {
      digits[i] = static_cast<int8_t>(recoder.NextRegular(i == kLength - 1));
    }
  }

  // p = s^count p. The three chains of squarings overlap in the processor.
  static ECSM_NOINLINE void ApplyTau(Complete& p, int count) {
    for (int i = 0; i < count; ++i) {
      p.x = Square(p.x);
      p.z = Square(p.z);
      p.s = Square(p.s);
    }
    p.t = p.x * p.z;
    if (FlipsSign(count)) p.s = p.s + p.t;
  }

  // For a public digit.
  static Complete Entry(const Table& table, int digit) {
    Complete entry = table[(digit < 0 ? -digit : digit) / 2];
    if (digit < 0) G::NegateIf(Always(), entry);
    return entry;
  }

  // Entry j is kTauDigits[j] times p.
  static ECSM_NOINLINE Table Tabulate(const Complete& p) {
    // Entry `digit` is s times entry `shifted`, plus entry `added`.
    struct Step {
      int8_t digit, shifted, added;
    };
    static constexpr Step kSteps[] = {{25, -1, -1}, {9, -25, -1},  {3, -9, 25},  {7, -25, -3},
                                      {11, -25, 1}, {5, -11, -25}, {13, 1, -25}, {15, -1, -11},
                                      {17, -1, -9}, {19, -1, -7},  {21, 1, -17}, {23, -1, -3},
                                      {27, 1, -11}, {29, 1, -9},   {31, 1, -7}};
    Table table;
    table[0] = p;
    Complete shifted_p = p;  // Most steps start from it.
    ApplyTau(shifted_p, 1);
    for (const Step step : kSteps) {
      Complete& entry = table[step.digit / 2];
      if (step.shifted == 1 || step.shifted == -1) {
        entry = shifted_p;
        if (step.shifted < 0) G::NegateIf(Always(), entry);
      } else {
        entry = Entry(table, step.shifted);
        ApplyTau(entry, 1);
      }
      G::Add(entry, Entry(table, step.added));
    }
    return table;
  }
};

}  // namespace ecsm::inline ECSM_TARGET
