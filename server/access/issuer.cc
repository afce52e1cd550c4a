#include "access/issuer.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

using Node = YamlDocument::Node;
using Kind = YamlDocument::Kind;

constexpr size_t kDeepestClaim = 8;
constexpr size_t kMaxAudiences = 64;

// Issuers from which anyone can get a token for any audience, and the claims that say whose it is.
struct PublicIssuer {
  std::string_view url;
  const char* owner_claims;
};
constexpr auto kPublicIssuers = std::to_array<PublicIssuer>({
    {"https://token.actions.githubusercontent.com",
     "repository, repository_id, repository_owner, repository_owner_id, enterprise_id"},
    {"https://gitlab.com", "project_path, project_id, namespace_path, namespace_id"},
    {"https://accounts.google.com", "email, hd"},
});

const PublicIssuer* FindPublicIssuer(std::string_view url) {
  const auto* found = std::ranges::find(kPublicIssuers, url, &PublicIssuer::url);
  return found != kPublicIssuers.end() ? found : nullptr;
}

bool IsListed(std::string_view name, const char* list) {
  const std::vector<std::string> names = absl::StrSplit(list, ", ");
  return std::ranges::find(names, name) != names.end();
}

bool IsPrefixPattern(std::string_view pattern) { return pattern.ends_with('*'); }

// "repo:*" is everyone, and "repo:acme*" is also whoever registers acme-2. "repo:acme/*" will do.
bool IsNarrowSubject(std::string_view pattern) {
  if (!IsPrefixPattern(pattern)) return true;
  pattern.remove_suffix(1);
  const std::vector<std::string> parts =
      absl::StrSplit(Absl(pattern), absl::ByAnyChar(":/"), absl::SkipEmpty());
  return parts.size() >= 2 && (pattern.ends_with(':') || pattern.ends_with('/')) &&
         pattern != "system:serviceaccount:";
}

bool IsHttpsUrl(std::string_view url) {
  constexpr std::string_view kScheme = "https://";
  return url.starts_with(kScheme) && url.size() > kScheme.size() &&
         std::ranges::all_of(url, absl::ascii_isgraph);
}

absl::StatusOr<IssuerSource> ReadSource(const Node& node, PolicyFields& fields) {
  IssuerSource source;
  for (const auto& [name, path] : {std::pair{"jwks_file", &source.jwks_file},
                                   {"ca_file", &source.ca_file},
                                   {"token_file", &source.token_file},
                                   {"cache_file", &source.cache_file}}) {
    if (!fields.contains(name)) continue;
    ECSM_ASSIGN_OR_RETURN(*path, ReadText(fields[name]));
  }
  if (fields.contains("jwks_url")) {
    ECSM_ASSIGN_OR_RETURN(source.jwks_url, ReadText(fields["jwks_url"]));
    if (!IsHttpsUrl(source.jwks_url)) {
      return fields["jwks_url"].Fault("`jwks_url` must start with https://");
    }
  }
  const bool from_file = !source.jwks_file.empty();
  for (const char* name : {"jwks_url", "ca_file", "token_file", "cache_file"}) {
    if (from_file && fields.contains(name)) {
      return node.Fault("`", name, "` is for keys that are fetched, and not for a `jwks_file`");
    }
  }
  absl::Duration refresh = from_file ? absl::Seconds(1) : absl::Minutes(5);
  if (fields.contains("refresh") && (!absl::ParseDuration(Lowered(fields["refresh"]), &refresh) ||
                                     refresh < absl::Seconds(1) || refresh > absl::Hours(24))) {
    return fields["refresh"].Fault("`refresh` is a time from 1s to 24h, such as 5m");
  }
  source.refresh = absl::ToChronoMilliseconds(refresh);
  return source;
}

}  // namespace

absl::StatusOr<Issuer> Issuer::Read(std::string name, const Node& node, PolicyLists& lists) {
  ECSM_ASSIGN_OR_RETURN(PolicyFields fields,
                        ReadFields(node, {"url", "audience", "jwks_file", "jwks_url", "ca_file",
                                          "token_file", "cache_file", "refresh"}));
  Issuer issuer;
  issuer.name_ = std::move(name);
  if (!fields.contains("url")) return node.Fault("an issuer needs `url`, the `iss` of its tokens");
  ECSM_ASSIGN_OR_RETURN(issuer.url_, ReadText(fields["url"]));
  ECSM_ASSIGN_OR_RETURN(issuer.source_, ReadSource(node, fields));
  if (issuer.source_.jwks_file.empty() && issuer.source_.jwks_url.empty() &&
      !IsHttpsUrl(issuer.url_)) {
    return fields["url"].Fault(
        "discovery needs a `url` that starts with https://; or give `jwks_url` or `jwks_file`");
  }
  ECSM_ASSIGN_OR_RETURN(const std::vector<Node> audiences, lists.Texts(fields["audience"]));
  if (audiences.empty() || audiences.size() > kMaxAudiences) {
    return node.Fault("an issuer needs an `audience`, or up to ", kMaxAudiences,
                      ", so that tokens for other services are refused");
  }
  issuer.audience_.path = {"aud"};
  for (const Node& audience : audiences) {
    if (IsPrefixPattern(audience.text())) return audience.Fault("an audience cannot end in *");
    issuer.audience_.patterns.emplace_back(audience.text());
  }
  return issuer;
}

// A mapping stands for a demand on each of its members.
absl::Status Issuer::ReadDemand(std::span<const Node> path, const Node& node, PolicyLists& lists,
                                Rule& rule) {
  if (node.kind() == Kind::kMap) {
    const std::vector<Node> entries = node.children();
    if (entries.empty() || path.size() == kDeepestClaim) {
      return node.Fault("expected one claim or more, at most ", kDeepestClaim, " deep");
    }
    std::vector<Node> inner(path.begin(), path.end());
    inner.emplace_back();
    for (size_t i = 0; i + 1 < entries.size(); i += 2) {
      inner.back() = entries[i];
      if (path.empty() && IsListed(entries[i].text(), "iss, sub, aud, exp, nbf, iat, jti")) {
        return entries[i].Fault(
            "this claim has no place in `claims`; a rule has `issuer`, `subject` and `audience`");
      }
      ECSM_RETURN_IF_ERROR(ReadDemand(inner, entries[i + 1], lists, rule));
    }
    return absl::OkStatus();
  }
  ECSM_ASSIGN_OR_RETURN(const std::vector<Node> items, lists.Items(node));
  if (items.empty()) return node.Fault("expected a value, or a list of values");
  Demand& demand = rule.demands.emplace_back();
  for (const Node& name : path) {
    ECSM_ASSIGN_OR_RETURN(demand.path.emplace_back(), lists.Keep(name));
  }
  for (const Node& item : items) {
    ECSM_ASSIGN_OR_RETURN(demand.patterns.emplace_back(), lists.Keep(item));
    if (item.text() == "*") return item.Fault("* alone would admit every token of the issuer");
    if (item.text().find('*') < item.text().size() - 1) {
      return item.Fault("a pattern is a value, or the start of one and then *");
    }
  }
  return absl::OkStatus();
}

bool Issuer::NamesAnOwner(const Demand& demand) const {
  const std::string& claim = demand.path.front();
  const PublicIssuer* known = FindPublicIssuer(url_);
  if (known == nullptr) return claim != "aud";
  // On these, a slash ends the owner's name.
  return (claim == "sub" || IsListed(claim, known->owner_claims)) &&
         std::ranges::all_of(demand.patterns, [](const std::string& pattern) {
           return !IsPrefixPattern(pattern) || pattern.find('/') != std::string::npos;
         });
}

absl::Status Issuer::ReadRule(const Node& node, PolicyFields& fields,
                              const SharedIdentity& identity, PolicyLists& lists) {
  Rule rule = {{}, identity};
  const auto read_texts = [&](const char* field, const char* claim) {
    if (fields[field].kind() == Kind::kMap) return ReadText(fields[field]).status();
    ECSM_RETURN_IF_ERROR(ReadDemand({}, fields[field], lists, rule));
    rule.demands.back().path = {claim};
    return absl::OkStatus();
  };
  std::vector<std::string> subjects;
  if (fields.contains("subject")) {
    ECSM_RETURN_IF_ERROR(read_texts("subject", "sub"));
    subjects = rule.demands.back().patterns;
    if (!std::ranges::all_of(subjects, IsNarrowSubject)) {
      return fields["subject"].Fault(
          "this would admit the tokens of others; put * only after an owner and a : or /, as in "
          "repo:acme/* or system:serviceaccount:billing:*");
    }
  }
  if (fields.contains("audience")) {
    ECSM_RETURN_IF_ERROR(read_texts("audience", "aud"));
    for (const std::string& audience : rule.demands.back().patterns) {
      if (std::ranges::find(audience_.patterns, audience) == audience_.patterns.end()) {
        return fields["audience"].Fault("a rule's `audience` must be among its issuer's");
      }
    }
  }
  if (fields.contains("claims")) {
    if (fields["claims"].kind() != Kind::kMap) {
      return fields["claims"].Fault("`claims` must map names to values");
    }
    ECSM_RETURN_IF_ERROR(ReadDemand({}, fields["claims"], lists, rule));
  }
  if (std::ranges::none_of(rule.demands, [this](const Demand& one) { return NamesAnOwner(one); })) {
    const PublicIssuer* known = FindPublicIssuer(url_);
    if (known == nullptr) {
      return node.Fault("this would admit every token of the issuer; give `subject` or `claims`");
    }
    return node.Fault(
        "anyone can get such a token from this issuer; name its owner in `subject`, or in one of "
        "the claims ",
        known->owner_claims);
  }

  if (subjects.empty() || std::ranges::any_of(subjects, IsPrefixPattern)) {
    other_rules_.push_back(rules_.size());
  } else {
    for (const std::string& subject : subjects) rules_by_subject_[subject].push_back(rules_.size());
  }
  rules_.push_back(std::move(rule));
  return absl::OkStatus();
}

bool Issuer::Demand::IsMetBy(const Claims& claims) const {
  for (const std::string& value : claims.ValuesAt(path)) {
    for (const std::string_view pattern : patterns) {
      if (IsPrefixPattern(pattern) ? value.starts_with(pattern.substr(0, pattern.size() - 1))
                                   : value == pattern) {
        return true;
      }
    }
  }
  return false;
}

absl::StatusOr<SharedIdentity> Issuer::Identify(const Claims& claims) const {
  const auto refuse = [&](const auto&... cause) {
    return absl::UnauthenticatedError(
        absl::StrCat("the token of \"", absl::CHexEscape(claims.subject().substr(0, 256)),
                     "\" from the issuer \"", name_, "\" ", cause...));
  };
  if (!audience_.IsMetBy(claims)) return refuse("is for another audience");

  std::vector<size_t> candidates = other_rules_;
  if (const auto own = rules_by_subject_.find(claims.subject()); own != rules_by_subject_.end()) {
    candidates.insert(candidates.end(), own->second.begin(), own->second.end());
  }
  const auto is_met = [&claims](const Demand& demand) { return demand.IsMetBy(claims); };
  SharedIdentity identity;
  for (const size_t index : candidates) {
    const Rule& rule = rules_[index];
    if (rule.identity == identity || !std::ranges::all_of(rule.demands, is_met)) continue;
    if (identity) {
      return refuse("matches more than one identity: \"", identity->name, "\" and \"",
                    rule.identity->name, "\"");
    }
    identity = rule.identity;
  }
  if (!identity) return refuse("matches no identity");
  return identity;
}

}  // namespace ecsm::server
