// Small files that hold secrets or settings.
#pragma once

#include <filesystem>
#include <string_view>

#include "absl/status/statusor.h"
#include "support/text.h"

namespace ecsm::server {

// Refuses UTF-16, and more than 4 MiB. A missing file is NOT_FOUND.
absl::StatusOr<SecretString> ReadTextFile(const std::filesystem::path& path);

// Makes the folder, with mode 0700, unless it is there.
absl::Status MakePrivateFolder(const std::filesystem::path& path);

// A file of mode 0600 that appears under its name whole and durable, or not at all.
class PendingFile {
 public:
  static absl::StatusOr<PendingFile> Start(const std::filesystem::path& target,
                                           std::string_view contents = {});
  PendingFile(PendingFile&& other) noexcept;
  ~PendingFile();

  // Where it is until then.
  const std::filesystem::path& draft() const { return draft_; }

  // ALREADY_EXISTS if the name is taken.
  absl::Status CommitAsNew();
  // Takes the place, the owner and the mode of the file that has the name.
  absl::Status CommitAsReplacement();

 private:
  PendingFile(std::filesystem::path draft, std::filesystem::path target)
      : draft_(std::move(draft)), target_(std::move(target)) {}

  std::filesystem::path draft_;
  std::filesystem::path target_;
};

// Writes all of `bytes`, or leaves the rest there and the cause in errno.
bool WriteAll(int descriptor, std::string_view& bytes);

}  // namespace ecsm::server
