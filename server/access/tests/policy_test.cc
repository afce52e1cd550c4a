#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "access/access_policy.h"
#include "access/reloading.h"
#include "access/token.h"
#include "support/testing.h"

namespace ecsm::server {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// The token is "abc", whose hash FIPS 180 gives.
constexpr const char* kPolicy = R"(identities:
  billing:
    tokens: ["sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"]
    certificates: [Billing.Example, "spiffe://example/Billing"]
    allow: [verify]
    grants:
      - keys: ["billing/*", shared]
        operations: [sign, list]
  admin:
    certificates: admin.example
    allow: "*"
    grants: {keys: "*", operations: "*"}
)";

absl::StatusOr<SharedIdentity> ForNames(const std::vector<std::string>& names) {
  std::vector<CertificateName> typed;
  typed.reserve(names.size());
  for (const std::string& name : names) typed.push_back(CertificateName::ByForm(name));
  return AccessPolicy::Parse(kPolicy).value().ForCertificate(typed);
}

TEST(AccessPolicy, GrantsWhatItSaysAndNothingElse) {
  const SharedIdentity billing =
      AccessPolicy::Parse(kPolicy).value().ForToken(Sha256("abc")).value();
  for (size_t i = 0; i < kActionCount; ++i) {
    const auto action = static_cast<Action>(i);
    SCOPED_TRACE(Name(action));
    EXPECT_EQ(billing->May(action), action == Action::kVerify);
    for (const char* name : {"billing/a", "billing/a/b", "shared"}) {
      EXPECT_EQ(billing->May(action, name), action == Action::kSign || action == Action::kList);
    }
    for (const char* name : {"billing", "Billing/a", "xbilling/a", "shared2", "share"}) {
      EXPECT_FALSE(billing->May(action, name)) << name;
    }
  }
}

TEST(AccessPolicy, KnowsOnlyItsOwnCredentials) {
  const AccessPolicy policy = AccessPolicy::Parse(kPolicy).value();
  EXPECT_ERROR(policy.ForToken(Sha256("ABC")), kUnauthenticated, "not known");
  EXPECT_ERROR(policy.ForToken(Sha256(HashToken("abc"))), kUnauthenticated, "not known");
  EXPECT_EQ(ForNames({"other", "billing.EXAMPLE"}).value()->name, "billing");
  EXPECT_TRUE(ForNames({"admin.example"}).value()->May(Action::kDelete, "any"));
  EXPECT_ERROR(ForNames({"spiffe://example/billing"}), kUnauthenticated, "no identity");
  EXPECT_ERROR(ForNames({"*.example"}), kUnauthenticated, "no identity");
  EXPECT_ERROR(ForNames({"billing.example", "admin.example"}), kUnauthenticated, "more than one");
}

TEST(AccessPolicy, ListingIsCutDownToWhatIsGranted) {
  const auto listable = [](const char* prefix) {
    std::vector<std::string> texts;
    for (const KeyPattern& pattern : ForNames({"billing.example"}).value()->Listable(prefix)) {
      texts.push_back(pattern.text + (pattern.is_prefix ? "*" : ""));
    }
    return texts;
  };
  EXPECT_THAT(listable(""), ElementsAre("billing/*", "shared"));
  EXPECT_THAT(listable("billing/eu"), ElementsAre("billing/eu*"));
  EXPECT_THAT(listable("shared"), ElementsAre("shared"));
  EXPECT_THAT(listable("shared2"), IsEmpty());
}

TEST(AccessPolicy, ReadsTheFileAsEditorsSaveIt) {
  const std::string clean = kPolicy;
  for (const std::string& text : {
           "\xEF\xBB\xBF" + clean,
           "# Who may do what\n\n---\n" + clean + "\n\n",
           absl::StrReplaceAll(clean, {{"\n", "\r\n"}}),
           absl::StrReplaceAll(clean, {{"\n", "\r"}}),
           absl::StrReplaceAll(clean, {{"\n", "  \n\n"}}),
           absl::StrReplaceAll(clean,
                               {{"ba7816bf", "BA7816BF"}, {"sign", "Sign"}, {"keys", "Keys"}}),
       }) {
    const auto policy = AccessPolicy::Parse(text);
    ASSERT_SUCCESS(policy) << text;
    EXPECT_TRUE(policy->ForToken(Sha256("abc")).value()->May(Action::kSign, "shared"));
  }
}

TEST(AccessPolicy, ReadsJsonAsEditorsSaveIt) {
  const std::string json = "{\n\t\"identities\": {\"a\": {},\n\"b\": {}}\n}\n";
  for (const char* above :
       {"", "\xEF\xBB\xBF", "\n  ", "# Who\n\n", "---\n", "--- ", "#\n---\n  "}) {
    const auto policy = AccessPolicy::Parse(above + json);
    ASSERT_SUCCESS(policy) << above;
    EXPECT_EQ(policy->identities(), 2U);
  }
}

TEST(AccessPolicy, ABurstIsOneSecondsWorthUnlessGiven) {
  const auto read = [](const std::string& fields) {
    return AccessPolicy::Parse("identities: {a: {certificates: a, " + fields + "}}")
        .value()
        .ForCertificate(NamesMeantBy("a"))
        .value();
  };
  EXPECT_EQ(read("rate_limit: {per_second: 200}")->rate_limit, (RateLimit{200, 200}));
  EXPECT_EQ(read("rate_limit: {per_second: 0.5}")->rate_limit, (RateLimit{0.5, 1}));
  EXPECT_EQ(read("rate_limit: {per_second: 2, burst: 9}")->rate_limit, (RateLimit{2, 9}));
  EXPECT_EQ(read("weight: 7")->rate_limit, RateLimit());
  EXPECT_EQ(read("weight: 7")->weight, 7);
}

TEST(Grants, AgreeWithTryingEveryPattern) {
  std::vector<std::string> texts = {""};
  for (size_t i = 0; texts[i].size() < 3; ++i) {
    for (const char* letter : {"a", "b"}) texts.push_back(texts[i] + letter);
  }
  for (const std::string& exact : texts) {
    for (const std::string& prefix : texts) {
      Grants grants;
      grants.Add({exact, false}, Actions().set(static_cast<size_t>(Action::kSign)));
      grants.Add({prefix, true}, Actions().set(static_cast<size_t>(Action::kGet)));
      for (const std::string& name : texts) {
        EXPECT_EQ(grants.Permit(Action::kSign, name), name == exact);
        EXPECT_EQ(grants.Permit(Action::kGet, name), name.starts_with(prefix));
      }
    }
  }
}

TEST(AccessPolicy, AMistakeIsRefusedWithItsLineAndWithoutQuotingTheFile) {
  const std::string a = "identities:\n  a:\n    ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "is empty"},
      {"identities:", "must map names"},
      {",", "document"},
      {"identities: {}\n---\nidentities: {}", "more than one YAML document"},
      {"hunter2", "line 1: expected a mapping"},
      {a + "hunter2: []", "line 3: unknown field"},
      {a + "tokens: [hunter2]", "line 3: a token is given as its hash"},
      {a + "tokens: ['" + HashToken("") + "']", "empty token"},
      {a + "tokens: [{sha256: hunter2}]", "line 3: unknown field"},
      {a + "tokens: *hunter2", "line 3: not valid YAML"},
      {a + "allow: [hunter2]", "line 3: expected one of: generate_key"},
      {a + "allow: [delete]", "line 3: expected one of"},
      {a + "allow: [*]", "put a * in quotes"},
      {a + "allow: []\n    allow: [sign]", "line 4: `allow` is given twice"},
      {a + "allow: []\n  a: {}", "line 4: this identity is given twice"},
      {a + "grants: [{keys: [k]}]", "needs both"},
      {a + "grants: [{keys: [a*b], operations: [sign]}]", "key pattern"},
      {a + "grants: [{keys: [k], operations: [pin_strategy]}]", "expected one of: sign"},
      {a + "certificates: [x]\n  b:\n    certificates: [X]", "line 5: this credential already"},
      {a + "weight: 0", "line 3: `weight` is a whole number from 1 to 1000"},
      {a + "weight: 1.5", "`weight` is a whole number"},
      {a + "weight:", "`weight` is a whole number"},
      {a + "rate_limit: 5", "line 3: expected a mapping with: per_second, burst"},
      {a + "rate_limit: {burst: 5}", "needs `per_second`"},
      {a + "rate_limit: {per_second: hunter2}", "`per_second` is a number from 0.001 to 10000000"},
      {a + "rate_limit: {per_second: nan}", "`per_second` is a number"},
      {a + "rate_limit: {per_second: 0}", "`per_second` is a number"},
      {a + "rate_limit: {per_second: 1, burst: 0}", "`burst` is a whole number"},
      {"identities: &all\n  a: *all", "unknown field"},
      {"# JSON\n---\n{\"identities\":\n{\"a\": 1}}", "line 4: expected a mapping"},
      {"{identities: {}}\n---\n{}", "more than one YAML document"},
      {a + "grants: " + std::string(100'000, '['), "not valid YAML"},
  };
  for (const auto& [text, cause] : cases) {
    const absl::Status status = AccessPolicy::Parse(text).status();
    EXPECT_ERROR(status, kInvalidArgument, cause) << text.substr(0, 200);
    EXPECT_THAT(status.ToString(), Not(HasSubstr("hunter2")));
  }
}

TEST(AccessPolicy, AliasesCannotMultiplyItWithoutBound) {
  std::string text = "identities:\n  a:\n    grants:\n    - &g {operations: sign, keys: [k";
  for (int i = 0; i < 1000; ++i) text += ",k";
  text += "]}\n";
  for (int i = 0; i < 1000; ++i) text += "    - *g\n";
  EXPECT_ERROR(AccessPolicy::Parse(text), kInvalidArgument, "more than 500000 values");
}

TEST(Token, IsTakenFromABearerHeaderInAnyLetterCase) {
  EXPECT_EQ(BearerToken("Bearer abc"), "abc");
  EXPECT_EQ(BearerToken("bearer   abc "), "abc");
  for (const char* header : {"abc", "Basic abc", "Bearer ", "Bearerabc"}) {
    EXPECT_EQ(BearerToken(header), std::nullopt) << header;
  }
}

TEST(Reloading, ABrokenOrMissingFileIsReportedOnceAndTheOldValueStays) {
  const TempFolder folder;
  Reloading<AccessPolicy> policy({folder / "p"}, [](std::span<const SecretString> contents) {
    return AccessPolicy::Parse(contents[0].Reveal());
  });
  WriteFile(folder / "p", kPolicy);
  EXPECT_SUCCESS(policy.Reload().value());
  WriteFile(folder / "p", "identities: [");
  EXPECT_ERROR(policy.Reload().value(), kInvalidArgument, "YAML");
  EXPECT_EQ(policy.Reload(), std::nullopt);
  std::filesystem::remove(folder / "p");
  EXPECT_ERROR(policy.Reload().value(), kNotFound, "cannot read");
  EXPECT_EQ(policy.Reload(), std::nullopt);
  EXPECT_EQ(policy.current()->identities(), 2U);
  WriteFile(folder / "p", "identities: {}");
  EXPECT_SUCCESS(policy.Reload().value());
  EXPECT_EQ(policy.current()->identities(), 0U);
}

}  // namespace
}  // namespace ecsm::server
