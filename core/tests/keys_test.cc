#include <set>

#include "every_backend.h"
#include "kernels/kernel_set.h"

namespace ecsm::test {
namespace {

TEST_P(EveryCurve, IsDescribedAsOpenSslKnowsIt) {
  EXPECT_EQ(info_.order_bits, BN_num_bits(order_.get()));
  EXPECT_EQ(Big(info_.cofactor), oracle_.cofactor());
  EXPECT_EQ(info_.field_bytes, BN_num_bytes((oracle_.field_size() - 1).get()));
}

TEST_P(EveryCurve, GeneratesDistinctMatchingPairs) {
  std::vector<GenerateKeyOp> ops(9);
  std::set<Big> seen;
  RunEveryWay(ops, [&] {
    for (const GenerateKeyOp& op : ops) {
      ASSERT_TRUE(op.status.ok()) << op.status.cause;
      const Big k(op.private_key->Reveal());
      EXPECT_TRUE(seen.insert(k).second);
      ASSERT_EQ(Copy(op.public_key->point()), oracle_.Multiply(k));
    }
  });
}

TEST_P(EveryCurve, DerivesThePublicKeysOfEdgeScalars) {
  for (const Big& k : EdgeScalars()) {
    const Bytes expected = oracle_.Multiply(k);
    OnEveryBackend([&](const Engine& engine) {
      const Result<PublicKey> key = engine.DerivePublicKey(Private(k));
      ASSERT_TRUE(key);
      EXPECT_EQ(Copy(key->point()), expected);
    });
  }
}

TEST_P(EveryCurve, RefusesScalarsOutOfRange) {
  const size_t width = info_.order_bytes;
  for (const Bytes& scalar :
       {Bytes(width, 0), order_.ToBytes(width), (order_ + 1).ToBytes(width), Bytes(width, 0xff),
        Bytes(width - 1, 1), Big(1).ToBytes(width + 1), Bytes()}) {
    EXPECT_EQ(PrivateKey::Parse(info_.id, scalar).error().field, "scalar");
  }
}

TEST_P(EveryCurve, AcceptsExactlyThePointsOfTheSubgroup) {
  for (int i = 0; i < 24; ++i) {
    const Big x =
        i < 4 ? Big(i) : RandomRuns(8 * static_cast<int>(info_.field_bytes)) % oracle_.field_size();
    Bytes compressed = x.ToBytes(1 + info_.field_bytes);
    compressed[0] = 2 + i % 2;
    const auto point = oracle_.Lift(x, i % 2 == 1);
    const bool good = point && oracle_.InSubgroup(*point);
    OnEveryBackend([&](const Engine& engine) {
      const Result<PublicKey> key = engine.ParsePublicKey(info_.id, compressed);
      ASSERT_EQ(static_cast<bool>(key), good) << key.error().cause;
      if (!point) return;
      ASSERT_EQ(static_cast<bool>(engine.ParsePublicKey(info_.id, *point)), good);
      if (!good) return;
      EXPECT_EQ(Copy(key->point()), *point);
    });
  }
}

TEST_P(EveryCurve, SaysWhatIsWrongWithAPoint) {
  const Bytes good = oracle_.Multiply(RandomScalar());
  const auto changed = [&](size_t index, uint8_t bits) {
    Bytes point = good;
    point[index] ^= bits;
    return point;
  };
  Bytes too_large = good;
  std::ranges::copy(oracle_.field_size().ToBytes(info_.field_bytes), too_large.begin() + 1);
  OnEveryBackend([&](const Engine& engine) {
    const auto cause = [&](const Bytes& point) {
      return engine.ParsePublicKey(info_.id, point).error().cause;
    };
    EXPECT_EQ(cause({}), "is empty");
    EXPECT_EQ(cause({0}), "is the point at infinity");
    EXPECT_EQ(cause({good.begin(), good.end() - 1}), "has the wrong length for the curve");
    EXPECT_EQ(cause(changed(0, 2)), "must start with 02, 03 or 04, as a SEC 1 point does");
    EXPECT_EQ(cause(changed(good.size() - 1, 1)), "is not on the curve");
    EXPECT_EQ(cause(too_large), "has a coordinate outside the field");
  });
}

TEST_P(EveryCurve, IsRefusedByABuildWithoutIt) {
  const Engine lacking(Backend::kPortable,
                       std::make_shared<const KernelSet>(std::span<const Unit* const>()));
  const PrivateKey key = Private(RandomScalar());
  const PublicKey public_key = *Engine().DerivePublicKey(key);
  GenerateKeyOp op;
  lacking.Run(info_.id, op);
  for (const Status& status : {op.status, lacking.DerivePublicKey(key).error(),
                               lacking.ParsePublicKey(info_.id, public_key.point()).error()}) {
    EXPECT_EQ(status.cause, "is not in this build");
  }
  EXPECT_EQ(lacking.Tabulate(public_key).table_bytes(), 0);
}

}  // namespace
}  // namespace ecsm::test
