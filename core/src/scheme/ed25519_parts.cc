// The steps of ed25519.cc, with each hash of the message kept open between calls.
#include "ecsm/ed25519_parts.h"

#include <optional>

#include "scheme/curve25519.h"
#include "scheme/key_maker.h"
#include "scheme/numbers.h"

namespace ecsm {

using curve25519::Digest512;
using curve25519::Encoding;
using curve25519::kBytes;

// One request on the calling thread.
class Ed25519Context {
 public:
  explicit Ed25519Context(const Engine& engine)
      : context_{Info(Curve::kEd25519), engine.kernels_->functions(Curve::kEd25519),
                 *engine.kernels_, Strategy::kSequential, alone_} {}

  static Status Check(const Engine& engine, Curve curve) {
    if (curve != Curve::kEd25519) return Status::Invalid("curve", "is not Ed25519");
    return engine.kernels_->Has(curve) ? Status()
                                       : Status::Invalid("curve", "is not in this build");
  }

  const Context& operator*() const { return context_; }
  const Context* operator->() const { return &context_; }

 private:
  Team alone_;
  Context context_;
};

namespace {

ECSM_WIPED_BY_CALLER void ScalarOf(const Context& context, const Sha512& hash, Words& scalar) {
  Wiped<Digest512> digest;
  hash.Digest(digest.data());
  scalar = curve25519::Reduced(context, digest);
}

// h = SHA-512(R, A, message).
void StartChallenge(ByteView r, ByteView public_key, Sha512& hash) {
  hash.Add(r);
  hash.Add(public_key);
}

// Why the signature is not valid, or nothing.
std::string_view Judge(const Context& context, const PublicKey& key, ByteView signature,
                       const Sha512& challenge) {
  Product product{};
  const std::string_view fault = curve25519::LoadClaim(context, key, signature, product);
  if (!fault.empty()) return fault;
  ScalarOf(context, challenge, product.k);
  context.Multiply(ProductKind::kVerify, {&product, 1});
  return product.ok ? "" : curve25519::kMismatch;
}

}  // namespace

// Each step is called under a CalleeWiper.
class Ed25519Signer::State {
 public:
  State(const Engine& engine, const PrivateKey& key, PublicKey check_key)
      : context_(engine), key_(key), check_key_(std::move(check_key)) {}

  ECSM_WIPED_BY_CALLER void StartNonce() {
    Wiped<Digest512> expanded;
    curve25519::ExpandSeed(key_.Reveal(), expanded);
    nonce_hash_.emplace().Add(ByteView(expanded).last(kBytes));
  }

  ECSM_WIPED_BY_CALLER void FirstPass(ByteView part) {
    if (r_) status_ = Status::Invalid("first_pass", "comes after the second pass");
    if (status_.ok()) nonce_hash_->Add(part);
  }

  ECSM_WIPED_BY_CALLER void SecondPass(ByteView part) {
    if (status_.ok() && !r_) Commit();
    if (!status_.ok()) return;
    // In this order, one fault that changes `part` fails either the nonce or the check.
    challenge_.Add(part);
    nonce_hash_->Add(part);
    check_challenge_.Add(part);
  }

  ECSM_WIPED_BY_CALLER Result<Signature> Finish() {
    SecondPass({});
    const Status status =
        std::exchange(status_, Status::Invalid("message", "has been finished already"));
    if (!status.ok()) return status;
    if (!PassesAgree()) return Status::Invalid("second_pass", "differs from the first pass");

    Signature signature;
    std::ranges::copy(*r_, signature.begin());
    curve25519::ToLittleEndian(Response(), std::span(signature).last(kBytes));
    // The check shares nothing with the signing: it has its own public key and its own hash.
    if (!Judge(*context_, check_key_, signature, check_challenge_).empty()) return kFailedCheck;
    return signature;
  }

 private:
  // Ends the first pass: draws the nonce, and computes its point R.
  void Commit() {
    ScalarOf(*context_, *nonce_hash_, nonce_);
    Wiped<Product> product = Product{};
    product.k = nonce_;
    context_->Multiply(ProductKind::kGenerator, {static_cast<Product*>(&product), 1});
    if (!product.ok) {
      status_ = kOffCurveResult;
      return;
    }
    r_ = curve25519::EncodeEdwards(product);
    StartChallenge(*r_, KeyMaker::PublicHalf(key_), challenge_);
    StartChallenge(*r_, check_key_.point(), check_challenge_);
    StartNonce();
  }

  // The nonce is a hash of the message under a secret, so no sender can make two that share it.
  bool PassesAgree() const {
    Wiped<Words> again;
    ScalarOf(*context_, *nonce_hash_, again);
    // Public: the sender knows whether its passes were the same.
    return Declassify((Number{again} ^ Number{nonce_}).IsZero());
  }

  // S = h a + nonce.
  Words Response() const {
    Wiped<Digest512> expanded;
    curve25519::ExpandSeed(key_.Reveal(), expanded);
    const Wiped<Words> a = curve25519::Reduced(*context_, ByteView(expanded).first(kBytes));
    Words h;
    ScalarOf(*context_, challenge_, h);
    Words s;
    context_->functions.mul_add(h, a, nonce_, s);
    MarkPublic(s.data(), sizeof s);
    return s;
  }

  const Ed25519Context context_;
  const PrivateKey& key_;
  const PublicKey check_key_;
  Status status_;
  std::optional<Sha512> nonce_hash_;  // Of the pass that is under way.
  Wiped<Words> nonce_;                // From the first pass.
  std::optional<Encoding> r_;         // Set once the first pass is over.
  Sha512 challenge_;
  Sha512 check_challenge_;
};

Result<Ed25519Signer> Ed25519Signer::Start(const Engine& engine, const PrivateKey& key,
                                           const PublicKey* check_against) {
  const CalleeWiper wiper;
  if (const Status fit = Ed25519Context::Check(engine, key.curve()); !fit.ok()) return fit;
  Result<PublicKey> check_key =
      check_against != nullptr ? *check_against : engine.DerivePublicKey(key);
  if (!check_key) return check_key.error();
  if (const Status fit = Ed25519Context::Check(engine, check_key->curve()); !fit.ok()) return fit;
  auto state = std::make_unique<State>(engine, key, *std::move(check_key));
  state->StartNonce();
  return Ed25519Signer(std::move(state));
}

Ed25519Signer::Ed25519Signer(std::unique_ptr<State> state) : state_(std::move(state)) {}
Ed25519Signer::Ed25519Signer(Ed25519Signer&&) noexcept = default;
Ed25519Signer& Ed25519Signer::operator=(Ed25519Signer&&) noexcept = default;
Ed25519Signer::~Ed25519Signer() = default;

void Ed25519Signer::FirstPass(ByteView part) {
  const CalleeWiper wiper;
  state_->FirstPass(part);
}

void Ed25519Signer::SecondPass(ByteView part) {
  const CalleeWiper wiper;
  state_->SecondPass(part);
}

Result<Ed25519Signer::Signature> Ed25519Signer::Finish() {
  const CalleeWiper wiper;
  return state_->Finish();
}

struct Ed25519Verifier::State {
  State(const Engine& engine, const PublicKey& public_key) : context(engine), key(public_key) {}

  const Ed25519Context context;
  const PublicKey& key;
  InlineBytes<2 * kBytes> signature;  // Empty if it had another length.
  Sha512 challenge;
};

Result<Ed25519Verifier> Ed25519Verifier::Start(const Engine& engine, const PublicKey& key,
                                               ByteView signature) {
  if (const Status fit = Ed25519Context::Check(engine, key.curve()); !fit.ok()) return fit;
  auto state = std::make_unique<State>(engine, key);
  if (signature.size() == 2 * kBytes) {
    state->signature.Append(signature);
    StartChallenge(signature.first(kBytes), key.point(), state->challenge);
  }
  return Ed25519Verifier(std::move(state));
}

Ed25519Verifier::Ed25519Verifier(std::unique_ptr<State> state) : state_(std::move(state)) {}
Ed25519Verifier::Ed25519Verifier(Ed25519Verifier&&) noexcept = default;
Ed25519Verifier& Ed25519Verifier::operator=(Ed25519Verifier&&) noexcept = default;
Ed25519Verifier::~Ed25519Verifier() = default;

void Ed25519Verifier::Add(ByteView part) { state_->challenge.Add(part); }

Ed25519Verifier::Verdict Ed25519Verifier::Finish() const {
  const std::string_view reason =
      Judge(*state_->context, state_->key, state_->signature.view(), state_->challenge);
  return {reason.empty(), reason};
}

}  // namespace ecsm
