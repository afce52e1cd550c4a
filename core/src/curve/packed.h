// One point of y^2 = x^3 - 3x + b across the lanes of IFMA vectors, so that one request has up to
// eight products under way at a time.
//
// The formulas are the complete ones of homogeneous.h. A point carries W = bZ beside X, Y and Z,
// which brings a doubling down to two rounds of products. An addition takes three.
#pragma once

#include "curve/homogeneous.h"
#include "field/lane_mix.h"
#include "field/lane_prime_field.h"
#include "field/one_lane_field.h"

namespace ecsm::inline ECSM_TARGET {
namespace packed {

// Every step's recipe names the lanes that the step before it left.
// clang-format off
// Doubling. With c = 3(xx - zz), f = 3z(2x - w) and g = 3x(2x - w), homogeneous.h's a is 3c - 2g.
ECSM_RECIPE(kDoubleSums, 4, (x, y, z, w),   x, y, z, w, x + z, x - z, 2 * x - w, x + z);
ECSM_RECIPE(kDoubleTriples, 8, (x, y, z, w, sum, less, h, again),
            x, y, z, w, sum, 3 * less, 3 * h, 3 * again);
ECSM_RECIPE(kDoubleLeft1, 8, (x, y, z, w, sum, less, h, sum3),    y, y, y, y, less, z, x, less);
ECSM_RECIPE(kDoubleRight1, 8, (x, y, z, w, sum, less, h, sum3),   x, y, z, w, sum,  h, h, sum3);
ECSM_RECIPE(kDoubleTerms, 8, (xy, yy, yz, yw, c, f, g, c3),
            xy, yy, yz, yw, c, yy + f, yy - f, c3 - 2 * g);
ECSM_RECIPE(kDoubleLeft2, 8, (xy, yy, yz, yw, c, plus, minus, a),   xy,   plus,  yz, yw, yz, a);
ECSM_RECIPE(kDoubleRight2, 8, (xy, yy, yz, yw, c, plus, minus, a),  plus, minus, yy, yy, a,  c);
ECSM_RECIPE(kDoubleJoin, 6, (t0, t1, t2, t3, t4, t5),   t0 - t4, t1 + t5, t2, t3);
ECSM_RECIPE(kDoubleScale, 4, (x, y, z, w),   2 * x, y, 8 * z, 8 * w);

// Addition. The second round multiplies by constants: b, b, 3b, 3b, 3, 3 and 3.
ECSM_RECIPE(kAddSums, 3, (x, y, z),   x, y, z, x + y, y + z, x + z);
ECSM_RECIPE(kAddCross, 6, (xx, yy, zz, s, v, u),
            s - xx - yy, v - yy - zz, u - xx - zz, zz, u - xx - zz, xx - zz, xx + 3 * zz, yy);
ECSM_RECIPE(kAddScaled, 7, (bxy, byz, e, f, xz, c, g),   bxy, byz, e - g, c, xz - f, f - xz);
ECSM_RECIPE(kAddUnscaled, 8, (xy, yz, xz, zz, again, c, g, yy),   xy, yz, xz, zz, yy, yy, xy, yz);
ECSM_RECIPE(kAddLeft, 8, (bxy, byz, a, c, plus, minus, xy, yz),
            xy,   plus,  xy, bxy, yz, a, yz,    byz);
ECSM_RECIPE(kAddRight, 8, (bxy, byz, a, c, plus, minus, xy, yz),
            plus, minus, c,  c,   a,  c, minus, minus);
ECSM_RECIPE(kAddJoin, 8, (t0, t1, t2, t3, t4, t5, t6, t7),   t0 - t4, t1 + t5, t2 + t6, t3 + t7);
// clang-format on

// The most that the recipes between two products multiply a column by: 3 (2x - w) after a doubling.
inline constexpr int kGrowth = 3 * (2 * 4 + 8);

}  // namespace packed

template <typename C>
struct PackedGroup {
  static_assert(C::kA == -3);

  using Constants = C;
  // Only for the way in and out.
  using F = OneLaneField<typename C::Modulus>;
  using Rep = LaneLimbs<typename C::Modulus, IfmaLanes>;
  using Limbs = typename Rep::Limbs;
  static_assert(packed::kGrowth * Rep::Ifma::kColumnBound + 64 < 1 << 11, "a column could wrap");

  // Lanes 0 to 3 hold X, Y, Z and W, uncarried.
  struct alignas(64) Complete {
    Limbs limbs;
  };
  using Fast = Complete;
  using Affine = Complete;

  static Complete Import(const F& x, const F& y) {
    const std::array<typename F::Words, 4> words = {x.ToWords(), y.ToWords(), {1}, C::kB.words};
    return {Rep::FromWords(IfmaLanes::GatherInteger<F::kWords>(
        [&](int lane) -> const typename F::Words& { return words[lane % 4]; }))};
  }
  static Complete Neutral() {
    static constexpr Limbs kNeutral = Constants8({{{}, Int::Of(1)}});
    return {kNeutral};
  }
  static Complete FastNeutral() { return Neutral(); }
  static ECSM_INLINE const Complete& Lift(const Complete& p) { return p; }
  static ECSM_INLINE const Complete& ToComplete(const Complete& p) { return p; }

  static ECSM_INLINE void NegateIf(Mask mask, Complete& p) {
    const Vector512 in_y = Opaque(Vector512{0, mask.bits()});
    for (Vector512& limb : p.limbs) limb = (limb ^ in_y) - in_y;
  }

  static ECSM_NOINLINE void Double(Complete& q, int count) {
    using namespace packed;  // NOLINT(google-build-using-namespace)
    Limbs point = q.limbs;
    for (int i = 0; i < count; ++i) {
      const Limbs v = Rep::TightenInline(Mix<kDoubleTriples>(Mix<kDoubleSums>(point)));
      const Limbs u = Rep::TightenInline(
          Mix<kDoubleTerms>(Rep::Ifma::Mul(Mix<kDoubleLeft1>(v), Mix<kDoubleRight1>(v))));
      point = Mix<kDoubleScale>(
          Mix<kDoubleJoin>(Rep::Ifma::Mul(Mix<kDoubleLeft2>(u), Mix<kDoubleRight2>(u))));
    }
    q.limbs = point;
  }

  // It reads no W, so a point that lacks one may come in.
  static ECSM_NOINLINE void Add(Complete& q, const Complete& p) {
    using namespace packed;  // NOLINT(google-build-using-namespace)
    static constexpr Int kThree = Int::Of(3);
    static constexpr Int kThreeB = TripleModulo(C::kB);
    static constexpr Limbs kScales =
        Constants8({C::kB, C::kB, kThreeB, kThreeB, kThree, kThree, kThree});
    const Limbs right = Rep::TightenInline(Mix<kAddSums>(p.limbs));
    const Limbs left = Rep::TightenInline(Mix<kAddSums>(q.limbs));
    const Limbs cross = Rep::TightenInline(Mix<kAddCross>(Rep::Ifma::Mul(left, right)));
    const Limbs unscaled = Mix<kAddUnscaled>(cross);
    Limbs terms = Mix<kAddScaled>(Rep::Ifma::Mul(cross, kScales));
    ECSM_UNROLL
    for (size_t i = 0; i < terms.size(); ++i) {
      const Vector512 sum = IfmaLanes::AddIn<0x30>(terms[i], unscaled[i]);
      terms[i] = __builtin_shufflevector(sum, unscaled[i], 0, 1, 2, 3, 4, 5, 14, 15);
    }
    terms = Rep::TightenInline(terms);
    q.limbs = Mix<kAddJoin>(Rep::Ifma::Mul(Mix<kAddLeft>(terms), Mix<kAddRight>(terms)));
  }

  template <size_t kCapacity>
  static ECSM_NOINLINE void OddMultiples(const Complete& p, std::array<Complete, kCapacity>& table,
                                         size_t count = kCapacity) {
    Complete step = table[0] = p;
    Double(step, 1);
    for (size_t j = 1; j < count; ++j) {
      table[j] = table[j - 1];
      Add(table[j], step);
    }
  }

  static ECSM_NOINLINE typename HomogeneousGroup<C, F>::Complete Unpack(const Complete& p) {
    const auto lanes = Rep::ToWords(Rep::Tighten(p.limbs));
    return {InLane<F>(lanes, 0), InLane<F>(lanes, 1), InLane<F>(lanes, 2)};
  }

  static F RightSide(const F& x) { return Plain::RightSide(x); }
  static F Denominator(const Complete& p) { return Unpack(p).z; }
  static ExportedPoint<F> Export(const Complete& p, const F& inverse) {
    return Plain::Export(Unpack(p), inverse);
  }
  static Mask HasX(const Complete& p, const F& x) { return Plain::HasX(Unpack(p), x); }

 private:
  using Int = typename C::Int;
  using Plain = HomogeneousGroup<C, F>;

  static consteval Int TripleModulo(const Int& x) {
    using Wide = Uint<Int::kWordCount + 1>;
    const Wide modulus = Wide::From(C::Modulus::kValue.words);
    Wide triple = Wide::From(x.words) * Wide::Of(3);
    while (Wide(triple).Subtract(modulus) == 0) triple = triple - modulus;
    return Int::From(triple.words);
  }

  // A constant in each lane.
  static consteval Limbs Constants8(const std::array<Int, 8>& values) {
    std::array<std::array<uint64_t, 8>, std::tuple_size_v<Limbs>> cells{};
    for (int lane = 0; lane < 8; ++lane) {
      const auto limbs = Rep::ConstantLimbs(values[lane]);
      for (size_t i = 0; i < cells.size(); ++i) cells[i][lane] = limbs[i];
    }
    return std::bit_cast<Limbs>(cells);
  }
};

}  // namespace ecsm::inline ECSM_TARGET
