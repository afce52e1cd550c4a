#include "doors/jwks/jwks.h"

#include "key_formats/jwk.h"
#include "key_formats/key_name.h"

namespace ecsm::server {
namespace {

HttpResponse NotPublished() { return {.status = 404, .body = "no published key has this name\n"}; }

// A disabled key has an empty set. An error would make many verifiers keep their old copy.
HttpResponse KeySet(const StoredKey& key) {
  std::vector<const PublicKey*> keys;
  for (const KeyVersion& version : key.versions) {
    if (key.enabled && version.enabled) keys.push_back(&version.pair.public_key);
  }
  return {200, "application/json", WriteJwks(keys), "public, max-age=60"};
}

std::optional<HttpResponse> FromCache(Keyring& keyring, std::string_view name) {
  if (!IsKeyName(name)) return NotPublished();
  // An unpublished key goes the way of a missing one, even when it is cached.
  const SharedKey cached = keyring.FindCached(name, 0);
  return cached && cached->published ? std::optional(KeySet(*cached)) : std::nullopt;
}

HttpResponse FromStore(Keyring& keyring, std::string_view name) {
  const absl::StatusOr<SharedKey> key = keyring.GetPublished(name);
  if (key.ok()) return KeySet(**key);
  if (absl::IsNotFound(key.status())) return NotPublished();
  return {.status = 503, .body = "the key store is unreachable\n"};
}

}  // namespace

Page JwksPage(Keyring& keyring) {
  return {.path = "/v1/keys/*/jwks.json",
          .at_once = [&keyring](std::string_view name) { return FromCache(keyring, name); },
          .slowly = [&keyring](std::string_view name) { return FromStore(keyring, name); },
          .threads = 2};
}

}  // namespace ecsm::server
