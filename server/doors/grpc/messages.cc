#include "doors/grpc/messages.h"

#include <grpc/slice.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <span>
#include <tuple>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "ecsm/bytes.h"
#include "service/service.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

// Copying this much, or inflating this much, takes some tens of microseconds.
constexpr size_t kQuickToCopy = 256 << 10;
constexpr size_t kQuickToInflate = 8 << 10;

std::span<grpc_slice> SlicesOf(const grpc_byte_buffer* buffer) {
  if (buffer == nullptr) return {};
  return {buffer->data.raw.slice_buffer.slices, buffer->data.raw.slice_buffer.count};
}

std::span<uint8_t> BytesOf(grpc_slice& slice) {
  return {GRPC_SLICE_START_PTR(slice), GRPC_SLICE_LENGTH(slice)};
}

absl::Status TooLarge(size_t limit) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the request is larger than the limit of ", limit, " bytes"));
}

}  // namespace

// The C++ class is one pointer to the C buffer, which alone says how the bytes are compressed.
const grpc_byte_buffer* Incoming::raw() const {
  static_assert(std::is_standard_layout_v<grpc::ByteBuffer> && sizeof buffer_ == sizeof(void*));
  return *reinterpret_cast<const grpc_byte_buffer* const*>(&buffer_);
}

bool Incoming::compressed() const {
  return raw() != nullptr && raw()->data.raw.compression != GRPC_COMPRESS_NONE;
}

absl::StatusOr<std::string_view> Incoming::Unpack(size_t limit) {
  const std::span<grpc_slice> slices = SlicesOf(raw());
  if (compressed()) {
    ECSM_RETURN_IF_ERROR(Inflate(limit));
  } else if (size() > limit) {
    return TooLarge(limit);
  } else if (slices.size() == 1) {
    return AsText(BytesOf(slices[0]));
  } else {
    unpacked_.reserve(size());
    for (grpc_slice& slice : slices) unpacked_.append(AsText(BytesOf(slice)));
  }
  WipeBuffer();
  return std::string_view(unpacked_);
}

std::optional<absl::StatusOr<std::string_view>> Incoming::UnpackIfQuick() {
  const size_t limit = compressed() ? kQuickToInflate : kQuickToCopy;
  if (size() > limit) return std::nullopt;
  absl::StatusOr<std::string_view> bytes = Unpack(limit);
  if (absl::IsResourceExhausted(bytes.status())) return std::nullopt;
  return bytes;
}

absl::Status Incoming::Inflate(size_t limit) {
  z_stream stream{};
  const int gzip_header = raw()->data.raw.compression == GRPC_COMPRESS_GZIP ? 16 : 0;
  if (inflateInit2(&stream, MAX_WBITS + gzip_header) != Z_OK) throw std::bad_alloc();
  const absl::Cleanup end = [&stream] { inflateEnd(&stream); };

  std::string inflated;
  std::span<grpc_slice> slices = SlicesOf(raw());
  for (int result = Z_OK; result != Z_STREAM_END;) {
    while (stream.avail_in == 0 && !slices.empty()) {
      stream.next_in = BytesOf(slices[0]).data();
      stream.avail_in = BytesOf(slices[0]).size();
      slices = slices.subspan(1);
    }
    if (stream.avail_out == 0) {
      inflated.resize(std::min(4 * std::max(size(), inflated.size()), limit + 1));
      stream.next_out = reinterpret_cast<Bytef*>(inflated.data()) + stream.total_out;
      stream.avail_out = inflated.size() - stream.total_out;
    }
    result = inflate(&stream, Z_NO_FLUSH);
    if (stream.total_out > limit) return TooLarge(limit);
    if (result != Z_OK && result != Z_STREAM_END) break;
    if (result == Z_STREAM_END && stream.total_in == size()) {
      inflated.resize(stream.total_out);
      unpacked_ = std::move(inflated);
      return absl::OkStatus();
    }
  }
  return BadField("request", "is not compressed as its grpc-encoding says");
}

void Incoming::WipeBuffer() {
  for (grpc_slice& slice : SlicesOf(raw())) Wipe(BytesOf(slice).data(), BytesOf(slice).size());
  buffer_.Clear();
}

void Incoming::Clear() {
  WipeBuffer();
  std::string().swap(unpacked_);
}

grpc::Slice Serialize(const google::protobuf::MessageLite& message) {
  grpc_slice slice = grpc_slice_malloc(message.ByteSizeLong());
  std::ignore = message.SerializeWithCachedSizesToArray(GRPC_SLICE_START_PTR(slice));
  return {slice, grpc::Slice::STEAL_REF};
}

grpc::Slice ToSlice(std::string bytes) {
  auto* owned = new std::string(std::move(bytes));
  return {owned->data(), owned->size(), [](void* text) { delete static_cast<std::string*>(text); },
          owned};
}

}  // namespace ecsm::server
