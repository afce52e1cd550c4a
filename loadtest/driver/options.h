// The command line of ecsm-load, checked.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "ecsm/curve.h"
#include "ecsm/operations.h"
#include "ecsm/v1/schedule.pb.h"

namespace ecsm::load {

enum class Rpc : uint8_t { kUnary, kBatch, kStream, kNone };

struct Options {
  std::string target;
  std::string root_certificates;  // Empty for no TLS.
  std::string authorization;
  int connections = 1;

  Rpc rpc = Rpc::kUnary;
  Curve curve = Curve::kP256;
  Operation operation = Operation::kSign;
  std::string stored_key;  // Empty to send keys with the requests.
  v1::Schedule schedule;
  int operations_per_request = 1;

  double rate = 0;  // Zero is a closed loop.
  int concurrency = 1;
  std::chrono::milliseconds warmup{0};
  std::chrono::milliseconds duration{0};
  std::chrono::milliseconds timeout{0};
};

absl::StatusOr<Options> ParseOptions(int argc, char** argv);

}  // namespace ecsm::load
