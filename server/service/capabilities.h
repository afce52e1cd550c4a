// What this server offers, and the reading of a request's choices against it. Every refusal names
// the field and says what is available instead.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "ecsm/engine.h"
#include "service/requests.h"
#include "support/refusal.h"

namespace ecsm::server {

class Capabilities {
 public:
  Capabilities(Engine engine, bool allow_legacy)
      : engine_(std::move(engine)), allow_legacy_(allow_legacy) {}

  const Engine& engine() const { return engine_; }
  bool Has(const CurveInfo& curve) const { return allow_legacy_ || !curve.legacy; }
  std::vector<Curve> Curves() const;

  // The numbers are the API's, and may be any at all. `parent` is the field that holds "curve".
  absl::StatusOr<Curve> ReadCurve(int number, std::string_view parent = {}) const;
  absl::StatusOr<Hash> ReadHash(int number, Curve curve) const;
  absl::StatusOr<Schedule> ReadSchedule(const AskedSchedule& asked, Curve curve,
                                        Operation operation) const;

 private:
  Engine engine_;
  bool allow_legacy_;
};

// The last values of the enums that a request gives as numbers.
inline constexpr Hash kLastHash = Hash::kSha512;
inline constexpr SignatureFormat kLastFormat = SignatureFormat::kRaw;
inline constexpr Mode kLastMode = Mode::kThroughput;
inline constexpr Strategy kLastStrategy = Strategy::kTwoWay;

// INVALID_ARGUMENT unless `number` is 0 or a value of the enum that ends with `last`.
template <typename Enum>
absl::Status CheckKnown(std::string_view field, int number, Enum last) {
  if (number >= 0 && number <= static_cast<int>(last)) return absl::OkStatus();
  return BadField(field, "has the unknown value " + std::to_string(number));
}

}  // namespace ecsm::server
