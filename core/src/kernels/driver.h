// Takes plain products to a multiplication method, a vector at a time, and its results back.
#pragma once

#include <algorithm>
#include <new>
#include <tuple>

#include "field/batch_invert.h"
#include "kernels/kernel.h"
#include "mul/shares.h"
#include "mul/window.h"

namespace ecsm::inline ECSM_TARGET {

// The products that share a vector. Spare lanes repeat the last.
template <typename G>
class Inputs {
  using F = typename G::F;
  using Lanes = typename F::Lanes;

 public:
  using Int = typename G::Constants::Int;

  Inputs(std::span<Product> products, size_t vector)
      : first_(&products[vector * Lanes::kCount]),
        count_(static_cast<int>(
            std::min<size_t>(Lanes::kCount, products.size() - vector * Lanes::kCount))) {}

  int count() const { return count_; }
  ECSM_INLINE Product& operator[](int lane) const { return first_[std::min(lane, count_ - 1)]; }

  // Gives each lane's `member`.
  auto Each(Words Product::* member) const {
    return [this, member](int lane)
               ECSM_INLINE_LAMBDA -> const Words& { return (*this)[lane].*member; };
  }
  ECSM_NOINLINE typename F::Words Gather(Words Product::* member) const {
    return Lanes::template GatherInteger<F::kWords>(Each(member));
  }

  F x() const { return F::FromWords(Gather(&Product::x)); }
  F y() const { return F::FromWords(Gather(&Product::y)); }
  typename G::Affine Point() const { return G::Import(x(), y()); }
  ECSM_NOINLINE ScalarIn<G> Recoded(Words Product::* member) const {
    return ScalarIn<G>(Each(member));
  }
  // In the first lane.
  Int Plain(Words Product::* member) const { return Int::From(first_->*member); }

 private:
  Product* first_;
  int count_;
};

template <typename G>
using MulFunction = typename G::Complete (*)(const Inputs<G>& inputs, Team& team);

template <typename G>
size_t VectorsFor(std::span<Product> products) {
  return (products.size() + G::F::Lanes::kCount - 1) / G::F::Lanes::kCount;
}

// Shares one inversion, and checks that each result is on the curve. A point to a vector.
template <typename G>
ECSM_NOINLINE void ExportAll(const typename G::Complete* points, std::span<typename G::F> inverses,
                             std::span<Product> products) {
  using F = typename G::F;
  using Lanes = typename F::Lanes;
  InvertAll(inverses, [&](size_t v) -> decltype(auto) { return G::Denominator(points[v]); });
  for (size_t v = 0; v < inverses.size(); ++v) {
    const ExportedPoint<F> point = G::Export(points[v], inverses[v]);
    const Inputs<G> outputs(products, v);
    for (int lane = 0; lane < outputs.count(); ++lane) {
      Product& product = outputs[lane];
      product.x = product.y = {};
      for (int i = 0; i < F::kWords; ++i) {
        product.x[i] = Lanes::Get(point.x[i], lane);
        product.y[i] = Lanes::Get(point.y[i], lane);
      }
      product.y_bit = Lanes::Get(point.y_bit, lane) & 1;
      // Public: it is true for every nonzero scalar, unless the machine is at fault.
      product.ok = Declassify(Lanes::Get(point.on_curve, lane));
    }
  }
}

template <typename G>
ECSM_NOINLINE void MultiplySecrets(MulFunction<G> mul, std::span<Product> products, Team& team) {
  using F = typename G::F;
  using Complete = typename G::Complete;
  const size_t vectors = VectorsFor<G>(products);
  // Sized to the call, so that a lone request has little stack to wipe.
  const size_t bytes = vectors * (sizeof(Complete) + sizeof(F));
  RunAndWipe(kScratchBytes<G> + bytes, [&] {
    auto* const points = static_cast<Complete*>(__builtin_alloca_with_align(bytes, 512));
    for (size_t v = 0; v < vectors; ++v)
      new (points + v) Complete(mul(Inputs<G>(products, v), team));
    ExportAll<G>(points, {reinterpret_cast<F*>(points + vectors), vectors}, products);
  });
}

// Compares x with r, r + order, ... as far as the field goes, which needs no inversion.
template <typename G>
ECSM_NOINLINE void CompareVartime(const typename G::Complete& point, const Inputs<G>& inputs) {
  using C = typename G::Constants;
  using F = typename G::F;
  using Lanes = typename F::Lanes;
  using Int = typename C::Int;
  std::array<Int, Lanes::kCount> candidates;
  for (int lane = 0; lane < Lanes::kCount; ++lane) {
    candidates[lane] = Int::From(inputs[lane].r);
    inputs[lane].ok = false;
  }
  for (bool more = true; more;) {
    const auto matches =
        G::HasX(point, F::FromWords(Lanes::template GatherInteger<F::kWords>(
                           [&](int lane) -> const Int& { return candidates[lane]; })));
    more = false;
    for (int lane = 0; lane < inputs.count(); ++lane) {
      inputs[lane].ok |= IsSetVartime(Lanes::Get(matches, lane));
      if (!IsSetVartime(candidates[lane].IsBelow(kFieldSize<C> - C::kOrder))) continue;
      candidates[lane] = candidates[lane] + C::kOrder;
      more = true;
    }
  }
}

template <typename G>
ECSM_NOINLINE void VerifyVartime(MulFunction<G> mul, std::span<Product> products, Team& team) {
  for (size_t v = 0; v < VectorsFor<G>(products); ++v) {
    const Inputs<G> inputs(products, v);
    CompareVartime(mul(inputs, team), inputs);
  }
}

// A row of a unit's table.
template <typename G, ProductKind kKind, MulFunction<G> kMul>
constexpr Kernel MakeKernel(Strategy strategy, int min_threads = 1, int max_threads = 0) {
  return {kKind,
          {strategy, min_threads, std::max(min_threads, max_threads), G::F::Lanes::kCount},
          [](std::span<Product> products, Team& team) {
            if constexpr (kKind == ProductKind::kVerify) {
              VerifyVartime<G>(kMul, products, team);
            } else {
              MultiplySecrets<G>(kMul, products, team);
            }
          }};
}

template <size_t kCount, typename... More>
constexpr auto Extend(const std::array<Kernel, kCount>& kernels, const More&... more) {
  return std::apply([&](const auto&... each) { return std::array{each..., more...}; }, kernels);
}

}  // namespace ecsm::inline ECSM_TARGET
