#include <set>

#include "ecsm/ed25519_parts.h"
#include "edwards_oracle.h"
#include "every_backend.h"

namespace ecsm::test {
namespace {

Big Challenge(const Bytes& r, const Bytes& key, const Bytes& message) {
  return FromLittleEndian(OracleDigest(Hash::kSha512, Join({r, key, message}))) % Order25519();
}

template <typename Op>
Op OpOn(ByteView message) {
  Op op;
  op.data = {message, false, Hash::kSha512};
  op.format = SignatureFormat::kRaw;
  return op;
}

class Ed25519 : public testing::Test, protected EveryWay {
 protected:
  Ed25519() : EveryWay(Curve::kEd25519) {}

  Big RandomScalar() { return Big(RandomBytes(40)) % Order25519(); }

  // At random places. Some parts are empty.
  std::vector<ByteView> Cut(ByteView message) {
    std::vector<ByteView> parts;
    while (!message.empty()) {
      parts.push_back(message.first(random_() % (message.size() + 1)));
      message = message.subspan(parts.back().size());
    }
    return parts;
  }

  Result<Ed25519Signer::Signature> SignInParts(const Engine& engine, const PrivateKey& key,
                                               ByteView first, ByteView second) {
    Ed25519Signer signer = *Ed25519Signer::Start(engine, key);
    for (const ByteView part : Cut(first)) signer.FirstPass(part);
    for (const ByteView part : Cut(second)) signer.SecondPass(part);
    return signer.Finish();
  }

  void Expect(bool valid, const Bytes& key, const Bytes& message, const Bytes& signature) {
    ASSERT_EQ(OracleEd25519Verify(key, message, signature), valid) << "case " << cases_.size();
    cases_.push_back({Public(key), message, signature, valid});
  }

  // Checks each verdict given to Expect by every method, and with tables.
  void VerifyEveryWay() {
    std::vector<VerifyOp> ops;
    for (const Case& each : cases_) {
      ops.push_back(OpOn<VerifyOp>(each.message));
      ops.back().key = &each.key;
      ops.back().signature = each.signature;
    }
    const auto check = [&] {
      for (size_t i = 0; i < ops.size(); ++i) {
        ASSERT_TRUE(ops[i].status.ok());
        ASSERT_EQ(ops[i].valid, cases_[i].valid) << "case " << i << ": " << ops[i].reason;
        ASSERT_EQ(ops[i].reason.empty(), cases_[i].valid);
      }
    };
    RunEveryWay(ops, check);
    OnEveryBackend([&](const Engine& engine) {
      for (size_t i = 0; i < ops.size(); ++i) {
        Ed25519Verifier verifier = *Ed25519Verifier::Start(engine, cases_[i].key, ops[i].signature);
        for (const ByteView part : Cut(cases_[i].message)) verifier.Add(part);
        ASSERT_EQ(verifier.Finish().valid, cases_[i].valid) << "case " << i << " in parts";
        ASSERT_EQ(verifier.Finish().reason, ops[i].reason);
      }
      std::vector<VerifyOp*> batch;
      for (size_t i = 0; i < ops.size(); ++i) {
        cases_[i].key = engine.Tabulate(cases_[i].key);
        ASSERT_GT(cases_[i].key.table_bytes(), 0);
        batch.push_back(&ops[i]);
      }
      for (const Method& method : engine.Methods(info_.id, Operation::kVerify)) {
        if (!ReadsKeyTables(method.strategy)) continue;
        Team alone;
        engine.Run<VerifyOp>(info_.id, method.strategy, alone, batch);
        check();
      }
    });
  }

 private:
  struct Case {
    PublicKey key;
    Bytes message, signature;
    bool valid;
  };
  std::vector<Case> cases_;
};

TEST_F(Ed25519, MakesTheSignaturesOfOpenSsl) {
  constexpr size_t kCount = Engine::kFullBatch + 3;
  std::vector<PrivateKey> keys;
  std::vector<PublicKey> halves;
  std::vector<Bytes> messages;
  for (size_t i = 0; i < kCount; ++i) {
    const Bytes seed = i < 2 ? Bytes(32, i * 0xff) : RandomBytes(32);
    keys.push_back(*PrivateKey::Parse(info_.id, seed));
    halves.push_back(Public(OraclePublicKey(info_.id, seed)));
    messages.push_back(RandomBytes(3 * i));
  }
  std::vector<SignOp> ops;
  for (size_t i = 0; i < kCount; ++i) {
    ops.push_back(OpOn<SignOp>(messages[i]));
    ops[i].key = &keys[i];
    ops[i].check_against = i % 7 == 0 ? &halves[i] : nullptr;
  }
  RunEveryWay(ops, [&] {
    for (size_t i = 0; i < kCount; ++i) {
      ASSERT_TRUE(ops[i].status.ok()) << ops[i].status.cause;
      ASSERT_EQ(Copy(ops[i].signature.view()), OracleEd25519Sign(keys[i].Reveal(), messages[i]))
          << "case " << i;
    }
  });
}

TEST_F(Ed25519, MakesTheSignaturesOfOpenSslInParts) {
  OnEveryBackend([&](const Engine& engine) {
    for (size_t size = 0; size < 300; ++size) {
      const PrivateKey key = *PrivateKey::Parse(info_.id, RandomBytes(32));
      const Bytes message = RandomBytes(size);
      const auto signature = SignInParts(engine, key, message, message);
      ASSERT_TRUE(signature) << signature.error().cause;
      ASSERT_EQ(Copy(*signature), OracleEd25519Sign(key.Reveal(), message)) << size << " bytes";
    }
  });
}

TEST_F(Ed25519, SignsNothingIfThePassesDiffer) {
  const Engine engine;
  const PrivateKey key = *PrivateKey::Parse(info_.id, RandomBytes(32));
  const Bytes message = RandomBytes(260);
  for (size_t i = 0; i < message.size(); ++i) {
    Bytes changed = message;
    changed[i] ^= 1 << i % 8;
    const ByteView shorter = ByteView(message).first(i);
    EXPECT_EQ(SignInParts(engine, key, message, changed).error().field, "second_pass");
    EXPECT_EQ(SignInParts(engine, key, message, shorter).error().field, "second_pass");
    EXPECT_EQ(SignInParts(engine, key, shorter, message).error().field, "second_pass");
  }
}

TEST_F(Ed25519, SignsNothingInPartsOutOfOrderOrWithTheWrongKey) {
  const Engine engine;
  const PrivateKey key = *PrivateKey::Parse(info_.id, RandomBytes(32));
  const ByteView part = AsBytes("part");

  // Taken as a part of the second pass, this would fit the nonce without being signed.
  Ed25519Signer late = *Ed25519Signer::Start(engine, key);
  late.FirstPass(part);
  late.SecondPass({});
  late.FirstPass(part);
  EXPECT_EQ(late.Finish().error().field, "first_pass");

  Ed25519Signer twice = *Ed25519Signer::Start(engine, key);
  EXPECT_TRUE(twice.Finish());
  twice.SecondPass(part);
  EXPECT_FALSE(twice.Finish());

  const PublicKey stranger = Public(OraclePublicKey(info_.id, RandomBytes(32)));
  EXPECT_EQ(Ed25519Signer::Start(engine, key, &stranger)->Finish().error().code,
            Status::Code::kInternal);
  const PrivateKey other = *PrivateKey::Parse(Curve::kX25519, RandomBytes(32));
  EXPECT_EQ(Ed25519Signer::Start(engine, other).error().field, "curve");
}

TEST_F(Ed25519, SignsAndVerifiesWithAPairAsGenerated) {
  const Engine engine;
  GenerateKeyOp pair;
  engine.Run(info_.id, pair);
  const Bytes message = RandomBytes(5);
  auto op = OpOn<SignOp>(message);
  op.key = &pair.private_key.value();
  op.check_against = &pair.public_key.value();
  engine.Run(info_.id, op);
  EXPECT_EQ(Copy(op.signature.view()), OracleEd25519Sign(op.key->Reveal(), message));
}

TEST_F(Ed25519, WithholdsOnlyTheSignatureThatFailsItsCheck) {
  const PrivateKey key = *PrivateKey::Parse(info_.id, RandomBytes(32));
  const PublicKey own = Public(OraclePublicKey(info_.id, key.Reveal()));
  const PublicKey stranger = Public(OraclePublicKey(info_.id, RandomBytes(32)));
  std::vector ops(2, OpOn<SignOp>({}));
  ops[0].key = ops[1].key = &key;
  ops[0].check_against = &stranger;
  ops[1].check_against = &own;
  RunEveryWay(ops, [&] {
    EXPECT_EQ(ops[0].status.code, Status::Code::kInternal);
    EXPECT_EQ(ops[0].signature.size(), 0);
    EXPECT_EQ(Copy(ops[1].signature.view()), OracleEd25519Sign(key.Reveal(), {}));
  });
}

TEST_F(Ed25519, RefusesADigestAHashAndDerOneByOne) {
  const PrivateKey key = *PrivateKey::Parse(info_.id, RandomBytes(32));
  const PublicKey half = Public(OraclePublicKey(info_.id, key.Reveal()));
  const Bytes message = RandomBytes(64);
  const Bytes signature = OracleEd25519Sign(key.Reveal(), message);
  const auto run = [&]<typename Op>(const Op& good, const auto& succeeded) {
    std::vector ops(4, good);
    ops[0].data.is_digest = true;
    ops[1].data.hash = Hash::kSha256;
    ops[2].format = SignatureFormat::kDer;
    RunEveryWay(ops, [&] {
      EXPECT_EQ(ops[0].status.field, "digest");
      EXPECT_EQ(ops[1].status.field, "hash");
      EXPECT_EQ(ops[2].status.field, "format");
      for (size_t i = 0; i < ops.size(); ++i) EXPECT_EQ(succeeded(ops[i]), i == 3);
    });
  };
  auto sign = OpOn<SignOp>(message);
  sign.key = &key;
  run(sign, [&](const SignOp& op) { return Copy(op.signature.view()) == signature; });
  auto verify = OpOn<VerifyOp>(message);
  verify.key = &half;
  verify.signature = signature;
  run(verify, [](const VerifyOp& op) { return op.valid; });
}

TEST_F(Ed25519, RefusesAlteredSignatures) {
  const Bytes seed = RandomBytes(32);
  const Bytes key = OraclePublicKey(info_.id, seed);
  const Bytes message = RandomBytes(100);
  const Bytes signature = OracleEd25519Sign(seed, message);
  Expect(true, key, message, signature);
  Expect(false, key, {}, signature);
  Expect(false, key, message, {});
  Expect(false, key, message, {signature.begin(), signature.end() - 1});
  Expect(false, key, message, Join({signature, {0}}));
  for (const int bit : {0, 254, 255, 256, 508, 511}) {
    Bytes altered = signature;
    altered[bit / 8] ^= 1 << bit % 8;
    Expect(false, key, message, altered);
  }
  const Bytes r(signature.begin(), signature.begin() + 32);
  const Big s = FromLittleEndian(ByteView(signature).last(32));
  for (const Big& other : {s + Order25519(), Big(0), Order25519() - 1, Order25519()}) {
    Expect(false, key, message, Join({r, ToLittleEndian(other)}));
  }
  VerifyEveryWay();
}

// With the key a G + T and R = r G + U, the usual S satisfies the equation exactly when U = -h T.
// A verifier that multiplied by the cofactor would accept every case.
TEST_F(Ed25519, EveryMethodJudgesPartsOfSmallOrderAlike) {
  const EdwardsPoint eighth = EdwardsPoint::OfOrder8();
  const Big a = RandomScalar();
  const EdwardsPoint pure_key = a * EdwardsPoint::Generator();
  for (const Big& r : {RandomScalar(), Big(0)}) {
    const EdwardsPoint pure_r = r * EdwardsPoint::Generator();
    for (const int t : {0, 1, 2, 4, 7}) {
      const Bytes key = (pure_key + t * eighth).Encode();
      for (const int u : {0, 1, 4}) {
        const Bytes point = (pure_r + u * eighth).Encode();
        std::set<int> seen;  // Each verdict, with an even and an odd h.
        for (int attempt = 0; attempt < 64; ++attempt) {
          const Bytes message = RandomBytes(4);
          const Big h = Challenge(point, key, message);
          const bool valid = (h * t + u) % 8 == 0;
          if (!seen.insert((valid ? 2 : 0) + (h % 2 == 0 ? 1 : 0)).second) continue;
          Expect(valid, key, message, Join({point, ToLittleEndian((r + h * a) % Order25519())}));
        }
      }
    }
  }
  VerifyEveryWay();
}

TEST_F(Ed25519, AcceptsOnlyTheCanonicalSpellingOfR) {
  const Big a = RandomScalar();
  const Bytes key = (a * EdwardsPoint::Generator()).Encode();
  // The neutral point, with y + p or with the sign of its x = 0 set.
  for (const Big& y : {Big(1), Prime25519() + 1}) {
    for (const Big& sign : {Big(0), Big(1) << 255}) {
      const Bytes r = ToLittleEndian(y + sign);
      Expect(y + sign == 1, key, {},
             Join({r, ToLittleEndian(Challenge(r, key, {}) * a % Order25519())}));
    }
  }
  VerifyEveryWay();
}

TEST_F(Ed25519, AcceptsExactlyTheCanonicalKeysOfLargeOrder) {
  const Big& p = Prime25519();
  const auto expect = [&](const Big& y, bool odd_x, std::string_view cause) {
    OnEveryBackend([&](const Engine& engine) {
      const Bytes point = ToLittleEndian(y + (Big(odd_x ? 1 : 0) << 255));
      EXPECT_EQ(engine.ParsePublicKey(info_.id, point).error().cause, cause);
    });
  };
  const EdwardsPoint eighth = EdwardsPoint::OfOrder8();
  for (const bool odd_x : {false, true}) {
    for (int i = 0; i < 8; ++i) expect((i * eighth).y, odd_x, "has small order");
    for (int i = 0; i < 19; ++i) expect(p + i, odd_x, "has a coordinate outside the field");
    for (int i = 2; i < 20; ++i) {
      for (const Big& y : {Big(i), p - i, RandomRuns(255) % (p - 3) + 2}) {
        expect(y, odd_x, EdwardsPoint::Lift(y, odd_x) ? "" : "is not on the curve");
      }
    }
  }
}

}  // namespace
}  // namespace ecsm::test
