// AWS-LC through its lowest public interface, which is quicker than EVP: keys are parsed
// beforehand, and signatures are never in DER.
#include <openssl/bn.h>
#include <openssl/curve25519.h>
#include <openssl/ec_key.h>
#include <openssl/ecdh.h>
#include <openssl/ecdsa.h>
#include <openssl/nid.h>

#include "task.h"

namespace ecsm::peer {
namespace {

Bytes BigEndian(const BIGNUM* number, size_t width) {
  Bytes bytes(width);
  Require(BN_bn2bin_padded(bytes.data(), width, number) == 1);
  return bytes;
}

struct EcCase {
  EcCase(int nid, const PeerCase& one)
      : width(one.private_key.size),
        key(EC_KEY_new_by_curve_name(nid)),
        other(Point(one.other_public_key)),
        signature(ECDSA_SIG_new()),
        out(one.public_key.size) {
    const bssl::UniquePtr<BIGNUM> scalar(BN_bin2bn(one.private_key.data, width, nullptr));
    Require(EC_KEY_set_private_key(key.get(), scalar.get()) == 1);
    Require(EC_KEY_set_public_key(key.get(), Point(one.public_key).get()) == 1);
    ECDSA_SIG_set0(signature.get(), BN_bin2bn(one.signature.data, width, nullptr),
                   BN_bin2bn(one.signature.data + width, width, nullptr));
  }

  const EC_GROUP* group() const { return EC_KEY_get0_group(key.get()); }

  bssl::UniquePtr<EC_POINT> Point(PeerBytes bytes) const {
    bssl::UniquePtr<EC_POINT> point(EC_POINT_new(group()));
    Require(EC_POINT_oct2point(group(), point.get(), bytes.data, bytes.size, nullptr) == 1);
    return point;
  }

  size_t width;
  bssl::UniquePtr<EC_KEY> key;
  bssl::UniquePtr<EC_POINT> other;
  bssl::UniquePtr<ECDSA_SIG> signature;
  Bytes out;
};

Task Weierstrass(int nid, std::string_view operation, Cases cases) {
  const auto task = [&](auto run, auto result) {
    return ForEachCase(cases, [&](const PeerCase& one) { return EcCase(nid, one); }, run, result);
  };
  if (operation == "generate_key") {
    // The point stays projective until it is encoded, so encoding is part of the work.
    return task(
        [](const PeerCase&, EcCase& c) {
          Require(EC_KEY_generate_key(c.key.get()) == 1);
          EC_POINT_point2oct(c.group(), EC_KEY_get0_public_key(c.key.get()),
                             POINT_CONVERSION_UNCOMPRESSED, c.out.data(), c.out.size(), nullptr);
        },
        [](const EcCase& c) {
          return Join(BigEndian(EC_KEY_get0_private_key(c.key.get()), c.width), c.out);
        });
  }
  if (operation == "ecdh") {
    return task(
        [](const PeerCase&, EcCase& c) {
          ECDH_compute_key(c.out.data(), c.width, c.other.get(), c.key.get(), nullptr);
        },
        [](const EcCase& c) { return Copy({c.out.data(), c.width}); });
  }
  if (operation == "sign") {
    return task(
        [](const PeerCase& one, EcCase& c) {
          c.signature.reset(ECDSA_do_sign(one.data.data, one.data.size, c.key.get()));
          Require(c.signature != nullptr);
        },
        [](const EcCase& c) {
          return Join(BigEndian(c.signature->r, c.width), BigEndian(c.signature->s, c.width));
        });
  }
  return task(
      [](const PeerCase& one, EcCase& c) {
        c.out[0] = ECDSA_do_verify(one.data.data, one.data.size, c.signature.get(), c.key.get());
      },
      [](const EcCase& c) { return Bytes{c.out[0]}; });
}

Task Ed25519(std::string_view operation, Cases cases) {
  if (operation == "generate_key") {
    // AWS-LC's private key is the seed then the public key.
    return WritingBytes(cases, 64, [](const PeerCase&, uint8_t* out) {
      uint8_t public_key[32];
      ED25519_keypair(public_key, out);
    });
  }
  if (operation == "sign") {
    return SigningWithSeedAndPoint(cases, [](PeerBytes message, const uint8_t* key, uint8_t* out) {
      ED25519_sign(out, message.data, message.size, key);
    });
  }
  return WritingBytes(cases, 1, [](const PeerCase& one, uint8_t* out) {
    *out = ED25519_verify(one.data.data, one.data.size, one.signature.data, one.public_key.data);
  });
}

Task Montgomery(std::string_view operation, Cases cases) {
  if (operation == "generate_key") {
    return WritingBytes(cases, 64,
                        [](const PeerCase&, uint8_t* out) { X25519_keypair(out + 32, out); });
  }
  return WritingBytes(cases, 32, [](const PeerCase& one, uint8_t* out) {
    X25519(out, one.private_key.data, one.other_public_key.data);
  });
}

std::optional<Task> PrepareTask(std::string_view curve, std::string_view operation, Cases cases) {
  if (curve == "Ed25519") return Ed25519(operation, cases);
  if (curve == "X25519") return Montgomery(operation, cases);
  const int nid = curve == "secp256k1" ? NID_secp256k1 : EC_curve_nist2nid(curve.data());
  if (nid == NID_undef) return std::nullopt;
  return Weierstrass(nid, operation, cases);
}

}  // namespace
}  // namespace ecsm::peer

const PeerPlugin ecsm_peer = ecsm::peer::Plugin<ecsm::peer::PrepareTask>(
    "AWS-LC", [] { return AWSLC_VERSION_NUMBER_STRING; });
