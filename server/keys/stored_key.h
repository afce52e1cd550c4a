// A named key with its versions, and the rules for using and changing it.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "ecsm/engine.h"
#include "key_formats/certificate_chain.h"
#include "keys/key_details.h"
#include "support/locked_memory.h"

namespace ecsm::server {

inline constexpr size_t kMaxEnabledVersions = 16;
inline constexpr size_t kMaxVersions = 128;
inline constexpr size_t kMaxCertificateBytes = 64 << 10;  // Of all a key's versions.

// The numbers are those of the gRPC API, and are stored.
enum class Purpose : uint8_t { kSign = 1, kEcdh };

struct KeyPair {
  KeyPair(PrivateKey own, PublicKey shown)
      : private_key(MakeLocked<PrivateKey>(std::move(own))), public_key(std::move(shown)) {}
  static absl::StatusOr<KeyPair> Generate(const Engine& engine, Curve curve);

  Locked<PrivateKey> private_key;
  PublicKey public_key;
};

// Stands for the revision of the commit that is being made.
inline constexpr int64_t kThisRevision = std::numeric_limits<int64_t>::max();

// A length of time, or a time since 1970, in milliseconds.
using Millis = int64_t;
// Stands for the time of the commit that is being made.
inline constexpr Millis kThisMoment = std::numeric_limits<Millis>::max();

// Its lengths are in seconds. keys/rotation.h says what follows from them.
struct RotationSchedule {
  int64_t period = 0;
  int64_t lead = 0;
  int64_t retention = 0;
  int64_t delete_after = 0;    // 0 is never.
  Millis since = kThisMoment;  // No step was due before.
};

// The version that the schedule is to promote.
struct StagedVersion {
  uint32_t number = 0;  // 0 is none. Otherwise it is enabled.
  Millis served = 0;    // For how long verifiers have been able to fetch it.
  Millis counted_to = 0;
};

struct KeyVersion {
  bool pending() const { return pending_since != 0; }

  uint32_t number;
  bool enabled;
  int64_t created;  // Seconds since 1970.
  KeyPair pair;
  // Until every server has confirmed this revision, some could call its signatures invalid. So it
  // only verifies, and a promotion waits.
  int64_t pending_since = 0;
  bool promote_when_confirmed = false;
  CertificateChain certificates = {};
  Millis retired = 0;               // When another took its place, if that was under the schedule.
  std::string unknown_fields = {};  // From a later ecsm. They are written back as they are.
};

struct Deletion {
  int64_t revision = kThisRevision;
  int64_t time = 0;  // Seconds since 1970.
  int64_t purge_time = 0;
  uint32_t version = 0;  // The one that was deleted on its own, or 0 for a whole key.
};

using Selection = absl::InlinedVector<const KeyVersion*, 1>;

// A change that fails leaves the key as it was. Version 0 means what the API says for each.
struct StoredKey {
  // A name that is unused, or whose key was deleted, has no versions.
  bool exists() const { return !versions.empty(); }
  bool has_pending() const;
  const KeyVersion* Find(uint32_t number) const;
  const KeyVersion& primary_version() const { return *Find(primary); }
  size_t enabled_versions() const;
  size_t certificate_bytes() const;
  // The room that it takes, counted in versions. Each KiB of certificates or details is one more.
  size_t weight() const {
    return versions.size() + (certificate_bytes() + 1023) / 1024 + details.bytes() / 1024;
  }

  // The versions that a request may use, the primary first. For `verifying`, version 0 selects
  // all that are enabled.
  absl::StatusOr<Selection> Select(Purpose wanted, uint32_t number, bool verifying) const;

  absl::Status Create(Purpose new_purpose, KeyPair pair, int64_t now);
  absl::Status AddVersion(KeyPair pair, int64_t now);
  absl::Status Promote(uint32_t number);
  absl::Status Enable(uint32_t number);
  absl::Status Disable(uint32_t number);
  absl::Status SetPublished(bool publish);
  void SetSchedule(std::optional<RotationSchedule> wanted);
  // The caller has seen that the chain is for this version's public key. An empty one removes it.
  absl::Status SetCertificates(uint32_t number, CertificateChain chain);
  // Ends the wait of the versions that are pending since that revision or earlier, if there are
  // any.
  bool Confirm(int64_t confirmed);

  // Gives what it took out, as a key of its own.
  absl::StatusOr<StoredKey> Delete(uint32_t number);
  // Takes the place of a key that does not exist.
  absl::Status Revive(StoredKey earlier);
  // Takes, disabled, the versions that it lacks from another state of the same key.
  absl::StatusOr<size_t> TakeVersionsOf(StoredKey other);

  std::string name;
  Curve curve{};      // NOLINT(bugprone-invalid-enum-default-initialization): zero is "not set"
  Purpose purpose{};  // NOLINT(bugprone-invalid-enum-default-initialization): zero is "not set"
  bool enabled = false;
  bool published = false;
  uint32_t primary = 0;              // Always an enabled version.
  uint32_t last_number = 0;          // The highest that this name has ever had.
  uint32_t first_number = 0;         // Tells this key from the others that have had its name.
  std::vector<KeyVersion> versions;  // By number.
  int64_t created = 0;               // Seconds since 1970. It outlasts the first version.
  KeyDetails details;
  bool deletion_protected = false;
  std::optional<RotationSchedule> schedule;
  StagedVersion staged;
  std::optional<Deletion> deletion;  // Set in what was deleted and can be brought back.
  std::string unknown_fields;

  // Of the row that it was read from or written to.
  int64_t revision = 0;
  std::string seal;
};

using SharedKey = std::shared_ptr<const StoredKey>;

absl::Status NoSuchKey(std::string_view name);
absl::Status NoSuchVersion(const StoredKey& key, uint32_t number);

}  // namespace ecsm::server
