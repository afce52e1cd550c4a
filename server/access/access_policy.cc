#include "access/access_policy.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "access/policy_fields.h"
#include "access/pool.h"
#include "access/yaml_document.h"
#include "key_formats/key_name.h"
#include "support/codecs.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

using Node = YamlDocument::Node;
using Kind = YamlDocument::Kind;

constexpr size_t kMaxIssuers = 64;  // Each has a thread.

absl::StatusOr<KeyPattern> ReadPattern(const Node& node) {
  KeyPattern pattern = {std::string(node.text()), node.text().ends_with('*')};
  if (pattern.is_prefix) pattern.text.pop_back();
  if (pattern.is_prefix ? IsKeyNamePrefix(pattern.text) : IsKeyName(pattern.text)) return pattern;
  return node.Fault("a key pattern is a key's name, or the start of one and then *");
}

absl::StatusOr<Digest> ReadTokenHash(const Node& node) {
  constexpr std::string_view kPrefix = "sha256:";
  const std::string text = Lowered(node);
  std::optional<SecretString> bytes;
  if (text.starts_with(kPrefix)) bytes = FromHex(text.substr(kPrefix.size()));
  Digest hash{};
  if (!bytes || bytes->Reveal().size() != hash.size()) {
    return node.Fault(
        "a token is given as its hash, sha256:HEX, as `ecsm-admin new-token` prints it");
  }
  std::ranges::copy(bytes->Reveal(), hash.begin());
  if (hash == Sha256("")) return node.Fault("this is the hash of an empty token");
  return hash;
}

absl::StatusOr<int64_t> ReadCount(const Node& node, const char* field, int64_t most) {
  int64_t count = 0;
  if (absl::SimpleAtoi(Absl(node.text()), &count) && count >= 1 && count <= most) return count;
  return node.Fault("`", field, "` is a whole number from 1 to ", most);
}

absl::StatusOr<RateLimit> ReadRateLimit(const Node& node) {
  ECSM_ASSIGN_OR_RETURN(PolicyFields fields, ReadFields(node, {"per_second", "burst"}));
  if (!fields.contains("per_second")) return node.Fault("a rate limit needs `per_second`");
  RateLimit limit;
  const Node rate = fields["per_second"];
  if (!absl::SimpleAtod(Absl(rate.text()), &limit.per_second) || std::isnan(limit.per_second) ||
      limit.per_second < RateLimit::kMinPerSecond || limit.per_second > RateLimit::kMaxPerSecond) {
    return rate.Fault("`per_second` is a number from ", RateLimit::kMinPerSecond, " to ",
                      static_cast<int64_t>(RateLimit::kMaxPerSecond));
  }
  limit.burst = std::min(static_cast<int64_t>(std::ceil(limit.per_second)), RateLimit::kMaxBurst);
  if (fields.contains("burst")) {
    ECSM_ASSIGN_OR_RETURN(limit.burst, ReadCount(fields["burst"], "burst", RateLimit::kMaxBurst));
  }
  return limit;
}

template <typename Key>
absl::Status Enrol(absl::flat_hash_map<Key, SharedIdentity>& index, Key credential,
                   const Node& where, const SharedIdentity& identity) {
  if (index.try_emplace(std::move(credential), identity).first->second == identity) {
    return absl::OkStatus();
  }
  return where.Fault("this credential already belongs to another identity");
}

}  // namespace

class AccessPolicy::Parser {
 public:
  absl::StatusOr<AccessPolicy> Read(const Node& root) && {
    // An empty file is more likely one that is being written than a wish to deny everything.
    if (root.kind() == Kind::kNull) {
      return absl::InvalidArgumentError("is empty; to deny everything, write `identities: {}`");
    }
    ECSM_ASSIGN_OR_RETURN(PolicyFields fields, ReadFields(root, {"identities", "issuers"}));
    ECSM_RETURN_IF_ERROR(ReadIssuers(fields["issuers"]));
    const Node identities = fields["identities"];
    if (identities.kind() != Kind::kMap) {
      return root.Fault("`identities` must map names to identities");
    }

    absl::flat_hash_set<absl::string_view> seen;
    const std::vector<Node> entries = identities.children();
    for (size_t i = 0; i + 1 < entries.size(); i += 2) {
      ECSM_ASSIGN_OR_RETURN(const std::string name, ReadName(entries[i], "an identity"));
      if (!seen.insert(Absl(entries[i].text())).second) {
        return entries[i].Fault("this identity is given twice");
      }
      ECSM_RETURN_IF_ERROR(ReadIdentity(name, entries[i + 1]));
    }
    policy_.identities_ = seen.size();
    return std::move(policy_);
  }

 private:
  absl::Status ReadIssuers(const Node& node) {
    if (node.kind() == Kind::kNull) return absl::OkStatus();
    const std::vector<Node> entries = node.children();
    if (node.kind() != Kind::kMap || entries.size() > 2 * kMaxIssuers) {
      return node.Fault("`issuers` must map names to at most ", kMaxIssuers, " issuers");
    }
    for (size_t i = 0; i + 1 < entries.size(); i += 2) {
      ECSM_ASSIGN_OR_RETURN(const std::string name, ReadName(entries[i], "an issuer"));
      if (IssuerNamed(name) != nullptr) return entries[i].Fault("this issuer is given twice");
      ECSM_ASSIGN_OR_RETURN(Issuer issuer, Issuer::Read(name, entries[i + 1], lists_));
      if (policy_.FindIssuer(issuer.url()) != nullptr) {
        return entries[i].Fault("another issuer has the same `url`; give one all the audiences");
      }
      policy_.issuers_.push_back(std::move(issuer));
    }
    return absl::OkStatus();
  }

  Issuer* IssuerNamed(std::string_view name) {
    const auto found = std::ranges::find(policy_.issuers_, name, &Issuer::name);
    return found != policy_.issuers_.end() ? &*found : nullptr;
  }

  absl::Status ReadWorkload(const Node& node, const SharedIdentity& identity) {
    ECSM_ASSIGN_OR_RETURN(PolicyFields fields,
                          ReadFields(node, {"issuer", "subject", "audience", "claims"}));
    Issuer* issuer = IssuerNamed(fields["issuer"].text());
    if (issuer == nullptr)
      return node.Fault("a rule needs `issuer`, one of the names in `issuers`");
    return issuer->ReadRule(node, fields, identity, lists_);
  }

  // Its hash, or a mapping of that and its expiry.
  absl::Status ReadToken(const Node& node, const SharedIdentity& identity) {
    PolicyFields fields = {{"hash", node}};
    if (node.kind() == Kind::kMap) {
      ECSM_ASSIGN_OR_RETURN(fields, ReadFields(node, {"hash", "expires"}));
      if (!fields.contains("hash")) return node.Fault("a token needs `hash`");
    }
    ECSM_ASSIGN_OR_RETURN(const Digest hash, ReadTokenHash(fields["hash"]));
    ECSM_RETURN_IF_ERROR(Enrol(policy_.by_token_hash_, hash, node, identity));
    if (!fields.contains("expires")) return absl::OkStatus();
    const std::optional<absl::Time> expires = ParseExpiry(fields["expires"].text());
    if (!expires) {
      return fields["expires"].Fault(
          "`expires` is a date or a time with its zone, such as 2030-01-31 or "
          "2030-01-31T18:00:00Z");
    }
    absl::Time& earliest = policy_.token_expiries_.try_emplace(hash, *expires).first->second;
    earliest = std::min(earliest, *expires);
    return absl::OkStatus();
  }

  absl::StatusOr<Actions> ReadActions(const Node& node, Actions possible) {
    ECSM_ASSIGN_OR_RETURN(const std::vector<Node> items, lists_.Texts(node));
    Actions actions;
    for (const Node& item : items) {
      const std::string wanted = Lowered(item);
      Actions named;
      for (size_t i = 0; i < kActionCount; ++i) {
        named[i] = possible[i] && (wanted == Name(static_cast<Action>(i)) || wanted == "*");
      }
      if (named.none()) return item.Fault("expected one of: ", Choices(possible));
      actions |= named;
    }
    return actions;
  }

  static std::string Choices(Actions possible) {
    std::string choices;
    for (size_t i = 0; i < kActionCount; ++i) {
      if (possible[i]) absl::StrAppend(&choices, Absl(Name(static_cast<Action>(i))), ", ");
    }
    return choices + "\"*\"";
  }

  absl::Status ReadGrant(const Node& node, Grants& grants) {
    ECSM_ASSIGN_OR_RETURN(PolicyFields fields, ReadFields(node, {"keys", "operations"}));
    ECSM_ASSIGN_OR_RETURN(const std::vector<Node> keys, lists_.Texts(fields["keys"]));
    ECSM_ASSIGN_OR_RETURN(const Actions actions,
                          ReadActions(fields["operations"], ActionsOnStoredKeys()));
    if (keys.empty() || actions.none()) {
      return node.Fault("a grant needs both `keys` and `operations`");
    }
    for (const Node& key : keys) {
      ECSM_ASSIGN_OR_RETURN(const KeyPattern pattern, ReadPattern(key));
      grants.Add(pattern, actions);
    }
    return absl::OkStatus();
  }

  absl::Status ReadCredentials(PolicyFields& fields, const SharedIdentity& identity) {
    ECSM_ASSIGN_OR_RETURN(const std::vector<Node> tokens, lists_.Items(fields["tokens"]));
    for (const Node& token : tokens) ECSM_RETURN_IF_ERROR(ReadToken(token, identity));
    ECSM_ASSIGN_OR_RETURN(const std::vector<Node> rules, lists_.Items(fields["workloads"]));
    for (const Node& rule : rules) ECSM_RETURN_IF_ERROR(ReadWorkload(rule, identity));
    ECSM_ASSIGN_OR_RETURN(const std::vector<Node> entries, lists_.Texts(fields["certificates"]));
    for (const Node& entry : entries) {
      for (CertificateName& name : NamesMeantBy(entry.text())) {
        ECSM_RETURN_IF_ERROR(Enrol(policy_.by_certificate_name_, std::move(name), entry, identity));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadIdentity(std::string_view name, const Node& node) {
    ECSM_ASSIGN_OR_RETURN(PolicyFields fields,
                          ReadFields(node, {"tokens", "workloads", "certificates", "allow",
                                            "grants", "weight", "rate_limit"}));
    const auto identity = std::make_shared<Identity>();
    identity->name = name;
    ECSM_ASSIGN_OR_RETURN(identity->allowed,
                          ReadActions(fields["allow"], ActionsWithoutStoredKey()));
    ECSM_ASSIGN_OR_RETURN(const std::vector<Node> grants, lists_.Items(fields["grants"]));
    for (const Node& grant : grants) ECSM_RETURN_IF_ERROR(ReadGrant(grant, identity->grants));
    if (fields.contains("weight")) {
      ECSM_ASSIGN_OR_RETURN(const int64_t weight,
                            ReadCount(fields["weight"], "weight", kMaxWeight));
      identity->weight = static_cast<int>(weight);
    }
    if (fields.contains("rate_limit")) {
      ECSM_ASSIGN_OR_RETURN(identity->rate_limit, ReadRateLimit(fields["rate_limit"]));
    }
    return ReadCredentials(fields, identity);
  }

  AccessPolicy policy_;
  PolicyLists lists_;
};

absl::StatusOr<AccessPolicy> AccessPolicy::Parse(std::string_view yaml) {
  ECSM_ASSIGN_OR_RETURN(const YamlDocument document, YamlDocument::Parse(yaml));
  return Parser().Read(document.root());
}

absl::StatusOr<SharedIdentity> AccessPolicy::ForToken(const Digest& hash) const {
  const auto found = by_token_hash_.find(hash);
  if (found == by_token_hash_.end()) return absl::UnauthenticatedError("the token is not known");
  return found->second;
}

absl::Time AccessPolicy::ExpiryOf(const Digest& hash) const {
  const auto found = token_expiries_.find(hash);
  return found != token_expiries_.end() ? found->second : absl::InfiniteFuture();
}

const Issuer* AccessPolicy::FindIssuer(std::string_view url) const {
  const auto found = std::ranges::find(issuers_, url, &Issuer::url);
  return found != issuers_.end() ? &*found : nullptr;
}

absl::StatusOr<SharedIdentity> AccessPolicy::ForCertificate(
    std::span<const CertificateName> names) const {
  SharedIdentity identity;
  for (const CertificateName& name : names) {
    const auto found = by_certificate_name_.find(name);
    if (found == by_certificate_name_.end()) continue;
    if (identity && identity != found->second) {
      return absl::UnauthenticatedError("the client certificate matches more than one identity");
    }
    identity = found->second;
  }
  if (!identity) return absl::UnauthenticatedError("the client certificate matches no identity");
  return identity;
}

}  // namespace ecsm::server
