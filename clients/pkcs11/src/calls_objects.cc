// The entry points that find, read and destroy objects.
#include <algorithm>

#include "call.h"

using namespace ecsm::pkcs11;

namespace {

// The one key that a search can be about, so that the size of the store does not matter.
std::optional<std::string> OnlyKeyFor(const Template& wanted, const Token& token) {
  if (const auto label = wanted.Bytes(CKA_LABEL)) {
    return std::string(StoredObject::KeyNameIn(*label));
  }
  const auto id = wanted.Bytes(CKA_ID);
  if (!id) return std::nullopt;
  if (auto name = token.NameWithId(*id)) return name;
  const auto is_text = [](char c) { return c > ' ' && c <= '~'; };
  if (StoredObject::MayBeHashed(*id) && !std::ranges::all_of(*id, is_text)) return std::nullopt;
  return std::string(StoredObject::KeyNameIn(*id));
}

// Browsers and GnuTLS ask every token for kinds of object that are not stored here.
bool CanBeStored(const Template& wanted) {
  const CK_OBJECT_CLASS kind = wanted.Number(CKA_CLASS, CKO_PRIVATE_KEY);
  return (kind == CKO_PRIVATE_KEY || kind == CKO_PUBLIC_KEY || kind == CKO_CERTIFICATE) &&
         wanted.Flag(CKA_TOKEN, true) && !wanted.Flag(CKA_TRUSTED, false);
}

void FindStored(const Call& call, const Template& wanted, std::deque<CK_OBJECT_HANDLE>& found) {
  const Slot& slot = call.token.slot();
  const auto visit = [&](KeyVersion version) {
    if (version.curve->is_25519() != slot.for_25519) return;
    const auto key = std::make_shared<const KeyVersion>(std::move(version));
    const auto offer = [&](CK_OBJECT_CLASS kind, size_t issuer) {
      const StoredObject object(key, kind, call.token.login_required(), issuer);
      if (object.Matches(wanted)) found.push_back(call.token.Remember(object));
    };
    offer(CKO_PRIVATE_KEY, 0);
    offer(CKO_PUBLIC_KEY, 0);
    for (size_t i = 0; i < key->certificates.size(); ++i) offer(CKO_CERTIFICATE, i);
  };
  const std::optional<std::string> name = OnlyKeyFor(wanted, call.token);
  if (!name) {
    call.api().ListKeys(slot.prefix, visit);
  } else if (name->starts_with(slot.prefix)) {
    call.api().GetKey(*name, visit);
  }
}

std::deque<CK_OBJECT_HANDLE>& OpenSearch(const Call& call) {
  Require(call.session.found.has_value(), CKR_OPERATION_NOT_INITIALIZED, "no search was begun");
  return *call.session.found;
}

}  // namespace

CK_RV C_FindObjectsInit(CK_SESSION_HANDLE session, CK_ATTRIBUTE* attributes, CK_ULONG size) {
  return WithSession(__func__, session, [&](const Call& call) {
    const Template wanted(attributes, size);
    Require(!call.session.found, CKR_OPERATION_ACTIVE, "the last search was not ended");
    const std::vector<CK_OBJECT_HANDLE> secrets = call.token.FindSecrets(wanted);
    std::deque<CK_OBJECT_HANDLE> found(secrets.begin(), secrets.end());
    if (!call.token.IsLocked() && CanBeStored(wanted)) FindStored(call, wanted, found);
    call.session.found = std::move(found);
  });
}

CK_RV C_FindObjects(CK_SESSION_HANDLE session, CK_OBJECT_HANDLE* handles, CK_ULONG room,
                    CK_ULONG* size) {
  return WithSession(__func__, session, [&](const Call& call) {
    CK_OBJECT_HANDLE* next = &Given(handles);
    std::deque<CK_OBJECT_HANDLE>& found = OpenSearch(call);
    for (Given(size) = 0; *size < room && !found.empty(); ++*size) {
      *next++ = found.front();
      found.pop_front();
    }
  });
}

CK_RV C_FindObjectsFinal(CK_SESSION_HANDLE session) {
  return WithSession(__func__, session, [](const Call& call) {
    OpenSearch(call);
    call.session.found.reset();
  });
}

CK_RV C_GetAttributeValue(CK_SESSION_HANDLE session, CK_OBJECT_HANDLE handle,
                          CK_ATTRIBUTE* attributes, CK_ULONG size) {
  // Programs probe for attributes all the time, so a missing one is not logged.
  CK_RV worst = CKR_OK;
  const CK_RV code = WithSession(__func__, session, [&](const Call& call) {
    const auto object = call.token.Get(handle, CKR_OBJECT_HANDLE_INVALID);
    for (CK_ATTRIBUTE& attribute : std::span(&Given(attributes), size)) {
      if (const CK_RV own = object->Read(attribute); worst == CKR_OK) worst = own;
    }
  });
  return code != CKR_OK ? code : worst;
}

CK_RV C_DestroyObject(CK_SESSION_HANDLE session, CK_OBJECT_HANDLE handle) {
  return WithSession(__func__, session, [&](const Call& call) {
    call.token.Get(handle, CKR_OBJECT_HANDLE_INVALID);
    Require(call.token.DestroySecret(handle), CKR_ACTION_PROHIBITED,
            "stored keys are deleted with `ecsm keys`");
  });
}
