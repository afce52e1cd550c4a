// HOST:PORT or unix:PATH, as the listen flags take it, and the kernel's form of the same.
#pragma once

#include <sys/socket.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace ecsm::server {

// One end of a socket.
struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  // Both give an IPv4 address as such, even where an IPv6 socket holds it mapped.
  static std::optional<SocketAddress> OfOurEnd(int fd);
  static std::optional<SocketAddress> OfOtherEnd(int fd);

  int family() const { return storage.ss_family; }
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }

  // The 4 or 16 bytes of an IP address. Empty for a Unix socket.
  std::string_view ip() const;
  int port() const;
  void set_port(int port);
  bool IsLoopback() const;
};

struct Address {
  std::string host;  // An IPv6 address is held without its brackets.
  int port = 0;
  std::string path = {};  // Of a Unix socket, which has no host and no port.

  // ":PORT" means every IPv4 interface.
  static absl::StatusOr<Address> Parse(std::string_view text);
  std::string ToString() const;

  bool is_unix() const { return !path.empty(); }

  // Each address of the host, once.
  absl::StatusOr<std::vector<SocketAddress>> Resolve() const;

  // Whether it is a Unix socket, or the host resolves to loopback addresses and no others.
  bool IsLoopback() const;
};

}  // namespace ecsm::server
