#include "token.h"

#include "locks.h"

namespace ecsm::pkcs11 {

CK_ULONG NewHandle() {
  static constinit std::atomic<CK_ULONG> last = 0;
  return ++last;
}

void Token::LogIn(std::shared_ptr<const SecretString> bearer) {
  const std::lock_guard lock(state_mutex);
  Require(!logged_in_, CKR_USER_ALREADY_LOGGED_IN, "already logged in");
  logged_in_ = true;
  bearer_ = std::move(bearer);
}

void Token::LogOut() {
  const std::lock_guard lock(state_mutex);
  Require(logged_in_, CKR_USER_NOT_LOGGED_IN, "not logged in");
  logged_in_ = false;
  bearer_.reset();
  if (login_required_) secrets_.clear();
}

bool Token::IsLoggedIn() const {
  const std::lock_guard lock(state_mutex);
  return logged_in_;
}

std::shared_ptr<const SecretString> Token::Bearer() const {
  const std::lock_guard lock(state_mutex);
  return bearer_;
}

CK_OBJECT_HANDLE Token::Remember(const StoredObject& object) {
  auto identity = std::pair(object.Id(), object.kind());
  auto copy = std::make_shared<const StoredObject>(object);
  const std::lock_guard lock(state_mutex);
  const CK_OBJECT_HANDLE handle =
      handles_.try_emplace(std::move(identity), NewHandle()).first->second;
  stored_[handle] = std::move(copy);
  return handle;
}

std::optional<std::string> Token::NameWithId(std::string_view id) const {
  const std::lock_guard lock(state_mutex);
  const auto found = handles_.lower_bound({std::string(id), 0});
  if (found == handles_.end() || found->first.first != id) return std::nullopt;
  return stored_.at(found->second)->key()->name;
}

CK_OBJECT_HANDLE Token::Keep(std::shared_ptr<const SharedSecret> secret, CK_SESSION_HANDLE owner) {
  const std::lock_guard lock(state_mutex);
  return secrets_.emplace(NewHandle(), OwnedSecret{std::move(secret), owner}).first->first;
}

std::vector<CK_OBJECT_HANDLE> Token::FindSecrets(const Template& wanted) const {
  const std::lock_guard lock(state_mutex);
  std::vector<CK_OBJECT_HANDLE> found;
  for (const auto& [handle, owned] : secrets_) {
    if (owned.secret->Matches(wanted)) found.push_back(handle);
  }
  return found;
}

bool Token::DestroySecret(CK_OBJECT_HANDLE handle) {
  const std::lock_guard lock(state_mutex);
  return secrets_.erase(handle) != 0;
}

std::shared_ptr<const Object> Token::Get(CK_OBJECT_HANDLE handle, CK_RV if_missing) const {
  const std::lock_guard lock(state_mutex);
  Require(logged_in_ || !login_required_, if_missing, "the token shows nothing before a login");
  if (const auto found = stored_.find(handle); found != stored_.end()) return found->second;
  const auto found = secrets_.find(handle);
  Require(found != secrets_.end(), if_missing, "this token has no object with that handle");
  return found->second.secret;
}

void Token::SessionEnded(CK_SESSION_HANDLE session, bool was_last) {
  std::erase_if(secrets_, [session](const auto& entry) { return entry.second.owner == session; });
  if (!was_last) return;
  logged_in_ = false;
  bearer_.reset();
}

}  // namespace ecsm::pkcs11
