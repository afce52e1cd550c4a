// The file that holds the master keys, one to a line, the newest last. Empty lines and # comments
// are passed over. A key is in the clear, or it is wrapped:ID:TEXT, with the text from an Hsm.
//
// The process remembers the file that it read last, with the keys that it has unwrapped. So reading
// never waits for a token, and does not need one to stay.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "hsm/hsm.h"
#include "keys/master_key.h"

namespace ecsm::server {

struct MasterKeyLine {
  // What the HSM made of `wrapped`.
  enum class Verdict : uint8_t { kNone, kUnwraps, kDoesNotUnwrap };

  int number = 0;
  size_t offset = 0;  // Of the key in the text, without spaces and comments.
  size_t size = 0;
  std::string id;
  std::string wrapped;           // Empty for a key in the clear.
  std::optional<MasterKey> key;  // Missing until this line or another has given it.
  Verdict verdict = Verdict::kNone;
};

// An error reads on from the name of the file.
absl::StatusOr<std::vector<MasterKeyLine>> ParseMasterKeys(std::string_view text);

// The file's keys, but for those that are still to be unwrapped; never none. Decodes nothing while
// the file is as it was at the last call.
absl::StatusOr<std::vector<MasterKey>> ReadMasterKeyFile(const std::filesystem::path& file);
absl::StatusOr<std::vector<MasterKeyLine>> ReadMasterKeyLines(const std::filesystem::path& file);

// Gives the HSM every wrapped line that it has not yet unwrapped, and returns the first failure.
// A file that cannot be read has no such line.
absl::Status UnwrapMasterKeys(const std::filesystem::path& file, Hsm& hsm);

// Those below write a key wrapped if they are given an `hsm` that is not empty. Those that change
// the file need every key in it to have been unwrapped.

// Makes the file, with mode 0600 and one new key. ALREADY_EXISTS if it is there.
absl::Status CreateMasterKeyFile(const std::filesystem::path& file, Hsm* hsm = nullptr);
// Appends a new key to the file.
absl::Status AddMasterKey(const std::filesystem::path& file, Hsm* hsm = nullptr);
// Writes every key anew, and keeps the comments.
absl::Status RewriteMasterKeys(const std::filesystem::path& file, Hsm* hsm);

}  // namespace ecsm::server
