// The entry points about sessions and logging in.
#include "call.h"

using namespace ecsm::pkcs11;

CK_RV C_OpenSession(CK_SLOT_ID slot, CK_FLAGS flags, void* /*application*/, CK_NOTIFY /*notify*/,
                    CK_SESSION_HANDLE* session) {
  return WithLibrary(__func__, [&](Library& library) {
    library.TokenIn(slot);
    CK_SESSION_HANDLE& opened = Given(session);
    Require((flags & CKF_SERIAL_SESSION) != 0, CKR_SESSION_PARALLEL_NOT_SUPPORTED,
            "CKF_SERIAL_SESSION must be set");
    opened = library.OpenSession(slot, (flags & CKF_RW_SESSION) != 0);
  });
}

CK_RV C_CloseSession(CK_SESSION_HANDLE session) {
  return WithSession(__func__, session,
                     [&](const Call& call) { call.library.CloseSession(session); });
}

CK_RV C_CloseAllSessions(CK_SLOT_ID slot) {
  return WithLibrary(__func__, [&](Library& library) {
    library.TokenIn(slot);
    library.CloseSessionsIn(slot);
  });
}

CK_RV C_GetSessionInfo(CK_SESSION_HANDLE session, CK_SESSION_INFO* info) {
  return WithSession(__func__, session, [&](const Call& call) {
    const bool writes = call.session.can_write;
    Given(info) = {.slotID = call.session.slot,
                   .state = call.token.IsLoggedIn()
                                ? (writes ? CKS_RW_USER_FUNCTIONS : CKS_RO_USER_FUNCTIONS)
                                : (writes ? CKS_RW_PUBLIC_SESSION : CKS_RO_PUBLIC_SESSION),
                   .flags = CKF_SERIAL_SESSION | (writes ? CKF_RW_SESSION : 0),
                   .ulDeviceError = 0};
  });
}

CK_RV C_Login(CK_SESSION_HANDLE session, CK_USER_TYPE user, CK_UTF8CHAR* pin, CK_ULONG pin_size) {
  return WithSession(__func__, session, [&](const Call& call) {
    const std::string_view text = GivenBytes(pin, pin_size);
    Require(user != CKU_CONTEXT_SPECIFIC, CKR_OPERATION_NOT_INITIALIZED,
            "no key needs a login of its own");
    Require(user == CKU_USER, CKR_USER_TYPE_INVALID, "there is no security officer");
    Require(!call.token.IsLoggedIn(), CKR_USER_ALREADY_LOGGED_IN, "already logged in");
    // Some programs insist on a PIN. Where a file says who is calling, any will do.
    const Config& config = call.library.config();
    if (!config.login_required && !(config.token_file.empty() && config.client_cert.empty())) {
      return call.token.LogIn(nullptr);
    }
    const std::shared_ptr<const SecretString> bearer = ParseBearer(text);
    Require(bearer && call.library.ApiFor(bearer, call.deadline).IsAuthenticated(),
            CKR_PIN_INCORRECT, "the PIN is not a token that the server knows");
    call.token.LogIn(bearer);
  });
}

CK_RV C_Logout(CK_SESSION_HANDLE session) {
  return WithSession(__func__, session, [](const Call& call) { call.token.LogOut(); });
}
