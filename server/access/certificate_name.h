// The names by which a policy knows a client certificate. A name matches only one of its own type,
// and only hosts ignore letter case.
#pragma once

#include <openssl/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ecsm::server {

struct CertificateName {
  enum class Type : uint8_t { kDns, kUri, kEmail, kIp, kCommonName };

  // Puts any host within `text` in lower case.
  static CertificateName Of(Type type, std::string_view text);
  // For a text with no stated type, as in a policy or a common name. Its form decides: an IP
  // address; a URI if it starts with a scheme; e-mail if it has an @; a host if it is dotted
  // labels. Anything else is only ever a common name.
  static CertificateName ByForm(std::string_view text);

  friend bool operator==(const CertificateName&, const CertificateName&) = default;
  template <typename State>
  friend State AbslHashValue(State state, const CertificateName& name) {
    return State::combine(std::move(state), name.type, name.text);
  }

  Type type = Type::kCommonName;
  std::string text;
};

// What an entry of a policy stands for. A single label, such as `billing`, may be a host as well as
// a common name.
std::vector<CertificateName> NamesMeantBy(std::string_view entry);

// The DNS, URI, e-mail and IP names in order or, if there are none, the first common name.
std::vector<CertificateName> NamesOf(const X509& certificate);

}  // namespace ecsm::server
