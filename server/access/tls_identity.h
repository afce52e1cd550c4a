// The server's certificate and key, and the authorities that vouch for clients.
#pragma once

#include <openssl/x509.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "support/openssl.h"
#include "support/text.h"

namespace ecsm::server {

// What a listener asks of its clients.
enum class ClientCertificates : uint8_t { kNone, kOptional, kRequired };

// Clean PEM that OpenSSL has accepted as a whole, so that no listener can choke on it.
struct TlsIdentity {
  // `client_authorities` is unset without mutual TLS. An error names the flag of the file at fault.
  static absl::StatusOr<TlsIdentity> Parse(std::string_view certificates, std::string_view key,
                                           std::optional<std::string_view> client_authorities);

  std::string chain_pem;
  SecretString key_pem;
  std::string client_authorities_pem;
};

using Certificate = Owned<X509, X509_free>;

// At least one. An error starts with `source`.
absl::StatusOr<std::vector<Certificate>> ReadCertificates(const char* source, std::string_view pem);

// Makes a connection present this identity.
bool Present(const TlsIdentity& identity, SSL* connection);

}  // namespace ecsm::server
