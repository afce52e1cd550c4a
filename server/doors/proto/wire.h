// Protocol buffers from bytes that nobody has vouched for.
#pragma once

#include <google/protobuf/arena.h>
#include <google/protobuf/message.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"

namespace ecsm::server {

// Walks a message's fields without parsing them. The fields of a group count as the message's own.
class FieldWalker {
 public:
  struct Field {
    int number = 0;
    std::optional<std::string_view> bytes;  // Set if it is length-delimited.
  };

  explicit FieldWalker(std::string_view message) : rest_(message) {}

  // Nothing at the end, or where the bytes are malformed.
  std::optional<Field> Next();
  bool malformed() const { return malformed_; }
  // Whether the field just given lies inside a group, which no message of ours has.
  bool in_group() const { return open_groups_ > 0; }

 private:
  uint64_t TakeVarint();
  std::string_view Take(uint64_t size);

  std::string_view rest_;
  size_t open_groups_ = 0;
  bool malformed_ = false;
};

// INVALID_ARGUMENT naming `field` if the bytes are not such a message, or hold so many fields that
// the message would take much more memory than they do.
absl::Status Parse(std::string_view bytes, google::protobuf::Message& message,
                   std::string_view field, int max_fields = 64);

// An arena whose first block is part of it, so that small messages need no allocation.
template <size_t kBytes>
class InlineArena {
 public:
  InlineArena() : arena_(block_, kBytes) {}

  template <typename Message>
  Message& Make() {
    return *Message::default_instance().New(&arena_);
  }

 private:
  alignas(std::max_align_t) char block_[kBytes];
  google::protobuf::Arena arena_;
};

}  // namespace ecsm::server
