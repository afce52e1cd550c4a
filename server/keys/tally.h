// A checksum of the list of seals, kept sealed in the store's header. Without the master key,
// nobody can remove a row or put one back, and also make that list agree.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "keys/sealer.h"

namespace ecsm::server {

// The exclusive or of a hash of each entry, under a secret salt.
class Tally {
 public:
  // That of the header. DATA_LOSS if it is damaged.
  static absl::StatusOr<Tally> Open(const Sealer& sealer, const StoreHeader& header);
  // That of the list as it is, with a new salt.
  static absl::StatusOr<Tally> Count(StoreReader& reader);

  // Adds an entry, or takes it out again.
  void Toggle(std::string_view name, std::string_view seal);
  // DATA_LOSS unless the list is what was tallied.
  absl::Status Check(StoreReader& reader) &&;

  absl::Status SealInto(const Sealer& sealer, StoreHeader& header) const;

 private:
  explicit Tally(SecretString state) : state_(std::move(state)) {}

  absl::Status ToggleAll(StoreReader& reader);

  SecretString state_;  // The salt, then the sum.
};

}  // namespace ecsm::server
