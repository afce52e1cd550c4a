// What the tokens can do.
#pragma once

#include <array>

#include "cryptoki.h"

namespace ecsm::pkcs11 {

struct Mechanism {
  CK_MECHANISM_TYPE type;
  CK_FLAGS flags;
  CK_KEY_TYPE key_type;
  const char* hash = nullptr;  // OpenSSL's name of what it hashes its input with.
};

inline constexpr CK_FLAGS kSigning = CKF_SIGN | CKF_VERIFY;
inline constexpr auto kMechanisms = std::to_array<Mechanism>({
    {CKM_EC_KEY_PAIR_GEN, CKF_GENERATE_KEY_PAIR, CKK_EC},
    {CKM_ECDSA, kSigning, CKK_EC},
    {CKM_ECDSA_SHA1, kSigning, CKK_EC, "SHA1"},
    {CKM_ECDSA_SHA224, kSigning, CKK_EC, "SHA224"},
    {CKM_ECDSA_SHA256, kSigning, CKK_EC, "SHA256"},
    {CKM_ECDSA_SHA384, kSigning, CKK_EC, "SHA384"},
    {CKM_ECDSA_SHA512, kSigning, CKK_EC, "SHA512"},
    {CKM_ECDH1_DERIVE, CKF_DERIVE, CKK_EC},
    {CKM_ECDH1_COFACTOR_DERIVE, CKF_DERIVE, CKK_EC},
    {CKM_EC_EDWARDS_KEY_PAIR_GEN, CKF_GENERATE_KEY_PAIR, CKK_EC_EDWARDS},
    {CKM_EDDSA, kSigning, CKK_EC_EDWARDS},
    {CKM_EC_MONTGOMERY_KEY_PAIR_GEN, CKF_GENERATE_KEY_PAIR, CKK_EC_MONTGOMERY},
    {CKM_ECDH1_DERIVE, CKF_DERIVE, CKK_EC_MONTGOMERY},
});

inline bool IsOffered(const Mechanism& mechanism, bool for_25519) {
  return (mechanism.key_type != CKK_EC) == for_25519;
}

// The mechanism of this type, if the kind of slot offers it for any of `uses`.
inline const Mechanism& Offered(CK_MECHANISM_TYPE type, bool for_25519, CK_FLAGS uses) {
  for (const Mechanism& each : kMechanisms) {
    if (each.type == type && IsOffered(each, for_25519) && (each.flags & uses) != 0) return each;
  }
  throw Failure(CKR_MECHANISM_INVALID,
                "this token has no such mechanism; Ed25519 and X25519 have a token of their own");
}

}  // namespace ecsm::pkcs11
