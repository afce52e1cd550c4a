// Has the HSM unwrap the master keys: all of them at start-up, and then each line that appears in
// the file. Nothing else in the server waits for a token.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "hsm/hsm.h"
#include "keys/store_location.h"
#include "support/background.h"

namespace ecsm::server {

class Unwrapper {
 public:
  // UNAUTHENTICATED if a token refused the PIN.
  static absl::StatusOr<std::unique_ptr<Unwrapper>> Start(const StoreLocation& location);

 private:
  Unwrapper(std::filesystem::path file, Hsm hsm) : file_(std::move(file)), hsm_(std::move(hsm)) {}

  void Follow();

  const std::filesystem::path file_;
  Hsm hsm_;
  absl::StatusCode reported_ = absl::StatusCode::kOk;
  int turns_to_skip_ = 0;
  std::optional<Repeater> follower_;
};

}  // namespace ecsm::server
