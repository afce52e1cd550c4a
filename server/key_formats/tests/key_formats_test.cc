// OpenSSL makes the keys and writes them; we must read what it meant.
#include "key_formats/key_formats.h"

#include <openssl/core_names.h>
#include <openssl/encoder.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "key_formats/asn1_keys.h"
#include "key_formats/curve_names.h"
#include "key_formats/jwk.h"
#include "key_formats/secret_json.h"
#include "support/openssl.h"
#include "support/testing.h"

namespace ecsm::server {
namespace {

const Engine& TestEngine() {
  static const Engine engine;
  return engine;
}

using Pkey = Owned<EVP_PKEY, EVP_PKEY_free>;
using enum KeyEncoding;

// By the core's name for the curve, not through the table under test.
Pkey Generate(std::string_view curve) {
  const std::string name(curve);
  return Pkey(name.ends_with("25519") ? EVP_PKEY_Q_keygen(nullptr, nullptr, name.c_str())
                                      : EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", name.c_str()));
}

std::string Encode(const Pkey& key, int selection, const char* structure, KeyEncoding encoding,
                   bool encrypt = false) {
  const Owned<OSSL_ENCODER_CTX, OSSL_ENCODER_CTX_free> encoder(OSSL_ENCODER_CTX_new_for_pkey(
      key.get(), selection, encoding == kPem ? "PEM" : "DER", structure, nullptr));
  if (encrypt) {
    OSSL_ENCODER_CTX_set_cipher(encoder.get(), "AES-128-CBC", nullptr);
    OSSL_ENCODER_CTX_set_passphrase(encoder.get(), AsBytes("password").data(), 8);
  }
  uint8_t* data = nullptr;
  size_t size = 0;
  EXPECT_EQ(OSSL_ENCODER_to_data(encoder.get(), &data, &size), 1);
  std::string text(AsText({data, size}));
  OPENSSL_free(data);
  return text;
}

std::string Pkcs8(const Pkey& key, KeyEncoding encoding = kPem, bool encrypt = false) {
  return Encode(key, EVP_PKEY_KEYPAIR, "PrivateKeyInfo", encoding, encrypt);
}
std::string Sec1(const Pkey& key, KeyEncoding encoding = kPem, bool encrypt = false) {
  return Encode(key, EVP_PKEY_KEYPAIR, "type-specific", encoding, encrypt);
}
std::string Spki(const Pkey& key, KeyEncoding encoding = kPem) {
  return Encode(key, EVP_PKEY_PUBLIC_KEY, "SubjectPublicKeyInfo", encoding);
}

std::string CertificatePem(const Pkey& key, const char* subject, const char* issuer,
                           bool trusted = false) {
  const Owned<X509, X509_free> certificate(X509_new());
  for (const bool is_subject : {true, false}) {
    const Owned<X509_NAME, X509_NAME_free> name(X509_NAME_new());
    X509_NAME_add_entry_by_txt(name.get(), "CN", MBSTRING_ASC,
                               AsBytes(is_subject ? subject : issuer).data(), -1, -1, 0);
    (is_subject ? X509_set_subject_name : X509_set_issuer_name)(certificate.get(), name.get());
  }
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 60);
  X509_set_pubkey(certificate.get(), key.get());
  X509_sign(certificate.get(), key.get(), EVP_sha256());
  const Owned<BIO, BIO_free> out(BIO_new(BIO_s_mem()));
  X509_add1_trust_object(certificate.get(), OBJ_nid2obj(NID_server_auth));
  (trusted ? PEM_write_bio_X509_AUX : PEM_write_bio_X509)(out.get(), certificate.get());
  char* text = nullptr;
  const long size = BIO_get_mem_data(out.get(), &text);
  return {text, static_cast<size_t>(size)};
}

// Both give the public key as PEM, or the error.
std::string ViaPrivate(KeyEncoding encoding, const std::string& text) {
  const auto key = DecodePrivateKey(TestEngine(), encoding, text);
  return key.ok() ? WritePem(*TestEngine().DerivePublicKey(*key)) : key.status().ToString();
}
std::string ViaPublic(KeyEncoding encoding, const std::string& text) {
  const auto key = DecodePublicKey(TestEngine(), encoding, text);
  return key.ok() ? WritePem(*key) : key.status().ToString();
}

auto Refused(const std::string& cause) {
  return AllOf(testing::StartsWith("INVALID_ARGUMENT"), testing::HasSubstr(cause));
}

TEST(KeyFormats, ReadsEveryEncodingOnEveryCurve) {
  for (const CurveInfo& curve : AllCurves()) {
    SCOPED_TRACE(curve.name);
    const Pkey key = Generate(curve.name);
    const std::string expected = Spki(key);
    const bool is_ec = EVP_PKEY_is_a(key.get(), "EC") == 1;
    const auto check = [&] {
      for (const KeyEncoding encoding : {kDer, kPem}) {
        EXPECT_EQ(ViaPublic(encoding, Spki(key, encoding)), expected);
        EXPECT_EQ(ViaPrivate(encoding, Pkcs8(key, encoding)), expected);
        if (!is_ec) continue;
        EXPECT_EQ(ViaPrivate(encoding, Sec1(key, encoding)), expected);
      }
    };
    check();
    if (HasJwk(curve.id)) {
      const PublicKey parsed = DecodePublicKey(TestEngine(), kPem, expected).value();
      EXPECT_EQ(ViaPublic(kJwk, WriteJwk(parsed, JwkUse::kKeyAgreement)), expected);
    }
    if (!is_ec) continue;
    EVP_PKEY_set_utf8_string_param(key.get(), OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT,
                                   "compressed");
    check();
    EVP_PKEY_set_utf8_string_param(key.get(), OSSL_PKEY_PARAM_EC_ENCODING, "explicit");
    check();
    EVP_PKEY_set_int_param(key.get(), OSSL_PKEY_PARAM_EC_INCLUDE_PUBLIC, 0);
    check();
  }
}

TEST(KeyFormats, ReadsPemAsPeopleHaveIt) {
  const Pkey key = Generate("P-256");
  const std::string pem = Sec1(key);
  for (const std::string& text : {
           "\xEF\xBB\xBF" + pem,
           "Bag Attributes\n    friendlyName: x\n\n" + pem + "\nmore text",
           Encode(key, EVP_PKEY_KEY_PARAMETERS, "type-specific", kPem) + pem,
           CertificatePem(key, "a", "a") + pem,
           pem.substr(0, pem.size() - 1),
           absl::StrReplaceAll(pem, {{"\n", "\r\n"}}),
           absl::StrReplaceAll(pem, {{"\n", "\r"}}),
           absl::StrReplaceAll(pem, {{"\n", " \n\n\t "}}),
           absl::StrReplaceAll(pem, {{"\n", " "}}),
           absl::StrReplaceAll(pem, {{"\n", "\\n"}}),
       }) {
    EXPECT_EQ(ViaPrivate(kPem, text), Spki(key)) << text;
  }
}

TEST(KeyFormats, TakesTheFirstCertificateOfAChainButDoesNotGuessAmongStrangers) {
  const Pkey leaf = Generate("P-256");
  const std::string first = CertificatePem(leaf, "leaf", "root");
  const std::string root = CertificatePem(Generate("P-384"), "root", "root");
  EXPECT_EQ(ViaPublic(kPem, first), Spki(leaf));
  EXPECT_EQ(ViaPublic(kPem, first + root), Spki(leaf));
  const std::string trusted = CertificatePem(leaf, "leaf", "root", /*trusted=*/true);
  EXPECT_EQ(ViaPublic(kPem, trusted), Spki(leaf));
  EXPECT_EQ(ViaPublic(kPem, trusted + root), Spki(leaf));
  EXPECT_THAT(ViaPrivate(kPem, trusted), Refused("or a certificate"));
  EXPECT_THAT(ViaPublic(kPem, root + first), Refused("more than one key"));
  EXPECT_THAT(ViaPrivate(kPem, Sec1(leaf) + Sec1(Generate("P-256"))), Refused("more than one"));
}

TEST(KeyFormats, SaysWhatAWrongKindOfKeyIs) {
  const Pkey key = Generate("P-256");
  const Pkey rsa(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", size_t{1024}));
  for (const KeyEncoding encoding : {kDer, kPem}) {
    EXPECT_THAT(ViaPrivate(encoding, Pkcs8(key, encoding, true)), Refused("is encrypted"));
    EXPECT_THAT(ViaPrivate(encoding, Pkcs8(rsa, encoding)), Refused("is an RSA key"));
    EXPECT_THAT(ViaPrivate(encoding, Sec1(rsa, encoding)), Refused("is an RSA key"));
    EXPECT_THAT(ViaPublic(encoding, Spki(rsa, encoding)), Refused("is an RSA key"));
    EXPECT_THAT(ViaPrivate(encoding, Spki(key, encoding)), Refused("is a public key"));
    EXPECT_THAT(ViaPublic(encoding, Pkcs8(key, encoding)), Refused("is a private key"));
    EXPECT_THAT(ViaPublic(encoding, Spki(Generate("brainpoolP256r1"), encoding)),
                Refused("supported curve"));
    EXPECT_THAT(ViaPublic(encoding, ""), Refused("is empty"));
    EXPECT_THAT(ViaPublic(encoding, std::string(16385, 'a')), Refused("16 KiB"));
  }
  EXPECT_THAT(ViaPrivate(kPem, Sec1(key, kPem, true)), Refused("is encrypted"));
  EXPECT_THAT(ViaPrivate(kPem, Sec1(key).substr(0, 99)), Refused("cut short"));
  EXPECT_THAT(ViaPrivate(kDer, Sec1(key)), Refused("is PEM"));
  EXPECT_THAT(ViaPrivate(kJwk, Sec1(key)), Refused("is PEM"));
  EXPECT_THAT(ViaPrivate(kDer, Sec1(key, kDer) + "x"), Refused("not a valid"));
}

TEST(KeyFormats, RefusesHalvesThatDisagree) {
  const std::string der = Sec1(Generate("P-256"), kDer);
  const std::string other = Sec1(Generate("P-256"), kDer);
  const size_t point = der.size() - 65;
  EXPECT_THAT(ViaPrivate(kDer, der.substr(0, point) + other.substr(point)), Refused("not match"));
}

TEST(KeyFormats, RefusesExplicitParametersWithAnotherGenerator) {
  const Pkey key = Generate("P-256");
  const std::string named = Spki(key, kDer);
  EVP_PKEY_set_utf8_string_param(key.get(), OSSL_PKEY_PARAM_EC_ENCODING, "explicit");
  std::string der = Spki(key, kDer);
  const size_t generator = der.find("\x04\x6b\x17\xd1\xf2");
  ASSERT_NE(generator, std::string::npos);
  der.replace(generator, 65, named.substr(named.size() - 65));
  EXPECT_THAT(ViaPublic(kDer, der), Refused("match no named curve"));
}

// One DER value.
std::string Der(uint8_t tag, const std::string& contents) {
  std::string der(1, static_cast<char>(tag));
  if (contents.size() >= 128) der += {'\x82', static_cast<char>(contents.size() >> 8)};
  return der + static_cast<char>(contents.size()) + contents;
}

// A decoder that derived the public half would raise to a power of 40,000 bits.
TEST(KeyFormats, RefusesAHugeKeyOfAnotherAlgorithm) {
  const std::string number = Der(0x02, std::string(5000, '\x55'));
  const std::string dsa = Der(0x06, "\x2a\x86\x48\xce\x38\x04\x01");
  const std::string parameters = Der(0x30, number + Der(0x02, "\x07") + number);
  const std::string key = Der(0x02, {'\0'}) + Der(0x30, dsa + parameters) + Der(0x04, number);
  EXPECT_THAT(ViaPrivate(kDer, Der(0x30, key)), Refused("not an elliptic-curve key"));
}

TEST(KeyFormats, ReadsAScalarOfAnyWidthThatFits) {
  const auto sec1 = [](const std::string& scalar) {
    const std::string p256 = Der(0x06, "\x2a\x86\x48\xce\x3d\x03\x01\x07");
    return ViaPrivate(kDer, Der(0x30, Der(0x02, "\x01") + Der(0x04, scalar) + Der(0xa0, p256)));
  };
  const std::string expected = sec1(std::string(31, '\0') + "\x02");
  ASSERT_THAT(expected, testing::StartsWith("-----BEGIN"));
  EXPECT_EQ(sec1("\x02"), expected);
  EXPECT_EQ(sec1(std::string(32, '\0') + "\x02"), expected);
  EXPECT_THAT(sec1("\x01" + std::string(31, '\0') + "\x02"), Refused("too large"));
  EXPECT_THAT(sec1(""), Refused("scalar"));
}

// RFC 7517, appendix A.2.
const std::string kPublicMembers = R"("kty":"EC","crv":"P-256",
    "x":"MKBCTNIcKUSDii11ySs3526iDZ8AiTo7Tu6KPAqv7D4",
    "y":"4Etl6SRW2YiLUrN5vfvVHuhp7x8PxltmWWlbbM4IFyM")";
const std::string kPublicJwk = "{" + kPublicMembers + "}";
const std::string kPrivateJwk =
    "{" + kPublicMembers + R"(,"d":"870MB6gfuTJ4HtUnUvYMyJpr5eUZNP4Bk43bVdj3eAE"})";

TEST(Jwk, ReadsTheExampleOfTheRfc) {
  const std::string expected = ViaPublic(kJwk, kPublicJwk);
  ASSERT_THAT(expected, testing::StartsWith("-----BEGIN"));
  EXPECT_EQ(ViaPrivate(kJwk, kPrivateJwk), expected);
  EXPECT_EQ(ViaPrivate(kJwk, "\xEF\xBB\xBF" + kPrivateJwk + "\r\n"), expected);
  EXPECT_EQ(ViaPublic(kJwk, absl::StrReplaceAll(kPublicJwk, {{"7D4", "7D4="}})), expected);
}

TEST(Jwk, ReadsWhatOtherToolsWrite) {
  const std::string expected = ViaPublic(kJwk, kPublicJwk);
  EXPECT_EQ(ViaPublic(kJwk, R"({"d":null,"keys":null,"n":null,)" + kPublicMembers + "}"), expected);
  EXPECT_EQ(ViaPublic(kJwk, R"({"keys":[)" + kPublicJwk + "]}"), expected);
  for (const auto& [from, to] : std::vector<std::pair<const char*, const char*>>{
           {"eAE", R"(eAE\u003d)"},
           {"870M", R"(8\u00370M)"},
           {R"("d":)", R"("\u0064" : )"},
           {R"("d":)", R"("note":"\"d\":\\","ext":{"d":"AQ"},"ops":["d","d"],"d":)"},
       }) {
    EXPECT_EQ(ViaPrivate(kJwk, absl::StrReplaceAll(kPrivateJwk, {{from, to}})), expected) << to;
  }

  const std::string k1 = Spki(Generate("secp256k1"));
  const std::string jwk = WriteJwk(*DecodePublicKey(TestEngine(), kPem, k1), JwkUse::kSignature);
  EXPECT_EQ(ViaPublic(kJwk, absl::StrReplaceAll(jwk, {{"secp256k1", "P-256K"}})), k1);
}

TEST(SecretJson, UndoesEveryEscape) {
  const auto secret = [](const std::string& escaped) -> std::optional<std::string> {
    const std::string json = R"({"pem":")" + escaped + R"("})";
    const SecretJson text(json, std::array<std::string_view, 1>{"pem"});
    const std::optional<SecretString> found = text.Secret(SecretJson::StandIn(0));
    return found ? std::optional(found->Reveal()) : std::nullopt;
  };
  EXPECT_EQ(secret(R"(\r\na\\u\"\/\u0062\\)"), "\r\na\\u\"/b\\");
  EXPECT_EQ(secret(R"(a\ud83d\udd11b\ud83d\udd11)"), "a\U0001F511b\U0001F511");
  for (const char* bad : {R"(\ud83d)", R"(\ud83dx\udd11)", R"(\x)", R"(\u00)", R"(\n\u)"}) {
    EXPECT_EQ(secret(bad), std::nullopt) << bad;
  }
}

TEST(Jwk, NamesWhatIsWrong) {
  const auto with = [](const char* from, const char* to) {
    return ViaPrivate(kJwk, absl::StrReplaceAll(kPrivateJwk, {{from, to}}));
  };
  EXPECT_THAT(with("870M", "970M"), Refused("does not match"));
  EXPECT_THAT(with("870M", "87!M"), Refused(R"("d" that is not base64url)"));
  EXPECT_THAT(with("870M", "87\\qM"), Refused(R"("d" that is not base64url)"));
  EXPECT_THAT(with("eAE\"", "eAE\\"), Refused("not a JSON object"));
  EXPECT_THAT(with("870M", "AAAA870M"), Refused("35 bytes; P-256 needs 32"));
  EXPECT_THAT(with(R"("y")", R"("z")"), Refused(R"(no string "y")"));
  EXPECT_THAT(with(R"("P-256")", "7"), Refused(R"(no string "crv")"));
  EXPECT_THAT(with("P-256", ""), Refused("not a supported curve"));
  EXPECT_THAT(with(R"("EC")", R"("RSA")"), Refused("is an RSA key"));
  EXPECT_THAT(with(R"("EC")", R"("OKP")"), Refused("does not go with"));
  EXPECT_THAT(ViaPrivate(kJwk, kPublicJwk), Refused("is a public key"));
  EXPECT_THAT(ViaPublic(kJwk, kPrivateJwk), Refused("is a private key"));
  EXPECT_THAT(ViaPublic(kJwk, R"({"keys":[)" + kPublicJwk + "," + kPublicJwk + "]}"),
              Refused("JWK Set"));
  EXPECT_THAT(ViaPublic(kJwk, absl::StrReplaceAll(kPublicJwk, {{"4Etl", "5Etl"}})),
              Refused("not on the curve"));
  EXPECT_THAT(ViaPublic(kJwk, std::string(8000, '[') + std::string(8000, ']')),
              Refused("not a JSON object"));
}

}  // namespace
}  // namespace ecsm::server
