// Any body is refused or read by each dialect's reader, and what is read is within its limits.
#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "doors/aws/kms_request.h"
#include "doors/vault/transit_request.h"
#include "ecsm/bytes.h"
#include "key_formats/secret_json.h"

namespace ecsm::server {
namespace {

constexpr size_t kMaxItems = 8;
constexpr size_t kMaxValues = 64;

void Require(bool holds) {
  if (!holds) std::abort();
}

void ReadAsKms(std::string_view body) {
  for (int action = 0; action <= static_cast<int>(KmsAction::kListAliases); ++action) {
    const absl::StatusOr<KmsRequest> request = ReadKmsRequest(static_cast<KmsAction>(action), body);
    if (!request.ok()) continue;
    Require(KmsMarker::Parse(request->marker.ToString()).has_value());
    if (!request->key) continue;
    const KmsKey& key = *request->key;
    const std::optional<KmsKey> again =
        KmsKey::Parse(key.version == 0 ? key.AliasArn() : key.Arn());
    Require(again && again->name == key.name && again->version == key.version);
  }
}

void ReadAsTransit(std::string_view body) {
  const absl::StatusOr<Curve> curve = ReadTransitKeyType(body);
  Require(!curve.ok() || *curve != Curve::kX25519);
  absl::StatusOr<TransitRequest> request = ReadTransitRequest({}, body, kMaxItems);
  if (!request.ok()) return;
  Require(request->item_count() >= 1 && request->item_count() <= kMaxItems);
  for (size_t i = 0; i < request->item_count(); ++i) {
    TransitInput read;
    // Version 0 would have the service try every version.
    Require(!ReadTransitInput(request->Item(i), true, request->jws, read).ok() || read.version > 0);
  }
}

size_t DepthOf(const nlohmann::json& value) {
  if (!value.is_structured()) return 0;
  size_t deepest = 0;
  for (const nlohmann::json& inner : value) deepest = std::max(deepest, DepthOf(inner));
  return 1 + deepest;
}

// What comes before protobuf's own parser.
void ReadAsOurOwn(std::string_view body) {
  const SecretJson text(body, std::array<std::string_view, 3>{"scalar", "pem", "jwk"});
  if (!CheckJsonLimits(text.rest(), kMaxValues).ok()) return;
  const auto rest = nlohmann::json::parse(text.rest(), nullptr, false);
  Require(!nlohmann::json::accept(body) || !rest.is_discarded());
  Require(DepthOf(rest) <= kMaxJsonDepth);
  text.Secret(SecretJson::StandIn(0));
}

}  // namespace
}  // namespace ecsm::server

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view body = ecsm::AsText({data, size});
  ecsm::server::ReadAsKms(body);
  ecsm::server::ReadAsTransit(body);
  ecsm::server::ReadAsOurOwn(body);
  return 0;
}
