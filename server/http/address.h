// HOST:PORT, as the listen flags take it.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ecsm::server {

struct Address {
  std::string host;  // An IPv6 address is held without its brackets.
  int port = 0;

  // ":PORT" means every IPv4 interface.
  static absl::StatusOr<Address> Parse(std::string_view text);
  std::string ToString() const;

  // Whether the host resolves to loopback addresses and no others.
  bool IsLoopback() const;

  // Says why a listener could not bind here, which neither gRPC nor the HTTP library tells us.
  absl::Status CheckBindable() const;
};

}  // namespace ecsm::server
