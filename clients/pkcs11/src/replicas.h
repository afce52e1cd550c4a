// Gets a request answered by some replica before a deadline.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "connection.h"

namespace ecsm::pkcs11 {

// For any number of threads. Each call has a connection to itself, which is then kept for the next.
class Replicas {
 public:
  // Reads the TLS files, and connects to nothing.
  explicit Replicas(const Config& config);

  // The request may reach servers more than once. Without an answer this fails with
  // CKR_DEVICE_ERROR.
  Response Post(const Request& request, Deadline deadline);

  // For a forked child, which must not speak on its parent's connections. Under state_mutex.
  void AbandonConnections();

 private:
  using Connections = std::vector<std::unique_ptr<Connection>>;

  Response PostTo(size_t replica, const Request& request, Deadline deadline);
  Response PostOver(std::unique_ptr<Connection> connection, size_t replica, const Request& request,
                    Deadline deadline);
  std::unique_ptr<Connection> TakeIdle(size_t replica);
  void CloseIdle(size_t replica);

  const Config& config_;
  std::optional<TlsContext> tls_;
  std::atomic<size_t> preferred_ = 0;  // The first to ask, until it fails.
  std::vector<Connections> idle_;      // By replica. Guarded by state_mutex.
};

}  // namespace ecsm::pkcs11
