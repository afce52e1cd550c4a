#include "doors/proto/wire.h"

#include <google/protobuf/descriptor.h>

#include <utility>

#include "support/refusal.h"

namespace ecsm::server {
namespace {

// The low three bits of a tag.
enum WireType : uint8_t { kVarint, kFixed64, kDelimited, kStartGroup, kEndGroup, kFixed32 };

// The queue charges a request for its bytes, yet a field of two bytes can take fifty once parsed:
// an unknown one is kept, and so is each message that a oneof has held. No operation needs more
// than 20.
constexpr size_t kMinFieldBytes = 2;

// Takes one from `allowance` for each field, at any depth. False if it falls below zero, or the
// bytes are malformed.
bool CountFields(std::string_view bytes, const google::protobuf::Descriptor& type, int& allowance) {
  FieldWalker walker(bytes);
  while (const std::optional<FieldWalker::Field> field = walker.Next()) {
    if (--allowance < 0) return false;
    const auto* known = field->bytes ? type.FindFieldByNumber(field->number) : nullptr;
    if (known == nullptr || known->message_type() == nullptr) continue;
    if (!CountFields(*field->bytes, *known->message_type(), allowance)) return false;
  }
  return !walker.malformed();
}

}  // namespace

std::optional<FieldWalker::Field> FieldWalker::Next() {
  while (!rest_.empty() && !malformed_) {
    const uint64_t tag = TakeVarint();
    Field field = {static_cast<int>(tag >> 3), std::nullopt};
    malformed_ |= tag > UINT32_MAX || field.number == 0;
    switch (tag & 7) {
      case kVarint:
        TakeVarint();
        break;
      case kFixed64:
        Take(8);
        break;
      case kDelimited:
        field.bytes = Take(TakeVarint());
        break;
      case kStartGroup:
        ++open_groups_;
        break;
      case kEndGroup:
        malformed_ |= open_groups_-- == 0;
        continue;
      case kFixed32:
        Take(4);
        break;
      default:
        malformed_ = true;
    }
    if (!malformed_) return field;
  }
  malformed_ |= open_groups_ > 0;
  return std::nullopt;
}

uint64_t FieldWalker::TakeVarint() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(Take(1)[0]);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  malformed_ = true;
  return 0;
}

std::string_view FieldWalker::Take(uint64_t size) {
  if (size <= rest_.size()) return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  malformed_ = true;
  return {};
}

absl::Status Parse(std::string_view bytes, google::protobuf::Message& message,
                   std::string_view field, int max_fields) {
  int allowance = max_fields;
  const bool bounded = std::cmp_less_equal(bytes.size() / kMinFieldBytes, max_fields - 1) ||
                       CountFields(bytes, *message.GetDescriptor(), allowance);
  if (bounded && message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return absl::OkStatus();
  }
  if (allowance < 0) {
    return BadField(field, "has more than the limit of " + std::to_string(max_fields) + " fields");
  }
  return BadField(field, "is not a well-formed protocol buffer, or has text that is not UTF-8");
}

}  // namespace ecsm::server
