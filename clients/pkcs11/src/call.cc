#include "call.h"

#include <cstdio>

#include "log.h"

namespace ecsm::pkcs11 {

Api Call::api() const {
  RequireUnlocked();
  return library.ApiFor(token.Bearer(), deadline);
}

void Call::RequireUnlocked() const {
  Require(!token.IsLocked(), CKR_USER_NOT_LOGGED_IN, "log in first, with the token as the PIN");
}

std::shared_ptr<const KeyVersion> Call::Key(CK_OBJECT_HANDLE handle, CK_OBJECT_CLASS kind) const {
  RequireUnlocked();
  const auto object =
      std::dynamic_pointer_cast<const StoredObject>(token.Get(handle, CKR_KEY_HANDLE_INVALID));
  Require(object && object->kind() == kind, CKR_KEY_FUNCTION_NOT_PERMITTED,
          "a private key signs or derives, and a public key verifies");
  return object->key();
}

CK_RV Report(const char* function, const std::exception& error, const std::string& log) noexcept {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return CKR_HOST_MEMORY;
  // Any other exception is the JSON library's, about an answer that ecsmd would not give. Its text
  // may quote that answer.
  const auto* failure = dynamic_cast<const Failure*>(&error);
  const CK_RV code = failure != nullptr ? failure->code() : CKR_DEVICE_ERROR;
  std::array<char, 1024> line{};
  snprintf(line.data(), line.size(), "%s returns 0x%lx: %s", function, code,
           failure != nullptr ? error.what() : "the answer is not the JSON of ecsmd");
  try {
    Log(log, line.data());
  } catch (const std::bad_alloc&) {
    return CKR_HOST_MEMORY;
  }
  return code;
}

}  // namespace ecsm::pkcs11
