#include <set>

#include "edwards_oracle.h"
#include "every_backend.h"

namespace ecsm::test {
namespace {

class Both25519 : public testing::TestWithParam<Curve>, protected EveryWay {
 protected:
  Both25519() : EveryWay(GetParam()) {}
};

TEST_P(Both25519, GeneratesDistinctMatchingPairs) {
  std::vector<GenerateKeyOp> ops(Engine::kFullBatch + 3);
  std::set<Bytes> seen;
  RunEveryWay(ops, [&] {
    for (const GenerateKeyOp& op : ops) {
      ASSERT_TRUE(op.status.ok()) << op.status.cause;
      const Bytes secret = Copy(op.private_key.value().Reveal());
      EXPECT_TRUE(seen.insert(secret).second);
      ASSERT_EQ(Copy(op.public_key.value().point()), OraclePublicKey(info_.id, secret));
    }
  });
}

TEST_P(Both25519, KeepsAnyPrivateKeyAsGivenAndDerivesItsPublicKey) {
  for (const Big& k : {Big(0), (Big(1) << 256) - 1, Order25519() * 5 - 1, RandomRuns(256)}) {
    const Bytes secret = ToLittleEndian(k);
    const PrivateKey key = *PrivateKey::Parse(info_.id, secret);
    EXPECT_EQ(Copy(key.Reveal()), secret);
    OnEveryBackend([&](const Engine& engine) {
      EXPECT_EQ(Copy(engine.DerivePublicKey(key)->point()), OraclePublicKey(info_.id, secret));
    });
  }
}

TEST_P(Both25519, RefusesKeysOfOtherLengths) {
  for (const size_t size : {0, 31, 33, 64, 65, 200}) {
    EXPECT_EQ(PrivateKey::Parse(info_.id, Bytes(size, 9)).error().field, "scalar");
    EXPECT_EQ(Engine().ParsePublicKey(info_.id, Bytes(size, 9)).error().field, "point");
  }
}

TEST_P(Both25519, SendsTheOtherCurvesOperationsThere) {
  const Engine engine;
  const bool signs = info_.id == Curve::kEd25519;
  const auto check = [&]<typename Op>(Op op) {
    EXPECT_TRUE(engine.Methods(info_.id, Op::kOperation).empty());
    engine.Run(info_.id, op);
    EXPECT_EQ(op.status.code, Status::Code::kInvalidArgument);
    EXPECT_NE(op.status.cause.find(signs ? "use X25519" : "use Ed25519"), std::string_view::npos);
  };
  if (signs) {
    check(EcdhOp());
  } else {
    check(SignOp());
    check(VerifyOp());
  }
}

INSTANTIATE_TEST_SUITE_P(Core, Both25519, testing::Values(Curve::kEd25519, Curve::kX25519),
                         [](const auto& test) { return std::string(Info(test.param).sec_name); });

}  // namespace
}  // namespace ecsm::test
