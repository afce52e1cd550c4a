// A session with a PKCS#11 token, and one key in it. It loads the vendor's module, so it is for the
// helper process alone.
#pragma once

#include <p11-kit/pkcs11.h>

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "hsm/helper.h"
#include "hsm/key_uri.h"
#include "support/text.h"

namespace ecsm::server {

class Token {
 public:
  explicit Token(KeyUri uri) : uri_(std::move(uri)) {}
  Token(const Token&) = delete;
  Token& operator=(const Token&) = delete;
  ~Token();

  // Logs in and finds the key. UNAUTHENTICATED means that the token was given the PIN, and refused.
  absl::Status Open(PinCaution caution);

  // Of the key. CKK_AES, or CKK_RSA for a private key.
  CK_KEY_TYPE key_type() const { return key_type_; }
  absl::StatusOr<std::string> Attribute(CK_ATTRIBUTE_TYPE type) const;
  absl::StatusOr<SecretString> Encrypt(CK_MECHANISM mechanism, std::string_view input) const;
  // DATA_LOSS if the token is there, and finds fault with the input.
  absl::StatusOr<SecretString> Decrypt(CK_MECHANISM mechanism, std::string_view input) const;

 private:
  absl::Status Load();
  absl::StatusOr<std::pair<CK_SLOT_ID, CK_FLAGS>> FindToken() const;
  absl::Status LogIn(CK_FLAGS token_flags, PinCaution caution) const;
  absl::Status FindKey();

  const KeyUri uri_;
  CK_FUNCTION_LIST* module_ = nullptr;  // Set once it is initialized.
  CK_SESSION_HANDLE session_ = CK_INVALID_HANDLE;
  CK_OBJECT_HANDLE key_ = CK_INVALID_HANDLE;
  CK_KEY_TYPE key_type_ = 0;
};

}  // namespace ecsm::server
