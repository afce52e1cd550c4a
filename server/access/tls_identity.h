// The server's certificate and key, and the authorities that vouch for clients.
#pragma once

#include <openssl/types.h>

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "support/text.h"

namespace ecsm::server {

// Clean PEM that OpenSSL has accepted as a whole, so that no listener can choke on it.
struct TlsIdentity {
  // `client_authorities` is unset without mutual TLS. An error names the flag of the file at fault.
  static absl::StatusOr<TlsIdentity> Parse(std::string_view certificates, std::string_view key,
                                           std::optional<std::string_view> client_authorities);

  std::string chain_pem;
  SecretString key_pem;
  std::string client_authorities_pem;
};

// Makes a connection present this identity.
bool Present(const TlsIdentity& identity, SSL* connection);

}  // namespace ecsm::server
