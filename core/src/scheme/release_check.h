// The check before a deterministic signature is released. One faulty signature beside a good one
// gives the key away, and a wrong digit or a bad hand-over still gives a point on the curve.
//
// The scheme derives every number of the signature again, and compares. That leaves two claims,
// which this confirms: R is the nonce times G, and the public key is the secret scalar times G.
// With short public coefficients z, any claims P = k G together give
//
//   sum(z P) + G = 2^t W,   where W = ((sum(z k) + 1) / 2^t) G.
//
// The left side is a short sum of public points. W is one secret product, whose digits have nothing
// to do with those of any k. A fault that comes back in W does not cancel: 2^t scales it and
// removes any part of small order, and the lone G shows a product of another base.
#pragma once

#include <utility>

#include "scheme/context.h"

namespace ecsm {

inline bool WantsCheck(const Context& context, const SignOp& op) {
  return op.check || op.check_against != nullptr || context.team.size() > 1;
}

// For a result that follows from a signature and its public key, such as R or W.
PlainPoint RevealPoint(Product& product);

// Compares two computations of one secret.
bool AgreeBarringFaults(const Words& a, const Words& b);

// 1 / 2^count modulo the order.
Words InversePowerOfTwo(const Context& context, int count);

class ReleaseCheck {
 public:
  // That a public point is the secret k times G.
  struct Claim {
    Words k;
    PlainPoint point;
  };

  // Whether that many signatures are checked sooner together, with random coefficients, than by a
  // sum for each.
  static bool Combines(const Context& context, size_t count);

  // Parts of small order can cancel whatever the coefficients. So if `combined`, each R must be
  // known to be in the subgroup.
  ReleaseCheck(const Context& context, bool combined)
      : context_(context.ForCheck(alone_)), combined_(combined) {}

  // The claim about the operation's key. A key that signs several times is confirmed once, so
  // fill(claim) is called only for a new one. Also returns how many keys came before it.
  template <typename Fill>
  std::pair<const Claim&, size_t> KeyOf(const SignOp& op, const Fill& fill) {
    size_t place = 0;
    while (place < keys_.size() && (first_uses_[place]->key != op.key ||
                                    first_uses_[place]->check_against != op.check_against)) {
      ++place;
    }
    if (place == keys_.size()) {
      first_uses_[place] = &op;
      fill(keys_.Add());
    }
    return {keys_[place], place};
  }

  // Up to kMaxProducts signatures. `key` is null if there is no public key to confirm.
  void Add(SignOp& op, const Claim& nonce, const Claim* key);

  // Fails each signature whose own claims do not hold.
  void Finish();

 private:
  struct Item {
    SignOp* op;
    Claim nonce;
    const Claim* key;
  };
  class Equation;

  bool AllHold();

  Team alone_;
  const Context context_;
  const bool combined_;
  Batch<Item> items_;
  Batch<Claim> keys_;
  const SignOp* first_uses_[kMaxProducts];  // One to a key.
};

}  // namespace ecsm
