// Keeps one scalar from making plain RFC 6979 signatures on two curves, which would give it away.
//
// The nonce depends on the bytes of the scalar and of the digest, both as wide as the order, so
// only curves whose orders are equally wide can share one. Generated scalars never leave, so only
// imported ones can meet. The store keeps a digest of each that may have signed plainly, for good,
// and a scalar that may have done so on another curve gets the curve's name in its nonces.
#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <vector>

#include "absl/status/status.h"
#include "keys/key_transaction.h"

namespace ecsm::server {

using ScalarDigest = std::array<uint8_t, 16>;
// Stands in the store's list for the curve of a twin that the store may have had, but cannot name.
inline constexpr int kSomeOtherCurve = 0;

// What a store's list says of one scalar.
struct ListedScalar {
  ScalarDigest digest = {};
  std::vector<int> curves;  // On which it may have signed plainly. None, if it was generated.
};

bool AreTwins(Curve a, Curve b);
// Whether it signs on a curve that has a twin.
bool CouldShareNonces(const StoredKey& key);
ScalarDigest DigestOf(const KeyVersion& version);

// For a key that was just imported, and has not signed here.
absl::Status GuardImported(KeyTransaction& transaction, StoredKey& key);
// For a key from a backup. It may have signed already, and so may twins that stay in the backup.
absl::Status GuardRestored(KeyTransaction& transaction, StoredKey& key,
                           const ListedScalar& in_backup);

// Puts the curve into the nonces of every stored version with one of these scalars. It opens every
// row.
absl::Status SeparateTwins(KeyTransaction& transaction, const std::set<ScalarDigest>& digests);

}  // namespace ecsm::server
