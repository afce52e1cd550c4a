// Ed25519 on a message that comes in parts, in constant memory. The answers are those that
// Engine::Run gives for the whole message. Each object is for one message, and for one thread at a
// time. The engine and the keys must outlive it.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "ecsm/engine.h"

namespace ecsm {

// RFC 8032 hashes a message once for the nonce and then again with the nonce's point, so the whole
// message goes through FirstPass and then through SecondPass, cut in any way.
class Ed25519Signer {
 public:
  using Signature = std::array<uint8_t, 64>;

  // The signature is always verified before release: against `check_against`, which is the public
  // half of `key`, or else against one that is derived here.
  static Result<Ed25519Signer> Start(const Engine& engine, const PrivateKey& key,
                                     const PublicKey* check_against = nullptr);
  Ed25519Signer(Ed25519Signer&&) noexcept;
  Ed25519Signer& operator=(Ed25519Signer&&) noexcept;
  ~Ed25519Signer();

  void FirstPass(ByteView part);
  // Three times the work of the first.
  void SecondPass(ByteView part);

  // Two messages signed with one nonce give the key away. So this refuses unless the second pass
  // gives the nonce that the first did. It also refuses after calls that were out of order.
  Result<Signature> Finish();

 private:
  class State;
  explicit Ed25519Signer(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

class Ed25519Verifier {
 public:
  // A malformed signature is not refused here: it is one that is not valid.
  static Result<Ed25519Verifier> Start(const Engine& engine, const PublicKey& key,
                                       ByteView signature);
  Ed25519Verifier(Ed25519Verifier&&) noexcept;
  Ed25519Verifier& operator=(Ed25519Verifier&&) noexcept;
  ~Ed25519Verifier();

  void Add(ByteView part);

  struct Verdict {
    bool valid = false;
    std::string_view reason;  // A constant that says why it is not valid.
  };
  // For the parts so far.
  Verdict Finish() const;

 private:
  struct State;
  explicit Ed25519Verifier(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace ecsm
