#include "keys/keyring.h"

#include <algorithm>

#include "prometheus/metric_family.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr int kLoaderThreads = 4;
constexpr size_t kMaxWaitingLoads = 65536;
// Beyond this many changes in one refresh, it is quicker to forget everything.
constexpr size_t kMaxChanges = 10'000;

}  // namespace

Keyring::Keyring(KeyStore& key_store, Options options)
    : keys_(key_store),
      options_(options),
      cache_(options.cache_versions),
      loaders_(kLoaderThreads, kMaxWaitingLoads) {}

absl::StatusOr<std::unique_ptr<Keyring>> Keyring::Open(const Engine& engine,
                                                       const StoreLocation& location,
                                                       Options options) {
  ECSM_ASSIGN_OR_RETURN(std::unique_ptr<KeyStore> keys, KeyStore::Open(engine, location));
  const std::string master_key_file = location.MasterKeyFile().string();
  if (keys->made_master_key()) {
    spdlog::warn("made the master key {}; back it up, for the stored keys are lost without it",
                 master_key_file);
  }
  auto keyring = std::make_unique<Keyring>(*keys, options);
  Keyring& self = *keyring;
  self.owned_ = std::move(keys);
  ECSM_RETURN_IF_ERROR(self.Refresh());
  spdlog::info("keys are in {}, sealed with the master key in {}",
               location.embedded() ? location.DatabaseFile().string() : "PostgreSQL",
               master_key_file);
  self.refresher_.emplace(absl::Milliseconds(200),
                          [&self] { self.store_condition_.Report(self.Refresh()); });
  self.master_key_watcher_.emplace(absl::Milliseconds(500), [&self] {
    self.master_key_condition_.Report(self.ForgetRetiredMasterKeys());
  });
  return keyring;
}

absl::Status Keyring::Health() const {
  if (!master_key_condition_.ok()) return absl::UnavailableError("the master key file is lost");
  if (Clock::now() > trusted_until_.load()) return absl::UnavailableError("the key store is lost");
  return absl::OkStatus();
}

std::vector<prometheus::MetricFamily> Keyring::Collect() const {
  const auto single = [](prometheus::MetricType type, const char* name, const char* help,
                         auto value) -> prometheus::MetricFamily {
    prometheus::ClientMetric metric;
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
    return {name, help, type, {metric}};
  };
  using enum prometheus::MetricType;
  return {
      single(Gauge, "ecsm_key_store_up", "1 while the key store answers", store_condition_.ok()),
      single(Gauge, "ecsm_key_cache_versions", "Key versions held in memory", cache_.versions()),
      single(Counter, "ecsm_key_loads_total", "Keys looked up in the store", loads()),
  };
}

SharedKey Keyring::FindCached(std::string_view name, uint32_t version) {
  if (Clock::now() > trusted_until_.load()) return nullptr;
  SharedKey key = cache_.Find(name);
  if (key && version > key->last_number) return nullptr;
  return key;
}

void Keyring::Load(std::string_view name, std::function<bool()> wanted, Done done) {
  std::string owned(name);
  {
    const std::lock_guard lock(mu_);
    std::vector<Waiter>& callers = waiting_[owned];
    callers.push_back({std::move(wanted), std::move(done)});
    if (callers.size() > 1) return;
  }
  if (!loaders_.Post([this, owned] { Answer(owned, true); })) Answer(owned, false);
}

void Keyring::Answer(const std::string& name, bool admitted) {
  std::vector<Waiter> callers;
  {
    const std::lock_guard lock(mu_);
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
  return unreachable_ ? absl::UnavailableError("the key store is unreachable") : absl::OkStatus();
}

absl::StatusOr<SharedKey> Keyring::Get(std::string_view name) {
  ECSM_RETURN_IF_ERROR(CheckReachable());
  ++loads_;
  const uint64_t generation = cache_.Generation(name);
  ECSM_ASSIGN_OR_RETURN(StoredKey loaded, keys_.Get(name));
  SharedKey key = std::make_shared<const StoredKey>(std::move(loaded));
  cache_.Insert(generation, key);
  return key;
}

absl::StatusOr<SharedKey> Keyring::GetPublished(std::string_view name) {
  if (SharedKey cached = FindCached(name, 0); cached && cached->published) return cached;
  ECSM_RETURN_IF_ERROR(CheckReachable());
  ++loads_;
  const uint64_t generation = cache_.Generation(name);
  absl::StatusOr<StoredKey> loaded = keys_.Get(name);
  if (absl::IsUnavailable(loaded.status())) return loaded.status();
  if (!loaded.ok() || !loaded->published) return NoSuchKey(name);
  SharedKey key = std::make_shared<const StoredKey>(*std::move(loaded));
  cache_.Insert(generation, key);
  return key;
}

absl::StatusOr<KeyPage> Keyring::List(std::vector<NameRange> ranges, std::string after,
                                      size_t limit) {
  ECSM_RETURN_IF_ERROR(CheckReachable());
  return keys_.List(std::move(ranges), std::move(after), limit);
}

absl::StatusOr<StoredKey> Keyring::Update(std::string_view name,
                                          absl::FunctionRef<absl::Status(StoredKey&)> change) {
  ECSM_RETURN_IF_ERROR(CheckReachable());
  absl::StatusOr<StoredKey> key = keys_.Update(name, change);
  // A commit whose answer was lost may have happened.
  if (key.ok() || absl::IsUnavailable(key.status())) cache_.Forget(name);
  return key;
}

absl::Status Keyring::Refresh() {
  const Clock::time_point start = Clock::now();
  const absl::Status status =
      keys_.store().Read([this](StoreReader& reader) { return ForgetChanged(reader); });
  unreachable_ = absl::IsUnavailable(status);
  if (status.ok()) {
    trusted_until_ = start + options_.grace;
  } else {
    // The store that comes back may be a restored one, with revisions that mean something else.
    revision_.reset();
    if (start > trusted_until_.load()) cache_.ForgetAll();
  }
  return status;
}

absl::Status Keyring::ForgetRetiredMasterKeys() {
  ECSM_ASSIGN_OR_RETURN(const bool any, keys_.sealer().ForgetRetired());
  if (any) cache_.ForgetAll();
  return absl::OkStatus();
}

absl::Status Keyring::ForgetChanged(StoreReader& reader) {
  ECSM_ASSIGN_OR_RETURN(const StoreHeader header, reader.Header());
  if (!revision_ || header.revision < *revision_) {
    cache_.ForgetAll();
  } else if (header.revision > *revision_) {
    ECSM_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                          reader.ChangedSince(*revision_, kMaxChanges));
    if (names.size() == kMaxChanges) cache_.ForgetAll();
    for (const std::string& name : names) cache_.Forget(name);
  }
  revision_ = header.revision;
  return absl::OkStatus();
}

}  // namespace ecsm::server
