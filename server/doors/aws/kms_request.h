// Reads the requests of AWS KMS, and names ecsm's keys in its terms.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ecsm/curve.h"

namespace ecsm::server {

enum class KmsAction : uint8_t {
  kGetPublicKey,
  kDescribeKey,
  kSign,
  kVerify,
  kDeriveSharedSecret,
  kListKeys,
  kListAliases,
};

// From X-Amz-Target. An action that is not offered is UNIMPLEMENTED, with its alternative.
absl::StatusOr<KmsAction> ReadKmsAction(std::string_view target);

struct KmsKey {
  // An id, alias/NAME, alias/NAME@VERSION, or the ARN of any of them. Nothing else can be found.
  static std::optional<KmsKey> Parse(std::string_view text);

  // NAME@VERSION, with + for each /. It needs no index, and never comes to mean another key.
  std::string Id() const;
  std::string Arn() const;
  std::string Alias() const;
  std::string AliasArn() const;

  std::string name;
  uint32_t version = 0;  // 0 is the primary.
};

// Where a list goes on: with the page after `page_token`, leaving out the versions up to `last`.
struct KmsMarker {
  static std::optional<KmsMarker> Parse(std::string_view text);
  std::string ToString() const;

  std::string page_token;
  KmsKey last = {};
};

struct KmsCurve {
  Curve curve;
  std::string_view key_spec;
  std::string_view algorithm;  // The only one that such a key signs with.
};
// Null for a curve that AWS KMS has no name for.
const KmsCurve* FindKmsCurve(Curve curve);

inline constexpr std::string_view kKmsAccount = "000000000000";

// Each action uses the fields that AWS gives it.
struct KmsRequest {
  std::optional<KmsKey> key;
  std::string message;
  bool is_digest = false;
  std::string algorithm;
  std::string signature;
  std::string public_key;
  bool dry_run = false;
  uint32_t limit = 0;
  KmsMarker marker;
};

// A fault in one field names it, by BadField. Other INVALID_ARGUMENT is a body that cannot be read.
absl::StatusOr<KmsRequest> ReadKmsRequest(KmsAction action, std::string_view body);

}  // namespace ecsm::server
