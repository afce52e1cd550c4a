// Ed25519 signing and verification (RFC 8032, sections 5.1.6 and 5.1.7).
//
// A signature (R, S) is valid when S is below the order and R is, byte for byte, the encoding of
// S G - h A, where h is reduced by the order. Nothing is multiplied by the cofactor.
#include <numeric>

#include "scheme/curve25519.h"
#include "scheme/key_maker.h"
#include "scheme/numbers.h"
#include "scheme/release_check.h"
#include "scheme/sha512_batch.h"

namespace ecsm::curve25519 {
namespace {

Status CheckInputs(const SignedData& data, SignatureFormat format) {
  if (data.is_digest) {
    return Status::Invalid("digest", "cannot be used with Ed25519; send the whole message");
  }
  if (data.hash != Hash::kSha512) {
    return Status::Invalid("hash", "cannot be chosen with Ed25519, which always uses SHA-512");
  }
  if (format != SignatureFormat::kRaw) {
    return Status::Invalid("format", "cannot be DER with Ed25519; use the raw 64 bytes");
  }
  return {};
}

// Hashes messages together, and reduces each digest by the order. For secrets, its owner needs a
// CalleeWiper.
class ScalarHashes {
 public:
  explicit ScalarHashes(const Context& context) : context_(context), hashes_(context) {}

  void Add(const std::array<ByteView, 4>& parts, Words& scalar) {
    Item& item = items_.Add();
    item.scalar = &scalar;
    hashes_.Add({parts, item.digest.data()});
  }

  // Sets the scalars, and starts afresh.
  ECSM_WIPED_BY_CALLER void Finish() {
    hashes_.Finish();
    for (const Item& item : items_.all()) *item.scalar = Reduced(context_, item.digest);
    items_.Clear();
  }

 private:
  struct Item {
    Digest512 digest;
    Words* scalar;
  };

  const Context& context_;
  Sha512Batch hashes_;
  Batch<Item> items_;
};

// The hash of a seed.
struct Expansion {
  Digest512 bytes;

  ByteView prefix() const { return ByteView(bytes).last(kBytes); }  // What nonces come from.
  ECSM_WIPED_BY_CALLER void LoadScalar(const Context& context, Words& a) {
    Clamp(std::span(bytes).first<kBytes>());
    a = Reduced(context, ByteView(bytes).first(kBytes));
  }
};

struct Signing {
  SignOp* op;
  Expansion seed;
  Words a;  // The secret scalar.
  Words nonce;
  Encoding r;
  Words h;
};

// Makes each R as 8 times another point, and returns those that are seen to be so, which puts them
// in the subgroup. No other test for that is as quick.
ECSM_NOINLINE ColumnSet MultiplyIntoSubgroup(const Context& context, std::span<Product> nonces) {
  const CalleeWiper wiper;
  const Words eighth = InversePowerOfTwo(context, 3);
  for (Product& nonce : nonces) context.functions.mul_add(eighth, nonce.k, {}, nonce.k);
  context.Multiply(ProductKind::kGenerator, nonces);

  const size_t count = nonces.size();
  PlainPoint points[2 * kMaxProducts];
  const PlainPoint* rows[2 * kMaxProducts];
  for (size_t i = 0; i < count; ++i) points[count + i] = RevealPoint(nonces[i]);
  context.sums().times_eight(nonces, context.team);
  for (size_t i = 0; i < count; ++i) points[i] = RevealPoint(nonces[i]);
  std::iota(rows, rows + 2 * count, points);
  return context.sums().are_eight_times({{rows, 2 * count}, count});
}

ECSM_WIPED_BY_CALLER void Respond(const Context& context, const Signing& signing) {
  SignOp& op = *signing.op;
  Wiped<Words> s;
  context.functions.mul_add(signing.h, signing.a, signing.nonce, s);
  MarkPublic(s.data(), sizeof(Words));
  op.signature.Append(signing.r);
  ToLittleEndian(s, op.signature.Extend(kBytes));
}

// A signature's numbers, made a second time.
struct Again {
  SignOp* op;
  const ReleaseCheck::Claim* key;
  ReleaseCheck::Claim nonce;
  Encoding r, public_half;
  Words h;
};

// Sees that S - h a is the nonce, and leaves the two points to the check. That fails if a nonce, a
// key, a public half or a message changed on the way.
ECSM_WIPED_BY_CALLER bool FitsItsInputs(const Context& context, const Again& again,
                                        ReleaseCheck& check) {
  const ByteView signature = again.op->signature.view();
  const Number order{context.functions.order};
  const Number s{FromLittleEndian(signature.last(kBytes))};
  if (!std::ranges::equal(again.r, signature.first(kBytes)) || !IsSetVartime(s.IsBelow(order))) {
    return false;
  }
  const Number minus_h = (order - Number{again.h}).ReducedOnce(order);
  Wiped<Words> nonce;
  context.functions.mul_add(again.key->k, minus_h.words, s.words, nonce);
  if (!AgreeBarringFaults(nonce, again.nonce.k)) return false;
  check.Add(*again.op, again.nonce, again.key);
  return true;
}

ECSM_NOINLINE void CheckBeforeRelease(const Context& context, std::span<const Signing> signings,
                                      std::span<Product> nonces, bool combined) {
  const CalleeWiper wiper;
  ReleaseCheck check(context, combined);
  ScalarHashes hashes(context);
  Batch<Expansion> seeds;  // One to a key.
  Batch<Again> agains;
  for (size_t i = 0; i < signings.size(); ++i) {
    SignOp& op = *signings[i].op;
    if (!op.status.ok() || !WantsCheck(context, op)) continue;
    const auto [key, place] = check.KeyOf(op, [&](ReleaseCheck::Claim& claim) {
      Expansion& seed = seeds.Add();
      Digest(Hash::kSha512, {op.key->Reveal()}, seed.bytes.data());
      seed.LoadScalar(context, claim.k);
      claim.point =
          op.check_against != nullptr
              ? ecsm::PointOf(*op.check_against)
              : PointOf(context.curve, KeyMaker::PublicHalf(*op.key), KeyMaker::EdwardsX(*op.key));
    });
    Again& again = agains.Add();
    again.op = &op;
    again.key = &key;
    again.nonce.point = RevealPoint(nonces[i]);
    again.r = EncodeEdwards(again.nonce.point);
    again.public_half = EncodeEdwards(key.point);
    hashes.Add({seeds[place].prefix(), op.data.bytes}, again.nonce.k);
  }
  hashes.Finish();
  for (Again& again : agains.all()) {
    hashes.Add({again.r, again.public_half, again.op->data.bytes}, again.h);
  }
  hashes.Finish();
  for (const Again& again : agains.all()) {
    if (!FitsItsInputs(context, again, check)) again.op->status = kFailedCheck;
  }
  check.Finish();
}

}  // namespace

void RunBatch(const Context& context, std::span<SignOp* const> ops) {
  const CalleeWiper wiper;
  Batch<Signing> signings;
  Sha512Batch seeds(context);
  size_t checked = 0;
  for (SignOp* op : ops) {
    op->status = CheckInputs(op->data, op->format);
    op->signature = {};
    if (!op->status.ok()) continue;
    Signing& signing = signings.Add();
    signing.op = op;
    seeds.Add({{op->key->Reveal()}, signing.seed.bytes.data()});
    if (WantsCheck(context, *op)) ++checked;
  }
  seeds.Finish();

  ScalarHashes hashes(context);
  for (Signing& signing : signings.all()) {
    signing.seed.LoadScalar(context, signing.a);
    hashes.Add({signing.seed.prefix(), signing.op->data.bytes}, signing.nonce);
  }
  hashes.Finish();
  Batch<Product> nonces;
  for (const Signing& signing : signings.all()) nonces.Add().k = signing.nonce;

  const bool combined = ReleaseCheck::Combines(context, checked);
  ColumnSet admitted = ~ColumnSet{0};
  if (combined) {
    admitted = MultiplyIntoSubgroup(context, nonces.all());
  } else {
    context.Multiply(ProductKind::kGenerator, nonces.all());
  }
  for (size_t i = 0; i < signings.size(); ++i) {
    Signing& signing = signings[i];
    SignOp& op = *signing.op;
    if (nonces[i].ok && (admitted >> i & 1) != 0) {
      signing.r = EncodeEdwards(nonces[i]);
      hashes.Add({signing.r, KeyMaker::PublicHalf(*op.key), op.data.bytes}, signing.h);
    } else {
      op.status = nonces[i].ok ? kFailedCheck : kOffCurveResult;
    }
  }
  hashes.Finish();
  for (const Signing& signing : signings.all()) {
    if (signing.op->status.ok()) Respond(context, signing);
  }

  if (checked > 0) CheckBeforeRelease(context, signings.all(), nonces.all(), combined);
  for (SignOp* op : ops) {
    if (!op->status.ok()) Wipe(&op->signature, sizeof op->signature);
  }
}

std::string_view LoadClaim(const Context& context, const PublicKey& key, ByteView signature,
                           Product& product) {
  if (signature.size() != 2 * kBytes) return "an Ed25519 signature is 64 bytes long";
  const Number order{context.functions.order};
  const Number s{FromLittleEndian(signature.last(kBytes))};
  if (!IsSetVartime(s.IsBelow(order))) return "S is not below the order";
  product.r = FromLittleEndian(signature.first(kBytes));
  product.u = (order - s).ReducedOnce(order).words;
  LoadPoint(key, product);
  product.table = KeyMaker::TableOf(key, context);
  return {};
}

void RunBatch(const Context& context, std::span<VerifyOp* const> ops) {
  Batch<Product> products;
  ScalarHashes hashes(context);
  VerifyOp* claimants[kMaxProducts];
  for (VerifyOp* op : ops) {
    op->status = CheckInputs(op->data, op->format);
    op->valid = false;
    if (!op->status.ok()) continue;
    Product product{};
    op->reason = LoadClaim(context, *op->key, op->signature, product);
    if (!op->reason.empty()) continue;
    claimants[products.size()] = op;
    hashes.Add({op->signature.first(kBytes), op->key->point(), op->data.bytes},
               (products.Add() = product).k);
  }
  hashes.Finish();
  context.Multiply(ProductKind::kVerify, products.all());
  for (size_t i = 0; i < products.size(); ++i) {
    claimants[i]->valid = products[i].ok;
    claimants[i]->reason = products[i].ok ? "" : kMismatch;
  }
}

}  // namespace ecsm::curve25519
