#include "access/workloads.h"

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "support/samples.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using std::chrono::steady_clock;

// For a fetch that is under way, and then the token's own.
constexpr auto kLongestWaitForKeys = 2 * IssuerKeys::kLongestFetch + IssuerKeys::kLeastInterval;
constexpr absl::Duration kSweepInterval = absl::Minutes(1);

size_t BytesOf(const Workload& workload) {
  constexpr size_t kOverhead = 256;
  return kOverhead + workload.head.size() + workload.subject.size();
}

struct TrustedIssuer {
  const Issuer* rules;
  std::shared_ptr<IssuerKeys> keys;
};

// What can be said of a token without its signature.
absl::StatusOr<TrustedIssuer> IssuerOfTimely(const Claims& claims, const AccessPolicy& policy,
                                             const IssuerDirectory& issuers) {
  TrustedIssuer issuer = {policy.FindIssuer(claims.issuer()), issuers.Find(claims.issuer())};
  if (issuer.rules == nullptr || !issuer.keys) {
    return absl::UnauthenticatedError(
        "the token is from another issuer: its `iss` is not the `url` of any in the policy");
  }
  ECSM_RETURN_IF_ERROR(claims.CheckTime(absl::Now()));
  return issuer;
}

}  // namespace

class Workloads::TokenCheck final : public CheckQueue::Check {
 public:
  TokenCheck(Workloads& owner, std::string_view token,
             std::function<void(const absl::Status&)> done)
      : owner_(owner), token_(token), done_(std::move(done)) {}

  bool IsReady(steady_clock::time_point now) const override {
    return !awaited_ || awaited_->fetches() != fetches_seen_ || now >= deadline_;
  }

  std::optional<absl::Status> Run() override {
    // The generations first: a change in between then only makes the result stale.
    Workload workload;
    workload.policy_generation = owner_.policy_.generation();
    workload.keys_generation = owner_.issuers_.generation();
    const std::shared_ptr<const AccessPolicy> policy = owner_.policy_.current();
    const Digest hash = Sha256(token_);
    // Many calls may have come together with one new token.
    if (owner_.Recall(hash, *policy, workload.policy_generation)) return absl::OkStatus();

    ECSM_ASSIGN_OR_RETURN(const Jwt jwt, Jwt::Parse(token_));
    ECSM_ASSIGN_OR_RETURN(const TrustedIssuer issuer,
                          IssuerOfTimely(jwt.claims, *policy, owner_.issuers_));
    const IssuerKeys::State state = issuer.keys->state();
    const absl::StatusOr<Digest> signer = state.keys->SignerVartime(owner_.issuers_.engine(), jwt);
    if (!signer.ok()) return AwaitKeysOrRefuse(issuer, state, signer.status());

    // Only now, or a stranger could try out which audiences and subjects the policy names.
    ECSM_ASSIGN_OR_RETURN(workload.identity, issuer.rules->Identify(jwt.claims));
    workload.head = TokenHead(token_);
    workload.subject = jwt.claims.subject();
    workload.expires = jwt.claims.expires();
    workload.signer = *signer;
    owner_.Remember(hash, std::make_shared<const Workload>(std::move(workload)));
    ++owner_.accepted_;
    return absl::OkStatus();
  }

  void Finish(const absl::Status& outcome) override {
    if (!outcome.ok()) ++(absl::IsUnauthenticated(outcome) ? owner_.refused_ : owner_.undecided_);
    done_(outcome);
  }

 private:
  // The issuer published a token's key before it gave the token out. So only a fetch that began
  // after the token came can show that there is no such key.
  std::optional<absl::Status> AwaitKeysOrRefuse(const TrustedIssuer& issuer,
                                                const IssuerKeys::State& state,
                                                const absl::Status& refusal) {
    if (awaited_ != issuer.keys) {
      awaited_ = issuer.keys;
      fetches_needed_ = awaited_->Hasten();
      deadline_ = steady_clock::now() + kLongestWaitForKeys;
    }
    fetches_seen_ = state.fetches;
    const bool has_ended = state.fetches >= fetches_needed_;
    if (!has_ended && steady_clock::now() < deadline_) return std::nullopt;
    if (absl::IsNotFound(refusal) && !(has_ended && state.is_up)) {
      return absl::UnavailableError(
          absl::StrCat("the token's key is not known, and the keys of the issuer \"",
                       issuer.rules->name(), "\" cannot be fetched; the server's log says why"));
    }
    return absl::UnauthenticatedError(refusal.message());
  }

  Workloads& owner_;
  const std::string_view token_;
  const std::function<void(const absl::Status&)> done_;

  std::shared_ptr<IssuerKeys> awaited_;
  uint64_t fetches_seen_ = 0;
  uint64_t fetches_needed_ = 0;
  steady_clock::time_point deadline_;
};

void Workloads::Check(std::string_view token, std::string_view peer,
                      std::function<void(const absl::Status&)> done) {
  queue_.Add(peer, std::make_unique<TokenCheck>(*this, token, std::move(done)));
}

SharedWorkload Workloads::Recall(const Digest& hash, const AccessPolicy& policy,
                                 uint64_t generation) {
  SharedWorkload known;
  {
    const ReaderLock lock(mu_);
    const auto found = remembered_.find(hash);
    if (found == remembered_.end()) return nullptr;
    known = found->second;
  }
  const absl::StatusOr<SharedWorkload> renewed = Renew(known, policy, generation);
  if (!renewed.ok()) {
    const Lock lock(mu_);
    Forget(hash);
    return nullptr;
  }
  if (*renewed != known) Remember(hash, *renewed);
  return *renewed;
}

absl::StatusOr<SharedWorkload> Workloads::Renew(const SharedWorkload& workload,
                                                const AccessPolicy& policy,
                                                uint64_t generation) const {
  const uint64_t keys_generation = issuers_.generation();
  if (workload->policy_generation == generation && workload->keys_generation == keys_generation &&
      absl::Now() < workload->expires) {
    return workload;
  }
  ECSM_ASSIGN_OR_RETURN(const Claims claims, Claims::Of(workload->head));
  ECSM_ASSIGN_OR_RETURN(const TrustedIssuer issuer, IssuerOfTimely(claims, policy, issuers_));
  if (!issuer.keys->state().keys->Has(workload->signer)) {
    return absl::UnauthenticatedError("the token's issuer has withdrawn the key that signed it");
  }
  Workload renewed = *workload;
  ECSM_ASSIGN_OR_RETURN(renewed.identity, issuer.rules->Identify(claims));
  renewed.policy_generation = generation;
  renewed.keys_generation = keys_generation;
  return std::make_shared<const Workload>(std::move(renewed));
}

void Workloads::Remember(const Digest& hash, SharedWorkload workload) {
  const absl::Time now = absl::Now();
  const Lock lock(mu_);
  Forget(hash);
  if (now - last_sweep_ > kSweepInterval) {
    last_sweep_ = now;
    ForgetIf([now](const Digest& /*hash*/, const Workload& one) { return one.expires <= now; });
  }
  // Those whose hashes start alike: a 256th, at random.
  for (uint8_t start = hash[0]; bytes_ + BytesOf(*workload) > kMaxBytes; ++start) {
    ForgetIf([start](const Digest& other, const Workload& /*one*/) { return other[0] == start; });
  }
  bytes_ += BytesOf(*workload);
  remembered_[hash] = std::move(workload);
}

void Workloads::Forget(const Digest& hash) {
  if (const auto entry = remembered_.extract(hash)) bytes_ -= BytesOf(*entry.mapped());
}

void Workloads::ForgetIf(const std::function<bool(const Digest&, const Workload&)>& unwanted) {
  size_t freed = 0;
  absl::erase_if(remembered_, [&](const auto& entry) {
    if (!unwanted(entry.first, *entry.second)) return false;
    freed += BytesOf(*entry.second);
    return true;
  });
  bytes_ -= freed;
}

std::vector<prometheus::MetricFamily> Workloads::Collect() const {
  std::vector<prometheus::MetricFamily> families = issuers_.Collect();
  prometheus::MetricFamily& checks = families.emplace_back(
      CounterFamily("ecsm_token_checks_total", "Checks of tokens that were not remembered."));
  AddSample(checks, {{"outcome", "accepted"}}, accepted_.load());
  AddSample(checks, {{"outcome", "refused"}}, refused_.load());
  AddSample(checks, {{"outcome", "undecided"}}, undecided_.load());
  const ReaderLock lock(mu_);
  families.push_back(
      LoneGauge("ecsm_remembered_token_bytes", "Memory held by verified tokens.", bytes_));
  return families;
}

}  // namespace ecsm::server
