#include "key_service/jwks.h"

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

HttpResponse Jwks(Keyring& keyring, const std::string& name) {
  if (!IsKeyName(name)) return NotPublished();
  const absl::StatusOr<SharedKey> key = keyring.GetPublished(name);
  if (absl::IsUnavailable(key.status())) {
    return {.status = 503, .body = "the key store is unreachable\n"};
  }
  return key.ok() ? KeySet(**key) : NotPublished();
}

}  // namespace

void AddJwksRoute(HttpServer& http, Keyring& keyring) {
  http.Get(R"(/v1/keys/(.{1,128})/jwks\.json)",
           [&keyring](const std::vector<std::string>& groups) { return Jwks(keyring, groups[0]); });
}

}  // namespace ecsm::server
