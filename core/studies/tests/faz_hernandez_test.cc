#include "faz_hernandez/protocols.h"
#include "tests/edge_cases.h"

namespace ecsm::studies::faz_hernandez {
namespace {

void ExpectMultiplications(const Methods& methods) {
  const auto [order, multiple] = NistReference("P-384");
  std::vector<mpz_class> scalars = EdgeScalars(order);
  // Every fixed-point digit 8, the largest; and every one carrying.
  scalars.emplace_back(std::string(95, '8'), 16);
  scalars.emplace_back("6" + std::string(95, '9'), 16);
  const Coordinates p = multiple(7);
  for (const mpz_class& k : scalars) {
    SCOPED_TRACE(k.get_str(16));
    EXPECT_EQ(methods.variable_point(NumberOf(k), p), multiple(7 * k % order));
    EXPECT_EQ(methods.fixed_point(NumberOf(k)), multiple(k));
    // The two products are unrelated, equal, then opposite.
    for (const mpz_class& u :
         std::array<mpz_class, 3>{scalars.back(), 7 * k % order, Modulo(-7 * k, order)}) {
      EXPECT_EQ(methods.double_point(NumberOf(u), NumberOf(k), p), multiple((u + 7 * k) % order));
    }
  }
}

void ExpectSignatures(const Methods& methods) {
  const Protocols protocols;
  for (Case input : protocols.RandomCases(4)) {
    EXPECT_TRUE(protocols.SignVartime(methods, input) == input.signature);
    EXPECT_TRUE(protocols.Verify(methods, input));
    ++input.digest;
    EXPECT_FALSE(protocols.Verify(methods, input));
  }
}

TEST(FazHernandez, ThePortableMethodsMatchOpenSsl) {
  ExpectMultiplications(methods_portable);
  ExpectSignatures(methods_portable);
}

TEST(FazHernandez, TheTwoWayAndAdxMethodsMatchOpenSsl) {
  if (!Includes(AvailableBackends().back(), Backend::kAdx)) GTEST_SKIP() << "needs AVX2 and ADX";
  for (const Methods* methods : MethodsFor(Backend::kAdx)) {
    SCOPED_TRACE(methods->field);
    ExpectMultiplications(*methods);
    ExpectSignatures(*methods);
  }
}

}  // namespace
}  // namespace ecsm::studies::faz_hernandez
