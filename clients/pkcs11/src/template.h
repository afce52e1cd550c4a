// The attributes that a caller passes, to search by or to make an object with.
#pragma once

#include <cstring>
#include <optional>
#include <span>

#include "cryptoki.h"

namespace ecsm::pkcs11 {

class Template {
 public:
  Template(const CK_ATTRIBUTE* attributes, CK_ULONG size)
      : attributes_(size == 0 ? nullptr : &Given(attributes), size) {}

  auto begin() const { return attributes_.begin(); }
  auto end() const { return attributes_.end(); }

  static std::string_view BytesOf(const CK_ATTRIBUTE& attribute) {
    return GivenBytes(attribute.pValue, attribute.ulValueLen);
  }

  std::optional<std::string_view> Bytes(CK_ATTRIBUTE_TYPE type) const {
    for (const CK_ATTRIBUTE& attribute : attributes_) {
      if (attribute.type == type) return BytesOf(attribute);
    }
    return std::nullopt;
  }

  CK_ULONG Number(CK_ATTRIBUTE_TYPE type, CK_ULONG otherwise) const { return Get(type, otherwise); }
  bool Flag(CK_ATTRIBUTE_TYPE type, bool otherwise) const {
    return Get<CK_BBOOL>(type, otherwise) != CK_FALSE;
  }

 private:
  template <typename T>
  T Get(CK_ATTRIBUTE_TYPE type, T result) const {
    if (const auto bytes = Bytes(type)) {
      Require(bytes->size() == sizeof result, CKR_ATTRIBUTE_VALUE_INVALID,
              "an attribute has the wrong size");
      std::memcpy(&result, bytes->data(), bytes->size());
    }
    return result;
  }

  std::span<const CK_ATTRIBUTE> attributes_;
};

}  // namespace ecsm::pkcs11
