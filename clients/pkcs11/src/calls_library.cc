// The entry points about the library, its slots and their mechanisms. None uses the network.
#include <algorithm>

#include "call.h"

using namespace ecsm::pkcs11;

namespace {

constexpr CK_VERSION kOwnVersion = {ECSM_VERSION_MAJOR, ECSM_VERSION_MINOR};

template <size_t kSize>
void FillPadded(unsigned char (&field)[kSize], std::string_view text) {
  std::ranges::fill(field, ' ');
  std::ranges::copy(text.substr(0, kSize), field);
}

void CheckInitializeArguments(const CK_C_INITIALIZE_ARGS& given) {
  const int functions = (given.CreateMutex != nullptr) + (given.DestroyMutex != nullptr) +
                        (given.LockMutex != nullptr) + (given.UnlockMutex != nullptr);
  Require(given.pReserved == nullptr && functions % 4 == 0, CKR_ARGUMENTS_BAD,
          "pReserved is set, or only some of the mutex functions are");
  Require(functions == 0 || (given.flags & CKF_OS_LOCKING_OK) != 0, CKR_CANT_LOCK,
          "the module uses the system's locks");
}

// Programs tell tokens apart by it, so it follows the label and not the slot's place. FNV-1a.
std::string SerialNumber(const Slot& slot) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char c : slot.label) hash = (hash ^ c) * 0x100000001b3;
  std::string digits;
  for (int shift = 60; shift >= 0; shift -= 4) digits += "0123456789abcdef"[hash >> shift & 15];
  return digits;
}

}  // namespace

CK_RV C_Initialize(void* arguments) {
  try {
    if (arguments != nullptr) {
      CheckInitializeArguments(*static_cast<const CK_C_INITIALIZE_ARGS*>(arguments));
    }
    Library::Initialize();
    return CKR_OK;
  } catch (const Failure& failure) {
    // Broken settings name no log that can be relied on.
    return Report(__func__, failure, failure.code() == CKR_GENERAL_ERROR ? "stderr" : "");
  } catch (const std::exception& error) {
    return Report(__func__, Failure(CKR_GENERAL_ERROR, error.what()), "stderr");
  }
}

CK_RV C_Finalize(void* reserved) {
  return WithLibrary(__func__, [&](Library&) {
    Require(reserved == nullptr, CKR_ARGUMENTS_BAD, "the argument is reserved");
    Library::Finalize();
  });
}

CK_RV C_GetInfo(CK_INFO* info) {
  return WithLibrary(__func__, [&](Library&) {
    Given(info) = {};
    info->cryptokiVersion = kCryptokiVersion;
    info->libraryVersion = kOwnVersion;
    FillPadded(info->manufacturerID, "ecsm");
    FillPadded(info->libraryDescription, "Keys stored in ecsmd");
  });
}

CK_RV C_GetSlotList(CK_BBOOL /*with_token*/, CK_SLOT_ID* slots, CK_ULONG* size) {
  return WithLibrary(__func__, [&](Library& library) {
    if (!HasRoom(slots, size, library.config().slots.size())) return;
    for (CK_SLOT_ID slot = 0; slot < *size; ++slot) slots[slot] = slot;
  });
}

CK_RV C_GetSlotInfo(CK_SLOT_ID slot, CK_SLOT_INFO* info) {
  return WithLibrary(__func__, [&](Library& library) {
    const Slot& own = library.TokenIn(slot).slot();
    Given(info) = {};
    info->flags = CKF_TOKEN_PRESENT;
    info->hardwareVersion = info->firmwareVersion = kOwnVersion;
    FillPadded(info->manufacturerID, "ecsm");
    FillPadded(info->slotDescription, own.label + ": " + own.prefix + "*");
  });
}

CK_RV C_GetTokenInfo(CK_SLOT_ID slot, CK_TOKEN_INFO* info) {
  return WithLibrary(__func__, [&](Library& library) {
    const Token& token = library.TokenIn(slot);
    Given(info) = {};
    FillPadded(info->label, token.slot().label);
    FillPadded(info->manufacturerID, "ecsm");
    FillPadded(info->model, "ecsmd");
    FillPadded(info->serialNumber, SerialNumber(token.slot()));
    FillPadded(info->utcTime, "");
    info->flags = CKF_TOKEN_INITIALIZED | CKF_USER_PIN_INITIALIZED |
                  (token.login_required() ? CKF_LOGIN_REQUIRED : 0);
    info->ulMaxSessionCount = info->ulMaxRwSessionCount = CK_EFFECTIVELY_INFINITE;
    info->ulSessionCount = library.CountSessions(slot, false);
    info->ulRwSessionCount = library.CountSessions(slot, true);
    info->ulMaxPinLen = kLongestBearer;
    info->ulTotalPublicMemory = info->ulFreePublicMemory = CK_UNAVAILABLE_INFORMATION;
    info->ulTotalPrivateMemory = info->ulFreePrivateMemory = CK_UNAVAILABLE_INFORMATION;
    info->hardwareVersion = info->firmwareVersion = kOwnVersion;
  });
}

CK_RV C_GetMechanismList(CK_SLOT_ID slot, CK_MECHANISM_TYPE* types, CK_ULONG* size) {
  return WithLibrary(__func__, [&](Library& library) {
    const bool for_25519 = library.TokenIn(slot).slot().for_25519;
    std::vector<CK_MECHANISM_TYPE> offered;
    for (const Mechanism& mechanism : kMechanisms) {
      if (IsOffered(mechanism, for_25519)) offered.push_back(mechanism.type);
    }
    if (HasRoom(types, size, offered.size())) std::ranges::copy(offered, types);
  });
}

CK_RV C_GetMechanismInfo(CK_SLOT_ID slot, CK_MECHANISM_TYPE type, CK_MECHANISM_INFO* info) {
  return WithLibrary(__func__, [&](Library& library) {
    const bool for_25519 = library.TokenIn(slot).slot().for_25519;
    const CK_FLAGS flags =
        Offered(type, for_25519, ~CK_FLAGS{0}).flags | CKF_EC_F_P | CKF_EC_NAMEDCURVE;
    Given(info) = for_25519 ? CK_MECHANISM_INFO{255, 255, flags}
                            : CK_MECHANISM_INFO{163, 571, flags | CKF_EC_F_2M | CKF_EC_UNCOMPRESS};
  });
}
