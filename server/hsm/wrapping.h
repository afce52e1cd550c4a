// How a token's key encrypts a short secret. The result is public text: MECHANISM:BASE64.
//
//   aes-gcm           CKM_AES_GCM with no additional data: a 12-byte nonce, the ciphertext, and a
//                     16-byte tag
//   rsa-oaep-sha256   CKM_RSA_PKCS_OAEP with no label, and with that hash in MGF1 too
//   rsa-oaep-sha1     The same, for a token that offers no other hash
//
// C_WrapKey is of no use here: it moves a key between tokens, and this one has to reach the server.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "hsm/token.h"
#include "support/text.h"

namespace ecsm::server {

// Gives only what the token has just been seen to unwrap.
absl::StatusOr<SecretString> WrapWith(const Token& token, std::string_view secret);
// DATA_LOSS if `wrapped` is not of this key.
absl::StatusOr<SecretString> UnwrapWith(const Token& token, std::string_view wrapped);

}  // namespace ecsm::server
