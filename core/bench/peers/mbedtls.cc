// Mbed TLS, for the three operations of the P-384 study. Its public interface is PSA, which keeps a
// key as bytes and parses it in every call.
#include <mbedtls/version.h>
#include <psa/crypto.h>

#include "task.h"

namespace ecsm::peer {
namespace {

constexpr size_t kWidth = 48;
constexpr psa_algorithm_t kEcdsa = PSA_ALG_ECDSA(PSA_ALG_SHA_384);

struct Case {
  Case(PeerBytes key, psa_key_type_t type, psa_key_usage_t usage, psa_algorithm_t algorithm) {
    psa_key_attributes_t attributes = psa_key_attributes_init();
    psa_set_key_type(&attributes, type);
    psa_set_key_usage_flags(&attributes, usage);
    psa_set_key_algorithm(&attributes, algorithm);
    Require(psa_import_key(&attributes, key.data, key.size, &id) == PSA_SUCCESS);
  }
  Case(const Case&) = delete;
  ~Case() { psa_destroy_key(id); }

  mbedtls_svc_key_id_t id{};
  uint8_t out[2 * kWidth] = {};
  size_t size = 0;
};

std::optional<Task> PrepareTask(std::string_view curve, std::string_view operation, Cases cases) {
  if (curve != "P-384" || operation == "generate_key") return std::nullopt;
  Require(psa_crypto_init() == PSA_SUCCESS);
  const auto task = [&](psa_key_usage_t usage, psa_algorithm_t algorithm, auto run) {
    const auto make = [&](const PeerCase& one) {
      if (usage == PSA_KEY_USAGE_VERIFY_HASH) {
        return std::make_unique<Case>(
            one.public_key, PSA_KEY_TYPE_ECC_PUBLIC_KEY(PSA_ECC_FAMILY_SECP_R1), usage, algorithm);
      }
      return std::make_unique<Case>(
          one.private_key, PSA_KEY_TYPE_ECC_KEY_PAIR(PSA_ECC_FAMILY_SECP_R1), usage, algorithm);
    };
    return ForEachCase(cases, make, run, [](const auto& c) { return Copy({c->out, c->size}); });
  };
  if (operation == "ecdh") {
    return task(PSA_KEY_USAGE_DERIVE, PSA_ALG_ECDH, [](const PeerCase& one, auto& c) {
      psa_raw_key_agreement(PSA_ALG_ECDH, c->id, one.other_public_key.data,
                            one.other_public_key.size, c->out, kWidth, &c->size);
    });
  }
  if (operation == "sign") {
    return task(PSA_KEY_USAGE_SIGN_HASH, kEcdsa, [](const PeerCase& one, auto& c) {
      psa_sign_hash(c->id, kEcdsa, one.data.data, one.data.size, c->out, 2 * kWidth, &c->size);
    });
  }
  return task(PSA_KEY_USAGE_VERIFY_HASH, kEcdsa, [](const PeerCase& one, auto& c) {
    c->out[0] = psa_verify_hash(c->id, kEcdsa, one.data.data, one.data.size, one.signature.data,
                                one.signature.size) == PSA_SUCCESS;
    c->size = 1;
  });
}

}  // namespace
}  // namespace ecsm::peer

const PeerPlugin ecsm_peer =
    ecsm::peer::Plugin<ecsm::peer::PrepareTask>("Mbed TLS", [] { return MBEDTLS_VERSION_STRING; });
