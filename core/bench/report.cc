#include "report.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "cpus.h"
#include "ecsm/engine.h"

namespace ecsm::bench {
namespace {

double Median(const Timing& timing) { return Quantile(timing.rounds, 0.5); }

// The interquartile range, over the median.
double Spread(const Timing& timing) {
  return (Quantile(timing.rounds, 0.75) - Quantile(timing.rounds, 0.25)) / Median(timing);
}

bool IsPeer(const Contender& c) { return c.library != kOurs && c.library != kFloor; }

// What a subject is compared with: the fastest contender of a kind.
struct Baseline {
  const char* heading;
  const char* json_key;
  bool (*qualifies)(const Contender& c, const Contender& subject);
};

constexpr Baseline kBaselines[] = {
    {"OpenSSL", "over_openssl", [](auto& c, auto&) { return c.library == "OpenSSL"; }},
    {"peer", "over_peer", [](auto& c, auto&) { return IsPeer(c) && c.batch == 1; }},
    {"peer x8", "over_lanes_peer", [](auto& c, auto&) { return IsPeer(c) && c.batch > 1; }},
    {"floor", "over_floor",
     [](auto& c, auto& subject) {
       return c.library == kFloor && c.backend == subject.backend &&
              c.strategy == subject.strategy && subject.variant.empty();
     }},
    {"1 thread", "over_one_thread",
     [](auto& c, auto&) {
       return c.library == kOurs && c.variant.empty() && c.threads == 1 && c.batch == 1;
     }},
};

// Null if none qualifies.
const Timing* Fastest(const Race& race, const Baseline& baseline, const Contender& subject) {
  const Timing* fastest = nullptr;
  for (const Timing& timing : race.timings) {
    if (!baseline.qualifies(timing.contender, subject)) continue;
    if (fastest == nullptr || Median(timing) < Median(*fastest)) fastest = &timing;
  }
  return fastest;
}

std::string CpuInfo(std::string_view field) {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.starts_with(field)) return line.substr(line.find(':') + 2);
  }
  return "unknown";
}

// A virtual machine often gives no more of a name than "AMD EPYC".
}  // namespace

std::string Processor() {
  return absl::StrFormat("%s (family %s, model %s)", CpuInfo("model name"), CpuInfo("cpu family"),
                         CpuInfo("model\t"));
}

std::string TableHeading(const Peers& peers) {
  std::string heading = absl::StrFormat(
      "%s, %d usable CPUs; compiler %s\n%s\n"
      "Microseconds per operation: the median of the rounds, and their interquartile range.\n"
      "Then speed over: OpenSSL; the fastest peer for one request; the fastest peer with lanes;\n"
      "the floor; and our best method for one request on one thread.\n"
      "A floor is the time that a lanes kernel's vector multiplications would take by themselves.\n"
      "A team's model is the critical path through its shares, each timed alone.\n\n"
      "%-9s %-12s %-12s %-8s %-17s %-14s %7s %5s %9s %6s",
      Processor(), UsableCpus(), __VERSION__,
      absl::StrJoin(peers, "; ",
                    [](std::string* out, const PeerPlugin* peer) {
                      absl::StrAppend(out, peer->name, " ", peer->version());
                    }),
      "curve", "operation", "library", "backend", "strategy", "variant", "threads", "batch", "us",
      "spread");
  for (const Baseline& baseline : kBaselines)
    absl::StrAppendFormat(&heading, " %8s", baseline.heading);
  return heading + "\n";
}

std::string TableRows(const Race& race) {
  std::string rows;
  for (const Timing& timing : race.timings) {
    const Contender& c = timing.contender;
    absl::StrAppendFormat(&rows, "%-9s %-12s %-12s %-8s %-17s %-14s %7d %5d %9.2f %5.0f%%",
                          std::string(Info(race.curve).name), std::string(Name(race.operation)),
                          c.library, c.backend, c.strategy, c.variant, c.threads, c.batch,
                          Median(timing), 100 * Spread(timing));
    for (const Baseline& baseline : kBaselines) {
      const Timing* other = Fastest(race, baseline, c);
      rows += other == nullptr ? "        -" : absl::StrFormat(" %7.2fx", SpeedUp(timing, *other));
    }
    rows += c.modelled ? "  model\n" : "\n";
  }
  return rows;
}

std::string Json(const Peers& peers, const std::vector<Race>& races) {
  nlohmann::ordered_json results = nlohmann::ordered_json::array();
  for (const Race& race : races) {
    for (const Timing& timing : race.timings) {
      const Contender& c = timing.contender;
      results.push_back({{"curve", Info(race.curve).name},
                         {"operation", Name(race.operation)},
                         {"library", c.library},
                         {"backend", c.backend},
                         {"strategy", c.strategy},
                         {"variant", c.variant},
                         {"threads", c.threads},
                         {"batch", c.batch},
                         {"modelled", c.modelled},
                         {"micros", Median(timing)},
                         {"spread", Spread(timing)},
                         {"rounds", timing.rounds}});
      for (const Baseline& baseline : kBaselines) {
        if (const Timing* other = Fastest(race, baseline, c))
          results.back()[baseline.json_key] = SpeedUp(timing, *other);
      }
    }
  }
  nlohmann::ordered_json versions;
  for (const PeerPlugin* peer : peers) versions[peer->name] = peer->version();
  return nlohmann::ordered_json({{"processor", Processor()},
                                 {"cpus", UsableCpus()},
                                 {"compiler", __VERSION__},
                                 {"backend", Name(Engine().backend())},
                                 {"peers", versions},
                                 {"results", results}})
             .dump(1) +
         "\n";
}

}  // namespace ecsm::bench
