// All that exists between C_Initialize and C_Finalize.
#pragma once

#include <deque>

#include "bearer.h"
#include "signature.h"
#include "token.h"

namespace ecsm::pkcs11 {

struct Session {
  Session(CK_SLOT_ID slot, bool can_write) : slot(slot), can_write(can_write) {}

  const CK_SESSION_HANDLE handle = NewHandle();
  const CK_SLOT_ID slot;
  const bool can_write;

  std::mutex mutex;  // Held for the whole of a call, and taken before state_mutex.
  std::optional<std::deque<CK_OBJECT_HANDLE>> found;
  std::optional<SignatureOperation> signing;
  std::optional<SignatureOperation> verifying;
};

// For any number of threads. A call holds on to it, so C_Finalize pulls nothing from under one.
class Library {
 public:
  // In a forked child this keeps the parent's settings and object handles, and ends its sessions.
  // The child may no longer have the environment, or the right to read the files.
  static void Initialize();
  static void Finalize();
  // Null unless initialized.
  static std::shared_ptr<Library> Current();

  explicit Library(Config config);

  const Config& config() const { return config_; }
  Token& TokenIn(CK_SLOT_ID slot);
  // `from_pin` may be null.
  Api ApiFor(std::shared_ptr<const SecretString> from_pin, Deadline deadline);

  CK_SESSION_HANDLE OpenSession(CK_SLOT_ID slot, bool can_write);
  std::shared_ptr<Session> GetSession(CK_SESSION_HANDLE handle) const;
  void CloseSession(CK_SESSION_HANDLE handle);
  void CloseSessionsIn(CK_SLOT_ID slot);
  size_t CountSessions(CK_SLOT_ID slot, bool only_writers) const;

 private:
  static void AfterForkInChild();
  // Both under state_mutex.
  void End(CK_SESSION_HANDLE handle);
  template <typename Predicate>
  void EndSessionsIf(Predicate ends);

  const Config config_;
  Replicas replicas_;
  std::optional<BearerFile> bearer_file_;
  std::deque<Token> tokens_;

  // Guarded by state_mutex.
  std::map<CK_SESSION_HANDLE, std::shared_ptr<Session>> sessions_;
  bool inherited_ = false;  // From a parent, and not yet initialized in this process.
};

}  // namespace ecsm::pkcs11
