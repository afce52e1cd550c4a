// The table through which programs reach the entry points.
#include "cryptoki.h"

namespace {

template <CK_RV kCode, typename... Arguments>
CK_RV Returns(Arguments... /*unused*/) {
  return kCode;
}

constinit CK_FUNCTION_LIST function_list = {
    .version = ecsm::pkcs11::kCryptokiVersion,
    .C_Initialize = C_Initialize,
    .C_Finalize = C_Finalize,
    .C_GetInfo = C_GetInfo,
    .C_GetFunctionList = C_GetFunctionList,
    .C_GetSlotList = C_GetSlotList,
    .C_GetSlotInfo = C_GetSlotInfo,
    .C_GetTokenInfo = C_GetTokenInfo,
    .C_GetMechanismList = C_GetMechanismList,
    .C_GetMechanismInfo = C_GetMechanismInfo,
    .C_InitToken = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_InitPIN = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_SetPIN = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_OpenSession = C_OpenSession,
    .C_CloseSession = C_CloseSession,
    .C_CloseAllSessions = C_CloseAllSessions,
    .C_GetSessionInfo = C_GetSessionInfo,
    .C_GetOperationState = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_SetOperationState = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_Login = C_Login,
    .C_Logout = C_Logout,
    .C_CreateObject = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_CopyObject = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_DestroyObject = C_DestroyObject,
    .C_GetObjectSize = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_GetAttributeValue = C_GetAttributeValue,
    .C_SetAttributeValue = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_FindObjectsInit = C_FindObjectsInit,
    .C_FindObjects = C_FindObjects,
    .C_FindObjectsFinal = C_FindObjectsFinal,
    .C_EncryptInit = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_Encrypt = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_EncryptUpdate = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_EncryptFinal = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_DecryptInit = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_Decrypt = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_DecryptUpdate = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_DecryptFinal = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_DigestInit = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_Digest = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_DigestUpdate = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_DigestKey = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_DigestFinal = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_SignInit = C_SignInit,
    .C_Sign = C_Sign,
    .C_SignUpdate = C_SignUpdate,
    .C_SignFinal = C_SignFinal,
    .C_SignRecoverInit = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_SignRecover = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_VerifyInit = C_VerifyInit,
    .C_Verify = C_Verify,
    .C_VerifyUpdate = C_VerifyUpdate,
    .C_VerifyFinal = C_VerifyFinal,
    .C_VerifyRecoverInit = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_VerifyRecover = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_DigestEncryptUpdate = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_DecryptDigestUpdate = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_SignEncryptUpdate = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_DecryptVerifyUpdate = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_GenerateKey = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_GenerateKeyPair = C_GenerateKeyPair,
    .C_WrapKey = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_UnwrapKey = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_DeriveKey = C_DeriveKey,
    .C_SeedRandom = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_GenerateRandom = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
    .C_GetFunctionStatus = Returns<CKR_FUNCTION_NOT_PARALLEL>,
    .C_CancelFunction = Returns<CKR_FUNCTION_NOT_PARALLEL>,
    .C_WaitForSlotEvent = Returns<CKR_FUNCTION_NOT_SUPPORTED>,
};

}  // namespace

CK_RV C_GetFunctionList(CK_FUNCTION_LIST** list) {
  if (list == nullptr) return CKR_ARGUMENTS_BAD;
  *list = &function_list;
  return CKR_OK;
}
