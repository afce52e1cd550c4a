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

// A file of mode 0600 that appears under its name whole and durable, or not at all. Until then it
// has no name, where the file system allows that, so a killed process leaves nothing behind.
class PendingFile {
 public:
  static absl::StatusOr<PendingFile> Start(const std::filesystem::path& target,
                                           std::string_view contents = {});
  PendingFile(PendingFile&& other) noexcept;
  ~PendingFile();

  int descriptor() const { return descriptor_; }

  // ALREADY_EXISTS if the name is taken.
  absl::Status CommitAsNew();
  // Takes the place, the owner and the mode of the file that has the name.
  absl::Status CommitAsReplacement();

 private:
  PendingFile(int descriptor, std::filesystem::path target)
      : descriptor_(descriptor), target_(std::move(target)) {}

  // Moves what was written so far to a draft with a name, unless it has one.
  absl::Status UseNamedDraft();

  int descriptor_;
  std::filesystem::path draft_;
  std::filesystem::path target_;
};

// Writes all of `bytes`, or leaves the rest there and the cause in errno.
bool WriteAll(int descriptor, std::string_view& bytes);

}  // namespace ecsm::server
