#include "keys/twin_scalars.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "keys/sha256.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

struct PlainUses {
  bool on_this_curve;
  bool on_another;
};

absl::StatusOr<PlainUses> UsesOf(KeyTransaction& transaction, const ScalarDigest& digest,
                                 Curve curve) {
  ECSM_ASSIGN_OR_RETURN(const std::vector<int> curves,
                        transaction.writer().CurvesOfScalar(AsText(digest)));
  const size_t own = std::ranges::count(curves, static_cast<int>(curve));
  return PlainUses{own > 0, curves.size() > own};
}

// Whether it changed any version.
bool Separate(StoredKey& key, const std::set<ScalarDigest>& digests) {
  bool changed = false;
  if (!CouldShareNonces(key)) return false;
  for (KeyVersion& version : key.versions) {
    PrivateKey& own = *version.pair.private_key;
    // Public: a digest says no more of a scalar than its public key does.
    if (own.curve_in_nonce() || !digests.contains(DigestOf(version))) continue;
    own.PutCurveInNonce();
    changed = true;
  }
  return changed;
}

}  // namespace

bool AreTwins(Curve a, Curve b) {
  const auto is_ecdsa = [](Curve curve) { return Info(curve).form == CurveForm::kWeierstrass; };
  return a != b && is_ecdsa(a) && is_ecdsa(b) && Info(a).order_bytes == Info(b).order_bytes;
}

bool CouldShareNonces(const StoredKey& key) {
  return key.purpose == Purpose::kSign &&
         std::ranges::any_of(AllCurves(),
                             [&](const CurveInfo& other) { return AreTwins(key.curve, other.id); });
}

ScalarDigest DigestOf(const KeyVersion& version) {
  SecretString labelled;
  absl::StrAppend(&labelled.Reveal(), "ecsm scalar",
                  Absl(AsText(version.pair.private_key->Reveal())));
  ScalarDigest digest;
  std::copy_n(Sha256Of(labelled.Reveal()).begin(), digest.size(), digest.begin());
  return digest;
}

absl::Status GuardImported(KeyTransaction& transaction, StoredKey& key) {
  if (!CouldShareNonces(key)) return absl::OkStatus();
  const KeyVersion& version = key.versions.front();
  const ScalarDigest digest = DigestOf(version);
  ECSM_ASSIGN_OR_RETURN(const PlainUses uses, UsesOf(transaction, digest, key.curve));
  if (!uses.on_another && (uses.on_this_curve || transaction.writer().header().scalars_known)) {
    return transaction.writer().AddScalar(AsText(digest), static_cast<int>(key.curve));
  }
  version.pair.private_key->PutCurveInNonce();
  return absl::OkStatus();
}

absl::Status GuardRestored(KeyTransaction& transaction, StoredKey& key) {
  if (!CouldShareNonces(key)) return absl::OkStatus();
  std::set<ScalarDigest> shared;
  for (const KeyVersion& version : key.versions) {
    const ScalarDigest digest = DigestOf(version);
    ECSM_ASSIGN_OR_RETURN(const PlainUses uses, UsesOf(transaction, digest, key.curve));
    if (version.pair.private_key->curve_in_nonce()) continue;
    if (uses.on_another) shared.insert(digest);
    ECSM_RETURN_IF_ERROR(
        transaction.writer().AddScalar(AsText(digest), static_cast<int>(key.curve)));
  }
  Separate(key, shared);
  return SeparateTwins(transaction, shared);
}

absl::Status SeparateTwins(KeyTransaction& transaction, const std::set<ScalarDigest>& digests) {
  if (digests.empty()) return absl::OkStatus();
  ECSM_RETURN_IF_ERROR(transaction.writer().connection().AllowLongWork());
  std::vector<StoredKey> changed;
  ECSM_RETURN_IF_ERROR(transaction.writer().ForEachRow([&](const KeyRow& row) {
    absl::StatusOr<StoredKey> key = transaction.sealer().Open(row);
    if (key.ok() && Separate(*key, digests)) changed.push_back(*std::move(key));
    return absl::OkStatus();
  }));
  for (StoredKey& key : changed) ECSM_RETURN_IF_ERROR(transaction.Put(key));
  return absl::OkStatus();
}

}  // namespace ecsm::server
