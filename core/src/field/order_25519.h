// Arithmetic modulo Ed25519's order, 2^252 + delta. Since delta has only 125 bits, folding the high
// part back in takes less than half the work of Montgomery's products.
#pragma once

#include "field/prime_field.h"

namespace ecsm::inline ECSM_TARGET {

// a b + c modulo C::kOrder. In: all below 2^253.
//
// With 0 and 1 for the parts of a number below and above 2^252, x = a b + c is congruent to
// x0 - y0 + z, where y = delta x1 < 2^379 and z = delta y1 < 2^251.
template <typename C>
ECSM_INLINE Uint<4> FoldedMulAdd(const Uint<4>& a, const Uint<4>& b, const Uint<4>& c) {
  static constexpr Uint<4> kOrder = C::kOrder;
  static_assert(kOrder[3] == uint64_t{1} << 60 && kOrder[2] == 0 && kOrder[1] >> 61 == 0);
  const auto low = [](const auto& wide) ECSM_INLINE_LAMBDA {
    return Uint<4>{wide[0], wide[1], wide[2], wide[3] << 4 >> 4};
  };
  const auto times_delta = []<int kWords>(const Uint<kWords>& n) ECSM_INLINE_LAMBDA {
    Uint<kWords + 2> product;
    product[kWords] = limbs::MulRow<kWords>(&product[0], &n[0], kOrder[0]);
    product[kWords + 1] = limbs::MulAddRow<kWords>(&product[1], &n[0], kOrder[1]);
    return product;
  };

  auto x = Uint<8>::From(c.words);
  ECSM_UNROLL
  for (int i = 0; i < 4; ++i) x[4 + i] = limbs::MulAddRow<4>(&x[i], &a[0], b[i]);
  const Uint<6> y = times_delta(Uint<4>::From((x >> 252).words));
  Uint<4> sum = times_delta(Uint<2>::From((y >> 252).words));

  // Each addend is at most the order, and each sum below twice that.
  Uint<4> minus_y0 = kOrder;
  limbs::Subtract<4>(&minus_y0[0], low(y).words.data());
  limbs::AddModulo<4>(&sum[0], low(x).words.data(), &kOrder[0]);
  limbs::AddModulo<4>(&sum[0], &minus_y0[0], &kOrder[0]);
  return sum;
}

}  // namespace ecsm::inline ECSM_TARGET
