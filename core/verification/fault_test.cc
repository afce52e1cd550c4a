// Faults planted in the kernels: a wrong answer must be withheld, and must spoil no other.
#include <gtest/gtest.h>

#include "harness/planted.h"
#include "harness/requests.h"
#include "harness/unit_test.h"

namespace ecsm::test {
namespace {

using Faults = UnitTest;

// Spoils only the first call of the subject's own kernel, so that the check around it is sound.
Seams Once(const Subject& subject, const KernelSeam& faulty) {
  return {.kernel = [&subject, faulty, done = false](
                        const Kernel& kernel, std::span<Product> products, Team& team) mutable {
    const bool spoil =
        kernel.method.strategy == subject.method.strategy && !std::exchange(done, true);
    spoil ? faulty(kernel, products, team) : kernel.multiply(products, team);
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

    const ScopedSeams seams(Once(subject, WithWrongDigit));
    RunOn(subject, ops);
    for (const SignOp& op : ops) {
      // Unless it is checked, the fault gets through: so it is the check that catches it.
      const bool checked = op.check_against != nullptr || subject.threads > 1;
      EXPECT_EQ(op.status.code, checked ? Status::Code::kInternal : Status::Code::kOk);
      EXPECT_EQ(op.signature.size() == 0, checked);
    }
  }
}

// Signs "m" with a check, and calls change(key, message) once the nonce is drawn.
void ExpectWithheld(const Unit& unit, void (*change)(PrivateKey&, std::string&)) {
  for (const Subject& subject : SecretSubjects(unit)) {
    if (subject.operation != Operation::kSign) continue;
    PrivateKey key = KeyFromSeed(subject.curve, 1);
    const PublicKey public_key = *subject.engine.DerivePublicKey(key);
    std::string message = "m";
    std::vector ops = {SignRequest(key, message, true)};
    if (subject.threads == 1) ops[0].check_against = &public_key;
    const ScopedSeams seams(Once(subject, [&](const Kernel& kernel, auto products, Team& team) {
      change(key, message);
      kernel.multiply(products, team);
    }));
    RunOn(subject, ops);
    EXPECT_EQ(ops[0].status.code, Status::Code::kInternal) << subject.Name();
  }
}

TEST_P(Faults, AMessageThatChangesAfterTheNonceIsNotSigned) {
  ExpectWithheld(unit(), [](PrivateKey& /*key*/, std::string& message) { message[0] = 'n'; });
}

TEST_P(Faults, AKeyThatChangesAfterTheNonceSignsNothing) {
  ExpectWithheld(unit(), [](PrivateKey& key, std::string& /*message*/) {
    key = KeyFromSeed(Info(key.curve()), 2);
  });
}

// The signature itself is left valid, so only the nonce's second derivation can tell.
TEST_P(Faults, AnEcdsaNonceThatIsNotTheDerivedOneSignsNothing) {
  if (Info(unit().curve).form != CurveForm::kWeierstrass) return;
  const PrivateKey key = KeyFromSeed(Info(unit().curve), 1);
  for (const Subject& subject : SecretSubjects(unit())) {
    if (subject.operation != Operation::kSign) continue;
    const PublicKey public_key = *subject.engine.DerivePublicKey(key);
    std::vector ops(2, SignRequest(key, "m", true));
    for (SignOp& op : ops) op.check_against = &public_key;
    const ScopedSeams seams(Once(subject, [](const Kernel& kernel, auto products, Team& team) {
      kernel.multiply(products, team);
      products[0].k[0] ^= 1;
    }));
    RunOn(subject, ops);
    EXPECT_EQ(ops[0].status.code, Status::Code::kInternal) << subject.Name();
    EXPECT_TRUE(ops[1].status.ok()) << subject.Name();
  }
}

TEST_P(Faults, AWrongDigitOrAChangedKeySignsNothingInParts) {
  if (Info(unit().curve).form != CurveForm::kEdwards) return;
  for (const Subject& subject : SecretSubjects(unit())) {
    if (subject.method.strategy != Strategy::kSequential) continue;
    PrivateKey key = KeyFromSeed(subject.curve, 1);
    const auto start = [&] { return *Ed25519Signer::Start(subject.engine, key); };
    ASSERT_TRUE(start().Finish());

    Ed25519Signer wrong_digit = start();
    const ScopedSeams seams(Once(subject, WithWrongDigit));
    EXPECT_EQ(wrong_digit.Finish().error().code, Status::Code::kInternal);

    Ed25519Signer changed_key = start();
    changed_key.SecondPass({});
    key = KeyFromSeed(subject.curve, 2);
    EXPECT_EQ(changed_key.Finish().error().code, Status::Code::kInternal);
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
      const ScopedSeams seams(Once(subject, [&](const Kernel& kernel, auto products, Team& team) {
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
