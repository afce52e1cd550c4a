// A signing or a verification, from its C_*Init to its end: it gathers what the signature covers.
#pragma once

#include <openssl/evp.h>

#include "api.h"
#include "mechanisms.h"
#include "openssl.h"

namespace ecsm::pkcs11 {

class SignatureOperation {
 public:
  SignatureOperation(const Mechanism& mechanism, std::shared_ptr<const KeyVersion> key);

  const KeyVersion& key() const { return *key_; }
  bool has_parts() const { return has_parts_; }

  void Add(std::string_view part);
  Signed Finish();

 private:
  std::shared_ptr<const KeyVersion> key_;
  Owned<EVP_MD_CTX, EVP_MD_CTX_free> hash_;  // If the mechanism hashes.
  std::string input_;                        // If it does not.
  bool has_parts_ = false;
};

}  // namespace ecsm::pkcs11
