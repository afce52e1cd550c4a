#include <set>

#include "every_backend.h"

namespace ecsm::test {
namespace {

constexpr Hash kHashes[] = {Hash::kSha1, Hash::kSha224, Hash::kSha256, Hash::kSha384,
                            Hash::kSha512};

// RFC 6979, section 3.2, on OpenSSL's HMAC.
Big Rfc6979Nonce(const Oracle& oracle, size_t width, Hash hash, const Big& key,
                 const Bytes& digest) {
  const Bytes seed =
      Join({key.ToBytes(width), (oracle.DigestScalar(digest) % oracle.order()).ToBytes(width)});
  Bytes v(digest.size(), 1);
  Bytes k(digest.size(), 0);
  for (const uint8_t separator : {0, 1}) {
    k = OracleHmac(hash, k, Join({v, {separator}, seed}));
    v = OracleHmac(hash, k, v);
  }
  for (;;) {
    Bytes t;
    while (t.size() < width) t = Join({t, v = OracleHmac(hash, k, v)});
    Big nonce = oracle.DigestScalar(t);
    if (Big(0) < nonce && nonce < oracle.order()) return nonce;
    k = OracleHmac(hash, k, Join({v, {0}}));
    v = OracleHmac(hash, k, v);
  }
}

TEST_P(EveryCurve, MakesTheSignaturesOfRfc6979) {
  const Big d = RandomScalar();
  const PrivateKey key = Private(d);
  const PublicKey public_key = Public(oracle_.Multiply(d));
  constexpr size_t kCount = 10;
  std::vector<Bytes> messages(kCount);
  std::vector<Bytes> expected(kCount);
  std::vector<int> recovery_ids(kCount);
  std::vector<SignOp> ops(kCount);
  for (size_t i = 0; i < kCount; ++i) {
    SignOp& op = ops[i];
    messages[i] = RandomBytes(30 * i);
    op.key = &key;
    op.data = {messages[i], false, kHashes[i % 5]};
    op.deterministic = true;
    op.low_s = i % 3 == 0;
    op.format = i % 2 == 0 ? SignatureFormat::kDer : SignatureFormat::kRaw;
    op.check_against = i == 4 ? &public_key : nullptr;

    const Bytes digest = OracleDigest(op.data.hash, messages[i]);
    const Big k = Rfc6979Nonce(oracle_, info_.order_bytes, op.data.hash, d, digest);
    const Bytes point = oracle_.Multiply(k);
    const Big r = oracle_.X(point) % order_;
    Big s = InverseModulo(k, order_) * (oracle_.DigestScalar(digest) + r * d) % order_;
    recovery_ids[i] = oracle_.Compress(point)[0] % 2;
    for (Big x = r; x < oracle_.X(point); x = x + order_) recovery_ids[i] += 2;
    if (op.low_s && order_ - s < s) {
      s = order_ - s;
      recovery_ids[i] ^= 1;
    }
    expected[i] = i % 2 == 0 ? OracleDer(r, s)
                             : Join({r.ToBytes(info_.order_bytes), s.ToBytes(info_.order_bytes)});
  }
  RunEveryWay(ops, [&] {
    for (size_t i = 0; i < kCount; ++i) {
      ASSERT_TRUE(ops[i].status.ok()) << ops[i].status.cause;
      ASSERT_EQ(Copy(ops[i].signature.view()), expected[i]) << "case " << i;
      EXPECT_EQ(ops[i].recovery_id, recovery_ids[i]) << "case " << i;
    }
  });
}

TEST_P(EveryCurve, HedgedSignaturesVerifyAndNeverRepeatBesideABadDigest) {
  const Big d = RandomScalar();
  const PrivateKey key = Private(d);
  const Bytes public_key = oracle_.Multiply(d);
  const Bytes digests[] = {Bytes(64, 0), Bytes(63, 1), Bytes(64, 0xff), Bytes(64, 0xff)};
  std::vector<SignOp> ops(std::size(digests));
  for (size_t i = 0; i < ops.size(); ++i) {
    ops[i].key = &key;
    ops[i].data = {digests[i], true, Hash::kSha512};
  }
  std::set<Bytes> seen;
  RunEveryWay(ops, [&] {
    EXPECT_EQ(ops[1].status.field, "digest");
    for (const size_t i : {0, 2, 3}) {
      EXPECT_TRUE(oracle_.Verify(public_key, digests[i], ops[i].signature.view())) << "case " << i;
      EXPECT_TRUE(seen.insert(Copy(ops[i].signature.view())).second);
    }
  });
}

TEST_P(EveryCurve, WithholdsADeterministicSignatureThatFailsItsCheck) {
  const PrivateKey key = Private(RandomScalar());
  const PublicKey stranger = Public(oracle_.Multiply(RandomScalar()));
  std::vector<SignOp> ops(1);
  ops[0].key = &key;
  ops[0].deterministic = true;
  ops[0].check_against = &stranger;
  RunEveryWay(ops, [&] {
    EXPECT_EQ(ops[0].status.code, Status::Code::kInternal);
    EXPECT_EQ(ops[0].signature.size(), 0);
  });
}

TEST_P(EveryCurve, VerifiesAsOpenSslDoesAtTheEdges) {
  struct Case {
    PublicKey key;
    Bytes digest, der;
    bool valid;
  };
  std::vector<Case> cases;
  const auto add = [&](const Bytes& key, const Bytes& digest, const Bytes& der, bool valid) {
    ASSERT_EQ(oracle_.Verify(key, digest, der), valid) << "case " << cases.size();
    cases.push_back({Public(key), digest, der, valid});
  };
  // A signature with a chosen R and s, and the key that makes it valid: (s R - e G) / r.
  const auto add_for = [&](const Bytes& point, const Big& s, const Bytes& digest) {
    const Big r = oracle_.X(point) % order_;
    const Big w = InverseModulo(r, order_);
    const Bytes key = oracle_.Multiply((order_ - oracle_.DigestScalar(digest)) * w % order_,
                                       s * w % order_, point);
    add(key, digest, OracleDer(r, s), true);
  };
  const Big d = RandomScalar();
  const Bytes digest = RandomBytes(20);
  add(oracle_.Multiply(d), digest, oracle_.Sign(d, digest), true);
  add(oracle_.Multiply(d), RandomBytes(20), cases[0].der, false);

  const Bytes point = oracle_.Multiply(d);
  const Big r = oracle_.X(point) % order_;
  const Big e = oracle_.DigestScalar(digest);
  for (const Big& s : {Big(1), Big(0x80), order_ - 1}) add_for(point, s, digest);
  add_for(point, RandomScalar(), Bytes(20, 0));
  add_for(point, RandomScalar(), Bytes(64, 0xff));
  // u2 = r / s takes values that a window or a bucket finds hard.
  for (const Big& u2 : {Big(1), Big(3), Big(38), order_ - 1, order_ - 2, order_ - 34}) {
    add_for(point, r * InverseModulo(u2, order_) % order_, digest);
  }
  // An r with leading zeros, and an x above the order.
  for (Big x : {Big(1), order_ + 1}) {
    while (!oracle_.Lift(x, false) || !oracle_.InSubgroup(*oracle_.Lift(x, false))) x = x + 1;
    add_for(*oracle_.Lift(x, false), RandomScalar(), digest);
  }
  // u1 G and u2 Q are equal when the key is e / r, and opposite when it is -e / r.
  const Big equal_key = e * InverseModulo(r, order_) % order_;
  const Bytes der = OracleDer(r, (e + e) * InverseModulo(d, order_) % order_);
  add(oracle_.Multiply(equal_key), digest, der, true);
  add(oracle_.Multiply(order_ - equal_key), digest, der, false);
  // With Q = G and u1 = u2, the two sums meet in the same point at their first digits.
  for (Big k = 2; info_.order_bytes <= 64 && cases.size() < 20; k = k + 1) {
    const Big own_r = oracle_.X(oracle_.Multiply(k)) % order_;
    const Bytes own_digest = (own_r << static_cast<int>(512 - info_.order_bits)).ToBytes(64);
    add(oracle_.Multiply(1), own_digest,
        OracleDer(own_r, (own_r + own_r) * InverseModulo(k, order_) % order_), true);
  }
  // Half-length verification writes u2 as b / a, and multiplies R and the key by those.
  const int half = static_cast<int>(info_.order_bits) / 2;
  for (const Big& a : {Big(1), Big(2), (Big(1) << half) - 1}) {
    for (const Big& b : {Big(1), Big(1) << half, order_ - (Big(1) << (half - 20))}) {
      add_for(point, r * a * InverseModulo(b, order_) % order_, digest);
    }
  }
  // An r that is no point's x, and one that is R's only modulo the field's size. The first key
  // makes u1 G + u2 Q infinite, and the second makes it R.
  Big off_curve = RandomScalar();
  while (oracle_.Lift(off_curve, false)) off_curve = RandomScalar();
  Big small = 1;
  while (!oracle_.Lift(small, false) || !oracle_.InSubgroup(*oracle_.Lift(small, false))) {
    small = small + 1;
  }
  const Big wrapped = (small + oracle_.field_size()) % order_;
  for (const Big& wrong : {off_curve, wrapped}) {
    const Big w = InverseModulo(wrong, order_);
    const Big minus_e = (order_ - e) * w % order_;
    add(oracle_.Multiply(minus_e), digest, OracleDer(wrong, d), false);
    add(oracle_.Multiply(minus_e, d * w % order_, *oracle_.Lift(small, false)), digest,
        OracleDer(wrong, d), false);
  }
  for (const Big& bad : {Big(0), order_}) {
    add(point, digest, OracleDer(bad, 1), false);
    add(point, digest, OracleDer(r, bad), false);
  }

  std::vector<VerifyOp> ops(cases.size());
  for (size_t i = 0; i < cases.size(); ++i) {
    ops[i].key = &cases[i].key;
    ops[i].data = {cases[i].digest, true,
                   cases[i].digest.size() == 20 ? Hash::kSha1 : Hash::kSha512};
    ops[i].signature = cases[i].der;
  }
  RunEveryWay(ops, [&] {
    for (size_t i = 0; i < cases.size(); ++i) {
      ASSERT_TRUE(ops[i].status.ok());
      ASSERT_EQ(ops[i].valid, cases[i].valid) << "case " << i << ": " << ops[i].reason;
      ASSERT_EQ(ops[i].reason.empty(), cases[i].valid);
    }
  });

  // With tables. Each back end meets its own, and must ignore those of the one before it. In lanes
  // it also meets a mix of the two.
  OnEveryBackend([&](const Engine& engine) {
    const bool has_lanes = std::ranges::count(engine.Methods(info_.id, Operation::kVerify),
                                              Strategy::kLanes, &Method::strategy) > 0;
    const auto check_in_lanes = [&](size_t count) {
      if (!has_lanes) return;
      std::vector<VerifyOp> copies(count);
      std::vector<VerifyOp*> batch(count);
      for (size_t i = 0; i < count; ++i) batch[i] = &(copies[i] = ops[i % ops.size()]);
      Team alone;
      engine.Run<VerifyOp>(info_.id, Strategy::kLanes, alone, batch);
      for (size_t i = 0; i < count; ++i) {
        ASSERT_EQ(copies[i].valid, cases[i % ops.size()].valid) << "case " << i << " in lanes";
      }
    };
    for (size_t i = 0; i < cases.size(); ++i) {
      if (i == 0 || i == cases.size() / 2) check_in_lanes(cases.size());
      for (const bool own : {false, true}) {
        if (own) cases[i].key = engine.Tabulate(cases[i].key);
        engine.Run(info_.id, ops[i]);
        ASSERT_EQ(ops[i].valid, cases[i].valid) << "case " << i;
      }
      ASSERT_EQ(cases[i].key.table_bytes(), engine.TableBytes(info_.id));
    }
    for (const size_t count : {size_t{1}, cases.size(), Engine::kFullBatch}) check_in_lanes(count);
  });
}

TEST_P(EveryCurve, RefusesEveryOtherSpellingOfASignature) {
  const Big d = RandomScalar();
  const PublicKey key = Public(oracle_.Multiply(d));
  const Bytes digest = RandomBytes(32);
  const Bytes der = oracle_.Sign(d, digest);
  const Engine engine;
  const auto valid = [&](const Bytes& signature) {
    VerifyOp op;
    op.key = &key;
    op.data = {digest, true, Hash::kSha256};
    op.signature = signature;
    engine.Run(info_.id, op);
    return op.valid;
  };
  ASSERT_TRUE(valid(der));
  EXPECT_FALSE(valid(Join({der, {0}})));
  for (auto end = der.begin(); end != der.end(); ++end) EXPECT_FALSE(valid({der.begin(), end}));

  const auto element = [](uint8_t tag, const Bytes& contents, bool longer = false) {
    const auto size = static_cast<uint8_t>(contents.size());
    const Bytes length = size < 0x80 ? (longer ? Bytes{0x81, size} : Bytes{size})
                                     : (longer ? Bytes{0x82, 0, size} : Bytes{0x81, size});
    return Join({{tag}, length, contents});
  };
  const Bytes body(der.begin() + (der[1] < 0x80 ? 2 : 3), der.end());
  const Bytes r(body.begin() + 2, body.begin() + 2 + body[1]);
  const Bytes s_element(body.begin() + 2 + body[1], body.end());
  ASSERT_EQ(element(0x30, Join({element(2, r), s_element})), der);
  EXPECT_FALSE(valid(element(0x30, body, true)));
  EXPECT_FALSE(valid(element(0x31, body)));
  EXPECT_FALSE(valid(element(0x30, Join({body, {5, 0}}))));
  EXPECT_FALSE(valid(element(0x30, Join({element(2, r, true), s_element}))));
  EXPECT_FALSE(valid(element(0x30, Join({element(2, Join({{0}, r})), s_element}))));
  EXPECT_FALSE(valid(Join({{0x30, 0x80}, body, {0, 0}})));
}

}  // namespace
}  // namespace ecsm::test
