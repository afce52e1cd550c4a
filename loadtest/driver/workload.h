// The operations that the driver sends, each with its own key, and the check of their answers.
#pragma once

#include <cstddef>
#include <vector>

#include "absl/status/statusor.h"
#include "ecsm/engine.h"
#include "ecsm/v1/crypto_service.pb.h"
#include "ecsm/v1/key_service.pb.h"

namespace ecsm::load {

class Workload {
 public:
  // Requests repeat after this many.
  static constexpr size_t kSize = 64;

  struct Case {
    PrivateKey key;
    PublicKey public_key;
    PublicKey peer;
    std::string message;
    std::string signature;  // Of `message`, in the raw format.
    v1::Operation request;
  };

  static absl::StatusOr<Workload> Make(Curve curve, Operation operation,
                                       const v1::Schedule& schedule);

  // Makes every request, which must be one to sign, name this key's primary version.
  absl::Status SignWith(const v1::Key& stored);

  Curve curve() const { return curve_; }
  Operation operation() const { return operation_; }
  const Case& at(size_t index) const { return cases_[index % kSize]; }
  SignedData DataOf(const Case& one) const;

  // Works the answer out afresh, on the portable back end and one thread.
  bool IsRight(size_t index, const v1::Result& result) const;

 private:
  Workload(Engine engine, Curve curve, Operation operation)
      : engine_(std::move(engine)), curve_(curve), operation_(operation) {}

  void FillRequest(Case& one, const v1::Schedule& schedule) const;

  Engine engine_;
  Curve curve_;
  Operation operation_;
  std::vector<Case> cases_;
};

}  // namespace ecsm::load
