// What a token holds, and each object's attributes. An object never changes.
#pragma once

#include "api.h"
#include "template.h"

namespace ecsm::pkcs11 {

class Object {
 public:
  virtual ~Object() = default;

  // Nothing for an attribute that it lacks, or whose value is secret.
  virtual std::optional<std::string> Attribute(CK_ATTRIBUTE_TYPE type) const = 0;
  virtual bool Matches(const Template& wanted) const;
  // Answers for one attribute as C_GetAttributeValue does.
  virtual CK_RV Read(CK_ATTRIBUTE& attribute) const;

 protected:
  bool Has(const CK_ATTRIBUTE& attribute) const;
};

// The private key, the public key or a certificate of one key version.
//
// All three have the ID NAME@VERSION. That is their label too, except that the primary version's is
// NAME. An issuer's certificate has #1, #2 and so on after NAME@VERSION.
class StoredObject final : public Object {
 public:
  StoredObject(std::shared_ptr<const KeyVersion> key, CK_OBJECT_CLASS kind, bool needs_login,
               size_t issuer = 0)
      : key_(std::move(key)), kind_(kind), needs_login_(needs_login), issuer_(issuer) {}

  const std::shared_ptr<const KeyVersion>& key() const { return key_; }
  CK_OBJECT_CLASS kind() const { return kind_; }
  // CKA_ID. A long one is replaced by its SHA-256, since programs have little room for it.
  std::string Id() const;

  // The name of the key that a label or an ID is about, unless it is an ID that was hashed.
  static std::string_view KeyNameIn(std::string_view text) {
    return text.substr(0, text.find('@'));
  }
  static bool MayBeHashed(std::string_view id) { return id.size() == kHashedIdBytes; }

  std::optional<std::string> Attribute(CK_ATTRIBUTE_TYPE type) const override;
  bool Matches(const Template& wanted) const override;
  CK_RV Read(CK_ATTRIBUTE& attribute) const override;

 private:
  static constexpr size_t kLongestId = 48;
  static constexpr size_t kHashedIdBytes = 32;

  std::string FullName() const;
  std::optional<std::string> KeyAttribute(CK_ATTRIBUTE_TYPE type) const;
  std::optional<std::string> CertificateAttribute(CK_ATTRIBUTE_TYPE type) const;

  std::shared_ptr<const KeyVersion> key_;
  CK_OBJECT_CLASS kind_;
  bool needs_login_;
  size_t issuer_;  // The place in the chain, for a certificate.
};

// The result of ECDH. It lives in this process, until its session ends.
class SharedSecret final : public Object {
 public:
  SharedSecret(const SecretString& secret, const Template& asked);

  std::optional<std::string> Attribute(CK_ATTRIBUTE_TYPE type) const override;
  CK_RV Read(CK_ATTRIBUTE& attribute) const override;

 private:
  SecretString value_;
  CK_KEY_TYPE key_type_;
  bool sensitive_;
  bool extractable_;
  std::string label_;
  std::string id_;
};

}  // namespace ecsm::pkcs11
