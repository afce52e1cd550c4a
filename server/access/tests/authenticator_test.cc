// Whose a credential is, and for how long.
#include "access/authenticator.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "ecsm/bytes.h"
#include "support/testing.h"

namespace ecsm::server {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

std::string PemOf(auto write) {
  const Owned<BIO, BIO_free> out(BIO_new(BIO_s_mem()));
  write(out.get());
  char* text = nullptr;
  const long size = BIO_get_mem_data(out.get(), &text);
  return {text, static_cast<size_t>(size)};
}

// A key and its certificate, which may issue others. `names` is in OpenSSL's syntax.
struct Party {
  explicit Party(const std::string& common_name, const Party* issuer = nullptr,
                 const std::string& names = "", std::chrono::seconds life = 1h) {
    const Party& signer = issuer != nullptr ? *issuer : *this;
    X509* self = certificate.get();
    X509_set_version(self, X509_VERSION_3);
    X509_NAME_add_entry_by_NID(X509_get_subject_name(self), NID_commonName, MBSTRING_UTF8,
                               AsBytes(common_name).data(), static_cast<int>(common_name.size()),
                               -1, 0);
    X509_set_issuer_name(self, X509_get_subject_name(signer.certificate.get()));
    X509_gmtime_adj(X509_getm_notBefore(self), -3600);
    X509_gmtime_adj(X509_getm_notAfter(self), life.count());
    X509_set_pubkey(self, key.get());
    Extend(NID_basic_constraints, "critical,CA:TRUE");
    if (!names.empty()) Extend(NID_subject_alt_name, names);
    X509_sign(self, signer.key.get(), EVP_sha256());
    pem = PemOf([&](BIO* out) { PEM_write_bio_X509(out, self); });
  }

  void Extend(int nid, const std::string& value) const {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_nconf_nid(nullptr, nullptr, nid, value.c_str()));
    ASSERT_EQ(X509_add_ext(certificate.get(), extension.get(), -1), 1) << value;
  }

  Owned<EVP_PKEY, EVP_PKEY_free> key{EVP_EC_gen("P-256")};
  Certificate certificate{X509_new()};
  std::string pem;
};

class Authentication : public testing::Test {
 protected:
  Authentication() {
    Trust(root_.pem);
    SetPolicy("{app: {certificates: app.test, tokens: " + HashToken("secret") + "}}");
  }

  void Trust(const std::string& authorities) {
    WriteFile(folder_ / "authorities", authorities);
    ASSERT_SUCCESS(tls_.Reload().value());
  }
  void SetPolicy(const std::string& identities) {
    WriteFile(folder_ / "policy", "identities: " + identities);
    ASSERT_SUCCESS(policy_.Reload().value());
  }

  const TempFolder folder_;
  const Party root_{"root"};
  AuditLog audit_{folder_ / "audit"};
  Reloading<AccessPolicy> policy_{
      {folder_ / "policy"}, [](auto texts) { return AccessPolicy::Parse(texts[0].Reveal()); }};
  Reloading<TlsIdentity> tls_{{folder_ / "authorities"}, [this](auto texts) {
                                const std::string key = PemOf([this](BIO* out) {
                                  PEM_write_bio_PrivateKey(out, root_.key.get(), nullptr, nullptr,
                                                           0, nullptr, nullptr);
                                });
                                return TlsIdentity::Parse(root_.pem, key, texts[0].Reveal());
                              }};
};

TEST_F(Authentication, WithNoSetUpOnlyTheOwnerGetsStoredKeys) {
  const Authenticator authenticator(audit_, {});
  const Caller owner = authenticator.Authenticate({.from_owner = true}).value();
  const Caller guest = authenticator.Authenticate({.token = "anything"}).value();
  EXPECT_NE(&owner.account(), &guest.account());
  for (size_t i = 0; i < kActionCount; ++i) {
    const auto action = static_cast<Action>(i);
    if (ActionsWithoutStoredKey()[i]) {
      EXPECT_SUCCESS(guest.Require(action));
    }
    if (ActionsOnStoredKeys()[i]) {
      EXPECT_SUCCESS(owner.Require(action, "k"));
      EXPECT_ERROR(guest.Require(action, "k"), kPermissionDenied, "--policy_file");
    }
  }
  const Authenticator insecure(audit_, {.insecure = true});
  EXPECT_SUCCESS(insecure.Authenticate({}).value().Require(Action::kSign, "k"));
}

TEST_F(Authentication, APolicyOrMutualTlsBindsTheOwnerToo) {
  EXPECT_ERROR(Authenticator(audit_, {.policy = &policy_, .insecure = true})
                   .Authenticate({.from_owner = true}),
               kUnauthenticated, "needs a bearer token");
  EXPECT_ERROR(Authenticator(audit_, {.tls = &tls_}).Authenticate({.from_owner = true}),
               kUnauthenticated, "needs a client certificate");
  EXPECT_EQ(audit_.denials(), 2U);
}

TEST_F(Authentication, ACallerFollowsThePolicyAndAnAccountOutlastsIt) {
  const Authenticator authenticator(audit_, {.policy = &policy_});
  const Caller first = authenticator.Authenticate({.token = "secret"}).value();
  EXPECT_TRUE(authenticator.IsCurrent(first, steady_clock::now()));
  EXPECT_ERROR(authenticator.Authenticate({.token = ""}), kUnauthenticated, "one `authorization`");

  SetPolicy("{app: {weight: 4, tokens: " + HashToken("secret") + "}}");
  EXPECT_FALSE(authenticator.IsCurrent(first, steady_clock::now()));
  EXPECT_EQ(&authenticator.Renew(first).value().account(), &first.account());
  EXPECT_EQ(first.account().share.weight, 4);
  SetPolicy("{other: {tokens: " + HashToken("secret") + "}}");
  EXPECT_EQ(authenticator.Renew(first).value().identity().name, "other");
  SetPolicy("{}");
  EXPECT_ERROR(authenticator.Renew(first), kUnauthenticated, "not known");
  EXPECT_ERROR(authenticator.Authenticate({.token = "secret"}), kUnauthenticated, "not known");
}

TEST_F(Authentication, NoTokenIsTakenForAnotherThatTheThreadRemembers) {
  const Authenticator authenticator(audit_, {.policy = &policy_});
  for (int i = 0; i < 300; ++i) {
    ASSERT_SUCCESS(authenticator.Authenticate({.token = "secret"}));
    ASSERT_FALSE(authenticator.Authenticate({.token = std::to_string(i)}).ok());
  }
}

TEST_F(Authentication, ANameMatchesOnlyItsOwnTypeAndOnlyHostsIgnoreCase) {
  SetPolicy(R"({a: {certificates: [operator.example.org, Alice@example.org, 10.0.0.1,
      "2001:DB8:0::1", "spiffe://Me@example.org/App", "urn:x:Y", billing, Ann Lee]}})");
  const Authenticator authenticator(audit_, {.policy = &policy_, .tls = &tls_});
  const auto known = [&](const std::string& common_name, const std::string& names) {
    return authenticator.Authenticate({.certificate_chain = Party(common_name, &root_, names).pem})
        .ok();
  };
  for (const char* names :
       {"DNS:Operator.EXAMPLE.org", "email:Alice@EXAMPLE.org", "IP:10.0.0.1", "IP:2001:db8::0:1",
        "URI:spiffe://Me@EXAMPLE.org/App", "URI:urn:x:Y", "DNS:other,DNS:Billing"}) {
    EXPECT_TRUE(known("x", names)) << names;
  }
  for (const char* names :
       {"URI:operator.example.org", "email:operator.example.org", "DNS:Alice@example.org",
        "URI:Alice@example.org", "email:aLICE@example.org", "DNS:10.0.0.1", "IP:::ffff:10.0.0.1",
        "URI:spiffe://me@example.org/App", "URI:spiffe://Me@example.org/app", "URI:urn:x:y",
        "DNS:urn:x:Y", "URI:billing", "DNS:Ann Lee", "DNS:*.example.org"}) {
    EXPECT_FALSE(known("operator.example.org", names)) << names;
  }
  for (const char* common_name : {"OPERATOR.example.org", "Alice@EXAMPLE.org", "2001:db8::1",
                                  "urn:x:Y", "billing", "Ann Lee"}) {
    EXPECT_TRUE(known(common_name, "")) << common_name;
  }
  for (const char* common_name : {"alice@example.org", "Billing", "ann lee"}) {
    EXPECT_FALSE(known(common_name, "")) << common_name;
  }
  EXPECT_FALSE(known(std::string("10.0.0.1\0.evil", 14), ""));
}

TEST_F(Authentication, WithNoPolicyACertificatesNameIsAlwaysText) {
  const Authenticator authenticator(audit_, {.tls = &tls_});
  const auto name = [&](const std::string& common_name, const std::string& names) {
    const Party leaf(common_name, &root_, names);
    return authenticator.Authenticate({.certificate_chain = leaf.pem}).value().identity().name;
  };
  EXPECT_EQ(name("Zo\xc3\xab O'Neil", ""), "Zo\xc3\xab O'Neil");
  EXPECT_EQ(name(std::string("x\0y", 3), ""), R"(x\x00y)");
  EXPECT_EQ(name("x", "DNS:x\xffy"), R"(x\xffy)");
}

TEST_F(Authentication, ACallerEndsWithTheFirstCertificateOfItsChainToExpire) {
  const Authenticator authenticator(audit_, {.policy = &policy_, .tls = &tls_});
  for (const int brief : {0, 1, 2}) {
    for (const std::chrono::seconds life : {30s, -1s}) {
      const Party root("root", nullptr, "", brief == 0 ? life : 1h);
      const Party middle("middle", &root, "", brief == 1 ? life : 1h);
      const Party leaf("app.test", &middle, "", brief == 2 ? life : 1h);
      Trust(root.pem);
      const auto caller = authenticator.Authenticate(
          {.token = "secret", .certificate_chain = leaf.pem + middle.pem});
      if (life < 0s) {
        EXPECT_ERROR(caller, kUnauthenticated, "has expired");
      } else {
        EXPECT_TRUE(authenticator.IsCurrent(caller.value(), steady_clock::now()));
        EXPECT_FALSE(authenticator.IsCurrent(caller.value(), steady_clock::now() + 31s));
      }
    }
  }
}

TEST_F(Authentication, ACallerEndsWithItsAuthority) {
  const Authenticator authenticator(audit_, {.tls = &tls_});
  const Party other("other");
  const Party leaf("app", &root_);
  const Credential credential = {.certificate_chain = leaf.pem};
  const Caller caller = authenticator.Authenticate(credential).value();
  Trust(other.pem + root_.pem);
  EXPECT_FALSE(authenticator.IsCurrent(caller, steady_clock::now()));
  EXPECT_EQ(authenticator.Renew(caller).value().identity().name, "app");
  Trust(other.pem);
  EXPECT_ERROR(authenticator.Renew(caller), kUnauthenticated, "no authority");
  EXPECT_ERROR(authenticator.Authenticate(credential), kUnauthenticated, "no authority");
  EXPECT_ERROR(authenticator.Authenticate({.certificate_chain = leaf.pem + root_.pem}),
               kUnauthenticated, "no authority");
}

TEST_F(Authentication, AnIntermediateMustBeSentOrBeAnAuthority) {
  const Authenticator authenticator(audit_, {.tls = &tls_});
  const Party middle("middle", &root_);
  const Party leaf("app", &middle);
  EXPECT_SUCCESS(authenticator.Authenticate({.certificate_chain = leaf.pem + middle.pem}));
  EXPECT_ERROR(authenticator.Authenticate({.certificate_chain = leaf.pem}), kUnauthenticated,
               "no authority");
  Trust(middle.pem);
  EXPECT_SUCCESS(authenticator.Authenticate({.certificate_chain = leaf.pem}));
}

}  // namespace
}  // namespace ecsm::server
