// What came back, and how quickly.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <random>
#include <string>
#include <vector>

#include "workload.h"

namespace ecsm::load {

using Clock = std::chrono::steady_clock;

// Timings count inside [begin, end). Statuses count for the whole run, warm-up included.
struct Window {
  Clock::time_point begin;
  Clock::time_point end;

  bool Holds(Clock::time_point time) const { return begin <= time && time < end; }
};

// Not thread-safe.
class Tally {
 public:
  Tally(const Workload& workload, Window window) : workload_(workload), window_(window) {}

  // A call, or a stream message, that was due at `intended` has been answered with these results,
  // the first of which is for the workload's case `first_case`.
  void Answered(Clock::time_point intended, size_t first_case,
                std::span<const v1::Result* const> results);
  void Failed(int code, const std::string& message, uint64_t operations);

  // Checks the sample of answers, and reports.
  nlohmann::ordered_json Summarize(uint64_t operations_sent);

 private:
  static constexpr size_t kSampleSize = 64;

  const Workload& workload_;
  const Window window_;

  uint64_t succeeded_ = 0;
  uint64_t succeeded_in_window_ = 0;
  uint64_t failed_ = 0;
  std::map<int, std::pair<uint64_t, std::string>> errors_;  // By code: a count and one message.
  std::array<uint64_t, v1::Strategy_ARRAYSIZE> strategies_{};
  std::vector<float> latency_micros_;
  std::vector<float> queue_micros_;
  std::vector<float> compute_micros_;
  std::vector<float> server_micros_;  // Queue and compute time, of a request's slowest operation.
  std::vector<std::pair<size_t, v1::Result>> sample_;  // Uniform over the successful answers.
  std::minstd_rand random_;
};

}  // namespace ecsm::load
