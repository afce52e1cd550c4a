// Nettle, for the three operations of the P-384 study.
#include <gmpxx.h>
#include <nettle/bignum.h>
#include <nettle/ecc-curve.h>
#include <nettle/ecdsa.h>
#include <nettle/version.h>
#include <sys/random.h>

#include <string>

#include "task.h"

namespace ecsm::peer {
namespace {

constexpr size_t kWidth = 48;

mpz_class Number(const uint8_t* bytes) {
  mpz_class number;
  nettle_mpz_set_str_256_u(number.get_mpz_t(), kWidth, bytes);
  return number;
}

Bytes BigEndian(const mpz_t number) {
  Bytes bytes(kWidth);
  nettle_mpz_get_str_256(kWidth, bytes.data(), number);
  return bytes;
}

void Random(void* /*context*/, size_t size, uint8_t* out) {
  Require(getrandom(out, size, 0) == static_cast<ssize_t>(size));
}

struct Case {
  explicit Case(const PeerCase& one) {
    ecc_scalar_init(&key, nettle_get_secp_384r1());
    Require(ecc_scalar_set(&key, Number(one.private_key.data).get_mpz_t()) == 1);
    Init(own, one.public_key);
    Init(other, one.other_public_key);
    ecc_point_init(&shared, nettle_get_secp_384r1());
    dsa_signature_init(&signature);
    nettle_mpz_set_str_256_u(signature.r, kWidth, one.signature.data);
    nettle_mpz_set_str_256_u(signature.s, kWidth, one.signature.data + kWidth);
  }
  Case(const Case&) = delete;
  ~Case() {
    ecc_scalar_clear(&key);
    for (ecc_point* point : {&own, &other, &shared}) ecc_point_clear(point);
    dsa_signature_clear(&signature);
  }

  static void Init(ecc_point& point, PeerBytes sec1) {
    ecc_point_init(&point, nettle_get_secp_384r1());
    Require(ecc_point_set(&point, Number(sec1.data + 1).get_mpz_t(),
                          Number(sec1.data + 1 + kWidth).get_mpz_t()) == 1);
  }

  ecc_scalar key;
  ecc_point own, other, shared;
  dsa_signature signature;
  uint8_t valid = 0;
};

std::optional<Task> PrepareTask(std::string_view curve, std::string_view operation, Cases cases) {
  if (curve != "P-384" || operation == "generate_key") return std::nullopt;
  const auto task = [&](auto run, auto result) {
    return ForEachCase(
        cases, [](const PeerCase& one) { return std::make_unique<Case>(one); }, run, result);
  };
  if (operation == "ecdh") {
    return task([](const PeerCase&, auto& c) { ecc_point_mul(&c->shared, &c->key, &c->other); },
                [](const auto& c) {
                  mpz_class x;
                  ecc_point_get(&c->shared, x.get_mpz_t(), nullptr);
                  return BigEndian(x.get_mpz_t());
                });
  }
  if (operation == "sign") {
    return task(
        [](const PeerCase& one, auto& c) {
          ecdsa_sign(&c->key, nullptr, Random, one.data.size, one.data.data, &c->signature);
        },
        [](const auto& c) { return Join(BigEndian(c->signature.r), BigEndian(c->signature.s)); });
  }
  return task(
      [](const PeerCase& one, auto& c) {
        c->valid = ecdsa_verify(&c->own, one.data.size, one.data.data, &c->signature);
      },
      [](const auto& c) { return Bytes{c->valid}; });
}

const char* Version() {
  static const std::string kVersion =
      std::to_string(nettle_version_major()) + "." + std::to_string(nettle_version_minor());
  return kVersion.c_str();
}

}  // namespace
}  // namespace ecsm::peer

const PeerPlugin ecsm_peer =
    ecsm::peer::Plugin<ecsm::peer::PrepareTask>("Nettle", ecsm::peer::Version);
