// GMP's limb routines on spans, lowest limb first. B is 2^64.
#pragma once

#include <gmp.h>

#include <algorithm>
#include <array>
#include <span>

namespace ecsm::studies::arruda {

using Limbs = std::span<mp_limb_t>;
using LimbView = std::span<const mp_limb_t>;

inline constexpr int kMaxLimbs = 16384 / 64;
// Room for any product here, on cache lines of its own.
struct alignas(128) Buffer : std::array<mp_limb_t, 2 * kMaxLimbs + 4> {
  Limbs operator()(size_t first, size_t count) { return {data() + first, count}; }
  Limbs Zeros(size_t count) {
    std::fill_n(data(), count, 0);
    return {data(), count};
  }
};

// sum += x, and sum -= x, modulo B^sum.size().
inline void AddTo(Limbs sum, LimbView x) {
  mpn_add(sum.data(), sum.data(), std::ssize(sum), x.data(), std::min(ssize(sum), ssize(x)));
}
inline void SubtractFrom(Limbs sum, LimbView x) {
  mpn_sub(sum.data(), sum.data(), std::ssize(sum), x.data(), std::min(ssize(sum), ssize(x)));
}

// a b modulo B^limit, in `buffer`. Neither factor may be empty.
inline Limbs Product(Buffer& buffer, LimbView a, LimbView b, size_t limit = sizeof(Buffer)) {
  a = a.first(std::min(a.size(), limit));
  b = b.first(std::min(b.size(), limit));
  if (a.size() < b.size()) std::swap(a, b);
  // Up to here, leaving out the high half of each row beats GMP's methods for a whole product.
  constexpr size_t kMostRows = 48;
  if (a.size() == limit && b.size() <= kMostRows) {
    mpn_mul_1(buffer.data(), a.data(), ssize(a), b[0]);
    for (mp_size_t i = 1; i < ssize(b); ++i) mpn_addmul_1(&buffer[i], a.data(), ssize(a) - i, b[i]);
  } else {
    mpn_mul(buffer.data(), a.data(), ssize(a), b.data(), ssize(b));
  }
  return buffer(0, std::min(limit, a.size() + b.size()));
}

}  // namespace ecsm::studies::arruda
