// The frame of every entry point: it finds the library and the session, and turns a failure into a
// return code and a line of the log.
#pragma once

#include "library.h"

namespace ecsm::pkcs11 {

// A call on a session, which it has to itself.
struct Call {
  Library& library;
  Session& session;
  Token& token;
  Deadline deadline;

  Api api() const;
  void RequireUnlocked() const;
  // The key version behind a handle, if that is an object of this class.
  std::shared_ptr<const KeyVersion> Key(CK_OBJECT_HANDLE handle, CK_OBJECT_CLASS kind) const;
};

// Logs a failure of `function`, and returns its code.
CK_RV Report(const char* function, const std::exception& error, const std::string& log) noexcept;

template <typename Body>
CK_RV WithLibrary(const char* function, Body body) {
  const std::shared_ptr<Library> library = Library::Current();
  if (!library) return CKR_CRYPTOKI_NOT_INITIALIZED;
  try {
    body(*library);
    return CKR_OK;
  } catch (const std::exception& error) {
    return Report(function, error, library->config().log);
  }
}

template <typename Body>
CK_RV WithSession(const char* function, CK_SESSION_HANDLE handle, Body body) {
  return WithLibrary(function, [&](Library& library) {
    const Deadline deadline = Clock::now() + library.config().timeout;
    const std::shared_ptr<Session> session = library.GetSession(handle);
    const std::lock_guard lock(session->mutex);
    body(Call{library, *session, library.TokenIn(session->slot), deadline});
  });
}

}  // namespace ecsm::pkcs11
