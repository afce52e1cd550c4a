// As DER, as PEM and as a JWK, any input is refused as bad input, or is a key that survives being
// written and read again.
#include <cstdlib>

#include "key_formats/asn1_keys.h"
#include "key_formats/jwk.h"
#include "key_formats/key_formats.h"

namespace ecsm::server {
namespace {

void Require(bool holds) {
  if (!holds) std::abort();
}

void RequireRoundTrips(const Engine& engine, const PublicKey& key) {
  Require(DecodePublicKey(engine, KeyEncoding::kPem, WritePem(key)).value() == key);
  if (!HasJwk(key.curve())) return;
  const std::string jwk = WriteJwk(key, JwkUse::kKeyAgreement);
  Require(DecodePublicKey(engine, KeyEncoding::kJwk, jwk).value() == key);
}

void Check(KeyEncoding encoding, std::string_view input) {
  static const Engine engine;
  const absl::StatusOr<PrivateKey> private_key = DecodePrivateKey(engine, encoding, input);
  const absl::StatusOr<PublicKey> public_key = DecodePublicKey(engine, encoding, input);
  Require(private_key.ok() || absl::IsInvalidArgument(private_key.status()));
  Require(public_key.ok() || absl::IsInvalidArgument(public_key.status()));
  // Only PEM has room for both halves apart.
  Require(encoding == KeyEncoding::kPem || !private_key.ok() || !public_key.ok());
  if (private_key.ok()) RequireRoundTrips(engine, *engine.DerivePublicKey(*private_key));
  if (public_key.ok()) RequireRoundTrips(engine, *public_key);
}

}  // namespace
}  // namespace ecsm::server

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using enum ecsm::server::KeyEncoding;
  for (const auto encoding : {kDer, kPem, kJwk}) {
    ecsm::server::Check(encoding, ecsm::AsText({data, size}));
  }
  return 0;
}
