// Every kernel, at every team size, against the portable sequential one, on the same products.
// With the emulated units, that checks the AVX-512 source on any processor.
#include <gtest/gtest.h>

#include <numeric>

#include "constructed_scalars.h"
#include "ecsm/self_test.h"
#include "harness/random_numbers.h"
#include "harness/unit_test.h"
#include "kernels/kernel_set.h"
#include "scheme/numbers.h"

namespace ecsm::test {
namespace {

class Agreement : public UnitTest {
 protected:
  // Above zero and below the order: next to either, or made of long runs.
  Words Scalar() {
    const Number order{functions_.order};
    const Number small = Number::Of(1 + random_() % 70);
    if (random_() % 4 == 0) return (random_() % 2 == 0 ? small : order - small).words;
    const Number k = Number{random_.Runs(order.BitLengthVartime())}.ReducedOnce(order);
    return k.words == Words{} ? small.words : k.words;
  }

  void Reference(ProductKind kind, std::span<Product> products) {
    Team alone;
    portable_.Find(unit().curve, kind, Strategy::kSequential, 1)(products, alone);
  }

  // One vector and the start of another.
  std::vector<Product> Inputs(const Kernel& kernel) {
    std::vector<Product> products(kernel.method.lanes + 1);
    for (Product& product : products) product.k = Scalar();
    if (kernel.kind == ProductKind::kGenerator) return products;
    Reference(ProductKind::kGenerator, products);
    for (Product& product : products) {
      const Words logarithm = std::exchange(product.k, Scalar());
      if (kernel.kind == ProductKind::kVerify) MakeClaim(product, logarithm);
      if (unit().curve == Curve::kX25519) {  // Its ladder takes only clamped scalars.
        product.k[0] &= ~uint64_t{7};
        product.k[3] |= uint64_t{1} << 62;
      }
    }
    return products;
  }

  // Chooses u and k for the point `logarithm` G. One r in four is forged.
  void MakeClaim(Product& product, const Words& logarithm) {
    product.k = Scalar();
    product.u = Scalar();
    Product sum{};
    functions_.mul_add(product.k, logarithm, product.u, sum.k);
    Reference(ProductKind::kGenerator, {&sum, 1});
    product.r = ClaimOf(sum);
    product.r[0] ^= static_cast<uint64_t>(random_() % 4 == 0);
  }

  Words ClaimOf(Product& sum) const {
    if (Info(unit().curve).form == CurveForm::kEdwards) {  // The encoding of its negative.
      sum.y[3] |= uint64_t{sum.y_bit == 0} << 63;
      return sum.y;
    }
    Number r{sum.x};
    for (int i = 0; i < 4; ++i) r = r.ReducedOnce(Number{functions_.order});
    return r.words;
  }

  static void ExpectAgreement(const Kernel& kernel, int threads, std::vector<Product> actual,
                              const std::vector<Product>& expected) {
    SCOPED_TRACE(testing::Message() << Name(kernel.method.strategy) << " on " << threads);
    Team team(AbsentHelpers(threads - 1), {});
    for (size_t i = 0; i < actual.size(); i += kMaxProducts) {
      kernel.multiply({&actual[i], std::min(kMaxProducts, actual.size() - i)}, team);
    }
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_EQ(actual[i].ok, expected[i].ok);
      if (kernel.kind == ProductKind::kVerify) continue;
      EXPECT_TRUE(actual[i].ok);
      EXPECT_EQ(std::tie(actual[i].x, actual[i].y, actual[i].y_bit),
                std::tie(expected[i].x, expected[i].y, expected[i].y_bit));
    }
  }

  const KernelSet portable_{UnitsFor(Backend::kPortable)};
  const CurveFunctions& functions_ = portable_.functions(unit().curve);
  RandomNumbers random_;
};

TEST_P(Agreement, WithThePortableSequentialKernel) {
  for (const Kernel& kernel : unit().kernels) {
    const Method& method = kernel.method;
    for (int threads = method.min_threads; threads <= method.max_threads; ++threads) {
      const std::vector<Product> inputs = Inputs(kernel);
      std::vector<Product> expected = inputs;
      Reference(kernel.kind, expected);
      ExpectAgreement(kernel, threads, inputs, expected);
    }
  }
}

// No request can choose the scalar of a generated key or a nonce, so only this reaches those
// kernels.
TEST_P(Agreement, OnTheConstructedScalars) {
  const CurveInfo& curve = Info(unit().curve);
  if (curve.form != CurveForm::kWeierstrass) return;  // Their additions have no exceptions.
  Product point{};
  point.k = Scalar();
  Reference(ProductKind::kGenerator, {&point, 1});
  std::vector<Product> inputs;
  for (const Big& k : ConstructedScalars(curve, Oracle(curve.id).order())) {
    inputs.emplace_back(point).k = FromBigEndian(k.ToBytes(curve.order_bytes));
  }
  for (const ProductKind kind : {ProductKind::kGenerator, ProductKind::kPoint}) {
    std::vector<Product> expected = inputs;
    for (Product& product : expected) Reference(kind, {&product, 1});
    for (const Kernel& kernel : unit().kernels) {
      if (kernel.kind != kind) continue;
      for (int n = kernel.method.min_threads; n <= kernel.method.max_threads; ++n) {
        ExpectAgreement(kernel, n, inputs, expected);
      }
    }
  }
}

// The shape of an affine tree depends on the number of vectors. The scalar 0 gives O, which must
// fail alone.
TEST_P(Agreement, OnTheGeneratorInBatchesOfEverySize) {
  const auto kernel = std::ranges::find(unit().kernels, ProductKind::kGenerator, &Kernel::kind);
  const auto lanes = static_cast<size_t>(kernel->method.lanes);
  if (lanes == 1 || Info(unit().curve).form != CurveForm::kWeierstrass) return;
  std::vector<Product> inputs(kMaxProducts);
  for (Product& product : inputs) product.k = Scalar();
  std::vector<Product> expected = inputs;
  Reference(ProductKind::kGenerator, expected);
  for (size_t count = lanes; count <= kMaxProducts; count += lanes) {
    std::vector<Product> actual = inputs;
    actual.resize(count - count / lanes % 2);
    const size_t zero = random_() % actual.size();
    actual[zero].k = {};
    Team alone;
    kernel->multiply(actual, alone);
    for (size_t i = 0; i < actual.size(); ++i) {
      ASSERT_EQ(actual[i].ok, i != zero) << i << " of " << actual.size();
      if (i == zero) continue;
      ASSERT_EQ(std::tie(actual[i].x, actual[i].y, actual[i].y_bit),
                std::tie(expected[i].x, expected[i].y, expected[i].y_bit));
    }
  }
}

TEST_P(Agreement, BetweenVerifyingWithAKeysTableAndWithout) {
  const CurveFunctions* const own = unit().functions;
  const auto kernel = std::ranges::find(unit().kernels, ProductKind::kVerify, &Kernel::kind);
  if (own == nullptr || own->tabulate == nullptr) return;
  ASSERT_EQ(kernel->method.strategy, Strategy::kSequential);

  const Words logarithm = Scalar();
  std::vector<Product> expected(24);
  for (Product& product : expected) {
    product.k = logarithm;
    Reference(ProductKind::kGenerator, {&product, 1});
    MakeClaim(product, logarithm);
  }
  struct alignas(kTableAlignment) Line {};
  std::vector<Line> table(own->table_bytes / sizeof(Line) + 1);
  own->tabulate(expected[0].x, expected[0].y, table.data());
  std::vector<Product> actual = expected;
  for (Product& product : actual) {
    product.table = table.data();
    // So only the table can give the right answer. For an even k, Ed25519 needs the point too.
    if (unit().curve != Curve::kEd25519) product.x = product.y = {};
  }
  Reference(ProductKind::kVerify, expected);
  Team alone;
  kernel->multiply(actual, alone);
  for (size_t i = 0; i < actual.size(); ++i) EXPECT_EQ(actual[i].ok, expected[i].ok);
  EXPECT_TRUE(std::ranges::any_of(actual, &Product::ok));
}

// Three keys take turns. Their points are left out, so only the tables can give the right answer.
TEST_P(Agreement, BetweenVerifyingInLanesWithTablesAndWithout) {
  const LaneTables* const maker = unit().lane_tables;
  if (maker == nullptr) return;
  struct alignas(kTableAlignment) Line {};
  std::array<std::vector<Line>, 3> tables;
  std::vector<Product> expected(kMaxProducts);
  std::vector<Product> inputs(kMaxProducts);
  for (size_t key = 0; key < tables.size(); ++key) {
    Product point{};
    point.k = Scalar();
    Reference(ProductKind::kGenerator, {&point, 1});
    tables[key].resize(maker->table_bytes / sizeof(Line) + 1);
    maker->tabulate(point.x, point.y, tables[key].data());
    for (size_t i = key; i < kMaxProducts; i += tables.size()) {
      MakeClaim(expected[i] = point, point.k);
      inputs[i] = expected[i];
      inputs[i].x = inputs[i].y = {};
      inputs[i].table = tables[key].data();
    }
  }
  Reference(ProductKind::kVerify, expected);
  EXPECT_TRUE(std::ranges::any_of(expected, &Product::ok));
  const auto kernel = std::ranges::find(unit().kernels, ProductKind::kVerify, &Kernel::kind);
  for (const size_t count : {kMaxProducts, size_t{19}, size_t{3}}) {
    inputs.resize(count);
    ExpectAgreement(*kernel, 1, inputs, expected);
  }
}

// Each column has a, b and c for which (2^40 a - 6 b + c) G = -G, or is forged.
TEST_P(Agreement, OnWhichShortSumsCancelTheGenerator) {
  const SumFunctions* const sums = unit().sums;
  if (sums == nullptr) return;
  const size_t columns = 2 * sums->lanes + 1;
  const Number order{functions_.order};
  std::vector<Product> products(3 * columns);
  ColumnSet expected = 0;
  for (size_t i = 0; i < columns; ++i) {
    const bool forged = i == 1 || (i > 1 && random_() % 4 == 0);
    expected |= ColumnSet{!forged} << i;
    const Words& a = products[i].k = Scalar();
    const Words& b = products[columns + i].k = Scalar();
    Words& c = products[2 * columns + i].k = (order - Number::Of(forged ? 2 : 1)).words;
    functions_.mul_add(a, (order - Number::Of(uint64_t{1} << 40)).words, c, c);
    functions_.mul_add(b, {6}, c, c);
  }
  Reference(ProductKind::kGenerator, products);
  std::vector<PlainPoint> points;
  points.reserve(products.size());
  for (const Product& product : products) points.push_back({product.x, product.y});
  std::vector<const PlainPoint*> rows(points.size());
  std::iota(rows.begin(), rows.end(), points.data());
  constexpr Addend kAddends[] = {{0, 40, false}, {1, 3, true}, {1, 1, false}, {2, 0, false}};
  EXPECT_EQ(sums->cancel_generator({rows, columns}, std::span(kAddends)), expected);
}

// Ed25519 has a reduction of its own, whose corrections only extreme numbers reach.
TEST_P(Agreement, WithOpenSslModuloTheOrder) {
  if (unit().functions == nullptr) return;
  const auto big = [](const Words& words) {
    Bytes bytes(sizeof words);
    ToBigEndian(words, bytes);
    return Big(bytes);
  };
  for (int round = 0; round < 2000; ++round) {
    const Words a = round % 50 == 0 ? Words{} : Scalar();
    const Words b = Scalar();
    const Words c = round % 3 == 0 ? Words{} : Scalar();
    for (const CurveFunctions* functions : {unit().functions, &functions_}) {
      Words result;
      functions->mul_add(a, b, c, result);
      ASSERT_EQ(big(result), (big(a) * big(b) + big(c)) % big(functions_.order));
    }
  }
}

TEST_P(Agreement, WithTheKnownAnswers) {
  EXPECT_EQ(SelfTest(EngineOn(unit()), unit().curve).value_or(""), "");
}

std::vector<NamedUnit> Contenders() {
  std::vector<NamedUnit> units = FastUnits();
  for (const NamedUnit& emulated : EmulatedUnits()) units.push_back(emulated);
  return units;
}

ECSM_ON_UNITS(Agreement, Contenders());

}  // namespace
}  // namespace ecsm::test
