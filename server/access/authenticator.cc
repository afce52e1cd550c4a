#include "access/authenticator.h"

#include <openssl/asn1.h>
#include <openssl/err.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "ecsm/bytes.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr size_t kFindingsPerThread = 32;
// Bounds how long a step of the system's clock goes unnoticed.
constexpr absl::Duration kLongestUnreadClock = absl::Minutes(1);

std::atomic<uint64_t> authenticators_made = 0;

std::unique_ptr<ChainChecker> CheckerFor(const Reloading<TlsIdentity>* tls) {
  if (tls == nullptr || tls->current()->client_authorities_pem.empty()) return nullptr;
  return std::make_unique<ChainChecker>(*tls);
}

// A certificate's name can hold any bytes, but a key's history takes only text.
std::string FirstNameOf(std::span<const CertificateName> names) {
  if (names.empty() || names.front().text.empty()) return "anonymous";
  const std::string& name = names.front().text;
  const bool is_utf8 =
      ASN1_mbstring_copy(nullptr, AsBytes(name).data(), static_cast<int>(name.size()),
                         MBSTRING_UTF8, B_ASN1_UTF8STRING) > 0;
  ERR_clear_error();
  return is_utf8 && std::ranges::none_of(name, absl::ascii_iscntrl) ? name : absl::CHexEscape(name);
}

// Another local user, where there is no policy.
Identity Guest() {
  Identity guest;
  guest.name = "guest";
  guest.allowed = ActionsWithoutStoredKey();
  return guest;
}

}  // namespace

Authenticator::Authenticator(AuditLog& audit, Options options)
    : audit_(audit),
      options_(options),
      id_(++authenticators_made),
      chains_(CheckerFor(options.tls)) {}

absl::StatusOr<Caller> Authenticator::Authenticate(const Credential& credential) const {
  Shown shown;
  shown.from_owner = asks_for_owner() && credential.from_owner;
  if (options_.policy != nullptr && credential.token) {
    if (credential.token->empty()) {
      return Refuse(credential.peer, absl::UnauthenticatedError(
                                         "send one `authorization` header, as \"Bearer TOKEN\""));
    }
    shown.token = Sha256(TokenTail(*credential.token));
    shown.token_bytes = credential.token->size();
  }
  const std::string_view chain = chains_ ? credential.certificate_chain : "";
  if (chain.size() > kMaxChainBytes) {
    return Refuse(credential.peer,
                  absl::UnauthenticatedError(absl::StrCat("the client's chain is larger than ",
                                                          kMaxChainBytes >> 10, " KiB of PEM")));
  }
  if (!chain.empty()) shown.chain = Sha256(chain);

  const std::string_view token = shown.token ? *credential.token : "";
  const std::shared_ptr<const Finding>& known = PlaceOf(shown);
  if (Serves(known.get(), shown) && known->IsOf(token)) {
    return Caller(known, credential.peer, audit_);
  }
  Finding finding;
  finding.shown = shown;
  if (shown.token) finding.token_hash = TokenHead(token).empty() ? *shown.token : Sha256(token);
  finding.certificate_chain = chain;
  return Recognize(std::move(finding), credential.peer);
}

void Authenticator::CheckToken(std::string_view token, std::string_view peer,
                               std::function<void(const absl::Status&)> done) const {
  options_.workloads->Check(
      token, peer,
      [this, from = std::string(peer), done = std::move(done)](const absl::Status& outcome) {
        done(outcome.ok() ? outcome : Refuse(from, outcome));
      });
}

absl::StatusOr<Caller> Authenticator::Renew(const Caller& caller) const {
  const Finding& old = *caller.finding_;
  const std::shared_ptr<const Finding>& known = PlaceOf(old.shown);
  if (Serves(known.get(), old.shown) && known->token_hash == old.token_hash) {
    return Caller(known, caller.peer_, audit_);
  }
  Finding finding;
  finding.shown = old.shown;
  finding.token_hash = old.token_hash;
  finding.workload = old.workload;
  finding.certificate_chain = old.certificate_chain;
  absl::StatusOr<Caller> renewed = Recognize(std::move(finding), caller.peer_);
  if (!NeedsCheck(renewed.status())) return renewed;
  // It was known by its hash, which the policy no longer lists.
  return Refuse(caller.peer_, absl::UnauthenticatedError("the token is not known"));
}

std::shared_ptr<const Authenticator::Finding>& Authenticator::PlaceOf(const Shown& shown) {
  // Each thread has findings of its own, so that threads do not even share a reference count.
  thread_local std::array<std::shared_ptr<const Finding>, kFindingsPerThread> recent;
  const size_t place = (shown.from_owner ? 1 : 0) + (shown.token ? shown.token->front() : 0) +
                       (shown.chain ? shown.chain->front() : 0);
  return recent[place % recent.size()];
}

bool Authenticator::Serves(const Finding* finding, const Shown& shown) const {
  return finding != nullptr && finding->authenticator == id_ && finding->shown == shown &&
         Stands(*finding, std::chrono::steady_clock::now());
}

absl::StatusOr<Caller> Authenticator::Recognize(Finding finding, std::string_view peer) const {
  finding.authenticator = id_;
  if (absl::Status found = Identify(finding); !found.ok()) {
    return NeedsCheck(found) ? found : Refuse(peer, found);
  }
  std::shared_ptr<const Finding>& place = PlaceOf(finding.shown);
  place = std::make_shared<const Finding>(std::move(finding));
  return Caller(place, peer, audit_);
}

absl::Status Authenticator::Identify(Finding& finding) const {
  std::shared_ptr<const ChainVerdict> verdict;
  std::span<const CertificateName> names;
  if (finding.shown.chain) {
    verdict = chains_->Check(finding.certificate_chain, *finding.shown.chain);
    ECSM_RETURN_IF_ERROR(verdict->status);
    finding.until = verdict->until;
    finding.tls_generation = verdict->generation;
    names = verdict->names;
  }
  if (options_.policy != nullptr) return IdentifyByPolicy(names, finding);

  if (chains_) {
    if (!verdict) return absl::UnauthenticatedError("this server needs a client certificate");
    finding.identity = std::make_shared<const Identity>(Identity::Unrestricted(FirstNameOf(names)));
    finding.account = accounts_.OfUnlisted(*finding.identity);
    return absl::OkStatus();
  }
  finding.is_guest = asks_for_owner() && !finding.shown.from_owner;
  finding.identity = std::make_shared<const Identity>(
      finding.is_guest ? Guest() : Identity::Unrestricted("anonymous"));
  finding.account = accounts_.Of(*finding.identity, 0);
  return absl::OkStatus();
}

absl::Status Authenticator::IdentifyByPolicy(std::span<const CertificateName> names,
                                             Finding& finding) const {
  // The generation first: a reload in between then only makes the finding stale.
  finding.policy_generation = options_.policy->generation();
  const std::shared_ptr<const AccessPolicy> policy = options_.policy->current();
  if (finding.shown.token) {
    ECSM_RETURN_IF_ERROR(IdentifyByToken(*policy, finding));
  } else if (finding.shown.chain) {
    ECSM_ASSIGN_OR_RETURN(finding.identity, policy->ForCertificate(names));
  } else {
    return absl::UnauthenticatedError("this server needs a bearer token or a client certificate");
  }
  finding.account = accounts_.Of(*finding.identity, finding.policy_generation);
  return absl::OkStatus();
}

absl::Status Authenticator::IdentifyByToken(const AccessPolicy& policy, Finding& finding) const {
  const absl::StatusOr<SharedIdentity> listed = policy.ForToken(finding.token_hash);
  absl::Time expires;
  if (listed.ok()) {
    finding.workload = nullptr;
    finding.identity = *listed;
    expires = policy.ExpiryOf(finding.token_hash);
  } else {
    if (finding.workload) {
      ECSM_ASSIGN_OR_RETURN(finding.workload, options_.workloads->Renew(finding.workload, policy,
                                                                        finding.policy_generation));
    } else if (options_.workloads == nullptr || policy.issuers().empty()) {
      return listed.status();
    } else {
      finding.workload =
          options_.workloads->Recall(finding.token_hash, policy, finding.policy_generation);
      if (!finding.workload) return absl::FailedPreconditionError("the token must be checked");
    }
    finding.identity = finding.workload->identity;
    expires = finding.workload->expires;
  }
  if (expires == absl::InfiniteFuture()) return absl::OkStatus();
  const std::chrono::steady_clock::time_point now = std::chrono::steady_clock::now();
  const absl::Duration left = expires - absl::Now();
  if (left <= absl::ZeroDuration()) {
    return absl::UnauthenticatedError(absl::StrCat("the token of \"", finding.identity->name,
                                                   "\" expired at ", FormatExpiry(expires)));
  }
  finding.until =
      std::min(finding.until, now + absl::ToChronoNanoseconds(std::min(left, kLongestUnreadClock)));
  return absl::OkStatus();
}

absl::Status Authenticator::Refuse(std::string_view peer, absl::Status why) const {
  audit_.Record({.event = "denied", .peer = peer, .outcome = why});
  return why;
}

}  // namespace ecsm::server
