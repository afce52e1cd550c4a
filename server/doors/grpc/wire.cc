// Between gRPC's buffers and protocol buffers.
#include "doors/grpc/wire.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <grpc/slice.h>

#include <tuple>
#include <utility>

#include "doors/proto/operations.h"

namespace ecsm::server {
namespace {

// The queue charges a request for its bytes, yet a field of two bytes can take fifty once parsed:
// an unknown one is kept, and so is each message that a oneof has held. No request has a repeated
// field, and none needs more than 20.
constexpr int kMaxFields = 64;
constexpr size_t kMinFieldBytes = 2;

// Takes one from `allowance` for each field, at any depth. False if it falls below zero, or the
// bytes are malformed.
bool CountFields(std::string_view bytes, const google::protobuf::Descriptor& type, int& allowance) {
  using Wire = google::protobuf::internal::WireFormatLite;
  google::protobuf::io::CodedInputStream in(AsBytes(bytes).data(), static_cast<int>(bytes.size()));
  while (std::cmp_less(in.CurrentPosition(), bytes.size())) {
    const uint32_t tag = in.ReadTag();
    const Wire::WireType form = Wire::GetTagWireType(tag);
    if (form == Wire::WIRETYPE_END_GROUP) continue;  // The parser checks that it ends one.
    if (--allowance < 0) return false;
    if (form == Wire::WIRETYPE_START_GROUP) continue;  // Its fields follow, and count.
    if (form != Wire::WIRETYPE_LENGTH_DELIMITED) {
      if (!Wire::SkipField(&in, tag)) return false;
      continue;
    }
    int size = 0;
    if (!in.ReadVarintSizeAsInt(&size) || !in.Skip(size)) return false;
    const auto* field = type.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
    if (field == nullptr || field->message_type() == nullptr) continue;
    const std::string_view inner = bytes.substr(in.CurrentPosition() - size, size);
    if (!CountFields(inner, *field->message_type(), allowance)) return false;
  }
  return true;
}

}  // namespace

grpc::Slice Flatten(const grpc::ByteBuffer& buffer) {
  grpc::Slice slice;
  if (buffer.Length() > 0 && !buffer.TrySingleSlice(&slice).ok())
    std::ignore = buffer.DumpToSingleSlice(&slice);
  return slice;
}

absl::Status Parse(std::string_view bytes, google::protobuf::Message& message,
                   std::string_view field) {
  int allowance = kMaxFields;
  const bool bounded = bytes.size() <= kMaxFields * kMinFieldBytes ||
                       CountFields(bytes, *message.GetDescriptor(), allowance);
  if (bounded && message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return absl::OkStatus();
  }
  if (allowance < 0) return BadField(field, "has more than the limit of 64 fields");
  return BadField(field, "is not a well-formed protocol buffer, or has text that is not UTF-8");
}

grpc::Slice Serialize(const google::protobuf::MessageLite& message) {
  grpc_slice slice = grpc_slice_malloc(message.ByteSizeLong());
  std::ignore = message.SerializeWithCachedSizesToArray(GRPC_SLICE_START_PTR(slice));
  return {slice, grpc::Slice::STEAL_REF};
}

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

}  // namespace ecsm::server
