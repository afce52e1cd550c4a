// Which method each strategy stands for, on each family of curves.
#pragma once

#include <array>

#include "kernels/driver.h"
#include "mul/fixed_base.h"
#include "mul/half_length.h"
#include "mul/halving.h"
#include "mul/ladder.h"
#include "mul/naf.h"
#include "mul/partition.h"
#include "mul/pipeline.h"
#include "mul/tau_adic.h"

namespace ecsm::inline ECSM_TARGET {

template <typename G>
struct Strategies {
  using Complete = typename G::Complete;
  using In = const Inputs<G>&;
  static constexpr Family kFamily = G::Constants::kFamily;
  static constexpr int kBits = ScalarIn<G>::kBits;
  // What the parts of a partition use.
  using Parts = std::conditional_t<kFamily == Family::kKoblitz, TauMethod<G>, WindowMethod<G>>;

  static Complete Generator(In in, Team& /*team*/) {
    return TableOfGenerator<G>().Mul(in.Recoded(&Product::k));
  }
  static Complete GeneratorPartition(In in, Team& team) {
    return MulGeneratorPartition<G>(in.Recoded(&Product::k), team);
  }

  // The best method that reads no table by the point, so that it also runs in lanes.
  static Complete Point(In in, Team& /*team*/) {
    if constexpr (kFamily == Family::kPrime) {
      return MulWindow<G>(in.Recoded(&Product::k), in.Point());
    } else if constexpr (kFamily == Family::kBinary) {
      return MulLadder<G>(in.Gather(&Product::k), kBits, in.x(), in.y());
    } else {
      return Parts::Mul(typename Parts::Scalar(in.Each(&Product::k)), Start(in));
    }
  }
  static Complete PointPartition(In in, Team& team) {
    return MulPartition<G, Parts>(typename Parts::Scalar(in.Each(&Product::k)), PartStart(in), team,
                                  0, [](Complete& /*part*/) {});
  }
  static Complete ProducerAddition(In in, Team& team) {
    return MulPipeline<G, DoublingWalk<G>>(in.Recoded(&Product::k), Start(in), team);
  }

  static constexpr int kHalvingWidth = kBits > 300 ? 5 : 4;
  static Complete HalveAndAdd(In in, Team& /*team*/) {
    using Walk = WholeHalvingWalk<G, kHalvingWidth>;
    return MulWalk<G, Walk>(Walk::Recode(in.Plain(&Product::k)),
                            FirstHalfVartime<G>(in.x(), in.y()));
  }
  static Complete ProducerHalving(In in, Team& team) {
    using Walk = WholeHalvingWalk<G, 4>;
    return MulPipeline<G, Walk>(Walk::Recode(in.Plain(&Product::k)),
                                FirstHalfVartime<G>(in.x(), in.y()), team);
  }
  static Complete DoubleHalve(In in, Team& team) {
    return MulDoubleHalve<G, kHalvingWidth - 1, 48>(in.Plain(&Product::k), in.x(), in.y(), team);
  }
  static Complete FourThreads(In in, Team& team) {
    return MulFourThreads<G, 58>(in.Plain(&Product::k), in.x(), in.y(), team);
  }

  // In lanes nothing may branch, so verification is the two constant-time products.
  static Complete VerifyInLanes(In in, Team& team) {
    Complete sum = Point(in, team);
    AddGeneratorVartime(in, sum);
    return sum;
  }
  static Complete VerifyVartime(In in, Team& /*team*/) {
    if (const auto* table = static_cast<const GeneratorTable<G>*>(in[0].table)) {
      Complete sum = table->MulVartime(in.Recoded(&Product::k));
      AddGeneratorVartime(in, sum);
      return sum;
    }
    if constexpr (kFamily == Family::kKoblitz) {
      Complete sum = Parts::MulVartime(in.Plain(&Product::k), Start(in));
      AddGeneratorVartime(in, sum);
      return sum;
    } else {
      return MulAddVartime<G>(in.Plain(&Product::u), in.Plain(&Product::k), in.Point());
    }
  }
  static Complete VerifyPipelineVartime(In in, Team& team) {
    return MulAddPipelineVartime<G>(in.Plain(&Product::u), in.Plain(&Product::k), Start(in), team);
  }
  static Complete VerifyPartitionVartime(In in, Team& team) {
    return MulPartition<G, Parts>(typename Parts::Scalar(in.Each(&Product::k)), PartStart(in), team,
                                  Parts::kFixedBaseCost,
                                  [&](Complete& part) { AddGeneratorVartime(in, part); });
  }

  // One strategy for all three kinds of product, by the constant-time methods.
  static constexpr auto Uniform(Strategy strategy) {
    using enum ProductKind;
    return std::array{MakeKernel<G, kGenerator, Generator>(strategy),
                      MakeKernel<G, kPoint, Point>(strategy),
                      MakeKernel<G, kVerify, VerifyInLanes>(strategy)};
  }

  // The methods for one request that need only doubling and adding.
  static constexpr auto ByDoubling() {
    using enum ProductKind;
    using enum Strategy;
    return Extend(OnEveryFamily(), MakeKernel<G, kPoint, ProducerAddition>(kProducerAddition, 2),
                  MakeKernel<G, kVerify, VerifyPipelineVartime>(kProducerAddition, 2));
  }

  // Everything for one request.
  static constexpr auto OneRequest() {
    using enum ProductKind;
    using enum Strategy;
    constexpr Kernel kSplitSum =
        MakeKernel<G, kGenerator, GeneratorPartition>(kPartition, 2, kMaxThreads);
    if constexpr (kFamily == Family::kKoblitz) {
      return Extend(OnEveryFamily(), kSplitSum);
    } else if constexpr (kFamily == Family::kPrime) {
      return Extend(ByDoubling(), kSplitSum);
    } else {
      return Extend(ByDoubling(), kSplitSum, MakeKernel<G, kPoint, HalveAndAdd>(kHalveAndAdd),
                    MakeKernel<G, kPoint, ProducerHalving>(kProducerHalving, 2),
                    MakeKernel<G, kPoint, DoubleHalve>(kDoubleHalve, 2),
                    MakeKernel<G, kPoint, FourThreads>(kFourThread, 4));
    }
  }

 private:
  static constexpr auto OnEveryFamily() {
    using enum ProductKind;
    using enum Strategy;
    return std::array{
        MakeKernel<G, kGenerator, Generator>(kSequential),
        MakeKernel<G, kPoint, Point>(kSequential),
        MakeKernel<G, kVerify, VerifyVartime>(kSequential),
        MakeKernel<G, kPoint, PointPartition>(kPartition, 2, kMaxThreads),
        VerifyPartitionKernel(),
    };
  }

  static constexpr Kernel VerifyPartitionKernel() {
    if constexpr (kFamily == Family::kPrime && XOfMultiple<G>::kQuick) {
      return {ProductKind::kVerify, {Strategy::kPartition, 2, kMaxThreads}, VerifyHalvesVartime};
    } else {
      return MakeKernel<G, ProductKind::kVerify, VerifyPartitionVartime>(Strategy::kPartition, 2,
                                                                         kMaxThreads);
    }
  }

  // The x may be r, or r + order if the field goes that far.
  static void VerifyHalvesVartime(std::span<Product> products, Team& team) {
    using C = typename G::Constants;
    for (Product& product : products) {
      const Inputs<G> in({&product, 1}, 0);
      const auto has_x = [&](const typename C::Int& x) {
        return SumHasXVartime<G>(in.Plain(&Product::u), in.Plain(&Product::k), in.Point(),
                                 G::F::FromWords(x.words), team);
      };
      const typename C::Int r = in.Plain(&Product::r);
      product.ok =
          has_x(r) || (IsSetVartime(r.IsBelow(kFieldSize<C> - C::kOrder)) && has_x(r + C::kOrder));
    }
  }

  // The input point in whichever form needs no inversion.
  static auto Start(In in) {
    if constexpr (kFamily == Family::kPrime) {
      return in.Point();
    } else {
      return G::ImportFast(in.x(), in.y());
    }
  }

  // The input point as Parts takes it.
  static auto PartStart(In in) {
    if constexpr (kFamily == Family::kKoblitz) {
      return typename Parts::Shared(Start(in));
    } else {
      return in.Point();
    }
  }

  static void AddGeneratorVartime(In in, Complete& sum) {
    G::Add(sum, TableOfGenerator<G>().MulVartime(in.Recoded(&Product::u)));
  }
};

}  // namespace ecsm::inline ECSM_TARGET
