#include "key_formats/asn1_keys.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <new>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "key_formats/asn1_structures.h"
#include "key_formats/curve_names.h"
#include "key_formats/explicit_curves.h"
#include "support/openssl.h"
#include "support/pem.h"
#include "support/secret_text.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using asn1::Contents;
using asn1::Decode;

absl::Status MalformedPrivateKey() {
  return absl::InvalidArgumentError("is not a valid PKCS#8 or SEC 1 private key");
}

// From the ECParameters of RFC 5480, section 2.1.1, which may be absent.
absl::StatusOr<Curve> CurveOfParameters(const ASN1_TYPE* parameters) {
  const int type = parameters != nullptr ? ASN1_TYPE_get(parameters) : V_ASN1_NULL;
  if (type == V_ASN1_OBJECT) {
    const std::optional<Curve> curve = CurveOfNid(OBJ_obj2nid(parameters->value.object));
    if (curve && !NamesOf(*curve).octet_keys()) return *curve;
    return OtherAlgorithmError();
  }
  if (type != V_ASN1_SEQUENCE) return absl::InvalidArgumentError("does not name its curve");
  const auto curve = CurveOfExplicitParameters(Contents(parameters->value.sequence));
  if (!curve) return absl::InvalidArgumentError("has curve parameters that match no named curve");
  return *curve;
}

absl::StatusOr<Curve> CurveOfAlgorithm(const X509_ALGOR& algorithm) {
  const int nid = OBJ_obj2nid(algorithm.algorithm);
  if (nid == NID_X9_62_id_ecPublicKey) return CurveOfParameters(algorithm.parameter);
  if (nid == NID_rsaEncryption || nid == NID_rsassaPss) return RsaKeyError();
  const std::optional<Curve> curve = CurveOfNid(nid);
  if (curve && NamesOf(*curve).octet_keys()) return *curve;
  return OtherAlgorithmError();
}

// As wide as the order. Some writers drop leading zeros, and some add one for a sign.
absl::StatusOr<SecretString> ScalarOf(std::string_view bytes, Curve curve) {
  const size_t width = Info(curve).order_bytes;
  // Public: in a valid key, whatever is beyond the width is zero.
  while (bytes.size() > width && bytes.front() == '\0') bytes.remove_prefix(1);
  if (bytes.size() > width) {
    return absl::InvalidArgumentError("holds a scalar that is too large for its curve");
  }
  SecretString scalar;
  scalar.Reveal().resize(width);
  bytes.copy(scalar.Reveal().data() + width - bytes.size(), bytes.size());
  return scalar;
}

absl::StatusOr<KeyMaterial> ReadSec1(const asn1::EcPrivateKey& key, Curve curve) {
  ECSM_ASSIGN_OR_RETURN(SecretString scalar, ScalarOf(Contents(key.private_key), curve));
  KeyMaterial found = {curve, std::move(scalar), {}};
  if (key.public_key != nullptr) found.points.emplace_back(Contents(key.public_key));
  return found;
}

// What PKCS#8 wraps: an ECPrivateKey, or the OCTET STRING of RFC 8410, section 7.
absl::StatusOr<KeyMaterial> Unwrap(std::string_view wrapped, Curve curve) {
  if (NamesOf(curve).octet_keys()) {
    if (wrapped.size() != 2 + 32 || !wrapped.starts_with("\x04\x20")) return MalformedPrivateKey();
    ECSM_ASSIGN_OR_RETURN(SecretString octets, ScalarOf(wrapped.substr(2), curve));
    return KeyMaterial{curve, std::move(octets), {}};
  }
  const auto key = Decode<asn1::EcPrivateKey>(wrapped);
  if (!key) return MalformedPrivateKey();
  if (key->parameters != nullptr) {
    ECSM_ASSIGN_OR_RETURN(const Curve inner, CurveOfParameters(key->parameters));
    if (inner != curve) return absl::InvalidArgumentError("names two different curves");
  }
  return ReadSec1(*key, curve);
}

absl::StatusOr<KeyMaterial> ReadPkcs8(const asn1::OneAsymmetricKey& key) {
  ECSM_ASSIGN_OR_RETURN(const Curve curve, CurveOfAlgorithm(*key.algorithm));
  ECSM_ASSIGN_OR_RETURN(KeyMaterial found, Unwrap(Contents(key.private_key), curve));
  if (key.public_key != nullptr) found.points.emplace_back(Contents(key.public_key));
  return found;
}

absl::StatusOr<KeyMaterial> ReadPublicKeyInfo(const asn1::SubjectPublicKeyInfo& key) {
  ECSM_ASSIGN_OR_RETURN(const Curve curve, CurveOfAlgorithm(*key.algorithm));
  return KeyMaterial{curve, {}, {std::string(Contents(key.public_key))}};
}

// Nothing, if `der` has none of the shapes that hold this half.
std::optional<absl::StatusOr<KeyMaterial>> ReadHalf(KeyHalf half, std::string_view der) {
  if (half == KeyHalf::kPublic) {
    if (const auto key = Decode<asn1::SubjectPublicKeyInfo>(der)) return ReadPublicKeyInfo(*key);
    const auto certificate = Decode<asn1::Certificate>(der);
    if (certificate) return ReadPublicKeyInfo(*certificate->contents->key);
    return std::nullopt;
  }
  if (const auto key = Decode<asn1::OneAsymmetricKey>(der)) return ReadPkcs8(*key);
  if (const auto key = Decode<asn1::EcPrivateKey>(der)) {
    ECSM_ASSIGN_OR_RETURN(const Curve curve, CurveOfParameters(key->parameters));
    return ReadSec1(*key, curve);
  }
  if (Decode<X509_SIG>(der)) return EncryptedKeyError();
  // PKCS#1 is a row of nine numbers.
  const auto row = Decode<ASN1_SEQUENCE_ANY>(der);
  if (row && sk_ASN1_TYPE_num(row.get()) == 9) return RsaKeyError();
  return std::nullopt;
}

// Says what `der` is instead of the half that was wanted.
absl::Status Diagnose(KeyHalf wanted, std::string_view der) {
  if (ct::Contains(der, "-----BEGIN ")) {
    return absl::InvalidArgumentError("is PEM text, not DER; send it as `pem`");
  }
  if (ReadHalf(wanted == KeyHalf::kPrivate ? KeyHalf::kPublic : KeyHalf::kPrivate, der)) {
    return WrongHalfError(wanted);
  }
  if (wanted == KeyHalf::kPrivate) return MalformedPrivateKey();
  return absl::InvalidArgumentError("is not a valid SubjectPublicKeyInfo or certificate");
}

bool IsCertificate(const PemBlock& block) {
  return block.label == "CERTIFICATE" || block.label == "X509 CERTIFICATE" ||
         block.label == "TRUSTED CERTIFICATE";
}

// Leaves out the trust settings, which OpenSSL writes after a certificate.
absl::StatusOr<SecretString> DerOf(const PemBlock& block) {
  ECSM_ASSIGN_OR_RETURN(SecretString der, block.Der());
  if (block.label != "TRUSTED CERTIFICATE") return der;
  const ByteView bytes = AsBytes(der.Reveal());
  const uint8_t* contents = bytes.data();
  long size = 0;
  int tag = 0;
  int tag_class = 0;
  if (ASN1_get_object(&contents, &size, &tag, &tag_class, static_cast<long>(bytes.size())) ==
      V_ASN1_CONSTRUCTED) {
    der.Reveal().resize(contents - bytes.data() + size);
  }
  return der;
}

// Says what the blocks hold instead of the half that was wanted.
absl::Status Diagnose(KeyHalf wanted, const std::vector<PemBlock>& blocks) {
  for (const PemBlock& block : blocks) {
    if (block.label.ends_with(" KEY") || IsCertificate(block)) return WrongHalfError(wanted);
  }
  return absl::InvalidArgumentError(
      "has no PEM block with a key; parameters and certificate requests do not count");
}

bool Holds(KeyHalf half, const PemBlock& block) {
  if (half == KeyHalf::kPrivate) return block.label.ends_with("PRIVATE KEY");
  return block.label.ends_with("PUBLIC KEY") || IsCertificate(block);
}

// Whether they are certificates, each naming the next as its issuer.
bool IsChain(const std::vector<PemBlock>& blocks) {
  asn1::Decoded<asn1::Certificate> previous;
  for (const PemBlock& block : blocks) {
    const absl::StatusOr<SecretString> der = DerOf(block);
    if (!der.ok()) return false;
    auto next = Decode<asn1::Certificate>(der->Reveal());
    if (!next) return false;
    if (previous && X509_NAME_cmp(previous->contents->issuer, next->contents->subject) != 0) {
      return false;
    }
    previous = std::move(next);
  }
  return true;
}

}  // namespace

absl::StatusOr<KeyMaterial> ReadDerKey(KeyHalf half, std::string_view der) {
  const absl::Cleanup forget_errors = [] { ERR_clear_error(); };
  std::optional<absl::StatusOr<KeyMaterial>> found = ReadHalf(half, der);
  if (!found) return Diagnose(half, der);
  return *std::move(found);
}

absl::StatusOr<KeyMaterial> ReadPemKey(KeyHalf half, std::string_view pem) {
  const absl::Cleanup forget_errors = [] { ERR_clear_error(); };
  if (ct::StartsWith(Trimmed(pem), "{")) {
    return absl::InvalidArgumentError("is JSON, not PEM; send a JSON Web Key as `jwk`");
  }
  ECSM_ASSIGN_OR_RETURN(const std::vector<PemBlock> blocks, SplitPem(pem));
  std::vector<PemBlock> keys;
  for (const PemBlock& block : blocks) {
    if (Holds(half, block)) keys.push_back(block);
  }
  if (keys.empty()) return Diagnose(half, blocks);
  if (keys.size() > 1 && !IsChain(keys)) {
    return absl::InvalidArgumentError("holds more than one key; send only the one to use");
  }

  const PemBlock& block = keys.front();
  if (block.label.starts_with("RSA ")) return RsaKeyError();
  if (block.encrypted()) return EncryptedKeyError();
  if (block.label.starts_with("OPENSSH ")) {
    return absl::InvalidArgumentError("is in OpenSSH's own format; convert it to PKCS#8");
  }
  ECSM_ASSIGN_OR_RETURN(const SecretString der, DerOf(block));
  return ReadDerKey(half, der.Reveal());
}

std::string WritePem(const PublicKey& key) {
  const CurveNames& names = NamesOf(key.curve());
  ASN1_OBJECT* curve = OBJ_nid2obj(names.nid);
  const bool octets = names.octet_keys();

  // Put together by hand, because an EVP_PKEY would cost a second validation of the point.
  const Owned<X509_PUBKEY, X509_PUBKEY_free> info(X509_PUBKEY_new());
  const Owned<BIO, BIO_free> out(BIO_new(BIO_s_mem()));
  auto* point = static_cast<uint8_t*>(OPENSSL_memdup(key.point().data(), key.point().size()));
  if (!info || !out || point == nullptr ||
      X509_PUBKEY_set0_param(info.get(), octets ? curve : OBJ_nid2obj(NID_X9_62_id_ecPublicKey),
                             octets ? V_ASN1_UNDEF : V_ASN1_OBJECT, octets ? nullptr : curve, point,
                             static_cast<int>(key.point().size())) != 1 ||
      PEM_write_bio_X509_PUBKEY(out.get(), info.get()) != 1) {
    throw std::bad_alloc();
  }
  char* text = nullptr;
  const long size = BIO_get_mem_data(out.get(), &text);
  return {text, static_cast<size_t>(size)};
}

}  // namespace ecsm::server
