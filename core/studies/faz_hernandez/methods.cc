// Compiled once for each target.
#include "faz_hernandez/methods.h"

#include "common/group_of.h"
#include "curve/two_way.h"
#include "mul/naf.h"
#include "mul/window.h"
#include "parameters/p384.h"

#if defined(__AVX2__)
#include "field/two_way_p384.h"
#endif

namespace ecsm::studies::faz_hernandez {
namespace {

template <typename F>
class MethodsOn {
  using G = TwoWayGroup<P384, F>;
  using Int = P384::Int;
  using Affine = typename G::Affine;
  using Complete = typename G::Complete;
  static constexpr int kBits = 384;

 public:
  // Algorithm 5 with omega = 6, which is the core's window: five doublings to an addition.
  static Coordinates VariablePoint(const Number& k, const Coordinates& p) {
    return Export(MulWindow<G>(ScalarIn<G>(Int::From(k)), Import(p)));
  }

  // Section 5.2: 96 signed digits of four bits, the odd ones summed apart and doubled four times.
  static Coordinates FixedPoint(const Number& scalar) {
    static const Table kTable = MakeTable();
    // As printed, half of all scalars carry out of the top digit. One below order / 2 does not.
    const Int given = Int::From(scalar);
    const Mask negated = (P384::kOrder - given).IsBelow(given);
    const Int k = Select(negated, P384::kOrder - given, given);

    std::array<Complete, 2> sums = {G::Neutral(), G::Neutral()};
    uint64_t carry = 0;
    for (int i = 0; i < kBits / 4; ++i) {
      const uint64_t window = k.Bits(4 * i, 4) + carry;
      carry = (window + 7) >> 4;  // Then the digit is window - 16.
      const Mask negative = Mask::FromLowBit(carry);
      G::Add(sums[i % 2], Query(kTable[i / 2], Select(negative, 16 - window, window), negative));
    }
    G::Double(sums[1], 4);
    G::Add(sums[0], sums[1]);
    G::NegateIf(negated, sums[0]);
    return Export(sums[0]);
  }

  // Section 5.3: interleaved non-adjacent forms, of width 7 for G and 5 for q.
  static Coordinates DoublePointVartime(const Number& k, const Number& l, const Coordinates& q) {
    static const auto kOfGenerator = OddMultiples<32>(Generator<G>());
    const auto of_q = OddMultiples<8>(Import(q));
    // The core counts a width without the sign.
    const auto k_naf = Naf<kBits>::RecodeVartime(Int::From(k), 6);
    const auto l_naf = Naf<kBits>::RecodeVartime(Int::From(l), 4);
    Complete sum = G::Neutral();
    const auto add = [&](const auto& multiples, int digit) {
      if (digit == 0) return;
      Complete addend = multiples[std::abs(digit) / 2];
      G::NegateIf(Mask::FromLowBit(digit < 0 ? 1 : 0), addend);
      G::Add(sum, addend);
    };
    for (int i = kBits; i >= 0; --i) {
      G::Double(sum, 1);
      add(kOfGenerator, k_naf.digits[i]);
      add(of_q, l_naf.digits[i]);
    }
    return Export(sum);
  }

 private:
  // Their table has 36 KiB, so a field with spare bits is stored as words.
  static constexpr bool kPacked = sizeof(F) > sizeof(Int);
  using Entry = AffinePoint<std::conditional_t<kPacked, typename F::Words, F>>;
  using Row = std::array<Entry, 8>;
  using Table = std::array<Row, kBits / 8>;  // Entry j of row i is (j + 1) 256^i G.
  static_assert(sizeof(Table) == 36 * 1024);

  static Table MakeTable() {
    Table table;
    Complete base = G::Lift(Generator<G>());
    for (Row& row : table) {
      Complete multiple = G::Neutral();
      for (Entry& entry : row) {
        G::Add(multiple, base);
        const Affine p = ToAffine(multiple);
        if constexpr (kPacked) {
          entry = {p.x.ToWords(), p.y.ToWords()};
        } else {
          entry = p;
        }
      }
      G::Double(base, 8);
    }
    return table;
  }

  // Algorithm 6, which reads the whole row.
  static Complete Query(const Row& row, uint64_t magnitude, Mask negative) {
    const Entry entry = Lookup<Entry>(row, magnitude - 1);
    Complete p{};
    if constexpr (kPacked) {
      p = G::Lift({F::FromWords(entry.x), F::FromWords(entry.y)});
    } else {
      p = G::Lift(entry);
    }
    G::NegateIf(negative, p);
    return Select(Mask::IsZero(magnitude), G::Neutral(), p);
  }

  // Left projective: a complete addition costs the same.
  template <size_t kCount>
  static std::array<Complete, kCount> OddMultiples(const Affine& p) {
    std::array<Complete, kCount> multiples;
    Complete twice = multiples[0] = G::Lift(p);
    G::Double(twice, 1);
    for (size_t j = 1; j < kCount; ++j) G::Add(multiples[j] = multiples[j - 1], twice);
    return multiples;
  }

  static Affine Import(const Coordinates& p) { return {ElementOf<F>(p.x), ElementOf<F>(p.y)}; }
  static ECSM_NOINLINE Affine ToAffine(const Complete& p) { return G::ToAffine(p, Invert(p.z)); }
  static ECSM_NOINLINE Coordinates Export(const Complete& p) {
    const auto [x, y] = ToAffine(p);
    return {ecsm::NumberOf(x), ecsm::NumberOf(y)};
  }
};

template <typename F>
consteval Methods MakeMethods(const char* field) {
  using On = MethodsOn<F>;
  return {field, On::VariablePoint, On::FixedPoint, On::DoublePointVartime};
}

}  // namespace

constinit const Methods ECSM_P384_METHODS = MakeMethods<PrimeField<P384Prime>>("64-bit words");
#if defined(__AVX2__)
constinit const Methods methods_two_way = MakeMethods<TwoWayP384Field>("two-way AVX2");
#endif

}  // namespace ecsm::studies::faz_hernandez
