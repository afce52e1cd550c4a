// The four operations. The caller fills in the inputs, which it keeps alive; Engine::Run fills in
// the outputs. An operation's outcome never depends on the others that it is run with.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ecsm/bytes.h"
#include "ecsm/hash.h"
#include "ecsm/keys.h"
#include "ecsm/status.h"

namespace ecsm {

enum class Operation : uint8_t { kGenerateKey, kEcdh, kSign, kVerify };
inline constexpr std::array kAllOperations = {Operation::kGenerateKey, Operation::kEcdh,
                                              Operation::kSign, Operation::kVerify};
std::string_view Name(Operation operation);  // "generate_key", "ecdh", "sign", "verify"

// Ed25519 has no ECDH, and X25519 no signatures. The refusal says what to use instead.
Status CheckOffered(Curve curve, Operation operation);

enum class SignatureFormat : uint8_t {
  kDer = 1,
  kRaw,  // r then s, each as wide as the order.
};

// What is signed: a message, which Run hashes, or its digest, as long as `hash` says.
// Ed25519 takes only a message, with kSha512 and kRaw.
struct SignedData {
  ByteView bytes;
  bool is_digest = false;
  Hash hash = Hash::kSha256;
};

struct GenerateKeyOp {
  static constexpr Operation kOperation = Operation::kGenerateKey;

  // Outputs.
  Status status;
  std::optional<PrivateKey> private_key;
  std::optional<PublicKey> public_key;
};

struct EcdhOp {
  static constexpr Operation kOperation = Operation::kEcdh;

  const PrivateKey* key = nullptr;
  const PublicKey* peer = nullptr;
  bool cofactor = false;  // Multiply by the cofactor too, as SP 800-56A does.

  // Outputs.
  Status status;
  SecretBytes shared_secret;  // The x coordinate, as wide as the field.
};

struct SignOp {
  static constexpr Operation kOperation = Operation::kSign;

  const PrivateKey* key = nullptr;
  SignedData data;
  SignatureFormat format = SignatureFormat::kDer;
  bool deterministic = false;  // RFC 6979 instead of a hedged nonce. Ed25519 always is.
  bool low_s = false;
  // One faulty deterministic signature beside a good one gives the key away. So it is checked
  // before release if `check` or `check_against` is set, or if several threads made it.
  bool check = false;
  // The key's public half, which also shows a key that has changed in memory since it was loaded.
  const PublicKey* check_against = nullptr;

  // Outputs.
  Status status;
  InlineBytes<2 * kMaxElementBytes + 9> signature;
  // Bit 0 is the bit that compresses R; the rest is how often the order goes into R's x.
  uint8_t recovery_id = 0;
};

struct VerifyOp {
  static constexpr Operation kOperation = Operation::kVerify;

  const PublicKey* key = nullptr;
  SignedData data;
  SignatureFormat format = SignatureFormat::kDer;
  ByteView signature;
  bool require_low_s = false;

  // Outputs. A wrong or malformed signature is an answer, with an OK status.
  Status status;
  bool valid = false;
  std::string_view reason;  // A constant that says why it is not valid.
};

}  // namespace ecsm
