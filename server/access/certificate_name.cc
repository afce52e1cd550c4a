#include "access/certificate_name.h"

#include <arpa/inet.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <optional>

#include "absl/strings/ascii.h"
#include "ecsm/bytes.h"
#include "support/openssl.h"

namespace ecsm::server {
namespace {

using Type = CertificateName::Type;
constexpr size_t kNone = std::string_view::npos;

bool IsMadeOf(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(
      text, [marks](char c) { return absl::ascii_isalnum(c) || marks.find(c) != kNone; });
}

bool CouldBeHost(std::string_view text) { return IsMadeOf(text, ".-_*"); }

// RFC 3986, section 3.1.
bool StartsWithScheme(std::string_view text) {
  const size_t colon = text.find(':');
  return colon != kNone && absl::ascii_isalpha(text[0]) && IsMadeOf(text.substr(0, colon), "+-.");
}

// Where the host starts and ends in a name. A port may be included.
std::pair<size_t, size_t> HostIn(Type type, std::string_view text) {
  if (type == Type::kDns) return {0, text.size()};
  if (type == Type::kEmail && text.find('@') != kNone) return {text.rfind('@'), text.size()};
  if (type == Type::kUri && StartsWithScheme(text)) {
    // RFC 3986, section 3.2: scheme://user@host:port/path
    const size_t colon = text.find(':');
    if (!text.substr(colon).starts_with("://")) return {};
    const size_t end = std::min(text.find_first_of("/?#", colon + 3), text.size());
    const size_t at = text.substr(0, end).rfind('@');
    return {at != kNone ? at : colon, end};
  }
  return {};
}

// The one spelling of an address of 4 or 16 bytes. Any other size gives a name that no entry has.
CertificateName IpName(const void* address, size_t size) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (size == 4 || size == 16) {
    inet_ntop(size == 4 ? AF_INET : AF_INET6, address, text.data(), text.size());
  }
  return {Type::kIp, text.data()};
}

std::optional<CertificateName> ReadIp(std::string_view text) {
  if (text.find('\0') != kNone) return std::nullopt;  // inet_pton would stop there.
  const std::string terminated(text);
  in6_addr address{};
  if (inet_pton(AF_INET, terminated.c_str(), &address) == 1) return IpName(&address, 4);
  if (inet_pton(AF_INET6, terminated.c_str(), &address) == 1) return IpName(&address, 16);
  return std::nullopt;
}

std::string_view TextOf(const ASN1_STRING* text) {
  return AsText({ASN1_STRING_get0_data(text), static_cast<size_t>(ASN1_STRING_length(text))});
}

std::optional<CertificateName> CommonNameOf(const X509& certificate) {
  const X509_NAME* subject = X509_get_subject_name(&certificate);
  const int index = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (index < 0) return std::nullopt;
  unsigned char* utf8 = nullptr;
  const int size =
      ASN1_STRING_to_UTF8(&utf8, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
  std::optional<CertificateName> name;
  if (size > 0) name = CertificateName::ByForm(AsText({utf8, static_cast<size_t>(size)}));
  OPENSSL_free(utf8);
  return name;
}

}  // namespace

CertificateName CertificateName::Of(Type type, std::string_view text) {
  CertificateName name = {type, std::string(text)};
  const auto [start, end] = HostIn(type, text);
  for (size_t i = start; i < end; ++i) name.text[i] = absl::ascii_tolower(text[i]);
  return name;
}

CertificateName CertificateName::ByForm(std::string_view text) {
  if (std::optional<CertificateName> ip = ReadIp(text)) return *std::move(ip);
  if (StartsWithScheme(text)) return Of(Type::kUri, text);
  if (text.find('@') != kNone) return Of(Type::kEmail, text);
  return Of(CouldBeHost(text) && text.find('.') != kNone ? Type::kDns : Type::kCommonName, text);
}

std::vector<CertificateName> NamesMeantBy(std::string_view entry) {
  std::vector<CertificateName> names = {CertificateName::ByForm(entry)};
  if (names[0].type == Type::kCommonName && CouldBeHost(entry)) {
    names.push_back(CertificateName::Of(Type::kDns, entry));
  }
  return names;
}

std::vector<CertificateName> NamesOf(const X509& certificate) {
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> alternatives(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr)));
  std::vector<CertificateName> names;
  for (int i = 0; i < sk_GENERAL_NAME_num(alternatives.get()); ++i) {
    int tag = 0;
    const auto* value = static_cast<const ASN1_STRING*>(
        GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(alternatives.get(), i), &tag));
    if (tag == GEN_DNS) names.push_back(CertificateName::Of(Type::kDns, TextOf(value)));
    if (tag == GEN_URI) names.push_back(CertificateName::Of(Type::kUri, TextOf(value)));
    if (tag == GEN_EMAIL) names.push_back(CertificateName::Of(Type::kEmail, TextOf(value)));
    if (tag == GEN_IPADD) names.push_back(IpName(TextOf(value).data(), TextOf(value).size()));
  }
  if (names.empty()) {
    if (auto common_name = CommonNameOf(certificate)) names.push_back(*std::move(common_name));
  }
  return names;
}

}  // namespace ecsm::server
