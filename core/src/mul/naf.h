// u1 G + u2 Q for verification, where everything is public, by non-adjacent forms.
#pragma once

#include <array>

#include "mul/fixed_base.h"
#include "mul/shares.h"
#include "team/handover.h"

namespace ecsm::inline ECSM_TARGET {

// The digits of a scalar of kBits bits: 0, or odd and below 2^width, with `width` zeros after each.
template <int kBits>
struct Naf {
  template <int kWords>
  static Naf RecodeVartime(const Uint<kWords>& k, int width) {
    Naf naf{};
    int carry = 0;
    for (int position = 0; position <= kBits;) {
      const int window = static_cast<int>(k.Bits(position, width + 1)) + carry;
      if (window % 2 == 0) {
        ++position;
        continue;
      }
      carry = window >> width;
      naf.digits[position] = static_cast<int16_t>(window - (carry << (width + 1)));
      ++naf.weight;
      position += width + 1;
    }
    return naf;
  }

  std::array<int16_t, kBits + 1> digits;
  int weight;  // How many are not 0.
};

// A running sum that branches on the cases that the fast formulas get wrong.
template <typename G>
class PublicSum {
 public:
  void DoubleVartime(int count) {
    if (!empty_) G::Double(sum_, count);
  }

  template <typename Point>
  ECSM_NOINLINE void AddVartime(const Point& p, bool negate) {
    if (negate) {
      Point negative = p;
      G::NegateIf(Mask::FromLowBit(1), negative);
      return AddVartime(negative, false);
    }
    if (empty_) {
      sum_ = G::Lift(p);
      empty_ = false;
      return;
    }
    G::Add(sum_, p);
    if constexpr (!kAlwaysComplete<G>) {
      if (!IsSetVartime(IsZero(sum_.z))) return;
      // The formulas give Z = 0 for equal or opposite points, and X = 0 too only for equal ones.
      empty_ = !IsSetVartime(IsZero(sum_.x));
      sum_ = G::Lift(p);
      G::Double(sum_, 1);
    }
  }

  typename G::Complete TotalVartime() const { return empty_ ? G::Neutral() : G::ToComplete(sum_); }

 private:
  typename G::Fast sum_;
  bool empty_ = true;
};

// Both products on one chain of doublings.
template <typename G>
typename G::Complete MulAddVartime(const typename G::Constants::Int& u1,
                                   const typename G::Constants::Int& u2,
                                   const typename G::Affine& q) {
  constexpr int kBits = ScalarIn<G>::kBits;
  constexpr int kGeneratorNafWidth = 9;
  constexpr int kKeyNafWidth = kBits > 384 ? 5 : 4;
  static const auto kGeneratorMultiples = [] {
    std::array<typename G::Affine, 1 << (kGeneratorNafWidth - 1)> multiples;
    G::OddMultiples(Generator<G>(), multiples);
    return multiples;
  }();
  std::array<typename G::Affine, 16> key_multiples;
  G::OddMultiples(q, key_multiples, 1 << (kKeyNafWidth - 1));
  const auto naf1 = Naf<kBits>::RecodeVartime(u1, kGeneratorNafWidth);
  const auto naf2 = Naf<kBits>::RecodeVartime(u2, kKeyNafWidth);

  PublicSum<G> sum;
  const auto add = [&](std::span<const typename G::Affine> multiples, int digit) {
    if (digit != 0) sum.AddVartime(multiples[(digit < 0 ? -digit : digit) / 2], digit < 0);
  };
  int doublings = 0;
  for (int i = kBits; i >= 0; --i, ++doublings) {
    if (i > 0 && naf1.digits[i] == 0 && naf2.digits[i] == 0) continue;
    sum.DoubleVartime(doublings);
    doublings = 0;
    add(kGeneratorMultiples, naf1.digits[i]);
    add(key_multiples, naf2.digits[i]);
  }
  return sum.TotalVartime();
}

// One thread doubles Q. The other computes u1 G, then collects the powers of Q that u2 needs in
// two buckets, for the digits 1 and 3.
template <typename G, typename Start>
typename G::Complete MulAddPipelineVartime(const typename G::Constants::Int& u1,
                                           const typename G::Constants::Int& u2, const Start& q,
                                           Team& team) {
  constexpr int kBits = ScalarIn<G>::kBits;
  const auto naf = Naf<kBits>::RecodeVartime(u2, 2);
  Handover<typename G::Fast, kBits / 3 + 1> powers;
  const auto produce = [&] {
    typename G::Fast power = G::Lift(q);
    for (int i = 0, reached = 0, count = 0; count < naf.weight; ++i) {
      if (naf.digits[i] == 0) continue;
      G::Double(power, i - reached);
      reached = i;
      powers.Put(count++, naf.weight, power);
    }
  };
  typename G::Complete total;
  const auto consume = [&] {
    total = TableOfGenerator<G>().MulVartime(ScalarIn<G>(u1));
    PublicSum<G> ones;
    PublicSum<G> threes;
    int count = 0;
    for (const int digit : naf.digits) {
      if (digit == 0) continue;
      (digit * digit == 1 ? ones : threes).AddVartime(powers.Get(count++, team), digit < 0);
    }
    G::Add(total, ones.TotalVartime());
    const typename G::Complete third = threes.TotalVartime();
    for (int i = 0; i < 3; ++i) G::Add(total, third);
  };
  RunShares(team, [&](int i) { i == 0 ? produce() : consume(); });
  return total;
}

}  // namespace ecsm::inline ECSM_TARGET
