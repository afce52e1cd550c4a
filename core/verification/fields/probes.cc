// The fields of the target ECSM_TARGET, listed as ECSM_PROBES.
#define ECSM_CHECK_BOUNDS

#include "curve/homogeneous.h"
#include "field/batch_invert.h"
#include "field/binary_field.h"
#include "field/folded_moduli.h"
#include "fields/probe.h"
#include "parameters/b163.h"
#include "parameters/k233.h"
#include "parameters/k409.h"
#include "parameters/p256.h"
#include "parameters/p521.h"

#if !ECSM_IN_LANES
#include "field/folded_field.h"
#include "field/one_lane_field.h"
#elif defined(__AVX2__) && !defined(__AVX512F__)
#include "field/folded_lanes.h"
#include "field/lane_prime_field.h"
#include "field/simd_avx2.h"
#include "field/two_way_p384.h"
#else
#include "field/folded_lanes.h"
#include "field/lane_prime_field.h"
#endif

namespace ecsm::inline ECSM_TARGET {
namespace {

using test::FieldCase;
using test::FieldProbe;
using Number = Uint<std::tuple_size_v<Words>>;

template <typename F>
constexpr bool kBinary = requires { F::Modulus::kDegree; };

template <typename F>
ECSM_NOINLINE F Gather(const FieldCase* cases, Words FieldCase::* member) {
  return F::FromWords(F::Lanes::template GatherInteger<F::kWords>(
      [&](int lane) -> const Words& { return cases[lane].*member; }));
}

template <typename F>
ECSM_NOINLINE void Scatter(const F& value, FieldCase* cases, Words FieldCase::* member) {
  const typename F::Words words = value.ToWords();
  for (int lane = 0; lane < F::Lanes::kCount; ++lane) {
    for (int i = 0; i < F::kWords; ++i) (cases[lane].*member)[i] = F::Lanes::Get(words[i], lane);
  }
}

template <typename F>
void Evaluate(std::span<FieldCase> all) {
  for (size_t first = 0; first < all.size(); first += F::Lanes::kCount) {
    FieldCase* const cases = &all[first];
    const F a = Gather<F>(cases, &FieldCase::a);
    const F b = Gather<F>(cases, &FieldCase::b);
    Scatter<F>(a + b, cases, &FieldCase::sum);
    const F product = a * b;
    Scatter<F>(product, cases, &FieldCase::product);
    Scatter<F>(Square(a), cases, &FieldCase::square);
    F inverse;
    InvertAll(std::span(&inverse, 1), [&](size_t /*i*/) { return a; });
    Scatter<F>(inverse, cases, &FieldCase::inverse);

    typename F::Lanes::Mask equal;
    if constexpr (kBinary<F>) {
      equal = IsZero(a + b);
    } else {
      equal = IsZero(a - b);
      Scatter<F>(a - b, cases, &FieldCase::difference);
      Scatter<F>((a - b - b - b) * (a + a + b), cases, &FieldCase::loose_product);
      const F& p = product;
      const F s = Square(a);
      Scatter<F>((p + s + p) * (p - s - p) - ((p + s) + (s + p)) + (p - (p + s)), cases,
                 &FieldCase::of_products);
      Scatter<F>(MulLess(a - b, b - a, SquareToSubtract(a)), cases, &FieldCase::less_square);
      Scatter<F>(MulLess(a, a - b, MulToSubtract(a, b)), cases, &FieldCase::less_product);
    }
    for (int lane = 0; lane < F::Lanes::kCount; ++lane) {
      cases[lane].equal = IsSetVartime(F::Lanes::Get(equal, lane));
    }
  }
}

template <typename F>
constexpr FieldProbe Probe(const char* name) {
  Number modulus{};
  int radix_bits = 8 * sizeof(F);
  if constexpr (kBinary<F>) {
    modulus = Number::Of(1) << F::kBits;
    for (const int exponent : F::Modulus::kTail) modulus = modulus + (Number::Of(1) << exponent);
  } else {
    modulus = Number::From(F::Modulus::kValue.words);
    if constexpr (F::Lanes::kCount > 1) {
      radix_bits = F::Lanes::LimbBits(F::kBits) * (sizeof(F) / sizeof(typename F::Lanes::Word));
    }
  }
  return {name, modulus.words, kBinary<F>, radix_bits, Evaluate<F>};
}

// clang-format off
#if !ECSM_IN_LANES
template <typename M> using Prime = OneLaneField<M>;
template <typename M> using Folded = FoldedField<M>;
template <typename M> using Binary = BinaryField<M>;
#elif defined(__AVX2__) && !defined(__AVX512F__)
template <typename M> using Prime = LanePrimeField<M, Avx2Lanes>;
template <typename M> using Folded = FoldedLaneField<M>;
template <typename M> using Binary = BinaryField<M, BlockLanes<Vector256>>;
#else
template <typename M> using Prime = LanePrimeField<M, IfmaLanes>;
template <typename M> using Folded = FoldedLaneField<M>;
template <typename M> using Binary = BinaryField<M, BlockLanes<Vector512>>;
#endif
// clang-format on

constexpr std::array kProbes = {
    Probe<Prime<P192Prime>>("p192"),
    Probe<Prime<P224Prime>>("p224"),
    Probe<Prime<P256Prime>>("p256"),
    Probe<Prime<P384Prime>>("p384"),
    Probe<Prime<P521Prime>>("p521"),
    Probe<Folded<Prime25519>>("p25519"),
    Probe<Folded<Secp256k1Prime>>("secp256k1"),
    Probe<Binary<Polynomial163>>("f163"),
    Probe<Binary<Polynomial233>>("f233"),
    Probe<Binary<Polynomial283>>("f283"),
    Probe<Binary<Polynomial409>>("f409"),
    Probe<Binary<Polynomial571>>("f571"),
#if !ECSM_IN_LANES
    // Orders with a full top word and without, and on each side of the limit of the registers.
    Probe<Prime<OrderOf<B163>>>("b163_order"),
    Probe<Prime<OrderOf<K233>>>("k233_order"),
    Probe<Prime<OrderOf<P256>>>("p256_order"),
    Probe<Prime<OrderOf<K409>>>("k409_order"),
    Probe<Prime<OrderOf<P521>>>("p521_order"),
#elif defined(__AVX2__) && !defined(__AVX512F__)
    Probe<TwoWayP384Field>("p384_two_way"),
#endif
};

}  // namespace
}  // namespace ecsm::inline ECSM_TARGET

namespace ecsm::test {
extern constinit const std::span<const FieldProbe> ECSM_PROBES = kProbes;
}  // namespace ecsm::test
