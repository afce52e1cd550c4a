// Byte strings as the library takes and returns them. None of them allocates.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace ecsm {

using ByteView = std::span<const uint8_t>;

inline ByteView AsBytes(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view AsText(ByteView bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Zeroes memory in a way that the compiler cannot remove.
void Wipe(void* data, size_t size);

// The widest coordinate or scalar of any curve.
inline constexpr size_t kMaxElementBytes = 72;

// Up to kCapacity bytes, stored in place.
template <size_t kCapacity>
class InlineBytes {
 public:
  InlineBytes() = default;
  explicit InlineBytes(ByteView bytes) { Append(bytes); }

  // Grows by `count` bytes and returns them, for the caller to fill.
  std::span<uint8_t> Extend(size_t count) {
    assert(count <= kCapacity - size_);
    size_ += count;
    return {bytes_.data() + size_ - count, count};
  }
  void Append(ByteView bytes) { std::ranges::copy(bytes, Extend(bytes.size()).begin()); }
  void Append(uint8_t byte) { Extend(1)[0] = byte; }

  ByteView view() const { return {bytes_.data(), size_}; }
  size_t size() const { return size_; }

 private:
  std::array<uint8_t, kCapacity> bytes_{};
  size_t size_ = 0;
};

// A private scalar or a shared secret: move-only, wiped when dropped, and not printable.
class SecretBytes {
 public:
  SecretBytes() = default;
  explicit SecretBytes(ByteView bytes) : bytes_(bytes) {}
  SecretBytes(const SecretBytes&) = delete;
  SecretBytes& operator=(const SecretBytes&) = delete;
  SecretBytes(SecretBytes&& other) noexcept : bytes_(other.bytes_) { other.Clear(); }
  SecretBytes& operator=(SecretBytes&& other) noexcept {
    if (this != &other) {
      bytes_ = other.bytes_;
      other.Clear();
    }
    return *this;
  }
  ~SecretBytes() { Clear(); }

  std::span<uint8_t> Extend(size_t count) { return bytes_.Extend(count); }
  ByteView Reveal() const { return bytes_.view(); }

 private:
  void Clear() { Wipe(&bytes_, sizeof bytes_); }

  InlineBytes<kMaxElementBytes> bytes_;
};

}  // namespace ecsm
