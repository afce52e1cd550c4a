// Who is at the other end of a connection, as the kernel reports it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

#include "support/address.h"
#include "support/descriptor.h"

namespace ecsm::server {

struct Peer {
  std::string address;        // As gRPC spells it: "ipv4:127.0.0.1:40112".
  std::optional<uid_t> user;  // Unset for another host, and whenever there is any doubt.

  // Whether the user is this process's effective user, or root.
  bool IsOwner() const;
};

// The value of Peer::address for an accepted socket.
std::string PeerAddress(int fd, const SocketAddress& other_end);

// Finds the user behind a Unix socket or a loopback TCP connection. For one thread at a time.
class UserFinder {
 public:
  UserFinder();

  // `fd` is an accepted socket that has been neither closed nor shut down.
  std::optional<uid_t> Find(int fd);

 private:
  std::optional<uid_t> FindOverTcp(int fd);

  Descriptor netlink_;
  uint32_t sequence_ = 0;
  std::optional<uid_t> unmapped_user_;  // How the kernel shows users from outside our namespace.
};

}  // namespace ecsm::server
