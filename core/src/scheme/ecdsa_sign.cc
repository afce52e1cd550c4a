// ECDSA signing.
#include <optional>

#include "scheme/ecdsa.h"
#include "scheme/key_maker.h"
#include "scheme/nonce.h"
#include "scheme/numbers.h"

namespace ecsm {
namespace {

struct Signing {
  SignOp* op;
  const PublicKey* check_against;
  Words e;
  Signature signature;
  uint8_t recovery_id;
  bool done;  // Signed, or failed for good.
};

using ReducedDigest = InlineBytes<kMaxElementBytes>;

NonceInput InputFor(const Context& context, const SignOp& op, const Words& e,
                    ReducedDigest& digest) {
  ToBigEndian(e, digest.Extend(context.curve.order_bytes));
  return {context.curve, context.functions.order, op.key->Reveal(), digest.view(),
          op.key->curve_in_nonce() ? AsBytes(context.curve.name) : ByteView()};
}

// Gives each signing a product with its nonce. False if there is no randomness.
ECSM_WIPED_BY_CALLER bool DrawNonces(const Context& context, std::span<Signing* const> signings,
                                     int attempt, Batch<Product>& products) {
  const CalleeWiper wiper;
  const auto hedged = static_cast<size_t>(
      std::ranges::count_if(signings, [](const Signing* s) { return !s->op->deterministic; }));
  uint8_t storage[kMaxProducts * kHedgeBytes];
  const std::span fresh(storage, hedged * kHedgeBytes);
  if (hedged > 0 && !FillSecretRandom(fresh)) return false;
  const uint64_t first_counter = ReserveNonceCounters(hedged);

  size_t used = 0;
  for (const Signing* signing : signings) {
    const SignOp& op = *signing->op;
    ReducedDigest digest;
    const NonceInput input = InputFor(context, op, signing->e, digest);
    if (op.deterministic) {
      products.Add().k = DeterministicNonce(input, op.data.hash, attempt);
    } else {
      products.Add().k =
          HedgedNonce(input, first_counter + used, fresh.subspan(used * kHedgeBytes, kHedgeBytes));
      ++used;
    }
  }
  Wipe(fresh.data(), fresh.size());
  return true;
}

// r = x mod n, and s = (e + r d) / k. Leaves the signing undone if either is zero.
ECSM_WIPED_BY_CALLER void Finish(const Context& context, Product& product, const Words& k_inverse,
                                 Signing& signing) {
  const Number order{context.functions.order};
  // Public: anyone can recover the point k G from the signature.
  MarkPublic(&product.x, sizeof product.x);
  MarkPublic(&product.y_bit, sizeof product.y_bit);
  Number r{product.x};
  signing.recovery_id = product.y_bit;
  for (; !IsSetVartime(r.IsBelow(order)); signing.recovery_id += 2) r = r - order;

  const Wiped<Words> d = FromBigEndian(signing.op->key->Reveal());
  Wiped<Words> sum;
  Number s;
  context.functions.mul_add(r.words, d, signing.e, sum);
  context.functions.mul_add(k_inverse, sum, {}, s.words);
  MarkPublic(&s, sizeof s);
  if (signing.op->low_s && IsHighVartime(s.words, order.words)) {
    s = order - s;
    signing.recovery_id ^= 1;
  }
  signing.signature = {r.words, s.words};
  signing.done = !IsSetVartime(r.IsZero() | s.IsZero());
}

// A nonce that changed before both of its uses gives a signature that verifies. Beside the good
// one, it still gives the key away.
ECSM_WIPED_BY_CALLER bool NonceStillFits(const Context& context, const Signing& signing,
                                         int attempt, const Words& k) {
  const CalleeWiper wiper;
  const SignOp& op = *signing.op;
  ReducedDigest digest;
  const Number again{
      DeterministicNonce(InputFor(context, op, signing.e, digest), op.data.hash, attempt)};
  // Public: they differ only after a fault.
  return Declassify((again ^ Number{k}).IsZero());
}

// One try for every signing that is not done. False if there was none.
bool Attempt(const Context& context, std::span<Signing> signings, int attempt) {
  Batch<Signing*> pending;
  for (Signing& signing : signings) {
    if (!signing.done) pending.Add() = &signing;
  }
  if (pending.size() == 0) return false;

  const CalleeWiper wiper;
  Batch<Product> products;
  if (!DrawNonces(context, pending.all(), attempt, products)) {
    for (Signing* signing : pending.all()) {
      signing->done = !signing->op->deterministic;
      if (signing->done) signing->op->status = kNoRandomness;
    }
    return Attempt(context, signings, attempt);
  }
  Batch<Words> inverses;
  for (const Product& product : products.all()) inverses.Add() = product.k;
  context.functions.invert_all(inverses.all());
  context.Multiply(ProductKind::kGenerator, products.all());

  for (size_t i = 0; i < pending.size(); ++i) {
    Signing& signing = *pending[i];
    signing.done = true;
    if (!products[i].ok) {
      signing.op->status = kOffCurveResult;
    } else if (signing.check_against != nullptr &&
               !NonceStillFits(context, signing, attempt, products[i].k)) {
      signing.op->status = kFailedCheck;
    } else {
      Finish(context, products[i], inverses[i], signing);
    }
  }
  return true;
}

// A wrong digit or a bad hand-over still gives a point on the curve, and one faulty deterministic
// signature beside a good one gives the key away. So does a digest or key that changes after the
// nonce was drawn, which is why the check has a public key from before and takes the digest again.
Result<const PublicKey*> KeyForCheck(const Context& context, const SignOp& op,
                                     std::optional<PublicKey>& storage) {
  if (!op.deterministic) return nullptr;
  if (op.check_against != nullptr || context.team.size() == 1) return op.check_against;
  Team alone;
  const Result<PublicKey> own = DerivePublicKey(context.ForCheck(alone), *op.key);
  if (!own) return own.error();
  return &storage.emplace(*own);
}

void CheckBeforeRelease(const Context& context, std::span<Signing> signings) {
  SignOp* claimants[kMaxProducts];
  Batch<Claim> claims;
  for (const Signing& signing : signings) {
    SignOp& op = *signing.op;
    if (!op.status.ok() || signing.check_against == nullptr) continue;
    claimants[claims.size()] = &op;
    claims.Add() = {signing.signature, *DigestScalar(context, op.data), signing.check_against,
                    false};
  }
  if (claims.size() == 0) return;
  Team alone;
  CheckClaimsVartime(context.ForCheck(alone), claims.all());
  for (size_t i = 0; i < claims.size(); ++i) {
    if (!claims[i].holds) claimants[i]->status = kFailedCheck;
  }
}

}  // namespace

void RunBatch(const Context& context, std::span<SignOp* const> ops) {
  std::optional<PublicKey> derived[kMaxProducts];
  Batch<Signing> signings;
  for (SignOp* op : ops) {
    const Result<Words> e = DigestScalar(context, op->data);
    const Result<const PublicKey*> key = KeyForCheck(context, *op, derived[signings.size()]);
    op->status = e ? key.error() : e.error();
    op->signature = {};
    if (op->status.ok()) signings.Add() = {op, *key, *e, {}, 0, false};
  }
  for (int attempt = 0; Attempt(context, signings.all(), attempt);) ++attempt;
  CheckBeforeRelease(context, signings.all());
  for (const Signing& signing : signings.all()) {
    SignOp& op = *signing.op;
    if (!op.status.ok()) continue;
    op.signature = EncodeSignatureVartime(signing.signature, op.format, context.curve.order_bytes);
    op.recovery_id = signing.recovery_id;
  }
}

}  // namespace ecsm
