#include "report.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <fstream>
#include <nlohmann/json.hpp>

#include "cpus.h"

namespace ecsm::bench {
namespace {

double Median(const Timing& timing) { return Quantile(timing.rounds, 0.5); }

// The interquartile range, over the median.
double Spread(const Timing& timing) {
  return (Quantile(timing.rounds, 0.75) - Quantile(timing.rounds, 0.25)) / Median(timing);
}

// The fastest timing of those that qualify, or null.
const Timing* Fastest(const Race& race, bool (*qualifies)(const Contender&)) {
  const Timing* fastest = nullptr;
  for (const Timing& timing : race.timings) {
    if (!qualifies(timing.contender)) continue;
    if (fastest == nullptr || Median(timing) < Median(*fastest)) fastest = &timing;
  }
  return fastest;
}

// What a timing is compared with: the fastest contender of a kind.
struct Baseline {
  const char* heading;
  const char* json_key;
  bool (*qualifies)(const Contender&);
};

constexpr Baseline kBaselines[] = {
    {"OpenSSL", "over_openssl", [](const Contender& c) { return c.library == "OpenSSL"; }},
    {"peer", "over_peer", [](const Contender& c) { return c.library != "ecsm" && c.batch == 1; }},
    {"peer x8", "over_lanes_peer",
     [](const Contender& c) { return c.library != "ecsm" && c.batch > 1; }},
    {"1 thread", "over_one_thread",
     [](const Contender& c) { return c.library == "ecsm" && c.threads == 1 && c.batch == 1; }},
};

std::string Processor() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "unknown";
}

}  // namespace

std::string TableHeading(const Peers& peers) {
  std::string heading = absl::StrFormat(
      "%s, %d usable CPUs; compiler %s\n%s\n"
      "Microseconds per operation: the median of the rounds, and their interquartile range.\n"
      "Then speed over: OpenSSL; the fastest peer for one request; the fastest peer with lanes;\n"
      "and our best method for one request on one thread.\n"
      "A model is the longest thread's share, timed alone, plus the work outside the shares.\n\n"
      "%-9s %-12s %-12s %-8s %-17s %7s %5s %9s %6s",
      Processor(), UsableCpus(), __VERSION__,
      absl::StrJoin(peers, "; ",
                    [](std::string* out, const PeerPlugin* peer) {
                      absl::StrAppend(out, peer->name, " ", peer->version());
                    }),
      "curve", "operation", "library", "backend", "strategy", "threads", "batch", "us", "spread");
  for (const Baseline& baseline : kBaselines)
    absl::StrAppendFormat(&heading, " %8s", baseline.heading);
  return heading + "\n";
}

std::string TableRows(const Race& race) {
  std::string rows;
  for (const Timing& timing : race.timings) {
    const Contender& c = timing.contender;
    absl::StrAppendFormat(&rows, "%-9s %-12s %-12s %-8s %-17s %7d %5d %9.2f %5.0f%%",
                          std::string(Info(race.curve).name), std::string(Name(race.operation)),
                          c.library, c.backend, c.strategy, c.threads, c.batch, Median(timing),
                          100 * Spread(timing));
    for (const Baseline& baseline : kBaselines) {
      const Timing* other = Fastest(race, baseline.qualifies);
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
                         {"threads", c.threads},
                         {"batch", c.batch},
                         {"modelled", c.modelled},
                         {"micros", Median(timing)},
                         {"spread", Spread(timing)},
                         {"rounds", timing.rounds}});
      for (const Baseline& baseline : kBaselines) {
        if (const Timing* other = Fastest(race, baseline.qualifies))
          results.back()[baseline.json_key] = SpeedUp(timing, *other);
      }
    }
  }
  nlohmann::ordered_json versions;
  for (const PeerPlugin* peer : peers) versions[peer->name] = peer->version();
  return nlohmann::ordered_json({{"processor", Processor()},
                                 {"cpus", UsableCpus()},
                                 {"compiler", __VERSION__},
                                 {"peers", versions},
                                 {"results", results}})
             .dump(1) +
         "\n";
}

}  // namespace ecsm::bench
