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
  Words e;
  Signature signature;
  uint8_t recovery_id;
  bool done;  // Signed, or failed for good.
};

// Gives each signing a product with its nonce. False if there is no randomness.
bool DrawNonces(const Context& context, std::span<Signing* const> signings, int attempt,
                Batch<Product>& products) {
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
    InlineBytes<kMaxElementBytes> digest;
    ToBigEndian(signing->e, digest.Extend(context.curve.order_bytes));
    const NonceInput input = {context.curve, context.functions.order, op.key->Reveal(),
                              digest.view()};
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
void Finish(const Context& context, Product& product, const Words& k_inverse, Signing& signing) {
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
    if (products[i].ok) {
      Finish(context, products[i], inverses[i], *pending[i]);
    } else {
      pending[i]->op->status = kOffCurveResult;
      pending[i]->done = true;
    }
  }
  return true;
}

// A wrong digit or a bad hand-over still gives a point on the curve, and one faulty deterministic
// signature beside a good one gives the key away. So does a digest that changes after the nonce was
// drawn, which is why the check takes the digest again.
void CheckBeforeRelease(const Context& context, std::span<Signing> signings) {
  const auto needs_check = [&](const Signing& signing) {
    const SignOp& op = *signing.op;
    return op.status.ok() && op.deterministic &&
           (op.check_against != nullptr || context.team.size() > 1);
  };
  if (std::ranges::none_of(signings, needs_check)) return;

  Team alone;
  const Context checker = context.ForCheck(alone);
  std::optional<PublicKey> derived[kMaxProducts];
  SignOp* claimants[kMaxProducts];
  Batch<Claim> claims;
  for (const Signing& signing : signings) {
    if (!needs_check(signing)) continue;
    const PublicKey* key = signing.op->check_against;
    if (key == nullptr) {
      Result<PublicKey> own = DerivePublicKey(checker, *signing.op->key);
      signing.op->status = own.error();
      if (!own) continue;
      key = &derived[claims.size()].emplace(*own);
    }
    claimants[claims.size()] = signing.op;
    claims.Add() = {signing.signature, *DigestScalar(context, signing.op->data), key, false};
  }
  CheckClaimsVartime(checker, claims.all());
  for (size_t i = 0; i < claims.size(); ++i) {
    if (!claims[i].holds) claimants[i]->status = kFailedCheck;
  }
}

}  // namespace

void RunBatch(const Context& context, std::span<SignOp* const> ops) {
  Batch<Signing> signings;
  for (SignOp* op : ops) {
    const Result<Words> e = DigestScalar(context, op->data);
    op->status = e.error();
    op->signature = {};
    if (e) signings.Add() = {op, *e, {}, 0, false};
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
