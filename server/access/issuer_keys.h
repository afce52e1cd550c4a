// The issuers' keys as they were last seen. Each issuer has a thread that fetches them, so a slow
// one holds up nobody else.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "access/https_get.h"
#include "access/issuer.h"
#include "access/key_set.h"
#include "audit/audit_log.h"
#include "prometheus/metric_family.h"
#include "support/lock.h"

namespace ecsm::server {

// What all issuers use.
struct KeyFetching {
  Engine engine;
  AuditLog& audit;
  std::function<absl::StatusOr<std::string>(const HttpsRequest&)> get;
  std::filesystem::path folder;  // That the policy's paths start from.
};

// Safe to share between threads, and only the destructor blocks.
class IssuerKeys {
 public:
  using Clock = std::chrono::steady_clock;

  // However many tokens ask for it, a fetch starts no sooner than this after the one before.
  static constexpr std::chrono::seconds kLeastInterval{1};
  static constexpr std::chrono::seconds kLongestFetch{5};

  struct State {
    std::shared_ptr<const KeySet> keys = std::make_shared<const KeySet>();
    uint64_t fetches = 0;  // That have ended.
    uint64_t failures = 0;
    bool is_up = false;                          // The last one succeeded.
    Clock::time_point confirmed = Clock::now();  // When one last did, or else when they began.
  };

  // Starts the first fetch. It raises `changes` after other keys have come into force.
  IssuerKeys(const KeyFetching& fetching, const Issuer& issuer, std::atomic<uint64_t>& changes);

  // Takes up a new name or source. The keys stay until that source has given others.
  void Follow(const Issuer& issuer);
  // Asks for a fetch that starts after now. It has ended when State::fetches reaches the result.
  uint64_t Hasten();
  void Stop() { thread_.request_stop(); }

  std::string name() const;
  State state() const;
  // As State::fetches, without a lock.
  uint64_t fetches() const { return fetches_; }

 private:
  void Run(const std::stop_token& stop);
  absl::StatusOr<std::string> Download(const IssuerSource& source,
                                       const std::stop_token& stop) const;
  absl::Status Refresh(const std::string& name, const IssuerSource& source,
                       const std::stop_token& stop);
  absl::Status Adopt(const std::string& name, std::string_view json);
  void Cache(const std::string& name, const IssuerSource& source, const std::string& json);
  void AdoptCached(const std::string& name, const IssuerSource& source);

  const KeyFetching& fetching_;
  const std::string url_;
  std::atomic<uint64_t>& changes_;
  std::atomic<uint64_t> fetches_ = 0;

  // The thread's own.
  bool has_keys_ = false;
  absl::Status last_caching_;

  mutable std::mutex mu_;
  std::condition_variable_any hastened_;
  std::string name_;  // Guarded by mu_, as are the next four.
  IssuerSource source_;
  State state_;
  uint64_t started_ = 0;
  bool is_wanted_ = false;

  std::jthread thread_;
};

// Those of every issuer of the policy. Safe to share between threads.
class IssuerDirectory {
 public:
  explicit IssuerDirectory(KeyFetching fetching) : fetching_(std::move(fetching)) {}
  ~IssuerDirectory() { Follow({}); }

  // For each new policy, before it comes into force. An issuer whose URL stays keeps its keys.
  void Follow(std::span<const Issuer> issuers);

  // Null if the policy has no such issuer. It must not outlive this.
  std::shared_ptr<IssuerKeys> Find(const std::string& url) const;
  // Rises after any issuer's keys have changed. Cheap enough to ask for every operation.
  uint64_t generation() const { return generation_; }
  const Engine& engine() const { return fetching_.engine; }

  std::vector<prometheus::MetricFamily> Collect() const;

 private:
  using ByUrl = std::map<std::string, std::shared_ptr<IssuerKeys>>;

  const KeyFetching fetching_;
  std::atomic<uint64_t> generation_ = 0;
  mutable absl::Mutex mu_;
  ByUrl current_ ABSL_GUARDED_BY(mu_);
  ByUrl stopping_ ABSL_GUARDED_BY(mu_);  // To wait for their threads would delay the new policy.
};

}  // namespace ecsm::server
