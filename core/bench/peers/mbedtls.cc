// Mbed TLS, for the three operations of the P-384 study. Its public interface is PSA, which keeps a
// key as bytes and parses it in every call.
#include <mbedtls/version.h>
#include <psa/crypto.h>

#include "task.h"

namespace ecsm::peer {
namespace {

constexpr size_t kWidth = 48;
constexpr psa_algorithm_t kEcdsa = PSA_ALG_ECDSA(PSA_ALG_SHA_384);
constexpr psa_key_type_t kPrivate = PSA_KEY_TYPE_ECC_KEY_PAIR(PSA_ECC_FAMILY_SECP_R1);
constexpr psa_key_type_t kPublic = PSA_KEY_TYPE_ECC_PUBLIC_KEY(PSA_ECC_FAMILY_SECP_R1);

// Lasts for one call, since some builds hold only 32 keys at a time.
struct Key {
  Key(PeerBytes bytes, psa_key_type_t type, psa_key_usage_t usage, psa_algorithm_t algorithm) {
    psa_key_attributes_t attributes = psa_key_attributes_init();
    psa_set_key_type(&attributes, type);
    psa_set_key_usage_flags(&attributes, usage);
    psa_set_key_algorithm(&attributes, algorithm);
    Require(psa_import_key(&attributes, bytes.data, bytes.size, &id) == PSA_SUCCESS);
  }
  Key(const Key&) = delete;
  ~Key() { psa_destroy_key(id); }

  mbedtls_svc_key_id_t id{};
};

void Agree(const PeerCase& one, uint8_t* out) {
  const Key key(one.private_key, kPrivate, PSA_KEY_USAGE_DERIVE, PSA_ALG_ECDH);
  size_t size = 0;
  psa_raw_key_agreement(PSA_ALG_ECDH, key.id, one.other_public_key.data, one.other_public_key.size,
                        out, kWidth, &size);
}

void Sign(const PeerCase& one, uint8_t* out) {
  const Key key(one.private_key, kPrivate, PSA_KEY_USAGE_SIGN_HASH, kEcdsa);
  size_t size = 0;
  psa_sign_hash(key.id, kEcdsa, one.data.data, one.data.size, out, 2 * kWidth, &size);
}

void Verify(const PeerCase& one, uint8_t* out) {
  const Key key(one.public_key, kPublic, PSA_KEY_USAGE_VERIFY_HASH, kEcdsa);
  *out = psa_verify_hash(key.id, kEcdsa, one.data.data, one.data.size, one.signature.data,
                         one.signature.size) == PSA_SUCCESS;
}

std::optional<Task> PrepareTask(std::string_view curve, std::string_view operation, Cases cases) {
  if (curve != "P-384" || operation == "generate_key") return std::nullopt;
  Require(psa_crypto_init() == PSA_SUCCESS);
  if (operation == "ecdh") return WritingBytes(cases, kWidth, &Agree);
  if (operation == "sign") return WritingBytes(cases, 2 * kWidth, &Sign);
  return WritingBytes(cases, 1, &Verify);
}

}  // namespace
}  // namespace ecsm::peer

const PeerPlugin ecsm_peer =
    ecsm::peer::Plugin<ecsm::peer::PrepareTask>("Mbed TLS", [] { return MBEDTLS_VERSION_STRING; });
