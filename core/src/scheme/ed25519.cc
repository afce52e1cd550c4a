// Ed25519 signing and verification (RFC 8032, sections 5.1.6 and 5.1.7).
//
// A signature (R, S) is valid when S is below the order and R is, byte for byte, the encoding of
// S G - h A, where h is reduced by the order. Nothing is multiplied by the cofactor.
#include <numeric>

#include "scheme/curve25519.h"
#include "scheme/key_maker.h"
#include "scheme/numbers.h"
#include "scheme/release_check.h"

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

Words HashToScalar(const Context& context, std::initializer_list<ByteView> parts) {
  Wiped<Digest512> digest;
  Digest(Hash::kSha512, parts, digest.data());
  return Reduced(context, digest);
}

struct Signing {
  SignOp* op;
  Words a;  // The secret scalar.
  Words nonce;
};

// The secret scalar, and the half of the seed's hash that nonces come from.
ECSM_WIPED_BY_CALLER void Expand(const Context& context, const PrivateKey& key, Words& a,
                                 Encoding& prefix) {
  Wiped<Digest512> expanded;
  ExpandSeed(key.Reveal(), expanded);
  a = Reduced(context, ByteView(expanded).first(kBytes));
  std::ranges::copy(ByteView(expanded).last(kBytes), prefix.begin());
}

ECSM_WIPED_BY_CALLER void DeriveSecrets(const Context& context, Signing& signing) {
  Wiped<Encoding> prefix;
  Expand(context, *signing.op->key, signing.a, prefix);
  signing.nonce = HashToScalar(context, {prefix, signing.op->data.bytes});
}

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

ECSM_WIPED_BY_CALLER void Respond(const Context& context, const Signing& signing,
                                  const Product& nonce) {
  SignOp& op = *signing.op;
  const Encoding r = EncodeEdwards(nonce);
  const Words h = HashToScalar(context, {r, KeyMaker::PublicHalf(*op.key), op.data.bytes});
  Wiped<Words> s;
  context.functions.mul_add(h, signing.a, signing.nonce, s);
  MarkPublic(s.data(), sizeof(Words));
  op.signature.Append(r);
  ToLittleEndian(s, op.signature.Extend(kBytes));
}

// Takes the secrets and h again, sees that S - h a is the nonce, and leaves the two points to the
// check. That fails if a nonce, a key, a public half or a message changed on the way.
ECSM_WIPED_BY_CALLER bool FitsItsInputs(const Context& context, SignOp& op, const PlainPoint& r,
                                        ReleaseCheck& check, Batch<Encoding>& prefixes) {
  const auto [key, place] = check.KeyOf(op, [&](ReleaseCheck::Claim& claim) {
    Expand(context, *op.key, claim.k, prefixes.Add());
    claim.point =
        op.check_against != nullptr
            ? ecsm::PointOf(*op.check_against)
            : PointOf(context.curve, KeyMaker::PublicHalf(*op.key), KeyMaker::EdwardsX(*op.key));
  });
  const ByteView signature = op.signature.view();
  const Encoding encoded = EncodeEdwards(r);
  const Number order{context.functions.order};
  const Number s{FromLittleEndian(signature.last(kBytes))};
  if (!std::ranges::equal(encoded, signature.first(kBytes)) || !IsSetVartime(s.IsBelow(order))) {
    return false;
  }
  const Number h{HashToScalar(context, {encoded, EncodeEdwards(key.point), op.data.bytes})};
  Wiped<ReleaseCheck::Claim> nonce;
  nonce.point = r;
  context.functions.mul_add(key.k, (order - h).ReducedOnce(order).words, s.words, nonce.k);
  if (!AgreeBarringFaults(nonce.k, HashToScalar(context, {prefixes[place], op.data.bytes}))) {
    return false;
  }
  check.Add(op, nonce, &key);
  return true;
}

ECSM_NOINLINE void CheckBeforeRelease(const Context& context, std::span<const Signing> signings,
                                      std::span<Product> nonces, bool combined) {
  const CalleeWiper wiper;
  ReleaseCheck check(context, combined);
  Batch<Encoding> prefixes;  // One to a key.
  for (size_t i = 0; i < signings.size(); ++i) {
    SignOp& op = *signings[i].op;
    if (!op.status.ok() || !WantsCheck(context, op)) continue;
    if (!FitsItsInputs(context, op, RevealPoint(nonces[i]), check, prefixes)) {
      op.status = kFailedCheck;
    }
  }
  check.Finish();
}

}  // namespace

void RunBatch(const Context& context, std::span<SignOp* const> ops) {
  const CalleeWiper wiper;
  Batch<Signing> signings;
  Batch<Product> nonces;
  size_t checked = 0;
  for (SignOp* op : ops) {
    op->status = CheckInputs(op->data, op->format);
    op->signature = {};
    if (!op->status.ok()) continue;
    Signing& signing = signings.Add();
    signing.op = op;
    DeriveSecrets(context, signing);
    nonces.Add().k = signing.nonce;
    if (WantsCheck(context, *op)) ++checked;
  }

  const bool combined = ReleaseCheck::Combines(context, checked);
  ColumnSet admitted = ~ColumnSet{0};
  if (combined) {
    admitted = MultiplyIntoSubgroup(context, nonces.all());
  } else {
    context.Multiply(ProductKind::kGenerator, nonces.all());
  }
  for (size_t i = 0; i < signings.size(); ++i) {
    if (nonces[i].ok && (admitted >> i & 1) != 0) {
      Respond(context, signings[i], nonces[i]);
    } else {
      signings[i].op->status = nonces[i].ok ? kFailedCheck : kOffCurveResult;
    }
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
  VerifyOp* claimants[kMaxProducts];
  for (VerifyOp* op : ops) {
    op->status = CheckInputs(op->data, op->format);
    op->valid = false;
    if (!op->status.ok()) continue;
    Product product{};
    op->reason = LoadClaim(context, *op->key, op->signature, product);
    if (!op->reason.empty()) continue;
    product.k =
        HashToScalar(context, {op->signature.first(kBytes), op->key->point(), op->data.bytes});
    claimants[products.size()] = op;
    products.Add() = product;
  }
  context.Multiply(ProductKind::kVerify, products.all());
  for (size_t i = 0; i < products.size(); ++i) {
    claimants[i]->valid = products[i].ok;
    claimants[i]->reason = products[i].ok ? "" : kMismatch;
  }
}

}  // namespace ecsm::curve25519
