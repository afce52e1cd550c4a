#include "access/accounts.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/samples.h"

namespace ecsm::server {
namespace {

constexpr std::chrono::duration<double> kLoadHalfLife = std::chrono::minutes(1);
// About what the network threads spend on a call, whatever becomes of it.
constexpr double kNanosPerCall = 20'000;

}  // namespace

Account& Accounts::Of(const Identity& identity, uint64_t generation) {
  {
    const ReaderLock lock(mu_);
    const auto found = listed_.find(identity.name);
    if (found != listed_.end() && found->second.generation >= generation) {
      return found->second.account;
    }
  }
  const Lock lock(mu_);
  Entry& entry = listed_[identity.name];
  if (generation >= entry.generation) {
    entry.generation = generation;
    entry.account.share.weight = identity.weight;
    entry.account.rate.Set(identity.rate_limit);
  }
  return entry.account;
}

Account& Accounts::OfUnlisted(const std::string& name) {
  {
    const ReaderLock lock(mu_);
    if (const auto found = unlisted_.find(name); found != unlisted_.end()) {
      return found->second.account;
    }
  }
  const Lock lock(mu_);
  return unlisted_[unlisted_.size() < kMaxUnlisted ? name : ""].account;
}

Accounts::Usage Accounts::Usage::Of(const Account& account) {
  Usage usage;
  usage.operations = static_cast<int64_t>(account.operations_admitted.load());
  usage.worker_nanos = account.share.worker_nanos;
  std::ranges::copy(account.refusals, usage.refusals.begin());
  return usage;
}

void Accounts::Usage::Add(const Usage& other, int64_t times) {
  operations += times * other.operations;
  worker_nanos += times * other.worker_nanos;
  for (size_t i = 0; i < refusals.size(); ++i) refusals[i] += times * other.refusals[i];
}

double Accounts::Usage::Load() const {
  const int64_t calls = std::accumulate(refusals.begin(), refusals.end(), operations);
  return static_cast<double>(worker_nanos) + kNanosPerCall * static_cast<double>(calls);
}

void Accounts::NameTheHeaviest(std::vector<const Listed*> listed) const {
  std::erase_if(listed, [](const Listed* one) {
    return one->second.recent_load == 0 || one->first == kOthers;
  });
  if (listed.size() > kMaxNamed) {
    // Those who have a name count double, so that equals do not keep changing places.
    std::vector<std::pair<double, const Listed*>> ranked;
    ranked.reserve(listed.size());
    for (const Listed* one : listed) {
      ranked.emplace_back(one->second.recent_load * (named_.contains(one) ? 2 : 1), one);
    }
    std::ranges::nth_element(ranked, ranked.begin() + kMaxNamed, std::greater());
    listed.resize(kMaxNamed);
    for (size_t i = 0; i < kMaxNamed; ++i) listed[i] = ranked[i].second;
  }
  absl::flat_hash_map<const Listed*, Usage> named;
  for (const Listed* one : listed) named[one] = named_[one];
  named_ = std::move(named);
}

std::vector<prometheus::MetricFamily> Accounts::Collect() const {
  const Lock collecting(collect_mu_);
  std::vector<const Listed*> listed;
  std::vector<const Entry*> nameless = {&stranger_};
  {
    const ReaderLock lock(mu_);
    for (const Listed& one : listed_) listed.push_back(&one);
    for (const Listed& one : unlisted_) nameless.push_back(&one.second);
  }
  const auto uncounted = [](const Entry& entry) {
    Usage usage = Usage::Of(entry.account);
    usage.Add(entry.counted, -1);
    return usage;
  };
  const auto count = [&uncounted](const Entry& entry, Usage& series) {
    const Usage usage = uncounted(entry);
    entry.counted.Add(usage);
    series.Add(usage);
  };

  const auto now = std::chrono::steady_clock::now();
  const double fade = std::exp2((std::exchange(collected_at_, now) - now) / kLoadHalfLife);
  for (const Listed* one : listed) {
    one->second.recent_load = one->second.recent_load * fade + uncounted(one->second).Load();
  }
  NameTheHeaviest(listed);
  for (const Listed* one : listed) {
    const auto named = named_.find(one);
    count(one->second, named != named_.end() ? named->second : others_);
  }
  for (const Entry* entry : nameless) count(*entry, others_);

  auto operations = CounterFamily("ecsm_identity_operations_total", "Operations accepted.");
  auto seconds = CounterFamily("ecsm_identity_worker_seconds_total", "Time spent computing.");
  auto refusals = CounterFamily("ecsm_identity_refusals_total", "Refusals, by the limit met.");
  const auto add = [&](const std::string& name, const Usage& usage) {
    AddSample(operations, {{"identity", name}}, usage.operations);
    AddSample(seconds, {{"identity", name}}, static_cast<double>(usage.worker_nanos) / 1e9);
    for (size_t i = 0; i < kLimitNames.size(); ++i) {
      if (usage.refusals[i] == 0 && name != kOthers) continue;
      AddSample(refusals, {{"identity", name}, {"reason", std::string(kLimitNames[i])}},
                usage.refusals[i]);
    }
  };
  for (const auto& [one, usage] : named_) add(one->first, usage);
  add(kOthers, others_);
  return {std::move(operations), std::move(seconds), std::move(refusals)};
}

}  // namespace ecsm::server
