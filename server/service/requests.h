// The four operations as every door hands them over: plain values, and views of the door's memory.
//
// Curves, hashes, formats, modes and strategies are the numbers of the gRPC API, which are also
// those of the core's enums. Zero is "not set", and the service refuses any that it does not know.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

#include "absl/status/status.h"
#include "ecsm/operations.h"
#include "scheduler/job.h"

namespace ecsm::server {

// A key, of either half, that travels in the request.
struct SentKey {
  enum class Form : uint8_t { kMissing, kBare, kDer, kPem, kJwk };  // kBare: a scalar or a point.

  int curve = 0;  // Needed with kBare. With the other forms it is checked if set.
  Form form = Form::kMissing;
  std::string_view bytes = {};
};

struct KeyRef {
  std::string_view name;
  uint32_t version = 0;  // 0 is the primary, or for a verification every enabled version.
};

using KeySource = std::variant<std::monostate, KeyRef, SentKey>;

struct AskedSchedule {
  int mode = 0;
  int strategy = 0;
  uint32_t threads = 0;
};

// What is signed, and how the signature is written.
struct SignatureInput {
  enum class Form : uint8_t { kMissing, kMessage, kDigest };

  Form form = Form::kMissing;
  std::string_view bytes = {};
  int hash = 0;
  int format = 0;
};

struct GenerateRequest {
  int curve = 0;
  AskedSchedule schedule = {};
};

struct EcdhRequest {
  KeySource key;
  SentKey peer;
  bool cofactor = false;
  AskedSchedule schedule = {};
};

struct SignRequest {
  KeySource key;
  SignatureInput input;
  bool deterministic = false;
  std::optional<bool> low_s = {};  // Unset: true on secp256k1 only.
  bool want_recovery_id = false;
  AskedSchedule schedule = {};
};

struct VerifyRequest {
  KeySource key;
  SignatureInput input;
  std::string_view signature;
  bool require_low_s = false;
  AskedSchedule schedule = {};
  bool primary_only =
      false;  // A stored key's version 0 then means the primary, as it does to sign.
};

// The error stands for an item that its door could not read. It is counted, and is the answer.
using Request =
    std::variant<absl::Status, GenerateRequest, EcdhRequest, SignRequest, VerifyRequest>;

inline std::optional<Operation> OperationOf(const Request& request) {
  if (request.index() == 0) return std::nullopt;
  return kAllOperations[request.index() - 1];
}

// How an operation ran. The last three show other callers' load, so they are 0 for a caller
// without the permission `see_execution`.
struct Report {
  Mode mode = Mode::kLatency;
  Strategy strategy = Strategy::kSequential;
  int threads = 1;
  int batch_size = 0;
  Nanos queued{0};
  Nanos computed{0};
};

struct Answer {
  const AnyOp& op;  // Its outputs are the result.
  Curve curve;
  uint32_t key_version;  // Of the stored key that was used, or that the signature holds under.
  Report report;
};

// An answer is valid only during the call that gives it.
using Outcome = std::variant<absl::Status, Answer>;

}  // namespace ecsm::server
