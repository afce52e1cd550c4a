// KeyAdmin's reads. key_admin_changes.cc and key_admin_settings.cc have the rest.
#include "service/key_admin.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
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

KeyAdmin::KeyAdmin(const Capabilities& capabilities, Keyring& keyring, KeyUses& uses,
                   std::function<void()> flush_audit)
    : capabilities_(capabilities),
      keyring_(keyring),
      uses_(uses),
      flush_audit_(std::move(flush_audit)),
      reads_(kReadThreads),
      wrapping_keys_(1),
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
void KeyAdmin::Read(FairQueue& queue, const Caller& caller, Wanted wanted, const Done<Result>& done,
                    std::function<absl::StatusOr<Result>()> work) {
  const auto task = [wanted = std::move(wanted), done, work = std::move(work)] {
    done(wanted() ? work() : NoLongerWanted());
  };
  if (!queue.Post(caller.identity().name, task)) done(QueueIsFull());
}

void KeyAdmin::GetKey(const Caller& caller, std::string name, Wanted wanted,
                      const Done<SharedKey>& done) {
  if (absl::Status status = Require(caller, Action::kGet, name); !status.ok()) return done(status);
  Read<SharedKey>(reads_, caller, std::move(wanted), done, [this, name = std::move(name)] {
    absl::StatusOr<SharedKey> key = keyring_.Get(name);
    if (!absl::IsUnavailable(key.status())) return key;
    if (SharedKey cached = keyring_.FindCached(name, 0)) key = std::move(cached);
    return key;
  });
}

void KeyAdmin::List(KeyQuery::Which which, const Caller& caller, PageRequest request, Wanted wanted,
                    const Done<KeyPage>& done) {
  if (!IsKeyNamePrefix(request.prefix)) {
    return done(BadField("prefix", "is not how any key's name can start; it takes no wildcards"));
  }
  if (!caller.identity().grants.PermitOnSomeKey(Action::kList)) {
    return done(caller.Deny(Action::kList, request.prefix + "*"));
  }
  if (!IsRowName(request.page_token)) return done(BadPageToken());
  if (absl::Status valid = CheckLabels(request.labels); !valid.ok()) return done(valid);
  if (request.unused_for_seconds < 0) return done(BadField("unused_for_seconds", "is negative"));
  auto list = [this, which, caller, request = std::move(request)]() -> absl::StatusOr<KeyPage> {
    ECSM_ASSIGN_OR_RETURN(auto ranges, ListableRanges(caller, request.prefix));
    ECSM_ASSIGN_OR_RETURN(KeyPage page, keyring_.List({which, std::move(ranges), request.labels,
                                                       request.page_token, PageSize(request)}));
    if (request.with_last_use || request.unused_for_seconds != 0) {
      ECSM_RETURN_IF_ERROR(AddLastUses(page, request.unused_for_seconds));
    }
    return page;
  };
  Read<KeyPage>(reads_, caller, std::move(wanted), done, std::move(list));
}

absl::Status KeyAdmin::AddLastUses(KeyPage& page, int64_t unused_for_seconds) {
  ECSM_ASSIGN_OR_RETURN(const PageOfUses uses, uses_.Latest().Of(page.keys));
  const bool filters = unused_for_seconds != 0;
  const int64_t start = absl::ToUnixSeconds(absl::Now()) - unused_for_seconds;
  if (filters && uses.known_since != 0 && uses.known_since >= start) {
    return absl::FailedPreconditionError(
        absl::StrCat("the store has a full record of uses only since ",
                     absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::FromUnixSeconds(uses.known_since),
                                      absl::UTCTimeZone()),
                     ", when it was upgraded or restored; ask about a shorter time"));
  }
  std::vector<StoredKey> all = std::exchange(page.keys, {});
  for (size_t i = 0; i < all.size(); ++i) {
    const LastUse& last = uses.of_keys[i];
    if (filters && std::max({last.time, last.known_since, all[i].created}) >= start) continue;
    page.keys.push_back(std::move(all[i]));
    page.last_uses.push_back(last.time);
  }
  return absl::OkStatus();
}

void KeyAdmin::ListKeys(const Caller& caller, PageRequest request, Wanted wanted,
                        const Done<KeyPage>& done) {
  List(KeyQuery::Which::kLive, caller, std::move(request), std::move(wanted), done);
}

void KeyAdmin::ListDeletedKeys(const Caller& caller, PageRequest request, Wanted wanted,
                               const Done<KeyPage>& done) {
  List(KeyQuery::Which::kDeleted, caller, std::move(request), std::move(wanted), done);
}

void KeyAdmin::GetKeyHistory(const Caller& caller, PageRequest request, Wanted wanted,
                             const Done<HistoryPage>& done) {
  const absl::Status allowed = Require(caller, Action::kHistory, request.prefix);
  if (!allowed.ok()) return done(allowed);
  uint32_t after = 0;
  if (!request.page_token.empty() && !absl::SimpleAtoi(request.page_token, &after)) {
    return done(BadPageToken());
  }
  Read<HistoryPage>(reads_, caller, std::move(wanted), done,
                    [this, after, request = std::move(request)] {
                      return keyring_.History(request.prefix, after, PageSize(request));
                    });
}

void KeyAdmin::GetKeyUsage(const Caller& caller, std::string name, Wanted wanted,
                           const Done<KeyUsage>& done) {
  const absl::Status allowed = Require(caller, Action::kHistory, name);
  if (!allowed.ok()) return done(allowed);
  auto find = [this, name = std::move(name)]() -> absl::StatusOr<KeyUsage> {
    ECSM_ASSIGN_OR_RETURN(const SharedKey key, keyring_.Get(name));
    return uses_.Latest().Of(*key);
  };
  Read<KeyUsage>(reads_, caller, std::move(wanted), done, std::move(find));
}

void KeyAdmin::GetWrappingKey(const Caller& caller, std::string name, Wanted wanted,
                              const Done<WrappingKey>& done) {
  const absl::Status allowed = Require(caller, Action::kImport, name);
  if (!allowed.ok()) return done(allowed);
  auto make = [this, name = std::move(name)]() -> absl::StatusOr<WrappingKey> {
    ECSM_RETURN_IF_ERROR(keyring_.CheckReachable());
    KeyStore& keys = keyring_.keys();
    ECSM_ASSIGN_OR_RETURN(const StoreHeader header, keys.store().Header());
    ECSM_ASSIGN_OR_RETURN(const MasterKey master_key, keys.sealer().Find(header.master_key_id));
    return MakeWrappingKey(master_key, name, absl::Now());
  };
  Read<WrappingKey>(wrapping_keys_, caller, std::move(wanted), done, std::move(make));
}

}  // namespace ecsm::server
