// Validation and tables of public points, and arithmetic modulo the order.
#pragma once

#include <new>

#include "field/batch_invert.h"
#include "field/binary_roots.h"
#include "field/order_25519.h"
#include "field/prime_field.h"
#include "field/prime_sqrt.h"
#include "kernels/kernel.h"
#include "mul/fixed_base.h"
#include "mul/shares.h"
#include "parameters/family.h"

namespace ecsm::inline ECSM_TARGET {

template <size_t kWords>
constexpr Words Widen(const std::array<uint64_t, kWords>& words) {
  return Uint<std::tuple_size_v<Words>>::From(words).words;
}

template <typename C>
struct OrderArithmetic {
  using Int = typename C::Int;
  using Scalar = PrimeField<OrderOf<C>>;
  static constexpr size_t kScratchBytes = 2048;

  static void InvertEach(std::span<Words> values) {
    RunAndWipe(kScratchBytes + 2 * values.size() * sizeof(Scalar), [&] {
      auto* const scalars =
          static_cast<Scalar*>(__builtin_alloca(2 * values.size() * sizeof(Scalar)));
      const std::span inverses(scalars + values.size(), values.size());
      for (size_t i = 0; i < values.size(); ++i) scalars[i] = Import(values[i]);
      InvertAll(inverses, [&](size_t i) -> const Scalar& { return scalars[i]; });
      for (size_t i = 0; i < values.size(); ++i) values[i] = Widen(inverses[i].ToWords());
    });
  }

  static void MulAdd(const Words& a, const Words& b, const Words& c, Words& result) {
    Int sum;
    if constexpr (C::kId == Curve::kEd25519) {
      sum = FoldedMulAdd<C>(Int::From(a), Int::From(b), Int::From(c));
    } else {
      sum = Import(a).MulAddPlain(Int::From(b), Int::From(c));
    }
    // Word by word: a vector load of words that were stored one at a time would stall.
    ECSM_UNROLL
    for (int i = 0; i < Int::kWordCount; ++i) result[i] = Opaque(sum[i]);
    std::fill(result.begin() + Int::kWordCount, result.end(), 0);
  }

 private:
  static Scalar Import(const Words& words) { return Scalar::FromWords(Int::From(words).words); }
};

template <typename G>
class PointValidation {
  using C = typename G::Constants;
  using F = typename G::F;
  using Int = typename C::Int;

 public:
  static std::string_view ValidateVartime(const Words& x_words, const Words& y_words) {
    if (!InField(x_words) || !InField(y_words)) return kOutsideField;
    const F x = Import(x_words);
    const F y = Import(y_words);
    if constexpr (C::kFamily == Family::kPrime) {
      return IsSetVartime(IsZero(Square(y) - G::RightSide(x))) ? "" : kOffCurve;
    } else {
      if (!IsSetVartime(G::IsOnCurve(x, y))) return kOffCurve;
      // The subgroup is the points that can be halved, twice over if the cofactor is 4.
      if (Trace(x) != C::kA) return kOutsideSubgroup;
      if constexpr (C::kCofactor == 4) {
        if (Trace(y + x * QuadraticSolver<F>::Get().SolveVartime(x)) != 0) return kOutsideSubgroup;
      }
      return "";
    }
  }

  static std::string_view DecompressVartime(const Words& x_words, bool y_bit, Words& y_words) {
    if (!InField(x_words)) return kOutsideField;
    const F x = Import(x_words);
    const auto has_wanted_bit = [&](const F& a) { return (a.ToWords()[0] % 2 == 1) == y_bit; };
    if constexpr (C::kFamily == Family::kPrime) {
      const std::optional<F> y = SqrtVartime(G::RightSide(x));
      if (!y) return kOffCurve;
      y_words = Widen((has_wanted_bit(*y) ? *y : -*y).ToWords());
    } else {
      if (IsSetVartime(IsZero(x))) return kOutsideSubgroup;  // Of order 2.
      // With z = y/x the equation is z^2 + z = x + a + b/x^2.
      const F right = G::PlusA(x, F::One()) + G::kB * Square(Invert(x));
      if (Trace(right) != 0) return kOffCurve;
      const F z = QuadraticSolver<F>::Get().SolveVartime(right);
      y_words = Widen((x * (has_wanted_bit(z) ? z : z + F::One())).ToWords());
    }
    return ValidateVartime(x_words, y_words);
  }

 private:
  static constexpr std::string_view kOutsideField = "has a coordinate outside the field";
  static constexpr std::string_view kOffCurve = "is not on the curve";
  static constexpr std::string_view kOutsideSubgroup = "is not in the prime-order subgroup";

  static bool InField(const Words& x) { return IsSetVartime(Int::From(x).IsBelow(kFieldSize<C>)); }
  static F Import(const Words& words) { return F::FromWords(Int::From(words).words); }
};

template <typename G>
void TabulateKey(const Words& x, const Words& y, void* table) {
  using F = typename G::F;
  static_assert(alignof(GeneratorTable<G>) <= kTableAlignment);
  new (table) GeneratorTable<G>(
      G::Import(F::FromWords(F::Int::From(x).words), F::FromWords(F::Int::From(y).words)));
}

template <typename G>
inline constexpr CurveFunctions kCurveFunctions = {
    .order = Widen(G::Constants::kOrder.words),
    .validate = PointValidation<G>::ValidateVartime,
    .decompress = PointValidation<G>::DecompressVartime,
    .invert_all = OrderArithmetic<typename G::Constants>::InvertEach,
    .mul_add = OrderArithmetic<typename G::Constants>::MulAdd,
    .tabulate = TabulateKey<G>,
    .table_bytes = sizeof(GeneratorTable<G>),
};

}  // namespace ecsm::inline ECSM_TARGET
