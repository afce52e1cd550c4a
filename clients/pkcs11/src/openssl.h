// The module uses the OpenSSL that its host has loaded, or else the system's. So it calls only what
// OpenSSL 3.0 has, whichever headers built it.
#pragma once

#include <openssl/crypto.h>

#include "cryptoki.h"
#include "locks.h"
#include "support/openssl.h"

namespace ecsm::pkcs11 {

using server::Owned;

// Apart from the host's context, whose providers may lead back to this module. It is never freed,
// since OpenSSL refers to it from every thread that has used it, until that thread ends.
inline OSSL_LIB_CTX* OwnContext(const InOpenSsl& /*proof*/) {
  static OSSL_LIB_CTX* const context = OSSL_LIB_CTX_new();
  Require(context != nullptr, CKR_HOST_MEMORY, "OpenSSL could not start");
  return context;
}

}  // namespace ecsm::pkcs11
