#include "access/issuer_keys.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "support/files.h"
#include "support/samples.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr std::chrono::seconds kLongestRetryPause{30};

}  // namespace

IssuerKeys::IssuerKeys(const KeyFetching& fetching, const Issuer& issuer,
                       std::atomic<uint64_t>& changes)
    : fetching_(fetching), url_(issuer.url()), changes_(changes) {
  Follow(issuer);
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

void IssuerKeys::Follow(const Issuer& issuer) {
  IssuerSource source = issuer.source();
  for (std::filesystem::path* path :
       {&source.jwks_file, &source.ca_file, &source.token_file, &source.cache_file}) {
    if (!path->empty()) *path = fetching_.folder / *path;
  }
  const std::lock_guard lock(mu_);
  name_ = issuer.name();
  if (source == source_) return;
  source_ = std::move(source);
  is_wanted_ = true;
  hastened_.notify_all();
}

uint64_t IssuerKeys::Hasten() {
  const std::lock_guard lock(mu_);
  if (!std::exchange(is_wanted_, true)) hastened_.notify_all();
  return started_ + 1;
}

std::string IssuerKeys::name() const {
  const std::lock_guard lock(mu_);
  return name_;
}

IssuerKeys::State IssuerKeys::state() const {
  const std::lock_guard lock(mu_);
  return state_;
}

void IssuerKeys::Run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "ecsm-issuer");
  std::chrono::milliseconds retry = kLeastInterval;
  bool was_failing = false;
  std::unique_lock lock(mu_);
  while (!stop.stop_requested()) {
    const Clock::time_point start = Clock::now();
    const std::string name = name_;
    const IssuerSource source = source_;
    ++started_;
    is_wanted_ = false;
    lock.unlock();

    const absl::Status outcome = Refresh(name, source, stop);
    if (stop.stop_requested()) return;
    if (outcome.ok() && was_failing) spdlog::info("the issuer {} gives its keys again", name);
    if (!outcome.ok() && !was_failing) {
      spdlog::error("cannot refresh the keys of the issuer {}: {}", name,
                    std::string(outcome.message()));
      fetching_.audit.Record(
          {.event = "reload", .operation = "issuer " + name, .outcome = outcome});
    }
    was_failing = !outcome.ok();
    // Only now, so that a key which the issuer has withdrawn does not come back with a restart.
    if (!has_keys_) AdoptCached(name, source);
    const auto pause = outcome.ok() ? source.refresh : std::min(retry, source.refresh);
    retry = outcome.ok() ? kLeastInterval
                         : std::min<std::chrono::milliseconds>(2 * retry, kLongestRetryPause);

    lock.lock();
    state_.is_up = outcome.ok();
    if (outcome.ok()) state_.confirmed = Clock::now();
    if (!outcome.ok()) ++state_.failures;
    fetches_ = ++state_.fetches;
    hastened_.wait_until(lock, stop, start + kLeastInterval, [] { return false; });
    hastened_.wait_until(lock, stop, start + pause, [this] { return is_wanted_; });
  }
}

absl::StatusOr<std::string> IssuerKeys::Download(const IssuerSource& source,
                                                 const std::stop_token& stop) const {
  HttpsRequest request = {source.jwks_url,
                          source.ca_file,
                          source.token_file,
                          KeySet::kMaxBytes,
                          Clock::now() + kLongestFetch,
                          stop};
  if (request.url.empty()) {
    request.url = absl::StrCat(absl::StripSuffix(url_, "/"), "/.well-known/openid-configuration");
    const absl::StatusOr<std::string> document = fetching_.get(request);
    if (!document.ok()) return Prefixed("fetching its discovery document: ", document.status());
    absl::StatusOr<std::string> url = KeySetUrlIn(*document, url_);
    if (!url.ok()) return Prefixed("its discovery document ", url.status());
    request.url = *std::move(url);
  }
  absl::StatusOr<std::string> json = fetching_.get(request);
  return json.ok() ? std::move(json) : Prefixed("fetching its key set: ", json.status());
}

absl::Status IssuerKeys::Refresh(const std::string& name, const IssuerSource& source,
                                 const std::stop_token& stop) {
  if (!source.jwks_file.empty()) {
    ECSM_ASSIGN_OR_RETURN(const SecretString json, ReadTextFile(source.jwks_file));
    return Adopt(name, json.Reveal());
  }
  ECSM_ASSIGN_OR_RETURN(const std::string json, Download(source, stop));
  ECSM_RETURN_IF_ERROR(Adopt(name, json));
  if (!source.cache_file.empty()) Cache(name, source, json);
  return absl::OkStatus();
}

absl::Status IssuerKeys::Adopt(const std::string& name, std::string_view json) {
  absl::StatusOr<KeySet> keys = KeySet::Parse(fetching_.engine, json);
  if (!keys.ok()) return Prefixed("its key set ", keys.status());
  if (std::exchange(has_keys_, true) && *keys == *state().keys) return absl::OkStatus();
  spdlog::info("the issuer {} has {} keys for RS256 or ES256", name, keys->usable_keys());
  fetching_.audit.Record({.event = "reload", .operation = "issuer " + name});
  const std::lock_guard lock(mu_);
  state_.keys = std::make_shared<const KeySet>(*std::move(keys));
  ++changes_;
  return absl::OkStatus();
}

// The file's first line is the issuer's URL, so that its keys never serve for another.
void IssuerKeys::Cache(const std::string& name, const IssuerSource& source,
                       const std::string& json) {
  const std::string text = absl::StrCat(url_, "\n", json);
  const absl::StatusOr<SecretString> old = ReadTextFile(source.cache_file);
  if (old.ok() && old->Reveal() == text) return;
  absl::StatusOr<PendingFile> file = PendingFile::Start(source.cache_file, text);
  const absl::Status written = !file.ok()                       ? file.status()
                               : absl::IsNotFound(old.status()) ? file->CommitAsNew()
                                                                : file->CommitAsReplacement();
  if (std::exchange(last_caching_, written).ok() && !written.ok()) {
    spdlog::error("cannot save the keys of the issuer {}: {}", name,
                  std::string(written.message()));
  }
}

void IssuerKeys::AdoptCached(const std::string& name, const IssuerSource& source) {
  if (source.cache_file.empty()) return;
  const absl::StatusOr<SecretString> text = ReadTextFile(source.cache_file);
  if (text.ok() && text->Reveal().starts_with(url_ + "\n") &&
      Adopt(name, text->Reveal().substr(url_.size())).ok()) {
    spdlog::warn("the keys of the issuer {} are those saved in {}", name,
                 source.cache_file.string());
  }
}

void IssuerDirectory::Follow(std::span<const Issuer> issuers) {
  ByUrl stopped;  // Dropped after the lock.
  const Lock lock(mu_);
  stopped = std::exchange(stopping_, std::exchange(current_, {}));
  for (const Issuer& issuer : issuers) {
    if (auto kept = stopping_.extract(issuer.url())) {
      kept.mapped()->Follow(issuer);
      current_.insert(std::move(kept));
    } else {
      current_[issuer.url()] = std::make_shared<IssuerKeys>(fetching_, issuer, generation_);
    }
  }
  for (const auto& [url, keys] : stopping_) keys->Stop();
}

std::shared_ptr<IssuerKeys> IssuerDirectory::Find(const std::string& url) const {
  const ReaderLock lock(mu_);
  const auto found = current_.find(url);
  return found != current_.end() ? found->second : nullptr;
}

std::vector<prometheus::MetricFamily> IssuerDirectory::Collect() const {
  const auto gauge = [](const char* name, const char* help) {
    return prometheus::MetricFamily{name, help, prometheus::MetricType::Gauge, {}};
  };
  auto up = gauge("ecsm_issuer_up", "1 if the last fetch of the issuer's keys succeeded.");
  auto count = gauge("ecsm_issuer_keys", "The issuer's keys for RS256 or ES256.");
  auto age = gauge("ecsm_issuer_keys_age_seconds", "Time since the issuer last gave its keys.");
  auto failures =
      CounterFamily("ecsm_issuer_fetch_failures_total", "Failed fetches of the issuer's keys.");
  const ReaderLock lock(mu_);
  if (current_.empty()) return {};
  for (const auto& [url, keys] : current_) {
    const std::vector<prometheus::ClientMetric::Label> labels = {{"issuer", keys->name()}};
    const IssuerKeys::State state = keys->state();
    AddSample(up, labels, state.is_up);
    AddSample(count, labels, state.keys->usable_keys());
    AddSample(age, labels,
              std::chrono::duration<double>(IssuerKeys::Clock::now() - state.confirmed).count());
    AddSample(failures, labels, state.failures);
  }
  return {std::move(up), std::move(count), std::move(age), std::move(failures)};
}

}  // namespace ecsm::server
