// A named key with its versions, and the rules for using and changing it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "ecsm/keys.h"

namespace ecsm::server {

inline constexpr size_t kMaxEnabledVersions = 16;
inline constexpr size_t kMaxVersions = 128;

// The numbers are those of the gRPC API, and are stored.
enum class Purpose : uint8_t { kSign = 1, kEcdh };

struct KeyPair {
  PrivateKey private_key;
  PublicKey public_key;
};

struct KeyVersion {
  uint32_t number;
  bool enabled;
  int64_t created;  // Seconds since 1970.
  KeyPair pair;
};

using Selection = absl::InlinedVector<const KeyVersion*, 1>;

// A change that fails leaves the key as it was. Version 0 means what the API says for each.
struct StoredKey {
  // A name that is unused, or whose key was deleted, has no versions.
  bool exists() const { return !versions.empty(); }
  const KeyVersion* Find(uint32_t number) const;
  const KeyVersion& primary_version() const { return *Find(primary); }

  // The versions that a request may use, the primary first. With `any_version`, version 0 selects
  // all that are enabled.
  absl::StatusOr<Selection> Select(Purpose wanted, uint32_t number, bool any_version) const;

  absl::Status Create(Purpose new_purpose, KeyPair pair, int64_t now);
  absl::Status AddVersion(KeyPair pair, int64_t now);
  absl::Status Promote(uint32_t number);
  absl::Status Enable(uint32_t number);
  absl::Status Disable(uint32_t number);
  absl::Status Delete(uint32_t number);
  absl::Status SetPublished(bool publish);

  std::string name;
  Curve curve{};      // NOLINT(bugprone-invalid-enum-default-initialization): zero is "not set"
  Purpose purpose{};  // NOLINT(bugprone-invalid-enum-default-initialization): zero is "not set"
  bool enabled = false;
  bool published = false;
  uint32_t primary = 0;      // Always an enabled version.
  uint32_t last_number = 0;  // The highest that this name has ever had.
  std::vector<KeyVersion> versions;
};

absl::Status NoSuchKey(std::string_view name);

}  // namespace ecsm::server
