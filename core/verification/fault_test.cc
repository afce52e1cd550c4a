// Faults planted in the kernels: a wrong answer must be withheld, and must spoil no other.
#include <gtest/gtest.h>

#include "harness/planted.h"
#include "harness/requests.h"
#include "harness/unit_test.h"

namespace ecsm::test {
namespace {

using Faults = UnitTest;

// Spoils the first call of a kernel only, so that the check which follows it is sound.
Seams Once(const KernelSeam& faulty) {
  return {.kernel = [faulty, done = false](const Kernel& kernel, std::span<Product> products,
                                           Team& team) mutable {
    std::exchange(done, true) ? kernel.multiply(products, team) : faulty(kernel, products, team);
  }};
}

TEST_P(Faults, AWrongDigitInADeterministicSignatureEndsAsInternal) {
  const PrivateKey key = KeyFromSeed(Info(unit().curve), 1);
  for (const Subject& subject : SecretSubjects(unit())) {
    if (subject.operation != Operation::kSign) continue;
    SCOPED_TRACE(subject.Name());
    const PublicKey public_key = *subject.engine.DerivePublicKey(key);
    const PublicKey tabulated = subject.engine.Tabulate(public_key);
    std::vector<SignOp> ops(3, SignRequest(key, "m", true));
    ops[0].check_against = &public_key;
    ops[1].check_against = &tabulated;
    RunOn(subject, ops);
    for (const SignOp& op : ops) ASSERT_TRUE(op.status.ok());

    const ScopedSeams seams(Once(WithWrongDigit));
    RunOn(subject, ops);
    for (const SignOp& op : ops) {
      // Unless it is checked, the fault gets through: so it is the check that catches it.
      const bool checked = op.check_against != nullptr || subject.threads > 1;
      EXPECT_EQ(op.status.code, checked ? Status::Code::kInternal : Status::Code::kOk);
      EXPECT_EQ(op.signature.size() == 0, checked);
    }
  }
}

// The signing's own copy of the digest is out of reach, so the message is changed instead. Either
// way the two no longer match.
TEST_P(Faults, TheCheckOfASignatureTakesTheDigestAgain) {
  const PrivateKey key = KeyFromSeed(Info(unit().curve), 1);
  for (const Subject& subject : SecretSubjects(unit())) {
    if (subject.operation != Operation::kSign) continue;
    const PublicKey public_key = *subject.engine.DerivePublicKey(key);
    std::string message = "m";
    std::vector ops = {SignRequest(key, message, true)};
    ops[0].check_against = &public_key;
    // Ed25519 reads the message again to sign it, so there the signature is for "n", and right.
    const bool reread = subject.curve.form == CurveForm::kEdwards;
    const ScopedSeams seams(Once([&](const Kernel& kernel, auto products, Team& team) {
      message[0] = 'n';
      kernel.multiply(products, team);
    }));
    RunOn(subject, ops);
    EXPECT_EQ(ops[0].status.ok(), reread) << subject.Name();
  }
}

// Runs ECDH with each lane's product spoiled in turn.
void ExpectOnlyTheSpoiledLaneFails(const Unit& unit, void (*spoil)(Product&)) {
  const PrivateKey key = KeyFromSeed(Info(unit.curve), 1);
  for (const Subject& subject : SecretSubjects(unit)) {
    if (subject.operation != Operation::kEcdh) continue;
    const PublicKey peer = *subject.engine.DerivePublicKey(KeyFromSeed(subject.curve, 2));
    std::vector<EcdhOp> ops(subject.method.lanes + 1);
    for (EcdhOp& op : ops) {
      op.key = &key;
      op.peer = &peer;
    }
    RunOn(subject, ops);
    const SecretBytes right = std::move(ops[0].shared_secret);

    for (size_t bad = 0; bad < ops.size(); ++bad) {
      const ScopedSeams seams(Once([&](const Kernel& kernel, auto products, Team& team) {
        spoil(products[bad]);
        kernel.multiply(products, team);
      }));
      RunOn(subject, ops);
      for (size_t i = 0; i < ops.size(); ++i) {
        SCOPED_TRACE(testing::Message() << subject.Name() << ", item " << i << " beside " << bad);
        EXPECT_EQ(ops[i].status.code, i == bad ? Status::Code::kInternal : Status::Code::kOk);
        EXPECT_TRUE(std::ranges::equal(ops[i].shared_secret.Reveal(),
                                       i == bad ? ByteView() : right.Reveal()));
      }
    }
  }
}

TEST_P(Faults, AResultAtInfinityIsWithheldAndSparesTheSharedInversion) {
  ExpectOnlyTheSpoiledLaneFails(unit(), [](Product& product) { product.k = {}; });
}

TEST_P(Faults, AResultOffTheCurveIsWithheld) {
  // On X25519 every x is on the curve or on its twist, and there is no y.
  if (Info(unit().curve).form != CurveForm::kWeierstrass) return;
  ExpectOnlyTheSpoiledLaneFails(unit(), [](Product& product) { product.y[1] ^= 0x20; });
}

ECSM_ON_UNITS(Faults, FastUnits());

}  // namespace
}  // namespace ecsm::test
