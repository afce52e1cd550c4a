// The command line of ecsmd, checked.
#pragma once

#include <chrono>
#include <cstddef>
#include <optional>

#include "absl/status/statusor.h"
#include "access/admission.h"
#include "ecsm/backend.h"
#include "support/address.h"

namespace ecsm::server {

struct Flags {
  Address listen;
  Address metrics_listen;
  std::optional<Address> health_listen;
  int workers = 0;          // Zero is the usable CPUs.
  int network_threads = 0;  // Zero is half the workers.
  Backend backend = Backend::kPortable;
  bool allow_legacy = false;
  Amount max_queue;
  size_t max_streams = 0;
  size_t max_table_bytes = 0;
  std::chrono::milliseconds max_connection_age{0};
  std::chrono::milliseconds shutdown_delay{0};
  std::chrono::milliseconds shutdown_grace{0};
  bool health_check = false;
};

// Also sets the log level. Exits on --help, --version and an unknown flag.
absl::StatusOr<Flags> ParseFlags(int argc, char** argv);

}  // namespace ecsm::server
