// Two fixed keys get their answers by the sequential methods, and a fingerprint says whether those
// are right. Every other method must then give the same.
#include "ecsm/self_test.h"

#include <algorithm>
#include <array>
#include <vector>

#include "scheme/hasher.h"
#include "scheme/key_maker.h"
#include "scheme/numbers.h"

namespace ecsm {
namespace {

// The start of the SHA-256 of each key's public half and raw deterministic signature, then of their
// shared secret. All were computed with OpenSSL 3.6.
constexpr std::array<uint64_t, 18> kFingerprints = {
    0x40c95ae140288b86,  // P-192
    0x0691ce78c86fd149,  // P-224
    0x0b0f8d275987a2a9,  // P-256
    0x46067308f09185f9,  // P-384
    0xcf2fc971779bcce5,  // P-521
    0xb83f7428712bff71,  // B-163
    0x69f2d1ff2db5b14b,  // B-233
    0x5f601e19348b8630,  // B-283
    0xaf081eddba3a293b,  // B-409
    0xbfd3d00a32ef1d3c,  // B-571
    0x5715ba9708990da8,  // K-163
    0x285cfb033f414dba,  // K-233
    0xc2c368987e8ab263,  // K-283
    0x9189e1d84122c137,  // K-409
    0x579c1263450d8385,  // K-571
    0xd3e3f66201c03b9e,  // secp256k1
    0x65d0f82f8058d8e4,  // Ed25519
    0xc3373ff2f347ed2b,  // X25519
};

constexpr std::string_view kMessage = "self-test";

using Bytes = std::vector<uint8_t>;

// Never comes, so that the caller computes every share.
class AbsentHelper : public Helper {
  void Wake() override {}
};

class CurveTest {
 public:
  CurveTest(const Engine& engine, Curve curve) : engine_(engine), curve_(Info(curve)) {}

  bool GivesKnownAnswers() {
    if (!AddParty(101) || !AddParty(173)) return false;
    auto ecdh = Request<EcdhOp>(0);
    engine_.Run(curve_.id, ecdh);
    secret_ = std::move(ecdh.shared_secret);

    uint8_t digest[kMaxDigestBytes];
    Digest(Hash::kSha256,
           {parties_[0].public_key.point(), parties_[0].signature, parties_[1].public_key.point(),
            parties_[1].signature, secret_.Reveal()},
           digest);
    return FromBigEndian({digest, 8})[0] == kFingerprints.at(static_cast<size_t>(curve_.id) - 1);
  }

  // The first method that disagrees with the known answers.
  template <typename Op>
  std::optional<std::string> FindWrongMethod() const {
    for (const Method& method : engine_.Methods(curve_.id, Op::kOperation)) {
      if (Agrees<Op>(method)) continue;
      return std::string(Name(Op::kOperation)) + " by " + std::string(Name(method.strategy));
    }
    return std::nullopt;
  }

  // From now on, the keys verify by their tables.
  void Tabulate() {
    for (Party& party : parties_) party.public_key = engine_.Tabulate(party.public_key);
  }

  // Whether the method is right for as many requests as it has lanes. Verification gets twice as
  // many, of which the second half are forged. Signing in lanes gets a large batch, which is summed
  // in another way.
  template <typename Op>
  bool Agrees(const Method& method) const {
    const size_t lanes = method.lanes;
    size_t count = Op::kOperation == Operation::kVerify ? 2 * lanes : lanes;
    if (Op::kOperation == Operation::kSign && lanes > 1) count *= kManyVectors;
    std::vector<Op> ops(count);
    std::vector<Op*> pointers(ops.size());
    for (size_t i = 0; i < ops.size(); ++i) {
      ops[i] = Request<Op>(i, Op::kOperation == Operation::kVerify && i >= lanes);
      pointers[i] = &ops[i];
    }
    std::array<AbsentHelper, kMaxThreads - 1> absent;
    std::vector<Helper*> helpers(method.min_threads - 1);
    for (size_t i = 0; i < helpers.size(); ++i) helpers[i] = &absent[i];
    Team team(helpers, {});
    engine_.Run<Op>(curve_.id, method.strategy, team, pointers);
    for (size_t i = 0; i < ops.size(); ++i) {
      if (!ops[i].status.ok() || !IsRight(ops[i], i)) return false;
    }
    return true;
  }

  // Whether the check before release picks out a key with another's public half, in a batch that is
  // large enough to be checked as one.
  bool WithholdsOnlyAFaultySignature(const Method& method) const {
    PrivateKey changed = KeyMaker::Private(curve_.id, PartyOf(0).key.Reveal());
    if (curve_.form == CurveForm::kEdwards) KeyMaker::SetPublicHalf(changed, PartyOf(1).public_key);
    std::vector<SignOp> ops(2 * method.lanes + 1);
    std::vector<SignOp*> pointers(ops.size());
    for (size_t i = 0; i < ops.size(); ++i) {
      ops[i] = Request<SignOp>(i);
      ops[i].check_against = &PartyOf(i).public_key;
      pointers[i] = &ops[i];
    }
    ops[0].key = &changed;
    ops[0].check_against = &PartyOf(1).public_key;
    Team alone;
    engine_.Run<SignOp>(curve_.id, method.strategy, alone, pointers);
    for (size_t i = 1; i < ops.size(); ++i) {
      if (!ops[i].status.ok() || !IsRight(ops[i], i)) return false;
    }
    return !ops[0].status.ok();
  }

 private:
  struct Party {
    PrivateKey key;
    PublicKey public_key;
    Bytes signature;  // Empty on a curve that does not sign.
  };

  // Neighbouring lanes get different keys.
  const Party& PartyOf(size_t lane) const { return parties_[lane % 2]; }

  // Byte i of the key is i times `step`. The first is 0, which keeps it below the order.
  bool AddParty(size_t step) {
    Bytes scalar(curve_.order_bytes);
    for (size_t i = 0; i < scalar.size(); ++i) scalar[i] = static_cast<uint8_t>(i * step);
    Result<PrivateKey> key = PrivateKey::Parse(curve_.id, scalar);
    if (!key) return false;
    const Result<PublicKey> derived = engine_.DerivePublicKey(*key);
    if (!derived) return false;
    const Result<PublicKey> parsed = engine_.ParsePublicKey(curve_.id, derived->point());
    if (!parsed) return false;
    parties_.push_back({*std::move(key), *parsed, {}});

    auto sign = Request<SignOp>(parties_.size() - 1);
    engine_.Run(curve_.id, sign);
    parties_.back().signature.assign(sign.signature.view().begin(), sign.signature.view().end());
    return true;
  }

  template <typename Op>
  Op Request(size_t lane, bool forged = false) const {
    Op op;
    const SignedData data = {AsBytes(forged ? "forged" : kMessage), false, curve_.default_hash};
    if constexpr (Op::kOperation == Operation::kEcdh) {
      op.key = &PartyOf(lane).key;
      op.peer = &PartyOf(lane + 1).public_key;
    } else if constexpr (Op::kOperation == Operation::kSign) {
      op.key = &PartyOf(lane).key;
      op.data = data;
      op.format = SignatureFormat::kRaw;
      op.deterministic = true;
    } else if constexpr (Op::kOperation == Operation::kVerify) {
      op.key = &PartyOf(lane).public_key;
      op.data = data;
      op.format = SignatureFormat::kRaw;
      op.signature = PartyOf(lane).signature;
    }
    return op;
  }

  // A new key has no known answer, but its halves must match.
  bool IsRight(const GenerateKeyOp& op, size_t /*lane*/) const {
    const Result<PublicKey> derived = engine_.DerivePublicKey(op.private_key.value());
    return derived && *derived == op.public_key;
  }
  bool IsRight(const EcdhOp& op, size_t /*lane*/) const {
    return std::ranges::equal(op.shared_secret.Reveal(), secret_.Reveal());
  }
  bool IsRight(const SignOp& op, size_t lane) const {
    return std::ranges::equal(op.signature.view(), PartyOf(lane).signature);
  }
  static bool IsRight(const VerifyOp& op, size_t /*lane*/) {
    return op.valid == (AsText(op.data.bytes) == kMessage);
  }

  const Engine& engine_;
  const CurveInfo& curve_;
  std::vector<Party> parties_;
  SecretBytes secret_;
};

std::optional<std::string> FindFault(const Engine& engine, Curve curve) {
  CurveTest test(engine, curve);
  if (!test.GivesKnownAnswers()) return "a sequential method";
  if (auto wrong = test.FindWrongMethod<SignOp>()) return wrong;
  if (auto wrong = test.FindWrongMethod<GenerateKeyOp>()) return wrong;
  if (auto wrong = test.FindWrongMethod<EcdhOp>()) return wrong;
  if (auto wrong = test.FindWrongMethod<VerifyOp>()) return wrong;
  for (const Method& method : engine.Methods(curve, Operation::kSign)) {
    if (method.min_threads == 1 && !test.WithholdsOnlyAFaultySignature(method)) {
      return "the check before release by " + std::string(Name(method.strategy));
    }
  }
  if (engine.TableBytes(curve) == 0) return std::nullopt;
  test.Tabulate();
  for (const Method& method : engine.Methods(curve, Operation::kVerify)) {
    if (ReadsKeyTables(method.strategy) && !test.Agrees<VerifyOp>(method)) {
      return "verify by " + std::string(Name(method.strategy)) + " with a key's table";
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> SelfTest(const Engine& engine, Curve curve) {
  const std::optional<std::string> fault = FindFault(engine, curve);
  if (!fault) return std::nullopt;
  return std::string(Info(curve).name) + ": " + *fault + " gave a wrong answer";
}

}  // namespace ecsm
