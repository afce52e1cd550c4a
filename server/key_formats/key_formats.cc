#include "key_formats/key_formats.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "key_formats/asn1_keys.h"
#include "key_formats/jwk.h"
#include "key_formats/key_material.h"
#include "support/secret_text.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

absl::StatusOr<KeyMaterial> Read(KeyHalf half, KeyEncoding encoding, std::string_view encoded) {
  if (encoded.size() > kMaxEncodedKeyBytes) {
    return absl::InvalidArgumentError("is over the limit of 16 KiB");
  }
  // Not Trimmed, which also looks at the end: in DER that may be a byte of the key.
  if (std::ranges::all_of(encoded, ct::IsSpace)) return absl::InvalidArgumentError("is empty");
  switch (encoding) {
    case KeyEncoding::kDer:
      return ReadDerKey(half, encoded);
    case KeyEncoding::kPem:
      return ReadPemKey(half, encoded);
    case KeyEncoding::kJwk:
      break;
  }
  return ReadJwk(half, encoded);
}

absl::Status Refusal(const Status& error) {
  if (error.code == Status::Code::kInternal) return absl::InternalError(Absl(error.cause));
  return absl::InvalidArgumentError(
      absl::StrCat("holds a ", Absl(error.field), " that ", Absl(error.cause)));
}

}  // namespace

absl::StatusOr<PrivateKey> DecodePrivateKey(const Engine& engine, KeyEncoding encoding,
                                            std::string_view encoded) {
  ECSM_ASSIGN_OR_RETURN(const KeyMaterial found, Read(KeyHalf::kPrivate, encoding, encoded));
  Result<PrivateKey> key = PrivateKey::Parse(found.curve, AsBytes(found.scalar.Reveal()));
  if (!key) return Refusal(key.error());
  for (const std::string& point : found.points) {
    const Result<PublicKey> derived = engine.DerivePublicKey(*key);
    if (!derived) return Refusal(derived.error());
    const Result<PublicKey> given = engine.ParsePublicKey(found.curve, AsBytes(point));
    if (!given) return Refusal(given.error());
    if (*given != *derived) {
      return absl::InvalidArgumentError("has a public half that does not match its private half");
    }
  }
  return *std::move(key);
}

absl::StatusOr<PublicKey> DecodePublicKey(const Engine& engine, KeyEncoding encoding,
                                          std::string_view encoded) {
  ECSM_ASSIGN_OR_RETURN(const KeyMaterial found, Read(KeyHalf::kPublic, encoding, encoded));
  const Result<PublicKey> key = engine.ParsePublicKey(found.curve, AsBytes(found.points.front()));
  if (!key) return Refusal(key.error());
  return *key;
}

}  // namespace ecsm::server
