#include "report.h"

#include <absl/strings/str_format.h>
#include <openssl/crypto.h>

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

// Our fastest way to do one request on one thread, on any back end that was run.
const Timing& BestOnOneThread(const Race& race) {
  return *std::ranges::min_element(race.timings, {}, [](const Timing& timing) {
    const Contender& c = timing.contender;
    return std::pair(c.library != "ecsm" || c.threads > 1 || c.batch > 1, Median(timing));
  });
}

std::string Processor() {
  std::ifstream cpuinfo("/proc/cpuinfo");
  for (std::string line; std::getline(cpuinfo, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "unknown";
}

}  // namespace

std::string TableHeading() {
  return absl::StrFormat(
      "%s, %d usable CPUs; compiler %s; %s\n"
      "Microseconds per operation: the median of the rounds, and their interquartile range.\n"
      "The last two columns are speed over OpenSSL's, and over our best one-thread method's.\n"
      "A model is the longest thread's share, timed alone, plus the work outside the shares.\n\n"
      "%-9s %-12s %-9s %-8s %-17s %7s %9s %6s %8s %8s\n",
      Processor(), UsableCpus(), __VERSION__, OpenSSL_version(OPENSSL_VERSION), "curve",
      "operation", "library", "backend", "strategy", "threads", "us", "spread", "OpenSSL",
      "1 thread");
}

std::string TableRows(const Race& race) {
  std::string rows;
  for (const Timing& timing : race.timings) {
    const Contender& c = timing.contender;
    absl::StrAppendFormat(&rows, "%-9s %-12s %-9s %-8s %-17s %7d %9.2f %5.0f%% %7.2fx %7.2fx%s\n",
                          std::string(Info(race.curve).name), std::string(Name(race.operation)),
                          c.library, c.backend, c.strategy, c.threads, Median(timing),
                          100 * Spread(timing), SpeedUp(timing, race.timings[0]),
                          SpeedUp(timing, BestOnOneThread(race)), c.modelled ? "  model" : "");
  }
  return rows;
}

std::string Json(const std::vector<Race>& races) {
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
                         {"over_openssl", SpeedUp(timing, race.timings[0])},
                         {"over_one_thread", SpeedUp(timing, BestOnOneThread(race))},
                         {"rounds", timing.rounds}});
    }
  }
  return nlohmann::ordered_json({{"processor", Processor()},
                                 {"cpus", UsableCpus()},
                                 {"compiler", __VERSION__},
                                 {"openssl", OpenSSL_version(OPENSSL_VERSION_STRING)},
                                 {"results", results}})
             .dump(1) +
         "\n";
}

}  // namespace ecsm::bench
