#include "library.h"

#include <pthread.h>

#include <algorithm>

#include "log.h"

namespace ecsm::pkcs11 {
namespace {

// It has no destructor, since hosts call C_Finalize from their exit handlers, or never.
union Instance {
  constexpr Instance() : library() {}
  ~Instance() {}
  std::shared_ptr<Library> library;  // Guarded by state_mutex.
};
constinit Instance instance;

void BeforeFork() {
  state_mutex.lock();
  InOpenSsl::KeepOut();
}

void AfterFork() {
  InOpenSsl::LetIn();
  state_mutex.unlock();
}

}  // namespace

Library::Library(Config config) : config_(std::move(config)), replicas_(config_) {
  if (!config_.token_file.empty()) bearer_file_.emplace(config_.token_file);
  for (const Slot& slot : config_.slots) tokens_.emplace_back(slot, config_.login_required);
  if (tokens_.empty()) Log(config_.log, "there are no slots, since ECSM_PKCS11_URL is not set");
}

void Library::End(CK_SESSION_HANDLE handle) {
  const CK_SLOT_ID slot = sessions_.extract(handle).mapped()->slot;
  tokens_[slot].SessionEnded(handle, std::ranges::none_of(sessions_, [slot](const auto& entry) {
                               return entry.second->slot == slot;
                             }));
}

template <typename Predicate>
void Library::EndSessionsIf(Predicate ends) {
  for (auto next = sessions_.begin(); next != sessions_.end();) {
    Session& session = *(next++)->second;
    if (ends(session)) End(session.handle);
  }
}

void Library::Initialize() {
  // Not under state_mutex: a fork holds the lock of the handlers while it waits for that.
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { pthread_atfork(BeforeFork, AfterFork, AfterForkInChild); });

  const std::lock_guard lock(state_mutex);
  if (!instance.library) {
    instance.library = std::make_shared<Library>(ReadConfig());
    return;
  }
  Require(std::exchange(instance.library->inherited_, false), CKR_CRYPTOKI_ALREADY_INITIALIZED,
          "already initialized");
  instance.library->EndSessionsIf([](const Session&) { return true; });
}

// A child that does not initialize again can go on with its parent's sessions, except those that
// another thread was in the middle of.
void Library::AfterForkInChild() {
  AfterFork();
  if (!instance.library) return;
  instance.library->inherited_ = true;
  instance.library->replicas_.AbandonConnections();
  instance.library->EndSessionsIf(
      [](Session& session) { return !std::unique_lock(session.mutex, std::try_to_lock); });
}

void Library::Finalize() {
  const std::lock_guard lock(state_mutex);
  instance.library.reset();
}

std::shared_ptr<Library> Library::Current() {
  const std::lock_guard lock(state_mutex);
  return instance.library;
}

Token& Library::TokenIn(CK_SLOT_ID slot) {
  Require(slot < tokens_.size(), CKR_SLOT_ID_INVALID, "there is no such slot");
  return tokens_[slot];
}

Api Library::ApiFor(std::shared_ptr<const SecretString> from_pin, Deadline deadline) {
  return {replicas_, bearer_file_ ? bearer_file_->Current() : std::move(from_pin), deadline};
}

CK_SESSION_HANDLE Library::OpenSession(CK_SLOT_ID slot, bool can_write) {
  const auto session = std::make_shared<Session>(slot, can_write);
  const std::lock_guard lock(state_mutex);
  sessions_.emplace(session->handle, session);
  return session->handle;
}

std::shared_ptr<Session> Library::GetSession(CK_SESSION_HANDLE handle) const {
  const std::lock_guard lock(state_mutex);
  const auto found = sessions_.find(handle);
  Require(found != sessions_.end(), CKR_SESSION_HANDLE_INVALID, "there is no such session");
  return found->second;
}

void Library::CloseSession(CK_SESSION_HANDLE handle) {
  const std::lock_guard lock(state_mutex);
  if (sessions_.contains(handle)) End(handle);
}

void Library::CloseSessionsIn(CK_SLOT_ID slot) {
  const std::lock_guard lock(state_mutex);
  EndSessionsIf([slot](const Session& session) { return session.slot == slot; });
}

size_t Library::CountSessions(CK_SLOT_ID slot, bool only_writers) const {
  const std::lock_guard lock(state_mutex);
  return std::ranges::count_if(sessions_, [&](const auto& entry) {
    return entry.second->slot == slot && (entry.second->can_write || !only_writers);
  });
}

}  // namespace ecsm::pkcs11
