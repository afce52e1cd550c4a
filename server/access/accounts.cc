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

// Whether a new account would treat its identity as this one does.
bool IsAsNew(const Account& account, std::chrono::steady_clock::time_point now) {
  return account.operations.amount() == 0 && account.bytes.amount() == 0 &&
         account.streams.amount() == 0 && account.rate.HasWholeBurst(now);
}

}  // namespace

std::shared_ptr<Account> Accounts::Of(const Identity& identity, uint64_t generation) {
  return Open(listed_, identity, generation);
}

std::shared_ptr<Account> Accounts::OfUnlisted(const Identity& identity) {
  return Open(unlisted_, identity, 0);
}

size_t Accounts::open() const {
  const ReaderLock lock(mu_);
  return listed_.entries.size() + unlisted_.entries.size();
}

std::shared_ptr<Account> Accounts::Open(Ledger& ledger, const Identity& identity,
                                        uint64_t generation) {
  const auto lend = [](const std::shared_ptr<Entry>& entry) {
    entry->idle = false;
    return std::shared_ptr<Account>(entry, &entry->account);
  };
  bool sweep_is_due = false;
  {
    const ReaderLock lock(mu_);
    const auto found = ledger.entries.find(identity.name);
    if (found != ledger.entries.end() && found->second->generation >= generation) {
      return lend(found->second);
    }
    sweep_is_due = ledger.entries.size() >= ledger.sweep_at;
  }
  if (sweep_is_due) Sweep(ledger, generation);

  const Lock lock(mu_);
  std::shared_ptr<Entry>& entry = ledger.entries[identity.name];
  if (!entry) {
    entry = std::make_shared<Entry>();
    entry->name = identity.name;
  }
  if (generation >= entry->generation) {
    entry->generation = generation;
    entry->account.share.weight = identity.weight;
    entry->account.rate.Set(identity.rate_limit);
  }
  return lend(entry);
}

// One that has called under the policy of `generation` is known to be in it, and stays. Another is
// closed by the second sweep that finds it unused: at the first, a thread may still be on its way
// out of giving the last room back.
void Accounts::Sweep(Ledger& ledger, uint64_t generation) {
  const Lock collecting(collect_mu_);
  const Lock lock(mu_);
  if (ledger.entries.size() < ledger.sweep_at) return;  // Another thread came first.
  const auto now = std::chrono::steady_clock::now();
  size_t in_use = 0;
  for (auto next = ledger.entries.begin(); next != ledger.entries.end();) {
    const auto place = next++;
    Entry& entry = *place->second;
    const bool in_policy = &ledger == &listed_ && entry.generation >= generation;
    if (in_policy || place->second.use_count() > 1 || named_.contains(&entry) ||
        !IsAsNew(entry.account, now)) {
      ++in_use;
    } else if (entry.idle.exchange(true)) {
      entry.CountIn(others_);
      ledger.entries.erase(place);
    }
  }
  ledger.sweep_at = ledger.entries.size() + std::max(in_use, kOpenedBetweenSweeps);
}

Accounts::Usage Accounts::Entry::Uncounted() const {
  Usage usage = Usage::Of(account);
  usage.Add(counted, -1);
  return usage;
}

void Accounts::Entry::CountIn(Usage& series) const {
  const Usage usage = Uncounted();
  counted.Add(usage);
  series.Add(usage);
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

void Accounts::NameTheHeaviest(std::vector<const Entry*> listed) const {
  std::erase_if(listed,
                [](const Entry* one) { return one->recent_load == 0 || one->name == kOthers; });
  if (listed.size() > kMaxNamed) {
    // Those who have a name count double, so that equals do not keep changing places.
    std::vector<std::pair<double, const Entry*>> ranked;
    ranked.reserve(listed.size());
    for (const Entry* one : listed) {
      ranked.emplace_back(one->recent_load * (named_.contains(one) ? 2 : 1), one);
    }
    std::ranges::nth_element(ranked, ranked.begin() + kMaxNamed, std::greater());
    listed.resize(kMaxNamed);
    for (size_t i = 0; i < kMaxNamed; ++i) listed[i] = ranked[i].second;
  }
  absl::flat_hash_map<const Entry*, Usage> named;
  for (const Entry* one : listed) named[one] = named_[one];
  named_ = std::move(named);
}

std::vector<prometheus::MetricFamily> Accounts::Collect() const {
  const Lock collecting(collect_mu_);
  std::vector<const Entry*> listed;
  std::vector<const Entry*> nameless = {&stranger_};
  {
    const ReaderLock lock(mu_);
    for (const auto& [name, entry] : listed_.entries) listed.push_back(entry.get());
    for (const auto& [name, entry] : unlisted_.entries) nameless.push_back(entry.get());
  }

  const auto now = std::chrono::steady_clock::now();
  const double fade = std::exp2((std::exchange(collected_at_, now) - now) / kLoadHalfLife);
  for (const Entry* one : listed) {
    one->recent_load = one->recent_load * fade + one->Uncounted().Load();
  }
  NameTheHeaviest(listed);
  for (const Entry* one : listed) {
    const auto named = named_.find(one);
    one->CountIn(named != named_.end() ? named->second : others_);
  }
  for (const Entry* entry : nameless) entry->CountIn(others_);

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
  for (const auto& [one, usage] : named_) add(one->name, usage);
  add(kOthers, others_);
  return {std::move(operations), std::move(seconds), std::move(refusals)};
}

}  // namespace ecsm::server
