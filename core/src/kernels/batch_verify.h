// Verification in lanes under keys that have tables: two fixed-base sums, by direct look-ups.
#pragma once

#include <algorithm>
#include <new>

#include "kernels/driver.h"
#include "mul/affine_tree.h"
#include "mul/direct_table.h"

namespace ecsm::inline ECSM_TARGET {

inline bool AllHaveTables(std::span<const Product> products) {
  return std::ranges::none_of(products, [](const Product& p) { return p.table == nullptr; });
}

template <typename G>
class TabulatedKeys {
  using F = typename G::F;
  using Complete = typename G::Complete;
  using Table = DirectTable<G>;
  using Tables = typename Table::OnePerLane;

  // There is a table for each busy key, but only one for the generator, of about a megabyte.
  static constexpr Table kOfKey{6};
  static constexpr Table kOfGenerator{ScalarIn<G>::kBits <= 256 ? 10 : 8};

  static void Tabulate(const Words& x, const Words& y, void* table) {
    Product key{};
    key.x = x;
    key.y = y;
    kOfKey.Fill(Inputs<G>({&key, 1}, 0).Point(), table);
  }

 public:
  static constexpr LaneTables kFunctions = {Tabulate, kOfKey.bytes()};

  // On a Weierstrass curve. Each of the two sums is a tree, which has no exceptions; only their
  // total can be any point.
  static ECSM_NOINLINE void VerifyVartime(std::span<Product> products) {
    const size_t vectors = VectorsFor<G>(products);
    Complete sums[kMostVectors];
    Complete of_keys[kMostVectors];
    SumVartime(
        kOfGenerator, products, &Product::u, [](const Inputs<G>&) { return GeneratorTables(); },
        sums);
    SumVartime(kOfKey, products, &Product::k, KeyTables, of_keys);
    for (size_t v = 0; v < vectors; ++v) {
      G::Add(sums[v], of_keys[v]);
      CompareVartime(sums[v], Inputs<G>(products, v));
    }
  }

  // u G + k p on an Edwards curve, whose additions are cheaper than affine ones. It is exact, as
  // p may have a part of small order: an even k is (k + 1) - 1.
  static Complete MulAddVartime(const Inputs<G>& in) {
    const auto addend = [](SignedPoint<G> term) ECSM_INLINE_LAMBDA {
      G::NegateIf(term.negative, term.point);
      return term.point;
    };
    const Tables keys = KeyTables(in);
    const auto even = MaskIn<G>::FromLowBit(~in.Gather(&Product::k)[0]);
    const Complete minus_p =
        G::Lift(addend({kOfKey.LoadVartime(keys, 0, typename F::Lanes::Word{}), even}));
    Complete sum = Select(even, minus_p, G::Neutral());
    const auto add = [&](const Table& layout, const Tables& tables, const ScalarIn<G>& k)
                         ECSM_NOINLINE {
                           for (int row = 0; row < layout.rows(); ++row) {
                             G::Add(sum, addend(layout.TermVartime(tables, k, row)));
                           }
                         };
    add(kOfKey, keys, ScalarIn<G>([&](int lane) {
          auto odd = Inputs<G>::Int::From(in[lane].k);
          odd[0] |= 1;
          return odd;
        }));
    add(kOfGenerator, GeneratorTables(), in.Recoded(&Product::u));
    return sum;
  }

 private:
  static constexpr size_t kMostVectors = kMaxProducts / F::Lanes::kCount;

  // Built at its first use.
  static Tables GeneratorTables() {
    alignas(kTableAlignment) static std::byte table[kOfGenerator.bytes()];
    static const Tables kTables = [] {
      kOfGenerator.Fill(Generator<G>(), table);
      Tables tables;
      tables.fill(table);
      return tables;
    }();
    return kTables;
  }

  static Tables KeyTables(const Inputs<G>& in) {
    Tables tables;
    for (int lane = 0; lane < F::Lanes::kCount; ++lane) tables[lane] = in[lane].table;
    return tables;
  }

  static ECSM_NOINLINE void SumVartime(const Table& layout, std::span<Product> products,
                                       Words Product::* scalar,
                                       Tables (*tables_of)(const Inputs<G>&), Complete* sums) {
    struct Vector {
      ScalarIn<G> k;
      Tables tables;
    };
    const size_t vectors = VectorsFor<G>(products);
    auto* const each =
        static_cast<Vector*>(__builtin_alloca_with_align(vectors * sizeof(Vector), 512));
    for (size_t v = 0; v < vectors; ++v) {
      const Inputs<G> in(products, v);
      new (each + v) Vector{in.Recoded(scalar), tables_of(in)};
    }
    const auto term = [&](size_t row, size_t v) {
      return layout.TermVartime(each[v].tables, each[v].k, static_cast<int>(row));
    };
    AffineTree<G>(layout.rows(), vectors).Add(term, sums);
  }
};

// The kernel of a Weierstrass curve. Unless every key has a table, it goes by kWithout.
template <typename G, MulFunction<G> kWithout>
inline constexpr Kernel kVerifyByTables = {ProductKind::kVerify,
                                           {Strategy::kLanes, 1, 1, G::F::Lanes::kCount},
                                           [](std::span<Product> products, Team& team) {
                                             if (AllHaveTables(products)) {
                                               TabulatedKeys<G>::VerifyVartime(products);
                                             } else {
                                               VerifyVartime<G>(kWithout, products, team);
                                             }
                                           }};

}  // namespace ecsm::inline ECSM_TARGET
