// Checks curves, hashes and schedules.
#include "doors/grpc/capabilities.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace ecsm::server {
namespace {

std::string ApiName(Strategy strategy) {
  return std::string(v1::Strategy_Name(static_cast<v1::Strategy>(strategy)));
}

std::string NameOf(Curve curve, Operation operation) {
  return std::string(Name(operation)) + " on " + std::string(Info(curve).name);
}

absl::StatusOr<Schedule> ReadPinned(const v1::Schedule& asked, const Method& method) {
  const uint32_t threads = asked.threads() == 0 ? method.min_threads : asked.threads();
  if (std::cmp_less(threads, method.min_threads) || std::cmp_greater(threads, method.max_threads)) {
    const std::string range = method.min_threads == method.max_threads
                                  ? absl::StrCat(method.min_threads)
                                  : absl::StrCat(method.min_threads, " to ", method.max_threads);
    return BadField("schedule.threads", absl::StrCat("is ", threads, ", but ",
                                                     ApiName(method.strategy), " runs on ", range));
  }
  const bool lanes = method.strategy == Strategy::kLanes;
  if (asked.mode() == v1::MODE_LATENCY && lanes) {
    return BadField("schedule.mode", "MODE_LATENCY never batches, which STRATEGY_LANES does");
  }
  if (asked.mode() == v1::MODE_THROUGHPUT && threads > 1) {
    return BadField("schedule.mode", absl::StrCat("MODE_THROUGHPUT takes no helpers, which ",
                                                  ApiName(method.strategy), " needs"));
  }
  const bool batches = lanes || asked.mode() == v1::MODE_THROUGHPUT;
  return Schedule{batches ? Mode::kThroughput : Mode::kLatency, method.strategy,
                  static_cast<int>(threads)};
}

}  // namespace

absl::StatusOr<Curve> Capabilities::ReadCurve(int number, std::string_view parent) const {
  const std::span<const CurveInfo> curves = AllCurves();
  const bool known = number >= 1 && std::cmp_less_equal(number, curves.size());
  if (known && Has(curves[number - 1])) return static_cast<Curve>(number);

  std::vector<std::string> offered;
  for (const CurveInfo& curve : curves) {
    if (Has(curve)) offered.emplace_back(curve.name);
  }
  const std::string cause =
      number == 0 ? "is missing"
      : known     ? std::string(curves[number - 1].name) +
                        " is a legacy curve, which needs a server started with --allow_legacy"
                  : absl::StrCat("has the unknown value ", number);
  return BadField(parent.empty() ? "curve" : std::string(parent) + ".curve",
                  absl::StrCat(cause, "; available: ", absl::StrJoin(offered, ", ")));
}

absl::StatusOr<Hash> Capabilities::ReadHash(int number, Curve curve) const {
  if (number == v1::HASH_UNSPECIFIED) return Info(curve).default_hash;
  if (!v1::Hash_IsValid(number)) {
    return BadField("hash", absl::StrCat("has the unknown value ", number));
  }
  if (number == v1::HASH_SHA1 && !allow_legacy_) {
    return BadField("hash",
                    "SHA-1 is a legacy hash, which needs a server started with --allow_legacy; "
                    "available: SHA-224, SHA-256, SHA-384, SHA-512");
  }
  return static_cast<Hash>(number);
}

absl::StatusOr<Schedule> Capabilities::ReadSchedule(const v1::Schedule& schedule, Curve curve,
                                                    Operation operation) const {
  const std::span<const Method> methods = engine_.Methods(curve, operation);
  if (methods.empty()) {
    std::vector<std::string> others;
    for (const CurveInfo& other : AllCurves()) {
      if (Has(other) && !engine_.Methods(other.id, operation).empty()) {
        others.emplace_back(other.name);
      }
    }
    return BadField("curve", absl::StrCat(std::string(Info(curve).name), " does not offer ",
                                          std::string(Name(operation)), "; use one of ",
                                          absl::StrJoin(others, ", ")));
  }
  if (!v1::Mode_IsValid(schedule.mode())) {
    return BadField("schedule.mode", absl::StrCat("has the unknown value ", int{schedule.mode()}));
  }
  if (schedule.strategy() == v1::STRATEGY_UNSPECIFIED) {
    if (schedule.threads() != 0) return BadField("schedule.threads", "needs schedule.strategy");
    const bool chosen = schedule.mode() != v1::MODE_UNSPECIFIED;
    return Schedule{chosen ? static_cast<Mode>(schedule.mode()) : Mode::kAuto, std::nullopt};
  }

  for (const Method& method : methods) {
    if (static_cast<int>(method.strategy) == schedule.strategy())
      return ReadPinned(schedule, method);
  }
  std::vector<std::string> offered;
  for (const Method& method : methods) offered.push_back(ApiName(method.strategy));
  const std::string cause =
      v1::Strategy_IsValid(schedule.strategy())
          ? absl::StrCat(v1::Strategy_Name(schedule.strategy()), " is not available for ",
                         NameOf(curve, operation), " with the ",
                         std::string(Name(engine_.backend())), " back end")
          : absl::StrCat("has the unknown value ", int{schedule.strategy()});
  return BadField("schedule.strategy",
                  absl::StrCat(cause, "; available: ", absl::StrJoin(offered, ", ")));
}

v1::GetCapabilitiesResponse Capabilities::Describe(int workers) const {
  v1::GetCapabilitiesResponse response;
  response.set_backend(std::string(Name(engine_.backend())));
  response.set_workers(workers);
  for (const CurveInfo& curve : AllCurves()) {
    if (!Has(curve)) continue;
    v1::CurveSupport& support = *response.add_curves();
    support.set_curve(static_cast<v1::Curve>(curve.id));
    for (const auto& [operation, list] :
         {std::pair(Operation::kGenerateKey, support.mutable_generate_key()),
          std::pair(Operation::kEcdh, support.mutable_ecdh()),
          std::pair(Operation::kSign, support.mutable_sign()),
          std::pair(Operation::kVerify, support.mutable_verify())}) {
      for (const Method& method : engine_.Methods(curve.id, operation)) {
        list->Add(static_cast<int>(method.strategy));
      }
    }
  }
  return response;
}

}  // namespace ecsm::server
