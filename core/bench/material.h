// The keys, digests and signatures that every contender works on.
#pragma once

#include <array>
#include <vector>

#include "ecsm/engine.h"

namespace ecsm::bench {

// Each case has keys of its own, so that no branch predictor learns them.
class Material {
 public:
  static constexpr size_t kCases = Engine::kFullBatch;

  // With `keys` below kCases, the cases share that many keys.
  Material(const Engine& engine, Curve curve, size_t keys = kCases);
  Material(const Material&) = delete;
  Material& operator=(const Material&) = delete;

  Curve curve() const { return curve_; }
  const PrivateKey& private_key(size_t i) const { return *pairs_[i % pairs_.size()].private_key; }
  const PublicKey& public_key(size_t i) const { return *pairs_[i % pairs_.size()].public_key; }
  const PublicKey& other_public_key(size_t i) const { return public_key(i + 1); }
  // A digest for ECDSA; a message of 32 bytes for Ed25519.
  SignedData data(size_t i) const;
  // With the low s. Empty on a curve that cannot sign.
  ByteView raw_signature(size_t i) const { return raw_[i].signature.view(); }

  // Signatures are hedged and in DER, where the curve has the choice.
  void Fill(size_t /*i*/, GenerateKeyOp& /*op*/) const {}
  void Fill(size_t i, EcdhOp& op) const;
  void Fill(size_t i, SignOp& op) const;
  void Fill(size_t i, VerifyOp& op) const;

 private:
  Curve curve_;
  bool ecdsa_;
  std::vector<GenerateKeyOp> pairs_;
  std::array<std::vector<uint8_t>, kCases> data_;
  std::array<SignOp, kCases> usual_;
  std::array<SignOp, kCases> raw_;
};

}  // namespace ecsm::bench
