// libsodium. Its keys are byte strings: it has no parsed form to keep.
#include <sodium.h>

#include "task.h"

namespace ecsm::peer {
namespace {

Task Ed25519(std::string_view operation, Cases cases) {
  if (operation == "generate_key") {
    // libsodium's private key is the seed then the public key.
    return WritingBytes(cases, 64, [](const PeerCase&, uint8_t* out) {
      uint8_t public_key[32];
      crypto_sign_ed25519_keypair(public_key, out);
    });
  }
  if (operation == "sign") {
    return SigningWithSeedAndPoint(cases, [](PeerBytes message, const uint8_t* key, uint8_t* out) {
      crypto_sign_ed25519_detached(out, nullptr, message.data, message.size, key);
    });
  }
  return WritingBytes(cases, 1, [](const PeerCase& one, uint8_t* out) {
    *out = crypto_sign_ed25519_verify_detached(one.signature.data, one.data.data, one.data.size,
                                               one.public_key.data) == 0;
  });
}

Task X25519(std::string_view operation, Cases cases) {
  if (operation == "generate_key") {
    return WritingBytes(cases, 64,
                        [](const PeerCase&, uint8_t* out) { crypto_box_keypair(out + 32, out); });
  }
  return WritingBytes(cases, 32, [](const PeerCase& one, uint8_t* out) {
    Require(crypto_scalarmult_curve25519(out, one.private_key.data, one.other_public_key.data) ==
            0);
  });
}

std::optional<Task> PrepareTask(std::string_view curve, std::string_view operation, Cases cases) {
  Require(sodium_init() >= 0);  // Picks the code for this processor.
  if (curve == "Ed25519") return Ed25519(operation, cases);
  if (curve == "X25519") return X25519(operation, cases);
  return std::nullopt;
}

}  // namespace
}  // namespace ecsm::peer

const PeerPlugin ecsm_peer =
    ecsm::peer::Plugin<ecsm::peer::PrepareTask>("libsodium", sodium_version_string);
