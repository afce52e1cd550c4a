#include "edwards_oracle.h"
#include "every_backend.h"

namespace ecsm::test {
namespace {

class X25519 : public testing::Test, protected EveryWay {
 protected:
  X25519() : EveryWay(Curve::kX25519) {}
};

// About half of these peers are on the twist, and most of the rest have a part of small order.
TEST_F(X25519, AgreesWithOpenSslOnAnyStrings) {
  const Big& p = Prime25519();
  const Big top = Big(1) << 255;
  std::vector<Big> us = {2, 9, p - 2, p + 2, p + 9, top - 1, top + 9, top + top - 1};
  while (us.size() < Engine::kFullBatch + 3) {
    const Big u = RandomRuns(256);
    if (!OracleX25519(RandomBytes(32), ToLittleEndian(u)).empty()) us.push_back(u);
  }
  // The last is one less than five times the order, so its ladder ends beside the neutral point.
  const Big edges[] = {0, 8, top - 8, top + top - 1, Order25519() * 5 - 1};
  std::vector<PrivateKey> keys;
  std::vector<PublicKey> peers;
  for (size_t i = 0; i < us.size(); ++i) {
    const Big k = i < 30 ? edges[i % 5] : i % 2 == 0 ? RandomRuns(256) : Big(RandomBytes(32));
    keys.push_back(*PrivateKey::Parse(info_.id, ToLittleEndian(k)));
    peers.push_back(Public(ToLittleEndian(us[i])));
  }
  std::vector<EcdhOp> ops(us.size());
  for (size_t i = 0; i < ops.size(); ++i) {
    ops[i].key = &keys[i];
    ops[i].peer = &peers[i];
    ops[i].cofactor = i % 3 == 0;
  }
  RunEveryWay(ops, [&] {
    for (size_t i = 0; i < ops.size(); ++i) {
      ASSERT_TRUE(ops[i].status.ok()) << "case " << i << ": " << ops[i].status.cause;
      ASSERT_EQ(Copy(ops[i].shared_secret.Reveal()),
                OracleX25519(keys[i].Reveal(), peers[i].point()))
          << "case " << i;
    }
  });
}

// RFC 7748, section 5.2.
TEST_F(X25519, ReachesTheIteratedValueOfItsRfc) {
  OnEveryBackend([&](const Engine& engine) {
    if (Includes(engine.backend(), Backend::kAvx2)) return;
    Bytes k = ToLittleEndian(9);
    Bytes u = k;
    for (int i = 0; i < 1000; ++i) {
      const PrivateKey key = *PrivateKey::Parse(info_.id, k);
      const PublicKey peer = Public(u);
      EcdhOp op;
      op.key = &key;
      op.peer = &peer;
      engine.Run(info_.id, op);
      u = std::exchange(k, Copy(op.shared_secret.Reveal()));
    }
    EXPECT_EQ(k, FromHex("684cf59ba83309552800ef566f2f4d3c1c3887c49360e3875f2eb94d99532c51"));
  });
}

TEST_F(X25519, RefusesEverySpellingOfAPeerThatGivesZero) {
  const Big& p = Prime25519();
  std::vector<Big> us = {p - 1, p, p + 1};  // -1 has order 4 on the twist.
  const EdwardsPoint eighth = EdwardsPoint::OfOrder8();
  for (int i = 1; i <= 4; ++i) us.push_back((i * eighth).MontgomeryU());
  for (const Big& u : us) {
    for (const Bytes& point : {ToLittleEndian(u), ToLittleEndian(u + (Big(1) << 255))}) {
      ASSERT_TRUE(OracleX25519(RandomBytes(32), point).empty());
      OnEveryBackend([&](const Engine& engine) {
        EXPECT_EQ(engine.ParsePublicKey(info_.id, point).error().cause,
                  "has small order, so the shared secret would be zero");
      });
    }
  }
}

}  // namespace
}  // namespace ecsm::test
