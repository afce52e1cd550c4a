// Between gRPC's buffers and protocol buffers.
#include "rpc/wire.h"

#include <grpc/slice.h>

#include <tuple>

#include "rpc/offer.h"

namespace ecsm::server {

grpc::Slice Flatten(const grpc::ByteBuffer& buffer) {
  grpc::Slice slice;
  if (buffer.Length() > 0 && !buffer.TrySingleSlice(&slice).ok())
    std::ignore = buffer.DumpToSingleSlice(&slice);
  return slice;
}

absl::Status Parse(std::string_view bytes, google::protobuf::MessageLite& message,
                   std::string_view field) {
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return absl::OkStatus();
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
