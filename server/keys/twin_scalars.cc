#include "keys/twin_scalars.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "keys/sha256.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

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
  const int own = static_cast<int>(key.curve);
  StoreWriter& writer = transaction.writer();
  ECSM_ASSIGN_OR_RETURN(const std::vector<int> curves, writer.CurvesOfScalar(AsText(digest)));
  if (curves.empty() ? writer.header().scalars_known : curves == std::vector{own}) {
    return writer.AddScalar(AsText(digest), own);
  }
  version.pair.private_key->PutCurveInNonce();
  return absl::OkStatus();
}

absl::Status GuardRestored(KeyTransaction& transaction, StoredKey& key,
                           const ListedScalar& in_backup) {
  if (in_backup.curves.empty()) return absl::OkStatus();
  StoreWriter& writer = transaction.writer();
  const std::string_view digest = AsText(in_backup.digest);
  ECSM_ASSIGN_OR_RETURN(const std::vector<int> here, writer.CurvesOfScalar(digest));
  std::set<int> curves(here.begin(), here.end());
  curves.insert(in_backup.curves.begin(), in_backup.curves.end());
  if (here.empty() && !writer.header().scalars_known) curves.insert(kSomeOtherCurve);
  for (const int curve : curves) ECSM_RETURN_IF_ERROR(writer.AddScalar(digest, curve));
  if (curves.size() == 1) return absl::OkStatus();
  Separate(key, {in_backup.digest});
  // Other rows sign plainly with it only if the list had it on one curve alone.
  return here.size() == 1 ? SeparateTwins(transaction, {in_backup.digest}) : absl::OkStatus();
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
