// u1 G + u2 Q for verification, where everything is public, by non-adjacent forms.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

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
    const int top = k.BitLengthVartime();
    for (int position = 0; position <= top;) {
      // Bits that equal the carry give zeros.
      const int zeros = std::countr_zero(k.Bits(position, 32) + carry + (uint64_t{1} << 32));
      position += std::min(zeros, 32);
      if (zeros >= 32) continue;
      const int window = static_cast<int>(k.Bits(position, width + 1)) + carry;
      carry = window >> width;
      naf.digits[position] = static_cast<int16_t>(window - (carry << (width + 1)));
      ++naf.weight;
      naf.length = position + 1;
      position += width + 1;
    }
    return naf;
  }

  std::array<int16_t, kBits + 1> digits;
  int weight;  // How many are not 0.
  int length;  // Up to the last of those.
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

// A scalar times a point, or times its negative.
template <typename G, typename Point>
struct NafTerm {
  Naf<ScalarIn<G>::kBits> naf;
  const Point* odd_multiples;
  bool negative;
};

// In: 2^(width - 1) odd multiples, which outlive the term.
template <typename G, typename Point>
NafTerm<G, Point> TermOf(const typename G::Constants::Int& k, int width, const Point* odd_multiples,
                         bool negative = false) {
  return {Naf<ScalarIn<G>::kBits>::RecodeVartime(k, width), odd_multiples, negative};
}

// k 2^kShift G.
template <typename G, int kShift>
NafTerm<G, typename G::Affine> GeneratorTerm(const typename G::Constants::Int& k) {
  constexpr int kWidth = 9;
  static const auto kMultiples = [] {
    typename G::Fast power = G::Lift(Generator<G>());
    G::Double(power, kShift);
    std::array<typename G::Affine, 1 << (kWidth - 1)> multiples;
    if constexpr (std::is_same_v<typename G::Fast, typename G::Affine>) {
      G::OddMultiples(power, multiples);
    } else {
      G::OddMultiples(kShift == 0 ? Generator<G>() : G::ToAffine(power, Invert(power.z)),
                      multiples);
    }
    return multiples;
  }();
  return TermOf<G>(k, kWidth, kMultiples.data());
}

// 2^shift times the sum of the terms, on one chain of doublings.
template <typename G, typename... Points>
typename G::Complete SumOfTermsVartime(int shift, const NafTerm<G, Points>&... terms) {
  PublicSum<G> sum;
  const auto add = [&](const auto& term, int digit) {
    if (digit == 0) return;
    sum.AddVartime(term.odd_multiples[(digit < 0 ? -digit : digit) / 2],
                   (digit < 0) != term.negative);
  };
  int reached = std::max({terms.naf.length...});
  for (int i = reached - 1; i >= 0; --i) {
    if ((terms.naf.digits[i] | ...) == 0) continue;
    sum.DoubleVartime(reached - i);
    reached = i;
    (add(terms, terms.naf.digits[i]), ...);
  }
  sum.DoubleVartime(reached + shift);
  return sum.TotalVartime();
}

template <typename G>
typename G::Complete MulAddVartime(const typename G::Constants::Int& u1,
                                   const typename G::Constants::Int& u2,
                                   const typename G::Affine& q) {
  constexpr int kWidth = ScalarIn<G>::kBits > 384 ? 5 : 4;
  std::array<typename G::Affine, 16> multiples;
  G::OddMultiples(q, multiples, 1 << (kWidth - 1));
  return SumOfTermsVartime<G>(0, GeneratorTerm<G, 0>(u1), TermOf<G>(u2, kWidth, multiples.data()));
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
