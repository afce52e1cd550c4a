// Helpers for tests of code that returns absl::Status and uses files.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "absl/status/statusor.h"

namespace ecsm::server {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

#define EXPECT_SUCCESS(expression) EXPECT_EQ(StatusOf(expression), absl::OkStatus())
#define ASSERT_SUCCESS(expression) ASSERT_EQ(StatusOf(expression), absl::OkStatus())
// EXPECT_ERROR(Open(), kNotFound, "part of the message")
#define EXPECT_ERROR(expression, code, part) \
  EXPECT_TRUE(IsError(StatusOf(expression), absl::StatusCode::code, part))

inline testing::AssertionResult IsError(const absl::Status& status, absl::StatusCode code,
                                        const std::string& part) {
  if (status.code() == code && status.message().find(part) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status << " is not " << code << " with \"" << part << '"';
}

class TempFolder {
 public:
  TempFolder() {
    std::string name = std::filesystem::temp_directory_path() / "ecsm-test-XXXXXX";
    path_ = mkdtemp(name.data());
  }
  TempFolder(const TempFolder&) = delete;
  ~TempFolder() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

inline void WriteFile(const std::filesystem::path& file, const std::string& contents) {
  std::ofstream(file, std::ios::binary) << contents;
}

inline std::string ReadFile(const std::filesystem::path& file) {
  std::ostringstream contents;
  contents << std::ifstream(file, std::ios::binary).rdbuf();
  return contents.str();
}

}  // namespace ecsm::server
