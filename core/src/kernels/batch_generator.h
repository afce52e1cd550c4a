// The generator's kernel in lanes, which sums all the vectors of a call together.
#pragma once

#include <new>

#include "kernels/driver.h"
#include "mul/affine_tree.h"
#include "mul/fixed_base.h"

namespace ecsm::inline ECSM_TARGET {

template <typename G>
void MultiplyGeneratorByTree(std::span<Product> products, Team& /*team*/) {
  using Complete = typename G::Complete;
  using F = typename G::F;
  const GeneratorTable<G>& table = TableOfGenerator<G>();
  const size_t vectors = VectorsFor<G>(products);
  const AffineTree<G> tree(GeneratorTable<G>::kRows, vectors);
  const size_t bytes = vectors * (sizeof(Complete) + sizeof(F) + sizeof(ScalarIn<G>));
  RunAndWipe(kScratchBytes<G> + bytes + tree.stack_bytes(), [&] {
    auto* const points = static_cast<Complete*>(__builtin_alloca_with_align(bytes, 512));
    auto* const inverses = reinterpret_cast<F*>(points + vectors);
    auto* const scalars = reinterpret_cast<ScalarIn<G>*>(inverses + vectors);
    for (size_t v = 0; v < vectors; ++v) {
      new (scalars + v) auto(Inputs<G>(products, v).Recoded(&Product::k));
    }
    tree.Add([&](size_t row, size_t v) { return table.Term(scalars[v], static_cast<int>(row)); },
             points);
    ExportAll<G>(points, {inverses, vectors}, products);
  });
}

template <typename G>
inline constexpr Kernel kGeneratorByTree = {ProductKind::kGenerator,
                                            {Strategy::kLanes, 1, 1, G::F::Lanes::kCount},
                                            MultiplyGeneratorByTree<G>};

}  // namespace ecsm::inline ECSM_TARGET
