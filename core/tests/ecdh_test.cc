#include "every_backend.h"

namespace ecsm::test {
namespace {

struct Agreement {
  PrivateKey key;
  PublicKey peer;
  bool cofactor;
  Bytes secret;
};

std::vector<EcdhOp> OpsFor(const std::vector<Agreement>& cases) {
  std::vector<EcdhOp> ops(cases.size());
  for (size_t i = 0; i < cases.size(); ++i) {
    ops[i].key = &cases[i].key;
    ops[i].peer = &cases[i].peer;
    ops[i].cofactor = cases[i].cofactor;
  }
  return ops;
}

TEST_P(EveryCurve, AgreesWithOpenSslOnEdgeScalarsAndPoints) {
  std::vector<Bytes> peers = {oracle_.Multiply(RandomScalar()), oracle_.Multiply(1)};
  while (peers.size() < 5) {
    const auto point = oracle_.Lift(
        RandomRuns(8 * static_cast<int>(info_.field_bytes)) % oracle_.field_size(), true);
    if (point && oracle_.InSubgroup(*point)) peers.push_back(*point);
  }
  std::vector<Agreement> cases;
  const auto add = [&](const Big& k, const Bytes& peer, bool cofactor) {
    const Bytes product = oracle_.Multiply(0, cofactor ? k * oracle_.cofactor() % order_ : k, peer);
    cases.push_back(
        {Private(k), Public(peer), cofactor, oracle_.X(product).ToBytes(info_.field_bytes)});
  };
  for (const Big& k : EdgeScalars()) add(k, peers[cases.size() % peers.size()], false);
  add(RandomScalar(), peers[0], true);
  add(order_ - 1, peers[0], true);

  // A secret that starts with zero bytes, by working back from it.
  for (Big x = 1;; x = x + 1) {
    const auto point = oracle_.Lift(x, false);
    if (!point || !oracle_.InSubgroup(*point)) continue;
    const Big k = RandomScalar();
    add(k, oracle_.Multiply(0, InverseModulo(k, order_), *point), false);
    ASSERT_EQ(Big(cases.back().secret), x);
    break;
  }

  std::vector<EcdhOp> ops = OpsFor(cases);
  RunEveryWay(ops, [&] {
    for (size_t i = 0; i < cases.size(); ++i) {
      ASSERT_TRUE(ops[i].status.ok()) << "case " << i << ": " << ops[i].status.cause;
      ASSERT_EQ(Copy(ops[i].shared_secret.Reveal()), cases[i].secret) << "case " << i;
    }
  });
}

TEST(Ecdh, AKeyOnAnotherCurveFailsAlone) {
  const Engine engine;
  GenerateKeyOp p256;
  GenerateKeyOp p384;
  engine.Run(Curve::kP256, p256);
  engine.Run(Curve::kP384, p384);
  std::vector<EcdhOp> ops(Engine::kFullBatch + 3);
  std::vector<EcdhOp*> pointers;
  for (EcdhOp& op : ops) {
    op.key = &*p256.private_key;
    op.peer = &*(pointers.size() == 1 ? p384 : p256).public_key;
    pointers.push_back(&op);
  }
  Team alone;
  engine.Run<EcdhOp>(Curve::kP256, Strategy::kSequential, alone, pointers);
  EXPECT_EQ(ops[1].status.code, Status::Code::kInvalidArgument);
  ASSERT_EQ(ops[0].shared_secret.Reveal().size(), 32);
  for (size_t i = 2; i < ops.size(); ++i) {
    EXPECT_EQ(Copy(ops[i].shared_secret.Reveal()), Copy(ops[0].shared_secret.Reveal())) << i;
  }
}

}  // namespace
}  // namespace ecsm::test
