// What this server offers, and the reading of a request's choices against it. Every refusal names
// the field and says what is available instead.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "ecsm/engine.h"
#include "ecsm/v1/crypto_service.pb.h"
#include "scheduler/job.h"
#include "support/refusal.h"

namespace ecsm::server {

class Capabilities {
 public:
  Capabilities(Engine engine, bool allow_legacy)
      : engine_(std::move(engine)), allow_legacy_(allow_legacy) {}

  const Engine& engine() const { return engine_; }
  bool Has(const CurveInfo& curve) const { return allow_legacy_ || !curve.legacy; }

  // The numbers are the API's, and may be any at all. `parent` is the field that holds "curve".
  absl::StatusOr<Curve> ReadCurve(int number, std::string_view parent = {}) const;
  absl::StatusOr<Hash> ReadHash(int number, Curve curve) const;
  absl::StatusOr<Schedule> ReadSchedule(const v1::Schedule& schedule, Curve curve,
                                        Operation operation) const;

  v1::GetCapabilitiesResponse Describe(int workers) const;

 private:
  Engine engine_;
  bool allow_legacy_;
};

}  // namespace ecsm::server
