#include "keys/asn1_keys.h"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/x509.h>

#include <array>
#include <new>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "keys/curve_names.h"
#include "support/openssl.h"
#include "support/pem.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using Pkey = Owned<EVP_PKEY, EVP_PKEY_free>;
using Certificate = Owned<X509, X509_free>;

constexpr size_t kOctetKeyBytes = 32;

// Null unless the whole of `der` is one such object.
template <typename Pointer>
Pointer Decode(auto d2i, std::string_view der) {
  const uint8_t* next = AsBytes(der).data();
  Pointer object(d2i(nullptr, &next, static_cast<long>(der.size())));
  if (next != AsBytes(der).data() + der.size()) object.reset();
  return object;
}

Pkey DecodeHalf(KeyHalf half, std::string_view der) {
  if (half == KeyHalf::kPrivate) return Decode<Pkey>(d2i_AutoPrivateKey, der);
  if (Pkey key = Decode<Pkey>(d2i_PUBKEY, der)) return key;
  const auto certificate = Decode<Certificate>(d2i_X509, der);
  return Pkey(certificate ? X509_get_pubkey(certificate.get()) : nullptr);
}

// Says what `der` is instead of the half that was wanted.
absl::Status Diagnose(KeyHalf wanted, std::string_view der) {
  if (der.find("-----BEGIN ") != std::string_view::npos) {
    return absl::InvalidArgumentError("is PEM text, not DER; send it as `pem`");
  }
  if (Decode<Owned<X509_SIG, X509_SIG_free>>(d2i_X509_SIG, der)) {
    return wanted == KeyHalf::kPrivate ? EncryptedKeyError() : WrongHalfError(wanted);
  }
  if (DecodeHalf(wanted == KeyHalf::kPrivate ? KeyHalf::kPublic : KeyHalf::kPrivate, der)) {
    return WrongHalfError(wanted);
  }
  return absl::InvalidArgumentError(
      wanted == KeyHalf::kPrivate
          ? "is not a valid PKCS#8 or SEC 1 private key"
          : "is not a valid SubjectPublicKeyInfo or certificate, or its point is not on the curve");
}

absl::StatusOr<Curve> CurveOf(const EVP_PKEY* key) {
  int nid = EVP_PKEY_get_base_id(key);
  if (nid == EVP_PKEY_RSA || nid == EVP_PKEY_RSA_PSS) return RsaKeyError();
  if (nid == EVP_PKEY_EC) {
    // OpenSSL gives explicit parameters a name if they all equal those of a curve that it knows.
    std::array<char, 64> name{};
    if (EVP_PKEY_get_group_name(key, name.data(), name.size(), nullptr) != 1) {
      return absl::InvalidArgumentError("has curve parameters that match no named curve");
    }
    nid = OBJ_txt2nid(name.data());
  }
  const std::optional<Curve> curve = CurveOfNid(nid);
  if (!curve) return OtherAlgorithmError();
  return *curve;
}

// Uncompressed. Empty for the point at infinity.
std::string PointOf(EVP_PKEY* key) {
  EVP_PKEY_set_utf8_string_param(key, OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT, "uncompressed");
  std::array<uint8_t, 1 + 2 * kMaxElementBytes> point{};
  size_t size = 0;
  if (EVP_PKEY_get_octet_string_param(key, OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size(),
                                      &size) != 1) {
    return {};
  }
  return std::string(AsText({point.data(), size}));
}

absl::StatusOr<SecretString> ScalarOf(const EVP_PKEY* key, Curve curve) {
  const bool octets = NamesOf(curve).octet_keys();
  size_t size = octets ? kOctetKeyBytes : Info(curve).order_bytes;
  SecretString scalar;
  scalar.Reveal().resize(size);
  auto* bytes = reinterpret_cast<uint8_t*>(scalar.Reveal().data());
  if (octets) {
    if (EVP_PKEY_get_raw_private_key(key, bytes, &size) == 1) return scalar;
  } else if (BIGNUM* number = nullptr;
             EVP_PKEY_get_bn_param(key, OSSL_PKEY_PARAM_PRIV_KEY, &number) == 1) {
    const Owned<BIGNUM, BN_clear_free> owner(number);
    if (BN_bn2binpad(number, bytes, static_cast<int>(size)) > 0) return scalar;
  }
  return absl::InvalidArgumentError("holds no scalar, or one that is too large for its curve");
}

// RFC 5958 lets PKCS#8 end with the public key, as `[1] BIT STRING`. OpenSSL passes over it.
std::optional<std::string_view> AppendedOctetKey(std::string_view der) {
  constexpr std::string_view kHeader("\x81\x21\x00", 3);
  constexpr size_t kShortestPkcs8 = 48;
  if (der.size() < kShortestPkcs8 + kHeader.size() + kOctetKeyBytes) return std::nullopt;
  const std::string_view before = der.substr(0, der.size() - kOctetKeyBytes);
  if (!before.ends_with(kHeader)) return std::nullopt;
  return der.substr(before.size());
}

// Says what the blocks hold instead of the half that was wanted.
absl::Status Diagnose(KeyHalf wanted, const std::vector<PemBlock>& blocks) {
  for (const PemBlock& block : blocks) {
    if (block.label.ends_with(" KEY") || block.label == "CERTIFICATE")
      return WrongHalfError(wanted);
  }
  return absl::InvalidArgumentError(
      "has no PEM block with a key; parameters and certificate requests do not count");
}

bool Holds(KeyHalf half, const PemBlock& block) {
  if (half == KeyHalf::kPrivate) return block.label.ends_with("PRIVATE KEY");
  return block.label.ends_with("PUBLIC KEY") || block.label == "CERTIFICATE";
}

// Whether they are certificates, each naming the next as its issuer.
bool IsChain(const std::vector<PemBlock>& blocks) {
  Certificate previous;
  for (const PemBlock& block : blocks) {
    const absl::StatusOr<SecretString> der = block.Der();
    Certificate next = der.ok() ? Decode<Certificate>(d2i_X509, der->Reveal()) : nullptr;
    if (!next) return false;
    if (previous && X509_NAME_cmp(X509_get_issuer_name(previous.get()),
                                  X509_get_subject_name(next.get())) != 0) {
      return false;
    }
    previous = std::move(next);
  }
  return true;
}

}  // namespace

absl::StatusOr<KeyMaterial> ReadDerKey(KeyHalf half, std::string_view der) {
  const absl::Cleanup forget_errors = [] { ERR_clear_error(); };
  const Pkey key = DecodeHalf(half, der);
  if (!key) return Diagnose(half, der);

  KeyMaterial found;
  ECSM_ASSIGN_OR_RETURN(found.curve, CurveOf(key.get()));
  found.point = PointOf(key.get());
  if (half == KeyHalf::kPrivate) {
    ECSM_ASSIGN_OR_RETURN(found.scalar, ScalarOf(key.get(), found.curve));
    if (NamesOf(found.curve).octet_keys()) found.point = AppendedOctetKey(der).value_or("");
  }
  return found;
}

absl::StatusOr<KeyMaterial> ReadPemKey(KeyHalf half, std::string_view pem) {
  const absl::Cleanup forget_errors = [] { ERR_clear_error(); };
  if (Trimmed(pem).starts_with('{')) {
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
  ECSM_ASSIGN_OR_RETURN(const SecretString der, block.Der());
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
