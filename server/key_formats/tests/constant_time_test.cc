// Under valgrind's memcheck, with the characters of a secret marked as undefined, a branch or an
// address that depends on one is an error. This takes secrets through the server's codecs as the
// core's test of the same name takes them through the arithmetic.
#include <gtest/gtest.h>
#include <valgrind/memcheck.h>

#include <functional>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "access/token.h"
#include "ct/secret.h"
#include "key_formats/key_formats.h"
#include "keys/master_key_file.h"
#include "support/codecs.h"
#include "support/pem.h"
#include "support/secret_text.h"

void ecsm::MarkPublic(const void* data, size_t size) { VALGRIND_MAKE_MEM_DEFINED(data, size); }
void ecsm::server::ct::MarkPublic(const void* data, size_t size) { ecsm::MarkPublic(data, size); }

namespace ecsm::server {
namespace {

// The P-256 key of RFC 7517, appendix A.2.
const std::string kD = "870MB6gfuTJ4HtUnUvYMyJpr5eUZNP4Bk43bVdj3eAE";
const std::string kJwkText = R"({"kty": "EC", "crv": "P-256", "d": ")" + kD + R"(",
    "x": "MKBCTNIcKUSDii11ySs3526iDZ8AiTo7Tu6KPAqv7D4",
    "y": "4Etl6SRW2YiLUrN5vfvVHuhp7x8PxltmWWlbbM4IFyM"})";
const std::string kScalar = FromBase64(kD, Base64::kUrl)->Reveal();

// `text`, with its `secret` marked.
std::string Marked(std::string text, std::string_view secret) {
  const size_t at = text.find(secret);
  EXPECT_NE(at, std::string::npos);
  VALGRIND_MAKE_MEM_UNDEFINED(text.data() + at, secret.size());
  return text;
}
std::string Marked(const std::string& secret) { return Marked(secret, secret); }

// Checks that memcheck has followed the secret to here, and lets the test look at it.
std::string Unmarked(std::string_view secret) {
  std::string undefined(secret.size(), '\0');
  EXPECT_EQ(VALGRIND_GET_VBITS(secret.data(), undefined.data(), secret.size()), 1U);
  EXPECT_NE(undefined.find_first_not_of('\0'), std::string::npos) << "memcheck lost the secret";
  VALGRIND_MAKE_MEM_DEFINED(secret.data(), secret.size());
  return std::string(secret);
}

unsigned ErrorsSoFar() { return VALGRIND_COUNT_ERRORS; }

unsigned ErrorsIn(const std::function<void()>& work) {
  const unsigned before = ErrorsSoFar();
  work();
  return ErrorsSoFar() - before;
}

void ExpectReads(KeyEncoding encoding, const std::string& marked) {
  static const Engine engine;
  const absl::StatusOr<PrivateKey> key = DecodePrivateKey(engine, encoding, marked);
  ASSERT_TRUE(key.ok()) << key.status();
  EXPECT_EQ(Unmarked(AsText(key->Reveal())), kScalar);
}

class ConstantTime : public testing::Test {
  void SetUp() override { ASSERT_TRUE(RUNNING_ON_VALGRIND) << "Run this under valgrind."; }
  void TearDown() override { EXPECT_EQ(ErrorsSoFar(), before_); }

  const unsigned before_ = ErrorsSoFar();
};

TEST_F(ConstantTime, HexAndBase64) {
  for (const size_t size : {30, 31, 32}) {
    const std::string bytes = kScalar.substr(0, size);
    EXPECT_EQ(Unmarked(FromHex(ToHex(Marked(bytes)).Reveal())->Reveal()), bytes);
    for (const Base64 alphabet : {Base64::kStandard, Base64::kUrl}) {
      const SecretString text = ToBase64(Marked(bytes), alphabet);
      EXPECT_EQ(Unmarked(FromBase64(text.Reveal(), alphabet)->Reveal()), bytes);
    }
  }
}

TEST_F(ConstantTime, APemBlockOfAnyContents) {
  const SecretString pem = WritePemBlock("PRIVATE KEY", Marked(kScalar + kScalar));
  const PemBlock block = SplitPem(pem.Reveal())->front();
  EXPECT_FALSE(block.encrypted());
  EXPECT_EQ(Unmarked(block.Der()->Reveal()), kScalar + kScalar);
}

TEST_F(ConstantTime, DerAndPemKeys) {
  const std::vector<std::pair<const char*, const char*>> around_the_scalar = {
      {"30310201010420", "a00a06082a8648ce3d030107"},                                  // SEC 1
      {"3041020100301306072a8648ce3d020106082a8648ce3d030107042730250201010420", ""},  // PKCS#8
      {"302e020100300506032b657004220420", ""},                                        // Ed25519
      {"302e020100300506032b656e04220420", ""},                                        // X25519
  };
  for (const auto& [head, tail] : around_the_scalar) {
    const std::string der = FromHex(head)->Reveal() + kScalar + FromHex(tail)->Reveal();
    ExpectReads(KeyEncoding::kDer, Marked(der, kScalar));

    // A digit that also holds bits of a tag or a length cannot be marked.
    const std::string base64 = absl::Base64Escape(der);
    const std::string digits = base64.substr((der.find(kScalar) * 8 + 5) / 6, 42);
    for (const char* line_end : {"\n", "\r\n", "\\n"}) {
      const std::string pem = absl::StrCat("-----BEGIN PRIVATE KEY-----", line_end, base64,
                                           line_end, "-----END PRIVATE KEY-----");
      ExpectReads(KeyEncoding::kPem, Marked(pem, digits));
    }
  }
}

TEST_F(ConstantTime, JsonWebKeys) {
  for (const std::string& jwk : {kJwkText, R"({"keys": [)" + kJwkText + "]}",
                                 absl::StrReplaceAll(kJwkText, {{kD, kD + "\\u003d"}}),
                                 absl::StrReplaceAll(kJwkText, {{"\"d\":", "\"\\u0064\"\n:"}})}) {
    ExpectReads(KeyEncoding::kJwk, Marked(jwk, kD));
  }
}

TEST_F(ConstantTime, MasterKeys) {
  const std::string id = MasterKey::Parse(ToHex(kScalar).Reveal())->id();
  for (const std::string& key : {absl::BytesToHexString(kScalar), absl::Base64Escape(kScalar)}) {
    for (const std::string& file : {key, "# Keys\r\n " + key + " # the first\r\n"}) {
      const auto keys = ParseMasterKeys(Marked(file, key));
      ASSERT_TRUE(keys.ok()) << keys.status();
      EXPECT_EQ(Unmarked(keys->front().id), id);
    }
  }
}

TEST_F(ConstantTime, Tokens) {
  const std::string header = Marked("Bearer ecsm_" + kD, "ecsm_" + kD);
  EXPECT_EQ(Unmarked(*BearerToken(header)), "ecsm_" + kD);
}

TEST(ConstantTimeCheck, CatchesTableDrivenCodecs) {
  std::string out;
  EXPECT_GT(ErrorsIn([&] { out = absl::BytesToHexString(Marked(kScalar)); }), 0U);
  EXPECT_GT(ErrorsIn([&] { absl::WebSafeBase64Unescape(Marked(kD), &out); }), 0U);
}

}  // namespace
}  // namespace ecsm::server
