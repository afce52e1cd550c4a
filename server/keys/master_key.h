// The AES-256-GCM keys that protect the store.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ecsm/bytes.h"
#include "support/locked_memory.h"
#include "support/text.h"

namespace ecsm::server {

// Copies share the key, which is in locked memory.
class MasterKey {
 public:
  static constexpr int kIdBytes = 8;

  static absl::StatusOr<MasterKey> Generate();
  // Nothing, unless there are 32.
  static std::optional<MasterKey> FromBytes(std::string_view bytes);
  // 32 bytes, in hexadecimal or base64.
  static std::optional<MasterKey> Parse(std::string_view text);

  // Public. It tells keys apart and gives nothing of them away.
  const std::string& id() const { return shared_->id; }
  std::string_view Reveal() const { return AsText(shared_->bytes->Reveal()); }

  // A random nonce, the ciphertext and the tag. `context` is authenticated but not included.
  absl::StatusOr<std::string> Seal(std::string_view context, const SecretString& plaintext) const;
  // Nothing, if `sealed` or `context` is not what Seal had.
  std::optional<SecretString> Open(std::string_view context, std::string_view sealed) const;

 private:
  struct Shared {
    Locked<SecretBytes> bytes;
    std::string id;
  };

  explicit MasterKey(ByteView bytes);

  std::shared_ptr<const Shared> shared_;
};

}  // namespace ecsm::server
