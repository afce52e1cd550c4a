#include "arruda/threaded_curve.h"
#include "tests/edge_cases.h"

namespace ecsm::studies::arruda {
namespace {

std::vector<Method> EveryMethod() {
  using enum Algorithm;
  std::vector<Method> methods = {
      {kDivision}, {kWordMontgomery}, {kMontgomery}, {kBipartite, 2}, {kBipartite, 4}};
  for (int threads = 2; threads <= 4; ++threads) {
    methods.insert(methods.end(), {{kMontgomery, threads},
                                   {kTripartite, threads},
                                   {kMultipartiteV1, threads, 2},
                                   {kMultipartiteV1, threads, 4},
                                   {kMultipartiteV2, threads, 2},
                                   {kMultipartiteV2, threads, 4}});
  }
  return methods;
}

std::string Describe(const Method& method) {
  return "algorithm " + std::to_string(static_cast<int>(method.algorithm)) + ", " +
         std::to_string(method.threads) + " threads, " + std::to_string(method.blocks) + " blocks";
}

// The factors go in unencoded, so that their limbs are the extreme ones.
void ExpectProducts(const mpz_class& modulus, const Method& method, Crew crew) {
  Multiplier multiplier(modulus, method);
  const mpz_class n = IntegerOf(multiplier.modulus());
  const mpz_class half = mpz_class(1) << 32 * multiplier.size();
  const std::array<mpz_class, 6> factors = {
      0, 1, n - 1, half - 1, n - n % half, RandomResidues(n)()};
  std::vector<mp_limb_t> x(multiplier.size());
  std::vector<mp_limb_t> y(multiplier.size());
  for (const mpz_class& a : factors) {
    for (const mpz_class& b : factors) {
      WriteWords(a, x);
      WriteWords(b, y);
      const mpz_class expected = multiplier.Decode(x) * multiplier.Decode(y) % modulus;
      multiplier.Multiply(x, x, y, crew);
      ASSERT_TRUE(multiplier.Decode(x) == expected && IntegerOf(x) < n)
          << Describe(method) << ", " << BitLength(modulus) << " bits";
    }
  }
}

TEST(Arruda, EveryMethodMatchesGmpFrom128To16384Bits) {
  for (const Method& method : EveryMethod()) {
    for (const int bits : {128, 192, 256, 384, 521, 768, 3072, 4096, 16384}) {
      const mpz_class top = mpz_class(1) << (bits - 1);
      const Crew model = Crew::Model(method.threads, {});
      ExpectProducts(top + 1, method, model);
      ExpectProducts(2 * top - 1, method, model);
      ExpectProducts((top + RandomResidues(top)()) | 1, method,
                     bits == 768 ? RealCrew(method.threads) : model);
    }
  }
}

TEST(Arruda, AWholeMultiplicationOnEveryMethodMatchesOpenSsl) {
  for (const CurveId id : {CurveId::kP384, CurveId::kP521}) {
    const StudyCurve curve(id);
    const Problem problem = RandomProblems(curve, 1)[0];
    for (const Method& method : EveryMethod()) {
      Crew crew = Crew::Model(method.threads, {});
      ThreadedCurve threaded(id, method, crew);
      EXPECT_EQ(threaded.Multiply(problem.k, curve.group->Export(problem.p)), problem.answer)
          << curve.name << ", " << Describe(method);
    }
    Crew crew;
    ThreadedCurve sequential(id, {}, crew);
    for (const Problem& edge : EdgeProblems(curve)) {
      EXPECT_EQ(sequential.Multiply(edge.k, curve.group->Export(edge.p)), edge.answer);
    }
  }
}

}  // namespace
}  // namespace ecsm::studies::arruda
