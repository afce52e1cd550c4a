// KeyAdmin's reads. key_admin_changes.cc has the rest.
#include "service/key_admin.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "key_formats/key_name.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr int kReadThreads = 2;
constexpr int kChangeThreads = 1;  // The store takes one writer at a time.
constexpr uint32_t kDefaultPageSize = 100;
constexpr uint32_t kMaxPageSize = 1000;
constexpr size_t kDeletionDigits = 16;

absl::StatusOr<std::vector<NameRange>> ListableRanges(const Caller& caller,
                                                      const std::string& prefix) {
  std::vector<NameRange> ranges;
  for (const KeyPattern& pattern : caller.identity().Listable(prefix)) {
    ranges.push_back(pattern.is_prefix ? NameRange::WithPrefix(pattern.text)
                                       : NameRange::Only(pattern.text));
  }
  if (ranges.empty()) return caller.Deny(Action::kList, prefix + "*");
  return ranges;
}

size_t PageSize(const PageRequest& request) {
  return request.page_size == 0 ? kDefaultPageSize : std::min(request.page_size, kMaxPageSize);
}

bool IsRowName(const std::string& token) {
  const std::string name = KeyNameIn(token);
  const std::string_view deletion = std::string_view(token).substr(name.size());
  return IsKeyNamePrefix(name) &&
         (deletion.empty() || (deletion.size() == 1 + kDeletionDigits &&
                               std::ranges::all_of(deletion.substr(1), absl::ascii_isxdigit)));
}

absl::Status BadPageToken() {
  return BadField("page_token", "is not the next_page_token of an earlier page");
}

}  // namespace

KeyAdmin::KeyAdmin(const Capabilities& capabilities, Keyring& keyring,
                   std::function<void()> flush_audit)
    : capabilities_(capabilities),
      keyring_(keyring),
      flush_audit_(std::move(flush_audit)),
      reads_(kReadThreads),
      changes_(kChangeThreads) {}

absl::Status KeyAdmin::Require(const Caller& caller, Action action, const std::string& name) {
  ECSM_RETURN_IF_ERROR(CheckKeyName("name", name));
  return caller.Require(action, name);
}

absl::Status KeyAdmin::NoLongerWanted() {
  return absl::DeadlineExceededError("the call ended while it waited for the key store");
}

absl::Status KeyAdmin::QueueIsFull() {
  return WithRetryAfter(
      absl::ResourceExhaustedError("too many of your calls are waiting for the key store"),
      std::chrono::milliseconds(500));
}

template <typename Result>
void KeyAdmin::Read(const Caller& caller, Wanted wanted, const Done<Result>& done,
                    std::function<absl::StatusOr<Result>()> work) {
  const auto task = [wanted = std::move(wanted), done, work = std::move(work)] {
    done(wanted() ? work() : NoLongerWanted());
  };
  if (!reads_.Post(caller.identity().name, task)) done(QueueIsFull());
}

void KeyAdmin::GetKey(const Caller& caller, std::string name, Wanted wanted,
                      const Done<SharedKey>& done) {
  if (absl::Status status = Require(caller, Action::kGet, name); !status.ok()) return done(status);
  Read<SharedKey>(caller, std::move(wanted), done, [this, name = std::move(name)] {
    absl::StatusOr<SharedKey> key = keyring_.Get(name);
    if (!absl::IsUnavailable(key.status())) return key;
    if (SharedKey cached = keyring_.FindCached(name, 0)) key = std::move(cached);
    return key;
  });
}

void KeyAdmin::List(KeyStore::Which which, const Caller& caller, PageRequest request, Wanted wanted,
                    const Done<KeyPage>& done) {
  if (!IsKeyNamePrefix(request.prefix)) {
    return done(BadField("prefix", "is not how any key's name can start; it takes no wildcards"));
  }
  if (!caller.identity().grants.PermitOnSomeKey(Action::kList)) {
    return done(caller.Deny(Action::kList, request.prefix + "*"));
  }
  if (!IsRowName(request.page_token)) return done(BadPageToken());
  Read<KeyPage>(caller, std::move(wanted), done,
                [this, which, caller, request = std::move(request)]() -> absl::StatusOr<KeyPage> {
                  ECSM_ASSIGN_OR_RETURN(auto ranges, ListableRanges(caller, request.prefix));
                  return keyring_.List(which, std::move(ranges), request.page_token,
                                       PageSize(request));
                });
}

void KeyAdmin::ListKeys(const Caller& caller, PageRequest request, Wanted wanted,
                        const Done<KeyPage>& done) {
  List(KeyStore::Which::kLive, caller, std::move(request), std::move(wanted), done);
}

void KeyAdmin::ListDeletedKeys(const Caller& caller, PageRequest request, Wanted wanted,
                               const Done<KeyPage>& done) {
  List(KeyStore::Which::kDeleted, caller, std::move(request), std::move(wanted), done);
}

void KeyAdmin::GetKeyHistory(const Caller& caller, PageRequest request, Wanted wanted,
                             const Done<HistoryPage>& done) {
  const absl::Status allowed = Require(caller, Action::kHistory, request.prefix);
  if (!allowed.ok()) return done(allowed);
  uint32_t after = 0;
  if (!request.page_token.empty() && !absl::SimpleAtoi(request.page_token, &after)) {
    return done(BadPageToken());
  }
  Read<HistoryPage>(caller, std::move(wanted), done, [this, after, request = std::move(request)] {
    return keyring_.History(request.prefix, after, PageSize(request));
  });
}

}  // namespace ecsm::server
