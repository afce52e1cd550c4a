// The policy's issuers and rules, their keys, and tokens that expire. server/tests has the rest.
#include "access/access_policy.h"
#include "access/key_set.h"
#include "support/codecs.h"
#include "support/testing.h"

namespace ecsm::server {
namespace {

constexpr const char* kCluster = "https://cluster.test";
constexpr const char* kGitHub = "https://token.actions.githubusercontent.com";

absl::StatusOr<AccessPolicy> WithIdentities(const std::string& identities,
                                            const std::string& url = kCluster) {
  return AccessPolicy::Parse("issuers: {i: {url: " + url +
                             ", audience: [ecsm, admin]}}\nidentities: " + identities);
}

absl::StatusOr<AccessPolicy> WithRule(const std::string& rule, const std::string& url = kCluster) {
  return WithIdentities("{app: {workloads: {issuer: i, " + rule + "}}}", url);
}

// The identity of a token with these claims, or else the cause of its refusal.
std::string Whose(const absl::StatusOr<AccessPolicy>& policy, const std::string& members) {
  const std::string payload = R"({"exp": 1, "aud": "ecsm", )" + members + "}";
  const Claims claims = Claims::Of("." + ToBase64(payload, Base64::kUrl).Reveal()).value();
  const absl::StatusOr<SharedIdentity> found = policy.value().issuers().front().Identify(claims);
  return found.ok() ? (*found)->name : std::string(found.status().message());
}

const auto kNobody = testing::EndsWith("matches no identity");

TEST(WorkloadRules, MatchASubjectWholeOrByItsStart) {
  const auto policy = WithRule(R"(subject: ["one", "repo:acme/*"])");
  EXPECT_EQ(Whose(policy, R"("sub": "one")"), "app");
  EXPECT_EQ(Whose(policy, R"("sub": "repo:acme/a:pull_request")"), "app");
  for (const std::string other : {"One", "one2", "", "repo:acme", "repo:acme2/a", "one\\u0000"}) {
    EXPECT_THAT(Whose(policy, R"("sub": ")" + other + '"'), kNobody);
  }
}

TEST(WorkloadRules, NeedEveryClaimAtItsOwnDepth) {
  const auto policy = WithRule("claims: {kubernetes.io: {namespace: a, pod: {name: 'web-*'}}}");
  EXPECT_EQ(Whose(policy, R"("kubernetes.io": {"namespace": "a", "pod": {"name": "web-1"}})"),
            "app");
  for (const char* members : {
           R"("kubernetes.io": {"namespace": "a"})",
           R"("kubernetes.io": {"namespace": "b", "pod": {"name": "web-1"}})",
           R"("kubernetes.io": {"namespace": {"x": "a"}, "pod": {"name": "web-1"}})",
           R"("kubernetes.io": {"namespace": "a", "pod.name": "web-1"})",
           R"("kubernetes.io": [{"namespace": "a", "pod": {"name": "web-1"}}])",
           R"("kubernetes.io": "a", "namespace": "a", "pod": {"name": "web-1"})",
       }) {
    EXPECT_THAT(Whose(policy, members), kNobody) << members;
  }
}

TEST(WorkloadRules, MatchNumbersTruthValuesAndAnyItemOfAList) {
  const auto policy = WithRule("claims: {id: 42, safe: true, groups: [a, b]}");
  EXPECT_EQ(Whose(policy, R"("id": 42, "safe": true, "groups": ["c", "b"])"), "app");
  EXPECT_EQ(Whose(policy, R"("id": "42", "safe": "true", "groups": "a")"), "app");
  EXPECT_THAT(Whose(policy, R"("id": 42, "safe": false, "groups": "a")"), kNobody);
  EXPECT_THAT(Whose(policy, R"("id": 42, "safe": true, "groups": [["a"], null])"), kNobody);
}

TEST(WorkloadRules, TellIdentitiesApartByAudienceAndRefuseATokenOfTwo) {
  const auto policy = WithIdentities(R"(
    {user: {workloads: [{issuer: i, subject: s, audience: ecsm}, {issuer: i, claims: {a: b}}]},
     root: {workloads: {issuer: i, subject: s, audience: admin}}})");
  EXPECT_EQ(Whose(policy, R"("sub": "s", "a": "b")"), "user");
  EXPECT_EQ(Whose(policy, R"("sub": "s", "aud": "admin")"), "root");
  EXPECT_THAT(Whose(policy, R"("sub": "s", "aud": ["admin", "ecsm"])"),
              testing::EndsWith(R"(matches more than one identity: "user" and "root")"));
  EXPECT_THAT(Whose(policy, R"("a": "b", "aud": "ecsm2")"), testing::EndsWith("another audience"));
}

TEST(WorkloadRules, ThatWouldAdmitEveryoneAreRefused) {
  for (const char* rule :
       {"audience: ecsm", "subject: '*'", "subject: [a, '*']", "claims: {a: '*'}"}) {
    EXPECT_ERROR(WithRule(rule), kInvalidArgument, "would admit every token") << rule;
  }
  for (const std::string start : {"repo:", "repo:acme", "system:serviceaccount:", "spiffe://"}) {
    EXPECT_ERROR(WithRule("subject: '" + start + "*'"), kInvalidArgument, "tokens of others");
  }
  for (const char* rule : {"subject: []", "subject: ''", "subject: ~", "subject: {a: b}",
                           "claims: {}", "claims: {a: {}}", "claims: {a: []}", "claims: a",
                           "claims: {iss: a}", "claims: {sub: 'r*'}", "subject: 'a:b:*:c'"}) {
    EXPECT_ERROR(WithRule(rule), kInvalidArgument, "line 2: ") << rule;
  }
}

TEST(WorkloadRules, OfAPublicIssuerMustNameAnOwner) {
  for (const char* rule :
       {"claims: {ref: refs/heads/main}", "claims: {repository: 'acme*'}",
        "claims: {repository_owner_id: [1, '2*']}", "subject: 'repository_visibility:public:*'"}) {
    EXPECT_ERROR(WithRule(rule, kGitHub), kInvalidArgument, "anyone can get such a token") << rule;
    EXPECT_SUCCESS(WithRule(rule)) << rule;
  }
  for (const char* rule : {"subject: 'repo:acme/*'", "claims: {repository: 'acme/*'}",
                           "claims: {repository_id: 7, ref: 'refs/tags/v*'}"}) {
    EXPECT_SUCCESS(WithRule(rule, kGitHub)) << rule;
  }
}

TEST(WorkloadRules, AreBoundedDespiteAliases) {
  EXPECT_ERROR(WithRule("claims: &c {a: *c}"), kInvalidArgument, "at most 8 deep");
  std::string claims = "&n0 " + std::string(2000, 'x');
  for (int depth = 0; depth < 7; ++depth) {
    std::string wider = absl::StrCat("&n", depth + 1, " {a: ", claims);
    for (int i = 0; i < 30; ++i) absl::StrAppend(&wider, ", b", i, ": *n", depth);
    claims = wider + "}";
  }
  EXPECT_ERROR(WithRule("claims: " + claims), kInvalidArgument, "more than 16 MiB");
}

TEST(Issuers, AreRefusedWithTheCause) {
  for (const auto& [issuers, cause] : std::vector<std::pair<std::string, std::string>>{
           {"{i: {url: 'https://a.test'}}", "needs an `audience`"},
           {"{i: {url: 'https://a.test', audience: '*'}}", "cannot end in *"},
           {"{i: {audience: a}}", "needs `url`"},
           {"{i: {url: 'http://a.test', audience: a}}", "starts with https://"},
           {"{i: {url: a, audience: a, jwks_url: 'http://a.test'}}", "must start with https://"},
           {"{i: {url: a, audience: a, jwks_file: f, ca_file: g}}", "not for a `jwks_file`"},
           {"{i: {url: a, audience: a, jwks_file: f, refresh: 300}}", "from 1s to 24h"},
           {"{i: &i {url: a, audience: a, jwks_file: f}, j: *i}", "the same `url`"},
           {"{i: &i {url: a, audience: a, jwks_file: f}, i: *i}", "given twice"},
           {"[a]", "must map names"}}) {
    EXPECT_ERROR(AccessPolicy::Parse("identities: {}\nissuers: " + issuers), kInvalidArgument,
                 cause);
  }
  EXPECT_ERROR(WithRule("subject: s, audience: other"), kInvalidArgument, "among its issuer's");
  EXPECT_ERROR(WithIdentities("{a: {workloads: {issuer: j, subject: s}}}"), kInvalidArgument,
               "one of the names in `issuers`");
}

TEST(IssuerKeySet, UsesOnlyKeysThatAreFitForTheirAlgorithm) {
  // The base point of P-256, and the odd number 2^2064 - 1.
  const std::string point = R"("kty": "EC", "crv": "P-256",
      "x": "axfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY",
      "y": "T-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU")";
  const auto rsa = [](size_t digits, const char* e) {
    return R"("kty": "RSA", "n": ")" + std::string(digits, '_') + R"(", "e": ")" + e + '"';
  };
  const auto usable = [](const std::string& members) {
    return KeySet::Parse(Engine(), R"({"keys": [{)" + members + "}]}").value().usable_keys();
  };
  for (const std::string& good : {point, point + R"(, "key_ops": ["verify"])", rsa(344, "AQAB")}) {
    EXPECT_EQ(usable(good), 1U) << good;
  }
  for (const std::string& bad :
       {point + R"(, "use": "enc")", point + R"(, "key_ops": ["deriveKey"])",
        point + R"(, "alg": "RS256")", point + R"(, "d": "AQ")", point + R"(, "y": "AQ")",
        point + R"(, "crv": "secp256k1")", rsa(344, "AQAB") + R"(, "alg": "PS256")",
        rsa(340, "AQAB"), rsa(1368, "AQAB"), rsa(344, "AQ"), rsa(344, "AQAAAAE"), rsa(344, "")}) {
    EXPECT_EQ(usable(bad), 0U) << bad;
  }
}

TEST(StaticTokens, ExpireAtADateOrATimeWithItsZone) {
  const auto with = [](const std::string& expires) {
    return AccessPolicy::Parse("identities: {a: {tokens: [{hash: " + HashToken("t") +
                               ", expires: " + expires + "}, " + HashToken("u") + "]}}");
  };
  for (const char* same : {"2030-01-31", "2030-01-31T00:00:00Z", "2030-01-31 02:00:00.0+02:00"}) {
    const AccessPolicy policy = with(same).value();
    EXPECT_EQ(policy.ExpiryOf(Sha256("t")), absl::FromUnixSeconds(1'896'048'000)) << same;
    EXPECT_EQ(policy.ExpiryOf(Sha256("u")), absl::InfiniteFuture());
  }
  for (const char* unclear : {"2030-01-31T00:00:00", "01/02/2030", "01-02-30", "2030-02-30", "90d",
                              "infinite-future", "~"}) {
    EXPECT_ERROR(with(unclear), kInvalidArgument, "a time with its zone") << unclear;
  }
}

}  // namespace
}  // namespace ecsm::server
