// gRPC's messages as bytes. The door takes them raw and still compressed, so that it decides whose
// time and memory go into unpacking one.
#pragma once

#include <google/protobuf/message_lite.h>
#include <grpc/byte_buffer.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/slice.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ecsm::server {

// One received message. Its bytes lie in buffers that the connection goes on using, so they are
// wiped where they are as soon as they have been copied or dropped.
class Incoming {
 public:
  Incoming() = default;
  Incoming(Incoming&& other) noexcept { buffer_.Swap(&other.buffer_); }
  ~Incoming() { Clear(); }

  grpc::ByteBuffer* buffer() { return &buffer_; }
  // As it came, which may be compressed.
  size_t size() const { return buffer_.Length(); }
  bool compressed() const;

  // The bytes in one piece, which last until Clear. RESOURCE_EXHAUSTED if they are over `limit`.
  absl::StatusOr<std::string_view> Unpack(size_t limit);
  // The same for a network thread: nothing, if a worker had better do it.
  std::optional<absl::StatusOr<std::string_view>> UnpackIfQuick();
  void Clear();

 private:
  const grpc_byte_buffer* raw() const;
  absl::Status Inflate(size_t limit);
  void WipeBuffer();

  grpc::ByteBuffer buffer_;
  std::string unpacked_;
};

grpc::Slice Serialize(const google::protobuf::MessageLite& message);
grpc::Slice ToSlice(std::string bytes);

}  // namespace ecsm::server
