// The real point formulas and strategies on curves so small that every scalar can meet every point.
// That reaches each addition of equal or opposite points, which random inputs never do.
#include <gtest/gtest.h>

#include "curve/binary_group.h"
#include "curve/jacobian.h"
#include "harness/subject.h"
#include "kernels/batch_generator.h"
#include "kernels/strategies.h"
#include "tiny/tiny_fields.h"

namespace ecsm::inline ECSM_TARGET {

// The same group with narrow digits, so that a tiny scalar has rows enough for a tree.
template <typename G>
struct Narrow : G {};
template <typename G>
struct FixedBaseFor<Narrow<G>> {
  using Type = FixedBase<Narrow<G>, 2>;
};

}  // namespace ecsm::inline ECSM_TARGET

namespace ecsm::test {
namespace {

template <Family kOfFamily, typename Field, int kCoefficientA, int b, int order, int x, int y,
          int fourth_root_of_b = 1>
struct TinyCurve {
  using F = Field;
  using Modulus = typename F::Modulus;
  using Int = Uint<1>;
  static constexpr Family kFamily = kOfFamily;
  static constexpr int kA = kCoefficientA;
  static constexpr Int kB = Int::Of(b);
  static constexpr Int kFourthRootOfB = Int::Of(fourth_root_of_b);
  static constexpr Int kGx = Int::Of(x);
  static constexpr Int kGy = Int::Of(y);
  static constexpr Int kOrder = Int::Of(order);
};

template <typename C>
struct Plain {
  typename C::F x, y;
};

// The textbook's addition, for points that are not opposite.
template <typename C>
Plain<C> Sum(const Plain<C>& p, const Plain<C>& q) {
  using F = typename C::F;
  const bool equal = p.x.value == q.x.value;
  if constexpr (C::kFamily == Family::kPrime) {
    const F slope = equal ? (F::Of(3) * p.x * p.x - F::Of(-C::kA)) * Invert(p.y + p.y)
                          : (q.y - p.y) * Invert(q.x - p.x);
    const F x = slope * slope - p.x - q.x;
    return {x, slope * (p.x - x) - p.y};
  } else {
    const F slope = equal ? p.x + p.y * Invert(p.x) : (q.y + p.y) * Invert(q.x + p.x);
    const F x = slope * slope + slope + p.x + q.x + F::Of(C::kA);
    return {x, slope * (p.x + x) + x + p.y};
  }
}

// Knows every multiple of the generator.
class Judge {
 public:
  template <typename C>
  explicit Judge(C /*curve*/) : order_(C::kOrder[0]), multiples_(order_) {
    const Plain<C> generator = {C::F::Constant(C::kGx), C::F::Constant(C::kGy)};
    Plain<C> p = generator;
    for (uint64_t i = 1; i < order_; ++i, p = Sum(p, generator)) {
      multiples_[i] = {p.x.value, p.y.value};
    }
  }

  // Every scalar k with every `stride`-th point j G. For verification u is j too, and the point
  // moves on with k, so that the sum and its partial sums vary.
  int CountWrong(const Kernel& kernel, int threads, uint64_t stride) const {
    Team team(AbsentHelpers(threads - 1), {});
    int wrong = 0;
    for (uint64_t j = 1; j < (kernel.kind == ProductKind::kGenerator ? 2 : order_); j += stride) {
      for (uint64_t k = 1; k < order_; ++k) {
        const bool right = kernel.kind == ProductKind::kVerify
                               ? Verifies(kernel, team, j - 1, k, 1 + (j + k) % 3)
                               : Multiplies(kernel, team, k, j);
        wrong += right ? 0 : 1;
      }
    }
    return wrong;
  }

  // Every multiple of the generator, 0 included, in batches of `size`.
  int CountWrongInBatches(const Kernel& kernel, size_t size) const {
    Team alone;
    int wrong = 0;
    for (uint64_t first = 0; first < order_; first += size) {
      std::vector<Product> products(size);
      for (size_t i = 0; i < size; ++i) products[i].k = {(first + i) % order_};
      kernel.multiply(products, alone);
      for (const Product& p : products) {
        const Point expected = multiples_[p.k[0]];
        const bool right = p.ok && p.x[0] == expected.x && p.y[0] == expected.y;
        wrong += (p.k[0] == 0 ? !p.ok : right) ? 0 : 1;
      }
    }
    return wrong;
  }

 private:
  struct Point {
    uint64_t x, y;
  };

  Product Inputs(uint64_t k, uint64_t j) const {
    Product product{};
    product.k = {k};
    product.x = {multiples_[j].x};
    product.y = {multiples_[j].y};
    return product;
  }

  bool Multiplies(const Kernel& kernel, Team& team, uint64_t k, uint64_t j) const {
    Product product = Inputs(k, j);
    kernel.multiply({&product, 1}, team);
    const Point expected = multiples_[k * j % order_];
    return product.ok && product.x[0] == expected.x && product.y[0] == expected.y;
  }

  // u G + k (j G), with a wrong r one time in four.
  bool Verifies(const Kernel& kernel, Team& team, uint64_t u, uint64_t k, uint64_t j) const {
    const uint64_t sum = (u + k * j) % order_;
    const bool forged = (u ^ k) % 4 == 0;
    Product product = Inputs(k, j);
    product.u = {u};
    product.r = {(multiples_[sum].x + (forged ? 1 : 0)) % order_};
    kernel.multiply({&product, 1}, team);
    return product.ok == (sum != 0 && !forged);
  }

  uint64_t order_;
  std::vector<Point> multiples_;
};

template <typename G>
void CheckEveryStrategy(uint64_t stride = 1) {
  const Judge judge(typename G::Constants{});
  for (const Kernel& kernel : Strategies<G>::OneRequest()) {
    const Method& method = kernel.method;
    // A part of a partition takes at least two digits, or two rows of the generator's table.
    const int length = kernel.kind == ProductKind::kGenerator ? GeneratorTable<G>::kRows
                                                              : Strategies<G>::Parts::kLength;
    const int most = method.strategy == Strategy::kPartition ? length / 2 : method.max_threads;
    for (int threads = method.min_threads; threads <= most; ++threads) {
      EXPECT_EQ(judge.CountWrong(kernel, threads, stride), 0)
          << Name(method.strategy) << " on " << threads << ", kind "
          << static_cast<int>(kernel.kind);
    }
  }
  for (size_t size = 1; size <= kMaxProducts; ++size) {
    EXPECT_EQ(judge.CountWrongInBatches(kGeneratorByTree<Narrow<G>>, size), 0) << size;
  }
}

template <typename C>
using Prime = JacobianGroup<C, typename C::F>;
template <typename C>
using Binary = BinaryGroup<C, typename C::F>;

// It has points with x = 0, as the NIST curves do. Its order makes some scalars end in an addition
// of equal points.
using LikeNist = TinyCurve<Family::kPrime, TinyPrimeField<571>, -3, 146, 557, 1, 12>;

TEST(TinyCurve, Prime) { CheckEveryStrategy<Prime<LikeNist>>(); }

TEST(TinyCurve, PrimeWithAZero) {
  CheckEveryStrategy<Prime<TinyCurve<Family::kPrime, TinyPrimeField<571>, 0, 2, 541, 3, 107>>>(16);
}

TEST(TinyCurve, Binary) {
  using C = TinyCurve<Family::kBinary, TinyBinaryField<9, 4>, 1, 19, 263, 13, 18, 399>;
  CheckEveryStrategy<Binary<C>>();
}

TEST(TinyCurve, Koblitz) {
  using C = TinyCurve<Family::kKoblitz, TinyBinaryField<11, 2>, 1, 1, 991, 9, 1590>;
  CheckEveryStrategy<Binary<C>>(16);
}

// Its "complete" addition is wrong for equal points, as the fast one is.
struct Careless : Prime<LikeNist> {
  using Prime<LikeNist>::Add;
  static void Add(Complete& q, const Complete& p) {
    const bool equal = (q.x * p.z).value == (p.x * q.z).value;
    equal ? void(q = Neutral()) : Prime<LikeNist>::Add(q, p);
  }
};

TEST(TinyCurveCheck, CatchesAPlantedIncompleteAddition) {
  const Kernel kernel =
      MakeKernel<Careless, ProductKind::kPoint, Strategies<Careless>::Point>(Strategy::kSequential);
  const int wrong = Judge(LikeNist{}).CountWrong(kernel, 1, LikeNist::kOrder[0]);
  EXPECT_GT(wrong, 0);
  EXPECT_LT(wrong, 10) << "only a few scalars should reach it";
}

}  // namespace
}  // namespace ecsm::test
