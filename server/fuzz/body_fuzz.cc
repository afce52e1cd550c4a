// Any body is refused or read by each dialect's reader, and what is read is within its limits.
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/util/json_util.h>

#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "doors/aws/kms_request.h"
#include "doors/json/proto_json.h"
#include "doors/vault/transit_request.h"
#include "ecsm/bytes.h"

namespace ecsm::server {
namespace {

using google::protobuf::Message;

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

std::unique_ptr<Message> NewMessage(const char* name) {
  static google::protobuf::DescriptorPool pool;
  static google::protobuf::DynamicMessageFactory factory;
  if (pool.FindMessageTypeByName(name) == nullptr) {
    std::ifstream file(ECSM_DESCRIPTORS, std::ios::binary);
    google::protobuf::FileDescriptorSet set;
    Require(set.ParseFromIstream(&file));
    for (const auto& proto : set.file()) Require(pool.BuildFile(proto) != nullptr);
  }
  return std::unique_ptr<Message>(factory.GetPrototype(pool.FindMessageTypeByName(name))->New());
}

// Taking the secrets round protobuf's JSON code changes neither what is read nor what is written.
void ReadAsMessage(const char* name, const std::string& body, bool is_json) {
  const auto ours = NewMessage(name);
  const absl::Status read = ReadJson(body, *ours);
  Require(read.ok() || absl::IsInvalidArgument(read));
  if (!read.ok() || !is_json) return;
  const std::string bytes = ours->SerializeAsString();
  const auto plain = NewMessage(name);
  Require(!google::protobuf::util::JsonStringToMessage(body, plain.get()).ok() ||
          plain->SerializeAsString() == bytes);

  std::string written;
  Require(google::protobuf::util::MessageToJsonString(*ours, &written).ok());
  Require(WriteJson(*ours).value() == written);
  const auto again = NewMessage(name);
  Require(ReadJson(written, *again).ok() && again->SerializeAsString() == bytes);
}

void ReadAsOurOwn(const std::string& body) {
  const auto parsed = nlohmann::json::parse(body, nullptr, false);
  // That parser ends a text at a zero byte.
  const bool is_json = !parsed.is_discarded() && body.find('\0') == std::string::npos;
  Require(!is_json || !CheckJsonLimits(body, kMaxValues).ok() || DepthOf(parsed) <= kMaxJsonDepth);
  ReadAsMessage("ecsm.v1.SignRequest", body, is_json);
  ReadAsMessage("ecsm.v1.BatchRequest", body, is_json);
}

}  // namespace
}  // namespace ecsm::server

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view body = ecsm::AsText({data, size});
  ecsm::server::ReadAsKms(body);
  ecsm::server::ReadAsTransit(body);
  ecsm::server::ReadAsOurOwn(std::string(body));
  return 0;
}
