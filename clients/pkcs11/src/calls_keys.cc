// The entry points that make keys: a stored key pair, or a shared secret.
#include "call.h"
#include "der.h"
#include "log.h"

using namespace ecsm::pkcs11;

namespace {

// The two templates of C_GenerateKeyPair.
struct PairTemplate {
  Template for_public;
  Template for_private;

  // What either of them gives. They must not differ.
  std::string_view Needed(CK_ATTRIBUTE_TYPE type, const char* if_missing) const {
    const auto a = for_public.Bytes(type);
    const auto b = for_private.Bytes(type);
    Require(a || b, CKR_TEMPLATE_INCOMPLETE, if_missing);
    Require(!a || !b || a == b, CKR_TEMPLATE_INCONSISTENT, "the labels or the curves differ");
    return a ? *a : *b;
  }

  void RequireStoredKey(CK_KEY_TYPE type) const {
    Require(for_public.Number(CKA_CLASS, CKO_PUBLIC_KEY) == CKO_PUBLIC_KEY &&
                for_private.Number(CKA_CLASS, CKO_PRIVATE_KEY) == CKO_PRIVATE_KEY &&
                for_public.Number(CKA_KEY_TYPE, type) == type &&
                for_private.Number(CKA_KEY_TYPE, type) == type,
            CKR_TEMPLATE_INCONSISTENT, "the class or the key type does not suit the mechanism");
    Require(for_private.Flag(CKA_TOKEN, false), CKR_TEMPLATE_INCONSISTENT,
            "a key pair outlasts its session, so CKA_TOKEN must be true");
    Require(for_private.Flag(CKA_SENSITIVE, true) && !for_private.Flag(CKA_EXTRACTABLE, false),
            CKR_TEMPLATE_INCONSISTENT, "a stored key never leaves the server");
    Require(!for_private.Flag(CKA_ALWAYS_AUTHENTICATE, false), CKR_TEMPLATE_INCONSISTENT,
            "a key cannot have a login of its own");
  }

  // A key has one purpose. Tools ask for both unless told otherwise, and then mean signing.
  bool Signs(const Curve& curve) const {
    if (curve.is_25519()) return curve.key_type == CKK_EC_EDWARDS;
    return for_private.Flag(CKA_SIGN, false) || !for_private.Flag(CKA_DERIVE, false);
  }
};

// The standard asks for the bare point, and lets a token take it in an OCTET STRING too. A bare
// point can start like one, so the length decides.
std::string_view PeerPoint(const CK_MECHANISM& mechanism, const Curve& curve) {
  Require(
      mechanism.pParameter != nullptr && mechanism.ulParameterLen == sizeof(CK_ECDH1_DERIVE_PARAMS),
      CKR_MECHANISM_PARAM_INVALID, "ECDH needs CK_ECDH1_DERIVE_PARAMS");
  const auto& given = *static_cast<const CK_ECDH1_DERIVE_PARAMS*>(mechanism.pParameter);
  Require(given.kdf == CKD_NULL && given.ulSharedDataLen == 0, CKR_MECHANISM_PARAM_INVALID,
          "ECDH takes CKD_NULL and no shared data");
  Require(given.pPublicData != nullptr && given.ulPublicDataLen <= 255, CKR_MECHANISM_PARAM_INVALID,
          "the peer's point is missing or too long");
  const std::string_view point = GivenBytes(given.pPublicData, given.ulPublicDataLen);
  const size_t width = curve.field_bytes();
  if (point.size() <= width + 1 || point.size() == 2 * width + 1) return point;
  std::string_view rest = point;
  const std::string_view content = TakeDer(rest).content;
  return OctetString(content) == point ? content : point;
}

}  // namespace

CK_RV C_GenerateKeyPair(CK_SESSION_HANDLE session, CK_MECHANISM* asked,
                        CK_ATTRIBUTE* public_attributes, CK_ULONG public_size,
                        CK_ATTRIBUTE* private_attributes, CK_ULONG private_size,
                        CK_OBJECT_HANDLE* public_key, CK_OBJECT_HANDLE* private_key) {
  return WithSession(__func__, session, [&](const Call& call) {
    CK_OBJECT_HANDLE& public_handle = Given(public_key);
    CK_OBJECT_HANDLE& private_handle = Given(private_key);
    const Slot& slot = call.token.slot();
    // GnuTLS 3.7 asks for an Ed25519 key by the mechanism that signs.
    const CK_MECHANISM_TYPE type =
        Given(asked).mechanism == CKM_EDDSA ? CKM_EC_EDWARDS_KEY_PAIR_GEN : asked->mechanism;
    const Mechanism& mechanism = Offered(type, slot.for_25519, CKF_GENERATE_KEY_PAIR);
    const PairTemplate pair{{public_attributes, public_size}, {private_attributes, private_size}};
    Require(call.session.can_write, CKR_SESSION_READ_ONLY, "the session is read-only");
    call.RequireUnlocked();

    const Curve* curve = CurveWithParameters(pair.Needed(CKA_EC_PARAMS, "the curve is missing"));
    Require(curve != nullptr && curve->key_type == mechanism.key_type, CKR_CURVE_NOT_SUPPORTED,
            "CKA_EC_PARAMS names no curve of this mechanism");
    pair.RequireStoredKey(mechanism.key_type);
    const std::string_view name = pair.Needed(CKA_LABEL, "a key needs a label, which is its name");
    if (!name.starts_with(slot.prefix)) {
      throw Failure(CKR_ATTRIBUTE_VALUE_INVALID, "a label here must start with " + slot.prefix);
    }

    const auto key =
        std::make_shared<const KeyVersion>(call.api().CreateKey(name, *curve, pair.Signs(*curve)));
    const bool needs_login = call.token.login_required();
    public_handle = call.token.Remember({key, CKO_PUBLIC_KEY, needs_login});
    private_handle = call.token.Remember({key, CKO_PRIVATE_KEY, needs_login});
    // p11tool always makes one up, so it cannot be refused.
    if (pair.for_private.Bytes(CKA_ID)) {
      Log(call.library.config().log, "the CKA_ID asked for " + key->name + " is not kept");
    }
  });
}

CK_RV C_DeriveKey(CK_SESSION_HANDLE session, CK_MECHANISM* asked, CK_OBJECT_HANDLE base_key,
                  CK_ATTRIBUTE* attributes, CK_ULONG size, CK_OBJECT_HANDLE* derived) {
  return WithSession(__func__, session, [&](const Call& call) {
    CK_OBJECT_HANDLE& handle = Given(derived);
    const Template wanted(attributes, size);
    const Mechanism& mechanism =
        Offered(Given(asked).mechanism, call.token.slot().for_25519, CKF_DERIVE);
    const std::shared_ptr<const KeyVersion> key = call.Key(base_key, CKO_PRIVATE_KEY);
    Require(!key->signs, CKR_KEY_FUNCTION_NOT_PERMITTED, "the key is for signing, not for ECDH");
    const SecretString secret = call.api().Ecdh(*key, PeerPoint(*asked, *key->curve),
                                                mechanism.type == CKM_ECDH1_COFACTOR_DERIVE);
    handle = call.token.Keep(std::make_shared<const SharedSecret>(secret, wanted), session);
  });
}
