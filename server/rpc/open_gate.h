// The gate of a server that has no access policy and no key store.
#pragma once

#include "rpc/key_access.h"

namespace ecsm::server {

class OpenGate final : public Gate {
 public:
  absl::StatusOr<std::shared_ptr<const Caller>> Authenticate(
      const grpc::ServerContext& /*context*/) const override {
    return anyone_;
  }

 private:
  class Anyone final : public Caller {
    absl::Status Authorize(const Intent& /*intent*/) const override { return absl::OkStatus(); }
    bool MaySeeTimings() const override { return true; }
    std::optional<absl::StatusOr<UsableKeys>> FindCached(KeyName /*key*/,
                                                         Operation /*operation*/) const override {
      return absl::NotFoundError("stored_key does not exist");
    }
    void Find(KeyName key, Operation operation,
              std::function<void(absl::StatusOr<UsableKeys>)> done) const override {
      done(*FindCached(key, operation));
    }
  };

  std::shared_ptr<const Caller> anyone_ = std::make_shared<Anyone>();
};

}  // namespace ecsm::server
