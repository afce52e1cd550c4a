#include "support/refusal.h"

#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

constexpr const char* kFieldPayload = "ecsm/field";
constexpr const char* kRetryPayload = "ecsm/retry-after";

}  // namespace

absl::Status BadField(std::string_view field, std::string_view cause) {
  absl::Status status = absl::InvalidArgumentError(absl::StrCat(Absl(field), " ", Absl(cause)));
  status.SetPayload(kFieldPayload, absl::Cord(Absl(field)));
  return status;
}

std::optional<FieldFault> FieldFaultOf(const absl::Status& status) {
  const auto field = status.GetPayload(kFieldPayload);
  if (!field) return std::nullopt;
  return FieldFault{std::string(*field), std::string(status.message().substr(field->size() + 1))};
}

absl::Status WithRetryAfter(absl::Status status, std::chrono::milliseconds wait) {
  status.SetPayload(kRetryPayload, absl::Cord(Absl(std::to_string(wait.count()))));
  return status;
}

std::optional<std::chrono::milliseconds> RetryAfter(const absl::Status& status) {
  const auto text = status.GetPayload(kRetryPayload);
  int64_t millis = 0;
  if (!text || !absl::SimpleAtoi(std::string(*text), &millis)) return std::nullopt;
  return std::chrono::milliseconds(millis);
}

}  // namespace ecsm::server
