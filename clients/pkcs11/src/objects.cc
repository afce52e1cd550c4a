#include "objects.h"

#include <openssl/evp.h>

#include <algorithm>

#include "der.h"
#include "mechanisms.h"
#include "openssl.h"

namespace ecsm::pkcs11 {
namespace {

constexpr CK_ULONG kCategoryTokenUser = 1;
constexpr CK_ULONG kCategoryAuthority = 2;

std::string AsNumber(CK_ULONG number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string AsFlag(bool flag) { return {static_cast<char>(flag)}; }

CK_RV Withhold(CK_ATTRIBUTE& attribute, CK_RV code) {
  attribute.ulValueLen = CK_UNAVAILABLE_INFORMATION;
  return code;
}

CK_RV Deliver(std::string_view bytes, CK_ATTRIBUTE& attribute) {
  if (attribute.pValue != nullptr) {
    if (attribute.ulValueLen < bytes.size()) return Withhold(attribute, CKR_BUFFER_TOO_SMALL);
    bytes.copy(static_cast<char*>(attribute.pValue), bytes.size());
  }
  attribute.ulValueLen = bytes.size();
  return CKR_OK;
}

// The fields of a TBSCertificate that follow its version (RFC 5280, 4.1).
enum CertificateField : uint8_t { kSerial = 0, kIssuer = 2, kSubject = 4, kPublicKeyInfo = 5 };

std::string FieldOf(std::string_view certificate, CertificateField wanted) {
  std::string_view parts = TakeDer(certificate).content;
  std::string_view fields = TakeDer(parts).content;
  if (fields.starts_with('\xa0')) TakeDer(fields);
  for (int field = 0; field < wanted; ++field) TakeDer(fields);
  return std::string(TakeDer(fields).whole);
}

std::string AllowedMechanisms(const KeyVersion& key) {
  std::string types;
  for (const Mechanism& mechanism : kMechanisms) {
    if (mechanism.key_type == key.curve->key_type &&
        mechanism.flags == (key.signs ? kSigning : CKF_DERIVE)) {
      types += AsNumber(mechanism.type);
    }
  }
  return types;
}

}  // namespace

bool Object::Has(const CK_ATTRIBUTE& attribute) const {
  return Attribute(attribute.type) == Template::BytesOf(attribute);
}

bool Object::Matches(const Template& wanted) const {
  return std::ranges::all_of(wanted, [this](const CK_ATTRIBUTE& each) { return Has(each); });
}

CK_RV Object::Read(CK_ATTRIBUTE& attribute) const {
  const std::optional<std::string> bytes = Attribute(attribute.type);
  return bytes ? Deliver(*bytes, attribute) : Withhold(attribute, CKR_ATTRIBUTE_TYPE_INVALID);
}

std::string StoredObject::FullName() const {
  const std::string version = key_->name + "@" + std::to_string(key_->number);
  return issuer_ == 0 ? version : version + "#" + std::to_string(issuer_);
}

std::string StoredObject::Id() const {
  std::string name = FullName();
  if (name.size() <= kLongestId) return name;
  std::array<unsigned char, kHashedIdBytes> digest{};
  const InOpenSsl inside;
  Require(EVP_Q_digest(OwnContext(inside), "SHA256", nullptr, name.data(), name.size(),
                       digest.data(), nullptr) == 1,
          CKR_FUNCTION_FAILED, "OpenSSL could not hash");
  return {digest.begin(), digest.end()};
}

// A promotion changes labels, and a program that noted one must still find its version: libp11
// looks for the same label and ID again in each forked worker.
bool StoredObject::Matches(const Template& wanted) const {
  return std::ranges::all_of(wanted, [&](const CK_ATTRIBUTE& each) {
    if (Has(each)) return true;
    if (each.type != CKA_LABEL) return false;
    const std::string_view label = Template::BytesOf(each);
    return label == FullName() || (label == key_->name && wanted.Bytes(CKA_ID));
  });
}

CK_RV StoredObject::Read(CK_ATTRIBUTE& attribute) const {
  if (kind_ == CKO_PRIVATE_KEY && attribute.type == CKA_VALUE) {
    return Withhold(attribute, CKR_ATTRIBUTE_SENSITIVE);
  }
  return Object::Read(attribute);
}

std::optional<std::string> StoredObject::Attribute(CK_ATTRIBUTE_TYPE type) const {
  switch (type) {
    case CKA_CLASS:
      return AsNumber(kind_);
    case CKA_ID:
      return Id();
    case CKA_LABEL:
      return key_->primary && issuer_ == 0 ? key_->name : FullName();
    case CKA_TOKEN:
      return AsFlag(true);
    case CKA_PRIVATE:
      return AsFlag(needs_login_);
    case CKA_MODIFIABLE:
    case CKA_COPYABLE:
    case CKA_DESTROYABLE:
    case CKA_TRUSTED:
      return AsFlag(false);
    case CKA_START_DATE:
    case CKA_END_DATE:
      return "";
    default:
      return kind_ == CKO_CERTIFICATE ? CertificateAttribute(type) : KeyAttribute(type);
  }
}

std::optional<std::string> StoredObject::KeyAttribute(CK_ATTRIBUTE_TYPE type) const {
  const bool is_private = kind_ == CKO_PRIVATE_KEY;
  const auto flag_of = [](bool has_it, bool flag) {
    return has_it ? std::optional(AsFlag(flag)) : std::nullopt;
  };
  switch (type) {
    case CKA_KEY_TYPE:
      return AsNumber(key_->curve->key_type);
    case CKA_EC_PARAMS:
      return std::string(key_->curve->parameters);
    case CKA_EC_POINT:
      return OctetString(key_->point);
    case CKA_PUBLIC_KEY_INFO:
      return key_->public_key_info;
    case CKA_SUBJECT:
      return key_->certificates.empty() ? "" : FieldOf(key_->certificates[0], kSubject);
    case CKA_ALLOWED_MECHANISMS:
      return AllowedMechanisms(*key_);
    case CKA_DERIVE:
      return AsFlag(!key_->signs);
    case CKA_SIGN:
      return flag_of(is_private, key_->signs);
    case CKA_VERIFY:
      return flag_of(!is_private, key_->signs);
    case CKA_SENSITIVE:
      return flag_of(is_private, true);
    // A key does not say whether it was imported, so none claims to have been inside all its life.
    case CKA_LOCAL:
      return AsFlag(false);
    case CKA_KEY_GEN_MECHANISM:
      return AsNumber(CK_UNAVAILABLE_INFORMATION);
    case CKA_ALWAYS_SENSITIVE:
    case CKA_NEVER_EXTRACTABLE:
    case CKA_EXTRACTABLE:
    case CKA_ALWAYS_AUTHENTICATE:
    case CKA_DECRYPT:
    case CKA_SIGN_RECOVER:
    case CKA_UNWRAP:
    case CKA_WRAP_WITH_TRUSTED:
      return flag_of(is_private, false);
    case CKA_ENCRYPT:
    case CKA_VERIFY_RECOVER:
    case CKA_WRAP:
      return flag_of(!is_private, false);
    default:
      return std::nullopt;
  }
}

std::optional<std::string> StoredObject::CertificateAttribute(CK_ATTRIBUTE_TYPE type) const {
  const std::string& certificate = key_->certificates[issuer_];
  switch (type) {
    case CKA_VALUE:
      return certificate;
    case CKA_CERTIFICATE_TYPE:
      return AsNumber(CKC_X_509);
    case CKA_CERTIFICATE_CATEGORY:
      return AsNumber(issuer_ == 0 ? kCategoryTokenUser : kCategoryAuthority);
    case CKA_SERIAL_NUMBER:
      return FieldOf(certificate, kSerial);
    case CKA_ISSUER:
      return FieldOf(certificate, kIssuer);
    case CKA_SUBJECT:
      return FieldOf(certificate, kSubject);
    case CKA_PUBLIC_KEY_INFO:
      return FieldOf(certificate, kPublicKeyInfo);
    default:
      return std::nullopt;
  }
}

SharedSecret::SharedSecret(const SecretString& secret, const Template& asked)
    : key_type_(asked.Number(CKA_KEY_TYPE, CKK_GENERIC_SECRET)),
      sensitive_(asked.Flag(CKA_SENSITIVE, false)),
      extractable_(asked.Flag(CKA_EXTRACTABLE, true)),
      label_(asked.Bytes(CKA_LABEL).value_or("")),
      id_(asked.Bytes(CKA_ID).value_or("")) {
  Require(asked.Number(CKA_CLASS, CKO_SECRET_KEY) == CKO_SECRET_KEY &&
              (key_type_ == CKK_GENERIC_SECRET || key_type_ == CKK_AES) &&
              !asked.Flag(CKA_TOKEN, false),
          CKR_TEMPLATE_INCONSISTENT, "ECDH makes a generic secret or an AES key, in the session");
  const std::string_view whole = secret.Reveal();
  size_t size = asked.Number(CKA_VALUE_LEN, 0);
  if (size == 0) size = whole.size();
  Require(size <= whole.size() && (key_type_ != CKK_AES || size == 16 || size == 24 || size == 32),
          CKR_TEMPLATE_INCONSISTENT, "CKA_VALUE_LEN does not suit the curve or the key type");
  value_.Reveal() = whole.substr(whole.size() - size);  // PKCS#11 cuts from the leading end.
}

CK_RV SharedSecret::Read(CK_ATTRIBUTE& attribute) const {
  if (attribute.type != CKA_VALUE) return Object::Read(attribute);
  if (sensitive_ || !extractable_) return Withhold(attribute, CKR_ATTRIBUTE_SENSITIVE);
  return Deliver(value_.Reveal(), attribute);
}

std::optional<std::string> SharedSecret::Attribute(CK_ATTRIBUTE_TYPE type) const {
  switch (type) {
    case CKA_CLASS:
      return AsNumber(CKO_SECRET_KEY);
    case CKA_KEY_TYPE:
      return AsNumber(key_type_);
    case CKA_VALUE_LEN:
      return AsNumber(value_.Reveal().size());
    case CKA_LABEL:
      return label_;
    case CKA_ID:
      return id_;
    case CKA_SENSITIVE:
      return AsFlag(sensitive_);
    case CKA_EXTRACTABLE:
      return AsFlag(extractable_);
    case CKA_DESTROYABLE:
      return AsFlag(true);
    case CKA_TOKEN:
    case CKA_PRIVATE:
    case CKA_MODIFIABLE:
    case CKA_COPYABLE:
    case CKA_LOCAL:
    case CKA_ALWAYS_SENSITIVE:
    case CKA_NEVER_EXTRACTABLE:
    case CKA_DERIVE:
    case CKA_ENCRYPT:
    case CKA_DECRYPT:
    case CKA_SIGN:
    case CKA_VERIFY:
    case CKA_WRAP:
    case CKA_UNWRAP:
      return AsFlag(false);
    default:
      return std::nullopt;
  }
}

}  // namespace ecsm::pkcs11
