// ECDSA verification.
#include "field/euclid.h"
#include "scheme/ecdsa.h"
#include "scheme/hasher.h"
#include "scheme/key_maker.h"
#include "scheme/numbers.h"

namespace ecsm {
namespace {

// Returns why the signature cannot be valid, or nothing.
std::string_view ReadSignature(const Context& context, const VerifyOp& op, Signature& signature) {
  const Words& order = context.functions.order;
  const std::string_view fault =
      DecodeSignatureVartime(op.signature, op.format, context.curve.order_bytes, signature);
  if (!fault.empty()) return fault;
  if (!IsSetVartime(IsNonzeroBelow(signature.r, order) & IsNonzeroBelow(signature.s, order))) {
    return "r or s is zero, or not below the order";
  }
  if (op.require_low_s && IsHighVartime(signature.s, order)) return "s is above half the order";
  return "";
}

// A signature whose r and s are known to be in range.
struct Claim {
  Signature signature;
  Words e;
  const PublicKey* key;
  bool holds;  // The output.
};

void CheckClaimsVartime(const Context& context, std::span<Claim> claims) {
  if (claims.empty()) return;
  Batch<Words> inverses;
  for (const Claim& claim : claims) inverses.Add() = claim.signature.s;
  if (claims.size() == 1) {
    inverses[0] = InvertModuloVartime(Number{inverses[0]}, Number{context.functions.order}).words;
  } else {
    context.functions.invert_all(inverses.all());
  }

  Batch<Product> products;
  for (size_t i = 0; i < claims.size(); ++i) {
    Product& product = products.Add();
    product.r = claims[i].signature.r;
    context.functions.mul_add(inverses[i], claims[i].e, {}, product.u);
    context.functions.mul_add(inverses[i], product.r, {}, product.k);
    LoadPoint(*claims[i].key, product);
    product.table = KeyMaker::TableOf(*claims[i].key, context);
  }
  context.Multiply(ProductKind::kVerify, products.all());
  for (size_t i = 0; i < claims.size(); ++i) claims[i].holds = products[i].ok;
}

}  // namespace

Result<Words> DigestScalar(const Context& context, const SignedData& data) {
  uint8_t storage[kMaxDigestBytes];
  ByteView digest(storage, DigestBytes(data.hash));
  if (!data.is_digest) {
    Digest(data.hash, {data.bytes}, storage);
  } else if (data.bytes.size() == digest.size()) {
    digest = data.bytes;
  } else {
    return Status::Invalid("digest", "must be as long as the hash's output");
  }
  const Number e{LeftmostBits(digest, context.curve.order_bits)};
  return e.ReducedOnce(Number{context.functions.order}).words;
}

bool IsHighVartime(const Words& s, const Words& order) {
  return IsSetVartime((Number{order} >> 1).IsBelow(Number{s}));
}

void RunBatch(const Context& context, std::span<VerifyOp* const> ops) {
  Batch<Claim> claims;
  VerifyOp* claimants[kMaxProducts];
  for (VerifyOp* op : ops) {
    const Result<Words> e = DigestScalar(context, op->data);
    op->status = e.error();
    op->valid = false;
    if (!e) continue;
    Signature signature;
    op->reason = ReadSignature(context, *op, signature);
    if (!op->reason.empty()) continue;
    claimants[claims.size()] = op;
    claims.Add() = {signature, *e, op->key, false};
  }
  CheckClaimsVartime(context, claims.all());
  for (size_t i = 0; i < claims.size(); ++i) {
    claimants[i]->valid = claims[i].holds;
    if (!claims[i].holds) claimants[i]->reason = "the signature does not match this key and data";
  }
}

}  // namespace ecsm
