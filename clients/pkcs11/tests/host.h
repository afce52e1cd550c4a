// Loads a PKCS#11 module as a program would, for the stress test and the benchmark.
#pragma once

#include <dlfcn.h>
#include <p11-kit/pkcs11.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace ecsm::pkcs11 {

inline void Expect(bool holds, const char* what, CK_RV code = CKR_OK) {
  if (holds) return;
  fprintf(stderr, "%s failed, with 0x%lx\n", what, code);
  _Exit(1);
}

#define ECSM_EXPECT_OK(call)             \
  do {                                   \
    const CK_RV code = (call);           \
    Expect(code == CKR_OK, #call, code); \
  } while (false)

// Uses the module's first slot.
class Host {
 public:
  explicit Host(const char* path) {
    void* module = dlopen(path, RTLD_NOW);
    if (module == nullptr) Expect(false, dlerror());
    const auto get = reinterpret_cast<CK_C_GetFunctionList>(dlsym(module, "C_GetFunctionList"));
    ECSM_EXPECT_OK(get(&functions_));
    Initialize();
  }

  const CK_FUNCTION_LIST* operator->() const { return functions_; }

  void Initialize() {
    CK_C_INITIALIZE_ARGS arguments{};
    arguments.flags = CKF_OS_LOCKING_OK;
    ECSM_EXPECT_OK(functions_->C_Initialize(&arguments));
    std::array<CK_SLOT_ID, 16> slots{};
    CK_ULONG size = 0;
    ECSM_EXPECT_OK(functions_->C_GetSlotList(CK_TRUE, nullptr, &size));
    Expect(size > 0 && size <= slots.size(), "finding a slot");
    ECSM_EXPECT_OK(functions_->C_GetSlotList(CK_TRUE, slots.data(), &size));
    slot_ = slots[0];
  }

  CK_SESSION_HANDLE Open() const {
    CK_SESSION_HANDLE session = 0;
    ECSM_EXPECT_OK(
        functions_->C_OpenSession(slot_, CKF_SERIAL_SESSION, nullptr, nullptr, &session));
    return session;
  }

  void LogIn(CK_SESSION_HANDLE session, std::string pin) const {
    ECSM_EXPECT_OK(functions_->C_Login(session, CKU_USER, Bytes(pin), pin.size()));
  }

  CK_OBJECT_HANDLE Find(CK_SESSION_HANDLE session, CK_OBJECT_CLASS kind, std::string label) const {
    std::array<CK_ATTRIBUTE, 2> wanted = {
        {{CKA_CLASS, &kind, sizeof kind}, {CKA_LABEL, label.data(), label.size()}}};
    CK_OBJECT_HANDLE found = 0;
    CK_ULONG size = 0;
    ECSM_EXPECT_OK(functions_->C_FindObjectsInit(session, wanted.data(), wanted.size()));
    ECSM_EXPECT_OK(functions_->C_FindObjects(session, &found, 1, &size));
    ECSM_EXPECT_OK(functions_->C_FindObjectsFinal(session));
    Expect(size == 1, "finding the key");
    return found;
  }

  std::string Sign(CK_SESSION_HANDLE session, CK_MECHANISM_TYPE type, CK_OBJECT_HANDLE key,
                   std::string data) const {
    CK_MECHANISM mechanism{type, nullptr, 0};
    std::string signature(144, '\0');
    CK_ULONG size = signature.size();
    ECSM_EXPECT_OK(functions_->C_SignInit(session, &mechanism, key));
    ECSM_EXPECT_OK(functions_->C_Sign(session, Bytes(data), data.size(), Bytes(signature), &size));
    return signature.substr(0, size);
  }

  void Verify(CK_SESSION_HANDLE session, CK_MECHANISM_TYPE type, CK_OBJECT_HANDLE key,
              std::string data, std::string signature) const {
    CK_MECHANISM mechanism{type, nullptr, 0};
    ECSM_EXPECT_OK(functions_->C_VerifyInit(session, &mechanism, key));
    ECSM_EXPECT_OK(functions_->C_Verify(session, Bytes(data), data.size(), Bytes(signature),
                                        signature.size()));
  }

  static CK_BYTE* Bytes(std::string& text) { return reinterpret_cast<CK_BYTE*>(text.data()); }

 private:
  CK_FUNCTION_LIST* functions_ = nullptr;
  CK_SLOT_ID slot_ = 0;
};

}  // namespace ecsm::pkcs11
