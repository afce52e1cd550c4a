// Ed25519 signing and verification (RFC 8032, sections 5.1.6 and 5.1.7).
//
// A signature (R, S) is valid when S is below the order and R is, byte for byte, the encoding of
// S G - h A, where h is reduced by the order. Nothing is multiplied by the cofactor.
#include <optional>

#include "scheme/curve25519.h"
#include "scheme/key_maker.h"
#include "scheme/numbers.h"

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
  // Kept apart from the kernel's copy. A fault that changed the nonce of both R and S would give a
  // signature that passes its check and still gives the key away.
  Words nonce;
};

ECSM_WIPED_BY_CALLER void DeriveSecrets(const Context& context, SignOp& op, Signing& signing) {
  Wiped<Digest512> expanded;
  ExpandSeed(op.key->Reveal(), expanded);
  signing = {&op, Reduced(context, ByteView(expanded).first(kBytes)),
             HashToScalar(context, {ByteView(expanded).last(kBytes), op.data.bytes})};
}

bool NeedsCheck(const Context& context, const SignOp& op) {
  return op.status.ok() && (op.check_against != nullptr || context.team.size() > 1);
}

// A message that changed after the nonce was drawn would be signed, validly, with another's nonce.
ECSM_WIPED_BY_CALLER bool NonceStillFits(const Context& context, const Signing& signing) {
  Signing again;
  DeriveSecrets(context, *signing.op, again);
  // Public: they differ only after a fault.
  return Declassify((Number{again.nonce} ^ Number{signing.nonce}).IsZero());
}

// A wrong digit or a bad hand-over still gives a point on the curve, and one faulty signature
// beside a good one gives the key away. The check shares nothing with the signing: it has a public
// key of its own, and hashes the message again.
void CheckBeforeRelease(const Context& context, std::span<SignOp* const> ops) {
  const auto needs_check = [&](const SignOp* op) { return NeedsCheck(context, *op); };
  if (std::ranges::none_of(ops, needs_check)) return;

  Team alone;
  const Context checker = context.ForCheck(alone);
  std::optional<PublicKey> derived[kMaxProducts];
  SignOp* claimants[kMaxProducts];
  Batch<VerifyOp> checks;
  Batch<VerifyOp*> pointers;
  for (SignOp* op : ops) {
    if (!needs_check(op)) continue;
    const PublicKey* key = op->check_against;
    if (key == nullptr) {
      Result<PublicKey> own = curve25519::DerivePublicKey(checker, *op->key);
      op->status = own.error();
      if (!own) continue;
      key = &derived[checks.size()].emplace(*own);
    }
    claimants[checks.size()] = op;
    VerifyOp& check = checks.Add();
    check.key = key;
    check.data = op->data;
    check.format = op->format;
    check.signature = op->signature.view();
    pointers.Add() = &check;
  }
  curve25519::RunBatch(checker, pointers.all());
  for (size_t i = 0; i < checks.size(); ++i) {
    if (!checks[i].valid) claimants[i]->status = kFailedCheck;
  }
}

ECSM_NOINLINE void Sign(const Context& context, std::span<SignOp* const> ops) {
  const CalleeWiper wiper;
  Batch<Signing> signings;
  Batch<Product> nonces;
  for (SignOp* op : ops) {
    op->status = CheckInputs(op->data, op->format);
    op->signature = {};
    if (!op->status.ok()) continue;
    Signing& signing = signings.Add();
    DeriveSecrets(context, *op, signing);
    nonces.Add().k = signing.nonce;
  }
  context.Multiply(ProductKind::kGenerator, nonces.all());

  for (size_t i = 0; i < signings.size(); ++i) {
    SignOp& op = *signings[i].op;
    if (!nonces[i].ok) {
      op.status = kOffCurveResult;
      continue;
    }
    const Encoding r = EncodeEdwards(nonces[i]);
    const Words h = HashToScalar(context, {r, KeyMaker::PublicHalf(*op.key), op.data.bytes});
    Wiped<Words> s;
    context.functions.mul_add(h, signings[i].a, signings[i].nonce, s);
    MarkPublic(s.data(), sizeof(Words));
    op.signature.Append(r);
    ToLittleEndian(s, op.signature.Extend(kBytes));
    if (NeedsCheck(context, op) && !NonceStillFits(context, signings[i])) op.status = kFailedCheck;
  }
}

}  // namespace

void RunBatch(const Context& context, std::span<SignOp* const> ops) {
  Sign(context, ops);
  CheckBeforeRelease(context, ops);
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
  curve25519::LoadPoint(key, product);
  product.table = KeyMaker::TableOf(key, context.functions);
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
