// Checks curves, hashes and schedules.
#include "service/capabilities.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "support/status_macros.h"
#include "support/text.h"

namespace ecsm::server {
namespace {

std::string ApiName(Strategy strategy) {
  return "STRATEGY_" + absl::AsciiStrToUpper(Absl(Name(strategy)));
}

std::string NamesOfCurves(const std::vector<Curve>& curves) {
  return absl::StrJoin(curves, ", ",
                       [](std::string* out, Curve curve) { out->append(Info(curve).name); });
}

absl::StatusOr<Schedule> ReadPinned(Mode mode, uint32_t asked_threads, const Method& method) {
  const uint32_t threads = asked_threads == 0 ? method.min_threads : asked_threads;
  if (std::cmp_less(threads, method.min_threads) || std::cmp_greater(threads, method.max_threads)) {
    const std::string range = method.min_threads == method.max_threads
                                  ? absl::StrCat(method.min_threads)
                                  : absl::StrCat(method.min_threads, " to ", method.max_threads);
    return BadField("schedule.threads", absl::StrCat("is ", threads, ", but ",
                                                     ApiName(method.strategy), " runs on ", range));
  }
  const bool lanes = method.strategy == Strategy::kLanes;
  if (mode == Mode::kLatency && lanes) {
    return BadField("schedule.mode", "MODE_LATENCY never batches, which STRATEGY_LANES does");
  }
  if (mode == Mode::kThroughput && threads > 1) {
    return BadField("schedule.mode", absl::StrCat("MODE_THROUGHPUT takes no helpers, which ",
                                                  ApiName(method.strategy), " needs"));
  }
  const bool batches = lanes || mode == Mode::kThroughput;
  return Schedule{batches ? Mode::kThroughput : Mode::kLatency, method.strategy,
                  static_cast<int>(threads)};
}

}  // namespace

std::vector<Curve> Capabilities::Curves() const {
  std::vector<Curve> curves;
  for (const CurveInfo& curve : AllCurves()) {
    if (Has(curve)) curves.push_back(curve.id);
  }
  return curves;
}

absl::StatusOr<Curve> Capabilities::ReadCurve(int number, std::string_view parent) const {
  const std::span<const CurveInfo> curves = AllCurves();
  const bool known = number >= 1 && std::cmp_less_equal(number, curves.size());
  if (known && Has(curves[number - 1])) return static_cast<Curve>(number);

  const std::string cause =
      number == 0 ? "is missing"
      : known     ? std::string(curves[number - 1].name) +
                        " is a legacy curve, which needs a server started with --allow_legacy"
                  : absl::StrCat("has the unknown value ", number);
  return BadField(parent.empty() ? "curve" : std::string(parent) + ".curve",
                  absl::StrCat(cause, "; available: ", NamesOfCurves(Curves())));
}

absl::StatusOr<Hash> Capabilities::ReadHash(int number, Curve curve) const {
  if (number == 0) return Info(curve).default_hash;
  ECSM_RETURN_IF_ERROR(CheckKnown("hash", number, kLastHash));
  if (static_cast<Hash>(number) == Hash::kSha1 && !allow_legacy_) {
    return BadField("hash",
                    "SHA-1 is a legacy hash, which needs a server started with --allow_legacy; "
                    "available: SHA-224, SHA-256, SHA-384, SHA-512");
  }
  return static_cast<Hash>(number);
}

absl::StatusOr<Schedule> Capabilities::ReadSchedule(const AskedSchedule& asked, Curve curve,
                                                    Operation operation) const {
  const std::span<const Method> methods = engine_.Methods(curve, operation);
  if (methods.empty()) {
    std::vector<Curve> others = Curves();
    std::erase_if(others, [&](Curve other) { return engine_.Methods(other, operation).empty(); });
    return BadField("curve",
                    absl::StrCat(Absl(Info(curve).name), " does not offer ", Absl(Name(operation)),
                                 "; use one of ", NamesOfCurves(others)));
  }
  ECSM_RETURN_IF_ERROR(CheckKnown("schedule.mode", asked.mode, kLastMode));
  const Mode mode = asked.mode == 0 ? Mode::kAuto : static_cast<Mode>(asked.mode);
  if (asked.strategy == 0) {
    if (asked.threads != 0) return BadField("schedule.threads", "needs schedule.strategy");
    return Schedule{mode, std::nullopt};
  }

  for (const Method& method : methods) {
    if (static_cast<int>(method.strategy) == asked.strategy) {
      return ReadPinned(mode, asked.threads, method);
    }
  }
  std::vector<std::string> offered;
  for (const Method& method : methods) offered.push_back(ApiName(method.strategy));
  const std::string cause =
      CheckKnown("", asked.strategy, kLastStrategy).ok()
          ? absl::StrCat(ApiName(static_cast<Strategy>(asked.strategy)), " is not available for ",
                         Absl(Name(operation)), " on ", Absl(Info(curve).name), " with the ",
                         Absl(Name(engine_.backend())), " back end")
          : absl::StrCat("has the unknown value ", asked.strategy);
  return BadField("schedule.strategy",
                  absl::StrCat(cause, "; available: ", absl::StrJoin(offered, ", ")));
}

}  // namespace ecsm::server
