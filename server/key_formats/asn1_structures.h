// The ASN.1 structures that hold keys, for OpenSSL's template decoder. It only takes bytes apart.
// OpenSSL's EVP decoders also compute with the numbers that they find, for as long as the sender
// likes: a DSA key of a few kilobytes costs seconds.
#pragma once

#include <openssl/asn1.h>
#include <openssl/x509.h>

#include <memory>
#include <string_view>

#include "ecsm/bytes.h"

namespace ecsm::server::asn1 {

// An optional member that is absent is null.

// RFC 5958, section 2: PKCS#8 in both its versions.
struct OneAsymmetricKey {
  ASN1_INTEGER* version;
  X509_ALGOR* algorithm;
  ASN1_OCTET_STRING* private_key;    // Wiped when dropped.
  STACK_OF(ASN1_TYPE) * attributes;  // Optional.
  ASN1_BIT_STRING* public_key;       // Optional.
};

// SEC 1, appendix C.4.
struct EcPrivateKey {
  ASN1_INTEGER* version;
  ASN1_OCTET_STRING* private_key;  // Wiped when dropped.
  ASN1_TYPE* parameters;           // Optional.
  ASN1_BIT_STRING* public_key;     // Optional.
};

// SEC 1, appendix C.2.
struct Coefficients {
  ASN1_OCTET_STRING* a;
  ASN1_OCTET_STRING* b;
  ASN1_BIT_STRING* seed;  // Optional.
};
struct SpecifiedEcDomain {
  ASN1_INTEGER* version;
  ASN1_STRING* field;
  Coefficients* curve;
  ASN1_OCTET_STRING* base;
  ASN1_INTEGER* order;
  ASN1_INTEGER* cofactor;  // Optional.
};

// RFC 5280, section 4.1.
struct SubjectPublicKeyInfo {
  X509_ALGOR* algorithm;
  ASN1_BIT_STRING* public_key;
};
struct TbsCertificate {
  ASN1_INTEGER* version;  // Optional.
  ASN1_INTEGER* serial_number;
  X509_ALGOR* signature;
  X509_NAME* issuer;
  ASN1_STRING* validity;
  X509_NAME* subject;
  SubjectPublicKeyInfo* key;
  ASN1_BIT_STRING* issuer_id;   // Optional.
  ASN1_BIT_STRING* subject_id;  // Optional.
  ASN1_STRING* extensions;      // Optional.
};
struct Certificate {
  TbsCertificate* contents;
  X509_ALGOR* algorithm;
  ASN1_BIT_STRING* signature;
};

struct Free {
  void operator()(void* value) const { ASN1_item_free(static_cast<ASN1_VALUE*>(value), item); }
  const ASN1_ITEM* item = nullptr;
};
template <typename Structure>
using Decoded = std::unique_ptr<Structure, Free>;

// Null unless the whole of `der` is one such structure. Also for OpenSSL's X509_SIG, which has the
// shape of an encrypted PKCS#8, and for ASN1_SEQUENCE_ANY.
template <typename Structure>
Decoded<Structure> Decode(std::string_view der);

// Empty if `string` is null.
inline std::string_view Contents(const ASN1_STRING* string) {
  if (string == nullptr) return {};
  return AsText({ASN1_STRING_get0_data(string), static_cast<size_t>(ASN1_STRING_length(string))});
}

}  // namespace ecsm::server::asn1
