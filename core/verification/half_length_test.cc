// Verification by half-length scalars, on challenges that no hash would give.
#include <gtest/gtest.h>

#include "edwards_oracle.h"
#include "field/euclid.h"
#include "harness/random_numbers.h"
#include "harness/subject.h"
#include "kernels/kernel_set.h"
#include "scheme/numbers.h"

namespace ecsm::test {
namespace {

Words WordsOf(const Big& value) { return FromBigEndian(value.ToBytes(sizeof(Words))); }
Big BigOf(const Words& words) {
  Bytes bytes(sizeof(Words));
  ToBigEndian(words, bytes);
  return Big(bytes);
}

// Below `order`: the ends, powers of two, and small fractions, whose quotients are huge.
std::vector<Big> HardNumbers(const Big& order, RandomNumbers& random) {
  const int bits = Number{WordsOf(order)}.BitLengthVartime();
  std::vector<Big> numbers = {1, 2, 8, order - 1, order - 8};
  for (const int i : {31, 63, 64, bits / 2 - 1, bits / 2, bits / 2 + 1, bits / 2 + 2, bits - 33}) {
    numbers.push_back(Big(1) << i);
    numbers.push_back(order >> i);
    numbers.push_back(InverseModulo(Big(1) << i, order));
  }
  for (int i = 0; i < 8; ++i) {
    numbers.push_back(Big(8) * InverseModulo(2 + i, order) % order);
    numbers.push_back(BigOf(random.Runs(bits)) % (order - 1) + 1);
  }
  return numbers;
}

TEST(Euclid, KeepsItsBoundsAndInverts) {
  RandomNumbers random;
  for (const Curve curve : {Curve::kB163, Curve::kP256, Curve::kP521, Curve::kK571}) {
    const Big order = Oracle(curve).order();
    const Number modulus{WordsOf(order)};
    std::vector<Big> numbers = HardNumbers(order, random);
    for (int i = 0; i < 200; ++i) {
      numbers.push_back(InverseModulo(BigOf(random.Runs(160)) + 1, order));
    }
    for (const Big& k : numbers) {
      const Number plain{WordsOf(k)};
      ASSERT_TRUE(BigOf(InvertModuloVartime(plain, modulus).words) == InverseModulo(k, order));
      const int bits = 1 + static_cast<int>(random() % (modulus.BitLengthVartime() - 1));
      const auto [larger, smaller] = EuclidVartime(modulus, plain, bits);
      ASSERT_LE(smaller.remainder.BitLengthVartime(), bits);
      ASSERT_NE(smaller.cofactor.words, Words{});
      for (const auto& [remainder, cofactor, negative] : {larger, smaller}) {
        const Big a = BigOf(cofactor.words);
        ASSERT_TRUE((a * k + BigOf(remainder.words) * (negative ? 1 : -1)) % order == 0);
        ASSERT_FALSE(order >> (bits - 1) < a);
      }
    }
  }
}

// With the key d G + t T and R = -(u + k d) G + j T, for T of order 8, the claim u G + k A + R = O
// holds exactly when k t + j is a multiple of 8.
TEST(HalfLength, Ed25519JudgesPartsOfSmallOrderByTheWholeChallenge) {
  const KernelSet kernels(UnitsFor(AvailableBackends().back()));
  if (!kernels.Has(Curve::kEd25519)) GTEST_SKIP() << "Ed25519 is not in this build.";
  RandomNumbers random;
  const Big& order = Order25519();
  std::vector<EdwardsPoint> torsion = {{}, EdwardsPoint::OfOrder8()};
  while (torsion.size() < 8) torsion.push_back(torsion.back() + torsion[1]);
  const Big d = BigOf(random.Runs(250)) + 1;
  const Big nonce = BigOf(random.Runs(250));
  const EdwardsPoint pure_key = d * EdwardsPoint::Generator();
  std::vector<Big> challenges = HardNumbers(order, random);
  challenges.emplace_back(0);

  std::vector<Product> claims;
  std::vector<bool> expected;
  for (const Big& r : {nonce, Big(0)}) {
    const EdwardsPoint pure_r = r * EdwardsPoint::Generator();
    for (const int t : {0, 1, 2, 4}) {
      const EdwardsPoint key = pure_key + torsion[t];
      for (int j = 0; j < 8; ++j) {
        const Words encoding = WordsOf(FromLittleEndian((pure_r + torsion[j]).Encode()));
        for (const Big& k : challenges) {
          const bool valid = (k * t + j) % 8 == 0;
          if (!valid && (k * t + j) % 8 != 4 && random() % 4 != 0) continue;
          Product& claim = claims.emplace_back();
          claim.k = WordsOf(k);
          claim.x = WordsOf(key.x);
          claim.y = WordsOf(key.y);
          claim.u = WordsOf((Big(0) - r - k * d) % order);
          claim.r = encoding;
          expected.push_back(valid);
        }
      }
    }
  }
  for (const Unit* unit : UnitsFor(AvailableBackends().back())) {
    for (const Kernel& kernel : unit->kernels) {
      if (unit->curve != Curve::kEd25519 || kernel.kind != ProductKind::kVerify) continue;
      Team team(AbsentHelpers(kernel.method.min_threads - 1), {});
      std::vector<Product> judged = claims;
      for (size_t i = 0; i < judged.size(); i += kMaxProducts) {
        kernel.multiply({&judged[i], std::min(kMaxProducts, judged.size() - i)}, team);
      }
      for (size_t i = 0; i < judged.size(); ++i) {
        ASSERT_EQ(judged[i].ok, expected[i]) << Name(kernel.method.strategy) << ", claim " << i;
      }
    }
  }
}

}  // namespace
}  // namespace ecsm::test
