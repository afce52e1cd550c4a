#include "keys/keyring.h"

#include <algorithm>

#include "keys/maintenance.h"
#include "prometheus/metric_family.h"
#include "store/schema.h"
#include "support/locked_memory.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr int kLoaderThreads = 4;
constexpr int kReadsOfOneKey = 3;
constexpr size_t kMaxWaitingLoads = 65536;
constexpr absl::Duration kMasterKeyPause = absl::Milliseconds(500);
constexpr absl::Duration kSweepPause = absl::Seconds(1);

}  // namespace

Keyring::Keyring(std::unique_ptr<KeyStore> keys, Options options)
    : options_(options),
      keys_(std::move(keys)),
      cache_(options.cache_versions),
      follower_(*keys_, cache_, options.grace),
      loaders_(kLoaderThreads, kMaxWaitingLoads),
      confirmer_(*keys_, [this](const std::string& name) { cache_.Forget(name); }) {}

Keyring::~Keyring() {
  stop_.Notify();
  if (following_.joinable()) following_.join();
}

absl::StatusOr<std::unique_ptr<Keyring>> Keyring::Open(const Engine& engine,
                                                       const StoreLocation& location,
                                                       Options options) {
  ECSM_ASSIGN_OR_RETURN(std::unique_ptr<KeyStore> keys,
                        KeyStore::Open(engine, location, absl::FromChrono(options.grace)));
  const std::string master_key_file = location.MasterKeyFile().string();
  if (keys->made_master_key()) {
    spdlog::warn("made the master key {}; back it up, for the stored keys are lost without it",
                 master_key_file);
  }
  if (keys->migrated()) spdlog::info("migrated the key store to format {}", kStoreFormat);
  ECSM_ASSIGN_OR_RETURN(std::vector<std::string> ids, keys->sealer().MasterKeyIds());

  std::unique_ptr<Keyring> keyring(new Keyring(std::move(keys), options));
  Keyring& self = *keyring;
  self.follower_.SetMasterKeyIds(std::move(ids));
  // The first takes the lease, and the second lets the cache be used.
  for (int i = 0; i < 2; ++i) ECSM_RETURN_IF_ERROR(self.follower_.Follow());
  spdlog::info("keys are in {}, sealed with the master key in {}", location.Place(),
               master_key_file);
  self.following_ = std::thread([&self] { self.FollowUntilStopped(); });
  self.master_key_watcher_.emplace(kMasterKeyPause, [&self] { self.WatchMasterKeys(); });
  // What fails is tried again, and the follower reports a store that is lost.
  self.sweeper_.emplace(kSweepPause, [&self] { self.Sweep().IgnoreError(); });
  return keyring;
}

void Keyring::FollowUntilStopped() {
  while (!stop_.WaitForNotificationWithTimeout(follower_.pause())) {
    store_condition_.Report(follower_.Follow());
  }
}

void Keyring::WatchMasterKeys() {
  const Sealer& sealer = keys_->sealer();
  const absl::StatusOr<std::vector<std::string>> ids = sealer.MasterKeyIds();
  follower_.SetMasterKeyIds(ids.value_or(std::vector<std::string>()));
  const std::string needed = follower_.store_master_key_id();
  const absl::Status status = sealer.CheckMasterKey(needed);
  // A file without the store's own key is a mistake, and memory may hold the last copy of that key.
  if (status.ok() && ids.ok() && std::ranges::count(*ids, needed) > 0 && sealer.KeepOnly(*ids)) {
    cache_.ForgetAll();
  }
  master_key_condition_.Report(status);
  const Lock lock(mu_);
  master_key_fault_ = status;
}

absl::Status Keyring::Sweep() {
  ECSM_RETURN_IF_ERROR(CheckReachable());
  keys_->store().database().Tidy();
  return FinishWhatIsDue(*keys_, follower_.confirmed());
}

absl::Status Keyring::Health() const {
  ECSM_RETURN_IF_ERROR(follower_.Health());
  const Lock lock(mu_);
  return master_key_fault_;
}

std::vector<prometheus::MetricFamily> Keyring::Collect() const {
  const auto single = [](prometheus::MetricType type, const char* name, const char* help,
                         auto value) -> prometheus::MetricFamily {
    prometheus::ClientMetric metric;
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
    return {name, help, type, {metric}};
  };
  using enum prometheus::MetricType;
  const absl::Status store = follower_.Health();
  const LockedMemoryUse memory = LockedMemoryInUse();
  return {
      single(Gauge, "ecsm_key_memory_locked_bytes", "Keys kept out of swap", memory.locked),
      single(Gauge, "ecsm_key_memory_unlocked_bytes", "Keys beyond the limit on locked memory",
             memory.unlocked),
      single(Gauge, "ecsm_key_store_up", "1 while the key store answers", store_condition_.ok()),
      single(Gauge, "ecsm_key_store_lost", "1 if the key store was removed, replaced or damaged",
             !store.ok() && !absl::IsUnavailable(store)),
      single(Gauge, "ecsm_master_key_ok", "1 while the file holds the store's master key",
             master_key_condition_.ok()),
      single(Gauge, "ecsm_key_lease_held", "1 while cached keys may be used", follower_.trusted()),
      single(Counter, "ecsm_key_changes_unconfirmed_total",
             "Changes that were committed, but not confirmed by every server in time",
             confirmer_.unconfirmed()),
      single(Counter, "ecsm_key_store_setbacks_total",
             "Times that the key store was found restored or gone back", keys_->setbacks()),
      single(Gauge, "ecsm_key_cache_versions", "Key versions held in memory", cached_versions()),
      single(Counter, "ecsm_key_loads_total", "Keys looked up in the store", loads()),
  };
}

SharedKey Keyring::FindCached(std::string_view name, uint32_t version) {
  if (!follower_.trusted()) return nullptr;
  SharedKey key = cache_.Find(name);
  if (key && version > key->last_number) return nullptr;
  return key;
}

void Keyring::Load(std::string_view name, std::function<bool()> wanted, Done done) {
  std::string owned(name);
  {
    const Lock lock(mu_);
    std::vector<Waiter>& callers = waiting_[owned];
    callers.push_back({std::move(wanted), std::move(done)});
    if (callers.size() > 1) return;
  }
  if (!loaders_.Post([this, owned] { Answer(owned, true); })) Answer(owned, false);
}

void Keyring::Answer(const std::string& name, bool admitted) {
  std::vector<Waiter> callers;
  {
    const Lock lock(mu_);
    callers = std::move(waiting_.extract(name).mapped());
  }
  absl::StatusOr<SharedKey> key;
  if (!admitted) {
    key = absl::ResourceExhaustedError("too many keys are waiting for the key store");
  } else if (std::ranges::none_of(callers, [](const Waiter& caller) { return caller.wanted(); })) {
    key = absl::CancelledError("the call ended while it waited for the key store");
  } else {
    key = Get(name);
  }
  for (const Waiter& caller : callers) caller.done(key);
}

absl::Status Keyring::CheckReachable() const {
  if (follower_.unreachable()) return absl::UnavailableError("the key store is unreachable");
  return absl::OkStatus();
}

absl::StatusOr<SharedKey> Keyring::Fetch(std::string_view name,
                                         absl::FunctionRef<absl::StatusOr<StoredKey>()> read) {
  ECSM_RETURN_IF_ERROR(CheckReachable());
  ++loads_;
  // A key is often used just as the follower hears of its making. Unless it is read again, it would
  // be missing from the cache in an outage.
  SharedKey key;
  for (int tries = 0; tries < kReadsOfOneKey; ++tries) {
    const uint64_t generation = cache_.Generation(name);
    ECSM_ASSIGN_OR_RETURN(StoredKey loaded, read());
    key = std::make_shared<const StoredKey>(std::move(loaded));
    if (cache_.Insert(generation, key)) break;
  }
  follower_.Cached(*key);
  return key;
}

absl::StatusOr<SharedKey> Keyring::Get(std::string_view name) {
  return Fetch(name, [&] { return keys_->Get(name); });
}

absl::StatusOr<SharedKey> Keyring::GetPublished(std::string_view name) {
  if (SharedKey cached = FindCached(name, 0); cached && cached->published) return cached;
  return Fetch(name, [&] { return keys_->GetPublished(std::string(name)); });
}

absl::StatusOr<KeyPage> Keyring::List(KeyQuery query) {
  ECSM_RETURN_IF_ERROR(CheckReachable());
  return keys_->List(std::move(query));
}

absl::StatusOr<HistoryPage> Keyring::History(std::string_view name, int64_t after, size_t limit) {
  ECSM_RETURN_IF_ERROR(CheckReachable());
  return keys_->History(name, after, limit);
}

absl::StatusOr<Committed> Keyring::Apply(const KeyChange& change) {
  ECSM_RETURN_IF_ERROR(CheckReachable());
  absl::StatusOr<Committed> committed = keys_->Apply(change);
  // A commit whose answer was lost may have happened.
  if (committed.ok() || absl::IsUnavailable(committed.status())) cache_.Forget(change.name);
  return committed;
}

}  // namespace ecsm::server
