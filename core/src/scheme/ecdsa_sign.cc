// ECDSA signing.
#include "scheme/ecdsa.h"
#include "scheme/key_maker.h"
#include "scheme/nonce.h"
#include "scheme/numbers.h"
#include "scheme/release_check.h"

namespace ecsm {
namespace {

struct Signing {
  SignOp* op;
  Words e;
  Signature signature;
  uint8_t recovery_id;
  bool done;  // Signed, or failed for good.
  // For the check: which attempt made the signature, and from what.
  int attempt;
  ReleaseCheck::Claim nonce;
};

// Gives each signing a product with its nonce. False if there is no randomness.
ECSM_NOINLINE bool DrawNonces(const Context& context, std::span<Signing* const> signings,
                              int attempt, Batch<Product>& products) {
  Batch<NonceRequest> hedged;
  Batch<NonceRequest> derived;
  for (const Signing* signing : signings) {
    (signing->op->deterministic ? derived : hedged).Add() = {signing->op, &signing->e, attempt,
                                                             &products.Add().k};
  }
  if (!DrawHedgedNonces(context, hedged.all())) return false;
  DeriveNonces(context, derived.all());
  return true;
}

// x mod n, and how often n goes into x.
std::pair<Number, int> DivideVartime(const Words& x, const Number& order) {
  Number rest{x};
  int quotient = 0;
  for (; !IsSetVartime(rest.IsBelow(order)); ++quotient) rest = rest - order;
  return {rest, quotient};
}

// r = x mod n, and s = (e + r d) / k. Leaves the signing undone if either is zero.
ECSM_WIPED_BY_CALLER void Finish(const Context& context, Product& product, const Words& k_inverse,
                                 Signing& signing) {
  const Number order{context.functions.order};
  // Public: anyone can recover the point k G from the signature.
  signing.nonce.point = RevealPoint(product);
  signing.nonce.k = product.k;
  MarkPublic(&product.y_bit, sizeof product.y_bit);
  const auto [r, quotient] = DivideVartime(product.x, order);
  signing.recovery_id = static_cast<uint8_t>(product.y_bit + 2 * quotient);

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
    Signing& signing = *pending[i];
    signing.done = true;
    signing.attempt = attempt;
    if (products[i].ok) {
      Finish(context, products[i], inverses[i], signing);
    } else {
      signing.op->status = kOffCurveResult;
    }
  }
  return true;
}

// A signing's digest and nonce, made a second time.
struct Again {
  const Signing* signing;
  Words e, k;
};

// Sees that s k = +-(e + r d) with the digest, the key and the nonce taken again, and leaves the
// points to the check. A nonce that changed before both of its uses gives a signature that
// verifies, and beside the good one still gives the key away. So does a digest or a key that
// changed after the nonce was drawn.
ECSM_WIPED_BY_CALLER bool FitsItsInputs(const Context& context, const Again& again,
                                        ReleaseCheck& check) {
  const Signing& signing = *again.signing;
  SignOp& op = *signing.op;
  const auto& [r, s] = signing.signature;
  const PlainPoint& point = signing.nonce.point;
  const Number order{context.functions.order};
  if (!context.functions.validate(point.x, point.y).empty()) return false;
  if (DivideVartime(point.x, order).first.words != r) return false;
  if (!AgreeBarringFaults(again.k, signing.nonce.k)) return false;

  Wiped<Words> d;
  LoadScalar(*op.key, d);
  Number left;
  Number right;
  context.functions.mul_add(again.k, s, {}, left.words);
  context.functions.mul_add(d, r, again.e, right.words);
  // Public: it is false only after a fault.
  if (!Declassify((left ^ right).IsZero() | (left ^ (order - right)).IsZero())) return false;

  const ReleaseCheck::Claim* key = nullptr;
  if (op.check_against != nullptr) {
    key = &check.KeyOf(op, [&](auto& claim) { claim = {d, PointOf(*op.check_against)}; }).first;
    if (!AgreeBarringFaults(d, key->k)) return false;
  }
  check.Add(op, signing.nonce, key);
  return true;
}

ECSM_NOINLINE void CheckBeforeRelease(const Context& context, std::span<const Signing> signings) {
  Batch<Again> agains;
  Batch<NonceRequest> requests;
  for (const Signing& signing : signings) {
    const SignOp& op = *signing.op;
    if (!op.status.ok() || !op.deterministic || !WantsCheck(context, op)) continue;
    Again& again = agains.Add();
    again.signing = &signing;
    again.e = *DigestScalar(context, op.data);
    requests.Add() = {&op, &again.e, signing.attempt, &again.k};
  }
  if (agains.size() == 0) return;
  const CalleeWiper wiper;
  DeriveNonces(context, requests.all());
  ReleaseCheck check(context, ReleaseCheck::Combines(context, agains.size()));
  for (const Again& again : agains.all()) {
    if (!FitsItsInputs(context, again, check)) again.signing->op->status = kFailedCheck;
  }
  check.Finish();
}

}  // namespace

void RunBatch(const Context& context, std::span<SignOp* const> ops) {
  Batch<Signing> signings;
  for (SignOp* op : ops) {
    const Result<Words> e = DigestScalar(context, op->data);
    op->status = e.error();
    op->signature = {};
    if (!e) continue;
    Signing& signing = signings.Add();
    signing.op = op;
    signing.e = *e;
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
