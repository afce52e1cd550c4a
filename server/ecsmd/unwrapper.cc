#include "ecsmd/unwrapper.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "ecsmd/store_flags.h"
#include "keys/master_key_file.h"
#include "support/status_macros.h"

namespace ecsm::server {
namespace {

constexpr absl::Duration kUnwrapPause = absl::Milliseconds(500);
constexpr int kTurnsSkippedAfterFailure = 3;

// What a server that was given an HSM needs before it opens the store.
absl::Status CheckReadyForHsm(const std::filesystem::path& file, Hsm& hsm) {
  // Left to itself, the store would make a missing file, in the clear.
  const absl::StatusOr<std::vector<MasterKeyLine>> lines = ReadMasterKeyLines(file);
  if (absl::IsNotFound(lines.status())) {
    return absl::NotFoundError(std::string(lines.status().message()) +
                               "; for a new store, make it with `ecsm-admin init-master-key`");
  }
  ECSM_RETURN_IF_ERROR(lines.status());
  if (std::ranges::none_of(*lines, [](const auto& line) { return line.wrapped.empty(); })) {
    return absl::OkStatus();
  }
  // Now, and not when every replica gets a wrapped file at once, is the time to find a mistake.
  ECSM_RETURN_IF_ERROR(hsm.Check());
  spdlog::warn("{} holds a master key in the clear; run `ecsm-admin wrap-master-key`",
               file.string());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Unwrapper>> Unwrapper::Start(const StoreLocation& location) {
  ECSM_ASSIGN_OR_RETURN(Hsm hsm, HsmFromFlags(location));
  const std::filesystem::path file = location.MasterKeyFile();
  // PostgreSQL has no default file, which opening the store reports.
  if (location.embedded() || !location.master_key_file.empty()) {
    if (!hsm.empty()) ECSM_RETURN_IF_ERROR(CheckReadyForHsm(file, hsm));
    ECSM_RETURN_IF_ERROR(UnwrapMasterKeys(file, hsm));
  }
  std::unique_ptr<Unwrapper> unwrapper(new Unwrapper(file, std::move(hsm)));
  unwrapper->follower_.emplace(kUnwrapPause, [self = unwrapper.get()] { self->Follow(); });
  return unwrapper;
}

void Unwrapper::Follow() {
  if (turns_to_skip_ > 0) {
    --turns_to_skip_;
    return;
  }
  const absl::Status status = UnwrapMasterKeys(file_, hsm_);
  if (!status.ok()) turns_to_skip_ = kTurnsSkippedAfterFailure;
  if (std::exchange(reported_, status.code()) == status.code()) return;
  if (status.ok()) {
    spdlog::info("no master key is waiting to be unwrapped any more");
  } else {
    spdlog::error("{}", std::string(status.message()));
  }
}

}  // namespace ecsm::server
