// One slot's token: its login, and the handles of the objects that the program has come across.
#pragma once

#include <map>

#include "objects.h"

namespace ecsm::pkcs11 {

// No handle, of an object or a session, is given out twice in a process.
CK_ULONG NewHandle();

// For any number of threads.
class Token {
 public:
  Token(const Slot& slot, bool login_required) : slot_(slot), login_required_(login_required) {}

  const Slot& slot() const { return slot_; }
  bool login_required() const { return login_required_; }

  // `bearer` is the server's token that came as the PIN, or null.
  void LogIn(std::shared_ptr<const SecretString> bearer);
  void LogOut();
  bool IsLoggedIn() const;
  // Whether it waits for a login, and until then shows nothing.
  bool IsLocked() const { return login_required_ && !IsLoggedIn(); }
  std::shared_ptr<const SecretString> Bearer() const;

  // An object that is seen again keeps its handle.
  CK_OBJECT_HANDLE Remember(const StoredObject& object);
  // The name of the key, if an object with this ID has been seen.
  std::optional<std::string> NameWithId(std::string_view id) const;

  CK_OBJECT_HANDLE Keep(std::shared_ptr<const SharedSecret> secret, CK_SESSION_HANDLE owner);
  std::vector<CK_OBJECT_HANDLE> FindSecrets(const Template& wanted) const;
  // Returns false for any other object.
  bool DestroySecret(CK_OBJECT_HANDLE handle);

  // Fails with `if_missing`.
  std::shared_ptr<const Object> Get(CK_OBJECT_HANDLE handle, CK_RV if_missing) const;

  // Under state_mutex. The login ends with the last session.
  void SessionEnded(CK_SESSION_HANDLE session, bool was_last);

 private:
  struct OwnedSecret {
    std::shared_ptr<const SharedSecret> secret;
    CK_SESSION_HANDLE owner;
  };

  const Slot& slot_;
  const bool login_required_;

  // Guarded by state_mutex.
  bool logged_in_ = false;
  std::shared_ptr<const SecretString> bearer_;
  std::map<std::pair<std::string, CK_OBJECT_CLASS>, CK_OBJECT_HANDLE> handles_;  // By ID and class.
  std::map<CK_OBJECT_HANDLE, std::shared_ptr<const StoredObject>> stored_;
  std::map<CK_OBJECT_HANDLE, OwnedSecret> secrets_;
};

}  // namespace ecsm::pkcs11
