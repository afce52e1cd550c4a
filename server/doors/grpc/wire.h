// Messages as bytes. The RPCs take and give raw buffers, so that a request can be refused before it
// is parsed, and a batch be parsed and serialized a piece at a time on the workers.
#pragma once

#include <google/protobuf/arena.h>
#include <google/protobuf/message.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/slice.h>
#include <grpcpp/support/status.h>

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"

namespace ecsm::server {

// The buffer's bytes in one piece. They are copied only if they arrived in several.
grpc::Slice Flatten(const grpc::ByteBuffer& buffer);

inline std::string_view View(const grpc::Slice& slice) {
  return {reinterpret_cast<const char*>(slice.begin()), slice.size()};
}

// INVALID_ARGUMENT naming `field` if the bytes are not such a message, or hold so many fields that
// the message would take much more memory than they do.
absl::Status Parse(std::string_view bytes, google::protobuf::Message& message,
                   std::string_view field);
grpc::Slice Serialize(const google::protobuf::MessageLite& message);

grpc::Status ToGrpc(const absl::Status& status);

// An arena whose first block is part of it, so that small messages need no allocation.
template <size_t kBytes>
class InlineArena {
 public:
  InlineArena() : arena_(block_, kBytes) {}

  template <typename Message>
  Message& Make() {
    return *Message::default_instance().New(&arena_);
  }
  void Reset() { arena_.Reset(); }

 private:
  alignas(std::max_align_t) char block_[kBytes];
  google::protobuf::Arena arena_;
};

}  // namespace ecsm::server
