// The AES-256-GCM keys that protect the store, and the file that holds them.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ecsm/bytes.h"
#include "support/locked_memory.h"
#include "support/text.h"

namespace ecsm::server {

// Copies share the key, which is in locked memory.
class MasterKey {
 public:
  // 32 bytes, in hexadecimal or base64.
  static std::optional<MasterKey> Parse(std::string_view text);

  // Public. It tells keys apart and gives nothing of them away.
  const std::string& id() const { return shared_->id; }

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

// One key to a line; empty lines and # comments are passed over. The last is the newest. An error
// reads on from the name of the file.
absl::StatusOr<std::vector<MasterKey>> ParseMasterKeys(std::string_view text);

// Decodes nothing while the file is as it was at the last call.
absl::StatusOr<std::vector<MasterKey>> ReadMasterKeyFile(const std::filesystem::path& file);

// Makes the file, with mode 0600 and one new key. ALREADY_EXISTS if it is there.
absl::Status CreateMasterKeyFile(const std::filesystem::path& file);

// Appends a new key to the file.
absl::Status AddMasterKey(const std::filesystem::path& file);

}  // namespace ecsm::server
