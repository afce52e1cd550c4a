// Spares a reader that follows a file from reading it while it stays the same.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>

namespace ecsm::server {

// For one thread at a time.
class FileWatch {
 public:
  using Clock = std::chrono::steady_clock;

  // Two writes can get the same time, which some file systems count in steps of two seconds.
  static constexpr std::chrono::seconds kUnsettled{3};
  // Some changes set no time at all, such as a write through a mapping.
  static constexpr std::chrono::seconds kLongestUnread{30};

  explicit FileWatch(std::filesystem::path file) : file_(std::move(file)) {}

  // If true, the caller is taken to read the file now.
  bool MayHaveChanged(Clock::time_point now);

 private:
  using Stamp = std::array<uint64_t, 5>;

  std::optional<Stamp> ReadStamp() const;

  const std::filesystem::path file_;
  std::optional<Stamp> stamp_;
  Clock::time_point stamp_first_seen_;
  Clock::time_point last_read_;
};

}  // namespace ecsm::server
