// Any text is read as a token, a key set and a discovery document. Its three lines are also a
// token's header and payload and the issuer's keys, and a made-up signature never verifies.
#include <cstdlib>

#include "absl/strings/str_split.h"
#include "access/access_policy.h"
#include "access/key_set.h"
#include "ecsm/bytes.h"
#include "support/codecs.h"

namespace ecsm::server {
namespace {

void TryToken(std::string_view token, std::string_view jwks) {
  static const Engine engine;
  static const absl::StatusOr<AccessPolicy> policy = AccessPolicy::Parse(R"(
    issuers: {i: {url: i, audience: ecsm, jwks_file: unused}}
    identities:
      a: {workloads: {issuer: i, subject: s}}
      b: {workloads: {issuer: i, claims: {k: {n: [1, "x*"]}}}})");
  const absl::StatusOr<KeySet> keys = KeySet::Parse(engine, jwks);
  if (!keys.ok() && !absl::IsInvalidArgument(keys.status())) std::abort();
  const absl::StatusOr<Jwt> jwt = Jwt::Parse(token);
  if (!jwt.ok() && !absl::IsUnauthenticated(jwt.status())) std::abort();
  if (!jwt.ok()) return;
  jwt->claims.CheckTime(absl::FromUnixSeconds(1000)).IgnoreError();
  policy.value().issuers().front().Identify(jwt->claims).IgnoreError();
  if (keys.ok() && keys->SignerVartime(engine, *jwt).ok()) std::abort();
}

void TryText(std::string_view text) {
  TryToken(text, text);
  const absl::StatusOr<std::string> url = KeySetUrlIn(text, "i");
  if (url.ok() && !url->starts_with("https://")) std::abort();

  const std::vector<std::string> lines = absl::StrSplit(Absl(text), absl::MaxSplits('\n', 2));
  if (lines.size() < 3) return;
  const auto encoded = [](std::string_view part) { return ToBase64(part, Base64::kUrl).Reveal(); };
  for (const size_t signature_bytes : {64, 258}) {
    TryToken(absl::StrCat(encoded(lines[0]), ".", encoded(lines[1]), ".",
                          encoded(std::string(signature_bytes, '\x07'))),
             lines[2]);
  }
}

}  // namespace
}  // namespace ecsm::server

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ecsm::server::TryText(ecsm::AsText({data, size}));
  return 0;
}
