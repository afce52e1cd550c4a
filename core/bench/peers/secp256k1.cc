// libsecp256k1, with parsed keys and signatures. It draws no random numbers, so key generation is
// handed its scalar and signing follows RFC 6979.
#include <secp256k1.h>
#include <secp256k1_ecdh.h>

#include <algorithm>

#include "task.h"

namespace ecsm::peer {
namespace {

const secp256k1_context* Context() {
  static const secp256k1_context* const context = secp256k1_context_create(SECP256K1_CONTEXT_NONE);
  return context;
}

struct Parsed {
  explicit Parsed(const PeerCase& one) : scalar(Copy(one.private_key)) {
    Require(secp256k1_ec_pubkey_parse(Context(), &key, one.public_key.data, 65) == 1);
    Require(secp256k1_ec_pubkey_parse(Context(), &other, one.other_public_key.data, 65) == 1);
    Require(secp256k1_ecdsa_signature_parse_compact(Context(), &signature, one.signature.data) ==
            1);
  }

  Bytes scalar;
  secp256k1_pubkey key{}, other{};
  secp256k1_ecdsa_signature signature{};
  Bytes out = Bytes(65);
};

// In place of the default, which would also hash the point.
int KeepX(unsigned char* out, const unsigned char* x, const unsigned char* /*y*/, void* /*data*/) {
  std::copy_n(x, 32, out);
  return 1;
}

std::optional<Task> PrepareTask(std::string_view curve, std::string_view operation, Cases cases) {
  if (curve != "secp256k1") return std::nullopt;
  const auto task = [&](auto run, auto result) {
    return ForEachCase(cases, [](const PeerCase& one) { return Parsed(one); }, run, result);
  };
  if (operation == "generate_key") {
    return task(
        [](const PeerCase&, Parsed& p) {
          size_t size = p.out.size();
          Require(secp256k1_ec_pubkey_create(Context(), &p.key, p.scalar.data()) == 1);
          secp256k1_ec_pubkey_serialize(Context(), p.out.data(), &size, &p.key,
                                        SECP256K1_EC_UNCOMPRESSED);
        },
        [](const Parsed& p) { return Join(p.scalar, p.out); });
  }
  if (operation == "ecdh") {
    return task(
        [](const PeerCase&, Parsed& p) {
          Require(secp256k1_ecdh(Context(), p.out.data(), &p.other, p.scalar.data(), KeepX,
                                 nullptr) == 1);
        },
        [](const Parsed& p) { return Copy({p.out.data(), 32}); });
  }
  if (operation == "sign") {
    return task(
        [](const PeerCase& one, Parsed& p) {
          secp256k1_ecdsa_sign(Context(), &p.signature, one.data.data, p.scalar.data(), nullptr,
                               nullptr);
          secp256k1_ecdsa_signature_serialize_compact(Context(), p.out.data(), &p.signature);
        },
        [](const Parsed& p) { return Copy({p.out.data(), 64}); });
  }
  return task(
      [](const PeerCase& one, Parsed& p) {
        p.out[0] = secp256k1_ecdsa_verify(Context(), &p.signature, one.data.data, &p.key);
      },
      [](const Parsed& p) { return Bytes{p.out[0]}; });
}

const char* Version() { return SECP256K1_VERSION; }  // From pkg-config: the library has no call.

}  // namespace
}  // namespace ecsm::peer

const PeerPlugin ecsm_peer =
    ecsm::peer::Plugin<ecsm::peer::PrepareTask>("libsecp256k1", ecsm::peer::Version);
