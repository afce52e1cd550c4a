// Appends to a file or to standard error from a thread of its own, so that a pipe that nobody reads
// or a disk that hangs holds up its callers only briefly.
#pragma once

#include <chrono>
#include <filesystem>
#include <future>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "support/background.h"

namespace ecsm::server {

// For one thread at a time. An empty path is standard error. A file is opened for each write, and
// made with mode 0600 if it is missing.
class Appender {
 public:
  static constexpr std::chrono::seconds kPatience{1};

  explicit Appender(std::filesystem::path file) : file_(std::move(file)) {}
  // Abandons a write that is blocked.
  ~Appender();

  // Writes what earlier calls left over and, only if that succeeds, what `take` returns.
  // DEADLINE_EXCEEDED once a write is older than `patience`; it goes on in the background.
  absl::Status Append(absl::FunctionRef<std::string()> take,
                      std::chrono::seconds patience = kPatience);

  // Whether the file can be opened. This one may block.
  absl::Status Check() const { return Write(file_, "").status; }

 private:
  struct Outcome {
    absl::Status status;
    std::string unwritten;
  };

  static Outcome Write(const std::filesystem::path& file, std::string_view text);
  absl::Status WriteUnwritten(std::chrono::seconds patience);

  const std::filesystem::path file_;
  std::string unwritten_;  // Empty while writing_ is valid.
  std::future<Outcome> writing_;
  std::chrono::steady_clock::time_point began_;
  std::unique_ptr<TaskQueue> thread_ = std::make_unique<TaskQueue>(1, 1);
};

}  // namespace ecsm::server
