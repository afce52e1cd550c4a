// Listens on an address and hands its connections on. However many there are, a newcomer gets in.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "support/address.h"
#include "support/connection_table.h"
#include "support/descriptor.h"
#include "support/lock.h"
#include "support/peer.h"

namespace ecsm::server {

class Acceptor {
 public:
  struct Options {
    Address address;
    // At the limit, a newcomer displaces a quiet connection of the source that holds most. A source
    // is a user where that is known, or else an IPv4 address or an IPv6 /64.
    size_t max_connections = 1024;
    bool identify_users = false;       // Otherwise Peer::user is always unset.
    bool any_ipv4_takes_ipv6 = false;  // Whether 0.0.0.0 also listens on [::], as in gRPC.
  };

  // The receiver owns `fd`, which is non-blocking, and closes it when it sees the connection end.
  using Receiver = std::function<void(int fd, const Peer& peer)>;

  // Listens on every address of the host. Connections wait in the kernel until Start.
  // A Unix socket's file is open to all users, and replaces one that a dead server left.
  static absl::StatusOr<std::unique_ptr<Acceptor>> Bind(Options options);
  ~Acceptor() { Stop(); }

  // Calls `receiver` on a thread of its own.
  void Start(Receiver receiver);
  // Stops listening and removes a Unix socket's file. The receiver is not called afterwards.
  void Stop();

  // With its real port.
  const Address& address() const { return options_.address; }
  // Makes a system call for each connection.
  size_t open_connections() const;
  // How many connections were shut down to make room.
  uint64_t turned_away() const { return turned_away_; }

 private:
  explicit Acceptor(Options options);

  absl::Status ListenOnPath();
  absl::Status ListenOnPort();
  void Run(const Receiver& receiver);
  void Accept(int listener, const Receiver& receiver);
  void WaitForDescriptors();
  void MakeRoom(const std::string& newcomer) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  Options options_;
  std::vector<Descriptor> listeners_;
  std::optional<ino_t> socket_file_;  // So as not to remove the file of a later server.
  std::optional<UserFinder> users_;
  Descriptor stop_;   // An eventfd.
  Descriptor spare_;  // Given up while making room, which takes a descriptor.
  std::thread thread_;

  mutable absl::Mutex mu_;
  mutable ConnectionTable table_ ABSL_GUARDED_BY(mu_);
  std::atomic<uint64_t> turned_away_ = 0;
};

// Raises the limit on open descriptors as far as it may go, and returns it.
size_t RaiseDescriptorLimit();

}  // namespace ecsm::server
