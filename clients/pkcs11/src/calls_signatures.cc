// The entry points that sign and verify. Any failure ends the operation, but for a short buffer.
#include "call.h"

using namespace ecsm::pkcs11;

namespace {

using Operation = std::optional<SignatureOperation>;

void Begin(const Call& call, Operation& operation, const CK_MECHANISM& asked,
           CK_OBJECT_HANDLE handle, CK_OBJECT_CLASS kind) {
  Require(!operation, CKR_OPERATION_ACTIVE, "the last operation was not finished");
  std::shared_ptr<const KeyVersion> key = call.Key(handle, kind);
  Require(key->signs, CKR_KEY_FUNCTION_NOT_PERMITTED, "the key is for ECDH, not for signing");
  const Mechanism& mechanism = Offered(asked.mechanism, key->curve->is_25519(), kSigning);
  Require(asked.ulParameterLen == 0, CKR_MECHANISM_PARAM_INVALID,
          "signatures take no parameter; Ed25519ph and Ed25519ctx are not offered");
  operation.emplace(mechanism, std::move(key));
}

SignatureOperation& Active(Operation& operation) {
  Require(operation.has_value(), CKR_OPERATION_NOT_INITIALIZED, "no operation was begun");
  return *operation;
}

// Takes the operation out of its session, which ends it unless it is put back.
SignatureOperation TakeOut(Operation& operation) {
  Active(operation);
  return *std::exchange(operation, std::nullopt);
}

void AddPart(Operation& operation, const CK_BYTE* data, CK_ULONG size) {
  SignatureOperation taken = TakeOut(operation);
  taken.Add(GivenBytes(data, size));
  operation = std::move(taken);
}

void AddWhole(SignatureOperation& operation, const CK_BYTE* data, CK_ULONG size) {
  Require(!operation.has_parts(), CKR_OPERATION_ACTIVE, "an operation in parts ends with C_*Final");
  operation.Add(GivenBytes(data, size));
}

bool HasRoomToSign(const Call& call, const CK_BYTE* signature, CK_ULONG* size) {
  const size_t needed = Active(call.session.signing).key().curve->signature_bytes();
  if (size == nullptr) call.session.signing.reset();
  return HasRoom(signature, size, needed);
}

void FinishSigning(const Call& call, SignatureOperation operation, CK_BYTE* signature) {
  const std::string made = call.api().Sign(operation.key(), operation.Finish());
  made.copy(reinterpret_cast<char*>(signature), made.size());
}

void FinishVerifying(const Call& call, SignatureOperation operation, const CK_BYTE* signature,
                     CK_ULONG size) {
  const std::string_view given = GivenBytes(signature, size);
  Require(size == operation.key().curve->signature_bytes(), CKR_SIGNATURE_LEN_RANGE,
          "a signature is r and then s, each as wide as the group order");
  Require(call.api().Verify(operation.key(), operation.Finish(), given), CKR_SIGNATURE_INVALID,
          "the signature is not valid");
}

}  // namespace

CK_RV C_SignInit(CK_SESSION_HANDLE session, CK_MECHANISM* mechanism, CK_OBJECT_HANDLE key) {
  return WithSession(__func__, session, [&](const Call& call) {
    Begin(call, call.session.signing, Given(mechanism), key, CKO_PRIVATE_KEY);
  });
}

CK_RV C_Sign(CK_SESSION_HANDLE session, CK_BYTE* data, CK_ULONG data_size, CK_BYTE* signature,
             CK_ULONG* size) {
  return WithSession(__func__, session, [&](const Call& call) {
    if (!HasRoomToSign(call, signature, size)) return;
    SignatureOperation operation = TakeOut(call.session.signing);
    AddWhole(operation, data, data_size);
    FinishSigning(call, std::move(operation), signature);
  });
}

CK_RV C_SignUpdate(CK_SESSION_HANDLE session, CK_BYTE* part, CK_ULONG size) {
  return WithSession(__func__, session,
                     [&](const Call& call) { AddPart(call.session.signing, part, size); });
}

CK_RV C_SignFinal(CK_SESSION_HANDLE session, CK_BYTE* signature, CK_ULONG* size) {
  return WithSession(__func__, session, [&](const Call& call) {
    if (!HasRoomToSign(call, signature, size)) return;
    FinishSigning(call, TakeOut(call.session.signing), signature);
  });
}

CK_RV C_VerifyInit(CK_SESSION_HANDLE session, CK_MECHANISM* mechanism, CK_OBJECT_HANDLE key) {
  return WithSession(__func__, session, [&](const Call& call) {
    Begin(call, call.session.verifying, Given(mechanism), key, CKO_PUBLIC_KEY);
  });
}

CK_RV C_Verify(CK_SESSION_HANDLE session, CK_BYTE* data, CK_ULONG data_size, CK_BYTE* signature,
               CK_ULONG size) {
  return WithSession(__func__, session, [&](const Call& call) {
    SignatureOperation operation = TakeOut(call.session.verifying);
    AddWhole(operation, data, data_size);
    FinishVerifying(call, std::move(operation), signature, size);
  });
}

CK_RV C_VerifyUpdate(CK_SESSION_HANDLE session, CK_BYTE* part, CK_ULONG size) {
  return WithSession(__func__, session,
                     [&](const Call& call) { AddPart(call.session.verifying, part, size); });
}

CK_RV C_VerifyFinal(CK_SESSION_HANDLE session, CK_BYTE* signature, CK_ULONG size) {
  return WithSession(__func__, session, [&](const Call& call) {
    FinishVerifying(call, TakeOut(call.session.verifying), signature, size);
  });
}
