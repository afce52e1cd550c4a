#include "key_formats/asn1_structures.h"

#include <openssl/asn1t.h>

#include <utility>

namespace ecsm::server::asn1 {
namespace {

// OpenSSL also calls it for a structure that it gave up on half-way.
template <typename Structure>
int WipeOnFree(int operation, ASN1_VALUE** value, const ASN1_ITEM* /*item*/, void* /*argument*/) {
  if (operation == ASN1_OP_FREE_PRE) {
    ASN1_STRING_clear_free(
        std::exchange(reinterpret_cast<Structure*>(*value)->private_key, nullptr));
  }
  return 1;
}

// clang-format off
ASN1_SEQUENCE_cb(OneAsymmetricKey, WipeOnFree<OneAsymmetricKey>) = {
    ASN1_SIMPLE(OneAsymmetricKey, version, ASN1_INTEGER),
    ASN1_SIMPLE(OneAsymmetricKey, algorithm, X509_ALGOR),
    ASN1_SIMPLE(OneAsymmetricKey, private_key, ASN1_OCTET_STRING),
    ASN1_IMP_SET_OF_OPT(OneAsymmetricKey, attributes, ASN1_ANY, 0),
    ASN1_IMP_OPT(OneAsymmetricKey, public_key, ASN1_BIT_STRING, 1),
} ASN1_SEQUENCE_END_cb(OneAsymmetricKey, OneAsymmetricKey)

ASN1_SEQUENCE_cb(EcPrivateKey, WipeOnFree<EcPrivateKey>) = {
    ASN1_SIMPLE(EcPrivateKey, version, ASN1_INTEGER),
    ASN1_SIMPLE(EcPrivateKey, private_key, ASN1_OCTET_STRING),
    ASN1_EXP_OPT(EcPrivateKey, parameters, ASN1_ANY, 0),
    ASN1_EXP_OPT(EcPrivateKey, public_key, ASN1_BIT_STRING, 1),
} ASN1_SEQUENCE_END_cb(EcPrivateKey, EcPrivateKey)

ASN1_SEQUENCE(Coefficients) = {
    ASN1_SIMPLE(Coefficients, a, ASN1_OCTET_STRING),
    ASN1_SIMPLE(Coefficients, b, ASN1_OCTET_STRING),
    ASN1_OPT(Coefficients, seed, ASN1_BIT_STRING),
} ASN1_SEQUENCE_END(Coefficients)

ASN1_SEQUENCE(SpecifiedEcDomain) = {
    ASN1_SIMPLE(SpecifiedEcDomain, version, ASN1_INTEGER),
    ASN1_SIMPLE(SpecifiedEcDomain, field, ASN1_SEQUENCE),
    ASN1_SIMPLE(SpecifiedEcDomain, curve, Coefficients),
    ASN1_SIMPLE(SpecifiedEcDomain, base, ASN1_OCTET_STRING),
    ASN1_SIMPLE(SpecifiedEcDomain, order, ASN1_INTEGER),
    ASN1_OPT(SpecifiedEcDomain, cofactor, ASN1_INTEGER),
} ASN1_SEQUENCE_END(SpecifiedEcDomain)

ASN1_SEQUENCE(SubjectPublicKeyInfo) = {
    ASN1_SIMPLE(SubjectPublicKeyInfo, algorithm, X509_ALGOR),
    ASN1_SIMPLE(SubjectPublicKeyInfo, public_key, ASN1_BIT_STRING),
} ASN1_SEQUENCE_END(SubjectPublicKeyInfo)

ASN1_SEQUENCE(TbsCertificate) = {
    ASN1_EXP_OPT(TbsCertificate, version, ASN1_INTEGER, 0),
    ASN1_SIMPLE(TbsCertificate, serial_number, ASN1_INTEGER),
    ASN1_SIMPLE(TbsCertificate, signature, X509_ALGOR),
    ASN1_SIMPLE(TbsCertificate, issuer, X509_NAME),
    ASN1_SIMPLE(TbsCertificate, validity, ASN1_SEQUENCE),
    ASN1_SIMPLE(TbsCertificate, subject, X509_NAME),
    ASN1_SIMPLE(TbsCertificate, key, SubjectPublicKeyInfo),
    ASN1_IMP_OPT(TbsCertificate, issuer_id, ASN1_BIT_STRING, 1),
    ASN1_IMP_OPT(TbsCertificate, subject_id, ASN1_BIT_STRING, 2),
    ASN1_EXP_OPT(TbsCertificate, extensions, ASN1_SEQUENCE, 3),
} ASN1_SEQUENCE_END(TbsCertificate)

ASN1_SEQUENCE(Certificate) = {
    ASN1_SIMPLE(Certificate, contents, TbsCertificate),
    ASN1_SIMPLE(Certificate, algorithm, X509_ALGOR),
    ASN1_SIMPLE(Certificate, signature, ASN1_BIT_STRING),
} ASN1_SEQUENCE_END(Certificate)

const ASN1_ITEM* ItemOf(OneAsymmetricKey*) { return OneAsymmetricKey_it(); }
const ASN1_ITEM* ItemOf(EcPrivateKey*) { return EcPrivateKey_it(); }
const ASN1_ITEM* ItemOf(SpecifiedEcDomain*) { return SpecifiedEcDomain_it(); }
const ASN1_ITEM* ItemOf(SubjectPublicKeyInfo*) { return SubjectPublicKeyInfo_it(); }
const ASN1_ITEM* ItemOf(Certificate*) { return Certificate_it(); }
const ASN1_ITEM* ItemOf(X509_SIG*) { return X509_SIG_it(); }
const ASN1_ITEM* ItemOf(ASN1_SEQUENCE_ANY*) { return ASN1_SEQUENCE_ANY_it(); }
// clang-format on

}  // namespace

template <typename Structure>
Decoded<Structure> Decode(std::string_view der) {
  const ASN1_ITEM* item = ItemOf(static_cast<Structure*>(nullptr));
  const uint8_t* next = AsBytes(der).data();
  ASN1_VALUE* value = ASN1_item_d2i(nullptr, &next, static_cast<long>(der.size()), item);
  Decoded<Structure> decoded(reinterpret_cast<Structure*>(value), {item});
  if (next != AsBytes(der).data() + der.size()) decoded.reset();
  return decoded;
}

template Decoded<OneAsymmetricKey> Decode(std::string_view);
template Decoded<EcPrivateKey> Decode(std::string_view);
template Decoded<SpecifiedEcDomain> Decode(std::string_view);
template Decoded<SubjectPublicKeyInfo> Decode(std::string_view);
template Decoded<Certificate> Decode(std::string_view);
template Decoded<X509_SIG> Decode(std::string_view);
template Decoded<ASN1_SEQUENCE_ANY> Decode(std::string_view);

}  // namespace ecsm::server::asn1
